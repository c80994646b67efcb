"""A user's own rules, passes and dialects, which `irexplorer.extend` gives its names to.

`declaring` makes them, `changes` says where they go, `own_steps` places them, and `supervision` runs them.
"""

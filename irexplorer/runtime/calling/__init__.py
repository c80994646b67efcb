"""The Python side of a call: check the arguments, flatten them to arrays, and nest the results again.

Start with `signature`. `convention` adds the names and the nesting that a model was called with.
"""

"""From what a user hands over to a module of our own: the program, its schedule and its weights.

Start with `sources`, which tells the kinds of program apart.
"""

"""Finds the pass, the rewrite and the value at which a compilation goes wrong, and shrinks the program.

Start with `search`, which finds the step. `blame` looks inside it, and `reduction` shrinks.
"""

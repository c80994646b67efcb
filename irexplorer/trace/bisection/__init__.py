"""Finds the pass, the rewrite and the value at which a compilation goes wrong, and shrinks the program."""

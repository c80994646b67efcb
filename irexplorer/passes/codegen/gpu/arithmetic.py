"""The steps that spell out the math functions for which a GPU has no accurate instruction."""

from irexplorer.rewrite import Step

STEPS: list[Step] = []

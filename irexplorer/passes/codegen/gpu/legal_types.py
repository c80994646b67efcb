"""The steps that leave a kernel with only the types that its GPU has."""

from irexplorer.rewrite import Step

STEPS: list[Step] = []

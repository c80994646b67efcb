"""The `abi` phase: fix how the program's caller passes arguments and receives results."""

from irexplorer.passes.abi.wrap_entry_points import wrap_entry_points
from irexplorer.rewrite import Step

STEPS = [
    Step(wrap_entry_points, why="from here on, passes may change any tensor without the caller noticing")
]

__all__ = ["STEPS", "wrap_entry_points"]

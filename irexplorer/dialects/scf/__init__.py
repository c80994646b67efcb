"""`scf`: structured control flow, that is, loops and branches as ops that hold their bodies."""

from irexplorer.dialects.scf.base import Yield
from irexplorer.dialects.scf.branches import Choice, If, IndexSwitch
from irexplorer.dialects.scf.execute_region import ExecuteRegion
from irexplorer.dialects.scf.loops import Condition, For, Forall, InParallel, Loop, While, for_loop
from irexplorer.dialects.scf.rules import run_iteration, trip_count

__all__ = [
    "Choice",
    "Condition",
    "ExecuteRegion",
    "For",
    "Forall",
    "If",
    "InParallel",
    "IndexSwitch",
    "Loop",
    "While",
    "Yield",
    "for_loop",
    "run_iteration",
    "trip_count",
]

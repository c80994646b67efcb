"""`scf`: structured control flow, that is, loops and branches as ops that hold their bodies."""

from irexplorer.dialects.scf.execute_region import ExecuteRegion
from irexplorer.dialects.scf.ops import (
    Choice,
    Condition,
    For,
    Forall,
    If,
    IndexSwitch,
    InParallel,
    Loop,
    While,
    Yield,
    for_loop,
)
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

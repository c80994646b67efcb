"""The rules that lower StableHLO and CHLO, a file for each family. Importing a file registers its rules."""

from irexplorer.passes.input.lowering import (
    contractions,
    indexing,
    pointwise,
    reductions,
    shapes,
    slices,
    sorting,
)
from irexplorer.passes.input.lowering.nests import LOWERINGS, lowering

__all__ = [
    "LOWERINGS",
    "contractions",
    "indexing",
    "lowering",
    "pointwise",
    "reductions",
    "shapes",
    "slices",
    "sorting",
]

"""The rules that lower StableHLO and CHLO, a file for each family. Importing a file registers its rules."""

from irexplorer.passes.input.lowering import (
    complex_numbers,
    contractions,
    indexing,
    pointwise,
    reductions,
    shapes,
    slices,
    sorting,
    special_functions,
)
from irexplorer.passes.input.lowering.nests import LOWERINGS, lowering

__all__ = [
    "LOWERINGS",
    "complex_numbers",
    "contractions",
    "indexing",
    "lowering",
    "pointwise",
    "reductions",
    "shapes",
    "slices",
    "sorting",
    "special_functions",
]

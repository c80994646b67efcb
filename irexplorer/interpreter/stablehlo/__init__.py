"""The meaning of `stablehlo`, in plain NumPy.

This is the oracle for the whole compiler, so it follows the specification and shares no arithmetic with
the lowering: not even the table of scalar ops.
"""

from irexplorer.interpreter.stablehlo import (
    contractions,
    control,
    custom_calls,
    derived,
    dynamic,
    fft,
    indexing,
    pointwise,
    random,
    reductions,
    shapes,
)

__all__ = [
    "contractions",
    "control",
    "custom_calls",
    "derived",
    "dynamic",
    "fft",
    "indexing",
    "pointwise",
    "random",
    "reductions",
    "shapes",
]

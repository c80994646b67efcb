"""The values that a step computes on some arguments, and where its first NaN comes from.

`watching` runs a step and reports each array as it is made. Its listeners keep little: `summary` a few
numbers for each value, and `first_nan` one element. Whoever wants an array itself runs the step again.
"""

from irexplorer.trace.values.first_nan import FirstNaN, find_first_nan
from irexplorer.trace.values.summary import Summary
from irexplorer.trace.values.table import Values
from irexplorer.trace.values.watching import Watch

__all__ = ["FirstNaN", "Summary", "Values", "Watch", "find_first_nan"]

"""Decides when two matmuls, and the ops between them, are worth one kernel.

    softmax(Q @ K^T) @ V        512x64  ->  512x512  ->  512x64

The first widens each row and the second narrows it again. Apart, they would write the wide tensor to memory
and read it back. Together, a block of rows goes from end to end, and its wide form never leaves the cache.
That is the saving of attention "in one pass". Rows stay whole, so the arithmetic is the same as before.
"""

import math
from collections.abc import Sequence

from irexplorer.analysis.loop_nests import estimated_extents, is_laid_out_by_hand, reuses_inputs
from irexplorer.analysis.shared_loops import shared_loops
from irexplorer.dialects import linalg
from irexplorer.rewrite import Declined

# Each block of rows reads all of the other two operands, which therefore must be small.
_WIDEST_NARROW_ROW, _LARGEST_OPERAND = 256, 1 << 19
# Fewer rows than this would not keep the threads busy.
_FEWEST_ROWS = 384


def is_product(op: linalg.Structured) -> bool:
    """Whether it is a matmul, batched or not, and no convolution."""
    return reuses_inputs(op) and all(len(each.dims) <= 1 for map_ in op.maps for each in map_.results)


def why_not_chained(group: Sequence[linalg.Structured]) -> Declined | None:
    """A group, last op first, with two matmuls in it."""
    if any(map(is_laid_out_by_hand, group)):
        return Declined("tiles that were chosen by hand are for a kernel with one matmul")
    shared = shared_loops(group)
    last, first = filter(is_product, group)
    wide, narrow = _row_and_depth(first, shared[first]), _row_and_depth(last, shared[last])[::-1]
    for longer, shorter in (wide, narrow):
        if longer < 2 * shorter:
            return Declined("what passes between the matmuls is hardly larger than what goes in and out")
        if shorter > _WIDEST_NARROW_ROW or longer * shorter > _LARGEST_OPERAND:
            return Declined("each block of rows would have to read a large operand again")
    if math.prod(estimated_extents(last)[loop] for loop in shared[last]) < _FEWEST_ROWS:
        return Declined("there are too few rows to share out among threads")
    return None


def _row_and_depth(op: linalg.Structured, shared: Sequence[int]) -> tuple[int, int]:
    """The length of a row of the result, and of the sum for each of its elements."""
    extents = estimated_extents(op)
    row = math.prod(extents[loop] for loop in op.parallel_loops if loop not in shared)
    return row, math.prod(extents[loop] for loop in op.reduction_loops)

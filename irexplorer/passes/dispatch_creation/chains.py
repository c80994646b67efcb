"""Finds two matmuls that, with the ops between them, are worth one kernel.

    softmax(Q @ K^T) @ V        512x64  ->  512x512  ->  512x64

The first widens each row and the second narrows it again. Apart, they would write the wide tensor to memory
and read it back. Together, a block of rows goes from end to end, and its wide form never leaves the cache.
That is the saving of attention "in one pass". Rows stay whole, so the arithmetic is the same as before.
"""

import math
from collections.abc import Sequence

from irexplorer.analysis.loop_nests import estimated_extents, is_laid_out_by_hand, is_product, reuses_inputs
from irexplorer.analysis.shared_loops import shared_loops
from irexplorer.dialects import linalg
from irexplorer.ir import Op
from irexplorer.passes.dispatch_creation.arrivals import Arrivals
from irexplorer.passes.dispatch_creation.obstacles import exclusive_producers, rows_obstacle, tie
from irexplorer.rewrite import Declined

# Each block of rows reads all of the other two operands, which therefore must be small.
_WIDEST_NARROW_ROW, _LARGEST_OPERAND = 256, 1 << 19
# Fewer rows than this would not keep the threads busy.
_FEWEST_ROWS = 384


def chain_from(
    group: list[linalg.Structured], arrivals: Arrivals
) -> tuple[list[linalg.Structured], dict[Op, Declined]] | None:
    """Go back from a group's matmul, through row-wise ops, to another. Also gives what is left out."""
    last = group[-1]
    if not is_product(last):
        return None
    chain, refused = list(group), dict[Op, Declined]()
    while candidates := [producer for producer in exclusive_producers(chain) if producer not in refused]:
        producer = max(candidates, key=lambda op: op.block.position(op))
        longer = [*chain, producer]
        if obstacle := _link_obstacle(longer, last, arrivals):
            refused[producer] = obstacle
            if is_product(producer):
                obstacle.answer("fused", chain_from, producer, last)
        elif not is_product(producer):
            chain = longer
        elif obstacle := why_not_chained(longer):
            obstacle.answer("fused", why_not_chained, producer, last)
            return None
        else:
            full = Declined("the kernel ends at its second matmul", obstacle=producer)
            return longer, dict.fromkeys(exclusive_producers(longer), full) | refused
    return None


def _link_obstacle(
    chain: list[linalg.Structured], last: linalg.Structured, arrivals: Arrivals
) -> Declined | None:
    """What keeps the op at the end of the list out of a chain that leads to the matmul `last`."""
    producer = chain[-1]
    if reuses_inputs(producer) and not is_product(producer):
        return Declined("a convolution cannot be part of a chain of matmuls")
    if obstacle := tie(producer, chain[0], arrivals):
        return obstacle
    if len(shared_loops(chain)[producer]) < len(last.parallel_loops) - 1:
        return Declined("its rows are not those of the matmul at the end of the chain", obstacle=last)
    return rows_obstacle(chain, on_cpu=True)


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

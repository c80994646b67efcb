"""Picks the tiles between a register tile and the whole op: a workgroup's, and blocks of a long reduction.

There are three cases, by what limits the op:

- arithmetic, as in a matmul: a packed block of one input stays in the L2 cache, and many rows reuse it;
- memory, as in a vector times a matrix: each input is read once, so it is read in long runs;
- neither much, as in an element-wise op: a workgroup need only be large enough to be worth starting.

The number of threads plays no part, so results do not depend on it.
"""

import math
from collections.abc import Collection, Sequence
from typing import NamedTuple

from irexplorer.analysis.loop_nests import (
    estimated_extents,
    innermost_loops,
    largest_input_map,
    widest_element,
)
from irexplorer.dialects import linalg
from irexplorer.ir import DYNAMIC
from irexplorer.passes.codegen.cpu.register_tiles import RegisterTile
from irexplorer.runtime.cpu import Cpu

# About this many scalar operations take a few microseconds, which dwarfs handing a workgroup to a thread.
WORK_PER_WORKGROUP = 1 << 17
# With this many, the last one to finish keeps the other threads waiting only briefly.
_ENOUGH_WORKGROUPS = 16
# The rest of L2 is for the rows that stream past the packed block, and for the result.
_SHARE_OF_L2 = 0.4
# In bytes. Narrower strips of a row come slowly from memory, and wider ones gain nothing more.
_NARROWEST_BLOCK, _WIDEST_BLOCK = 128, 384
# A workgroup uses its packed block for this many rows: enough to repay the copy, few enough to share out.
_FEWEST_ROWS, _MOST_ROWS, _MOST_PACKED_ROWS = 128, 1024, 256
# A processor fetches ahead along about this many runs at once, if each is this many bytes long.
_STREAMS, _RUN = 16, 2048
# The side of a square of a transposition whose source and result both stay in the cache.
_SQUARE = 128


class Blocks(NamedTuple):
    """Tile sizes, one for each loop."""

    workgroup: tuple[int, ...]
    reduction: tuple[int, ...] | None = None


def only(loops: Collection[int], sizes: Sequence[int]) -> tuple[int, ...]:
    return tuple(size if loop in loops else 0 for loop, size in enumerate(sizes))


def even_tile(extent: int, limit: int, multiple: int) -> int:
    """The smallest tile that covers the extent in as few steps as one of `limit` would."""

    def round_up(size: int) -> int:
        return -(-size // multiple) * multiple

    limit = round_up(max(1, limit))
    return limit if extent <= 0 else round_up(-(-extent // -(-extent // limit)))


def choose_blocks(op: linalg.Structured, tile: RegisterTile, work: int, cpu: Cpu) -> Blocks:
    """`work` is what one element of the result costs."""
    if tile.lanes in tile.panels:
        return _blocks_for_reuse(op, tile, cpu)
    if _reads_columns(op, tile, cpu):
        return _blocks_for_streaming(op, tile, work)
    widest = _SQUARE if tile.transposes else None
    return Blocks(grow(op, op.parallel_loops, tile.sizes, work, widest))


def grow(
    op: linalg.Structured, loops: Sequence[int], smallest: Sequence[int], work: int, widest: int | None = None
) -> tuple[int, ...]:
    """Grow a tile, innermost loop first, until it is worth a workgroup.

    `work` is that of one point of `loops`.
    """
    sizes, estimates = list(only(loops, smallest)), estimated_extents(op)
    for loop in reversed(loops):
        others = work * math.prod(min(sizes[other], estimates[other]) for other in loops if other != loop)
        limit = WORK_PER_WORKGROUP // max(1, others)
        sizes[loop] = even_tile(op.extents[loop], min(limit, widest or limit), smallest[loop])
    return tuple(sizes)


def _blocks_for_reuse(op: linalg.Structured, tile: RegisterTile, cpu: Cpu) -> Blocks:
    """The widest packed block that fits. Only if even a narrow one does not is the reduction cut up."""
    assert tile.lanes is not None
    lanes, estimates, element_bytes = tile.lanes, estimated_extents(op), widest_element(op)
    sizes, width = list(only(op.parallel_loops, tile.sizes)), tile.sizes[lanes]
    in_panels = [map_ for map_ in op.input_maps if lanes in map_.dims]
    reusing = [loop for loop in op.parallel_loops if all(loop not in map_.dims for map_ in in_panels)]
    room = int(cpu.l2_bytes * _SHARE_OF_L2) // (element_bytes * len(in_panels))
    depth = math.prod(estimates[loop] for loop in op.reduction_loops)
    rows = math.prod(estimates[loop] for loop in reusing)

    def count(loops: Collection[int]) -> int:
        return math.prod(-(-estimates[loop] // sizes[loop]) for loop in loops)

    batches = count([loop for loop in op.parallel_loops if loop not in (lanes, *reusing)])
    to_share_out = estimates[lanes] * batches * max(1, rows // _MOST_ROWS) // _ENOUGH_WORKGROUPS
    columns = min(room // depth, _WIDEST_BLOCK // element_bytes, to_share_out) // width * width
    # Where the rows are packed too, enough columns must repay that, and the copy takes room in the cache.
    narrowest, most_rows = (
        (_WIDEST_BLOCK, _MOST_PACKED_ROWS) if len(tile.panels) > 1 else (_NARROWEST_BLOCK, _MOST_ROWS)
    )
    sizes[lanes] = even_tile(op.extents[lanes], max(columns, narrowest // element_bytes), width)

    rows = min(max(rows * batches * count([lanes]) // _ENOUGH_WORKGROUPS, _FEWEST_ROWS), most_rows)
    for loop in reversed(reusing):
        sizes[loop] = even_tile(op.extents[loop], rows, tile.sizes[loop])
        rows = -(-rows // min(sizes[loop], estimates[loop]))
    return Blocks(tuple(sizes), _cut_reduction(op, room // min(sizes[lanes], estimates[lanes])))


def _cut_reduction(op: linalg.Structured, depth: int) -> tuple[int, ...] | None:
    """Blocks of at most `depth` iterations of all the reduction loops together."""
    sizes = [0] * len(op.iterators)
    for loop in reversed(op.reduction_loops):
        if not 0 <= op.extents[loop] <= depth:
            sizes[loop] = even_tile(op.extents[loop], depth, 1)
        depth //= sizes[loop] or op.extents[loop] or 1
    return tuple(sizes) if any(sizes) else None


def _reads_columns(op: linalg.Structured, tile: RegisterTile, cpu: Cpu) -> bool:
    """Whether a register tile would go down a narrow strip of a large, wide input."""
    map_, estimates = largest_input_map(op), estimated_extents(op)
    if (
        tile.lanes not in op.parallel_loops
        or map_.selected is None
        or tile.lanes not in innermost_loops(map_)
    ):
        return False
    row_bytes = estimates[tile.lanes] * widest_element(op)
    depth = math.prod(estimates[loop] for loop in op.reduction_loops if loop in map_.dims)
    return depth > 2 * _STREAMS and row_bytes >= _RUN // 2 and row_bytes * depth > cpu.l2_bytes


def _blocks_for_streaming(op: linalg.Structured, tile: RegisterTile, work: int) -> Blocks:
    """Add a few long rows at a time into sums that wait in the L1 cache."""
    assert tile.lanes is not None
    sizes, extent = list(grow(op, op.parallel_loops, tile.sizes, work)), op.extents[tile.lanes]
    columns = _RUN // widest_element(op)
    # Half a run is better than leaving the whole to one thread.
    sizes[tile.lanes] = even_tile(
        extent, columns if extent == DYNAMIC else min(columns, -(-extent // 2)), tile.sizes[tile.lanes]
    )
    for loop in set(op.parallel_loops) - largest_input_map(op).dims:
        sizes[loop] = even_tile(op.extents[loop], _FEWEST_ROWS, tile.sizes[loop])
    return Blocks(tuple(sizes), _cut_reduction(op, _STREAMS))

"""Picks the tiles of a matmul or convolution on a GPU, by estimating the time of each candidate.

A thread with an m × n tile does m·n multiply-adds for m + n loads from shared memory, and a workgroup with
an M × N tile does M·N for M + N loads from main memory. So larger tiles are quicker, until there are too few
threads left to fill the GPU, or too much of the last tile hangs over the edge.
"""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from irexplorer.analysis.loop_nests import can_vectorize, estimated_extents, reuses_inputs, widest_element
from irexplorer.dialects import linalg
from irexplorer.ir import DYNAMIC, TensorType
from irexplorer.passes.codegen.gpu.limits import LOAD_WIDTH, shared_bytes, usual_threads
from irexplorer.passes.codegen.tiles.tiling import can_overlap
from irexplorer.rewrite import Declined
from irexplorer.runtime.vulkan import Gpu

# An element's load, in multiply-adds: from shared memory, four at a time or alone; from main memory.
_WIDE_LOAD, _NARROW_LOAD, _MAIN_LOAD = 1, 3, 8
# A core needs this many subgroups, so that one can run while the others wait.
_SUBGROUPS_PER_CORE = 4
_REDUCTION_BLOCK = 16


@dataclass(frozen=True)
class ContractionTiles:
    """Sizes are one for each loop."""

    workgroup: tuple[int, ...]
    thread: tuple[int, ...]
    reduction: tuple[int, ...]
    promoted: tuple[int, ...]


class _Cut(NamedTuple):
    """One way to cut up a parallel loop."""

    per_thread: int
    threads: int
    workgroups: int

    @property
    def tile(self) -> int:
        return self.per_thread * self.threads


def choose_contraction_tiles(
    root: linalg.Structured, sink: linalg.Structured, gpu: Gpu
) -> ContractionTiles | Declined:
    """`sink` is the epilogue that follows along, or else the root itself."""
    if not reuses_inputs(root) or len(root.outputs) > 1 or not root.parallel_loops:
        return Declined("it reads each element only once")
    written = root.maps[-1].selected or ()
    if len(written) != len(root.parallel_loops):
        return Declined("its loops are not simply the axes of its result")
    *outer, columns = written
    by_column = [map_ for map_ in root.input_maps if columns in map_.dims]

    def is_vectorizable(loop: int) -> bool:
        pair = [loop, columns]
        return can_vectorize(root, pair) and (
            sink is root or can_vectorize(sink, [*map(written.index, pair)])
        )

    reusing = [loop for loop in reversed(outer) if all(loop not in map_.dims for map_ in by_column)]
    rows = next(filter(is_vectorizable, reusing), None)
    if rows is None:
        return Declined("no two rows of its result use the same inputs")
    # The sums get half of the registers, and leave the rest to inputs and addresses.
    most_sums = max(1, gpu.thread_registers // 2 * 4 // max(4, widest_element(root)))
    extra = [loop for loop in reusing if loop != rows][:1]
    options = [
        list(_cuts(root, columns, (16, 8, 4, 2, 1), can_overlap(sink, ()))),
        list(_cuts(root, rows, range(8, 0, -1), can_overlap(sink, ()))),
        *(list(_cuts(root, loop, [1], can_overlap(sink, ()))) for loop in extra),
    ]
    loops, extents = [columns, rows, *extra], estimated_extents(root)
    others = math.prod(extents[loop] for loop in root.parallel_loops if loop not in loops)
    fitting = (
        cuts
        for cuts in itertools.product(*options)
        if math.prod(cut.threads for cut in cuts) <= usual_threads(gpu)
        and cuts[0].per_thread * cuts[1].per_thread <= most_sums
    )
    chosen = dict(zip(loops, min(fitting, key=lambda cuts: _time(cuts, others, gpu)), strict=True))
    return _with_staging(root, dict.fromkeys(root.parallel_loops, _Cut(1, 1, 0)) | chosen, gpu)


def _cuts(op: linalg.Structured, loop: int, sizes: Sequence[int], may_overlap: bool) -> Iterator[_Cut]:
    """Every tile must be whole, so that no thread misses a barrier. Only a `?` loop is cut short."""
    extent = estimated_extents(op)[loop]
    for size in [1] if op.extents[loop] == DYNAMIC else sizes:
        exact = (extent // (size * parts) for parts in (1, 2))
        for threads in sorted({1, 2, 4, 8, 16, 32, *exact} - {0}, reverse=True):
            tile = size * threads
            if tile <= extent and (may_overlap or extent % tile == 0):
                yield _Cut(size, threads, -(-extent // tile))


def _time(cuts: Sequence[_Cut], others: int, gpu: Gpu) -> float:
    """For one step of the reduction, in multiply-adds of one thread."""
    columns, *rows = cuts
    threads = -(-math.prod(cut.threads for cut in cuts) // gpu.subgroup_size) * gpu.subgroup_size
    loads = sum(
        cut.per_thread * (_NARROW_LOAD if cut.per_thread % LOAD_WIDTH else _WIDE_LOAD) for cut in cuts[:2]
    )
    staging = _MAIN_LOAD * (columns.tile + math.prod(cut.tile for cut in rows))
    per_thread = columns.per_thread * rows[0].per_thread + loads + staging / threads
    per_core = -(-others * math.prod(cut.workgroups for cut in cuts) // gpu.compute_units)
    return per_thread * max(per_core * threads, _SUBGROUPS_PER_CORE * gpu.subgroup_size)


def _with_staging(op: linalg.Structured, cuts: dict[int, _Cut], gpu: Gpu) -> ContractionTiles:
    """Add the inputs that several threads read, and as long a block of the reduction as there is room for."""
    loops = range(len(op.iterators))
    workgroup = tuple(cuts[loop].tile if loop in cuts else 0 for loop in loops)
    thread = tuple(cuts[loop].per_thread if loop in cuts else 0 for loop in loops)
    spread = {loop for loop, cut in cuts.items() if cut.threads > 1}
    promoted = tuple(
        position
        for position, (operand, map_) in enumerate(zip(op.inputs, op.maps, strict=False))
        if isinstance(operand.type, TensorType)
        and spread - map_.dims
        and op.scalar_body.arguments[position].users
    )
    if any(op.extents[loop] == DYNAMIC for loop in spread):
        Declined("the number of threads at work depends on a size that is not static").report(
            _with_staging, op
        )
        promoted = ()
    for length in (_REDUCTION_BLOCK >> halvings for halvings in range(_REDUCTION_BLOCK.bit_length())):
        block = _reduction_block(op, length)
        # Half of the shared memory, so that two workgroups fit on a core.
        if _staged_bytes(op, promoted, [*map(max, workgroup, block)]) <= gpu.shared_bytes // 2:
            return ContractionTiles(workgroup, thread, block, promoted)
    return ContractionTiles(workgroup, thread, block, ())


def _reduction_block(op: linalg.Structured, length: int) -> tuple[int, ...]:
    """About `length` steps, from the innermost loops first; a divisor of the loop, if one is near."""
    block = [0] * len(op.iterators)
    for loop in reversed(op.reduction_loops):
        extent = estimated_extents(op)[loop]
        near = (size for size in range(length, length // 2, -1) if extent % size == 0)
        block[loop] = extent if extent <= length + length // 2 else next(near, length)
        length = max(1, -(-length // block[loop]))
    return tuple(block)


def _staged_bytes(op: linalg.Structured, promoted: Sequence[int], tile: Sequence[int]) -> int:
    ranges = [(0, size - 1) for size in tile]
    return sum(
        shared_bytes(op.inputs[each].type.element)
        * math.prod(axis.bounds(ranges)[1] + 1 for axis in op.maps[each].results)
        for each in promoted
    )

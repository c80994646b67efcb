"""Choose the tiles of each loop nest, and attach them to it as a `lowering_config`.

This pass only decides. The passes after it carry the decision out, one level each, and know nothing about
processors. The choices work outwards from the hardware:

- registers: a tile of the result, some rows by some vectors, stays in them for a whole reduction;
- the L2 cache: it holds the packed input that those tiles read again and again;
- threads: there are enough workgroups to share out, yet each does far more work than it costs to start.

The number of threads plays no part, so results do not depend on it.
"""

import math
from collections.abc import Collection, Sequence
from dataclasses import replace

from irexplorer.analysis.loop_nests import body_cost, estimated_extents
from irexplorer.analysis.shared_loops import for_sink, is_epilogue, shared_loops
from irexplorer.dialects import func, hal, linalg
from irexplorer.dialects.iree_cpu import LoweringConfig
from irexplorer.ir import DYNAMIC
from irexplorer.passes.codegen.register_tiles import RegisterTile, choose_register_tile, widest_element
from irexplorer.rewrite import op_pass, rewriting
from irexplorer.runtime.cpu import Cpu

# About this many scalar operations take a few microseconds, which dwarfs handing a workgroup to a thread.
_WORK_PER_WORKGROUP = 1 << 17
# A packed block is at least this many bytes wide, since narrower strips of a row come slowly from memory.
_BLOCK_WIDTH = 256
# A workgroup uses its packed block for this many rows: enough to repay the copy, few enough to share out.
_FEWEST_ROWS, _MOST_ROWS = 128, 512
_ENOUGH_WORKGROUPS = 8


@op_pass("iree-llvmcpu-select-lowering-strategy", hal.ExecutableVariant)
def select_schedules(variant: hal.ExecutableVariant) -> None:
    cpu = Cpu.from_config(variant.target.settings)
    for function in variant.walk(func.Func):
        ops = function.walk(linalg.Structured)[::-1]
        if not ops or any("lowering_config" in op.attributes for op in ops):
            continue
        sink, *producers = [ops[0], *(op for op in ops[1:] if not isinstance(op, linalg.Fill))]
        if not producers or (len(producers) == 1 and is_epilogue(sink, producers[0])):
            with rewriting(schedule_around_root, sink):
                schedule_around_root(sink, producers[0] if producers else sink, cpu)
        else:
            with rewriting(schedule_by_rows, sink):
                schedule_by_rows([sink, *producers], cpu)


def schedule_around_root(sink: linalg.Structured, root: linalg.Structured, cpu: Cpu) -> None:
    """Tile for the op that does the work; an element-wise op after it follows along, tile by tile."""
    tile = choose_register_tile(root, cpu)
    config = _vector_levels(root, tile)
    if tile.packed:
        workgroup, reduction = _cache_blocks(root, tile, cpu)
        panel = tuple(size if loop == tile.lanes else 0 for loop, size in enumerate(tile.sizes))
        config = replace(config, cache_reduction=reduction, panel=panel, packed=tile.packed)
    else:
        extents = estimated_extents(root)
        work = math.prod(extents[loop] for loop in root.reduction_loops) * (
            body_cost(root) + len(root.operands)
        )
        workgroup = _grow(
            root, root.parallel_loops, tile.sizes, work + (body_cost(sink) if sink is not root else 0)
        )
    if config.cache_reduction:
        # The sum is built up in memory, block by block, so what comes before and after it runs by itself.
        one_row = [size if loop == tile.lanes else 1 for loop, size in enumerate(tile.sizes)]
        for op in {sink, *(each.owner for each in root.outputs if isinstance(each.owner, linalg.Fill))} - {
            root
        }:
            LoweringConfig(vector_parallel=for_sink(op, root, one_row)).attach_to(op)
    elif sink is not root:
        LoweringConfig(vector_parallel=for_sink(sink, root, tile.sizes)).attach_to(sink)
        config = config.without("vector_parallel")
    config.attach_to(root)
    replace(LoweringConfig.of(sink), distribution=for_sink(sink, root, workgroup)).attach_to(sink)


def schedule_by_rows(ops: list[linalg.Structured], cpu: Cpu) -> None:
    """Take one row at a time through all the ops, so that what they pass on never leaves the cache."""
    sink, shared, work = ops[0], shared_loops(ops), 0
    for op in ops:
        _vector_levels(op, choose_register_tile(op, cpu, fixed=shared[op])).attach_to(op)
        own = [extent for loop, extent in enumerate(estimated_extents(op)) if loop not in shared[op]]
        work += math.prod(own) * (body_cost(op) + len(op.operands))
    row = tuple(int(loop in shared[sink]) for loop in range(len(sink.iterators)))
    replace(
        LoweringConfig.of(sink), distribution=_grow(sink, shared[sink], row, work), cache_parallel=row
    ).attach_to(sink)


def _only(loops: Collection[int], sizes: Sequence[int]) -> tuple[int, ...]:
    return tuple(size if loop in loops else 0 for loop, size in enumerate(sizes))


def _vector_levels(op: linalg.Structured, tile: RegisterTile) -> LoweringConfig:
    reduction = _only(op.reduction_loops, tile.sizes) if op.reduction_loops else None
    return LoweringConfig(vector_parallel=_only(op.parallel_loops, tile.sizes), vector_reduction=reduction)


def _round_up(size: int, multiple: int) -> int:
    return -(-size // multiple) * multiple


def _even_tile(extent: int, limit: int, multiple: int) -> int:
    """The smallest tile that covers the extent in as few steps as one of `limit` would."""
    if extent == DYNAMIC:
        return _round_up(limit, multiple)
    steps = -(-extent // _round_up(limit, multiple))
    return _round_up(-(-extent // steps), multiple)


def _grow(op: linalg.Structured, loops: Sequence[int], smallest: Sequence[int], work: int) -> tuple[int, ...]:
    """Grow a tile, innermost loop first, until it is worth a workgroup.

    `work` is that of one point of `loops`.
    """
    sizes, estimates = list(_only(loops, smallest)), estimated_extents(op)
    for loop in reversed(loops):
        others = work * math.prod(min(sizes[other], estimates[other]) for other in loops if other != loop)
        sizes[loop] = _even_tile(op.extents[loop], max(1, _WORK_PER_WORKGROUP // others), smallest[loop])
    return tuple(sizes)


def _cache_blocks(
    op: linalg.Structured, tile: RegisterTile, cpu: Cpu
) -> tuple[tuple[int, ...], tuple[int, ...] | None]:
    """A workgroup's tile, and how to cut up the reduction if the packed block would not fit in half of L2."""
    assert tile.lanes is not None
    estimates, element_bytes = estimated_extents(op), widest_element(op)
    sizes = list(_only(op.parallel_loops, tile.sizes))
    sizes[tile.lanes] = _even_tile(
        op.extents[tile.lanes], _BLOCK_WIDTH // element_bytes, tile.sizes[tile.lanes]
    )
    reusing = [
        loop for loop in op.parallel_loops if all(loop not in op.maps[each].dims for each in tile.packed)
    ]
    blocks = math.prod(
        -(-estimates[loop] // sizes[loop]) for loop in op.parallel_loops if loop not in reusing
    )
    rows = math.prod(estimates[loop] for loop in reusing) * blocks // _ENOUGH_WORKGROUPS
    rows = min(max(rows, _FEWEST_ROWS), _MOST_ROWS)
    for loop in reversed(reusing):
        sizes[loop] = _even_tile(op.extents[loop], max(1, rows), tile.sizes[loop])
        rows = -(-rows // min(sizes[loop], estimates[loop]))

    depth, reduction = (
        cpu.l2_bytes // 2 // (sizes[tile.lanes] * element_bytes * len(tile.packed)),
        [0] * len(sizes),
    )
    for loop in reversed(op.reduction_loops):
        if not 0 <= op.extents[loop] <= depth:
            reduction[loop] = _even_tile(op.extents[loop], max(1, depth), 1)
        depth //= reduction[loop] or op.extents[loop]
    return tuple(sizes), tuple(reduction) if any(reduction) else None

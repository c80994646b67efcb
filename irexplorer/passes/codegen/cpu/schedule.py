"""Choose the tiles of each loop nest, and attach them to it as a `lowering_config`.

This pass only decides. The passes after it carry the decision out, one level each, and know nothing about
processors. The choices work outwards from the hardware: first a tile that stays in registers
(`register_tiles.py`), then the blocks that fit the cache and that threads share out (`cache_blocks.py`).
"""

import math
from dataclasses import replace

from irexplorer.analysis.loop_nests import body_cost, estimated_extents, reuses_inputs
from irexplorer.analysis.shared_loops import for_sink, is_epilogue, shared_loops
from irexplorer.dialects import func, hal, linalg
from irexplorer.dialects.iree_cpu import LoweringConfig
from irexplorer.passes.codegen.cpu.cache_blocks import choose_blocks, even_tile, grow, only
from irexplorer.passes.codegen.cpu.register_tiles import RegisterTile, choose_register_tile
from irexplorer.rewrite import op_pass, rewriting
from irexplorer.runtime.cpu import Cpu

# Enough rows to repay packing the other operands, and few enough for their results to stay in the cache.
_ROWS_OF_CHAIN = 96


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
        elif any(map(reuses_inputs, producers)):
            with rewriting(schedule_by_blocks_of_rows, sink):
                schedule_by_blocks_of_rows([sink, *producers], cpu)
        else:
            with rewriting(schedule_by_rows, sink):
                schedule_by_rows([sink, *producers], cpu)


def schedule_around_root(sink: linalg.Structured, root: linalg.Structured, cpu: Cpu) -> None:
    """Tile for the op that does the work; an element-wise op after it follows along, tile by tile."""
    tile = choose_register_tile(root, cpu)
    work = _work(root, root.parallel_loops) + (body_cost(sink) if sink is not root else 0)
    blocks = choose_blocks(root, tile, work, cpu)
    config = replace(_inner_levels(root, tile), cache_reduction=blocks.reduction)
    if blocks.reduction:
        # The sum is built up in memory, block by block, so what comes before and after it runs by itself.
        one_row = [size if loop == tile.lanes else 1 for loop, size in enumerate(tile.sizes)]
        fills = [each.owner for each in root.outputs if isinstance(each.owner, linalg.Fill)]
        for op in {sink, *fills} - {root}:
            LoweringConfig(vector_parallel=for_sink(op, root, one_row)).attach_to(op)
    elif sink is not root:
        LoweringConfig(vector_parallel=for_sink(sink, root, tile.sizes)).attach_to(sink)
        config = config.without("vector_parallel")
    config.attach_to(root)
    replace(LoweringConfig.of(sink), distribution=for_sink(sink, root, blocks.workgroup)).attach_to(sink)


def schedule_by_rows(ops: list[linalg.Structured], cpu: Cpu) -> None:
    """Take one row at a time through all the ops, so that what they pass on never leaves the cache."""
    sink, shared = ops[0], shared_loops(ops)
    for op in ops:
        _inner_levels(op, choose_register_tile(op, cpu, fixed=shared[op])).attach_to(op)
    row, work = _one_row(sink, shared[sink]), sum(_work(op, shared[op]) for op in ops)
    replace(
        LoweringConfig.of(sink), distribution=grow(sink, shared[sink], row, work), cache_parallel=row
    ).attach_to(sink)


def schedule_by_blocks_of_rows(ops: list[linalg.Structured], cpu: Cpu) -> None:
    """Take a block of rows through two matmuls and the ops between them, while it is in the cache."""
    sink, shared = ops[0], shared_loops(ops)
    products = [op for op in ops if reuses_inputs(op)]
    # Of the loops that all share, the rows are those for which a matmul reads an operand again.
    rows = [
        place
        for place in range(len(shared[sink]))
        if any(shared[op][place] not in map_.dims for op in products for map_ in op.input_maps)
    ][-1:]
    multiple = 1
    for op in ops:
        free = [shared[op][place] for place in rows if op in products]
        tile = choose_register_tile(op, cpu, fixed=set(shared[op]) - set(free))
        multiple = math.lcm(multiple, *(tile.sizes[loop] for loop in free))
        config = _inner_levels(op, tile)
        if op not in products and any(user in products for each in op.results for user in each.users):
            config = replace(config, cache_parallel=_one_row(op, shared[op]))
        config.attach_to(op)
    block = list(_one_row(sink, shared[sink]))
    for loop in (shared[sink][place] for place in rows):
        block[loop] = even_tile(sink.extents[loop], _ROWS_OF_CHAIN, multiple)
    replace(LoweringConfig.of(sink), distribution=tuple(block)).attach_to(sink)


def _one_row(op: linalg.Structured, shared: list[int]) -> tuple[int, ...]:
    return only(shared, [1] * len(op.iterators))


def _work(op: linalg.Structured, outer: list[int]) -> int:
    """Roughly how many instructions one point of the outer loops takes."""
    own = [extent for loop, extent in enumerate(estimated_extents(op)) if loop not in outer]
    return math.prod(own) * (body_cost(op) + len(op.operands))


def _inner_levels(op: linalg.Structured, tile: RegisterTile) -> LoweringConfig:
    return LoweringConfig(
        panel=only(tile.panels, tile.sizes) if tile.packed else None,
        packed=tile.packed or None,
        vector_parallel=only(op.parallel_loops, tile.sizes),
        vector_reduction=only(op.reduction_loops, tile.sizes) if op.reduction_loops else None,
    )

"""The passes that carry out a GPU schedule, one for each level of its `lowering_config`.

They only tile. Until threads are handed out, a workgroup is one program on tensors, and a loop that is marked
`#gpu.thread` is a promise that its iterations can go to different threads.
"""

import math

from irexplorer.analysis.loop_nests import estimated_extents
from irexplorer.dialects import func, gpu, linalg
from irexplorer.dialects.iree_codegen import WorkgroupMapping
from irexplorer.dialects.iree_gpu import LoweringConfig
from irexplorer.passes.codegen.gpu.limits import LOAD_WIDTH
from irexplorer.passes.codegen.gpu.promotion import promote_input
from irexplorer.passes.codegen.tiles.levels import Sizes, apply_level
from irexplorer.passes.codegen.tiles.reduction_tiling import tile_reduction
from irexplorer.passes.codegen.tiles.tiling import tile_parallel
from irexplorer.rewrite import op_pass


@op_pass("iree-codegen-gpu-tile-to-workgroups", func.Func)
def tile_for_workgroups(function: func.Func) -> None:
    """Cut the kernel's result into tiles, one for each workgroup: a team of threads that share a memory."""
    apply_level(function, LoweringConfig, "workgroup", make_workgroup_tiles)


def make_workgroup_tiles(op: linalg.Structured, sizes: Sizes) -> None:
    """Each tile of the result, with all the work that leads to it, goes to one workgroup."""
    config = LoweringConfig.of(op)
    config.without("overlapping").attach_to(op)
    for loop in tile_parallel(op, sizes, lambda _: True, overlapping=config.overlapping or ()):
        loop.mapping = tuple(WorkgroupMapping(axis) for axis in reversed(range(len(loop.ranges))))


@op_pass("iree-codegen-gpu-tile-to-threads", func.Func)
def tile_for_threads(function: func.Func) -> None:
    """Cut a workgroup's tile into small ones, which one thread each holds in its registers."""
    apply_level(function, LoweringConfig, "thread", make_thread_tiles)


def make_thread_tiles(op: linalg.Structured, sizes: Sizes) -> None:
    """Neighbouring threads take neighbouring tiles of a row, so that their loads merge into one."""
    for loop in tile_parallel(op, sizes, _has_no_threads):
        loop.mapping = tuple(gpu.ThreadMapping(axis) for axis in reversed(range(len(loop.ranges))))


def _has_no_threads(producer: linalg.Structured) -> bool:
    """Such an op is computed again by each thread that needs it, which beats passing it through memory."""
    config = LoweringConfig.of(producer)
    return config.thread is None and config.partial_reduction is None


@op_pass("iree-codegen-gpu-tile-reduction-blocks", func.Func)
def tile_reduction_blocks(function: func.Func) -> None:
    """Cut a long reduction into blocks whose inputs fit in shared memory."""
    apply_level(function, LoweringConfig, "reduction", make_reduction_blocks)


def make_reduction_blocks(op: linalg.Structured, sizes: Sizes) -> None:
    """Add up the reduction block by block, while the sums stay with their thread."""
    tile_reduction(op, sizes)


@op_pass("iree-codegen-gpu-promote-matmul-operands", func.Func)
def promote_operands(function: func.Func) -> None:
    """Have the threads copy a block of each input into shared memory, and read it from there.

    Many threads need each element. Now one of them fetches it from main memory, which is far slower.
    """
    apply_level(function, LoweringConfig, "promote_operands", stage_in_shared_memory)


def stage_in_shared_memory(op: linalg.Structured, positions: Sizes) -> None:
    """Copy what the whole workgroup reads of these inputs in this block, each thread a few elements."""
    for position in positions:
        if copy := promote_input(op, position):
            make_thread_tiles(*copy)


@op_pass("iree-codegen-gpu-tile-reduction", func.Func)
def tile_reductions(function: func.Func) -> None:
    """Turn each reduction into a loop: one that the threads will share, or one for each thread alone."""
    apply_level(function, LoweringConfig, "partial_reduction", make_shared_steps)
    # A reduction that is fused into another's loop comes there with its own steps still to be made.
    while any(LoweringConfig.of(op).serial for op in function.walk(linalg.Structured)):
        apply_level(function, LoweringConfig, "serial", make_serial_steps)


def make_shared_steps(op: linalg.Structured, sizes: Sizes) -> None:
    """Mark the longest loop for the threads, each of which will take every so-manyth step of it."""
    lengths = [(size > 1, extent < 0, extent) for size, extent in zip(sizes, op.extents, strict=False)]
    if loops := tile_reduction(op, sizes, _is_redone_at_each_step, peel=True):
        loops[max(loops, key=lengths.__getitem__)].set_attribute("mapping", (gpu.ThreadMapping(0),))


def make_serial_steps(op: linalg.Structured, sizes: Sizes) -> None:
    """Add to the thread's own sums, one step at a time."""
    tile_reduction(op, sizes, _is_redone_at_each_step, peel=True)


def _is_redone_at_each_step(producer: linalg.Structured) -> bool:
    """A reduction is computed ahead of the loop, unless its result fits in no thread's registers."""
    results = math.prod(estimated_extents(producer)[loop] for loop in producer.parallel_loops)
    return not producer.reduction_loops or (results > LOAD_WIDTH and _has_no_threads(producer))

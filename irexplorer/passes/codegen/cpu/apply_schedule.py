"""The passes that carry out a CPU schedule, one for each level of its `lowering_config`.

Each strikes its level off the op, so at every step the attribute shows what is still to come.
"""

from irexplorer.analysis.loop_nests import panel_widths, reuses_inputs
from irexplorer.dialects import func, linalg
from irexplorer.dialects.iree_codegen import WorkgroupMapping
from irexplorer.dialects.iree_cpu import LoweringConfig
from irexplorer.passes.codegen.cpu.register_tiles import tile_for_packing
from irexplorer.passes.codegen.tiles.levels import Sizes, apply_level
from irexplorer.passes.codegen.tiles.packing import pack_input
from irexplorer.passes.codegen.tiles.reduction_tiling import tile_reduction
from irexplorer.passes.codegen.tiles.tiling import tile_parallel
from irexplorer.rewrite import op_pass


@op_pass("iree-codegen-tile-and-distribute-to-workgroups-using-forall-op", func.Func)
def tile_for_workgroups(function: func.Func) -> None:
    """Cut the kernel's result into tiles that threads can compute independently.

    The last op is tiled, and each op before it computes just the slice that the tile needs.
    """
    apply_level(function, LoweringConfig, "distribution", make_workgroup_tiles)


def make_workgroup_tiles(op: linalg.Structured, sizes: Sizes) -> None:
    """Each tile of the result, with all the work that leads to it, becomes one workgroup."""
    for loop in tile_parallel(op, sizes, lambda _: True):
        loop.mapping = tuple(WorkgroupMapping(axis) for axis in reversed(range(len(loop.ranges))))


@op_pass("iree-llvmcpu-tile-for-caches", func.Func)
def tile_for_caches(function: func.Func) -> None:
    """Cut a workgroup's work into pieces that fit in the cache: rows, or blocks of a long reduction."""
    apply_level(function, LoweringConfig, "cache_parallel", make_rows)
    apply_level(function, LoweringConfig, "cache_reduction", make_reduction_blocks)


def make_rows(op: linalg.Structured, sizes: Sizes) -> None:
    """Take one row through every op before starting the next, so that it stays in the cache."""
    tile_parallel(op, sizes, lambda producer: not reuses_inputs(producer))


def make_reduction_blocks(op: linalg.Structured, sizes: Sizes) -> None:
    """Add up a long reduction block by block, so that the inputs of one block fit in the cache."""
    tile_reduction(op, sizes)


@op_pass("iree-llvmcpu-pack-operands", func.Func)
def pack_operands(function: func.Func) -> None:
    """Copy each input that is read many times into contiguous panels, as wide as a register tile.

    The copy is an ordinary loop nest, and is tiled and vectorised like any other.
    """
    apply_level(function, LoweringConfig, "panel", make_panels)


def make_panels(op: linalg.Structured, sizes: Sizes) -> None:
    """Lay this input out in the order in which the innermost loop will read it."""
    config = LoweringConfig.of(op)
    config.without("packed").attach_to(op)
    if not isinstance(op, linalg.Generic) or not any(sizes):
        raise op.error("only a linalg.generic can have panels, and they need a width")
    for position in config.packed or ():
        own = op.maps[position].dims if position < len(op.inputs) else ()
        loop = max(range(len(sizes)), key=lambda each: (sizes[each] > 0 and each in own, sizes[each]))
        copy = pack_input(op, position, loop, sizes[loop])
        LoweringConfig(vector_parallel=tile_for_packing(copy, *panel_widths(copy).popitem())).attach_to(copy)


@op_pass("iree-llvmcpu-tile-and-fuse-producer-consumer", func.Func)
def tile_for_registers(function: func.Func) -> None:
    """Cut each op's result into tiles that fit in vector registers.

    What is left over at the edges gets a loop of its own, so every tile's size is known and needs no mask.
    """
    apply_level(function, LoweringConfig, "vector_parallel", make_register_tiles)


def make_register_tiles(op: linalg.Structured, sizes: Sizes) -> None:
    """Compute the result in register-sized tiles, with the producers that have no tiles of their own."""
    tile_parallel(op, sizes, lambda producer: LoweringConfig.of(producer).vector_parallel is None, peel=True)


@op_pass("iree-llvmcpu-tile-reductions", func.Func)
def tile_reductions(function: func.Func) -> None:
    """Turn each reduction into a loop whose every trip is a few vector instructions."""
    apply_level(function, LoweringConfig, "vector_reduction", make_reduction_steps)


def make_reduction_steps(op: linalg.Structured, sizes: Sizes) -> None:
    """Add to the result one step at a time. If a step is a whole vector, each lane keeps a sum of its own."""
    tile_reduction(op, sizes, peel=True)

"""The effects of the transforms of linalg ops. Each checks its request, and calls what the pipeline calls."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from irexplorer.dialects import gpu, hal, linalg, scf, tensor, transform
from irexplorer.dialects.iree_codegen import WorkgroupMapping
from irexplorer.errors import Error
from irexplorer.ir import AffineMap, Builder, Op, TensorType
from irexplorer.passes.codegen.gpu.promotion import promote_input
from irexplorer.passes.codegen.keep_in_registers import keep_in_registers
from irexplorer.passes.codegen.tiles.packing import pack_input
from irexplorer.passes.codegen.tiles.reduction_tiling import tile_reduction
from irexplorer.passes.codegen.tiles.tiling import ShouldFuse, tile_parallel
from irexplorer.passes.transform import legality, loops, padding
from irexplorer.passes.transform.effects import Found, effect, for_each_op, require, take, working_on
from irexplorer.passes.transform.handles import Handles, name_of
from irexplorer.passes.transform.legality import sizes_for, tileable
from irexplorer.passes.transform.tiles import tile_in_order, tiles_of, vectorize_op
from irexplorer.rewrite import Declined, rewriting


def _fusing(annotations: Sequence[str] | None) -> ShouldFuse:
    """Picks the producers that have one of these annotations, or with `None`, all."""
    return lambda op: (
        (annotations is None or any(name in op.attributes for name in annotations)) and legality.can_fuse(op)
    )


@for_each_op
def tile(step: transform.TileUsingFor | transform.TileUsingForall | transform.Fuse, target: Op) -> Found:
    """Replace this op by loops around the same op on a tile of its operands."""
    op = tileable(target)
    should_fuse = _fusing(step.producers if isinstance(step, transform.Fuse) else ())
    if isinstance(step, transform.TileUsingForall) or (isinstance(step, transform.Fuse) and step.use_forall):
        return _tile_parallel(step, op, should_fuse)
    sizes, order = sizes_for(op, step.tile_sizes), legality.full_order(op, step.interchange)
    legality.check_reduction_order(op, order, sizes)
    legality.check_panels(op, sizes, should_fuse, step.peel)
    tiles, made = tile_in_order(op, sizes, order, should_fuse, step.peel)
    return [tiles, *made.values()]


def _tile_parallel(step: transform.ParallelTiling, op: linalg.Structured, should_fuse: ShouldFuse) -> Found:
    sizes = sizes_for(op, step.tile_sizes)
    if isinstance(step, transform.TileUsingForall) and step.num_threads:
        counts = sizes_for(op, step.num_threads)
        if any(count and extent < 0 for count, extent in zip(counts, op.extents, strict=True)):
            raise Error("num_threads needs loops of static length", remedy="give tile_sizes")
        sizes = tuple(count and -(-extent // count) for count, extent in zip(counts, op.extents, strict=True))
    for loop in op.reduction_loops:
        if sizes[loop]:
            raise Error(
                f"its loop d{loop} is a reduction",
                cause="the iterations of an scf.forall may run at once, but these update the same elements",
                remedy="give that loop the size 0 here, and tile it with tile_using_for",
            )
    starts = [legality.ANYWHERE if at in step.overlapping else size for at, size in enumerate(sizes)]
    legality.check_panels(op, starts, should_fuse, step.peel)
    kind = _mapping_kind(step.mapping, op) if step.mapping else None
    with tiles_of(op) as tiles:
        made = tile_parallel(op, sizes, should_fuse, peel=step.peel, overlapping=step.overlapping)
    if kind is not None:
        for forall in made:
            forall.mapping = tuple(map(kind, reversed(range(len(forall.ranges)))))
    return [tiles, made]


def _mapping_kind(mapping: Sequence[Any], op: Op) -> type[WorkgroupMapping | gpu.ThreadMapping]:
    """Only the kind counts: the last loop always runs along x, so that neighbours touch the same lines."""
    if all(isinstance(each, WorkgroupMapping | gpu.BlockMapping) for each in mapping):
        return WorkgroupMapping
    if not all(isinstance(each, gpu.ThreadMapping) for each in mapping):
        raise Error("a mapping is either all #gpu.block<...> or all #gpu.thread<...>")
    check_has_threads(op)
    return gpu.ThreadMapping


def check_has_threads(op: Op) -> None:
    variant = op.enclosing(hal.ExecutableVariant)
    if variant and variant.target.backend == "llvm-cpu":
        raise Error(
            "a CPU's workgroup is one thread",
            remedy="map to workgroups, with #gpu.block<x>; threads share those",
        )


@for_each_op
def tile_by_lanes(step: transform.TileReduction, target: Op) -> Found:
    """Add to the result one step at a time. If a step is a whole vector, each lane keeps a sum of its own."""
    op, should_fuse = generalized(tileable(target)), _fusing(step.producers)
    sizes = sizes_for(op, step.tile_sizes)
    if min(sizes, default=0) < 0 or any(sizes[loop] for loop in op.parallel_loops):
        raise Error(
            f"only its reduction loops, {op.reduction_loops}, can have a size, and none a negative one"
        )
    legality.check_reduction_order(op, range(len(sizes)), sizes)
    legality.check_panels(op, sizes, should_fuse, peel=True)
    block = op.block
    with tiles_of(op) as made:
        by_loop = tile_reduction(op, sizes, should_fuse, peel=True)
    if step.across_threads in by_loop:
        check_has_threads(made[0])
        by_loop[step.across_threads].set_attribute("mapping", (gpu.ThreadMapping(0),))
    fills: list[Op] = [each for each in made if isinstance(each, linalg.Fill)]
    partials = [each for each in made if each.block is not block or each is op]
    return [
        fills,
        partials,
        [each for each in made if each not in [*fills, *partials]],
        [*by_loop.values()][-1:],
    ]


@effect
def fuse_into_loop(step: transform.FuseIntoLoop, handles: Handles) -> Found:
    """Compute inside the loop just the part of this result that an iteration uses."""
    containers, producers = handles.read(step.container, step), take(step, handles)
    if len(containers) > 1:
        raise step.error(f"{name_of(step.container)} must hold one loop, not {len(containers)}")
    if not containers:  # One tile covered the whole op, so no loop was made, and there is nothing to move.
        return [producers, []]
    fused: list[Op] = []
    for op in reversed(producers):
        with working_on(step, op), rewriting(fuse_into_loop, op):
            if not isinstance(containers[0], scf.Loop) or containers[0].contains(op):
                raise Error(f"the {containers[0].name} is not a loop that comes after it")
            if not legality.can_fuse(producer := tileable(op)):
                raise Error("a slice of its result is not made by one tile of its loops")
            fused += loops.fuse_into(producer, containers[0])
    return [fused[::-1], containers]


def generalized(op: linalg.Structured) -> linalg.Generic:
    if isinstance(op, linalg.Generic):
        return op
    build, body = Builder.before(op), op.scalar_body
    generic = linalg.generic(build, op.inputs, op.outputs, op.maps, lambda b, *args: b.clone_body(body, args))
    for name in op.attributes.keys() - op.schema.attributes.keys():
        generic.set_attribute(name, op.attributes[name])
    op.replace_with(generic.results)
    return generic


@for_each_op
def generalize(step: transform.Generalize, op: Op) -> Found:
    """Write out the indexing maps and the body that this op stands for."""
    return [[generalized(require(op, linalg.Structured, "a linalg op"))]]


@for_each_op
def interchange(step: transform.Interchange, target: Op) -> Found:
    """Renumber this op's loops. The operands and the body stay as they are."""
    op = generalized(require(target, linalg.Structured, "a linalg op"))
    order = legality.full_order(op, step.iterator_interchange)
    legality.check_reduction_order(op, order, [1] * len(order))
    renumbering = AffineMap.selecting(len(order), order).inverse()
    op.indexing_maps = tuple(map_.compose(renumbering) for map_ in op.maps)
    op.iterator_types = tuple(op.iterators[loop] for loop in order)
    for index_op in op.index_ops:
        index_op.dim = order.index(index_op.dim)
    return [[op]]


@for_each_op
def pad(step: transform.Pad, target: Op) -> Found:
    """Run this op on larger copies of its operands, and copy back the part that was asked for."""
    op = tileable(target)
    dimensions = step.padding_dimensions or range(len(step.pad_to_multiple_of) or len(op.iterators))
    multiples = step.pad_to_multiple_of or [1] * len(dimensions)
    if len(multiples) != len(dimensions) or not set(dimensions) <= set(range(len(op.iterators))):
        raise Error(f"give one multiple for each padded loop; its loops are {list(range(len(op.iterators)))}")
    if not all(0 < multiple <= 1 << 16 for multiple in multiples):
        raise Error("a multiple must be from 1 to 65,536")
    return padding.pad(op, dict(zip(dimensions, multiples, strict=True)), step.padding_values)


def _chosen_inputs(op: linalg.Structured, positions: Sequence[int] | None) -> Sequence[int]:
    tensors = [at for at, each in enumerate(op.inputs) if isinstance(each.type, TensorType)]
    if positions is not None and not set(positions) <= set(tensors):
        raise Error(f"{list(positions)} are not all among its tensor inputs, which are {tensors}")
    return tensors if positions is None else positions


@for_each_op
def pack(step: transform.Pack, target: Op) -> Found:
    """Lay these inputs out in the order in which the innermost loop will read them."""
    op = generalized(tileable(target))
    widths = {loop: width for loop, width in enumerate(sizes_for(op, step.packed_sizes)) if width}
    if not all(0 < width <= 1 << 16 for width in widths.values()):
        raise Error("a panel's width must be from 1 to 65,536")
    chosen = {at: op.maps[at].dims & widths.keys() for at in _chosen_inputs(op, step.inputs)}
    if not any(chosen.values()):
        raise Error("none of these inputs runs along a loop that has a size")
    for position, along in chosen.items():
        if len(along) > 1:
            raise Error(f"input {position} runs along the loops {sorted(along)}, but a panel has one width")
        for loop in along:
            if sum(index.as_dim == loop for map_ in op.maps for index in map_.results) < 2:
                raise Error(f"input {position} is the last operand that tells how long the loop d{loop} is")
            pack_input(op, position, loop, widths[loop])
    return [[op]]


@for_each_op
def promote(step: transform.Promote, target: Op) -> Found:
    """Read these inputs from contiguous copies."""
    op = generalized(tileable(target))
    is_shared = any(isinstance(each, scf.Forall) and gpu.is_over_threads(each) for each in op.ancestors())
    for position in _chosen_inputs(op, step.operands_to_promote):
        if is_shared and legality.panels(op):
            raise Error("an op with packed operands cannot share copies among threads")
        if is_shared:
            if promote_input(op, position) is None:
                raise Error(
                    "the number of threads around it is not static, so they cannot share a copy",
                    remedy="use workgroup tiles that divide the loops, or that are overlapping",
                )
        else:
            build, source = Builder.before(op), op.inputs[position]
            blank = tensor.empty(build, tensor.sizes_of(build, source), source.type.element)
            op.set_operand(position, linalg.copy(build, source, blank))
    return [[op]]


@for_each_op
def vectorize(step: transform.Vectorize, target: Op) -> None:
    """Run every iteration of this tile at once, as the rows and lanes of vectors."""
    op = tileable(target)
    if min(op.extents, default=0) < 0 or step.vector_sizes not in (None, op.extents):
        raise Error(
            "its loops must have static lengths, and those are the vector's sizes",
            cause="there are no masks, so a vector covers a tile exactly",
            remedy="tile it first, with sizes that divide its loops or with {peel}; or pad it",
        )
    try:
        vectorize_op(op)
    except Error as error:
        remedy = "tile it more finely first; a size of 1 takes a loop out of the vector"
        raise Error(error.message, cause=error.cause, remedy=remedy) from error


@for_each_op
def vectorize_children(step: transform.VectorizeChildren, root: Op) -> Found:
    """Vectorise what is small enough, and remove the writes and reads between those ops."""
    for op in root.walk(linalg.Structured):
        try:
            if op is not root:
                vectorize_op(tileable(op))
        except Error as error:
            Declined("{}", error.message).report(vectorize_children, op)
    keep_in_registers.function(root)
    return [[root]]

"""Rewrites of loops: running a parallel one in order, peeling, unrolling, and moving a producer inside."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Final

from irexplorer.analysis.bounds import upper_bound
from irexplorer.analysis.index_ranges import remainders
from irexplorer.dialects import affine, arith, linalg, scf, tensor
from irexplorer.dialects.interfaces import Index
from irexplorer.dialects.slices import Slice, Sliced, known
from irexplorer.errors import Error
from irexplorer.ir import Builder, Op, Value, is_dead
from irexplorer.ir.affine import dim
from irexplorer.passes.codegen.tiles.tiling import TileMaker, erase_unused
from irexplorer.passes.transform.legality import panels

_MOST_UNROLLED_OPS: Final = 10_000


def run_in_order(loop: scf.Forall) -> list[scf.For]:
    """Replace a parallel loop by a nest of `scf.for`. Gives those, outermost first."""
    made: list[scf.For] = []

    def nest(build: Builder, counters: list[Value], carried: Sequence[Value]) -> Sequence[Value]:
        if len(counters) == len(loop.ranges):
            return scf.run_iteration(build, loop, counters, carried)
        bounds = loop.ranges[len(counters)]
        made.append(scf.for_loop(build, *bounds, carried, lambda b, i, *rest: nest(b, [*counters, i], rest)))
        return made[-1].results

    loop.replace_with(nest(Builder.before(loop), [], loop.inits))
    return made[::-1]


def split_at_multiple(loop: scf.For, steps: int) -> scf.For:
    """Make `loop` stop after a whole number of stretches of `steps` steps. Gives a new loop for the rest."""
    build = Builder.before(loop)
    stretch = dim(2) * steps
    split = affine.apply(build, dim(0) + (dim(1) - dim(0)) // stretch * stretch, loop.operands[:3])
    # A loop whose bounds are the wrong way round does not run, and neither may its rest.
    algebra = affine.Algebra()
    if known(loop.lower) != 0:
        split = algebra.build(build, algebra[split], algebra[loop.lower], kind=affine.Max)
    end, users = arith.as_value(build, split), {user for result in loop.results for user in result.users}
    rest = Builder.after(loop).clone(loop)
    for old, new in zip(loop.results, rest.results, strict=True):
        old.replace_uses(new, users.__contains__)
    rest.set_operands([end, loop.upper, loop.step, *loop.results])
    loop.upper = end
    return rest


def peel(loop: scf.For) -> list[list[scf.For]]:
    """Gives the loop for the whole steps and that for the last, short one, unless either never runs."""
    upper, step = loop.upper, arith.constant_int(loop.step)
    if step is None:
        raise Error("its step is not a constant")
    rest = split_at_multiple(loop, 1)
    for each in loop, rest:
        if scf.trip_count(*each.operands[:3]) == 0:
            each.replace_with(each.inits)
    if loop.is_placed:
        _settle_tile_size(loop, upper, step, step)
    start, end = arith.constant_int(rest.lower), arith.constant_int(upper)
    if rest.is_placed and start is not None and end is not None:
        _settle_tile_size(rest, upper, step, end - start)
    return [[each] * each.is_placed for each in (loop, rest)]


def _settle_tile_size(loop: scf.For, upper: Value, step: int, size: int) -> None:
    """Tiling cut each tile to `min(step, upper - i)`, which in this loop is always `size`."""
    for op in loop.walk(affine.Min):
        algebra = affine.Algebra()
        if set(algebra.results_of(op)) == {algebra[step], algebra[upper] - algebra[loop.induction]}:
            op.replace_with([arith.constant(Builder.before(op), size)])
    _make_shapes_static(loop)


def _make_shapes_static(loop: scf.For) -> None:
    """Carry sizes that have become constants into the types, from each definition to its users."""
    ops = loop.walk()[1:]
    for op in ops:
        build = Builder.before(op)
        if isinstance(op, affine.MapOp) and all(each.constant for each in op.arguments):
            op.replace_with([affine.compose_affine_maps(op, build)])  # type: ignore[list-item]
        elif isinstance(op, tensor.Empty) and any(each.constant for each in op.operands):
            op.replace_with([tensor.empty(build, [*map(known, op.shape)], op.result.type.element)])
        elif isinstance(op, Sliced) and any(isinstance(n, Value) and n.constant for n in op.slice.sizes):
            _reslice(op, build, Slice.of(op.slice.offsets, [*map(known, op.slice.sizes)], op.slice.strides))
        elif isinstance(op, linalg.Structured | scf.Loop | tensor.InsertSlice):
            carried = op.carried if isinstance(op, scf.Loop) else op.results
            for result, argument, position in zip(
                op.results, carried, op.destination_positions, strict=False
            ):
                for value in {result, argument}:
                    if value.type is not op.operands[position].type:
                        value.set_type(op.operands[position].type)


def _reslice(op: Sliced, build: Builder, slice_: Slice) -> None:
    if isinstance(op, tensor.ExtractSlice):
        op.replace_with([tensor.extract_slice(build, op.source, slice_, op.kept_axes)])
    elif isinstance(op, tensor.InsertSlice | tensor.ParallelInsertSlice):
        op.replace_with(build.add(type(op)(op.source, op.dest, **slice_.fields())).results)


def unroll(loop: scf.For, factor: int) -> None:
    """Each trip does `factor` of the old ones. What is left over gets a loop of its own."""
    trips = scf.trip_count(*loop.operands[:3])
    factor = factor if trips is None else min(factor, max(trips, 1))
    if (count := factor * len(loop.walk())) > _MOST_UNROLLED_OPS:
        raise Error(f"that would make {count:,} ops, and the limit is {_MOST_UNROLLED_OPS:,}")
    if arith.constant_int(loop.step) is None:
        raise Error("its step is not a constant")
    if trips is None or trips % factor:
        split_at_multiple(loop, factor)
    build = Builder.before(loop)

    def trip(inside: Builder, first: Value, *carried: Value) -> Sequence[Value]:
        values: Sequence[Value] = carried
        for copy in range(factor):
            counter = affine.apply(inside, dim(0) + dim(1) * copy, [first, loop.step])
            values = inside.clone_body(loop.body.entry, [arith.as_value(inside, counter), *values])
        return values

    step = affine.apply(build, dim(0) * factor, [loop.step])
    loop.replace_with(scf.for_loop(build, loop.lower, loop.upper, step, loop.inits, trip).results)


def fuse_into(producer: linalg.Structured, loop: Op) -> list[Op]:
    """Compute inside `loop` each slice of the producer's results that it takes. Gives the new ops."""
    fused: list[Op] = []
    for result in producer.results:
        for user in [op for op in loop.walk() if op in result.users]:
            if user is loop:
                fused.append(_fuse_destination(producer, result, loop))
            elif isinstance(user, tensor.ExtractSlice) and _is_plain(user):
                fused.append(_compute_slice(producer, result, user))
            elif not isinstance(user, tensor.Dim):
                outermost = next(op for op in user.ancestors() if op.parent is loop or _is_loop(op.parent))
                fused.append(Builder.before(outermost).clone(producer))
                result.replace_uses(fused[-1].results[result.index], {user}.__contains__)
    if not fused:
        raise Error(
            f"the {loop.name} does not use its result",
            remedy="fuse it first into the outer loop that does, or fuse its consumer first",
        )
    for op in loop.walk(tensor.Dim) if producer.is_placed else ():
        if op.source.owner is producer:
            op.source = producer.destination(op.source)
    erase_unused([producer])
    return fused


def _is_loop(op: Op | None) -> bool:
    return isinstance(op, scf.Loop)


def _is_plain(cut: tensor.ExtractSlice) -> bool:
    return set(cut.slice.strides) <= {1} and cut.result.type.rank == cut.source.type.rank


def _compute_slice(
    producer: linalg.Structured, result: Value, cut: tensor.ExtractSlice, destination: Value | None = None
) -> Op:
    starts = dict(
        zip(producer.output_maps[result.index].selected or (), zip(*cut.slice[:2], strict=True), strict=True)
    )
    for loop, width in panels(producer):
        offset, size = starts.get(loop, (0, 0))
        longest = upper_bound(size) or width + 1
        is_inside_one = width % longest == 0 and remainders(offset, longest) == {0}
        if remainders(offset, width) != {0} and not is_inside_one:
            raise Error(f"the loop's slices would straddle its panels of {width} along d{loop}")
    maker = TileMaker(Builder.before(cut), lambda op: op is producer)
    tile = maker.part(result, cut.slice, destination)
    cut.replace_with([tile])
    assert tile.producer is not None
    return tile.producer


def _fuse_destination(producer: linalg.Structured, result: Value, loop: Op) -> Op:
    """The loop updates this result, so each iteration makes its own part just before it does."""
    position = loop.operands.index(result) - len(loop.operands) + len(loop.results)
    cut = _own_part(loop, position) if loop.operands.count(result) == 1 else None
    if cut is None:
        raise Error(
            f"the {loop.name} does not update each element of its result in exactly one iteration",
            remedy="fuse it into a loop over parallel tiles, outside the reduction and before peeling",
        )
    loop.set_operand(loop.operands.index(result), producer.destination(result))
    return _compute_slice(producer, result, cut, cut.source)


def _own_part(loop: Op, position: int) -> tensor.ExtractSlice | None:
    """The slice of a carried tensor that an iteration takes and puts back, if those slices tile it."""
    if not isinstance(loop, scf.For | scf.Forall):
        return None
    carried = loop.carried[position]
    users = [user for user in carried.users if not isinstance(user, tensor.Dim) and not is_dead(user)]
    cut = next((user for user in users if isinstance(user, tensor.ExtractSlice)), None)
    put = next((user for user in users if isinstance(user, Sliced) and user is not cut), None)
    if len(users) != 2 or cut is None or put is None or cut.slice != put.slice or not _is_plain(cut):
        return None
    ranges: dict[Index, tuple[Index, Index, Index]] = (
        {loop.induction: (loop.lower, loop.upper, loop.step)}
        if isinstance(loop, scf.For)
        else dict(zip(loop.inductions, loop.ranges, strict=True))
    )
    algebra, extents = affine.Algebra(), tensor.sizes_of(Builder.before(loop), loop.inits[position])
    for offset, size, extent in zip(*cut.slice[:2], extents, strict=True):
        lower, upper, step = ranges.pop(offset, (offset, size, size))
        is_whole_step = algebra[size] == algebra[step] or upper_bound(size) == known(step)
        if known(lower) != 0 or algebra[upper] != algebra[extent] or not is_whole_step:
            return None
    return None if ranges or cut.parent is not loop else cut

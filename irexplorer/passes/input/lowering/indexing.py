"""Gather and scatter. Where they read and write depends on data, so no indexing map can say it."""

from collections.abc import Callable, Sequence
from functools import reduce
from math import prod

from irexplorer.dialects import arith, scf, stablehlo, tensor
from irexplorer.dialects.arith import IntegerPredicate
from irexplorer.dialects.interfaces import Index
from irexplorer.ir import AffineMap, Block, Builder, Value, i1, i32, index
from irexplorer.passes.input.lowering.elements import convert
from irexplorer.passes.input.lowering.indices import IndexMath, read
from irexplorer.passes.input.lowering.nests import filled, loop_indices, lowering, tabulate
from irexplorer.passes.input.lowering.pointwise import converted
from irexplorer.passes.input.lowering.regions import apply_region
from irexplorer.passes.input.lowering.slices import DOES_NOT_FIT

_SHORTEST_ROW, _FEWEST_ELEMENTS = 16, 2**14


@lowering
def lower_gather(op: stablehlo.Gather | stablehlo.DynamicGather, build: Builder) -> Value:
    """A parallel loop nest whose body reads an index, clamps it, and reads the operand there."""
    math, sizes = IndexMath(build), op.slice_sizes
    slice_sizes = math.entries(sizes) if isinstance(sizes, Value) else sizes
    window = [slice_sizes[axis] for axis in op.window_axes]
    last_starts = _check_slices(op, math, window)

    def element(at: Builder) -> Value:
        inner, place = IndexMath(at), loop_indices(at, op.result.type.rank)
        starts = {
            axis: inner.clamp(start, last_starts[axis]) for axis, start in _starts(op, inner, place).items()
        }
        return read(at, op.whole, _place_in_whole(op, inner, place, starts))

    shape = op.arrange_slices(window, math.sizes(op.indices))
    return tabulate(build, shape, [op.result.type.element], [], element)[0]


@lowering
def lower_scatter(op: stablehlo.Scatter, build: Builder) -> Sequence[Value]:
    """Loops that apply one update after another. Many whole rows are instead applied in parallel."""
    math = IndexMath(build)
    tensors = [
        converted(build, each, result.type.element)
        for each, result in zip(op.inputs, op.results, strict=True)
    ]
    if 0 in op.whole.type.shape:
        return tensors
    room = list(map(math.agree, zip(*map(math.sizes, op.inputs), strict=True)))
    window = [math.sizes(op.updates[0])[axis] for axis in op.axes.offset_dims]
    shapes = [op.arrange_slices(window, math.sizes(op.indices)), *map(math.sizes, op.updates)]
    sizes = list(map(math.agree, zip(*shapes, strict=True)))
    _check_slices(op, math, window)
    if 0 in sizes:
        return tensors
    if _updates_many_rows(op):
        return _scatter_rows(op, build, tensors)
    # An input whose `?` turns out to be 0 has no element to write back, so then the loops must not run.
    once = math.multiply(*(math.clamp(room[axis], 1) for axis in op.axes.collapsed_slice_dims))
    return _serial_nest(
        build, [once, *sizes], tensors, lambda at, place, held: _apply_update(op, at, room, place[1:], held)
    )


def _apply_update(
    op: stablehlo.Scatter,
    build: Builder,
    room: Sequence[Index],
    place: Sequence[Index],
    tensors: Sequence[Value],
) -> list[Value]:
    """An update that falls outside writes some element back unchanged, which spares the loop a branch."""
    math = IndexMath(build)
    target, is_inside = _target(op, math, room, place)
    old = [read(build, each, target) for each in tensors]
    return [
        build(tensor.Insert(build(arith.Select(is_inside, new, kept)), each, math.values(target)))
        for new, kept, each in zip(_combined(op, build, old, place), old, tensors, strict=True)
    ]


def _target(
    op: stablehlo.Scatter, math: IndexMath, room: Sequence[Index], place: Sequence[Index]
) -> tuple[list[Index], Value]:
    """Where an update goes, and whether that is inside. If it is not, the place is some other that is."""
    build, starts = math.build, _starts(op, math, place)
    target = _place_in_whole(op, math, place, starts)
    within = [math.compare(target[axis], IntegerPredicate.ULT, room[axis]) for axis in starts]
    is_inside = reduce(lambda a, b: build(arith.AndI(a, b)), within or [arith.constant(build, 1, i1)])
    for axis in starts:
        target[axis] = math.select(is_inside, target[axis], 0)
    return target, is_inside


def _combined(
    op: stablehlo.Scatter, build: Builder, old: Sequence[Value], place: Sequence[Index]
) -> list[Value]:
    updates = [
        convert(build, read(build, each, place), each.type.element, result.type.element)
        for each, result in zip(op.updates, op.results, strict=True)
    ]
    return apply_region(build, op.body, [*old, *updates])


def _updates_many_rows(op: stablehlo.Scatter) -> bool:
    """Whether each update is a whole row, and they are enough to pay for a pass over all of the input."""
    whole, updates = op.whole.type, op.updates[0].type
    if not all(each.type.is_static for each in op.operands) or set(op.window_axes) & set(
        op.axes.start_index_map
    ):
        return False
    row = [updates.shape[axis] for axis in op.axes.offset_dims]
    is_whole = row == [whole.shape[axis] for axis in op.window_axes] and prod(row) >= _SHORTEST_ROW
    return is_whole and max(_FEWEST_ELEMENTS, whole.size // 4) <= updates.size < 2**31


def _scatter_rows(op: stablehlo.Scatter, build: Builder, tensors: Sequence[Value]) -> Sequence[Value]:
    """One thread links the updates of each row into a list. Then all elements follow theirs in parallel."""
    rank, count = op.whole.type.rank, len(tensors)
    overwrites = op.body.entry.terminator.operands == op.body.arguments[count:]
    row_axes = stablehlo.other_axes(rank, op.window_axes)
    heads, links = _link_updates(op, build, row_axes, backwards=overwrites)

    def element(at: Builder, *old: Value) -> Sequence[Value]:
        own = loop_indices(at, rank)
        window, first = (
            [own[axis] for axis in op.window_axes],
            read(at, heads, [own[axis] for axis in row_axes]),
        )

        def updated(at: Builder, number: Value, held: Sequence[Value]) -> list[Value]:
            position = IndexMath(at).at_least(at(arith.IndexCast(number, index)), 0)
            return _combined(op, at, held, _place_of(op, IndexMath(at), position, window))

        if overwrites:  # Only the last update counts, so there is no loop, and rows move as vectors.
            pairs = zip(updated(at, first, old), old, strict=True)
            return [at(arith.Select(_is_update(at, first), *pair)) for pair in pairs]
        types = [each.type for each in (first, *old)]
        test, step = at.inside(Block(types)), at.inside(Block(types))
        test.add(scf.Condition(_is_update(test, test.block.arguments[0]), test.block.arguments))
        number, *held = step.block.arguments
        step.add(
            scf.Yield(
                [read(step, links, [step(arith.IndexCast(number, index))]), *updated(step, number, held)]
            )
        )
        return at.add(scf.While([first, *old], test.block, step.block, types)).results[1:]

    reads = [(each, AffineMap.identity(rank)) for each in tensors]
    return tabulate(build, op.whole.type.shape, [each.type.element for each in tensors], reads, element)


def _link_updates(
    op: stablehlo.Scatter, build: Builder, row_axes: Sequence[int], *, backwards: bool
) -> Sequence[Value]:
    """The number of each row's first update, and of each update's successor. -1 ends a list."""
    room, count = op.whole.type.shape, prod(op.indices.type.shape[axis] for axis in op.index_axes)

    def prepend(at: Builder, trip: Value, heads: Value, links: Value) -> list[Value]:
        math = IndexMath(at)
        (number,) = math.values([trip if backwards else math.subtract(count - 1, trip)])
        target, is_inside = _target(op, math, room, _place_of(op, math, number, [0] * len(op.window_axes)))
        row = math.values(target[axis] for axis in row_axes)
        before = read(at, heads, row)
        head = at(arith.Select(is_inside, at(arith.IndexCast(number, i32)), before))
        return [at(tensor.Insert(head, heads, row)), at(tensor.Insert(before, links, [number]))]

    end = arith.constant(build, -1, i32)
    empty = [filled(build, [room[axis] for axis in row_axes], end), filled(build, [count], end)]
    return scf.for_loop(build, 0, count, 1, empty, prepend).results


def _is_update(build: Builder, number: Value) -> Value:
    return build(arith.CmpI(IntegerPredicate.SGE, number, arith.constant(build, 0, i32)))


def _place_of(op: stablehlo.Scatter, math: IndexMath, number: Index, window: Sequence[Index]) -> list[Index]:
    """A place among the updates, whose slices are numbered in row-major order."""
    chosen: list[Index] = [0] * op.indices.type.rank
    for axis in reversed(op.index_axes):
        size = op.indices.type.shape[axis]
        rest = 0 if axis == op.index_axes[0] else math.divide(number, size)
        chosen[axis], number = math.subtract(number, math.multiply(rest, size)), rest
    return op.arrange_slices(window, chosen)


def _serial_nest(
    build: Builder,
    sizes: Sequence[Index],
    carried: Sequence[Value],
    body: Callable[[Builder, Sequence[Index], Sequence[Value]], Sequence[Value]],
    place: Sequence[Index] = (),
) -> Sequence[Value]:
    if not sizes:
        return body(build, place, carried)

    def inner(at: Builder, position: Index, *held: Value) -> Sequence[Value]:
        return _serial_nest(at, sizes[1:], held, body, [*place, position])

    return (
        inner(build, 0, *carried)
        if sizes[0] == 1
        else scf.for_loop(build, 0, sizes[0], 1, carried, inner).results
    )


def _check_slices(op: stablehlo.Indexing, math: IndexMath, window: Sequence[Index]) -> list[Index]:
    """Check that a slice fits in the indexed tensor, and give the last start on each axis."""
    axes, room, index_sizes = op.axes, math.sizes(op.whole), math.sizes(op.indices)
    for own, theirs in zip(axes.operand_batching_dims, axes.start_indices_batching_dims, strict=True):
        math.agree([room[own], index_sizes[theirs]], "the batching axes differ in size")
    math.agree(
        [[*index_sizes, 1][axes.index_vector_dim], len(axes.start_index_map)], "an index has the wrong length"
    )
    collapsed = () if isinstance(op, stablehlo.Scatter) else axes.collapsed_slice_dims
    sizes = dict(zip(op.window_axes, window, strict=True))
    for axis, size in sizes.items():
        math.require_ordered(0, size, "a size is negative")
        math.require_ordered(size, room[axis], DOES_NOT_FIT)
    for axis in collapsed:  # An axis may be empty if there are no indices either.
        sizes[axis] = 1
        if not isinstance(room[axis], int) or not room[axis]:
            needed = math.multiply(*(math.clamp(index_sizes[each], 1) for each in op.index_axes))
            math.require_ordered(needed, room[axis], DOES_NOT_FIT)
    return [math.subtract(length, sizes.get(axis, 0)) for axis, length in enumerate(room)]


def _starts(op: stablehlo.Indexing, math: IndexMath, place: Sequence[Index]) -> dict[int, Index]:
    """Where the slice that holds `place` starts, along the axes that the indices speak of."""
    chosen, vector_axis = [place[axis] for axis in op.choice_axes], op.axes.index_vector_dim
    return {
        axis: math.read(
            op.indices, [*chosen[:vector_axis], entry, *chosen[vector_axis:]][: op.indices.type.rank]
        )
        for entry, axis in enumerate(op.axes.start_index_map)
    }


def _place_in_whole(
    op: stablehlo.Indexing, math: IndexMath, place: Sequence[Index], starts: dict[int, Index]
) -> list[Index]:
    within = {axis: place[source] for axis, source in op.running_axes.items()}
    return [math.add(starts.get(axis, 0), within.get(axis, 0)) for axis in range(op.whole.type.rank)]

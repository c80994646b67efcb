"""Gather and scatter. Where they read and write depends on data, so no indexing map can say it."""

from collections.abc import Callable, Sequence
from functools import reduce

from irexplorer.dialects import arith, scf, stablehlo, tensor
from irexplorer.dialects.arith import IntegerPredicate
from irexplorer.dialects.interfaces import Index
from irexplorer.ir import Builder, Value, i1
from irexplorer.passes.input.lowering.elements import convert
from irexplorer.passes.input.lowering.indices import IndexMath, read
from irexplorer.passes.input.lowering.nests import loop_indices, lowering, tabulate
from irexplorer.passes.input.lowering.pointwise import converted
from irexplorer.passes.input.lowering.regions import apply_region
from irexplorer.passes.input.lowering.slices import DOES_NOT_FIT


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
    """Loops that apply one update after another. Two may hit the same element, so they are not parallel."""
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
    return _serial_nest(
        build, sizes, tensors, lambda at, place, held: _apply_update(op, at, room, place, held)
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
    starts = _starts(op, math, place)
    target = _place_in_whole(op, math, place, starts)
    within = [math.compare(target[axis], IntegerPredicate.ULT, room[axis]) for axis in starts]
    is_inside = reduce(lambda a, b: build(arith.AndI(a, b)), within or [arith.constant(build, 1, i1)])
    for axis in starts:
        target[axis] = math.select(is_inside, target[axis], 0)
    old = [read(build, each, target) for each in tensors]
    updates = [
        convert(build, read(build, each, place), each.type.element, result.type.element)
        for each, result in zip(op.updates, op.results, strict=True)
    ]
    combined = apply_region(build, op.body, old + updates)
    return [
        build(tensor.Insert(build(arith.Select(is_inside, new, kept)), each, math.values(target)))
        for new, kept, each in zip(combined, old, tensors, strict=True)
    ]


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
    sizes = dict.fromkeys(axes.collapsed_slice_dims, 1) | dict(zip(op.window_axes, window, strict=True))
    for axis, size in sizes.items():
        math.require_ordered(0, size, "a size is negative")
        math.require_ordered(size, room[axis], DOES_NOT_FIT)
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

"""Ops that read or write at places that a tensor gives."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from irexplorer import ir
from irexplorer.dialects import stablehlo
from irexplorer.dialects.stablehlo import Kind
from irexplorer.errors import Error
from irexplorer.frontends.builder import Span
from irexplorer.frontends.compound import indexing, scans, sorting
from irexplorer.frontends.onnx.control import repeat
from irexplorer.frontends.onnx.elementwise import modulo
from irexplorer.frontends.onnx.node import Node, one_of
from irexplorer.frontends.onnx.shapes import lengths
from irexplorer.frontends.onnx.table import translates
from irexplorer.frontends.onnx.terms import Term
from irexplorer.frontends.sizes import maximum
from irexplorer.ir import Op, Value

_REDUCTIONS: dict[str, type[Op] | None] = {
    "none": None,
    "add": stablehlo.Add,
    "mean": stablehlo.Add,
    "mul": stablehlo.Multiply,
    "max": stablehlo.Maximum,
    "min": stablehlo.Minimum,
}


@translates("Gather")
def gather(node: Node, x: Value, indices: Value, *, axis: int = 0) -> Value:
    build, axis = node.build, node.axis(axis, x.type.rank)
    shape, places = node.shape(x), node.known(indices)
    if places is None or places.dtype == object:
        return indexing.take(build, x, indices, axis)
    size = shape[axis]
    for place in (int(places.min()), int(places.max())) if places.size else ():
        build.require_at_most(max(place + 1, -place), size, f"Gather's index {place} is out of range")
    if (elements := node.known(x)) is not None:
        return node.known.tensor(build, np.asarray(np.take(elements, places, axis)), x.type.element)
    if places.size != 1:
        return indexing.take(build, x, indices, axis)
    start = places.item() + (size if places.item() < 0 else 0)  # This is how `x[:, 0]` is exported.
    spans = [Span(start, start + 1) if each == axis else Span(0, shape[each]) for each in range(len(shape))]
    return build.reshape(build.slice(x, spans), (*shape[:axis], *places.shape, *shape[axis + 1 :]))


@translates("GatherElements")
def gather_elements(node: Node, x: Value, indices: Value, *, axis: int = 0) -> Value:
    node.shape(indices, x.type.rank)
    return indexing.take_along_axis(node.build, x, indices, node.axis(axis, x.type.rank))


@translates("GatherND")
def gather_nd(node: Node, x: Value, indices: Value, *, batch_dims: int = 0) -> Value:
    return indexing.gather_nd(node.build, x, indices, batch_dims)


@translates("Scatter", "ScatterElements")
def scatter_elements(
    node: Node, x: Value, indices: Value, updates: Value, *, axis: int = 0, reduction: str = "none"
) -> Value | Term:
    node.shape(indices, x.type.rank)
    axis, combine = node.axis(axis, x.type.rank), one_of("reduction", reduction, _REDUCTIONS)

    def scatter(x: Value, updates: Value) -> Value:
        return indexing.put_along_axis(node.build, x, indices, updates, axis, combine)

    return _mean(node, scatter, x, updates) if reduction == "mean" else scatter(x, updates)


@translates("ScatterND")
def scatter_nd(
    node: Node, x: Value, indices: Value, updates: Value, *, reduction: str = "none"
) -> Value | Term:
    combine = one_of("reduction", reduction, _REDUCTIONS)

    def scatter(x: Value, updates: Value) -> Value:
        return indexing.scatter_nd(node.build, x, indices, updates, combine)

    return _mean(node, scatter, x, updates) if reduction == "mean" else scatter(x, updates)


def _mean(node: Node, add: Callable[[Value, Value], Value], x: Value, updates: Value) -> Term:
    counts = add(*(node.build.full(node.shape(each), 1, ir.i64) for each in (x, updates)))
    total, count = node.term(add(x, updates)), node.term(counts).cast(x.type.element)
    if Kind.of(x.type.element) is Kind.FLOAT:
        return total / count
    return (total - modulo(node, total.value, count.value)) / count  # An integer is rounded down.


@translates("TensorScatter")
def tensor_scatter(
    node: Node,
    cache: Value,
    update: Value,
    starts: Value | None = None,
    *,
    axis: int = -2,
    mode: str = "linear",
) -> Value:
    """Write new keys or values into a cache, at another place in each row of the batch."""
    build, axis = node.build, node.axis(axis, cache.type.rank)
    shape, room = node.shape(update, cache.type.rank), node.shape(cache)[axis]
    places = node.term(build.iota(shape, axis))
    if starts is not None:
        places += build.broadcast(starts, shape, [0])
    if one_of("mode", mode, {"linear": False, "circular": True}):
        places = places.apply(stablehlo.Remainder, room)
    return indexing.put_along_axis(build, cache, places.value, update, axis)


@translates("OneHot")
def one_hot(node: Node, indices: Value, depth: Value, values: Value, *, axis: int = -1) -> Term:
    [count], places = lengths(node, node.build.reshape(depth, (1,))), node.term(indices).cast(ir.i64)
    if node.version >= 11:
        places = places.replaced(places < 0, places + count)
    is_hot = indexing.one_hot(node.build, places.value, count, node.axis(axis, indices.type.rank + 1))
    off, on = (
        node.scalar(node.build.slice_axis(node.build.reshape(values, (2,)), 0, at, at + 1)) for at in (0, 1)
    )
    return node.term(on).where(node.term(is_hot), off)


@translates("ReverseSequence")
def reverse_sequence(
    node: Node, x: Value, lengths: Value, *, batch_axis: int = 1, time_axis: int = 0
) -> Value:
    if {batch_axis, time_axis} != {0, 1} or x.type.rank < 2:
        raise Error("the batch and the time must be the first two axes")
    shape = node.shape(x)
    time, ends = (
        node.term(node.build.iota(shape, time_axis)),
        node.build.broadcast(lengths, shape, [batch_axis]),
    )
    places = time.replaced(time < ends, node.term(ends) - 1 - time)
    return indexing.take_along_axis(node.build, x, places.value, time_axis)


@translates("NonZero")
def non_zero(node: Node, x: Value) -> Value:
    build, shape = node.build, node.shape(x)
    flat = node.term(true_places(node, build.reshape(build.convert(x, bool), (math.prod(shape),))))
    rows = [
        (flat / maximum(math.prod(shape[axis + 1 :]), 1)).apply(stablehlo.Remainder, maximum(size, 1))
        for axis, size in enumerate(shape)
    ]
    if not rows:
        return build.full((0, *node.shape(flat.value)), 0, ir.i64)
    return build.concatenate([build.expand_dims(row.value, [0]) for row in rows], 0)


@translates("Compress")
def compress(node: Node, x: Value, condition: Value, *, axis: int | None = None) -> Value:
    node.shape(condition, 1)
    if axis is None:
        x, axis = node.build.reshape(x, (math.prod(node.shape(x)),)), 0
    return indexing.take(node.build, x, true_places(node, condition), node.axis(axis, x.type.rank))


def true_places(node: Node, mask: Value) -> Value:
    if (known := node.known(mask)) is not None:
        return node.build.constant(np.flatnonzero(known))
    return sorting.true_places(node.build, mask)[0]


@translates("Unique")
def unique(node: Node, x: Value, *, axis: int | None = None, sorted: int = 1) -> tuple[Value, ...]:
    """The different slices, where each is first, which of them each slice is, and how often each occurs."""
    build = node.build
    if axis is None:
        x, axis = build.reshape(x, (math.prod(node.shape(x)),)), 0
    along = node.axis(axis, x.type.rank)
    take = partial(indexing.take, build, axis=0, check=False)
    order, is_new = _runs(node, build.transpose(x, [along, *stablehlo.other_axes(x.type.rank, [along])]))
    starts = true_places(node, is_new)
    ends = build.slice_axis(build.concatenate([starts, node.tensor([node.shape(x)[along]])], 0), 0, 1)
    firsts, counts = take(order, starts), build.subtract(ends, starts)
    runs = scans.cumulative(build, stablehlo.Add, build.cast(is_new, ir.i64), 0)
    inverse = take(build.subtract(runs, 1), sorting.argsort(build, order, 0))
    if not sorted:
        by_age = sorting.argsort(build, firsts, 0)
        firsts, counts = take(firsts, by_age), take(counts, by_age)
        inverse = take(sorting.argsort(build, by_age, 0), inverse)
    return take(x, firsts, axis=along), firsts, inverse, counts


def _runs(node: Node, x: Value) -> tuple[Value, Value]:
    """The order that sorts the rows as words are sorted, and which then differ from the row before."""
    build, (length, *rest) = node.build, node.shape(x)
    rows, order = build.reshape(x, (length, math.prod(rest))), build.iota((length,), 0)
    take = partial(indexing.take, build, axis=0, check=False)

    def by_column(trip: Value, order: Value) -> list[Value]:
        column = take(rows, (math.prod(rest) - 1 - node.term(trip)).value, axis=1)
        return [take(order, sorting.argsort(build, take(column, order), 0))]

    [order] = repeat(node, math.prod(rest), [order], by_column)
    places = node.term(build.iota((length,), 0))
    differs = node.term(take(rows, order)).differs(
        take(rows, take(order, (places - 1).apply(stablehlo.Maximum, 0).value))
    )
    return order, (places.equals(0) | build.reduce(stablehlo.Or, differs.value, [1])).value

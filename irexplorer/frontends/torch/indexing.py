"""Ops that read or write at places that a tensor holds. A place out of range stops the program."""

from __future__ import annotations

import math
from collections.abc import Sequence

from irexplorer import ir
from irexplorer.dialects import stablehlo
from irexplorer.dialects.stablehlo import Add, Direction, Divide, Kind
from irexplorer.frontends.compound import indexing, scans, sorting, statistics
from irexplorer.frontends.sizes import Size
from irexplorer.frontends.torch.building import AtenBuilder, Operand, is_kind
from irexplorer.frontends.torch.table import Unsupported, translates
from irexplorer.ir import Op, Value

_COMBINERS: dict[str, type[Op]] = {
    **dict.fromkeys(["sum", "add", "mean"], Add),
    **dict.fromkeys(["prod", "multiply"], stablehlo.Multiply),
    "amax": stablehlo.Maximum,
    "amin": stablehlo.Minimum,
}


def _places(build: AtenBuilder, indices: Value, x: Value, axis: int) -> Value:
    """Only `x[indices]` counts a negative index from the end. These ops refuse one."""
    return indexing.checked(build, indices, build.shape(x)[axis], negative=False)


@translates("embedding")
def _embedding(build: AtenBuilder, table: Value, indices: Value, *_: object) -> Value:
    return indexing.take(build, table, _places(build, indices, table, 0), 0, check=False)


@translates("index_select")
def _index_select(build: AtenBuilder, x: Value, dim: int, indices: Value) -> Value:
    x = build.with_axis(x)
    taken = indexing.take(build, x, _places(build, build.with_axis(indices), x, dim), dim, check=False)
    return build.reshape(taken, build.result_shape)


@translates("gather")
def _gather(build: AtenBuilder, x: Value, dim: int, indices: Value, **_: object) -> Value:
    if 0 in build.result_shape:  # Then the ranks need not agree.
        return build.full(build.result_shape, 0, build.result_element)
    x = build.with_axis(x)
    taken = indexing.take_along_axis(
        build, x, _places(build, build.with_axis(indices), x, dim), dim, check=False
    )
    return build.reshape(taken, build.shape(indices))


@translates("scatter scatter_reduce")
def _scatter(
    build: AtenBuilder,
    x: Value,
    dim: int,
    indices: Value,
    updates: Operand,
    reduce: str | None = None,
    include_self: bool = True,
) -> Value:
    shape, x = build.shape(x), build.with_axis(x)
    places = _places(build, build.with_axis(indices), x, dim)
    kind = _COMBINERS[reduce] if reduce else None

    def put(into: Value, new: Operand, combine: type[Op] | None = None) -> Value:
        new = build.tensor(new, into.type.element)
        return indexing.put_along_axis(build, into, places, new, dim, combine, check=False)

    if kind and not include_self:
        x = put(x, build.reduce(kind, build.full((0,), 0, x.type.element), [0]))  # Its neutral element.
    result = put(x, updates, kind)
    if reduce == "mean":
        counts = put(build.full(build.shape(x), int(include_self), ir.i64), 1, Add)
        counts = build.as_result(build.apply(stablehlo.Maximum, counts, 1))
        result = _mean(build, result, counts)
    return build.reshape(result, shape)


def _mean(build: AtenBuilder, total: Value, count: Value) -> Value:
    quotient = build.apply(Divide, total, count)
    if not is_kind(Kind.INTEGER, total):
        return quotient
    too_large = build.test(build.scaled(quotient, count), Direction.GT, total)
    return build.apply(stablehlo.Subtract, quotient, too_large)


@translates("scatter_add")
def _scatter_add(build: AtenBuilder, x: Value, dim: int, indices: Value, updates: Value) -> Value:
    return _scatter(build, x, dim, indices, updates, "sum")


@translates("index.Tensor _unsafe_index.Tensor")
def _index(build: AtenBuilder, x: Value, indices: Sequence[Value | None]) -> Value:
    return indexing.index(build, x, _without_masks(build, indices))


@translates("index_put _unsafe_index_put _index_put_impl")
def _index_put(
    build: AtenBuilder,
    x: Value,
    indices: Sequence[Value | None],
    updates: Value,
    accumulate: bool,
    *_: object,
) -> Value:
    updates = build.as_result(updates)
    *skipped, mask = indices
    if mask and _is_mask(mask) and not any(skipped) and math.prod(build.shape(updates)) == 1:
        # `x[mask] = number` needs no list of places.
        updates = build.reshape(updates, ())
        axes = range(len(skipped), len(skipped) + mask.type.rank)
        chosen = build.broadcast(build.tensor(mask, ir.i1), build.shape(x), axes)
        return build.where(chosen, build.apply(Add, x, updates) if accumulate else updates, x)
    return indexing.index_put(build, x, _without_masks(build, indices), updates, Add if accumulate else None)


def _is_mask(index: Value) -> bool:
    return index.type.element in (ir.i1, ir.IntegerType(8, "u"))


def _without_masks(build: AtenBuilder, indices: Sequence[Value | None]) -> list[Value | None]:
    return [
        each
        for index in indices
        for each in (_true_places(build, index) if index and _is_mask(index) else [index])
    ]


def _true_places(build: AtenBuilder, x: Value) -> list[Value]:
    return sorting.true_places(build, build.tensor(x, ir.i1))


@translates("nonzero")
def _nonzero(build: AtenBuilder, x: Value) -> Value:
    columns = [build.expand_dims(each, [1]) for each in _true_places(build, build.with_axis(x))]
    return build.slice_axis(build.concatenate(columns, 1), 1, 0, x.type.rank)


@translates("masked_select")
def _masked_select(build: AtenBuilder, x: Value, mask: Value) -> Value:
    x, mask = map(build.flatten, build.broadcast_together([x, mask]))
    return indexing.take(build, x, _true_places(build, mask)[0], 0, check=False)


@translates("masked_scatter")
def _masked_scatter(build: AtenBuilder, x: Value, mask: Value, source: Value) -> Value:
    x, mask = build.broadcast_together([x, mask])
    source, flags = build.flatten(source), build.cast(build.flatten(mask), ir.i64)
    enough = build.test(build.reduce(Add, flags, [0]), Direction.LE, build.shape(source)[0])
    build.require(enough, "masked_scatter has fewer elements in its source than its mask chooses")
    if build.shape(source) == (0,):
        return x
    places = build.reshape(scans.cumulative(build, Add, flags, 0, exclusive=True), build.shape(x))
    return build.where(mask, indexing.take(build, source, build.where(mask, places, 0), 0, check=False), x)


@translates("one_hot")
def _one_hot(build: AtenBuilder, x: Value, count: Size) -> Value:
    if count == -1:
        count = build.size_from(statistics.reduce(build, stablehlo.Maximum, x, None), least=0) + 1
    return indexing.one_hot(build, indexing.checked(build, x, count, negative=False), count)


@translates("searchsorted.Tensor searchsorted.Scalar")
def _search(
    build: AtenBuilder,
    ordered: Value,
    x: Operand,
    right: bool = False,
    side: str | None = None,
    sorter: Value | None = None,
    **_: object,
) -> Value:
    ordered = indexing.take_along_axis(build, ordered, sorter, -1) if sorter else ordered
    element = build.promoted_element(ordered, x)
    ordered, x = build.tensor(ordered, element), build.tensor(x, element)
    return sorting.search_sorted(build, ordered, x, right=right or side == "right")


@translates("bucketize")
def _bucketize(build: AtenBuilder, x: Operand, bounds: Value, right: bool = False, **_: object) -> Value:
    return _search(build, bounds, x, right)


@translates("histc")
def _histogram(build: AtenBuilder, x: Value, count: int, low: float, high: float) -> Value:
    if low == high:
        raise Unsupported("without a range", remedy="give torch.histc its min and max")
    x = build.working(build.flatten(x))
    inside = build.apply(stablehlo.And, build.test(x, Direction.GE, low), build.test(x, Direction.LE, high))
    bins = build.apply(Divide, build.scaled(build.apply(stablehlo.Subtract, x, low), count), high - low)
    bins = build.apply(stablehlo.Minimum, build.cast(build.where(inside, bins, 0), ir.i64), count - 1)
    zeros = build.full((count,), 0, ir.i64)
    return indexing.index_put(build, zeros, [bins], build.cast(inside, ir.i64), Add, check=False)


@translates("repeat_interleave.Tensor")
def _repeated_places(build: AtenBuilder, counts: Value, output_size: Size | None = None) -> Value:
    counts = build.cast(counts, ir.i64)
    build.require(
        build.test(counts, Direction.GE, 0), "an element cannot be repeated a negative number of times"
    )
    total = build.size_from(build.reduce(Add, counts, [0]), least=0)
    total = total if output_size is None else build.same_size(output_size, total, "the length of the result")
    return sorting.search_sorted(
        build, scans.cumulative(build, Add, counts, 0), build.iota((total,), 0), right=True
    )


@translates("_embedding_bag _embedding_bag_forward_only")
def _embedding_bag(
    build: AtenBuilder,
    table: Value,
    indices: Value,
    offsets: Value,
    by_frequency: bool,
    mode: int,
    sparse: bool,
    weights: Value | None,
    has_last_offset: bool,
    skipped: int,
) -> list[Value | None]:
    """Sum (mode 0), average (1) or take the maximum (2) of the rows in each bag."""
    bag_count = build.result_shape[0]
    rows = build.working(_embedding(build, table, indices))
    rows = build.scaled(rows, build.expand_dims(weights, [1])) if weights else rows
    places = build.iota(build.shape(indices), 0)
    bags = build.apply(Add, sorting.search_sorted(build, build.cast(offsets, ir.i64), places, right=True), -1)
    # Rows that do not count go to one bag more, which is dropped.
    counted = build.where(build.test(indices, Direction.EQ, skipped), bag_count, bags)

    def combined(updates: Value, kind: type[Op], start: float) -> Value:
        empty = build.full((bag_count + 1, *build.shape(updates)[1:]), start, updates.type.element)
        return build.slice_axis(indexing.index_put(build, empty, [counted], updates, kind), 0, 0, bag_count)

    sizes = combined(build.full(build.shape(indices), 1, ir.i64), Add, 0)
    column = build.expand_dims(sizes, [1])
    if mode != 2:
        sums = combined(rows, Add, 0)
        means = build.apply(Divide, sums, build.apply(stablehlo.Maximum, column, 1))
        return [means if mode else sums, None, None, None]
    greatest = combined(rows, stablehlo.Maximum, -math.inf)
    return [build.where(build.test(column, Direction.GT, 0), greatest, 0), None, None, None]

"""Sorting, and finding elements by their order.

All of it uses one order, which NumPy and PyTorch share: NaN comes after every number, and -0 ties with 0.
Of elements that tie, the earlier one stays first.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

from irexplorer import ir
from irexplorer.dialects import chlo, stablehlo
from irexplorer.dialects.stablehlo import Direction, Kind
from irexplorer.errors import Error
from irexplorer.frontends.builder import FunctionBuilder
from irexplorer.frontends.compound import control, indexing, scans, statistics
from irexplorer.frontends.compound.axes import from_the_front, piece, with_size
from irexplorer.frontends.sizes import Size
from irexplorer.ir import Op, Value

_LONGEST_COMPARED = 64
"""Up to here, comparing a value with every entry is quicker than a binary search."""


def sort(build: FunctionBuilder, x: Value, axis: int, *, descending: bool = False) -> Value:
    return sort_by(build, [x], [], axis, descending=descending)[0]


def argsort(build: FunctionBuilder, x: Value, axis: int, *, descending: bool = False) -> Value:
    return sort_with_indices(build, x, axis, descending=descending)[1]


def sort_with_indices(
    build: FunctionBuilder, x: Value, axis: int, *, descending: bool = False
) -> tuple[Value, Value]:
    places = build.iota(build.shape(x), from_the_front(axis, x.type.rank))
    values, indices = sort_by(build, [x], [places], axis, descending=descending)
    return values, indices


def sort_by(
    build: FunctionBuilder,
    keys: Sequence[Value],
    others: Sequence[Value],
    axis: int,
    *,
    descending: bool = False,
) -> list[Value]:
    """The keys and the others, all in the order of the first key. Later keys break its ties."""
    inputs, shape = [*keys, *others], build.shape(keys[0])
    axis = from_the_front(axis, len(shape))
    if 0 in shape or shape[axis] == 1:
        return inputs
    comparator = ir.Block([each.type.with_shape(()) for each in inputs for _ in range(2)])
    with build.region(comparator):
        sides = [comparator.arguments[side : 2 * len(keys) : 2] for side in (0, 1)]
        build.add(stablehlo.Return([_precedes(build, *(reversed(sides) if descending else sides))]))
    results = list(build.add(stablehlo.Sort(inputs, comparator, axis, is_stable=True)).results)
    for result in results:
        build.declare(result, shape)
    return results


def _precedes(build: FunctionBuilder, first: Sequence[Value], second: Sequence[Value]) -> Value:
    """Whether one list of keys comes strictly before another."""
    pairs = [
        pair
        for a, b in zip(first, second, strict=True)
        for pair in zip(_real_keys(build, a), _real_keys(build, b), strict=True)
    ]
    answer = _less(build, *pairs[-1])
    for a, b in reversed(pairs[:-1]):
        on_a_tie = build.elementwise(
            stablehlo.And, build.elementwise(stablehlo.Not, _less(build, b, a)), answer
        )
        answer = build.elementwise(stablehlo.Or, _less(build, a, b), on_a_tie)
    return answer


def _real_keys(build: FunctionBuilder, x: Value) -> list[Value]:
    """Complex numbers go by which of their parts are NaN, and then by the parts."""
    if Kind.of(x.type.element) is not Kind.COMPLEX:
        return [x]
    parts = [build.elementwise(kind, x) for kind in (stablehlo.Real, stablehlo.Imag)]
    return [*(_is_nan(build, part) for part in parts), *parts]


def _less(build: FunctionBuilder, a: Value, b: Value) -> Value:
    if Kind.of(a.type.element) is not Kind.FLOAT:
        return build.compare(Direction.LT, a, b)
    less_or_unordered = build.elementwise(stablehlo.Not, build.compare(Direction.GE, a, b))
    return build.elementwise(stablehlo.And, less_or_unordered, build.compare(Direction.EQ, a, a))


def _is_nan(build: FunctionBuilder, x: Value) -> Value:
    return build.compare(Direction.NE, x, x)


def top_k(
    build: FunctionBuilder, x: Value, k: Size, axis: int = -1, *, largest: bool = True
) -> tuple[Value, Value]:
    """The `k` largest or smallest elements, in order, and where they were."""
    axis, shape = from_the_front(axis, x.type.rank), build.shape(x)
    message = f"an axis of size {shape[axis]} does not have {k} elements to pick"
    build.require_at_most(0, k, message)
    build.require_at_most(k, shape[axis], message)
    if not isinstance(k, int) or 0 in (k, *shape) or Kind.of(x.type.element) not in Kind.INTEGER | Kind.FLOAT:
        values, indices = sort_with_indices(build, x, axis, descending=largest)
        return piece(build, values, axis, 0, k), piece(build, indices, axis, 0, k)
    swap = [*range(len(shape))]
    swap[axis], swap[-1] = swap[-1], swap[axis]
    keys = build.transpose(_totally_ordered(build, x, largest), swap)
    _, found = build.add(chlo.TopK(keys, k)).results
    build.declare(found, with_size(build.shape(keys), len(shape) - 1, k))
    indices = build.cast(build.transpose(found, swap), ir.i64)
    return indexing.take_along_axis(build, x, indices, axis, check=False), indices


def _totally_ordered(build: FunctionBuilder, x: Value, largest: bool) -> Value:
    """Keys for `chlo.top_k`, which takes the largest, and tells NaNs and zeros apart by their signs."""
    if Kind.of(x.type.element) is not Kind.FLOAT:
        return x if largest else build.elementwise(stablehlo.Not, x)
    keys = build.select(build.compare(Direction.EQ, x, 0), 0, x)
    keys = build.select(_is_nan(build, x), math.nan, keys)
    return keys if largest else build.elementwise(stablehlo.Negate, keys)


def argmax(
    build: FunctionBuilder, x: Value, axis: int, *, keepdims: bool = False, last: bool = False
) -> Value:
    """The first, or the last, place that holds a NaN, or else the maximum."""
    return _place_of(build, stablehlo.Maximum, x, axis, keepdims, last)


def argmin(
    build: FunctionBuilder, x: Value, axis: int, *, keepdims: bool = False, last: bool = False
) -> Value:
    """The first, or the last, place that holds a NaN, or else the minimum."""
    return _place_of(build, stablehlo.Minimum, x, axis, keepdims, last)


def _place_of(
    build: FunctionBuilder, kind: type[Op], x: Value, axis: int, keepdims: bool, last: bool
) -> Value:
    """Two plain reductions, which vectorise better than one of pairs."""
    axis, shape = from_the_front(axis, x.type.rank), build.shape(x)
    build.require_at_most(1, shape[axis], "an empty axis has no largest or smallest element")
    found = build.compare(Direction.EQ, x, statistics.reduce(build, kind, x, [axis], keepdims=True))
    if Kind.of(x.type.element) in Kind.INEXACT:
        found = build.elementwise(stablehlo.Or, found, _is_nan(build, x))
    places = build.select(found, build.iota(shape, axis), -1 if last else shape[axis])
    nearest = stablehlo.Maximum if last else stablehlo.Minimum
    return statistics.reduce(build, nearest, places, [axis], keepdims=keepdims)


def search_sorted(build: FunctionBuilder, ordered: Value, values: Value, *, right: bool = False) -> Value:
    """How many entries of `ordered` come before each value, with those that tie if `right`.

    `ordered` is one row for all the values, or has a row for each of their rows.
    """
    *rows, length = build.shape(ordered)
    shape = build.shape(values)
    if rows and len(rows) != len(shape) - 1:
        raise Error(f"rows of shape {build.shape(ordered)} cannot be searched for values of shape {shape}")

    def is_before(entry: Value, value: Value) -> Value:
        if right:
            return build.elementwise(stablehlo.Not, _precedes(build, [value], [entry]))
        return _precedes(build, [entry], [value])

    if isinstance(length, int) and length <= _LONGEST_COMPARED:
        entries = build.expand_dims(ordered, [len(rows)]) if rows else ordered
        before = is_before(entries, build.expand_dims(values, [len(shape)]))
        return build.reduce(stablehlo.Add, build.cast(before, ir.i64), [len(shape)])
    count = build.full(shape, 0, ir.i64)
    look_up = indexing.take_along_axis if rows else indexing.take

    def advanced(count: Value, step: Value | int) -> Value:
        more = build.elementwise(stablehlo.Minimum, build.add_up(count, step), length)
        entry = look_up(build, ordered, build.subtract(more, 1), -1, check=False)
        return build.select(is_before(entry, values), more, count)

    def halve(count: Value, left: Value) -> list[Value]:
        rest = build.divide(left, 2)
        return [advanced(count, build.subtract(left, rest)), rest]

    if not isinstance(length, int):
        start = [count, build.size_value(length)]
        return control.loop(build, start, lambda _, left: build.compare(Direction.GT, left, 0), halve)[0]
    for bit in reversed(range(length.bit_length())):
        count = advanced(count, 2**bit)
    return count


def true_places(build: FunctionBuilder, mask: Value) -> list[Value]:
    """For each axis, where the mask is true, in row-major order. The program counts them as it runs."""
    shape = build.shape(mask)
    ones = build.cast(build.reshape(mask, (math.prod(shape),)), ir.i64)
    count = build.size_from(build.reduce(stablehlo.Add, ones, [0]), least=0)
    # The true element of number k, counted from 0, is the first at which the running total passes k.
    totals = scans.cumulative(build, stablehlo.Add, ones, 0)
    rest, places = search_sorted(build, totals, build.iota((count,), 0), right=True), []
    for size in reversed(shape[1:]):
        places.append(build.elementwise(stablehlo.Remainder, rest, size))
        rest = build.divide(rest, size)
    return [rest, *reversed(places)] if shape else []

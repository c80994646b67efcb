"""Pooling to a given size.

Window `i` runs from `i * length / count`, rounded down, to the next, rounded up.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from irexplorer import ir
from irexplorer.dialects import stablehlo
from irexplorer.frontends.builder import FunctionBuilder
from irexplorer.frontends.compound.formulas import Table, Tables, along, value_of, widened
from irexplorer.frontends.compound.windows.pooling import average_pool, first_largest, flat_places, max_pool
from irexplorer.frontends.sizes import Size, ceil_divide, is_static
from irexplorer.ir import Op, Value


def adaptive_average_pool(build: FunctionBuilder, x: Value, lengths: Sequence[Size]) -> Value:
    return build.cast(_adaptive_pool(build, stablehlo.Add, widened(build, x), lengths), x.type.element)


def adaptive_max_pool(build: FunctionBuilder, x: Value, lengths: Sequence[Size]) -> Value:
    return _adaptive_pool(build, stablehlo.Maximum, x, lengths)


def adaptive_max_pool_indices(build: FunctionBuilder, x: Value, lengths: Sequence[Size]) -> Value:
    found: Sequence[Value] = [x, flat_places(build, x)]
    for axis, count in enumerate(lengths, 2):
        places = value_of(build, _adaptive_windows(build, build.shape(x)[axis], count)[0], ir.i32)
        starts, body = first_largest(build, x)
        windows = [build.gather(each, {axis: places}, axis) for each in found]
        found = build.add(stablehlo.Reduce([*windows, *starts], body, dimensions=(axis + 1,))).results
    return found[1]


def _adaptive_pool(build: FunctionBuilder, kind: type[Op], x: Value, lengths: Sequence[Size]) -> Value:
    space, is_mean = range(2, x.type.rank), kind is stablehlo.Add
    window = [length // count for length, count in zip(build.shape(x)[2:], lengths, strict=True)]
    if all(count == 1 for count in lengths):
        total = build.reduce(kind, x, space)
        return build.expand_dims(build.divide(total, math.prod(window)) if is_mean else total, space)
    if is_static(window) and build.shape(x)[2:] == tuple(map(math.prod, zip(window, lengths, strict=True))):
        steps = [int(size) for size in window]
        return (average_pool if is_mean else max_pool)(build, x, steps, strides=steps)
    for axis, count in zip(space, lengths, strict=True):
        places, is_inside, size = _adaptive_windows(build, build.shape(x)[axis], count)
        x = build.gather(x, {axis: value_of(build, places, ir.i32)}, axis)
        if is_mean:
            inside = build.broadcast(value_of(build, is_inside, ir.i1), build.shape(x), [axis, axis + 1])
            share = build.divide(x, along(build, value_of(build, size, x.type.element), x, [axis, axis + 1]))
            x = build.select(inside, share, 0)
        x = build.reduce(kind, x, [axis + 1])
    return x


def _adaptive_windows(build: FunctionBuilder, length: Size, count: Size) -> tuple[Table, Table, Table]:
    """For each window and step in it: the place, whether that is no mere repeat, and the window's size."""
    tables, shape = Tables(build, length, count), (count, ceil_divide(length, count) + 1)
    number, step = tables.counting(shape, 0), tables.counting(shape, 1)
    start = np.floor(number * tables.number(length) / tables.number(count))
    size = np.ceil((number + 1) * tables.number(length) / tables.number(count)) - start
    return start + np.minimum(step, size - 1), step < size, size

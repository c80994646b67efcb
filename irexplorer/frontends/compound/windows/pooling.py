"""The largest element, the sum or the mean under a window of a given size."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from irexplorer import ir
from irexplorer.dialects import stablehlo
from irexplorer.dialects.stablehlo import Kind
from irexplorer.frontends.builder import FunctionBuilder, identity
from irexplorer.frontends.compound.formulas import Formula, Table, Tables, clamped, value_of, widened
from irexplorer.frontends.compound.windows.geometry import (
    Axis,
    Padding,
    Steps,
    padding_attribute,
    positions_of,
    unless_ones,
    window_axes,
    with_fixed_padding,
)
from irexplorer.frontends.sizes import Size
from irexplorer.ir import Op, Value


def max_pool(
    build: FunctionBuilder,
    x: Value,
    window: Sequence[int],
    *,
    strides: Steps = None,
    padding: Padding = None,
    dilations: Steps = None,
    ceil_mode: bool = False,
) -> Value:
    axes = window_axes(build.shape(x)[2:], window, strides, padding, dilations)
    return _pool(build, stablehlo.Maximum, x, _rounded(axes, ceil_mode))


def max_pool_indices(
    build: FunctionBuilder,
    x: Value,
    window: Sequence[int],
    *,
    strides: Steps = None,
    padding: Padding = None,
    dilations: Steps = None,
    ceil_mode: bool = False,
) -> Value:
    """Where the first largest element of each window is, counted in row-major order within its channel."""
    axes = _rounded(window_axes(build.shape(x)[2:], window, strides, padding, dilations), ceil_mode)
    return _slide(build, [x, flat_places(build, x)], *first_largest(build, x), axes)[1]


def sum_pool(
    build: FunctionBuilder,
    x: Value,
    window: Sequence[int],
    *,
    strides: Steps = None,
    padding: Padding = None,
    dilations: Steps = None,
    ceil_mode: bool = False,
) -> Value:
    axes = window_axes(build.shape(x)[2:], window, strides, padding, dilations)
    return _pool(build, stablehlo.Add, x, _rounded(axes, ceil_mode))


def average_pool(
    build: FunctionBuilder,
    x: Value,
    window: Sequence[int],
    *,
    strides: Steps = None,
    padding: Padding = None,
    dilations: Steps = None,
    ceil_mode: bool = False,
    count_padding: bool = True,
    divisor: int | None = None,
) -> Value:
    """What `ceil_mode` adds to the padding is never counted."""
    given = window_axes(build.shape(x)[2:], window, strides, padding, dilations)
    axes = _rounded(given, ceil_mode)
    total = _pool(build, stablehlo.Add, widened(build, x), axes)
    if divisor is not None:
        return build.cast(build.divide(total, divisor), x.type.element)
    counted = [(-each.low, each.length + each.high) if count_padding else (0, each.length) for each in given]
    return build.cast(build.divide(total, _counts(build, total, axes, counted)), x.type.element)


def _counts(
    build: FunctionBuilder, total: Value, axes: Sequence[Axis], counted: Sequence[tuple[Size, Size]]
) -> Value | Size:
    """How many places of each window lie within the counted range of every axis."""
    if all(each == (-axis.low, axis.length + axis.high) for axis, each in zip(axes, counted, strict=True)):
        return math.prod(axis.size for axis in axes)
    shape = build.shape(total)[2:]
    tables, count = Tables(build, *shape, *(axis.length for axis in axes)), 1
    for position, (axis, (start, stop)) in enumerate(zip(axes, counted, strict=True)):
        corner = tables.counting(shape, position) * axis.stride
        first, end = (
            clamped(np.ceil((tables.number(edge + axis.low) - corner) / axis.dilation), 0, axis.size)
            for edge in (start, stop)
        )
        count = count * (end - first)
    return value_of(build, count, total.type.element)


def _rounded(axes: list[Axis], ceil_mode: bool) -> list[Axis]:
    return [axis.rounded_up() if ceil_mode and axis.stride > 1 else axis for axis in axes]


def _pool(build: FunctionBuilder, kind: type[Op], x: Value, axes: Sequence[Axis]) -> Value:
    start = build.scalar(identity(kind, x.type.element), x)
    return _slide(build, [x], [start], stablehlo.applying(kind, start.type, build.location), axes)[0]


def _slide(
    build: FunctionBuilder,
    inputs: Sequence[Value],
    starts: Sequence[Value],
    body: ir.Block,
    axes: Sequence[Axis],
) -> list[Value]:
    shape = (*build.shape(inputs[0])[:2], *positions_of(build, axes))
    padded = [with_fixed_padding(build, x, start, axes) for x, start in zip(inputs, starts, strict=True)]
    op = stablehlo.ReduceWindow(
        arguments=[*(x for x, _ in padded), *starts],
        body=body,
        window_dimensions=(1, 1, *(int(axis.size) for axis in axes)),
        window_strides=unless_ones([1, 1, *(axis.stride for axis in axes)]),
        window_dilations=unless_ones([1, 1, *(axis.dilation for axis in axes)]),
        padding=padding_attribute([(0, 0), (0, 0), *padded[0][1]]),
    )
    return [build.declare(result, shape) for result in build.add(op).results]


def flat_places(build: FunctionBuilder, x: Value) -> Value:
    space = build.shape(x)[2:]
    return build.broadcast(build.reshape(build.iota([math.prod(space)], 0), space), build.shape(x))


def first_largest(build: FunctionBuilder, x: Value) -> tuple[list[Value], ir.Block]:
    """The initial values and the region of a reduction over elements and their places. A NaN is largest."""
    starts = [
        build.scalar(identity(stablehlo.Maximum, x.type.element), x),
        build.full((), identity(stablehlo.Minimum, ir.i64), ir.i64),
    ]
    body = ir.Block([start.type for start in starts] * 2)
    with build.region(body):
        arguments: list[Table] = [Formula(build, each) for each in body.arguments]
        a, place_of_a, b, place_of_b = arguments
        is_first = place_of_a < place_of_b
        wins = (a > b) | ((a == b) & is_first)
        if Kind.of(x.type.element) is Kind.FLOAT:
            wins = wins | ((a != a) & ((b == b) | is_first))
        chosen: list[Table] = [np.where(wins, a, b), np.where(wins, place_of_a, place_of_b)]
        build.add(stablehlo.Return([each.value for each in chosen]))
    return starts, body

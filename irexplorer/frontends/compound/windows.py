"""Convolution and pooling of tensors `[batch, channels, *space]`, with any number of spatial axes.

Strides, dilations and padding have an entry for each spatial axis. Left out, they are 1, 1 and none.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from irexplorer import ir
from irexplorer.dialects import stablehlo
from irexplorer.dialects.stablehlo import Kind
from irexplorer.dialects.stablehlo.attributes import ConvolutionAxes, Layout
from irexplorer.errors import Error
from irexplorer.frontends.builder import FunctionBuilder, identity
from irexplorer.frontends.compound.formulas import Formula, Table, Tables, along, clamped, value_of, widened
from irexplorer.frontends.sizes import Size, ceil_divide, is_static, maximum, minimum
from irexplorer.ir import Op, Value

Steps = Sequence[int] | None
Padding = Sequence[tuple[Size, Size]] | None


class _Axis(NamedTuple):
    """How a window moves along an axis of some length."""

    length: Size
    size: Size
    stride: int
    dilation: int
    low: Size
    high: Size

    @property
    def reach(self) -> Size:
        return (self.size - 1) * self.dilation + 1

    @property
    def positions(self) -> Size:
        return (self.low + self.length + self.high - self.reach) // self.stride + 1

    def rounded_up(self) -> _Axis:
        """With room for a last window that hangs over the end, unless it would start in the padding."""
        count = ceil_divide(self.low + self.length + self.high - self.reach, self.stride) + 1
        count = minimum(count, ceil_divide(self.low + self.length, self.stride))
        return self._replace(high=maximum((count - 1) * self.stride + self.reach - self.low - self.length, 0))


def _axes(
    lengths: Sequence[Size], window: Sequence[Size], strides: Steps, padding: Padding, dilations: Steps
) -> list[_Axis]:
    rank = len(lengths)
    lists: list[Sequence[Any]] = [
        window,
        strides or [1] * rank,
        dilations or [1] * rank,
        padding or [(0, 0)] * rank,
    ]
    if any(len(each) != rank for each in lists):
        raise Error(f"the window, strides, dilations and padding must each list all {rank} spatial axes")
    if any(isinstance(number, int) and number < 1 for each in lists[:3] for number in each):
        raise Error("the sizes, strides and dilations of a window must be positive")
    return [_Axis(*steps, *edges) for *steps, edges in zip(lengths, *lists, strict=True)]


def _positions(build: FunctionBuilder, axes: Sequence[_Axis]) -> list[Size]:
    for axis in axes:
        message = "a window that spans {0} elements does not fit into an axis of {1}, padding included"
        build.require_at_most(axis.reach, axis.low + axis.length + axis.high, message)
    return [axis.positions for axis in axes]


def _padding_attribute(edges: Sequence[tuple[Size, Size]]) -> ir.DenseElements | None:
    return (
        ir.DenseElements(ir.TensorType((len(edges), 2), ir.i64), np.array(edges)) if np.any(edges) else None
    )


def _with_fixed_padding(
    build: FunctionBuilder, x: Value, value: Value, axes: Sequence[_Axis]
) -> tuple[Value, list[tuple[Size, Size]]]:
    """An op's attributes hold numbers. Padding that depends on a `?` is an op of its own."""
    lows, highs = [axis.low for axis in axes], [axis.high for axis in axes]
    if is_static(lows + highs):
        return x, list(zip(lows, highs, strict=True))
    return build.pad(x, value, [0, 0, *lows], [0, 0, *highs]), [(0, 0)] * len(axes)


def _unless_ones(numbers: Sequence[int]) -> tuple[int, ...] | None:
    return tuple(numbers) if set(numbers) - {1} else None


def same_padding(
    lengths: Sequence[Size], window: Sequence[Size], strides: Steps, dilations: Steps, lower: bool = False
) -> list[tuple[Size, Size]]:
    """What leaves `length / stride` positions, rounded up. An odd element goes last, or first if `lower`."""
    edges = []
    for axis in _axes(lengths, window, strides, None, dilations):
        total = maximum(
            (ceil_divide(axis.length, axis.stride) - 1) * axis.stride + axis.reach - axis.length, 0
        )
        low = total - total // 2 if lower else total // 2
        edges.append((low, total - low))
    return edges


# Convolution.


def convolution(
    build: FunctionBuilder,
    x: Value,
    kernel: Value,
    bias: Value | None = None,
    *,
    strides: Steps = None,
    padding: Padding = None,
    dilations: Steps = None,
    groups: int = 1,
) -> Value:
    """The kernel is `[outputs, channels / groups, *window]`."""
    axes = _axes(build.shape(x)[2:], build.shape(kernel)[2:], strides, padding, dilations)
    return _convolve(build, x, kernel, bias, axes, groups)


def transposed_convolution(
    build: FunctionBuilder,
    x: Value,
    kernel: Value,
    bias: Value | None = None,
    *,
    strides: Steps = None,
    padding: Padding = None,
    dilations: Steps = None,
    groups: int = 1,
    output_padding: Sequence[Size] | None = None,
) -> Value:
    """The kernel is `[channels, outputs / groups, *window]`, and padding is cut off the result.

    It is a convolution of the input, spread out by the strides, with the kernel turned round.
    """
    channels, outputs, *window = build.shape(kernel)
    given = _axes(build.shape(x)[2:], window, strides, padding, dilations)
    axes = [
        axis._replace(
            length=(axis.length - 1) * axis.stride + 1,
            stride=1,
            low=axis.reach - 1 - axis.low,
            high=axis.reach - 1 - axis.high + extra,
        )
        for axis, extra in zip(given, output_padding or [0] * len(given), strict=True)
    ]
    space = range(2, kernel.type.rank)
    if groups == 1:
        kernel = build.transpose(kernel, [1, 0, *space])
    else:
        kernel = build.reshape(kernel, (groups, channels // groups, outputs, *window))
        kernel = build.transpose(kernel, [0, 2, 1, *(axis + 1 for axis in space)])
        kernel = build.reshape(kernel, (groups * outputs, channels // groups, *window))
    spacings = _unless_ones([axis.stride for axis in given])
    if spacings and not is_static([edge for axis in axes for edge in (axis.low, axis.high)]):
        none, gaps = [0] * x.type.rank, [0, 0, *(spacing - 1 for spacing in spacings)]
        x, spacings = build.pad(x, build.scalar(0, x), none, none, gaps), None
    return _convolve(build, x, build.reverse(kernel, space), bias, axes, groups, spacings)


def _convolve(
    build: FunctionBuilder,
    x: Value,
    kernel: Value,
    bias: Value | None,
    axes: Sequence[_Axis],
    groups: int,
    spacings: tuple[int, ...] | None = None,
) -> Value:
    (batch, channels, *_), (outputs, inputs, *_) = build.shape(x), build.shape(kernel)
    build.same_size(channels, inputs * groups, "the channels of the input and those that the kernel expects")
    shape, element = (batch, outputs, *_positions(build, axes)), x.type.element
    x, kernel = widened(build, x), widened(build, kernel)
    x, edges = _with_fixed_padding(build, x, build.scalar(0, x), axes)
    layout = Layout(0, 1, tuple(range(2, x.type.rank)))
    op = stablehlo.Convolution(
        lhs=x,
        rhs=kernel,
        layouts=ConvolutionAxes(layout, layout, layout),
        window_strides=_unless_ones([axis.stride for axis in axes]),
        padding=_padding_attribute(edges),
        lhs_dilation=spacings,
        rhs_dilation=_unless_ones([axis.dilation for axis in axes]),
        feature_group_count=groups,
        batch_group_count=1,
        result=build.type_of(shape, x.type.element),
    )
    result = build(op, shape)
    return build.cast(
        result if bias is None else build.add_up(result, along(build, bias, result, [1])), element
    )


# Pooling.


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
    axes = _axes(build.shape(x)[2:], window, strides, padding, dilations)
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
    axes = _rounded(_axes(build.shape(x)[2:], window, strides, padding, dilations), ceil_mode)
    return _slide(build, [x, _places(build, x)], *_first_largest(build, x), axes)[1]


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
    axes = _axes(build.shape(x)[2:], window, strides, padding, dilations)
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
    given = _axes(build.shape(x)[2:], window, strides, padding, dilations)
    axes = _rounded(given, ceil_mode)
    total = _pool(build, stablehlo.Add, widened(build, x), axes)
    if divisor is not None:
        return build.cast(build.divide(total, divisor), x.type.element)
    counted = [(-each.low, each.length + each.high) if count_padding else (0, each.length) for each in given]
    return build.cast(build.divide(total, _counts(build, total, axes, counted)), x.type.element)


def _counts(
    build: FunctionBuilder, total: Value, axes: Sequence[_Axis], counted: Sequence[tuple[Size, Size]]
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


def _rounded(axes: list[_Axis], ceil_mode: bool) -> list[_Axis]:
    return [axis.rounded_up() if ceil_mode and axis.stride > 1 else axis for axis in axes]


def _pool(build: FunctionBuilder, kind: type[Op], x: Value, axes: Sequence[_Axis]) -> Value:
    start = build.scalar(identity(kind, x.type.element), x)
    return _slide(build, [x], [start], stablehlo.applying(kind, start.type, build.location), axes)[0]


def _slide(
    build: FunctionBuilder,
    inputs: Sequence[Value],
    starts: Sequence[Value],
    body: ir.Block,
    axes: Sequence[_Axis],
) -> list[Value]:
    shape = (*build.shape(inputs[0])[:2], *_positions(build, axes))
    padded = [_with_fixed_padding(build, x, start, axes) for x, start in zip(inputs, starts, strict=True)]
    op = stablehlo.ReduceWindow(
        arguments=[*(x for x, _ in padded), *starts],
        body=body,
        window_dimensions=(1, 1, *(int(axis.size) for axis in axes)),
        window_strides=_unless_ones([1, 1, *(axis.stride for axis in axes)]),
        window_dilations=_unless_ones([1, 1, *(axis.dilation for axis in axes)]),
        padding=_padding_attribute([(0, 0), (0, 0), *padded[0][1]]),
    )
    return [build.declare(result, shape) for result in build.add(op).results]


def _places(build: FunctionBuilder, x: Value) -> Value:
    space = build.shape(x)[2:]
    return build.broadcast(build.reshape(build.iota([math.prod(space)], 0), space), build.shape(x))


def _first_largest(build: FunctionBuilder, x: Value) -> tuple[list[Value], ir.Block]:
    """The initial values and the region of a reduction over elements and their places. A NaN is largest."""
    starts = [
        build.scalar(identity(stablehlo.Maximum, x.type.element), x),
        build.full((), identity(stablehlo.Minimum, ir.i64), ir.i64),
    ]
    body = ir.Block([start.type for start in starts] * 2)
    with build.region(body):
        a, place_of_a, b, place_of_b = (Formula(build, each) for each in body.arguments)
        is_first = place_of_a < place_of_b
        wins = (a > b) | ((a == b) & is_first)
        if Kind.of(x.type.element) is Kind.FLOAT:
            wins = wins | ((a != a) & ((b == b) | is_first))
        chosen: list[Table] = [np.where(wins, a, b), np.where(wins, place_of_a, place_of_b)]
        build.add(stablehlo.Return([each.value for each in chosen]))
    return starts, body


# Pooling to a given size. Window `i` runs from `i * length / count`, rounded down, to the next, rounded up.


def adaptive_average_pool(build: FunctionBuilder, x: Value, lengths: Sequence[Size]) -> Value:
    return build.cast(_adaptive_pool(build, stablehlo.Add, widened(build, x), lengths), x.type.element)


def adaptive_max_pool(build: FunctionBuilder, x: Value, lengths: Sequence[Size]) -> Value:
    return _adaptive_pool(build, stablehlo.Maximum, x, lengths)


def adaptive_max_pool_indices(build: FunctionBuilder, x: Value, lengths: Sequence[Size]) -> Value:
    found: Sequence[Value] = [x, _places(build, x)]
    for axis, count in enumerate(lengths, 2):
        places = value_of(build, _adaptive_windows(build, build.shape(x)[axis], count)[0], ir.i32)
        starts, body = _first_largest(build, x)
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

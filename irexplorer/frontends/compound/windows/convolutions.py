"""Convolutions, with their channels first. A pass turns those that gain from having them last."""

from __future__ import annotations

from collections.abc import Sequence

from irexplorer.dialects import stablehlo
from irexplorer.dialects.stablehlo.attributes import ConvolutionAxes, Layout
from irexplorer.frontends.builder import FunctionBuilder
from irexplorer.frontends.compound.formulas import along, widened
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
from irexplorer.frontends.sizes import Size, is_static
from irexplorer.ir import Value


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
    axes = window_axes(build.shape(x)[2:], build.shape(kernel)[2:], strides, padding, dilations)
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
    given = window_axes(build.shape(x)[2:], window, strides, padding, dilations)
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
    spacings = unless_ones([axis.stride for axis in given])
    if spacings and not is_static([edge for axis in axes for edge in (axis.low, axis.high)]):
        none, gaps = [0] * x.type.rank, [0, 0, *(spacing - 1 for spacing in spacings)]
        x, spacings = build.pad(x, build.scalar(0, x), none, none, gaps), None
    return _convolve(build, x, build.reverse(kernel, space), bias, axes, groups, spacings)


def _convolve(
    build: FunctionBuilder,
    x: Value,
    kernel: Value,
    bias: Value | None,
    axes: Sequence[Axis],
    groups: int,
    spacings: tuple[int, ...] | None = None,
) -> Value:
    (batch, channels, *_), (outputs, inputs, *_) = build.shape(x), build.shape(kernel)
    build.same_size(channels, inputs * groups, "the channels of the input and those that the kernel expects")
    shape, element = (batch, outputs, *positions_of(build, axes)), x.type.element
    x, kernel = widened(build, x), widened(build, kernel)
    x, edges = with_fixed_padding(build, x, build.scalar(0, x), axes)
    layout = Layout(0, 1, tuple(range(2, x.type.rank)))
    op = stablehlo.Convolution(
        lhs=x,
        rhs=kernel,
        layouts=ConvolutionAxes(layout, layout, layout),
        window_strides=unless_ones([axis.stride for axis in axes]),
        padding=padding_attribute(edges),
        lhs_dilation=spacings,
        rhs_dilation=unless_ones([axis.dilation for axis in axes]),
        feature_group_count=groups,
        batch_group_count=1,
        result=build.type_of(shape, x.type.element),
    )
    result = build(op, shape)
    return build.cast(
        result if bias is None else build.add_up(result, along(build, bias, result, [1])), element
    )

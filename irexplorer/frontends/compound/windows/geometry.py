"""Where the windows of a convolution or a pooling lie."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from irexplorer import ir
from irexplorer.errors import Error
from irexplorer.frontends.builder import FunctionBuilder
from irexplorer.frontends.sizes import Size, ceil_divide, is_static, maximum, minimum
from irexplorer.ir import Value

Steps = Sequence[int] | None
Padding = Sequence[tuple[Size, Size]] | None


class Axis(NamedTuple):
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

    def rounded_up(self) -> Axis:
        """With room for a last window that hangs over the end, unless it would start in the padding."""
        count = ceil_divide(self.low + self.length + self.high - self.reach, self.stride) + 1
        count = minimum(count, ceil_divide(self.low + self.length, self.stride))
        return self._replace(high=maximum((count - 1) * self.stride + self.reach - self.low - self.length, 0))


def window_axes(
    lengths: Sequence[Size], window: Sequence[Size], strides: Steps, padding: Padding, dilations: Steps
) -> list[Axis]:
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
    return [Axis(*steps, *edges) for *steps, edges in zip(lengths, *lists, strict=True)]


def positions_of(build: FunctionBuilder, axes: Sequence[Axis]) -> list[Size]:
    for axis in axes:
        message = "a window that spans {0} elements does not fit into an axis of {1}, padding included"
        build.require_at_most(axis.reach, axis.low + axis.length + axis.high, message)
    return [axis.positions for axis in axes]


def padding_attribute(edges: Sequence[tuple[Size, Size]]) -> ir.DenseElements | None:
    return (
        ir.DenseElements(ir.TensorType((len(edges), 2), ir.i64), np.array(edges))
        if np.array(edges).any()
        else None
    )


def with_fixed_padding(
    build: FunctionBuilder, x: Value, value: Value, axes: Sequence[Axis]
) -> tuple[Value, list[tuple[Size, Size]]]:
    """An op's attributes hold numbers. Padding that depends on a `?` is an op of its own."""
    lows, highs = [axis.low for axis in axes], [axis.high for axis in axes]
    if is_static(lows + highs):
        return x, list(zip(lows, highs, strict=True))
    return build.pad(x, value, [0, 0, *lows], [0, 0, *highs]), [(0, 0)] * len(axes)


def unless_ones(numbers: Sequence[int]) -> tuple[int, ...] | None:
    return tuple(numbers) if set(numbers) - {1} else None


def same_padding(
    lengths: Sequence[Size], window: Sequence[Size], strides: Steps, dilations: Steps, lower: bool = False
) -> list[tuple[Size, Size]]:
    """What leaves `length / stride` positions, rounded up. An odd element goes last, or first if `lower`."""
    edges = []
    for axis in window_axes(lengths, window, strides, None, dilations):
        total = maximum(
            (ceil_divide(axis.length, axis.stride) - 1) * axis.stride + axis.reach - axis.length, 0
        )
        low = total - total // 2 if lower else total // 2
        edges.append((low, total - low))
    return edges

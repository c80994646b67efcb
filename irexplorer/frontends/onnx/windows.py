"""Convolutions and pools. Their tensors have the batch first, then the channels, then the spatial axes."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from irexplorer.dialects import stablehlo
from irexplorer.errors import Error
from irexplorer.frontends.compound import formulas, indexing, statistics, windows
from irexplorer.frontends.onnx.node import Node, one_of
from irexplorer.frontends.onnx.shapes import lengths
from irexplorer.frontends.onnx.table import translates
from irexplorer.frontends.onnx.terms import Term
from irexplorer.frontends.sizes import Shape, Size, maximum
from irexplorer.ir import Value

_AUTO_PADS = dict.fromkeys(("NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"))


@dataclass
class Window:
    """The attributes that all these ops share."""

    kernel_shape: Sequence[Any]
    strides: Sequence[int] = ()
    dilations: Sequence[int] = ()
    pads: Sequence[int] = ()
    auto_pad: str = "NOTSET"

    def __post_init__(self) -> None:
        rank = len(self.kernel_shape)
        self.auto_pad = self.auto_pad or "NOTSET"
        one_of("auto_pad", self.auto_pad, _AUTO_PADS)
        self.strides, self.dilations = self.strides or [1] * rank, self.dilations or [1] * rank
        self.pads = self.pads if self.pads and self.auto_pad == "NOTSET" else [0] * 2 * rank
        if (len(self.strides), len(self.dilations), len(self.pads)) != (rank, rank, 2 * rank):
            raise Error(
                f"a window of {rank} axes needs as many strides and dilations, and twice as many pads"
            )
        if min(*self.kernel_shape, *self.strides, *self.dilations, 1, 1) < 1:
            raise Error("the sizes, strides and dilations of a window must be positive")

    @property
    def is_same(self) -> bool:
        return self.auto_pad.startswith("SAME")

    def placed(self, node: Node, x: Value) -> dict[str, Any]:
        """The options of the shared convolutions and pools."""
        rank = len(self.kernel_shape)
        space = node.shape(x, rank + 2)[2:]
        padding: Any = list(zip(self.pads[:rank], self.pads[rank:], strict=True))
        if self.is_same:
            is_lower = self.auto_pad == "SAME_LOWER"
            padding = windows.same_padding(space, self.kernel_shape, self.strides, self.dilations, is_lower)
        return {"strides": self.strides, "dilations": self.dilations, "padding": padding}

    def spread(self, space: Shape) -> list[Size]:
        """How far the windows reach together, if one starts at each place of `space`."""
        axes = zip(space, self.kernel_shape, self.strides, self.dilations, strict=True)
        return [(size - 1) * stride + (width - 1) * dilation + 1 for size, width, stride, dilation in axes]


def _kernel_window(node: Node, kernel: Value, kernel_shape: Sequence[int] = (), **attributes: Any) -> Window:
    node.axis(2, kernel.type.rank)
    for stated, size in zip(kernel_shape, node.shape(kernel)[2:], strict=False):
        node.build.same_size(stated, size, "kernel_shape and the shape of the weights")
    return Window(kernel_shape or node.shape(kernel)[2:], **attributes)


@translates("Conv")
def convolution(
    node: Node, x: Value, kernel: Value, bias: Value | None = None, *, group: int = 1, **attributes: Any
) -> Value:
    options = _kernel_window(node, kernel, **attributes).placed(node, x)
    return windows.convolution(node.build, x, kernel, bias, groups=group, **options)


@translates("ConvTranspose")
def transposed_convolution(
    node: Node,
    x: Value,
    kernel: Value,
    bias: Value | None = None,
    *,
    group: int = 1,
    output_padding: Sequence[int] = (),
    output_shape: Sequence[Size] = (),
    **attributes: Any,
) -> Value:
    window = _kernel_window(node, kernel, **attributes)
    options, space = window.placed(node, x), node.shape(x)[2:]
    extra = output_padding or [0] * len(space)
    if window.is_same and not output_shape:
        output_shape = [size * stride for size, stride in zip(space, window.strides, strict=True)]
    if len(extra) != len(space) or 0 < len(output_shape) < len(space):
        raise Error(f"output_padding and output_shape need an entry for each of {len(space)} axes")
    if output_shape:
        sizes = zip(window.spread(space), extra, output_shape[-len(space) :], strict=True)
        surplus = [reach + more - wanted for reach, more, wanted in sizes]
        halves = [maximum(each, 0) // 2 for each in surplus]
        lows = (
            halves
            if window.auto_pad == "SAME_UPPER"
            else [maximum(each, 0) - half for each, half in zip(surplus, halves, strict=True)]
        )
        options["padding"] = [(low, each - low) for low, each in zip(lows, surplus, strict=True)]
    return windows.transposed_convolution(
        node.build, x, kernel, bias, groups=group, output_padding=extra, **options
    )


def _pool_options(node: Node, x: Value, ceil_mode: int = 0, **attributes: Any) -> dict[str, Any]:
    window = Window(**attributes)
    rounds_up = bool(ceil_mode) and not window.is_same
    return {"window": window.kernel_shape, "ceil_mode": rounds_up, **window.placed(node, x)}


@translates("MaxPool")
def max_pool(node: Node, x: Value, *, storage_order: int = 0, **attributes: Any) -> Any:
    build, options = node.build, _pool_options(node, x, **attributes)
    pooled = windows.max_pool(build, x, **options)
    if not node.wants(1):
        return pooled
    (_, channels, *space), shape = node.shape(x), node.shape(pooled)
    places = node.term(windows.max_pool_indices(build, x, **options))
    if storage_order:
        places = _column_major(places, space)
    plane = node.term(build.iota(shape, 0)) * channels + build.iota(shape, 1)
    return pooled, plane * math.prod(space) + places


def _column_major(places: Term, space: Sequence[Size]) -> Term:
    turned = places.like(0)
    for size in reversed(space):
        turned, places = turned * size + places.apply(stablehlo.Remainder, size), places / size
    return turned


@translates("MaxUnpool")
def max_unpool(
    node: Node, x: Value, places: Value, output_shape: Value | None = None, **attributes: Any
) -> Value:
    build, window = node.build, Window(**attributes)
    margins, (batch, channels, *space) = window.placed(node, x)["padding"], node.shape(x)
    reaches = zip(window.spread(tuple(space)), margins, strict=True)
    shape = [batch, channels, *(reach - low - high for reach, (low, high) in reaches)]
    if output_shape is not None:
        shape = lengths(node, output_shape)
    flat = [build.reshape(each, (math.prod(node.shape(x)),)) for each in (places, x)]
    zeros = build.full((math.prod(shape),), 0, x.type.element)
    return build.reshape(indexing.put_along_axis(build, zeros, flat[0], flat[1], 0), shape)


@translates("AveragePool")
def average_pool(node: Node, x: Value, *, count_include_pad: int = 0, **attributes: Any) -> Value:
    options = _pool_options(node, x, **attributes)
    return windows.average_pool(node.build, x, count_padding=bool(count_include_pad), **options)


@translates("LpPool")
def lp_pool(node: Node, x: Value, *, p: int = 2, **attributes: Any) -> Term:
    if p < 1:
        raise Error(f"p must be positive, and is {p}")
    powers = node.term(formulas.widened(node.build, x)).apply(stablehlo.Abs).apply(stablehlo.Power, p)
    sums = windows.sum_pool(node.build, powers.value, **_pool_options(node, x, **attributes))
    return node.term(sums).apply(stablehlo.Power, 1 / p).cast(x.type.element)


@translates("GlobalAveragePool")
def global_average_pool(node: Node, x: Value) -> Value:
    return statistics.mean(node.build, x, range(2, x.type.rank), keepdims=True)


@translates("GlobalMaxPool")
def global_max_pool(node: Node, x: Value) -> Value:
    return statistics.reduce(node.build, stablehlo.Maximum, x, range(2, x.type.rank), keepdims=True)


@translates("GlobalLpPool")
def global_lp_pool(node: Node, x: Value, *, p: int = 2) -> Value:
    return statistics.norm(node.build, x, p, range(2, x.type.rank), keepdims=True)


@translates("Col2Im")
def columns_to_image(
    node: Node, x: Value, image_shape: Value, block_shape: Value, **attributes: Any
) -> Value:
    """Adds overlapping blocks up, by a transposed convolution that puts each channel in its place."""
    build, space, block = (
        node.build,
        lengths(node, image_shape),
        node.numbers(block_shape, "shape of a block"),
    )
    window, (batch, rows, _), area = Window(block, **attributes), node.shape(x, 3), math.prod(block)
    if len(space) != len(block):
        raise Error(f"an image of {len(space)} axes has no blocks of {len(block)}")
    margins = list(zip(window.pads[: len(block)], window.pads[len(block) :], strict=True))
    rooms = [
        size + sum(margin) - reach
        for size, margin, reach in zip(space, margins, window.spread((1,) * len(block)), strict=True)
    ]
    counts = [room // stride + 1 for room, stride in zip(rooms, window.strides, strict=True)]
    kernel = build.constant(np.eye(area, dtype=x.type.element.dtype).reshape(area, 1, *block))
    image = windows.transposed_convolution(
        build,
        build.reshape(x, (batch * (rows // area), area, *counts)),
        kernel,
        strides=window.strides,
        padding=margins,
        dilations=window.dilations,
        output_padding=[room % stride for room, stride in zip(rooms, window.strides, strict=True)],
    )
    return build.reshape(image, (batch, rows // area, *space))

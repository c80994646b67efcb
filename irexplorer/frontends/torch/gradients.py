"""The backward ops of convolutions, pools and resizing, which PyTorch has no decompositions for.

Each of those is linear in its input, or picks from it, so its gradient is the same sum run backwards.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from irexplorer import ir
from irexplorer.dialects.stablehlo import Add, And, Direction, Divide, Minimum, Subtract
from irexplorer.frontends.compound import indexing, windows
from irexplorer.frontends.sizes import Size
from irexplorer.frontends.torch.building import AtenBuilder
from irexplorer.frontends.torch.table import translates
from irexplorer.frontends.torch.windows import RESIZINGS, Numbers, both_sides, for_each_axis
from irexplorer.ir import Value


@translates("convolution_backward")
def _convolution(
    build: AtenBuilder,
    gradient: Value,
    x: Value,
    kernel: Value,
    bias_shape: object,
    strides: Numbers,
    padding: Numbers,
    dilations: Numbers,
    transposed: bool,
    extra: Numbers,
    groups: int,
    wanted: Sequence[bool],
) -> list[Value]:
    """All three gradients. Those that nothing uses are dropped with the other dead ops."""
    rank = kernel.type.rank - 2
    strides, dilations = for_each_axis(strides, rank), for_each_axis(dilations, rank)
    sides = both_sides(padding, rank)
    options: dict[str, Any] = {"strides": strides, "padding": sides, "dilations": dilations, "groups": groups}
    # A transposed convolution is the gradient of a plain one, so the two only swap roles.
    image, strided = (gradient, x) if transposed else (x, gradient)
    axes = zip(
        *(build.shape(each)[2:] for each in (image, strided, kernel)), strides, dilations, sides, strict=True
    )
    unread = [
        length + 2 * side - (count - 1) * stride - (width - 1) * dilation - 1
        for length, count, width, stride, dilation, (side, _) in axes
    ]
    if transposed:
        for_x = windows.convolution(build, gradient, kernel, **options)
        for axis, length in enumerate(build.shape(x)):
            for_x = build.slice_axis(for_x, axis, 0, length)
    else:
        for_x = windows.transposed_convolution(build, gradient, kernel, **options, output_padding=unread)
    cropped = [(low, high - rest) for (low, high), rest in zip(sides, unread, strict=True)]
    swapped = {"strides": dilations, "dilations": strides, "padding": cropped, "groups": groups}
    for_kernel = _correlation(build, image, strided, swapped)
    return [for_x, for_kernel, build.reduce(Add, gradient, [0, *range(2, rank + 2)])]


def _correlation(build: AtenBuilder, image: Value, strided: Value, options: dict[str, Any]) -> Value:
    """A kernel's gradient sums over the batch, so it is a convolution whose channels are the batch."""
    (batch, channels, *lengths), groups = build.shape(image), options["groups"]
    space = range(2, image.type.rank)
    grouped = build.reshape(image, (batch, groups, channels // groups, *lengths))
    grouped = build.transpose(grouped, [2, 1, 0, *(axis + 1 for axis in space)])
    image = build.reshape(grouped, (channels // groups, groups * batch, *lengths))
    result = windows.convolution(build, image, build.transpose(strided, [1, 0, *space]), **options)
    return build.transpose(result, [1, 0, *space])


def _spread(build: AtenBuilder, gradient: Value, axis: int, weights: Value) -> Value:
    """Multiply one axis by a matrix that has a row for each place in the result of the forward op."""
    product = build.dot(gradient, build.cast(weights, gradient.type.element), [(axis, 0)])
    last = product.type.rank - 1
    return build.transpose(product, [*range(axis), last, *range(axis, last)])


def _spread_evenly(
    build: AtenBuilder, gradient: Value, axis: int, start: Value, stop: Value, count: Value
) -> Value:
    """Give each place from `start` up to `stop` its share. Those have the shape of `_spread`'s matrix."""
    places = build.iota(build.shape(start), 1)
    inside = build.apply(And, build.test(start, Direction.LE, places), build.test(places, Direction.LT, stop))
    return _spread(build, gradient, axis, build.apply(Divide, build.working(inside), count))


def _register_pools(rank: int) -> None:
    @translates(f"max_pool{rank}d_with_indices_backward adaptive_max_pool{rank}d_backward")
    def maximum(build: AtenBuilder, gradient: Value, x: Value, *rest: Any) -> Value:
        def in_rows(each: Value) -> Value:
            shape = build.shape(each)
            return build.reshape(each, (math.prod(shape[:-rank]), math.prod(shape[-rank:])))

        zeros, places = in_rows(build.full(build.shape(x), 0, x.type.element)), in_rows(rest[-1])
        sums = indexing.put_along_axis(build, zeros, places, in_rows(gradient), 1, Add, check=False)
        return build.reshape(sums, build.shape(x))

    @translates(f"avg_pool{rank}d_backward")
    def average(build: AtenBuilder, gradient: Value, x: Value, *options: Any) -> Value:
        window, strides, padding, _, count_padding, divisor = options
        numbers = (for_each_axis(each, rank) for each in (window, strides or window, padding))
        gradient = build.working(gradient)
        for axis, (width, stride, side) in enumerate(zip(*numbers, strict=True), x.type.rank - rank):
            length = build.shape(x)[axis]
            rows = build.iota((build.shape(gradient)[axis], length), 0)
            start = build.apply(Subtract, build.scaled(rows, stride), side)
            stop = build.apply(Minimum, build.apply(Add, start, width), length + side * count_padding)
            first = start if count_padding else build.where(build.test(start, Direction.LT, 0), 0, start)
            count = build.full((), 1, ir.i64) if divisor else build.apply(Subtract, stop, first)
            gradient = _spread_evenly(build, gradient, axis, start, stop, count)
        return build.apply(Divide, gradient, divisor) if divisor else gradient

    @translates(f"_adaptive_avg_pool{rank}d_backward")
    def adaptive_average(build: AtenBuilder, gradient: Value, x: Value) -> Value:
        gradient = build.working(gradient)
        for axis in range(x.type.rank - rank, x.type.rank):
            count, length = build.shape(gradient)[axis], build.shape(x)[axis]
            scaled = build.scaled(build.iota((count, length), 0), length)
            start, stop = (
                build.apply(Divide, build.apply(Add, scaled, n), count) for n in (0, length + count - 1)
            )
            gradient = _spread_evenly(build, gradient, axis, start, stop, build.apply(Subtract, stop, start))
        return gradient


_register_pools(2)
_register_pools(3)


def _register_resizing(name: str) -> None:
    @translates(f"{name}_backward")
    def resizing(build: AtenBuilder, gradient: Value, _: object, shape: Sequence[Size], *rest: Any) -> Value:
        """Resizing an identity matrix gives the weights along one axis."""
        gradient, rank = build.working(gradient), len(shape) - 2
        for axis in range(2, len(shape)):
            square = (1, shape[axis], shape[axis])
            identity = build.working(build.test(build.iota(square, 1), Direction.EQ, build.iota(square, 2)))
            count = build.shape(gradient)[axis]
            weights = RESIZINGS[name](build, identity, [count], *rest[:-rank], rest[-rank:][axis - 2])
            gradient = _spread(build, gradient, axis, build.transpose(build.squeeze(weights, [0]), [1, 0]))
        return gradient


for _name in RESIZINGS:
    _register_resizing(_name)

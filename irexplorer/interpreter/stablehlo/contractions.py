"""Matrix products and convolutions."""

import math

import numpy as np

from irexplorer.dialects import stablehlo
from irexplorer.interpreter import Frame, meaning
from irexplorer.interpreter.stablehlo.operands import Array, accumulator, as_results, operands_of
from irexplorer.interpreter.stablehlo.pointwise import converted
from irexplorer.interpreter.stablehlo.windows import positions, slide


def _factors(op: stablehlo.Contraction, frame: Frame) -> list[Array]:
    return [converted(x, accumulator(op.result.type.element)) for x in operands_of(op, frame)]


def _merged(x: Array, *groups: tuple[int, ...]) -> Array:
    """`x` with one axis for each group of its axes."""
    shape = [math.prod(x.shape[axis] for axis in group) for group in groups]
    return x.transpose([axis for group in groups for axis in group]).reshape(shape)


@meaning
def product(op: stablehlo.Product, frame: Frame) -> list[Array]:
    (lhs, rhs), axes, (rows, columns) = _factors(op, frame), op.axes, op.free_axes
    left = _merged(lhs, axes.lhs_batching_dimensions, rows, axes.lhs_contracting_dimensions)
    right = _merged(rhs, axes.rhs_batching_dimensions, axes.rhs_contracting_dimensions, columns)
    shape = [lhs.shape[axis] for axis in axes.lhs_batching_dimensions + rows] + [
        rhs.shape[a] for a in columns
    ]
    return as_results(op, [(left @ right).reshape(shape)])


@meaning
def convolution(op: stablehlo.Convolution, frame: Frame) -> list[Array]:
    (lhs, rhs), layouts = _factors(op, frame), op.layouts
    input_, kernel = layouts.input, layouts.kernel
    image = lhs.transpose(*input_.spatial, input_.outer, input_.feature)
    weights = np.flip(rhs, op.reversed_axes).transpose(*kernel.spatial, kernel.feature, kernel.outer)
    window = [axis._replace(size=size) for axis, size in zip(op.window, weights.shape, strict=False)]
    groups = op.feature_group_count * op.batch_group_count
    shares = np.split(image, groups, axis=-2 if op.batch_group_count > 1 else -1)
    sums = []
    for share, its_weights in zip(shares, np.split(weights, groups, axis=-1), strict=True):
        total = np.zeros((*positions(share, window), share.shape[-2], its_weights.shape[-1]), share.dtype)
        for place, pixels in slide(share, 0, window):
            total += pixels @ its_weights[place]  # `np.dot` skips a lone weight of 0, and so loses NaN.
        sums.append(total)
    output = layouts.output
    return as_results(
        op, [np.concatenate(sums, -1).transpose(np.argsort([*output.spatial, output.outer, output.feature]))]
    )

"""Softmax, attention, and the layers that scale their input by its own statistics.

Each is a reduction, a broadcast of its result and element-wise ops, which the passes group into one kernel.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from irexplorer import ir
from irexplorer.dialects import stablehlo
from irexplorer.dialects.stablehlo import Direction, other_axes
from irexplorer.frontends.builder import FunctionBuilder
from irexplorer.frontends.compound.formulas import along, widened
from irexplorer.frontends.compound.statistics import mean as mean_of
from irexplorer.frontends.sizes import Size
from irexplorer.ir import Value


class Normalized(NamedTuple):
    """The statistics of halves are `f32`."""

    result: Value
    mean: Value
    inverse_deviation: Value
    variance: Value


def softmax(build: FunctionBuilder, x: Value, axes: Sequence[int], safe: bool = False) -> Value:
    """If it is `safe`, a row that is all `-inf` gives zeros, and not NaNs."""
    powers = build.elementwise(stablehlo.Exponential, _below_largest(build, widened(build, x), axes, safe))
    total = build.reduce(stablehlo.Add, powers, axes)
    if safe:  # The largest power of any other row is 1.
        total = build.elementwise(stablehlo.Maximum, total, 1)
    return build.cast(build.divide(powers, _across(build, total, powers, axes)), x.type.element)


def log_softmax(build: FunctionBuilder, x: Value, axes: Sequence[int]) -> Value:
    shifted = _below_largest(build, widened(build, x), axes, safe=False)
    total = build.reduce(stablehlo.Add, build.elementwise(stablehlo.Exponential, shifted), axes)
    logarithm = _across(build, build.elementwise(stablehlo.Log, total), shifted, axes)
    return build.cast(build.subtract(shifted, logarithm), x.type.element)


def _below_largest(build: FunctionBuilder, x: Value, axes: Sequence[int], safe: bool) -> Value:
    largest = build.reduce(stablehlo.Maximum, x, axes)
    if safe:
        largest = build.elementwise(stablehlo.Maximum, largest, float(np.finfo(x.type.element.dtype).min))
    return build.subtract(x, _across(build, largest, x, axes))


def _across(build: FunctionBuilder, reduced: Value, x: Value, axes: Sequence[int]) -> Value:
    """Repeat what a reduction made of `x` along the axes that it took away."""
    return along(build, reduced, x, other_axes(x.type.rank, axes))


# Attention.


def attention(
    build: FunctionBuilder,
    query: Value,
    key: Value,
    value: Value,
    mask: Value | None = None,
    *,
    scale: float | None = None,
    causal: bool = False,
    softcap: float | None = None,
) -> Value:
    """Of tensors `[..., heads, length, width]`. A mask of booleans keeps what is true; any other is added.

    Several heads of the query may share one of the keys and values. A row that sees no key gives zeros.
    """
    element = query.type.element
    query, key, value = _with_same_heads(build, *(widened(build, each) for each in (query, key, value)))
    rows, columns = query.type.rank - 2, query.type.rank - 1
    batch = [(axis, axis) for axis in range(rows)]
    scores = build.dot(query, key, [(columns, columns)], batch)
    scores = build.multiply(scores, _default_scale(build, query) if scale is None else scale)
    if softcap:
        scores = build.multiply(build.elementwise(stablehlo.Tanh, build.divide(scores, softcap)), softcap)
    if mask is not None and mask.type.element is ir.i1:
        scores = build.select(mask, scores, -math.inf)
    elif mask is not None:
        scores = build.add_up(scores, build.cast(mask, scores.type.element))
    if causal:
        row, column = (build.iota(build.shape(scores), axis, ir.i32) for axis in (rows, columns))
        scores = build.select(build.compare(Direction.GE, row, column), scores, -math.inf)
    weights = softmax(build, scores, [columns], safe=mask is not None)
    return build.cast(build.dot(weights, value, [(columns, rows)], batch), element)


def _default_scale(build: FunctionBuilder, query: Value) -> float | Value:
    width = build.shape(query)[-1]
    if isinstance(width, int):
        return 1 / math.sqrt(max(width, 1))
    return build.elementwise(stablehlo.Rsqrt, build.scalar(width, query))


def _with_same_heads(build: FunctionBuilder, query: Value, key: Value, value: Value) -> list[Value]:
    operands = [query, *(_repeat_heads(build, each, query) for each in (key, value))]
    batch = build.common_shape(*(build.shape(each)[:-2] for each in operands))
    return [build.broadcast(each, (*batch, *build.shape(each)[-2:])) for each in operands]


def _repeat_heads(build: FunctionBuilder, x: Value, query: Value) -> Value:
    if min(x.type.rank, query.type.rank) < 3:
        return x
    (*batch, heads, length, width), wanted = build.shape(x), build.shape(query)[-3]
    if not (isinstance(heads, int) and isinstance(wanted, int) and 1 < heads < wanted) or wanted % heads:
        return x
    axes = other_axes(x.type.rank + 1, [len(batch) + 1])
    repeated = build.broadcast(x, (*batch, heads, wanted // heads, length, width), axes)
    return build.reshape(repeated, (*batch, wanted, length, width))


# Normalisations. A scale or a bias may be left out.


def layer_norm(
    build: FunctionBuilder,
    x: Value,
    axes: Sequence[int],
    scale: Value | None,
    bias: Value | None,
    epsilon: float,
) -> Normalized:
    """The statistics keep the reduced axes, with size 1."""
    result, *statistics = _standardized(build, widened(build, x), axes, epsilon)
    result = build.cast(_affine(build, result, scale, bias), x.type.element)
    return Normalized(result, *(build.expand_dims(each, axes) for each in statistics))


def rms_norm(
    build: FunctionBuilder, x: Value, axes: Sequence[int], scale: Value | None, epsilon: float
) -> Value:
    wide = widened(build, x)
    factor = _inverse_root(build, mean_of(build, build.multiply(wide, wide), axes), epsilon)
    result = build.multiply(wide, _across(build, factor, wide, axes))
    return build.cast(_affine(build, result, scale, None), x.type.element)


def group_norm(
    build: FunctionBuilder, x: Value, groups: Size, scale: Value | None, bias: Value | None, epsilon: float
) -> Normalized:
    """The statistics are `[batch, groups]`."""
    batch, channels, *space = shape = build.shape(x)
    build.same_size(channels % groups, 0, f"the remainder of {channels} channels in {groups} groups, and 0,")
    grouped = build.reshape(widened(build, x), (batch, groups, channels // groups, *space))
    result, *statistics = _standardized(build, grouped, range(2, grouped.type.rank), epsilon)
    result = _affine(build, build.reshape(result, shape), scale, bias, [1])
    return Normalized(build.cast(result, x.type.element), *statistics)


def instance_norm(
    build: FunctionBuilder, x: Value, scale: Value | None, bias: Value | None, epsilon: float
) -> Normalized:
    """The statistics are `[batch, channels]`."""
    return _channel_norm(build, x, range(2, x.type.rank), scale, bias, epsilon)


def batch_norm_training(
    build: FunctionBuilder, x: Value, scale: Value | None, bias: Value | None, epsilon: float
) -> Normalized:
    """By the batch's own statistics, which are `[channels]`."""
    return _channel_norm(build, x, other_axes(x.type.rank, [1]), scale, bias, epsilon)


def batch_norm(
    build: FunctionBuilder,
    x: Value,
    mean: Value,
    variance: Value,
    scale: Value | None,
    bias: Value | None,
    epsilon: float,
) -> Value:
    """One product and one sum for each element. The rest depends only on weights, so is done at load."""
    wide = widened(build, x)
    mean, variance = (build.cast(each, wide.type.element) for each in (mean, variance))
    factor = _affine(build, _inverse_root(build, variance, epsilon), scale, None)
    shift = build.subtract(
        0 if bias is None else build.cast(bias, wide.type.element), build.multiply(mean, factor)
    )
    return build.cast(_affine(build, wide, factor, shift, [1]), x.type.element)


def _channel_norm(
    build: FunctionBuilder,
    x: Value,
    axes: Sequence[int],
    scale: Value | None,
    bias: Value | None,
    epsilon: float,
) -> Normalized:
    result, *statistics = _standardized(build, widened(build, x), axes, epsilon)
    return Normalized(build.cast(_affine(build, result, scale, bias, [1]), x.type.element), *statistics)


def _standardized(build: FunctionBuilder, x: Value, axes: Sequence[int], epsilon: float) -> Normalized:
    mean = mean_of(build, x, axes)
    centred = build.subtract(x, _across(build, mean, x, axes))
    variance = mean_of(build, build.multiply(centred, centred), axes)
    factor = _inverse_root(build, variance, epsilon)
    return Normalized(build.multiply(centred, _across(build, factor, x, axes)), mean, factor, variance)


def _inverse_root(build: FunctionBuilder, variance: Value, epsilon: float) -> Value:
    return build.elementwise(stablehlo.Rsqrt, build.add_up(variance, epsilon))


def _affine(
    build: FunctionBuilder,
    x: Value,
    scale: Value | None,
    bias: Value | None,
    axes: Sequence[int] | None = None,
) -> Value:
    """The scale and the bias lie along the given axes, or else the last."""
    for kind, part in ((stablehlo.Multiply, scale), (stablehlo.Add, bias)):
        if part is not None:
            part = build.cast(part, x.type.element) if axes is None else along(build, part, x, axes)
            x = build.elementwise(kind, x, part)
    return x

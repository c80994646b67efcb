"""Softmax, and the normalisations."""

from __future__ import annotations

import math
from typing import Any

from irexplorer.dialects import stablehlo
from irexplorer.frontends.compound import (
    formulas,
    indexing,
    normalizing,
    padding,
    sorting,
    statistics,
    windows,
)
from irexplorer.frontends.onnx.files import dtype_of
from irexplorer.frontends.onnx.node import Node
from irexplorer.frontends.onnx.table import translates
from irexplorer.frontends.onnx.terms import Term
from irexplorer.ir import Op, Value

_EPSILON = 1e-5


def _axes_from(node: Node, axis: int, x: Value) -> list[int]:
    return list(range(node.axis(axis, x.type.rank), x.type.rank))


def _row_axes(node: Node, axis: int | None, x: Value) -> list[int]:
    """Before opset 13, a row was all the axes from `axis` on, and that was 1 by default."""
    if node.version < 13:
        return _axes_from(node, 1 if axis is None else axis, x)
    return [node.axis(-1 if axis is None else axis, x.type.rank)]


@translates("Softmax")
def softmax(node: Node, x: Value, *, axis: int | None = None) -> Value:
    return normalizing.softmax(node.build, x, _row_axes(node, axis, x))


@translates("LogSoftmax")
def log_softmax(node: Node, x: Value, *, axis: int | None = None) -> Term:
    wide = node.term(formulas.widened(node.build, x))
    greatest, rest = _log_sum_exp(wide, _row_axes(node, axis, x))
    return (wide - greatest - rest).cast(x.type.element)


@translates("Log")
def logarithm(node: Node, x: Value) -> Value | Term:
    """`Log(ReduceSum(Exp(x)))`, taken literally, overflows for a large `x` and loses the digits near 0."""
    if x not in node.exponential_sums:
        return node.term(x).apply(stablehlo.Log)
    exponents, axes = node.exponential_sums[x]
    greatest, rest = _log_sum_exp(node.term(formulas.widened(node.build, exponents)), axes)
    total = (greatest + rest).where(greatest.apply(stablehlo.IsFinite), greatest)
    return node.build.reshape(total.cast(x.type.element).value, node.shape(x))


def _log_sum_exp(x: Term, axes: list[int]) -> tuple[Term, Term]:
    """In two parts. The greatest element adds exactly 1 to the sum, and keeping that apart saves digits."""

    def over_rows(kind: type[Op], terms: Term) -> Term:
        return x.like(statistics.reduce(x.build, kind, terms.value, axes, keepdims=True))

    greatest = over_rows(stablehlo.Maximum, x)
    shifted = x - greatest
    is_greatest = shifted.equals(0)
    ties = over_rows(stablehlo.Add, is_greatest.cast(x.value.type.element)) - 1
    others = over_rows(stablehlo.Add, shifted.apply(stablehlo.Exponential).replaced(is_greatest, 0))
    return greatest, (others + ties).apply(stablehlo.LogPlusOne)


@translates("Hardmax")
def hardmax(node: Node, x: Value, *, axis: int | None = None) -> Value:
    build, shape, axes = node.build, node.shape(x), _row_axes(node, axis, x)
    first, length = axes[0], math.prod(shape[axis] for axis in axes)
    rows = build.reshape(x, (*shape[:first], length, *shape[axes[-1] + 1 :]))
    is_greatest = indexing.one_hot(build, sorting.argmax(build, rows, first), length, first)
    return build.reshape(build.cast(is_greatest, x.type.element), shape)


@translates("LayerNormalization")
def layer_norm(
    node: Node,
    x: Value,
    scale: Value,
    bias: Value | None = None,
    *,
    axis: int = -1,
    epsilon: float = _EPSILON,
    stash_type: int = 1,
) -> tuple[Value, ...]:
    found = normalizing.layer_norm(node.build, x, _axes_from(node, axis, x), scale, bias, epsilon)
    stashed = (
        node.build.convert(each, dtype_of(stash_type)) for each in (found.mean, found.inverse_deviation)
    )
    return found.result, *stashed


@translates("RMSNormalization")
def rms_norm(
    node: Node, x: Value, scale: Value, *, axis: int = -1, epsilon: float = _EPSILON, stash_type: int = 1
) -> Term:
    normalized = normalizing.rms_norm(node.build, x, _axes_from(node, axis, x), None, epsilon)
    return node.term(normalized).cast(scale.type.element) * scale


@translates("GroupNormalization")
def group_norm(
    node: Node,
    x: Value,
    scale: Value,
    bias: Value,
    *,
    num_groups: int,
    epsilon: float = _EPSILON,
    stash_type: int = 1,
) -> Value:
    node.axis(1, x.type.rank)
    if (
        node.version < 21 and num_groups > 0
    ):  # There was a scale and a bias for each group, not for each channel.
        members = node.shape(x)[1] // num_groups
        scale, bias = (padding.repeat(node.build, each, members, 0) for each in (scale, bias))
    return normalizing.group_norm(node.build, x, num_groups, scale, bias, epsilon).result


@translates("InstanceNormalization")
def instance_norm(node: Node, x: Value, scale: Value, bias: Value, *, epsilon: float = _EPSILON) -> Value:
    node.axis(1, x.type.rank)
    return normalizing.instance_norm(node.build, x, scale, bias, epsilon).result


@translates("BatchNormalization")
def batch_norm(
    node: Node,
    x: Value,
    scale: Value,
    bias: Value,
    mean: Value,
    variance: Value,
    *,
    epsilon: float = _EPSILON,
    momentum: float = 0.9,
    training_mode: int = 0,
    spatial: int = 1,
) -> Any:
    build, shape = node.build, node.shape(x)
    if not spatial or len(shape) == 1:  # Every element of an example is a channel.
        mean, variance, scale, bias = (build.reshape(each, (-1,)) for each in (mean, variance, scale, bias))
        rows = build.reshape(x, (shape[0], math.prod(shape[1:])))
        return build.reshape(normalizing.batch_norm(build, rows, mean, variance, scale, bias, epsilon), shape)
    if not training_mode:
        return normalizing.batch_norm(build, x, mean, variance, scale, bias, epsilon)
    found = normalizing.batch_norm_training(build, x, scale, bias, epsilon)
    running = (
        node.term(old) * momentum + node.term(new).cast(old.type.element) * (1 - momentum)
        for old, new in ((mean, found.mean), (variance, found.variance))
    )
    return found.result, *running


@translates("LRN")
def local_response_norm(
    node: Node, x: Value, *, size: int, alpha: float = 1e-4, beta: float = 0.75, bias: float = 1.0
) -> Term:
    """An even window has its extra channel after the centre."""
    build, shape, wide = node.build, node.shape(x), node.term(formulas.widened(node.build, x))
    node.axis(1, len(shape))
    squares = build.expand_dims((wide * wide).value, [1])
    others = len(shape) - 2
    margins = [((size - 1) // 2, size // 2), *[(0, 0)] * others]
    sums = windows.sum_pool(
        build, squares, [size, *[1] * others], strides=None, padding=margins, dilations=None
    )
    divisor = (node.term(build.reshape(sums, shape)) * (alpha / size) + bias).apply(stablehlo.Power, beta)
    return (wide / divisor).cast(x.type.element)


@translates("LpNormalization")
def lp_norm(node: Node, x: Value, *, axis: int = -1, p: int = 2) -> Term:
    length = node.term(statistics.norm(node.build, x, p, [node.axis(axis, x.type.rank)], keepdims=True))
    return (node.term(x) / length).replaced(length.equals(0), 0)

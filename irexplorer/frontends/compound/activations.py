"""The element-wise functions of neural networks. Each is called as `function(build, x, ...)`."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import wraps
from typing import Concatenate, ParamSpec

import numpy as np

from irexplorer.dialects import chlo, stablehlo
from irexplorer.frontends.builder import FunctionBuilder
from irexplorer.frontends.compound.formulas import Formula, Table, clamped
from irexplorer.frontends.compound.formulas import widened as widened
from irexplorer.ir import Value

Options = ParamSpec("Options")


def _activation(
    formula: Callable[Concatenate[Formula, Options], Table],
) -> Callable[Concatenate[FunctionBuilder, Value, Options], Value]:
    @wraps(formula)
    def function(build: FunctionBuilder, x: Value, /, *given: Options.args, **named: Options.kwargs) -> Value:
        return build.cast(formula(Formula(build, widened(build, x)), *given, **named).value, x.type.element)

    return function


def relu(build: FunctionBuilder, x: Value) -> Value:
    return build.elementwise(stablehlo.Maximum, x, 0)


def leaky_relu(build: FunctionBuilder, x: Value, slope: float | Value = 0.01) -> Value:
    is_negative = build.compare(stablehlo.Direction.LT, x, 0)
    return build.select(is_negative, build.multiply(x, slope), x)


def clip(build: FunctionBuilder, x: Value, low: float | Value | None, high: float | Value | None) -> Value:
    """If the bounds cross, `high` wins."""
    x = x if low is None else build.elementwise(stablehlo.Maximum, x, low)
    return x if high is None else build.elementwise(stablehlo.Minimum, x, high)


@_activation
def elu(x: Formula, alpha: float = 1, scale: float = 1, input_scale: float = 1) -> Table:
    return np.where(x > 0, x * scale, np.expm1(x * input_scale) * (alpha * scale))


def celu(build: FunctionBuilder, x: Value, alpha: float = 1) -> Value:
    return elu(build, x, alpha=alpha, input_scale=1 / alpha)


@_activation
def erf(x: Formula) -> Table:
    return x.apply(chlo.Erf)


@_activation
def gelu(x: Formula, approximate: bool = False) -> Table:
    if approximate:
        return 0.5 * x * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * (x * x * x))))
    return 0.5 * x * (1 + (x * math.sqrt(0.5)).apply(chlo.Erf))


@_activation
def sigmoid(x: Formula) -> Table:
    return x.apply(stablehlo.Logistic)


@_activation
def silu(x: Formula) -> Table:
    return x * x.apply(stablehlo.Logistic)


@_activation
def hard_sigmoid(x: Formula, alpha: float = 1 / 6, beta: float = 0.5) -> Table:
    return clamped(x * alpha + beta, 0, 1)


@_activation
def hard_swish(x: Formula) -> Table:
    return x * clamped(x * (1 / 6) + 0.5, 0, 1)


@_activation
def softplus(x: Table, beta: float = 1, threshold: float | None = None) -> Table:
    scaled = x * beta
    smooth = _softplus(scaled) * (1 / beta)
    return smooth if threshold is None else np.where(scaled > threshold, x, smooth)


@_activation
def log_sigmoid(x: Formula) -> Table:
    return -_softplus(-x)


@_activation
def mish(x: Formula) -> Table:
    return x * np.tanh(_softplus(x))


@_activation
def softsign(x: Formula) -> Table:
    return x / (1 + abs(x))


@_activation
def shrink(x: Table, threshold: float, bias: float = 0) -> Table:
    """0 near 0, and elsewhere nearer to it by `bias`."""
    return np.where(abs(x) <= threshold, 0, np.where(x < 0, x + bias, x - bias) if bias else x)


def _softplus(x: Table) -> Table:
    """`log(1 + exp(x))`, in a form that does not overflow."""
    return np.maximum(x, 0) + np.log1p(np.exp(-abs(x)))

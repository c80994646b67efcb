"""Reductions that may keep their axes, and the means and norms that are made of them.

Those take floats or complex numbers. Floats of 16 bits go through `f32`, so they are rounded only once.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

from irexplorer import ir
from irexplorer.dialects import stablehlo
from irexplorer.dialects.stablehlo import Direction
from irexplorer.frontends.builder import FunctionBuilder
from irexplorer.frontends.compound.axes import chosen_axes
from irexplorer.frontends.compound.formulas import widened
from irexplorer.frontends.sizes import Size
from irexplorer.ir import Op, Value

Axes = Sequence[int] | None


def reduce(build: FunctionBuilder, kind: type[Op], x: Value, axes: Axes, *, keepdims: bool = False) -> Value:
    """Combine the elements along some axes, or along all for `None`."""
    axes = chosen_axes(x, axes)
    total = build.reduce(kind, x, axes)
    return build.expand_dims(total, axes) if keepdims else total


def mean(build: FunctionBuilder, x: Value, axes: Axes, *, keepdims: bool = False) -> Value:
    total = reduce(build, stablehlo.Add, widened(build, x), axes, keepdims=keepdims)
    return build.cast(build.divide(total, _count(build, x, axes)), x.type.element)


def variance(
    build: FunctionBuilder, x: Value, axes: Axes, *, correction: float = 0, keepdims: bool = False
) -> Value:
    """The mean comes first, since the mean of the squares less the square of the mean would lose digits."""
    wide = widened(build, x)
    deviations = build.subtract(wide, mean(build, wide, axes, keepdims=True))
    total = reduce(build, stablehlo.Add, _squared_size(build, deviations), axes, keepdims=keepdims)
    count = _count(build, x, axes)
    if isinstance(count, int):
        freedom = build.scalar(max(count - correction, 0), total)
    else:
        freedom = build.elementwise(stablehlo.Subtract, build.scalar(count, total), correction)
        freedom = build.elementwise(stablehlo.Maximum, freedom, 0)
    return build.cast(build.divide(total, freedom), _real_element(x))


def norm(build: FunctionBuilder, x: Value, order: float, axes: Axes, *, keepdims: bool = False) -> Value:
    """The norm of the elements as a vector. That of order 0 counts those that are not 0."""

    def combined(kind: type[Op], terms: Value) -> Value:
        return reduce(build, kind, terms, axes, keepdims=keepdims)

    wide = widened(build, x)
    sizes = build.elementwise(stablehlo.Abs, wide)
    if order == 2:
        length = build.elementwise(stablehlo.Sqrt, combined(stablehlo.Add, _squared_size(build, wide)))
    elif order == 1:
        length = combined(stablehlo.Add, sizes)
    elif order == 0:
        counts = build.compare(Direction.NE, sizes, 0)
        length = combined(stablehlo.Add, build.cast(counts, sizes.type.element))
    elif order == math.inf:  # That of no elements is 0.
        length = build.elementwise(stablehlo.Maximum, combined(stablehlo.Maximum, sizes), 0)
    elif order == -math.inf:
        length = combined(stablehlo.Minimum, sizes)
    else:
        total = combined(stablehlo.Add, build.elementwise(stablehlo.Power, sizes, order))
        length = build.elementwise(stablehlo.Power, total, 1 / order)
    return build.cast(length, _real_element(x))


def log_sum_exp(build: FunctionBuilder, x: Value, axes: Axes, *, keepdims: bool = False) -> Value:
    """The largest element is taken out first, so that no exponential overflows."""
    wide, axes = widened(build, x), chosen_axes(x, axes)
    largest = build.reduce(stablehlo.Maximum, wide, axes)
    is_finite = build.elementwise(stablehlo.IsFinite, largest)
    shift = build.select(is_finite, largest, 0)
    shifted = build.subtract(wide, build.expand_dims(shift, axes))
    total = build.reduce(stablehlo.Add, build.elementwise(stablehlo.Exponential, shifted), axes)
    result = build.add_up(build.elementwise(stablehlo.Log, total), shift)
    return build.cast(build.expand_dims(result, axes) if keepdims else result, x.type.element)


def _count(build: FunctionBuilder, x: Value, axes: Axes) -> Size:
    return math.prod(build.shape(x)[axis] for axis in chosen_axes(x, axes))


def _real_element(x: Value) -> ir.ScalarType:
    element: ir.ScalarType = x.type.element
    return element.part if isinstance(element, ir.ComplexType) else element


def _squared_size(build: FunctionBuilder, x: Value) -> Value:
    if not isinstance(x.type.element, ir.ComplexType):
        return build.multiply(x, x)
    parts = (build.elementwise(kind, x) for kind in (stablehlo.Real, stablehlo.Imag))
    return build.add_up(*(_squared_size(build, part) for part in parts))

"""Element-wise arithmetic in NumPy's notation, for the compound functions' own use.

A formula that is written with operators and ufuncs serves arrays and values alike. So a table that depends
only on sizes, such as the places that a resize reads, is one constant if those are numbers, and ops if not.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from irexplorer import ir
from irexplorer.dialects import stablehlo
from irexplorer.dialects.stablehlo import Direction
from irexplorer.frontends.builder import FunctionBuilder
from irexplorer.frontends.sizes import Size, is_static
from irexplorer.ir import Op, Value

Table = Any
"""A `Formula`, an array or a number."""

_OPS: dict[Any, type[Op]] = {
    np.add: stablehlo.Add,
    np.subtract: stablehlo.Subtract,
    np.multiply: stablehlo.Multiply,
    np.divide: stablehlo.Divide,
    np.fmod: stablehlo.Remainder,
    np.power: stablehlo.Power,
    np.negative: stablehlo.Negate,
    np.absolute: stablehlo.Abs,
    np.minimum: stablehlo.Minimum,
    np.maximum: stablehlo.Maximum,
    np.floor: stablehlo.Floor,
    np.ceil: stablehlo.Ceil,
    np.rint: stablehlo.RoundNearestEven,
    np.exp: stablehlo.Exponential,
    np.expm1: stablehlo.ExponentialMinusOne,
    np.log: stablehlo.Log,
    np.log1p: stablehlo.LogPlusOne,
    np.tanh: stablehlo.Tanh,
    np.bitwise_and: stablehlo.And,
    np.bitwise_or: stablehlo.Or,
    np.where: stablehlo.Select,
}
COMPARISONS: dict[np.ufunc, Direction] = {
    np.equal: Direction.EQ,
    np.not_equal: Direction.NE,
    np.less: Direction.LT,
    np.less_equal: Direction.LE,
    np.greater: Direction.GT,
    np.greater_equal: Direction.GE,
}


class Formula(NDArrayOperatorsMixin):
    """A value whose operators append ops. Numbers beside it take its element type."""

    def __init__(self, build: FunctionBuilder, value: Value) -> None:
        self.build, self.value = build, value

    def apply(self, kind: type[Op]) -> Formula:
        return Formula(self.build, self.build.elementwise(kind, self.value))

    def __array_ufunc__(self, function: Any, method: str, *operands: Any, **options: Any) -> Formula:
        values = [each.value if isinstance(each, Formula) else each for each in operands]
        if function in COMPARISONS:
            return Formula(self.build, self.build.compare(COMPARISONS[function], *values))
        if function is np.multiply:
            return Formula(self.build, self.build.multiply(*values))
        return Formula(self.build, self.build.elementwise(_OPS[function], *values))

    def __array_function__(self, function: Any, types: Any, operands: Sequence[Any], options: Any) -> Formula:
        if function is np.sum:  # Along the last axis, which stays.
            last = self.value.type.rank - 1
            total = self.build.reduce(stablehlo.Add, self.value, [last])
            return Formula(self.build, self.build.expand_dims(total, [last]))
        return self.__array_ufunc__(function, "__call__", *operands)


class Tables:
    """Makes the floats that a table begins with: arrays if all the given sizes are numbers, or else ops."""

    def __init__(self, build: FunctionBuilder, *sizes: Size) -> None:
        self._build, self._is_static = build, is_static(sizes)

    def number(self, size: Size) -> Table:
        if self._is_static:
            return float(size)
        return Formula(self._build, self._build.size_value(size, np.float32))

    def counting(self, shape: Sequence[Size], axis: int) -> Table:
        if self._is_static:
            return np.indices([int(size) for size in shape], np.float64)[axis]
        return Formula(self._build, self._build.iota(shape, axis, ir.f32))


def value_of(build: FunctionBuilder, table: Table, element: ir.ScalarType) -> Value:
    if isinstance(table, Formula):
        return build.cast(table.value, element)
    return build.constant(np.asarray(table).astype(element.dtype))


def clamped(table: Table, least: Table, most: Table) -> Table:
    return np.minimum(np.maximum(table, least), most)


def widened(build: FunctionBuilder, x: Value) -> Value:
    """Frameworks compute with halves in `f32`, and round once at the end."""
    return build.cast(x, ir.f32) if x.type.element in (ir.f16, ir.bf16) else x


def along(build: FunctionBuilder, part: Value, whole: Value, axes: Sequence[int]) -> Value:
    """A tensor that has only some axes of another, repeated along the rest and in its element type."""
    part = build.cast(part, whole.type.element)
    return build.broadcast(part, build.shape(whole), axes if part.type.rank else ())

"""PyTorch's symbolic numbers, which are SymPy expressions, as sizes and scalars.

Each symbol is bound once, to an axis of an argument or to a number that an op has computed. Arithmetic on
symbols needs no translation op by op, since PyTorch has already written each result in terms of them.
"""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import sympy
import torch

from irexplorer import ir
from irexplorer.dialects import stablehlo
from irexplorer.dialects.stablehlo import Direction
from irexplorer.frontends import sizes
from irexplorer.frontends.builder import FunctionBuilder
from irexplorer.frontends.sizes import Shape, Size
from irexplorer.frontends.torch.table import Unsupported
from irexplorer.ir import Op, Value

SYMBOLIC = (torch.SymInt, torch.SymFloat, torch.SymBool)

_ON_SIZES: dict[str, Callable[[Size, Size], Size]] = {
    "Add": operator.add,
    "Mul": operator.mul,
    "FloorDiv": operator.floordiv,
    "CleanDiv": operator.floordiv,
    "Mod": operator.mod,
    "PythonMod": operator.mod,
    "Min": sizes.minimum,
    "Max": sizes.maximum,
}
_ON_SCALARS: dict[str, type[Op]] = {
    "Add": stablehlo.Add,
    "Mul": stablehlo.Multiply,
    "Min": stablehlo.Minimum,
    "Max": stablehlo.Maximum,
    "And": stablehlo.And,
    "Or": stablehlo.Or,
    "Not": stablehlo.Not,
    "Abs": stablehlo.Abs,
    "OpaqueUnaryFn_sqrt": stablehlo.Sqrt,
    "OpaqueUnaryFn_exp": stablehlo.Exponential,
    "OpaqueUnaryFn_log": stablehlo.Log,
    **dict.fromkeys(["Pow", "FloatPow", "PowByNatural"], stablehlo.Power),
    **dict.fromkeys(["IntTrueDiv", "FloatTrueDiv"], stablehlo.Divide),
    **dict.fromkeys(["floor", "FloorToInt"], stablehlo.Floor),
    **dict.fromkeys(["ceiling", "CeilToInt"], stablehlo.Ceil),
    "RoundToInt": stablehlo.RoundNearestEven,
}
_RELATIONS = {
    "==": Direction.EQ,
    "!=": Direction.NE,
    "<": Direction.LT,
    "<=": Direction.LE,
    ">": Direction.GT,
    ">=": Direction.GE,
}


def expression_of(number: Any) -> Any:
    """The SymPy expression of a symbolic number, or else `None`."""
    return number.node.expr if isinstance(number, SYMBOLIC) else None


class Symbols:
    def __init__(self, build: FunctionBuilder) -> None:
        self._build = build
        self.bound: dict[Any, Size | Value] = {}

    @contextmanager
    def scope(self) -> Iterator[None]:
        """Forget afterwards what is bound meanwhile, since a region's values do not outlive it."""
        outer = dict(self.bound)
        try:
            yield
        finally:
            self.bound = outer

    def is_new(self, number: Any) -> bool:
        """Whether a number is a lone symbol that nothing has given a meaning yet."""
        expression = expression_of(number)
        return expression is not None and expression.is_Symbol and expression not in self.bound

    def knows(self, expression: Any) -> bool:
        return expression is None or bool(expression.free_symbols <= self.bound.keys())

    def spelled(self, condition: Any, holds: bool = True) -> str:
        """A condition, or its opposite, with the user's names for the sizes."""
        named = condition.xreplace(
            {each: sympy.Symbol(str(self.bound[each])) for each in condition.free_symbols}
        )
        named = named if holds else ~named
        return f"{named.lhs} {named.rel_op} {named.rhs}" if named.is_Relational else str(named)

    def shape(self, tensor: Any) -> Shape:
        return tuple(map(self.number, tensor.shape))

    def number(self, number: Any) -> Any:
        """A size for an integer, and a tensor without axes for a symbolic float or boolean."""
        if not isinstance(number, SYMBOLIC):
            return number
        expression = number.node.expr
        return self.size(expression) if isinstance(number, torch.SymInt) else self.scalar(expression)

    def size(self, expression: Any) -> Size:
        name = type(expression).__name__
        if expression.is_Integer:
            return int(expression)
        if expression.is_Symbol and not isinstance(known := self._meaning(expression), Value):
            return known
        if all(each.is_integer for each in expression.args):
            if name in _ON_SIZES:
                return functools.reduce(_ON_SIZES[name], map(self.size, expression.args))
            if name in ("Pow", "PowByNatural") and expression.args[1].is_Integer:
                return math.prod([self.size(expression.args[0])] * int(expression.args[1]))
        return self._build.size_from(self._build.cast(self._computed(expression), ir.i64))

    def scalar(self, expression: Any) -> Value:
        """An `f64`, as Python's floats are, or an `i1`."""
        build = self._build
        if expression.is_Boolean and expression.is_Atom and not expression.is_Symbol:
            return build.full((), bool(expression), ir.i1)
        if expression.is_Number:
            return build.full((), float(expression), ir.f64)
        if expression.is_Relational:
            both_whole = all(side.is_integer for side in expression.args)
            sides = [
                build.size_value(self.size(e)) if both_whole else self.scalar(e) for e in expression.args
            ]
            return build.compare(_RELATIONS[expression.rel_op], *sides)
        if getattr(expression, "is_integer", False):
            return build.cast(build.size_value(self.size(expression)), ir.f64)
        return self._computed(expression)

    def _computed(self, expression: Any) -> Value:
        build, name = self._build, type(expression).__name__
        if expression.is_Symbol:
            known = self._meaning(expression)
            return known if isinstance(known, Value) else build.size_value(known)
        operands = [self.scalar(each) for each in expression.args]
        if name in ("ToFloat", "Identity"):
            return operands[0]
        if name in ("TruncToInt", "TruncToFloat"):
            return build.cast(build.cast(operands[0], ir.i64), ir.f64)
        if name not in _ON_SCALARS:
            raise Unsupported(f"with '{name}' of a number that is known only at run time")
        if len(operands) == 1:
            return build.elementwise(_ON_SCALARS[name], *operands)
        return functools.reduce(functools.partial(build.elementwise, _ON_SCALARS[name]), operands)

    def _meaning(self, symbol: Any) -> Size | Value:
        if symbol not in self.bound:
            raise Unsupported("with a size that no argument gives")
        return self.bound[symbol]

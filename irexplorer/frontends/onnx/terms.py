"""Lets a translation write a formula with Python's operators: `(x - zero_point) * scale`."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from irexplorer.dialects import stablehlo
from irexplorer.dialects.stablehlo import Direction
from irexplorer.frontends.builder import FunctionBuilder
from irexplorer.ir import Op, ScalarType, Value

Operator = Callable[["Term", Any], "Term"]


def _arithmetic(kind: type[Op]) -> tuple[Operator, Operator]:
    """An operator, and its twin for a term that stands on the right."""
    return (lambda x, y: x.apply(kind, y)), (lambda y, x: y.like(x).apply(kind, y))


def _comparison(direction: Direction) -> Operator:
    return lambda x, y: Term(x.build, x.build.compare(direction, x.value, x.like(y).value))


@dataclass(frozen=True, eq=False)
class Term:
    """A value with its builder. The other operand may be a term, a value, a number or a size."""

    build: FunctionBuilder
    value: Value

    __add__, __radd__ = _arithmetic(stablehlo.Add)
    __sub__, __rsub__ = _arithmetic(stablehlo.Subtract)
    __mul__, __rmul__ = _arithmetic(stablehlo.Multiply)
    __truediv__, __rtruediv__ = _arithmetic(stablehlo.Divide)
    __and__, __rand__ = _arithmetic(stablehlo.And)
    __or__, __ror__ = _arithmetic(stablehlo.Or)
    __lt__ = _comparison(Direction.LT)
    __le__ = _comparison(Direction.LE)
    __gt__ = _comparison(Direction.GT)
    __ge__ = _comparison(Direction.GE)
    equals = _comparison(Direction.EQ)
    differs = _comparison(Direction.NE)

    def like(self, other: Any) -> Term:
        """Another operand as a term. A number takes this term's element type."""
        if isinstance(other, Term):
            return other
        return Term(self.build, other if isinstance(other, Value) else self.build.scalar(other, self.value))

    def apply(self, kind: type[Op], *others: Any) -> Term:
        operands = [self.like(each).value for each in others]
        return Term(self.build, self.build.elementwise(kind, self.value, *operands))

    def cast(self, element: ScalarType) -> Term:
        return Term(self.build, self.build.cast(self.value, element))

    def clip(self, low: Any, high: Any) -> Term:
        return self.apply(stablehlo.Maximum, low).apply(stablehlo.Minimum, high)

    def where(self, condition: Term, otherwise: Any) -> Term:
        """This term where the condition holds, and the other elsewhere."""
        return condition.apply(stablehlo.Select, self, self.like(otherwise))

    def replaced(self, condition: Term, replacement: Any) -> Term:
        return self.like(replacement).where(condition, self)

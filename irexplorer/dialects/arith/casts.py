"""Conversions between types of number."""

from typing import ClassVar

from irexplorer.dialects.arith.constants import arith
from irexplorer.dialects.scalar_ops import FLOATS, INTEGERS, ScalarOp
from irexplorer.ir import Operand, Result, Type, Value, element_type, like


class Cast(ScalarOp):
    operand: Operand
    result: Result
    syntax = "$operand hints : type($operand) to type($result)"
    gives: ClassVar[tuple[type[Type], ...]] = FLOATS
    growth: ClassVar[int | None] = None
    """The sign of the change in width, if that is fixed."""

    def infer_type(self) -> None:
        return None

    def verify(self) -> None:
        source, target = self.operand.type, self.result.type
        self.check_element(source, self.accepts)
        self.check_element(target, self.gives)
        change = element_type(target).width - element_type(source).width
        growth = (change > 0) - (change < 0)
        if like(source, element_type(target)) is not target or self.growth not in (None, growth):
            raise self.error(f"{self.name} cannot turn {source} into {target}")

    def simplify(self) -> Value | None:
        inner = self.operand.producer
        if isinstance(inner, Cast) and inner.operand.type is self.result.type and self.undoes(inner):
            return inner.operand
        return None

    def undoes(self, inner: "Cast") -> bool:
        """Whether converting there with `inner`, and back with this, loses nothing."""
        return False


class IntegerCast(Cast):
    accepts = gives = INTEGERS

    def undoes(self, inner: Cast) -> bool:
        widths = [element_type(value.type).width for value in (inner.operand, inner.result)]
        return isinstance(inner, IntegerCast) and widths[0] <= widths[1]


@arith.op("extsi")
class ExtSI(IntegerCast):
    """Widen an integer, copying its sign bit."""

    growth = 1


@arith.op("extui")
class ExtUI(IntegerCast):
    """Widen an integer with zeros."""

    growth = 1


@arith.op("trunci")
class TruncI(IntegerCast):
    """Narrow an integer by dropping its high bits."""

    growth = -1


@arith.op("index_cast")
class IndexCast(IntegerCast):
    """Convert a signed integer to or from an index."""


@arith.op("index_castui")
class IndexCastUI(IntegerCast):
    """Convert an unsigned integer to or from an index."""


@arith.op("extf")
class ExtF(Cast):
    """Widen a float, exactly."""

    growth = 1


@arith.op("truncf")
class TruncF(Cast):
    """Narrow a float, rounding to the nearest."""

    growth = -1

    def undoes(self, inner: Cast) -> bool:
        return isinstance(inner, ExtF)


@arith.op("sitofp")
class SIToFP(Cast):
    """Convert a signed integer to the nearest float."""

    accepts = INTEGERS


@arith.op("uitofp")
class UIToFP(Cast):
    """Convert an unsigned integer to the nearest float."""

    accepts = INTEGERS


@arith.op("fptosi")
class FPToSI(Cast):
    """Truncate a float to a signed integer. NaN gives 0, and what does not fit saturates."""

    gives = INTEGERS


@arith.op("fptoui")
class FPToUI(Cast):
    """Truncate a float to an unsigned integer. NaN gives 0, and what does not fit saturates."""

    gives = INTEGERS


@arith.op("bitcast")
class Bitcast(Cast):
    """Read the same bits as another type."""

    accepts = gives = INTEGERS + FLOATS
    growth = 0

    def undoes(self, inner: Cast) -> bool:
        return isinstance(inner, Bitcast)

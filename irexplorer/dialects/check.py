"""`check`: what a test expects of the values that it computes. `irx check` runs such tests."""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar

from irexplorer.ir import (
    Attr,
    DenseElements,
    Dialect,
    FloatAttr,
    FloatType,
    IntegerType,
    Op,
    Operand,
    Parser,
    Printer,
    TensorType,
    TypedAttr,
    check_types,
    directive,
    f32,
    scalar_attr,
)
from irexplorer.ir.attributes import format_scalar

check = Dialect("check")


class Expectation(Op):
    """A claim about its operands."""


class Truth(Expectation):
    """Expects integers to be zero, or not to be."""

    syntax = "($operand) : type($operand)"
    wanted: ClassVar[bool] = True


@check.op("expect_true")
class ExpectTrue(Truth):
    """Expect an integer not to be zero."""

    operand: Operand[IntegerType]


@check.op("expect_false")
class ExpectFalse(Truth):
    """Expect an integer to be zero."""

    operand: Operand[IntegerType]
    wanted = False


@check.op("expect_all_true")
class ExpectAllTrue(Truth):
    """Expect no element of a tensor of integers to be zero."""

    operand: Operand[TensorType]

    def verify(self) -> None:
        if not isinstance(self.operand.type.element, IntegerType):
            raise self.error(f"{self.name} needs integers, not {self.operand.type}")


class Comparison(Expectation):
    """Expects a tensor to have the shape and the elements of another."""

    lhs: Operand[TensorType]


class WithTensor(Comparison):
    rhs: Operand[TensorType]

    def verify(self) -> None:
        check_types(self, [self.rhs], [self.lhs.type], "the expected tensor")


class WithConstant(Comparison):
    value: Attr[DenseElements]

    def verify(self) -> None:
        if self.value.type is not self.lhs.type:
            raise self.error(f"a {self.lhs.type} cannot be compared with a {self.value.type}")


def _parse_tolerance(parser: Parser) -> Sequence[TypedAttr]:
    return [scalar_attr(parser.checked(parser.attribute, FloatAttr, "a float, such as 1.0e-4").value, f32)]


def _print_tolerance(out: Printer, tolerance: FloatAttr) -> None:
    out.write(format_scalar(tolerance.array, tolerance.type))


directive("tolerance", _parse_tolerance, _print_tolerance)

_TOLERANCES = "{?, atol custom<tolerance>($atol)?}{?, rtol custom<tolerance>($rtol)?}"


class Approximate(Comparison):
    """Lets each element be off by `atol + rtol * |expected|`."""

    atol: Attr[FloatAttr | None]
    rtol: Attr[FloatAttr | None]

    @property
    def tolerances(self) -> tuple[float, float]:
        """The absolute one, then the relative one."""
        return 1e-4 if self.atol is None else self.atol.value, 0.0 if self.rtol is None else self.rtol.value

    def verify(self) -> None:
        super().verify()
        if not isinstance(self.lhs.type.element, FloatType):
            raise self.error(
                f"{self.name} needs floats, not {self.lhs.type}",
                remedy=f"use {self.name.replace('almost_', '')}",
            )


@check.op("expect_eq")
class ExpectEq(WithTensor):
    """Expect two tensors to be the same. A NaN equals any NaN, and -0 does not equal 0."""

    syntax = "($lhs, $rhs) : type($lhs, $rhs)"


@check.op("expect_eq_const")
class ExpectEqConst(WithConstant):
    """Expect a tensor to be the same as a constant."""

    syntax = "($lhs, $value) : type($lhs)"


@check.op("expect_almost_eq")
class ExpectAlmostEq(Approximate, WithTensor):
    """Expect each element to be within `atol + rtol * |rhs|` of `rhs`. They default to 1e-4 and 0."""

    syntax = f"($lhs, $rhs{_TOLERANCES}) : type($lhs, $rhs)"


@check.op("expect_almost_eq_const")
class ExpectAlmostEqConst(Approximate, WithConstant):
    """Expect each element to be within `atol + rtol * |value|` of a constant."""

    syntax = f"($lhs, $value{_TOLERANCES}) : type($lhs)"

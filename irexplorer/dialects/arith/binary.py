"""Arithmetic on integers and floats. Integers wrap around; floats follow IEEE 754."""

import math

from irexplorer.dialects.arith.constants import arith, constant
from irexplorer.dialects.scalar_ops import INTEGERS, Binary, Unary, splat_value, typed_attr
from irexplorer.ir import Builder, Commutative, Type, TypedAttr, Value, element_type, scalar_attr
from irexplorer.rewrite import Declined, Outcome, canonical


class IntegerBinary(Binary):
    accepts = INTEGERS


class IntegerDivision(IntegerBinary):
    """MLIR lets it trap on a divisor of zero, though ours gives a result."""


@arith.op("addi", traits=[Commutative])
class AddI(IntegerBinary):
    """Add two integers."""

    neutral = 0


@arith.op("subi")
class SubI(IntegerBinary):
    """Subtract one integer from another."""

    neutral = 0


@arith.op("muli", traits=[Commutative])
class MulI(IntegerBinary):
    """Multiply two integers."""

    neutral = 1

    def simplify(self) -> Value | TypedAttr | None:
        return self.rhs if splat_value(self.rhs) == 0 else super().simplify()


@arith.op("divsi")
class DivSI(IntegerDivision):
    """Divide signed integers, rounding towards zero. Division by zero gives -1."""

    neutral = 1


@arith.op("divui")
class DivUI(IntegerDivision):
    """Divide unsigned integers, rounding down. Division by zero gives the largest value."""

    neutral = 1


@arith.op("floordivsi")
class FloorDivSI(IntegerDivision):
    """Divide signed integers, rounding down."""

    neutral = 1


@arith.op("ceildivsi")
class CeilDivSI(IntegerDivision):
    """Divide signed integers, rounding up."""

    neutral = 1


@arith.op("ceildivui")
class CeilDivUI(IntegerDivision):
    """Divide unsigned integers, rounding up."""

    neutral = 1


@arith.op("remsi")
class RemSI(IntegerDivision):
    """The remainder of a signed division, with the sign of the dividend."""


@arith.op("remui")
class RemUI(IntegerDivision):
    """The remainder of an unsigned division."""


@arith.op("andi", traits=[Commutative])
class AndI(IntegerBinary):
    """Bitwise and."""

    neutral = -1


@arith.op("ori", traits=[Commutative])
class OrI(IntegerBinary):
    """Bitwise or."""

    neutral = 0


@arith.op("xori", traits=[Commutative])
class XOrI(IntegerBinary):
    """Bitwise exclusive or."""

    neutral = 0


@arith.op("shli")
class ShLI(IntegerBinary):
    """Shift left. A shift by the width or more gives 0."""

    neutral = 0


@arith.op("shrui")
class ShRUI(IntegerBinary):
    """Shift right, bringing in zeros."""

    neutral = 0


@arith.op("shrsi")
class ShRSI(IntegerBinary):
    """Shift right, bringing in copies of the sign bit."""

    neutral = 0


@arith.op("maxsi", traits=[Commutative])
class MaxSI(IntegerBinary):
    """The larger of two signed integers."""

    @classmethod
    def neutral_attr(cls, type_: Type) -> TypedAttr:
        return typed_attr(-(1 << (element_type(type_).width - 1)), type_)


@arith.op("minsi", traits=[Commutative])
class MinSI(IntegerBinary):
    """The smaller of two signed integers."""

    @classmethod
    def neutral_attr(cls, type_: Type) -> TypedAttr:
        return typed_attr((1 << (element_type(type_).width - 1)) - 1, type_)


@arith.op("maxui", traits=[Commutative])
class MaxUI(IntegerBinary):
    """The larger of two unsigned integers."""

    neutral = 0


@arith.op("minui", traits=[Commutative])
class MinUI(IntegerBinary):
    """The smaller of two unsigned integers."""

    neutral = -1


@arith.op("addf", traits=[Commutative])
class AddF(Binary):
    """Add two floats."""

    neutral = -0.0  # Not 0.0, since -0.0 + 0.0 is 0.0.


@arith.op("subf")
class SubF(Binary):
    """Subtract one float from another."""

    neutral = 0.0


@arith.op("mulf", traits=[Commutative])
class MulF(Binary):
    """Multiply two floats."""

    neutral = 1.0


@arith.op("divf")
class DivF(Binary):
    """Divide one float by another."""

    neutral = 1.0


@arith.op("remf")
class RemF(Binary):
    """The remainder of a division of floats, with the sign of the dividend."""


@arith.op("maximumf", traits=[Commutative])
class MaximumF(Binary):
    """The larger of two floats. NaN wins, and -0 is less than +0."""

    neutral = -math.inf


@arith.op("minimumf", traits=[Commutative])
class MinimumF(Binary):
    """The smaller of two floats. NaN wins, and -0 is less than +0."""

    neutral = math.inf


@arith.op("maxnumf", traits=[Commutative])
class MaxNumF(Binary):
    """The larger of two floats. NaN loses."""

    neutral = math.nan


@arith.op("minnumf", traits=[Commutative])
class MinNumF(Binary):
    """The smaller of two floats. NaN loses."""

    neutral = math.nan


@arith.op("negf")
class NegF(Unary):
    """Flip the sign of a float."""


@canonical
def constant_to_the_right(op: Binary, build: Builder) -> Outcome:
    """Write `c + x` as `x + c`, so that other rules have only one form to look for."""
    if Commutative not in op.traits or op.lhs.constant is None or op.rhs.constant is not None:
        return Declined("the operands are in order")
    op.set_operands([op.rhs, op.lhs])
    return op


@canonical
def multiply_by_reciprocal(op: DivF, build: Builder) -> Outcome:
    """Replace `x / c` with the cheaper `x * (1 / c)` when both give the same bits."""
    divisor = splat_value(op.rhs)
    if divisor is None:
        return Declined("the divisor is not known until run time")
    element = element_type(op.rhs.type)
    is_power_of_two = abs(math.frexp(float(divisor))[0]) == 0.5
    if not is_power_of_two or float(scalar_attr(1 / float(divisor), element).array) * float(divisor) != 1:
        return Declined("1 / {} has no exact {} value, so results could change", divisor, element)
    return build(MulF(op.lhs, constant(build, 1 / float(divisor), op.rhs.type)))

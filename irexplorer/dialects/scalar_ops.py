"""What the ops of `arith` and `math` have in common: their shapes, their checks and their folding."""

from __future__ import annotations

from typing import Any, ClassVar

from irexplorer.dialects import scalars
from irexplorer.ir import (
    DenseElements,
    Elementwise,
    FloatType,
    IndexType,
    IntegerType,
    Op,
    Operand,
    Pure,
    Result,
    ShapedType,
    Type,
    TypedAttr,
    Value,
    element_type,
    scalar_attr,
)

INTEGERS = (IntegerType, IndexType)
FLOATS = (FloatType,)

# Folding a larger tensor would hold a second copy of it in memory.
_LARGEST_FOLDED = 1024


def splat_value(value: Value) -> Any:
    """The NumPy scalar that a constant holds in every element, or `None`."""
    held = value.constant
    if isinstance(held, DenseElements):
        return held.splat
    return None if held is None else held.array


def typed_attr(value: Any, type_: Type) -> TypedAttr:
    """A number or array as a constant of a scalar, vector or tensor type."""
    if isinstance(type_, ShapedType):
        is_number = isinstance(value, int | float | complex)
        return DenseElements(type_, scalar_attr(value, type_.element).array if is_number else value)
    return scalar_attr(value, type_)  # type: ignore[call-overload, no-any-return]


class ElementOp(Op):
    """An op on scalars that also applies to each element of vectors or tensors."""

    traits = frozenset({Pure, Elementwise})


class ScalarOp(ElementOp):
    """An op whose meaning is a row of `dialects.scalars`."""

    accepts: ClassVar[tuple[type[Type], ...]] = FLOATS
    """The classes of element that its operands may have."""

    def verify(self) -> None:
        first = self.operands[0].type
        if any(operand.type is not first for operand in self.operands):
            raise self.error(f"the operands of {self.name} must all have the same type")
        self.check_element(first, self.accepts)

    def check_element(self, type_: Type, kinds: tuple[type[Type], ...]) -> None:
        element = element_type(type_)
        has_sign = isinstance(element, IntegerType) and element.sign
        if has_sign or not isinstance(element, kinds):
            names = {FloatType: "floats", IntegerType: "signless integers"}
            wanted = " or ".join(name for kind, name in names.items() if kind in kinds)
            raise self.error(f"{self.name} needs {wanted} here, not {type_}")

    def infer_type(self) -> Type | None:
        return self.operands[0].type  # type: ignore[no-any-return]

    def fold(self) -> Value | TypedAttr | None:
        type_ = self.result.type
        constants = [operand.constant for operand in self.operands]
        if None in constants:
            return self.simplify()
        values = [splat_value(operand) for operand in self.operands]
        if any(value is None for value in values):
            if type_.size > _LARGEST_FOLDED:
                return None
            values = [constant.array for constant in constants if constant]
        return typed_attr(scalars.evaluate(self, *values), type_)

    def simplify(self) -> Value | TypedAttr | None:
        """Like `fold`, for when not every operand is a constant."""
        return None


class Unary(ScalarOp):
    operand: Operand
    result: Result
    syntax = "$operand hints : type($operand, $result)"


class Binary(ScalarOp):
    lhs: Operand
    rhs: Operand
    result: Result
    syntax = "$lhs, $rhs hints : type($lhs, $rhs, $result)"
    neutral: ClassVar[float | None] = None
    """The right operand with which the op gives its left one, bit for bit."""

    @classmethod
    def neutral_attr(cls, type_: Type) -> TypedAttr | None:
        return None if cls.neutral is None else typed_attr(cls.neutral, type_)

    def simplify(self) -> Value | TypedAttr | None:
        held = self.rhs.constant
        return self.lhs if held is not None and held == self.neutral_attr(held.type) else None

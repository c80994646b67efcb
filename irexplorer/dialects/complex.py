"""`complex`: arithmetic on complex numbers. Like those of `arith`, its ops also work on whole tensors.

No back end knows them: `irexplorer-split-complex` spells each out on a real and an imaginary part.
"""

from __future__ import annotations

from typing import ClassVar

from irexplorer.dialects.scalar_ops import ElementOp
from irexplorer.ir import (
    Attr,
    ComplexAttr,
    ComplexType,
    Dialect,
    FloatAttr,
    Op,
    Operand,
    Pure,
    Result,
    Type,
    TypedAttr,
    Value,
    check_types,
    element_type,
    f32,
    f64,
    i1,
    like,
)
from irexplorer.ir.types import part_type

complex_dialect = Dialect("complex")


@complex_dialect.op("constant", traits=[Pure])
class ConstantOp(Op):
    """A complex number that is known at compile time, as `[real, imaginary]`."""

    value: Attr[tuple[FloatAttr, ...]]
    result: Result[ComplexType]
    syntax = "$value : type($result)"

    def verify(self) -> None:
        if [part.type for part in self.value] != [self.result.type.part] * 2:
            raise self.error(f"a {self.result.type} is made of two values of type {self.result.type.part}")

    def fold(self) -> TypedAttr:
        return ComplexAttr(*self.value)


class ComplexOp(ElementOp):
    """An op on complex numbers, or one that makes them."""

    def infer_type(self) -> Type:
        first: Type = self.operands[0].type
        check_types(self, self.operands, [first] * len(self.operands), "the operands")
        if not isinstance(element_type(first), ComplexType):
            raise self.error(f"{self.name} needs complex numbers here, not {first}")
        return first


@complex_dialect.op("create")
class Create(ComplexOp):
    """The complex number with this real and this imaginary part."""

    real: Operand
    imaginary: Operand
    result: Result
    syntax = "$real, $imaginary : type($result)"

    def infer_type(self) -> Type:
        check_types(self, [self.imaginary], [self.real], "both parts")
        if (part := element_type(self.real.type)) not in (f32, f64):
            raise self.error(f"{self.name} makes complex numbers of f32 or f64, not of {part}")
        return like(self.real.type, ComplexType(part))  # type: ignore[no-any-return]


class Unary(ComplexOp):
    operand: Operand
    result: Result
    syntax = "$operand hints : type($operand)"


class Binary(ComplexOp):
    lhs: Operand
    rhs: Operand
    result: Result
    syntax = "$lhs, $rhs hints : type($lhs, $rhs)"


class Measure(Unary):
    """An op that gives a float."""

    def infer_type(self) -> Type:
        return part_type(super().infer_type())


class Part(Measure):
    position: ClassVar[int]

    def fold(self) -> Value | TypedAttr | None:
        maker, held = self.operand.owner, self.operand.constant
        if isinstance(held, ComplexAttr):
            return (held.real, held.imaginary)[self.position]
        return maker.operands[self.position] if isinstance(maker, Create) else None


class Comparison(Binary):
    def infer_type(self) -> Type:
        return like(super().infer_type(), i1)  # type: ignore[no-any-return]


@complex_dialect.op("re")
class Re(Part):
    """The real part."""

    position = 0


@complex_dialect.op("im")
class Im(Part):
    """The imaginary part."""

    position = 1


@complex_dialect.op("abs")
class Abs(Measure):
    """The distance from 0."""


@complex_dialect.op("angle")
class Angle(Measure):
    """The angle from the positive real axis, between -π and π."""


@complex_dialect.op("eq")
class Equal(Comparison):
    """Whether both parts are equal."""


@complex_dialect.op("neq")
class NotEqual(Comparison):
    """Whether either part differs, or is NaN."""


@complex_dialect.op("add")
class Add(Binary):
    """The sum of two complex numbers."""


@complex_dialect.op("sub")
class Sub(Binary):
    """The difference of two complex numbers."""


@complex_dialect.op("mul")
class Mul(Binary):
    """The product of two complex numbers."""


@complex_dialect.op("div")
class Div(Binary):
    """The quotient of two complex numbers."""


@complex_dialect.op("pow")
class Pow(Binary):
    """`exp(rhs * log(lhs))`."""


@complex_dialect.op("atan2")
class Atan2(Binary):
    """`-i * log((x + i * y) / sqrt(x * x + y * y))`, where y is the first operand."""


@complex_dialect.op("neg")
class Neg(Unary):
    """Flip the signs of both parts."""


@complex_dialect.op("conj")
class Conj(Unary):
    """Flip the sign of the imaginary part."""


@complex_dialect.op("sign")
class Sign(Unary):
    """The operand divided by its distance from 0. Zero stays as it is."""


@complex_dialect.op("sqrt")
class Sqrt(Unary):
    """The square root whose real part is not negative."""


@complex_dialect.op("rsqrt")
class Rsqrt(Unary):
    """One over the square root."""


@complex_dialect.op("exp")
class Exp(Unary):
    """e to the power of the operand."""


@complex_dialect.op("expm1")
class ExpM1(Unary):
    """`exp(z) - 1`, accurate near 0."""


@complex_dialect.op("log")
class Log(Unary):
    """The natural logarithm whose imaginary part lies between -π and π."""


@complex_dialect.op("log1p")
class Log1p(Unary):
    """`log(1 + z)`, accurate near 0."""


@complex_dialect.op("sin")
class Sin(Unary):
    """The sine."""


@complex_dialect.op("cos")
class Cos(Unary):
    """The cosine."""


@complex_dialect.op("tan")
class Tan(Unary):
    """The tangent."""


@complex_dialect.op("tanh")
class Tanh(Unary):
    """The hyperbolic tangent."""

"""`math`: the functions of a C math library, on scalars or on each element of a shape."""

from irexplorer.dialects.scalar_ops import FLOATS, INTEGERS, Binary, ScalarOp, Unary
from irexplorer.ir import Dialect, Operand, Result, Type, element_type, i1, like

math = Dialect("math")


@math.op("absf")
class AbsF(Unary):
    """A float without its sign."""


@math.op("copysign")
class CopySign(Binary):
    """The size of the first operand with the sign of the second."""


@math.op("floor")
class Floor(Unary):
    """Round down."""


@math.op("ceil")
class Ceil(Unary):
    """Round up."""


@math.op("trunc")
class Trunc(Unary):
    """Round towards zero."""


@math.op("round")
class Round(Unary):
    """Round to the nearest whole number, and halves away from zero."""


@math.op("roundeven")
class RoundEven(Unary):
    """Round to the nearest whole number, and halves to the even one."""


@math.op("sqrt")
class Sqrt(Unary):
    """The square root."""


@math.op("rsqrt")
class Rsqrt(Unary):
    """One over the square root."""


@math.op("cbrt")
class Cbrt(Unary):
    """The cube root."""


@math.op("fma")
class Fma(ScalarOp):
    """`a * b + c` in one instruction, rounded once, on hardware that has it."""

    a: Operand
    b: Operand
    c: Operand
    result: Result
    syntax = "$a, $b, $c hints : type($a, $b, $c, $result)"


@math.op("exp")
class Exp(Unary):
    """e to the power of the operand."""


@math.op("exp2")
class Exp2(Unary):
    """2 to the power of the operand."""


@math.op("expm1")
class ExpM1(Unary):
    """`exp(x) - 1`, accurate near 0."""


@math.op("log")
class Log(Unary):
    """The natural logarithm."""


@math.op("log2")
class Log2(Unary):
    """The logarithm to base 2."""


@math.op("log10")
class Log10(Unary):
    """The logarithm to base 10."""


@math.op("log1p")
class Log1p(Unary):
    """`log(1 + x)`, accurate near 0."""


@math.op("powf")
class PowF(Binary):
    """One float to the power of another."""


@math.op("sin")
class Sin(Unary):
    """The sine."""


@math.op("cos")
class Cos(Unary):
    """The cosine."""


@math.op("tan")
class Tan(Unary):
    """The tangent."""


@math.op("asin")
class Asin(Unary):
    """The inverse sine."""


@math.op("acos")
class Acos(Unary):
    """The inverse cosine."""


@math.op("atan")
class Atan(Unary):
    """The inverse tangent."""


@math.op("atan2")
class Atan2(Binary):
    """The angle of the point whose y is the first operand and whose x is the second."""


@math.op("sinh")
class Sinh(Unary):
    """The hyperbolic sine."""


@math.op("cosh")
class Cosh(Unary):
    """The hyperbolic cosine."""


@math.op("tanh")
class Tanh(Unary):
    """The hyperbolic tangent."""


@math.op("asinh")
class Asinh(Unary):
    """The inverse hyperbolic sine."""


@math.op("acosh")
class Acosh(Unary):
    """The inverse hyperbolic cosine."""


@math.op("atanh")
class Atanh(Unary):
    """The inverse hyperbolic tangent."""


@math.op("erf")
class Erf(Unary):
    """The error function."""


@math.op("erfc")
class Erfc(Unary):
    """`1 - erf(x)`, accurate for large x."""


@math.op("absi")
class AbsI(Unary):
    """A signed integer without its sign."""

    accepts = INTEGERS


@math.op("ctpop")
class CtPop(Unary):
    """The number of bits that are set."""

    accepts = INTEGERS


@math.op("ctlz")
class CtLz(Unary):
    """The number of zeros above the highest set bit."""

    accepts = INTEGERS


@math.op("ipowi")
class IPowI(Binary):
    """One signed integer to the power of another."""

    accepts = INTEGERS


@math.op("cttz")
class CtTz(Unary):
    """The number of zeros below the lowest set bit."""

    accepts = INTEGERS


@math.op("fpowi")
class FPowI(ScalarOp):
    """A float to the power of a signed integer."""

    base: Operand
    exponent: Operand
    result: Result
    syntax = "$base, $exponent hints : type($base, $result), type($exponent)"

    def verify(self) -> None:
        self.check_element(self.base.type, FLOATS)
        self.check_element(self.exponent.type, INTEGERS)
        if like(self.base.type, element_type(self.exponent.type)) is not self.exponent.type:
            raise self.error("the base and the exponent must have the same shape")


@math.op("clampf")
class ClampF(ScalarOp):
    """The float from `low` to `high` that is nearest to the operand."""

    operand: Operand
    low: Operand
    high: Operand
    result: Result
    syntax = "$operand to [$low, $high] hints : type($operand, $low, $high, $result)"


class Classification(ScalarOp):
    """Tells whether a float is of some class."""

    operand: Operand
    result: Result
    syntax = "$operand hints : type($operand)"

    def infer_type(self) -> Type:
        return like(self.operand.type, i1)  # type: ignore[no-any-return]


@math.op("isnan")
class IsNaN(Classification):
    """Whether a float is a NaN."""


@math.op("isinf")
class IsInf(Classification):
    """Whether a float is infinite."""


@math.op("isfinite")
class IsFinite(Classification):
    """Whether a float is neither infinite nor a NaN."""

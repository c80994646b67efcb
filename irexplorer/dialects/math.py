"""`math`: the functions of a C math library, on scalars or on each element of a shape."""

from irexplorer.dialects.scalar_ops import INTEGERS, Binary, ScalarOp, Unary
from irexplorer.ir import Dialect, Operand, Result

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

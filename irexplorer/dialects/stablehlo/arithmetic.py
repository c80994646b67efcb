"""StableHLO's arithmetic, logic and math functions. Unless one says otherwise, it takes floats only."""

from irexplorer.dialects.stablehlo.base import Kind, stablehlo
from irexplorer.dialects.stablehlo.pointwise import Binary, Unary
from irexplorer.ir import TensorType
from irexplorer.ir.types import part_type


@stablehlo.op("add")
class Add(Binary):
    """Add. Integers wrap around; for booleans this is `or`."""

    accepts = Kind.ANY


@stablehlo.op("subtract")
class Subtract(Binary):
    """Subtract. Integers wrap around."""

    accepts = Kind.NUMBER | Kind.COMPLEX


@stablehlo.op("multiply")
class Multiply(Binary):
    """Multiply. Integers wrap around; for booleans this is `and`."""

    accepts = Kind.ANY


@stablehlo.op("divide")
class Divide(Binary):
    """Divide. Integers round towards zero, and division by zero sets every bit."""

    accepts = Kind.NUMBER | Kind.COMPLEX


@stablehlo.op("remainder")
class Remainder(Binary):
    """The remainder of a division, with the sign of the dividend."""

    accepts = Kind.NUMBER


@stablehlo.op("maximum")
class Maximum(Binary):
    """The larger of two elements. NaN wins, and -0 is less than +0."""

    accepts = Kind.ANY


@stablehlo.op("minimum")
class Minimum(Binary):
    """The smaller of two elements. NaN wins, and -0 is less than +0."""

    accepts = Kind.ANY


@stablehlo.op("power")
class Power(Binary):
    """The first operand to the power of the second."""

    accepts = Kind.NUMBER | Kind.COMPLEX


@stablehlo.op("atan2")
class Atan2(Binary):
    """The angle of the point whose y is the first operand and whose x is the second."""

    accepts = Kind.INEXACT


@stablehlo.op("and")
class And(Binary):
    """Logical or bitwise and."""

    accepts = Kind.BITS


@stablehlo.op("or")
class Or(Binary):
    """Logical or bitwise or."""

    accepts = Kind.BITS


@stablehlo.op("xor")
class Xor(Binary):
    """Logical or bitwise exclusive or."""

    accepts = Kind.BITS


@stablehlo.op("not")
class Not(Unary):
    """Flip every bit."""

    accepts = Kind.BITS


@stablehlo.op("shift_left")
class ShiftLeft(Binary):
    """Shift left. A shift by the width or more gives 0."""

    accepts = Kind.INTEGER


@stablehlo.op("shift_right_logical")
class ShiftRightLogical(Binary):
    """Shift right, bringing in zeros."""

    accepts = Kind.INTEGER


@stablehlo.op("shift_right_arithmetic")
class ShiftRightArithmetic(Binary):
    """Shift right, bringing in copies of the top bit."""

    accepts = Kind.INTEGER


@stablehlo.op("popcnt")
class Popcnt(Unary):
    """The number of bits that are set."""

    accepts = Kind.INTEGER


@stablehlo.op("count_leading_zeros")
class CountLeadingZeros(Unary):
    """The number of zeros above the highest set bit."""

    accepts = Kind.INTEGER


@stablehlo.op("negate")
class Negate(Unary):
    """Flip the sign. Integers wrap around."""

    accepts = Kind.NUMBER | Kind.COMPLEX


@stablehlo.op("abs")
class Abs(Unary):
    """Drop the sign. A complex number gives its distance from 0."""

    accepts = Kind.SIGNED | Kind.INEXACT

    def infer_type(self) -> TensorType:
        return part_type(super().infer_type())


@stablehlo.op("sign")
class Sign(Unary):
    """-1 for a negative element and 1 for a positive one. Zeros and NaN stay; a complex z gives z / |z|."""

    accepts = Kind.SIGNED | Kind.INEXACT


@stablehlo.op("floor")
class Floor(Unary):
    """Round down."""


@stablehlo.op("ceil")
class Ceil(Unary):
    """Round up."""


@stablehlo.op("round_nearest_afz")
class RoundNearestAfz(Unary):
    """Round to the nearest whole number, and halves away from zero."""


@stablehlo.op("round_nearest_even")
class RoundNearestEven(Unary):
    """Round to the nearest whole number, and halves to the even one."""


@stablehlo.op("sqrt")
class Sqrt(Unary):
    """The square root."""

    accepts = Kind.INEXACT


@stablehlo.op("rsqrt")
class Rsqrt(Unary):
    """One over the square root."""

    accepts = Kind.INEXACT


@stablehlo.op("cbrt")
class Cbrt(Unary):
    """The cube root."""

    accepts = Kind.INEXACT


@stablehlo.op("exponential")
class Exponential(Unary):
    """e to the power of the operand."""

    accepts = Kind.INEXACT


@stablehlo.op("exponential_minus_one")
class ExponentialMinusOne(Unary):
    """`exp(x) - 1`, accurate near 0."""

    accepts = Kind.INEXACT


@stablehlo.op("log")
class Log(Unary):
    """The natural logarithm."""

    accepts = Kind.INEXACT


@stablehlo.op("log_plus_one")
class LogPlusOne(Unary):
    """`log(1 + x)`, accurate near 0."""

    accepts = Kind.INEXACT


@stablehlo.op("logistic")
class Logistic(Unary):
    """The sigmoid, `1 / (1 + exp(-x))`."""

    accepts = Kind.INEXACT


@stablehlo.op("sine")
class Sine(Unary):
    """The sine."""

    accepts = Kind.INEXACT


@stablehlo.op("cosine")
class Cosine(Unary):
    """The cosine."""

    accepts = Kind.INEXACT


@stablehlo.op("tan")
class Tan(Unary):
    """The tangent."""

    accepts = Kind.INEXACT


@stablehlo.op("tanh")
class Tanh(Unary):
    """The hyperbolic tangent."""

    accepts = Kind.INEXACT

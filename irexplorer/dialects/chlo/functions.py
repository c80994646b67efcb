"""CHLO's element-wise functions, and `top_k`."""

from irexplorer.dialects.stablehlo import Binary, Derived, Kind, TensorOp, Unary
from irexplorer.ir import DYNAMIC, Attr, Dialect, FunctionType, Operand, Parser, Result, TensorType, i1, i32

chlo = Dialect("chlo")


class Function(Unary):
    @classmethod
    def parse_signature(cls, parser: Parser, count: int) -> FunctionType:
        operand = parser.type()
        parser.expect("->")
        return FunctionType((operand,), (parser.type(),))

    def format_signature(self) -> str:
        return f"{self.operand.type} -> {self.result.type}"


@chlo.op("erf")
class Erf(Function):
    """The error function."""


@chlo.op("erfc")
class Erfc(Function):
    """`1 - erf(x)`, accurate for large x."""


@chlo.op("tan")
class Tan(Function):
    """The tangent."""

    accepts = Kind.INEXACT


@chlo.op("asin")
class Asin(Function):
    """The inverse sine."""

    accepts = Kind.INEXACT


@chlo.op("acos")
class Acos(Function):
    """The inverse cosine."""

    accepts = Kind.INEXACT


@chlo.op("atan")
class Atan(Function):
    """The inverse tangent."""

    accepts = Kind.INEXACT


@chlo.op("sinh")
class Sinh(Function):
    """The hyperbolic sine."""

    accepts = Kind.INEXACT


@chlo.op("cosh")
class Cosh(Function):
    """The hyperbolic cosine."""

    accepts = Kind.INEXACT


@chlo.op("asinh")
class Asinh(Function):
    """The inverse hyperbolic sine."""

    accepts = Kind.INEXACT


@chlo.op("acosh")
class Acosh(Function):
    """The inverse hyperbolic cosine."""

    accepts = Kind.INEXACT


@chlo.op("atanh")
class Atanh(Function):
    """The inverse hyperbolic tangent."""

    accepts = Kind.INEXACT


@chlo.op("square")
class Square(Function):
    """The operand times itself."""

    accepts = Kind.INEXACT


@chlo.op("conj")
class Conj(Function):
    """Flip the sign of the imaginary part. A float stays as it is."""

    accepts = Kind.INEXACT


@chlo.op("erf_inv")
class ErfInv(Function):
    """The inverse of the error function."""


@chlo.op("lgamma")
class Lgamma(Function):
    """The logarithm of the size of the gamma function."""


@chlo.op("digamma")
class Digamma(Function):
    """The derivative of `lgamma`. It is NaN at the poles."""


@chlo.op("bessel_i1e")
class BesselI1e(Function):
    """The modified Bessel function of order 1, times `exp(-|x|)`."""


class InfinityTest(Function):
    def infer_type(self) -> TensorType:
        return super().infer_type().with_element(i1)


@chlo.op("is_inf")
class IsInf(InfinityTest):
    """Whether a float is an infinity."""


@chlo.op("is_pos_inf")
class IsPosInf(InfinityTest):
    """Whether a float is the positive infinity."""


@chlo.op("is_neg_inf")
class IsNegInf(InfinityTest):
    """Whether a float is the negative infinity."""


class BinaryFunction(Binary):
    @classmethod
    def parse_signature(cls, parser: Parser, count: int) -> FunctionType:
        operands = tuple(parser.types())
        parser.expect("->")
        return FunctionType(operands, (parser.type(),))

    def format_signature(self) -> str:
        return f"{self.lhs.type}, {self.rhs.type} -> {self.result.type}"


@chlo.op("next_after")
class NextAfter(BinaryFunction):
    """The float next to the first operand, in the direction of the second."""


@chlo.op("zeta")
class Zeta(BinaryFunction):
    """Hurwitz's zeta function of x and q: the sum of `(q + k) ** -x` for k = 0, 1, 2, ..."""


@chlo.op("polygamma")
class Polygamma(BinaryFunction):
    """The n-th derivative of `digamma` at x. The first operand is n."""


@chlo.op("mulhi")
class MultiplyHigh(BinaryFunction):
    """The upper half of the product of two integers."""

    accepts = Kind.INTEGER


@chlo.op("top_k")
class TopK(TensorOp, Derived):
    """The `k` largest elements along the last axis, largest first, and their positions."""

    operand: Operand[TensorType]
    k: Attr[int]
    values: Result[TensorType]
    indices: Result[TensorType]
    syntax = "($operand, k = $k) : type($operand) -> (type($values), type($indices))"

    def infer_type(self) -> list[TensorType]:
        source = self.operand.type
        if Kind.of(source.element) is Kind.COMPLEX:
            raise self.error(f"{self.name} needs elements that have a total order, not {source.element}")
        if not source.rank or self.k < 0 or DYNAMIC != source.shape[-1] < self.k:
            raise self.error(f"the last axis of {source} does not have {self.k} elements to pick")
        values = source.with_shape([*source.shape[:-1], self.k])
        return [values, values.with_element(i32)]

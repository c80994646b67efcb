"""`chlo`: functions that front ends use and StableHLO lacks."""

from irexplorer.dialects.stablehlo import Kind, TensorOp, Unary
from irexplorer.ir import DYNAMIC, Attr, Dialect, FunctionType, Operand, Parser, Result, TensorType, i32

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


@chlo.op("top_k")
class TopK(TensorOp):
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

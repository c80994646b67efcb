"""StableHLO's ops that put complex numbers together and take them apart, and the Fourier transform."""

from __future__ import annotations

from irexplorer.dialects.stablehlo.base import Kind, Shape, TensorOp, format_shape, signature_of, stablehlo
from irexplorer.dialects.stablehlo.pointwise import Binary, Unary
from irexplorer.ir import (
    Attr,
    ComplexType,
    FunctionType,
    Keyword,
    Op,
    Operand,
    Parser,
    Result,
    ScalarType,
    TensorType,
    attribute,
    f32,
    f64,
)
from irexplorer.ir.types import part_type, shapes_may_agree


@stablehlo.op("complex")
class Complex(Binary):
    """The complex number with this real and this imaginary part."""

    def infer_type(self) -> TensorType:
        parts = super().infer_type()
        return parts.with_element(_complex_of(self, parts.element))

    @classmethod
    def parse_signature(cls, parser: Parser, count: int) -> FunctionType:
        if parser.peek("("):
            return parser.function_type()
        result = parser.type()
        return FunctionType((part_type(result),) * count, (result,))

    def format_signature(self) -> str:
        is_plain = self.lhs.type is self.rhs.type is part_type(self.result.type)
        return str(self.result.type if is_plain else signature_of(self))


class Part(Unary):
    accepts = Kind.INEXACT

    def infer_type(self) -> TensorType:
        return part_type(super().infer_type())


@stablehlo.op("real")
class Real(Part):
    """The real part. That of a float is the float itself."""


@stablehlo.op("imag")
class Imag(Part):
    """The imaginary part. That of a float is 0."""


class FftKind(Keyword):
    """`RFFT` takes floats, and gives the half of the spectrum that the other half mirrors. `I` undoes."""

    FFT = "FFT"
    IFFT = "IFFT"
    RFFT = "RFFT"
    IRFFT = "IRFFT"

    def format_generic(self) -> str:
        return f"#stablehlo<fft_type {self}>"


@stablehlo.op("fft")
class Fft(TensorOp):
    """The discrete Fourier transform along the last one to three axes. An inverse divides by the lengths."""

    operand: Operand[TensorType]
    kind: Attr[FftKind] = attribute(key="fft_type")
    lengths: Attr[Shape] = attribute(key="fft_length")
    result: Result[TensorType]
    syntax = "$operand, type = $kind, length = $lengths : functional-type"

    @property
    def is_inverse(self) -> bool:
        return self.kind in (FftKind.IFFT, FftKind.IRFFT)

    @property
    def operand_sizes(self) -> Shape:
        """The sizes of the axes that are transformed."""
        return _halved(self.lengths) if self.kind is FftKind.IRFFT else self.lengths

    @property
    def result_sizes(self) -> Shape:
        """The sizes of those axes afterwards."""
        return _halved(self.lengths) if self.kind is FftKind.RFFT else self.lengths

    def infer_type(self) -> TensorType:
        source, count = self.operand.type, len(self.lengths)
        if not 1 <= count <= min(3, source.rank) or min(self.lengths) < 0:
            raise self.error(
                f"{self.name} cannot transform {source} with the lengths {list(self.lengths)}",
                remedy="give the lengths of its last one, two or three axes",
            )
        if not shapes_may_agree(source.shape[-count:], self.operand_sizes):
            raise self.error(
                f"an {self.kind} of length {list(self.lengths)} takes last axes of size "
                f"{list(self.operand_sizes)}, not {format_shape(source.shape[-count:])}",
                cause="unlike NumPy's, it neither pads nor crops its operand",
                remedy="use stablehlo.pad or stablehlo.slice first",
            )
        return TensorType(source.shape[:-count] + self.result_sizes, self._result_element(source.element))

    def _result_element(self, element: ScalarType) -> ScalarType:
        if self.kind is FftKind.RFFT:
            return _complex_of(self, element)
        if not isinstance(element, ComplexType):
            raise self.error(
                f"an {self.kind} works on complex numbers, not on {element}",
                remedy="use stablehlo.convert on the operand first",
            )
        return element.part if self.kind is FftKind.IRFFT else element


def _halved(lengths: Shape) -> Shape:
    return (*lengths[:-1], lengths[-1] and lengths[-1] // 2 + 1)


def _complex_of(op: Op, part: ScalarType) -> ComplexType:
    if part is not f32 and part is not f64:
        raise op.error(
            f"{op.name} makes complex numbers of f32 or f64, not of {part}",
            remedy="use stablehlo.convert on the operand first",
        )
    return ComplexType(part)

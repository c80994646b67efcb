"""Fourier transforms. ONNX keeps the two parts of a complex number along a last axis."""

from __future__ import annotations

from irexplorer.dialects import stablehlo
from irexplorer.dialects.stablehlo import FftKind
from irexplorer.errors import Error
from irexplorer.frontends.compound import formulas, indexing, padding
from irexplorer.frontends.onnx.node import Node
from irexplorer.frontends.onnx.slices import cut
from irexplorer.frontends.onnx.table import translates
from irexplorer.frontends.sizes import Size, maximum
from irexplorer.ir import Value


@translates("DFT")
def fourier(
    node: Node,
    x: Value,
    length: Value | None = None,
    axis: Value | int | None = None,
    *,
    inverse: int = 0,
    onesided: int = 0,
) -> Value:
    build, rank = node.build, x.type.rank
    default = 1 if node.version < 20 else -2
    along = node.axis(node.axis(node.number(default if axis is None else axis, "axis"), rank), rank - 1)
    size, is_to_real = node.shape(x)[along], bool(inverse and onesided)
    count = (
        _fixed(2 * (size - 1) if is_to_real else size) if length is None else node.number(length, "length")
    )
    order = [*stablehlo.other_axes(rank - 1, [along]), along, rank - 1]
    widths: list[tuple[Size, Size]] = [(0, 0)] * rank
    widths[-2] = (0, (count // 2 + 1 if is_to_real else count) - size)
    result = _transformed(
        node, padding.pad(build, build.transpose(x, order), widths), count, inverse, onesided
    )
    return build.transpose(result, [order.index(each) for each in range(rank)])


@translates("STFT")
def short_time_fourier(
    node: Node,
    x: Value,
    step: Value,
    window: Value | None = None,
    length: Value | None = None,
    *,
    onesided: int = 1,
) -> Value:
    build, samples = node.build, node.shape(x, 3)[1]
    if window is not None:
        count = _fixed(node.shape(window, 1)[0])
    else:
        count = _fixed(samples) if length is None else node.number(length, "frame length")
    stride = node.size(step)
    build.require_at_most(1, stride, "STFT's step must be positive")
    build.require_at_most(count, samples, "STFT's signal is shorter than a frame")
    shape = ((samples - count) // maximum(stride, 1) + 1, count)
    places = node.term(build.iota(shape, 0)) * stride + build.iota(shape, 1)
    frames = node.term(indexing.take(build, x, places.value, 1, check=False))
    if window is not None:
        frames *= build.expand_dims(window, [1])
    return _transformed(node, frames.value, count, False, onesided)


def _fixed(length: Size) -> int:
    if not isinstance(length, int):
        raise Error(
            f"a transform needs a fixed length, and has {length}",
            remedy="give example arrays, and leave that axis out of dynamic=",
        )
    return length


def _transformed(node: Node, x: Value, length: int, inverse: int, onesided: int) -> Value:
    """Along the axis before the last."""
    build, wide = node.build, formulas.widened(node.build, x)
    *shape, count = node.shape(x)
    if count not in (1, 2):
        raise Error(f"the last axis must have 1 or 2 elements, and has {count}")
    real, *others = (build.reshape(part, shape) for part in cut(node, wide, [1] * int(count), len(shape)))
    part = wide.type.element
    imaginary = others[0] if others else build.full(shape, 0, part)
    numbers = build.elementwise(stablehlo.Complex, real, imaginary)
    kind = FftKind.FFT if not inverse else FftKind.IRFFT if onesided else FftKind.IFFT
    shape[-1] = length
    type_ = build.type_of(shape, part if kind is FftKind.IRFFT else numbers.type.element)
    parts = [build(stablehlo.Fft(numbers, kind, (length,), result=type_), shape)]
    if kind is not FftKind.IRFFT:
        spectrum = build.slice_axis(parts[0], len(shape) - 1, 0, length // 2 + 1 if onesided else length)
        parts = [build.elementwise(each, spectrum) for each in (stablehlo.Real, stablehlo.Imag)]
    joined = build.concatenate([build.expand_dims(each, [len(shape)]) for each in parts], len(shape))
    return build.cast(joined, x.type.element)

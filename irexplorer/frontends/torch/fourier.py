"""Complex numbers, and Fourier transforms."""

from __future__ import annotations

import math
from collections.abc import Sequence

from irexplorer.dialects import chlo, stablehlo
from irexplorer.dialects.stablehlo import FftKind, Kind
from irexplorer.frontends.compound import padding
from irexplorer.frontends.torch.building import AtenBuilder, is_kind
from irexplorer.frontends.torch.table import Unsupported, translates
from irexplorer.ir import Value

translates("real")(lambda build, z: build.apply(stablehlo.Real, z) if is_kind(Kind.COMPLEX, z) else z)
translates("imag")(lambda build, z: build.apply(stablehlo.Imag, z))
translates("complex")(lambda build, real, imaginary: build.apply(stablehlo.Complex, real, imaginary))


@translates("conj _conj conj_physical _conj_physical")
def _conjugate(build: AtenBuilder, z: Value) -> Value:
    return build.apply(chlo.Conj, z) if is_kind(Kind.COMPLEX, z) else z


@translates("angle")
def _angle(build: AtenBuilder, z: Value) -> Value:
    if not is_kind(Kind.COMPLEX, z):
        return build.apply(stablehlo.Atan2, 0, build.apply(stablehlo.Add, build.working(z), 0))
    return build.apply(stablehlo.Atan2, build.apply(stablehlo.Imag, z), build.apply(stablehlo.Real, z))


@translates("polar")
def _polar(build: AtenBuilder, length: Value, angle: Value) -> Value:
    parts = (build.scaled(build.apply(kind, angle), length) for kind in (stablehlo.Cosine, stablehlo.Sine))
    return build.apply(stablehlo.Complex, *parts)


@translates("view_as_real")
def _as_pairs(build: AtenBuilder, z: Value) -> Value:
    parts = [
        build.expand_dims(build.apply(kind, z), [z.type.rank]) for kind in (stablehlo.Real, stablehlo.Imag)
    ]
    return build.concatenate(parts, z.type.rank)


@translates("view_as_complex")
def _from_pairs(build: AtenBuilder, x: Value) -> Value:
    last = x.type.rank - 1
    parts = (build.squeeze(build.slice_axis(x, last, place, place + 1), [last]) for place in (0, 1))
    return build.apply(stablehlo.Complex, *parts)


def _transform(
    build: AtenBuilder, kind: FftKind, x: Value, axis: int, scaling: int, length: object = None
) -> Value:
    """Along one axis. The result is divided by the length to the power of `scaling / 2`."""
    length = build.shape(x)[axis] if length is None else length
    if not isinstance(length, int):
        raise Unsupported("along a dynamic axis")
    order = [*(each for each in range(x.type.rank) if each != axis), axis]
    x = build.transpose(x, order)
    op = stablehlo.Fft(x, kind, (length,))
    result = build(op, (*build.shape(x)[:-1], *op.result_sizes))
    result = build.scaled(result, math.pow(length, op.is_inverse - scaling / 2))
    return build.transpose(result, [order.index(each) for each in range(len(order))])


@translates("_fft_c2c")
def _complex_transform(
    build: AtenBuilder, z: Value, axes: Sequence[int], scaling: int, forward: bool
) -> Value:
    for axis in axes:
        z = _transform(build, FftKind.FFT if forward else FftKind.IFFT, z, axis, scaling)
    return z


@translates("_fft_r2c")
def _from_real(build: AtenBuilder, x: Value, axes: Sequence[int], scaling: int, halved: bool) -> Value:
    if not halved:
        return _complex_transform(build, build.as_result(x), axes, scaling, True)
    return _complex_transform(
        build, _transform(build, FftKind.RFFT, x, axes[-1], scaling), axes[:-1], scaling, True
    )


@translates("_fft_c2r")
def _to_real(build: AtenBuilder, z: Value, axes: Sequence[int], scaling: int, length: int) -> Value:
    z = _complex_transform(build, z, axes[:-1], scaling, False)
    widths = [
        (0, length // 2 + 1 - size if axis == axes[-1] else 0) for axis, size in enumerate(build.shape(z))
    ]
    return _transform(build, FftKind.IRFFT, padding.pad(build, z, widths), axes[-1], scaling, length)

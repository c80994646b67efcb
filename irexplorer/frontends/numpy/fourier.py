"""The parts of complex numbers, and `np.fft`."""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from irexplorer.dialects import stablehlo
from irexplorer.dialects.stablehlo import FftKind
from irexplorer.errors import Error
from irexplorer.frontends.numpy.array import Tracer
from irexplorer.frontends.numpy.table import Translation, translates


@translates(np.real)
def _real(tracer: Tracer, val: Any) -> Any:
    return _part(tracer, stablehlo.Real, val) if val.dtype.kind == "c" else val


@translates(np.imag)
def _imag(tracer: Tracer, val: Any) -> Any:
    return _part(tracer, stablehlo.Imag, val) if val.dtype.kind == "c" else np.zeros_like(val)


def _part(tracer: Tracer, kind: type[stablehlo.Real | stablehlo.Imag], z: Any) -> Any:
    part = tracer.view(z, tracer.elementwise(kind, z.value))
    part.weak, part.is_part = z.weak, True
    return part


@translates(np.angle)
def _angle(tracer: Tracer, z: Any, deg: bool = False) -> Any:
    angle = np.arctan2(z.imag, z.real)
    return angle * (180 / math.pi) if deg else angle


def _transform(tracer: Tracer, kind: FftKind, a: Any, length: int | None, axis: int, norm: str | None) -> Any:
    """Along one axis, which is first cropped or padded with zeros to fit the length."""
    a = np.moveaxis(a, normalize_axis_index(axis, a.ndim), -1)
    if length is None:
        length = 2 * (a.shape[-1] - 1) if kind is FftKind.IRFFT else a.shape[-1]
    length = operator.index(length)
    if length < 1:
        raise Error(f"a Fourier transform cannot have the length {length}")
    # NumPy says in which dtype to work, and refuses a bad `norm` or a complex operand of `rfft`.
    dtype = getattr(np.fft, kind.lower())(np.zeros(2, a.dtype), norm=norm).dtype
    real = np.promote_types(np.finfo(dtype).dtype, np.float32)
    size = length // 2 + 1 if kind is FftKind.IRFFT else length
    a = a[..., :size].astype(real if kind is FftKind.RFFT else np.promote_types(real, np.complex64))
    a = np.pad(a, [(0, 0)] * (a.ndim - 1) + [(0, size - a.shape[-1])])
    op = stablehlo.Fft(a.value, kind, (length,))
    result = tracer.array(tracer(op, (*a.sizes[:-1], op.result.type.shape[-1])))
    if power := {"ortho": 0.5, "forward": 1}.get(norm or "backward"):
        result = result * length ** (power if op.is_inverse else -power)
    return np.moveaxis(result.astype(dtype), -1, axis).copy()


def _along_one_axis(kind: FftKind) -> Translation:
    def translation(tracer: Tracer, a: Any, n: int | None = None, axis: int = -1, norm: Any = None) -> Any:
        return _transform(tracer, kind, a, n, axis, norm)

    return translation


def _along_axes(kind: FftKind, usual: Sequence[int] | None) -> Translation:
    """The last axis gets the transform of this kind, on the side of the real data."""

    def translation(tracer: Tracer, a: Any, s: Any = None, axes: Any = usual, norm: Any = None) -> Any:
        axes = range(-(a.ndim if s is None else len(s)), 0) if axes is None else axes
        lengths = [None] * len(axes) if s is None else s
        if len(lengths) != len(axes):
            raise Error(f"{len(lengths)} lengths cannot be those of {len(axes)} axes")
        kinds = [FftKind(kind.replace("R", ""))] * (len(axes) - 1) + [kind]
        steps = [
            (each, a.shape[at] if n == -1 else n, at)
            for each, n, at in zip(kinds, lengths, axes, strict=False)
        ]
        for each, length, axis in steps if kind is FftKind.IRFFT else reversed(steps):
            a = _transform(tracer, each, a, length, axis, norm)
        return a

    return translation


def _shifting(direction: int) -> Translation:
    def translation(tracer: Tracer, x: Any, axes: Any = None) -> Any:
        for axis in range(x.ndim) if axes is None else np.atleast_1d(axes).tolist():
            x = np.roll(x, direction * (x.shape[axis] // 2), axis)
        return x

    return translation


for _kind in FftKind:
    translates(getattr(np.fft, _kind.lower()))(_along_one_axis(_kind))
    translates(getattr(np.fft, f"{_kind.lower()}2"))(_along_axes(_kind, (-2, -1)))
    translates(getattr(np.fft, f"{_kind.lower()}n"))(_along_axes(_kind, None))
translates(np.fft.fftshift)(_shifting(1))
translates(np.fft.ifftshift)(_shifting(-1))

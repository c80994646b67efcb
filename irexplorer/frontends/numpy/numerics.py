"""Interpolation, convolution, polynomials, and comparisons with a tolerance."""

from __future__ import annotations

import math
import operator
from typing import Any

import numpy as np

from irexplorer.dialects import stablehlo
from irexplorer.frontends.compound import windows
from irexplorer.frontends.numpy.array import TracedArray, Tracer, miniature
from irexplorer.frontends.numpy.operators import is_weak
from irexplorer.frontends.numpy.shapes import promoted, with_rank
from irexplorer.frontends.numpy.table import translates
from irexplorer.frontends.sizes import at_most


@translates(np.interp)
def _interp(
    tracer: Tracer, x: Any, xp: Any, fp: Any, left: Any = None, right: Any = None, period: float | None = None
) -> Any:
    x, xp, fp = map(tracer.array, (x, xp, fp))
    dtype = np.interp(miniature(x), miniature(xp), miniature(fp), period=period).dtype
    x, xp, fp = x.astype(np.float64), xp.astype(np.float64), fp.astype(dtype)
    tracer.same_size(xp.sizes[0], fp.sizes[0], "the lengths of xp and fp")
    if period is not None:
        x, xp, period = x % abs(period), xp % abs(period), abs(period)
        xp, fp = np.sort(xp), fp[np.argsort(xp)]
        xp = np.concatenate([xp[-1:] - period, xp, xp[:1] + period])
        fp, left, right = np.pad(fp, 1, "wrap"), None, None
    after = np.searchsorted(xp, x, "right")
    (x0, x1), (f0, f1) = ([row.take(after - back, mode="clip") for back in (1, 0)] for row in (xp, fp))
    slope = (f1 - f0) / (x1 - x0)
    inside = np.where((x == x0) | (f0 == f1), f0, slope * (x - x0) + f0)
    ends = [fp[at] if given is None else tracer.array(given, dtype) for at, given in [(0, left), (-1, right)]]
    return np.select([np.isnan(x), x < xp[0], x > xp[-1]], [math.nan, *ends], inside)


@translates(np.convolve)
def _convolve(tracer: Tracer, a: Any, v: Any, mode: Any = "full") -> Any:
    return _slide(tracer, with_rank(tracer, a, 1), with_rank(tracer, v, 1), mode, is_correlation=False)


@translates(np.correlate)
def _correlate(tracer: Tracer, a: Any, v: Any, mode: Any = "valid") -> Any:
    return _slide(tracer, tracer.array(a), tracer.array(v)[::-1].conj(), mode, is_correlation=True)


def _slide(tracer: Tracer, a: Any, v: Any, mode: Any, is_correlation: bool) -> Any:
    """A convolution is symmetric, so the shorter operand is the one that slides."""
    np.correlate(miniature(a), miniature(v), mode)
    is_swapped = at_most(a.sizes[0] + 1, v.sizes[0])
    long, short = (v, a) if is_swapped else (a, v)
    length = operator.index(short.shape[0])
    tracer.require_at_most(
        1 if mode == "full" else length, long.sizes[0], "{0} weights cannot slide along {1}"
    )
    low = {"valid": 0, "same": (length - (is_swapped and is_correlation)) // 2, "full": length - 1}[mode]
    edges = (low, length - 1 - low if mode == "same" else low)
    signal, weights = promoted(tracer, [long[None, None], short[None, None, ::-1]])
    return tracer.array(windows.convolution(tracer, signal, weights, padding=[edges]))[0, 0]


@translates(np.polyval)
def _polyval(tracer: Tracer, p: Any, x: Any) -> Any:
    x = tracer.array(x)
    total = np.zeros_like(x)
    for coefficient in p if isinstance(p, TracedArray) else tracer.array(p):
        total = total * x + coefficient
    return total


@translates(np.sinc)
def _sinc(tracer: Tracer, x: Any) -> Any:
    angle = math.pi * tracer.array(x)
    return np.where(angle == 0, 1, np.sin(angle) / angle)


@translates(np.nan_to_num)
def _nan_to_num(tracer: Tracer, x: Any, *, nan: Any = 0.0, posinf: Any = None, neginf: Any = None) -> Any:
    if x.dtype.kind == "c":
        parts = (
            _nan_to_num(tracer, each, nan=nan, posinf=posinf, neginf=neginf) for each in (x.real, x.imag)
        )
        return tracer.elementwise(stablehlo.Complex, *(each.value for each in parts))
    if x.dtype.kind in "biu":
        return x.copy()
    largest = np.nextafter(x.dtype.type(math.inf), x.dtype.type(0))
    numbers = [nan, largest if posinf is None else posinf, -largest if neginf is None else neginf]
    return np.select([x != x, x == math.inf, x == -math.inf], [tracer.array(n, x.dtype) for n in numbers], x)


translates(np.isposinf)(lambda tracer, x: np.isinf(x) & ~np.signbit(x))
translates(np.isneginf)(lambda tracer, x: np.isinf(x) & np.signbit(x))
translates(np.isreal)(lambda tracer, x: x.imag == 0)
translates(np.iscomplex)(lambda tracer, x: x.imag != 0)
translates(np.fix)(lambda tracer, x: np.trunc(x))


@translates(np.isclose)
def _isclose(
    tracer: Tracer, a: Any, b: Any, rtol: Any = 1e-5, atol: Any = 1e-8, equal_nan: bool = False
) -> Any:
    a, b = (each if is_weak(each) else tracer.array(each) for each in (a, b))
    b = b * 1.0
    is_close = (abs(a - b) <= atol + rtol * abs(b)) & np.isfinite(b) | (a == b)
    return is_close | np.isnan(a) & np.isnan(b) if equal_nan else is_close


@translates(np.allclose)
def _allclose(tracer: Tracer, a: Any, b: Any, *arguments: Any, **options: Any) -> Any:
    return np.isclose(a, b, *arguments, **options).all()


@translates(np.array_equal)
def _array_equal(tracer: Tracer, a1: Any, a2: Any, equal_nan: bool = False) -> Any:
    a, b = tracer.array(a1), tracer.array(a2)
    if a.shape != b.shape:
        return tracer.array(False)
    return ((a == b) | (a != a) & (b != b) if equal_nan else a == b).all()

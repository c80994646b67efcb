"""Running totals along an axis, and their inverse, differences."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from irexplorer.errors import Error
from irexplorer.frontends.builder import Size
from irexplorer.frontends.compound import scans
from irexplorer.frontends.compound.axes import piece, with_size
from irexplorer.frontends.numpy.array import Tracer, miniature, stand_in
from irexplorer.frontends.numpy.reductions import COMBINERS
from irexplorer.frontends.numpy.shapes import along, part
from irexplorer.frontends.numpy.table import Translation, translates


def accumulate(tracer: Tracer, ufunc: np.ufunc, a: Any, axis: int = 0, dtype: Any = None) -> Any:
    dtype = ufunc.accumulate(miniature(a), axis, dtype).dtype
    return tracer.array(scans.cumulative(tracer, COMBINERS[ufunc], tracer.value(a, dtype), axis or 0))


def _running(ufunc: np.ufunc) -> Translation:
    def translation(tracer: Tracer, a: Any, axis: int | None = None, dtype: Any = None) -> Any:
        return accumulate(tracer, ufunc, *along(a, axis), dtype)

    return translation


def _running_from_the_start(ufunc: np.ufunc) -> Translation:
    def translation(
        tracer: Tracer, x: Any, *, axis: int | None = None, dtype: Any = None, include_initial: bool = False
    ) -> Any:
        np.cumulative_sum(miniature(x), axis=axis)
        x, axis = along(x, axis)
        widths = [(int(include_initial and at == axis), 0) for at in range(x.ndim)]
        return np.pad(accumulate(tracer, ufunc, x, axis, dtype), widths, constant_values=ufunc.identity)

    return translation


translates(np.cumsum)(_running(np.add))
translates(np.cumprod)(_running(np.multiply))
if hasattr(np, "cumulative_sum"):  # Since NumPy 2.1.
    translates(np.cumulative_sum)(_running_from_the_start(np.add))
    translates(np.cumulative_prod)(_running_from_the_start(np.multiply))


@translates(np.diff)
def _diff(tracer: Tracer, a: Any, n: int = 1, axis: int = -1, prepend: Any = None, append: Any = None) -> Any:
    if n == 0:
        return a
    a = tracer.array(a)
    np.diff(np.zeros((1,) * a.ndim), n, axis)
    edge: Any = with_size(a.sizes, axis % a.ndim, 1)
    parts = [tracer.array(each) for each in (prepend, a, append) if each is not None]
    a = np.concatenate([each if each.ndim else np.broadcast_to(each, edge) for each in parts], axis)
    for _ in range(n):
        a = (np.not_equal if a.dtype == bool else np.subtract)(part(a, axis, 1), part(a, axis, None, -1))
    return a


@translates(np.ediff1d)
def _ediff1d(tracer: Tracer, ary: Any, to_end: Any = None, to_begin: Any = None) -> Any:
    flat = tracer.array(ary).ravel()
    parts = [tracer.array(each) for each in (to_begin, flat[1:] - flat[:-1], to_end) if each is not None]
    np.concatenate(list(map(miniature, parts)), None, dtype=flat.dtype)  # NumPy refuses to lose a kind.
    return np.concatenate(parts, None, dtype=flat.dtype)


@translates(np.trapezoid)
def _trapezoid(tracer: Tracer, y: Any, x: Any = None, dx: Any = 1.0, axis: int = -1) -> Any:
    y = tracer.array(y)
    axis = normalize_axis_index(axis, y.ndim)
    if x is not None:
        x = tracer.array(x)
        dx = np.diff(x).reshape(-1, *[1] * (y.ndim - 1 - axis)) if x.ndim == 1 else np.diff(x, axis=axis)
    return (dx * (part(y, axis, 1) + part(y, axis, None, -1)) / 2.0).sum(axis)


@translates(np.unwrap)
def _unwrap(
    tracer: Tracer, p: Any, discont: Any = None, axis: int = -1, *, period: float = 2 * math.pi
) -> Any:
    """Each jump is cut down to half a period at most, and all that follows it moves along."""
    p = p.astype(np.unwrap(miniature(p), axis=axis, period=period).dtype)
    jumps, half = np.diff(p, axis=axis), period // 2 if p.dtype.kind in "iu" else period / 2
    short = (jumps + half) % period - half
    short = np.where((short == -half) & (jumps > 0) & (2 * half == period), half, short)
    shifts = np.where(abs(jumps) < (period / 2 if discont is None else discont), 0, short - jumps)
    return np.concatenate([part(p, axis, 0, 1), part(p, axis, 1) + shifts.cumsum(axis)], axis, dtype=p.dtype)


@translates(np.gradient)
def _gradient(tracer: Tracer, f: Any, *varargs: Any, axis: Any = None, edge_order: int = 1) -> Any:
    f = tracer.array(f)
    axes = range(f.ndim) if axis is None else normalize_axis_tuple(axis, f.ndim)
    is_shared = len(varargs) == 1 and not np.ndim(varargs[0])
    spacings = varargs * len(axes) if is_shared else varargs or [1.0] * len(axes)
    if len(spacings) != len(axes) or edge_order not in (1, 2) or f.dtype == bool:
        raise Error(
            "np.gradient needs numbers, one spacing or one for each axis, and an edge_order of 1 or 2"
        )
    f = f.astype(np.float64) if f.dtype.kind in "iu" else f
    slopes = [
        np.moveaxis(_slope(tracer, np.moveaxis(f, at, -1), spacing, edge_order), -1, at).astype(f.dtype)
        for at, spacing in zip(axes, spacings, strict=True)
    ]
    return slopes[0] if len(slopes) == 1 else tuple(slopes)


def _slope(tracer: Tracer, f: Any, spacing: Any, edge_order: int) -> Any:
    """Along the last axis: that of the parabola through each point and its neighbours."""
    size = f.sizes[-1]
    tracer.require_at_most(edge_order + 1, size, "this gradient needs {0} points along an axis, not {1}")
    if np.ndim(spacing):
        points = tracer.array(spacing)
        if points.ndim > 1:
            raise Error("the coordinates of a gradient's points must be a vector")
        tracer.same_size(points.sizes[0], size, "the numbers of points and of coordinates")
        steps = np.diff(points.astype(np.float64) if points.dtype.kind in "iu" else points)
    else:
        steps = np.full_like(f, spacing, np.result_type(f.dtype, stand_in(spacing)), shape=[size - 1])

    def span(x: Any, start: Size, length: Size) -> Any:
        return tracer.array(piece(tracer, x.value, x.ndim - 1, start, length))

    chords = (span(f, 1, size - 1) - span(f, 0, size - 1)) / steps
    before, after = span(steps, 0, size - 2), span(steps, 1, size - 2)
    bends = (span(chords, 1, size - 2) - span(chords, 0, size - 2)) / (before + after)
    if np.ndim(spacing):
        inner = span(chords, 0, size - 2) + bends * before
    else:  # With even steps, the point itself plays no part.
        inner = (span(f, 2, size - 2) - span(f, 0, size - 2)) / (before + after)
    first, last = span(chords, 0, 1), span(chords, size - 2, 1)
    if edge_order == 2:
        first = first - span(bends, 0, 1) * span(steps, 0, 1)
        last = last + span(bends, size - 3, 1) * span(steps, size - 2, 1)
    return np.concatenate([first, inner, last], -1)

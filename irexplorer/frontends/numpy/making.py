"""Functions that make an array. Those that take no array are handed to us by `like=x`."""

from __future__ import annotations

import math
import operator
from typing import Any

import numpy as np

from irexplorer.errors import Error
from irexplorer.frontends.compound import padding
from irexplorer.frontends.numpy.array import (
    TracedArray,
    Tracer,
    miniature,
    stand_in,
)
from irexplorer.frontends.numpy.shapes import broadcast_to
from irexplorer.frontends.numpy.table import Translation, translates
from irexplorer.frontends.sizes import maximum
from irexplorer.ir import Value


def _filling(number: int) -> Translation:
    def translation(tracer: Tracer, a: Any, dtype: Any = None, *, shape: Any = None) -> Value:
        return _full_like(tracer, a, number, dtype, shape=shape)

    return translation


translates(np.zeros_like, np.empty_like)(_filling(0))
translates(np.ones_like)(_filling(1))


@translates(np.full_like)
def _full_like(tracer: Tracer, a: Any, fill_value: Any, dtype: Any = None, *, shape: Any = None) -> Value:
    return _full(tracer, a.shape if shape is None else shape, fill_value, a.dtype if dtype is None else dtype)


@translates(np.full)
def _full(
    tracer: Tracer, shape: Any, fill_value: Any, dtype: Any = None, order: str = "C", device: Any = None
) -> Value:
    return tracer.value(broadcast_to(tracer, tracer.array(fill_value, dtype), shape))


@translates(np.ones)
def _ones(tracer: Tracer, shape: Any, dtype: Any = None, order: str = "C", device: Any = None) -> Value:
    return _full(tracer, shape, 1, np.dtype(dtype))


@translates(np.copy)
def _copy(tracer: Tracer, a: Any, order: str = "K") -> Value:
    return tracer.value(a)


@translates(np.array)
def _array(tracer: Tracer, a: Any, dtype: Any = None) -> Value:
    return tracer.value(a, dtype)


@translates(np.asarray)
def _asarray(tracer: Tracer, a: Any, dtype: Any = None) -> Any:
    unchanged = isinstance(a, TracedArray) and not a.weak and (dtype is None or a.dtype == dtype)
    return a if unchanged else tracer.value(a, dtype)


@translates(np.astype)
def _astype(tracer: Tracer, x: Any, dtype: Any, *, copy: bool = True) -> Any:
    return tracer.value(x, np.dtype(dtype)) if copy else _asarray(tracer, x, np.dtype(dtype))


@translates(np.arange)
def _arange(tracer: Tracer, start: Any, stop: Any = None, step: int = 1, dtype: Any = None) -> Any:
    """Its ends may be dynamic sizes."""
    start, stop = tracer.sizes((0, start) if stop is None else (start, stop))
    count = maximum(-((start - stop) // operator.index(step)), 0)
    return (tracer.places(count) * step + tracer.number(start)).astype(np.int64 if dtype is None else dtype)


@translates(np.linspace)
def linspace(
    tracer: Tracer,
    start: Any,
    stop: Any,
    num: Any = 50,
    endpoint: bool = True,
    retstep: bool = False,
    dtype: Any = None,
    axis: int = 0,
) -> Any:
    working = np.linspace(stand_in(start), stand_in(stop), 0).dtype
    start, stop = np.broadcast_arrays(tracer.array(start, working), tracer.array(stop, working))
    places = tracer.places(num).reshape(num, *[1] * start.ndim)
    step = (stop - start) / tracer.number(maximum(tracer.size(num) - bool(endpoint), 1))
    points = places.astype(working) * step + start
    if endpoint:
        points = np.where((places == num - 1) & (places > 0), stop, points)
    if dtype is not None:
        points = (np.floor(points) if np.issubdtype(dtype, np.integer) else points).astype(dtype)
    points = np.moveaxis(points, 0, axis).copy()
    return (points, np.where(num > endpoint, step, math.nan)) if retstep else points


def _diagonal_numbers(tracer: Tracer, rows: Any, columns: Any) -> Any:
    """0 on the main diagonal, and more above it."""
    return tracer.places(rows if columns is None else columns) - tracer.places(rows)[:, None]


@translates(np.eye)
def _eye(
    tracer: Tracer,
    N: Any,  # noqa: N803
    M: Any = None,  # noqa: N803
    k: Any = 0,
    dtype: Any = float,
    order: str = "C",
    device: Any = None,
) -> Any:
    return (_diagonal_numbers(tracer, N, M) == k).astype(dtype)


@translates(np.tri)
def _tri(tracer: Tracer, N: Any, M: Any = None, k: Any = 0, dtype: Any = float) -> Any:  # noqa: N803
    return (_diagonal_numbers(tracer, N, M) <= k).astype(dtype)


def _triangle(upper: bool) -> Translation:
    def translation(tracer: Tracer, m: Any, k: Any = 0) -> Value:
        """A vector stands for a square of equal rows."""
        square = np.broadcast_to(m, m.shape * 2) if m.ndim == 1 else m
        return padding.triangle(tracer, tracer.value(square), tracer.value(k), upper=upper)

    return translation


translates(np.triu)(_triangle(upper=True))
translates(np.tril)(_triangle(upper=False))


@translates(np.diag)
def _diag(tracer: Tracer, v: Any, k: int = 0) -> Any:
    if v.ndim not in (1, 2):
        raise Error(f"np.diag takes a vector or a matrix, not an array of shape {v.sizes}")
    if v.ndim == 2:
        return v.diagonal(k)
    row = np.pad(v, (max(operator.index(k), 0), max(-k, 0)))
    return np.where(_diagonal_numbers(tracer, row.size, None) == k, row, v.dtype.type(0))


@translates(np.diagflat)
def _diagflat(tracer: Tracer, v: Any, k: int = 0) -> Any:
    return np.diag(v.ravel(), k)


@translates(np.vander)
def _vander(tracer: Tracer, x: Any, N: Any = None, increasing: bool = False) -> Any:  # noqa: N803
    dtype = np.vander(miniature(x)).dtype
    factors = np.where(tracer.places(x.size if N is None else N) > 0, x.astype(dtype)[:, None], 1)
    return factors.cumprod(1)[:, :: 1 if increasing else -1]

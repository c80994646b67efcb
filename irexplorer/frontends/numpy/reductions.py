"""Sums, extremes and statistics along axes."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from irexplorer.dialects import stablehlo
from irexplorer.frontends.numpy.array import Tracer
from irexplorer.frontends.numpy.table import Translation, translates
from irexplorer.ir import Op

COMBINERS: dict[np.ufunc, type[Op]] = {
    np.add: stablehlo.Add,
    np.multiply: stablehlo.Multiply,
    np.maximum: stablehlo.Maximum,
    np.minimum: stablehlo.Minimum,
    np.logical_and: stablehlo.And,
    np.logical_or: stablehlo.Or,
    np.logical_xor: stablehlo.Xor,
    np.bitwise_and: stablehlo.And,
    np.bitwise_or: stablehlo.Or,
    np.bitwise_xor: stablehlo.Xor,
}


def reduce(
    tracer: Tracer, ufunc: np.ufunc, a: Any, axis: Any = None, dtype: Any = None, keepdims: bool = False
) -> Any:
    """`ufunc.reduce`. NumPy is asked for the dtype, and refuses a bad axis or the maximum of nothing."""
    dtype = ufunc.reduce(_miniature(a), axis, dtype, keepdims=True).dtype
    axes = _axes(a, axis)
    total = tracer.reduce(COMBINERS[ufunc], tracer.value(a, dtype), axes)
    if keepdims:
        total = tracer.reshape(total, [1 if each in axes else size for each, size in enumerate(a.shape)])
    return tracer.array(total)


def _miniature(a: Any) -> Any:
    return np.zeros([min(size, 1) for size in a.shape], a.dtype)


def _axes(a: Any, axis: Any) -> tuple[int, ...]:
    return tuple(range(a.ndim)) if axis is None or not a.ndim else normalize_axis_tuple(axis, a.ndim)


def _count(a: Any, axis: Any) -> int:
    return math.prod(a.shape[each] for each in _axes(a, axis))


def _accumulating(ufunc: np.ufunc) -> Translation:
    def translation(
        tracer: Tracer, a: Any, axis: Any = None, dtype: Any = None, *, keepdims: bool = False
    ) -> Any:
        return reduce(tracer, ufunc, a, axis, dtype, keepdims)

    return translation


def _choosing(ufunc: np.ufunc) -> Translation:
    def translation(tracer: Tracer, a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
        return reduce(tracer, ufunc, a, axis, None, keepdims)

    return translation


def _finding(extreme: np.ufunc) -> Translation:
    """The first place that holds the extreme, or a NaN. It takes two plain reductions."""

    def translation(tracer: Tracer, a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
        shape = np.argmax(_miniature(a), axis, keepdims=keepdims).shape
        if axis is None or not a.ndim:
            return translation(tracer, a.ravel(), 0).reshape(shape)
        found = a == reduce(tracer, extreme, a, axis, keepdims=True)
        found = found if a.dtype.kind in "biu" else found | np.isnan(a)
        places = np.where(found, tracer.array(tracer.iota(a.shape, axis % a.ndim)), a.shape[axis])
        return places.min(axis, keepdims=keepdims)

    return translation


translates(np.sum)(_accumulating(np.add))
translates(np.prod)(_accumulating(np.multiply))
translates(np.max, np.amax)(_choosing(np.maximum))
translates(np.min, np.amin)(_choosing(np.minimum))
translates(np.all)(_choosing(np.logical_and))
translates(np.any)(_choosing(np.logical_or))
translates(np.argmax)(_finding(np.maximum))
translates(np.argmin)(_finding(np.minimum))


@translates(np.count_nonzero)
def _count_nonzero(tracer: Tracer, a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    return a.astype(bool).sum(axis, keepdims=keepdims)


def _statistic_dtypes(a: Any, dtype: Any) -> tuple[np.dtype[Any], np.dtype[Any]]:
    """The dtype of a mean or a variance, and the one to compute it in."""
    result = np.dtype((np.float64 if a.dtype.kind in "biu" else a.dtype) if dtype is None else dtype)
    return result, np.dtype(np.float32) if result.name in ("float16", "bfloat16") else result


@translates(np.mean)
def _mean(tracer: Tracer, a: Any, axis: Any = None, dtype: Any = None, *, keepdims: bool = False) -> Any:
    result, working = _statistic_dtypes(a, dtype)
    return (a.sum(axis, working, keepdims=keepdims) / _count(a, axis)).astype(result)


@translates(np.var)
def _var(
    tracer: Tracer, a: Any, axis: Any = None, dtype: Any = None, *, ddof: float = 0, keepdims: bool = False
) -> Any:
    result, working = _statistic_dtypes(a, dtype)
    deviations = a - a.mean(axis, working, keepdims=True)
    squares = np.square(deviations.real)
    if deviations.dtype.kind == "c":
        squares = squares + np.square(deviations.imag)
        result = working = squares.dtype if dtype is None else result
    return (squares.sum(axis, working, keepdims=keepdims) / max(_count(a, axis) - ddof, 0)).astype(result)


@translates(np.std)
def _std(
    tracer: Tracer, a: Any, axis: Any = None, dtype: Any = None, *, ddof: float = 0, keepdims: bool = False
) -> Any:
    return np.sqrt(_var(tracer, a, axis, dtype, ddof=ddof, keepdims=keepdims))


@translates(np.trace)
def _trace(tracer: Tracer, a: Any, offset: int = 0, axis1: int = 0, axis2: int = 1, dtype: Any = None) -> Any:
    return a.diagonal(offset, axis1, axis2).sum(-1, dtype)

"""Means, variances, covariances and histograms."""

from __future__ import annotations

import math
import operator
from typing import Any

import numpy as np

from irexplorer.dialects import stablehlo
from irexplorer.errors import Error
from irexplorer.frontends.builder import Size
from irexplorer.frontends.compound import indexing
from irexplorer.frontends.numpy.array import Tracer, holds_traced, miniature, stand_in
from irexplorer.frontends.numpy.reductions import axes_of, mask
from irexplorer.frontends.numpy.table import FIXED_SIZES, translates
from irexplorer.frontends.sizes import is_static


def _count(tracer: Tracer, a: Any, axis: Any, keepdims: bool, where: Any, dtype: Any) -> Any:
    """How many elements go into each result."""
    if where is True:
        return math.prod(a.shape[each] for each in axes_of(a, axis))
    return np.broadcast_to(mask(tracer, where), a.shape).sum(axis, keepdims=keepdims).astype(dtype).real


def _dtypes(a: Any, dtype: Any) -> tuple[np.dtype[Any], np.dtype[Any]]:
    """The dtype of a mean or a variance, and the one to compute it in."""
    result = np.dtype((np.float64 if a.dtype.kind in "biu" else a.dtype) if dtype is None else dtype)
    return result, np.dtype(np.float32) if result.name in ("float16", "bfloat16") else result


@translates(np.mean)
def _mean(
    tracer: Tracer, a: Any, axis: Any = None, dtype: Any = None, *, keepdims: bool = False, where: Any = True
) -> Any:
    a = tracer.array(a)
    result, working = _dtypes(a, dtype)
    total = a.sum(axis, working, keepdims=keepdims, where=where)
    return (total / _count(tracer, a, axis, keepdims, where, working)).astype(result)


@translates(np.var)
def _var(
    tracer: Tracer,
    a: Any,
    axis: Any = None,
    dtype: Any = None,
    *,
    ddof: float = 0,
    keepdims: bool = False,
    where: Any = True,
    correction: float = 0,
) -> Any:
    a = tracer.array(a)
    result, working = _dtypes(a, dtype)
    deviations = a - a.mean(axis, working, keepdims=True, where=where)
    squares = np.square(deviations.real)
    if deviations.dtype.kind == "c":
        squares = squares + np.square(deviations.imag)
        result = working = squares.dtype if dtype is None else result
    freedom = _count(tracer, a, axis, keepdims, where, working) - (ddof or correction)
    total = squares.sum(axis, working, keepdims=keepdims, where=where)
    return (total / (freedom * (freedom > 0) + 0 if holds_traced(freedom) else max(freedom, 0))).astype(
        result
    )


@translates(np.std)
def _std(tracer: Tracer, a: Any, *arguments: Any, **options: Any) -> Any:
    return np.sqrt(np.var(a, *arguments, **options))


def _numbers_in(a: Any, where: Any) -> Any:
    return where if a.dtype.kind in "biu" else (a == a) & where


@translates(np.nanmean)
def _nanmean(tracer: Tracer, a: Any, *arguments: Any, where: Any = True, **options: Any) -> Any:
    return np.mean(a, *arguments, where=_numbers_in(a, where), **options)


@translates(np.nanvar)
def _nanvar(
    tracer: Tracer,
    a: Any,
    axis: Any = None,
    dtype: Any = None,
    *,
    ddof: float = 0,
    keepdims: bool = False,
    where: Any = True,
    correction: float = 0,
) -> Any:
    where, ddof = _numbers_in(a, where), correction or ddof
    variance = np.var(a, axis, dtype, ddof=ddof, keepdims=keepdims, where=where)
    if a.dtype.kind in "biu":
        return variance
    return np.where(where.sum(axis, keepdims=keepdims) > ddof, variance, math.nan)


@translates(np.nanstd)
def _nanstd(tracer: Tracer, a: Any, *arguments: Any, **options: Any) -> Any:
    return np.sqrt(np.nanvar(a, *arguments, **options))


@translates(np.average)
def _average(
    tracer: Tracer,
    a: Any,
    axis: Any = None,
    weights: Any = None,
    returned: bool = False,
    *,
    keepdims: bool = False,
) -> Any:
    a = tracer.array(a)
    if weights is None:
        average = a.mean(axis, keepdims=keepdims)
        total = tracer.array(_count(tracer, a, axis, keepdims, True, None), average.dtype)
    else:
        weights = _weights_along(tracer, a, tracer.array(weights), axis)
        dtype = np.result_type(a.dtype, weights.dtype, *[np.float64] * (a.dtype.kind in "biu"))
        total = weights.sum(axis, dtype, keepdims=keepdims)
        tracer.require((total != 0).value, "the weights of an average sum to zero")
        average = np.multiply(a, weights, dtype=dtype).sum(axis, keepdims=keepdims) / total
    return (average, np.broadcast_to(total, average.shape).copy()) if returned else average


def _weights_along(tracer: Tracer, a: Any, weights: Any, axis: Any) -> Any:
    """Weights have the shape of the array, or of the axes that are averaged."""
    axes = (
        range(a.ndim) if weights.ndim == a.ndim and (axis is None or _agree(a, weights)) else axes_of(a, axis)
    )
    if len(axes) != weights.ndim:
        raise Error(
            f"weights of shape {weights.sizes} do not fit an array of shape {a.sizes} along axis={axis}"
        )
    for each, size in zip(axes, weights.sizes, strict=True):
        tracer.same_size(a.sizes[each], size, "the sizes of an array and of its weights")
    return np.expand_dims(weights.transpose(np.argsort(axes)), stablehlo.other_axes(a.ndim, axes))


def _agree(a: Any, b: Any) -> bool:
    return all(x == y or not is_static([x, y]) for x, y in zip(a.sizes, b.sizes, strict=True))


@translates(np.cov)
def _cov(
    tracer: Tracer,
    m: Any,
    y: Any = None,
    rowvar: bool = True,
    bias: bool = False,
    ddof: int | None = None,
    fweights: Any = None,
    aweights: Any = None,
    *,
    dtype: Any = None,
) -> Any:
    given = [tracer.array(each) for each in (m, y) if each is not None]
    if any(each.ndim > 2 for each in given):
        raise Error("a covariance is that of vectors or of matrices")
    dtype = np.result_type(*(each.dtype for each in given), np.float64) if dtype is None else dtype
    rows = np.vstack([x if rowvar or x.ndim < 2 else x.T for x in given], dtype=dtype)
    ones = np.ones_like(rows, float, shape=rows.shape[1])
    frequencies, importance = (ones if each is None else ones * each for each in (fweights, aweights))
    weights = None if fweights is None and aweights is None else frequencies * importance
    if weights is not None:
        tracer.require(tracer.value((frequencies >= 0) & (importance >= 0)), "a weight cannot be negative")
    mean, total = np.average(rows, 1, weights, returned=True, keepdims=True)
    ddof = int(not bias) if ddof is None else ddof
    freedom = total.real - ddof * (1 if aweights is None else (weights * importance).sum() / total.real)
    deviations = (rows - mean).astype(dtype)
    products = deviations @ (deviations if weights is None else deviations * weights).T.conj()
    return (products / np.maximum(freedom, 0)).squeeze((0, 1) if products.sizes == (1, 1) else ())


@translates(np.corrcoef)
def _corrcoef(tracer: Tracer, x: Any, y: Any = None, rowvar: bool = True, *, dtype: Any = None) -> Any:
    covariance = _cov(tracer, x, y, rowvar, dtype=dtype)
    if not covariance.ndim:
        return covariance / covariance
    spread = np.sqrt(covariance.diagonal().real)
    scaled = covariance / spread[:, None] / spread
    return (
        scaled.real.clip(-1, 1) + 1j * scaled.imag.clip(-1, 1)
        if scaled.dtype.kind == "c"
        else scaled.clip(-1, 1)
    )


@translates(np.bincount)
def _bincount(tracer: Tracer, x: Any, weights: Any = None, minlength: Any = 0) -> Any:
    """`minlength` fixes the number of bins, so it must cover them all. Without it, the data decides."""
    length = tracer.size(minlength) if holds_traced(x) else len(np.bincount(x, minlength=minlength))
    if holds_traced(x) and length == 0:
        length = tracer.size_from((tracer.array(x, np.int64).max(initial=-1) + 1).value, least=0)
    x = tracer.array(x)
    weights = None if weights is None else tracer.array(weights)
    dtype = np.bincount(miniature(x), None if weights is None else miniature(weights)).dtype
    places = x.astype(np.int64)
    message = "np.bincount needs numbers from 0 to minlength - 1, or from 0 up without minlength="
    tracer.require(((places >= 0) & (places < tracer.number(length))).value, message)
    return _counted(tracer, places, weights, length, np.float64 if weights is not None else dtype)


def _counted(tracer: Tracer, places: Any, weights: Any, length: Size, dtype: Any) -> Any:
    if weights is not None:
        tracer.same_size(
            tracer.size(places.size), tracer.size(weights.size), "the numbers of values and weights"
        )
    zeros, added = (
        np.zeros_like(places, dtype, shape=[length]),
        tracer.value(1 if weights is None else weights, dtype),
    )
    return tracer.array(
        indexing.index_put(
            tracer, tracer.value(zeros), [tracer.value(places)], added, stablehlo.Add, check=False
        )
    )


@translates(np.histogram_bin_edges)
def _bin_edges(tracer: Tracer, a: Any, bins: Any = 10, range: Any = None, weights: Any = None) -> Any:
    if isinstance(bins, str):
        raise Error(f"bins={bins!r} cannot be traced", cause=FIXED_SIZES, remedy="give their number or edges")
    a = tracer.array(a)
    if np.ndim(stand_in(bins)):
        edges = tracer.array(bins)
        np.histogram_bin_edges([], miniature(edges))
        tracer.require((edges[:-1] <= edges[1:]).value, "the edges of bins must not decrease")
        return edges
    dtype = np.histogram_bin_edges(miniature(a), min(operator.index(bins), 1), stand_in(range)).dtype
    ends = range if range is not None else (0, 1) if 0 in a.sizes else (a.min(), a.max())
    low, high = (tracer.array(end, dtype if range is None else np.float64) for end in ends)
    tracer.require((np.isfinite(high - low) & (low <= high)).value, "the range of a histogram must be finite")
    margin = (low == high).astype(low.dtype) / 2
    return np.linspace(low - margin, high + margin, bins + 1, dtype=dtype)


@translates(np.histogram)
def _histogram(
    tracer: Tracer,
    a: Any,
    bins: Any = 10,
    range: Any = None,
    density: bool | None = None,
    weights: Any = None,
) -> Any:
    """Two more bins catch what lies outside, and are dropped. The last real one includes its right edge."""
    edges, values = _bin_edges(tracer, a, bins, range), tracer.array(a).ravel()
    places = np.searchsorted(edges, values, "right") - (values == edges[-1])
    weights = None if weights is None else tracer.array(weights).ravel()
    dtype = np.int64 if weights is None else weights.dtype
    counts = _counted(tracer, places, weights, edges.sizes[0] + 1, dtype)[1:-1]
    return counts / np.diff(edges).astype(float) / counts.sum() if density else counts, edges

"""Sums, products and extremes along axes."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from irexplorer.dialects import stablehlo
from irexplorer.errors import Error
from irexplorer.frontends.builder import identity
from irexplorer.frontends.compound import sorting, statistics
from irexplorer.frontends.numpy.array import Tracer, miniature, stand_in
from irexplorer.frontends.numpy.table import Translation, translates
from irexplorer.ir import Op, Value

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
    tracer: Tracer,
    ufunc: np.ufunc,
    a: Any,
    axis: Any = None,
    dtype: Any = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Any = True,
) -> Any:
    """`ufunc.reduce`. NumPy is asked for the dtype, and refuses a bad axis or the maximum of nothing."""
    a = tracer.array(a)
    options: dict[str, Any] = {} if initial is None else {"initial": stand_in(initial)}
    dtype = ufunc.reduce(miniature(a), axis, dtype, keepdims=True, where=where is True, **options).dtype
    terms, axes, kind = a.astype(dtype), axes_of(a, axis if a.ndim else None), COMBINERS[ufunc]
    if where is not True:
        neutral = tracer.scalar(identity(kind, terms.value.type.element), terms.value)
        terms = np.where(np.broadcast_to(mask(tracer, where), a.shape), terms, tracer.array(neutral))
    if ufunc.identity is None and initial is None:
        for each in axes:
            tracer.require_at_most(1, a.sizes[each], f"an empty axis has no {ufunc.__name__}")
    total = tracer.array(statistics.reduce(tracer, kind, terms.value, axes, keepdims=keepdims))
    return total if initial is None else ufunc(total, tracer.array(initial, dtype))


def axes_of(a: Any, axis: Any) -> tuple[int, ...]:
    return tuple(range(a.ndim)) if axis is None else normalize_axis_tuple(axis, a.ndim)


def mask(tracer: Tracer, condition: Any) -> Any:
    array = tracer.array(condition)
    if array.dtype != bool:
        raise Error(f"a condition must hold booleans, not {array.dtype}", remedy="compare it, as in x != 0")
    return array


def _accumulating(ufunc: np.ufunc) -> Translation:
    def translation(
        tracer: Tracer,
        a: Any,
        axis: Any = None,
        dtype: Any = None,
        *,
        keepdims: bool = False,
        initial: Any = None,
        where: Any = True,
    ) -> Any:
        return reduce(tracer, ufunc, a, axis, dtype, keepdims, initial, where)

    return translation


def _choosing(ufunc: np.ufunc) -> Translation:
    def translation(
        tracer: Tracer,
        a: Any,
        axis: Any = None,
        *,
        keepdims: bool = False,
        initial: Any = None,
        where: Any = True,
    ) -> Any:
        return reduce(tracer, ufunc, a, axis, None, keepdims, initial, where)

    return translation


def _finding(find: Callable[..., Value]) -> Translation:
    def translation(tracer: Tracer, a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
        shape = np.argmax(miniature(a), axis, keepdims=keepdims).shape
        if axis is None or not a.ndim:
            return tracer.reshape(find(tracer, a.ravel().value, 0), shape)
        return find(tracer, a.value, operator.index(axis), keepdims=keepdims)

    return translation


translates(np.sum)(_accumulating(np.add))
translates(np.prod)(_accumulating(np.multiply))
translates(np.max, np.amax)(_choosing(np.maximum))
translates(np.min, np.amin)(_choosing(np.minimum))
translates(np.all)(_choosing(np.logical_and))
translates(np.any)(_choosing(np.logical_or))
translates(np.argmax)(_finding(sorting.argmax))
translates(np.argmin)(_finding(sorting.argmin))


@translates(np.count_nonzero)
def _count_nonzero(tracer: Tracer, a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    return a.astype(bool).sum(axis, keepdims=keepdims)


@translates(np.ptp)
def _ptp(tracer: Tracer, a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    return a.max(axis, keepdims=keepdims) - a.min(axis, keepdims=keepdims)


@translates(np.trace)
def _trace(tracer: Tracer, a: Any, offset: int = 0, axis1: int = 0, axis2: int = 1, dtype: Any = None) -> Any:
    return a.diagonal(offset, axis1, axis2).sum(-1, dtype)


# Leaving NaNs out.


def without_nan(a: Any, replacement: float) -> Any:
    return a if a.dtype.kind in "biu" else np.where(np.isnan(a), replacement, a)


def _replacing_nan(function: Callable[..., Any], neutral: float) -> Translation:
    return lambda tracer, a, *arguments, **options: function(without_nan(a, neutral), *arguments, **options)


def _extreme_number(function: Callable[..., Any], neutral: float) -> Translation:
    def translation(
        tracer: Tracer, a: Any, axis: Any = None, *, keepdims: bool = False, initial: Any = None
    ) -> Any:
        found = function(without_nan(a, neutral), axis, keepdims=keepdims, initial=initial)
        if a.dtype.kind in "biu" or initial is not None:
            return found
        return np.where(np.isnan(a).all(axis, keepdims=keepdims), math.nan, found)

    return translation


def _finding_a_number(function: Callable[..., Any], neutral: float) -> Translation:
    def translation(tracer: Tracer, a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
        place = function(without_nan(a, neutral), axis, keepdims=keepdims)
        if a.dtype.kind not in "biu":
            tracer.require(
                (a == a).any(axis).value, "a slice holds only NaNs, so no place can be found in it"
            )
        return place

    return translation


translates(np.nansum)(_replacing_nan(np.sum, 0))
translates(np.nanprod)(_replacing_nan(np.prod, 1))
translates(np.nancumsum)(_replacing_nan(np.cumsum, 0))
translates(np.nancumprod)(_replacing_nan(np.cumprod, 1))
translates(np.nanmax)(_extreme_number(np.max, -math.inf))
translates(np.nanmin)(_extreme_number(np.min, math.inf))
translates(np.nanargmax)(_finding_a_number(np.argmax, -math.inf))
translates(np.nanargmin)(_finding_a_number(np.argmin, math.inf))

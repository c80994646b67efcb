"""Functions that make arrays, or that move elements without computing anything.

Where it can, each first calls NumPy on a stand-in, which checks the arguments and gives the result's shape.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from irexplorer.errors import Error
from irexplorer.frontends.numpy.array import TracedArray, Tracer, holds_traced, stand_in
from irexplorer.frontends.numpy.table import TRANSLATIONS, Translation, translates
from irexplorer.ir import Value


def promoted(tracer: Tracer, arrays: Any, dtype: Any = None) -> list[Value]:
    """Arrays in one dtype. A Python number is not weak here, since NumPy makes an array of it first."""
    values = [tracer.value(each) for each in arrays]
    common = np.result_type(*(each.type.element.dtype for each in values)) if dtype is None else dtype
    return [tracer.convert(each, common) for each in values]


def _asking(function: Callable[..., Any]) -> Translation:
    """For a function that looks only at shapes and dtypes."""
    return lambda tracer, *arguments, **options: function(*map(stand_in, arguments), **options)


def _reshaping(function: Callable[..., Any]) -> Translation:
    """For a function that only adds or drops axes of size 1."""

    def translation(tracer: Tracer, a: Any, axis: Any = None) -> TracedArray:
        return _reshape(tracer, a, function(stand_in(a), *([] if axis is None else [axis])).shape)

    return translation


def _transposing(function: Callable[..., Any]) -> Translation:
    """For a function that only reorders axes. An array whose axis `i` has size `i` shows how."""

    def translation(tracer: Tracer, a: Any, *arguments: Any, **options: Any) -> TracedArray:
        order = function(np.empty(range(a.ndim)), *arguments, **options).shape
        return tracer.view(a, tracer.transpose(a.value, order))

    return translation


def _splitting(function: Callable[..., Any]) -> Translation:
    def translation(tracer: Tracer, ary: Any, indices_or_sections: Any, axis: int = 0) -> list[TracedArray]:
        if holds_traced(indices_or_sections):
            raise Error("the places of a split cannot be traced", remedy="fix them outside the function")
        before = (slice(None),) * normalize_axis_index(axis, ary.ndim)
        pieces = function(np.arange(ary.shape[axis]), indices_or_sections)
        return [ary[*before, slice(each[0], each[-1] + 1) if each.size else slice(0)] for each in pieces]

    return translation


def _filling(number: int) -> Translation:
    def translation(tracer: Tracer, a: Any, dtype: Any = None, *, shape: Any = None) -> Value:
        return _full_like(tracer, a, number, dtype, shape=shape)

    return translation


TRANSLATIONS.update({each: _asking(each) for each in (np.shape, np.ndim, np.size, np.result_type)})
TRANSLATIONS.update({each: _reshaping(each) for each in (np.squeeze, np.expand_dims)})
TRANSLATIONS.update({each: _splitting(each) for each in (np.split, np.array_split)})
TRANSLATIONS.update(
    {each: _transposing(each) for each in (np.transpose, np.swapaxes, np.moveaxis, np.matrix_transpose)}
)
translates(np.zeros_like, np.empty_like)(_filling(0))
translates(np.ones_like)(_filling(1))


@translates(np.full_like)
def _full_like(tracer: Tracer, a: Any, fill_value: Any, dtype: Any = None, *, shape: Any = None) -> Value:
    filling = tracer.array(fill_value, a.dtype if dtype is None else dtype)
    return _broadcast_to(tracer, filling, a.shape if shape is None else shape).value


@translates(np.full)
def _full(
    tracer: Tracer, shape: Any, fill_value: Any, dtype: Any = None, order: str = "C", device: Any = None
) -> Value:
    return _broadcast_to(tracer, tracer.array(fill_value, dtype), shape).value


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


@translates(np.reshape)
def _reshape(tracer: Tracer, a: Any, shape: Any, order: str = "C") -> TracedArray:
    if order != "C":
        raise Error(f"order={order!r} cannot be traced", remedy="for order='F', transpose before and after")
    return tracer.view(a, tracer.reshape(a.value, np.reshape(stand_in(a), shape).shape))


@translates(np.ravel)
def _ravel(tracer: Tracer, a: Any, order: str = "C") -> TracedArray:
    return _reshape(tracer, a, a.size, order)


@translates(np.broadcast_to)
def _broadcast_to(tracer: Tracer, array: Any, shape: Any) -> TracedArray:
    return tracer.view(array, tracer.broadcast(array.value, np.broadcast_to(stand_in(array), shape).shape))


@translates(np.flip)
def _flip(tracer: Tracer, m: Any, axis: Any = None) -> Any:
    axes = range(m.ndim) if axis is None else normalize_axis_tuple(axis, m.ndim)
    return m[tuple(slice(None, None, -1 if each in axes else 1) for each in range(m.ndim))]


@translates(np.concatenate)
def _concatenate(tracer: Tracer, arrays: Any, axis: int | None = 0, *, dtype: Any = None) -> Value:
    parts = promoted(tracer, arrays, dtype)
    if axis is None:
        parts, axis = [tracer.reshape(each, [each.type.size]) for each in parts], 0
    axis = normalize_axis_index(axis, parts[0].type.rank)
    for one, other in itertools.pairwise(each.type.shape for each in parts):
        if len(one) != len(other) or one[:axis] + one[axis + 1 :] != other[:axis] + other[axis + 1 :]:
            raise Error(
                f"arrays of shapes {one} and {other} cannot be joined along axis {axis}",
                remedy="give them the same size along every other axis",
            )
    return tracer.concatenate(parts, axis)


@translates(np.stack)
def _stack(tracer: Tracer, arrays: Any, axis: int = 0, *, dtype: Any = None) -> Value:
    return _concatenate(
        tracer, [np.expand_dims(tracer.array(each), axis) for each in arrays], axis, dtype=dtype
    )


def _with_rank(tracer: Tracer, x: Any, least: int) -> Any:
    array = tracer.array(x)
    return array.reshape((1,) * (least - array.ndim) + array.shape)


@translates(np.vstack)
def _vstack(tracer: Tracer, tup: Any) -> Value:
    return _concatenate(tracer, [_with_rank(tracer, each, 2) for each in tup])


@translates(np.hstack)
def _hstack(tracer: Tracer, tup: Any) -> Value:
    parts = [_with_rank(tracer, each, 1) for each in tup]
    return _concatenate(tracer, parts, min(parts[0].ndim - 1, 1))


def _repeated(tracer: Tracer, a: Any, outer: Sequence[int], inner: Sequence[int]) -> Value:
    """Repeat each axis as a whole `outer` times, and each of its elements `inner` times."""
    triples = list(zip(outer, a.shape, inner, strict=True))
    wide = [(size, place == 1) for triple in triples for place, size in enumerate(triple) if size != 1]
    narrow = a.reshape([size if is_own else 1 for size, is_own in wide])
    spread = _broadcast_to(tracer, narrow, [size for size, _ in wide])
    return tracer.reshape(spread.value, [int(np.prod(triple)) for triple in triples])


@translates(np.tile)
def _tile(tracer: Tracer, A: Any, reps: Any) -> Value:  # noqa: N803
    counts = tuple(np.atleast_1d(reps).tolist())
    a = _with_rank(tracer, A, len(counts))
    return _repeated(tracer, a, (1,) * (a.ndim - len(counts)) + counts, (1,) * a.ndim)


@translates(np.repeat)
def _repeat(tracer: Tracer, a: Any, repeats: Any, axis: int | None = None) -> Any:
    a, axis = _along(a, axis)
    if not isinstance(repeats, int):
        return _take(tracer, a, np.repeat(np.arange(a.shape[axis]), repeats), axis)
    return _repeated(tracer, a, (1,) * a.ndim, [repeats if each == axis else 1 for each in range(a.ndim)])


def _along(a: Any, axis: int | None) -> tuple[Any, int]:
    """No axis means all the elements, in a row."""
    return (a.ravel(), 0) if axis is None or not a.ndim else (a, normalize_axis_index(axis, a.ndim))


@translates(np.roll)
def _roll(tracer: Tracer, a: Any, shift: Any, axis: Any = None) -> Value:
    if axis is None:
        return tracer.reshape(_roll(tracer, a.ravel(), shift, 0), a.shape)
    for steps, along in np.broadcast(shift, axis):
        size = a.shape[normalize_axis_index(along, a.ndim)]
        a = np.concatenate(np.split(a, [-int(steps) % max(size, 1)], along)[::-1], along)
    return tracer.value(a)


@translates(np.take)
def _take(tracer: Tracer, a: Any, indices: Any, axis: int | None = None) -> Any:
    a, axis = _along(a, axis)
    indices = indices.astype(np.int64) if isinstance(indices, TracedArray | np.ndarray) else indices
    return a[*(slice(None),) * axis, indices].copy()


@translates(np.take_along_axis)
def _take_along_axis(tracer: Tracer, arr: Any, indices: Any, axis: int | None = -1) -> Any:
    arr, axis = _along(tracer.array(arr), axis)
    if indices.ndim != arr.ndim:
        raise Error("np.take_along_axis needs indices with as many axes as the array")
    places = np.indices(arr.shape, sparse=True)
    return arr[*places[:axis], indices, *places[axis + 1 :]]


@translates(np.diagonal)
def _diagonal(tracer: Tracer, a: Any, offset: int = 0, axis1: int = 0, axis2: int = 1) -> TracedArray:
    places = np.arange(np.diagonal(stand_in(a), offset, axis1, axis2).shape[-1])
    square = np.moveaxis(a, (axis1, axis2), (-2, -1))
    return tracer.view(a, tracer.value(square[..., places + max(-offset, 0), places + max(offset, 0)]))

"""Functions that read or write the elements at some indices."""

from __future__ import annotations

import math
import operator
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from irexplorer.errors import Error
from irexplorer.frontends.compound import indexing, sorting
from irexplorer.frontends.compound.axes import with_size
from irexplorer.frontends.numpy.array import TracedArray, Tracer, holds_traced, miniature, stand_in
from irexplorer.frontends.numpy.operators import is_weak
from irexplorer.frontends.numpy.reductions import mask
from irexplorer.frontends.numpy.shapes import along
from irexplorer.frontends.numpy.table import translates
from irexplorer.frontends.sizes import maximum, minimum


def indices_within(tracer: Tracer, indices: Any, size: Any, mode: str) -> Any:
    """As 64-bit integers. Unless `mode` is "raise", none is out of bounds."""
    if mode not in ("raise", "wrap", "clip"):
        raise Error(f"there is no mode {mode!r} for indices", remedy='choose "raise", "wrap" or "clip"')
    if isinstance(indices, list | tuple) and holds_traced(indices):
        indices = tracer.array(indices)
    if not isinstance(indices, TracedArray | np.ndarray):
        indices = np.asarray(indices, np.int64)
    if indices.dtype.kind not in "biu":
        raise Error(
            f"an index must be an integer, not {indices.dtype}", remedy="convert it with .astype(int)"
        )
    indices, last = indices.astype(np.int64), tracer.number(maximum(tracer.size(size) - 1, 0))
    return (
        indices if mode == "raise" else indices % (last + 1) if mode == "wrap" else np.clip(indices, 0, last)
    )


def writable(a: Any) -> Any:
    if not isinstance(a, TracedArray):
        raise Error(
            "only a traced array can be updated", remedy="make it with like=, as in np.zeros(3, like=x)"
        )
    return a


@translates(np.take)
def _take(tracer: Tracer, a: Any, indices: Any, axis: int | None = None, *, mode: str = "raise") -> Any:
    a, axis = along(tracer.array(a), axis)
    return a[*[slice(None)] * axis, indices_within(tracer, indices, a.shape[axis], mode)].copy()


def _key_along(tracer: Tracer, arr: Any, indices: Any, axis: int) -> tuple[Any, ...]:
    if indices.ndim != arr.ndim or indices.dtype.kind not in "iu":
        raise Error(f"indices along an axis must be integers, with as many axes as the array: {arr.ndim}")
    lines = (
        tracer.places(size).reshape(size, *[1] * (arr.ndim - 1 - at)) for at, size in enumerate(arr.shape)
    )
    return tuple(indices if at == axis else line for at, line in enumerate(lines))


@translates(np.take_along_axis)
def _take_along_axis(tracer: Tracer, arr: Any, indices: Any, axis: int | None = -1) -> Any:
    (arr, axis), indices = along(tracer.array(arr), axis), tracer.array(indices)
    _key_along(tracer, arr, indices, axis)
    shape = tracer.common_shape(with_size(arr.sizes, axis, 1), indices.sizes)
    whole = tracer.broadcast(arr.value, with_size(shape, axis, arr.sizes[axis]))
    return indexing.take_along_axis(tracer, whole, tracer.broadcast(indices.value, shape), axis)


@translates(np.put_along_axis)
def _put_along_axis(tracer: Tracer, arr: Any, indices: Any, values: Any, axis: int | None) -> None:
    new, axis = along(writable(arr).copy(), axis)
    new[_key_along(tracer, new, indices, axis)] = values
    arr[...] = new.reshape(arr.shape)


@translates(np.put)
def _put(tracer: Tracer, a: Any, ind: Any, v: Any, mode: str = "raise") -> None:
    new, values = writable(a).flatten(), tracer.array(v, a.dtype)
    places = indices_within(tracer, ind, new.size, mode).ravel()
    if 0 not in values.sizes:
        new[places] = np.resize(values, places.shape) if values.ndim else values
        a[...] = new.reshape(a.shape)


@translates(np.copyto)
def _copyto(tracer: Tracer, dst: Any, src: Any, casting: Any = "same_kind", where: Any = True) -> None:
    example = stand_in(src) if is_weak(src) else np.zeros((), tracer.array(src).dtype)
    np.copyto(np.zeros((), writable(dst).dtype), example, casting)
    new = tracer.array(indexing.stretched(tracer, tracer.value(src, dst.dtype), dst.sizes))
    dst[...] = new if where is True else np.where(mask(tracer, where), new, dst)


@translates(np.putmask)
def _putmask(tracer: Tracer, a: Any, mask: Any, values: Any) -> None:
    new = tracer.array(values, writable(a).dtype)
    if 0 not in new.sizes:
        a[...] = np.where(
            tracer.array(mask).reshape(a.shape), np.resize(new, a.shape) if new.ndim else new, a
        )


@translates(np.fill_diagonal)
def _fill_diagonal(tracer: Tracer, a: Any, val: Any) -> None:
    np.fill_diagonal(np.zeros((0,) * a.ndim), 0)
    rows, columns, *rest = a.sizes
    for size in (columns, *rest) if rest else ():
        tracer.same_size(rows, size, "the sizes of an array with a diagonal through all its axes")
    places, values = tracer.places(minimum(rows, columns)), tracer.array(val, a.dtype)
    if 0 not in values.sizes:
        a[(places,) * a.ndim] = np.resize(values, places.shape) if values.ndim else values


@translates(np.nonzero)
def _nonzero(tracer: Tracer, a: Any) -> Any:
    np.nonzero(miniature(a))
    return tuple(map(tracer.array, sorting.true_places(tracer, tracer.value(a, bool))))


@translates(np.flatnonzero)
def _flatnonzero(tracer: Tracer, a: Any) -> Any:
    return np.nonzero(a.ravel())[0]


@translates(np.argwhere)
def _argwhere(tracer: Tracer, a: Any) -> Any:
    return np.stack(np.nonzero(np.atleast_1d(a)), 1)[:, : a.ndim]


@translates(np.compress)
def _compress(tracer: Tracer, condition: Any, a: Any, axis: int | None = None) -> Any:
    if np.ndim(condition) != 1:
        raise Error("the condition of np.compress must be a vector", remedy="flatten it, or write x[mask]")
    places = np.flatnonzero(tracer.array(condition) if holds_traced(condition) else condition)
    return tracer.array(a).take(places, axis)


@translates(np.extract)
def _extract(tracer: Tracer, condition: Any, arr: Any) -> Any:
    return _compress(tracer, np.ravel(condition), arr)


@translates(np.diagonal)
def _diagonal(tracer: Tracer, a: Any, offset: int = 0, axis1: int = 0, axis2: int = 1) -> TracedArray:
    np.diagonal(stand_in(a), offset, axis1, axis2)
    return tracer.view(a, indexing.diagonal(tracer, a.value, operator.index(offset), axis1, axis2))


@translates(np.lib.stride_tricks.sliding_window_view)
def _sliding_window_view(tracer: Tracer, x: Any, window_shape: Any, axis: Any = None) -> TracedArray:
    lengths = tracer.sizes(window_shape)
    axes = range(x.ndim) if axis is None else normalize_axis_tuple(axis, x.ndim, allow_duplicate=True)
    if len(lengths) != len(axes):
        raise Error(f"a window of shape {lengths} cannot slide along {len(axes)} axes")
    result = tracer.array(x)
    for at, length in zip(axes, lengths, strict=True):
        tracer.require_at_most(length, result.sizes[at], "a window of {0} does not fit an axis of size {1}")
        places = tracer.places(result.sizes[at] - length + 1)[:, None] + tracer.places(length)
        taken = indexing.take(tracer, result.value, places.value, at, check=False)
        result = np.moveaxis(tracer.array(taken), at + 1, -1)
    return tracer.view(x, result.value)


@translates(np.unravel_index)
def _unravel_index(tracer: Tracer, indices: Any, shape: Any) -> Any:
    sizes = tracer.sizes(shape)
    flat = tracer.array(indexing.checked(tracer, tracer.value(indices), math.prod(sizes), negative=False))
    numbers = list(map(tracer.number, sizes))
    return tuple(flat // math.prod(numbers[at + 1 :]) % size for at, size in enumerate(numbers))


@translates(np.ravel_multi_index)
def _ravel_multi_index(tracer: Tracer, multi_index: Any, dims: Any, mode: str = "raise") -> Any:
    flat = 0
    for indices, size in zip(multi_index, tracer.sizes(dims), strict=True):
        places = tracer.value(indices_within(tracer, indices, tracer.number(size), mode))
        flat = flat * tracer.number(size) + tracer.array(
            indexing.checked(tracer, places, size, negative=False)
        )
    return flat

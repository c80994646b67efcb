"""Functions that give the same elements in another shape or order, and those that ask about shapes.

Where it can, each first calls NumPy on a stand-in, which checks the arguments.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from irexplorer.errors import Error
from irexplorer.frontends.numpy.array import TracedArray, Tracer, stand_in
from irexplorer.frontends.numpy.table import Translation, translates
from irexplorer.frontends.sizes import is_static
from irexplorer.ir import Value


def promoted(tracer: Tracer, arrays: Any, dtype: Any = None) -> list[Value]:
    """Arrays in one dtype. A Python number is not weak here, since NumPy makes an array of it first."""
    values = [tracer.value(each) for each in arrays]
    common = np.result_type(*(each.type.element.dtype for each in values)) if dtype is None else dtype
    return [tracer.convert(each, common) for each in values]


def along(a: Any, axis: int | None) -> tuple[Any, int]:
    """An array and an axis counted from 0. No axis means all the elements, in a row."""
    if axis is None or not a.ndim:
        return a.ravel(), normalize_axis_index(axis or 0, 1)
    return a, normalize_axis_index(axis, a.ndim)


def part(a: Any, axis: int, start: Any = None, stop: Any = None) -> Any:
    """`a[start:stop]`, along any axis."""
    return a[*[slice(None)] * (axis % a.ndim), start:stop]


def with_rank(tracer: Tracer, x: Any, least: int) -> Any:
    array = x if isinstance(x, TracedArray) and not x.weak else tracer.array(x)
    return array if array.ndim >= least else array.reshape((1,) * (least - array.ndim) + array.shape)


def _asking(function: Callable[..., Any]) -> Translation:
    """For a function that looks only at ranks and dtypes."""
    return lambda tracer, *arguments, **options: function(*map(stand_in, arguments), **options)


def _transposing(function: Callable[..., Any]) -> Translation:
    """For a function that only reorders axes. An array whose axis `i` has size `i` shows how."""

    def translation(tracer: Tracer, a: Any, *arguments: Any, **options: Any) -> TracedArray:
        order = function(np.empty(range(a.ndim)), *arguments, **options).shape
        return tracer.view(a, tracer.transpose(a.value, order))

    return translation


_function: Callable[..., Any]
for _function in (np.ndim, np.result_type, np.iscomplexobj, np.isrealobj):
    translates(_function)(_asking(_function))
for _function in (np.transpose, np.swapaxes, np.moveaxis, np.rollaxis, np.matrix_transpose):
    translates(_function)(_transposing(_function))


@translates(np.shape)
def _shape(tracer: Tracer, a: Any) -> Any:
    return tracer.array(a).shape


@translates(np.size)
def _size(tracer: Tracer, a: Any, axis: Any = None) -> Any:
    a = tracer.array(a)
    return a.size if axis is None else math.prod(a.shape[at] for at in normalize_axis_tuple(axis, a.ndim))


@translates(np.reshape)
def _reshape(tracer: Tracer, a: Any, shape: Any, order: str = "C") -> Any:
    sizes = tracer.sizes(shape)
    if order == "F":
        return _reshape(tracer, a.T, sizes[::-1]).T
    if order != "C":
        raise Error(
            f"order={order!r} cannot be traced", cause="it depends on strides", remedy='use "C" or "F"'
        )
    if is_static(a.sizes + sizes):
        sizes = np.reshape(stand_in(a), sizes).shape
    return tracer.view(a, tracer.reshape(a.value, sizes))


@translates(np.ravel)
def _ravel(tracer: Tracer, a: Any, order: str = "C") -> Any:
    return _reshape(tracer, a, a.size, order)


@translates(np.squeeze)
def _squeeze(tracer: Tracer, a: Any, axis: Any = None) -> Any:
    if axis is None and not is_static(a.sizes):
        raise Error(
            f"which axes of the shape {a.sizes} have size 1 is known only at run time",
            remedy="say which to drop, as in np.squeeze(x, axis=1)",
        )
    np.squeeze(np.broadcast_to(0, [size if isinstance(size, int) else 1 for size in a.sizes]), axis)
    ones = [at for at, size in enumerate(a.sizes) if size == 1]
    axes = ones if axis is None or not a.ndim else normalize_axis_tuple(axis, a.ndim)
    return tracer.view(a, tracer.squeeze(a.value, axes))


@translates(np.expand_dims)
def _expand_dims(tracer: Tracer, a: Any, axis: Any) -> Any:
    rank = np.expand_dims(stand_in(a), axis).ndim
    return tracer.view(a, tracer.expand_dims(a.value, normalize_axis_tuple(axis, rank)))


def _at_least(rank: int) -> Translation:
    def raised(tracer: Tracer, x: Any) -> Any:
        array = with_rank(tracer, x, min(rank, 2))
        return array[..., None] if array.ndim < rank else array

    def translation(tracer: Tracer, *arrays: Any) -> Any:
        return raised(tracer, arrays[0]) if len(arrays) == 1 else tuple(raised(tracer, x) for x in arrays)

    return translation


translates(np.atleast_1d)(_at_least(1))
translates(np.atleast_2d)(_at_least(2))
translates(np.atleast_3d)(_at_least(3))


@translates(np.broadcast_to)
def broadcast_to(tracer: Tracer, array: Any, shape: Any) -> Any:
    sizes = tracer.sizes(shape)
    if is_static(array.sizes + sizes) or array.ndim > len(sizes):
        np.broadcast_to(stand_in(array), [size if isinstance(size, int) else 2 for size in sizes])
    return tracer.view(array, tracer.broadcast(array.value, sizes))


@translates(np.broadcast_arrays)
def broadcast_arrays(tracer: Tracer, *args: Any) -> tuple[Any, ...]:
    values = tracer.broadcast_together([tracer.value(each) for each in args])
    return tuple(map(tracer.view, args, values))


@translates(np.meshgrid)
def _meshgrid(tracer: Tracer, *xi: Any, copy: bool = True, sparse: bool = False, indexing: str = "xy") -> Any:
    lines = np.meshgrid(*[[0, 0]] * len(xi), sparse=True, indexing=indexing)  # type: ignore[call-overload]
    shapes = [[-1 if size > 1 else 1 for size in each.shape] for each in lines]
    grids = [tracer.array(x).reshape(shape) for x, shape in zip(xi, shapes, strict=True)]
    return tuple(map(tracer.array, grids if sparse else broadcast_arrays(tracer, *grids)))


@translates(np.flip)
def _flip(tracer: Tracer, m: Any, axis: Any = None) -> Any:
    axes = range(m.ndim) if axis is None else normalize_axis_tuple(axis, m.ndim)
    return m[tuple(slice(None, None, -1 if each in axes else 1) for each in range(m.ndim))]


translates(np.flipud)(lambda tracer, m: np.flip(m, 0))
translates(np.fliplr)(lambda tracer, m: np.flip(m, 1))


@translates(np.rot90)
def _rot90(tracer: Tracer, m: Any, k: int = 1, axes: Any = (0, 1)) -> Any:
    np.rot90(stand_in(m), operator.index(k), axes)
    turned = np.flip(m, [(), axes[1], tuple(axes), axes[0]][k % 4])
    return np.swapaxes(turned, *axes) if k % 2 else turned

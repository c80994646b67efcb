"""Joining arrays, splitting them, and repeating them."""

from __future__ import annotations

import itertools
import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from irexplorer.errors import Error
from irexplorer.frontends.compound import indexing, padding
from irexplorer.frontends.compound.axes import with_size
from irexplorer.frontends.numpy.array import (
    TracedArray,
    TracedSize,
    Tracer,
    fixed,
    miniature,
    stand_in,
)
from irexplorer.frontends.numpy.shapes import along, part, promoted, with_rank
from irexplorer.frontends.numpy.table import Translation, translates
from irexplorer.frontends.sizes import is_static, minimum
from irexplorer.ir import Value


@translates(np.concatenate)
def _concatenate(tracer: Tracer, arrays: Any, axis: int | None = 0, *, dtype: Any = None) -> Value:
    parts = promoted(tracer, arrays, dtype)
    if axis is None:
        parts, axis = [tracer.value(tracer.array(each).ravel()) for each in parts], 0
    axis = normalize_axis_index(axis, parts[0].type.rank)
    for one, other in itertools.pairwise(map(tracer.shape, parts)):
        pairs = zip(with_size(one, axis, 0), with_size(other, axis, 0), strict=True)
        if len(one) != len(other) or any(is_static(pair) and pair[0] != pair[1] for pair in pairs):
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


@translates(np.vstack)
def _vstack(tracer: Tracer, tup: Any, *, dtype: Any = None) -> Value:
    return _concatenate(tracer, [with_rank(tracer, each, 2) for each in tup], dtype=dtype)


@translates(np.hstack)
def _hstack(tracer: Tracer, tup: Any, *, dtype: Any = None) -> Value:
    parts = [with_rank(tracer, each, 1) for each in tup]
    return _concatenate(tracer, parts, min(parts[0].ndim - 1, 1), dtype=dtype)


@translates(np.dstack)
def _dstack(tracer: Tracer, tup: Any) -> Value:
    return _concatenate(tracer, [np.atleast_3d(tracer.array(each)) for each in tup], 2)


@translates(np.column_stack)
def _column_stack(tracer: Tracer, tup: Any) -> Value:
    parts = [tracer.array(each) for each in tup]
    return _concatenate(tracer, [x if x.ndim > 1 else x.reshape(x.size, 1) for x in parts], 1)


@translates(np.block)
def _block(tracer: Tracer, arrays: Any) -> Any:
    """The innermost lists are joined along the last axis, and each list around them one axis earlier."""

    def depth(x: Any) -> int:
        return 1 + max(map(depth, x), default=0) if isinstance(x, list) else 0

    def rank(x: Any) -> int:
        return max(map(rank, x), default=0) if isinstance(x, list) else int(np.ndim(x))

    def joined(x: Any, levels: int) -> Any:
        if isinstance(x, tuple) or isinstance(x, list) != bool(levels):
            raise Error("np.block needs lists that are all nested to the same depth")
        if not levels:
            return with_rank(tracer, x, max(depth(arrays), rank(arrays))).copy()
        return np.concatenate([joined(each, levels - 1) for each in x], -levels)

    return joined(arrays, depth(arrays))


@translates(np.append)
def _append(tracer: Tracer, arr: Any, values: Any, axis: int | None = None) -> Value:
    return _concatenate(tracer, [arr, values], axis)


@translates(np.insert)
def _insert(tracer: Tracer, arr: Any, obj: Any, values: Any, axis: int | None = None) -> Any:
    """The values go at the end. NumPy, given the numbers of the places, then says where each belongs."""
    np.insert(miniature(tracer.array(arr)), [], 0, axis)
    arr, axis = along(tracer.array(arr), axis)
    places, size = np.arange(operator.index(arr.shape[axis])), arr.shape[axis]
    count = len(np.insert(places, fixed(obj, "the places of an insertion"), 0)) - size
    values = tracer.array(values, arr.dtype)
    if count == 1 and np.size(obj) == 1:  # One place takes any number of values.
        values = with_rank(tracer, values, arr.ndim)
        values = values if np.ndim(obj) else np.moveaxis(values, 0, axis)
        count = values.shape[axis]
    added = indexing.stretched(tracer, values.value, with_size(arr.sizes, axis, count))
    return np.concatenate([arr, added], axis).take(np.insert(places, obj, size + np.arange(count)), axis)


@translates(np.delete)
def _delete(tracer: Tracer, arr: Any, obj: Any, axis: int | None = None) -> Any:
    arr, axis = along(tracer.array(arr), axis)
    return arr.take(np.delete(range(arr.shape[axis]), fixed(obj, "the places to delete")), axis)


def _splitting(function: Callable[..., Any]) -> Translation:
    def translation(tracer: Tracer, ary: Any, indices_or_sections: Any, axis: int = 0) -> list[TracedArray]:
        size = ary.shape[normalize_axis_index(axis, ary.ndim)]
        if np.ndim(stand_in(indices_or_sections)):
            cuts = [0, *indices_or_sections, size]
        else:
            count = operator.index(fixed(indices_or_sections, "the places of a split"))
            function(np.empty((size if isinstance(size, int) else 0, 0)), count)
            each, extra = tracer.size(size // count), tracer.size(size % count)
            if function is np.split:
                extra = tracer.same_size(extra, 0, "what an equal split leaves over, and 0,")
            cuts = [tracer.number(at * each + minimum(at, extra)) for at in range(count + 1)]
        fixed([cut for cut in cuts if not isinstance(cut, TracedSize)], "the places of a split")
        ary = ary if isinstance(ary, TracedArray) else tracer.array(ary)
        return [part(ary, axis, start, stop) for start, stop in itertools.pairwise(cuts)]

    return translation


translates(np.split)(_splitting(np.split))
translates(np.array_split)(_splitting(np.array_split))


def _splitting_along(function: Callable[..., Any], axis: int) -> Translation:
    def translation(tracer: Tracer, ary: Any, indices_or_sections: Any) -> Any:
        function(stand_in(ary), 1)
        return np.split(ary, indices_or_sections, min(axis, ary.ndim - 1))

    return translation


for _axis, _function in enumerate((np.vsplit, np.hsplit, np.dsplit)):
    translates(_function)(_splitting_along(_function, _axis))


def _unstack(tracer: Tracer, x: Any, *, axis: int = 0) -> Any:
    before = [slice(None)] * normalize_axis_index(axis, x.ndim)
    return tuple(x[*before, place] for place in range(x.shape[axis]))


if hasattr(np, "unstack"):  # Since NumPy 2.1.
    translates(np.unstack)(_unstack)


@translates(np.tile)
def _tile(tracer: Tracer, A: Any, reps: Any) -> Value:  # noqa: N803
    counts = tracer.sizes(reps)
    a = with_rank(tracer, A, len(counts))
    return padding.tile(tracer, a.value, (1,) * (a.ndim - len(counts)) + counts)


@translates(np.repeat)
def _repeat(tracer: Tracer, a: Any, repeats: Any, axis: int | None = None) -> Any:
    a, axis = along(tracer.array(a), axis)
    if isinstance(repeats, int | np.integer | TracedSize):
        return padding.repeat(tracer, a.value, tracer.size(repeats), axis)
    return a.take(np.repeat(range(a.shape[axis]), fixed(repeats, "the counts of a repetition")), axis)


@translates(np.resize)
def _resize(tracer: Tracer, a: Any, new_shape: Any) -> Any:
    count = math.prod(tracer.sizes(new_shape))
    if 0 in a.sizes:
        return np.zeros_like(a, shape=new_shape)
    return a.take(tracer.places(count), mode="wrap").reshape(new_shape)


@translates(np.roll)
def _roll(tracer: Tracer, a: Any, shift: Any, axis: Any = None) -> Any:
    if axis is None:
        return _roll(tracer, a.ravel(), shift, 0).reshape(a.shape).copy()
    shifts = list(shift) if np.ndim(stand_in(shift)) else [shift]
    for which, each in np.broadcast(range(len(shifts)), axis):
        steps, at = shifts[which], normalize_axis_index(each, a.ndim)
        if type(steps) is TracedArray:
            a = a.take(tracer.places(a.shape[at]) - steps.astype(np.int64, copy=False), at, mode="wrap")
        else:
            a = tracer.array(padding.roll(tracer, a.value, tracer.size(steps), at))
    return a.copy()

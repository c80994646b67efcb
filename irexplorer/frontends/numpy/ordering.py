"""Sorting and searching. Every sort is stable, whatever its `kind`, and a partition is a whole sort."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from irexplorer.frontends.compound import indexing, sorting
from irexplorer.frontends.numpy.array import Tracer, miniature
from irexplorer.frontends.numpy.shapes import along, promoted
from irexplorer.frontends.numpy.table import Translation, translates
from irexplorer.ir import Value


def _sorting(function: Callable[..., Any], sort: Callable[..., Value]) -> Translation:
    def translation(
        tracer: Tracer, a: Any, axis: int | None = -1, kind: Any = None, *, stable: bool | None = None
    ) -> Value:
        function(miniature(a), axis, kind, stable=stable)
        a, axis = along(a, axis)
        return sort(tracer, a.value, axis)

    return translation


def _partitioning(function: Callable[..., Any], sort: Callable[..., Value]) -> Translation:
    def translation(
        tracer: Tracer, a: Any, kth: Any, axis: int | None = -1, kind: Any = "introselect"
    ) -> Value:
        function(miniature(a), 0, axis, kind)
        a, axis = along(a, axis)
        if 0 not in a.sizes:
            indexing.checked(tracer, tracer.value(kth), a.sizes[axis])
        return sort(tracer, a.value, axis)

    return translation


translates(np.sort)(_sorting(np.sort, sorting.sort))
translates(np.argsort)(_sorting(np.argsort, sorting.argsort))
translates(np.partition)(_partitioning(np.partition, sorting.sort))
translates(np.argpartition)(_partitioning(np.argpartition, sorting.argsort))


@translates(np.lexsort)
def _lexsort(tracer: Tracer, keys: Any, axis: int = -1) -> Value:
    """The last key is the first to decide."""
    keys = [tracer.array(each) for each in keys][::-1]
    np.lexsort(list(map(miniature, keys)), axis)
    for key in keys:
        for own, size in zip(key.sizes, keys[0].sizes, strict=True):
            tracer.same_size(own, size, "the sizes of the keys of a sort")
    if not keys[0].ndim:
        return tracer.value(0)
    places = tracer.iota(keys[0].sizes, axis % keys[0].ndim)
    return sorting.sort_by(tracer, [key.value for key in keys], [places], axis)[-1]


@translates(np.searchsorted)
def _searchsorted(tracer: Tracer, a: Any, v: Any, side: Any = "left", sorter: Any = None) -> Value:
    a = tracer.array(a)
    np.searchsorted(miniature(a), 0, side)
    ordered, values = promoted(tracer, [a if sorter is None else a[sorter], v])
    return sorting.search_sorted(tracer, ordered, values, right=side == "right")


@translates(np.digitize)
def _digitize(tracer: Tracer, x: Any, bins: Any, right: bool = False) -> Any:
    x, edges = tracer.array(x), tracer.array(bins)
    np.digitize(miniature(x), miniature(edges))
    side: Any = "left" if right else "right"
    rises = ~(edges[:-1] > edges[1:]).any()
    tracer.require((rises | ~(edges[:-1] < edges[1:]).any()).value, "bins must increase or decrease")
    places = np.searchsorted(np.where(rises, edges, edges[::-1]), x, side)
    return np.where(rises, places, edges.size - places)

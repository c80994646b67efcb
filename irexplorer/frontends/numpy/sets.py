"""Arrays as sets. Sorting brings equal elements together, and the program counts the runs as it goes."""

from __future__ import annotations

from typing import Any

import numpy as np

from irexplorer.errors import Error
from irexplorer.frontends.numpy.array import Tracer
from irexplorer.frontends.numpy.table import Translation, translates
from irexplorer.frontends.sizes import is_static

_MOST_COMPARED = 256


@translates(np.isin)
def _isin(
    tracer: Tracer,
    element: Any,
    test_elements: Any,
    assume_unique: bool = False,
    invert: bool = False,
    *,
    kind: Any = None,
) -> Any:
    """Few candidates are all compared. Many are sorted, and searched."""
    element, candidates = tracer.array(element), tracer.array(test_elements).ravel()
    if is_static(candidates.sizes) and candidates.size <= _MOST_COMPARED:
        found = (element[..., None] == candidates).any(-1)
    else:
        candidates = np.sort(candidates)
        places = np.searchsorted(candidates, element)
        found = (np.pad(candidates, (0, 1))[places] == element) & (places < candidates.size)
    return ~found if invert else found


@translates(np.unique)
def _unique(
    tracer: Tracer,
    ar: Any,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: int | None = None,
    *,
    equal_nan: bool = True,
    sorted: bool = True,
) -> Any:
    if axis is not None and (ar.ndim != 1 or axis not in (0, -1)):
        raise Error(
            "np.unique cannot be traced with axis=",
            remedy="sort the rows with np.lexsort, and keep those that differ from the row before",
        )
    order = np.argsort(ar, None)
    ordered = ar.ravel()[order]
    before = np.roll(ordered, 1)
    is_new = ordered != before
    if equal_nan and ar.dtype.kind not in "biu":
        is_new &= ~np.isnan(before)
    is_new |= tracer.places(ar.size) == 0
    starts = np.flatnonzero(is_new)
    found = [ordered[starts]]
    if return_index:
        found.append(order[starts])
    if return_inverse:
        found.append((is_new.cumsum() - 1)[np.argsort(order)].reshape(ar.shape))
    if return_counts:
        found.append(np.diff(starts, append=ar.size))
    return tuple(found) if len(found) > 1 else found[0]


def _unique_with(function: Any, **wanted: bool) -> Translation:
    """The array API's forms, which give named tuples and keep every NaN."""
    named = type(function([0]))
    return lambda tracer, x: named(*_unique(tracer, x, equal_nan=False, **wanted))


translates(np.unique_values)(lambda tracer, x: _unique(tracer, x, equal_nan=False))
translates(np.unique_counts)(_unique_with(np.unique_counts, return_counts=True))
translates(np.unique_inverse)(_unique_with(np.unique_inverse, return_inverse=True))
translates(np.unique_all)(
    _unique_with(np.unique_all, return_index=True, return_inverse=True, return_counts=True)
)


@translates(np.union1d)
def _union(tracer: Tracer, ar1: Any, ar2: Any) -> Any:
    return np.unique(np.concatenate([ar1, ar2], None))


@translates(np.intersect1d)
def _intersection(tracer: Tracer, ar1: Any, ar2: Any, assume_unique: bool = False) -> Any:
    first, second = np.unique(tracer.array(ar1)), tracer.array(ar2)
    return first[np.isin(first, second)].astype(np.result_type(first, second))


@translates(np.setdiff1d)
def _difference(tracer: Tracer, ar1: Any, ar2: Any, assume_unique: bool = False) -> Any:
    first = tracer.array(ar1).ravel() if assume_unique else np.unique(tracer.array(ar1))
    return first[np.isin(first, ar2, invert=True)]


@translates(np.setxor1d)
def _symmetric_difference(tracer: Tracer, ar1: Any, ar2: Any, assume_unique: bool = False) -> Any:
    return np.sort(np.concatenate([_difference(tracer, ar1, ar2), _difference(tracer, ar2, ar1)]))

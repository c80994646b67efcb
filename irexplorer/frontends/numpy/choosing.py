"""Functions that choose, element by element, among several arrays."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from irexplorer.dialects import stablehlo
from irexplorer.errors import Error
from irexplorer.frontends.compound import indexing
from irexplorer.frontends.numpy.array import Tracer, stand_in
from irexplorer.frontends.numpy.operators import is_weak
from irexplorer.frontends.numpy.picking import indices_within
from irexplorer.frontends.numpy.reductions import mask
from irexplorer.frontends.numpy.table import translates

Formula = Callable[..., Any]


@translates(np.where)
def _where(tracer: Tracer, condition: Any, x: Any = None, y: Any = None) -> Any:
    if x is None and y is None:
        return np.nonzero(condition)
    if x is None or y is None:
        raise Error("np.where needs both of its choices, or neither", remedy="write np.where(mask, x, 0)")
    x, y = (tracer.array(each) if isinstance(each, list | tuple) else each for each in (x, y))
    dtype = np.result_type(stand_in(x), stand_in(y))
    choices = tracer.value(x, dtype), tracer.value(y, dtype)
    return tracer.elementwise(stablehlo.Select, tracer.value(condition, bool), *choices)


@translates(np.clip)
def _clip(
    tracer: Tracer, a: Any, a_min: Any = None, a_max: Any = None, *, min: Any = None, max: Any = None
) -> Any:
    a = tracer.array(a)
    low, high = (min if a_min is None else a_min), (max if a_max is None else a_max)
    if a.dtype.kind in "iu":  # A Python integer beyond the dtype's range bounds nothing.
        low = _within(low, operator.lt, np.iinfo(a.dtype).min)
        high = _within(high, operator.gt, np.iinfo(a.dtype).max)
    bounds = [tracer.array(each) if isinstance(each, list | tuple) else each for each in (low, high)]
    a = a.astype(np.result_type(a.dtype, *(stand_in(each) for each in bounds if each is not None)))
    a = a if low is None else np.maximum(a, low)
    return a if high is None else np.minimum(a, high)


def _within(bound: Any, beyond: Formula, limit: int) -> Any:
    if not is_weak(bound) or type(stand_in(bound)) is not int or limit > np.iinfo(np.int64).max:
        return bound
    if isinstance(bound, int):
        return limit if beyond(bound, limit) else bound
    nearest = np.where(beyond(bound, limit), limit, bound)
    nearest.weak = True  # type: ignore[attr-defined]
    return nearest


def _common_dtype(tracer: Tracer, choices: Sequence[Any]) -> np.dtype[Any]:
    return np.result_type(
        *(stand_in(each) if is_weak(each) else tracer.array(each).dtype for each in choices)
    )


@translates(np.select)
def _select(tracer: Tracer, condlist: Any, choicelist: Any, default: Any = 0) -> Any:
    if len(condlist) != len(choicelist) or not len(condlist):
        raise Error("np.select needs one or more conditions, and a choice for each")
    dtype = _common_dtype(tracer, [*choicelist, default])
    result = tracer.array(default, dtype)
    for condition, choice in reversed(list(zip(condlist, choicelist, strict=True))):
        result = np.where(mask(tracer, condition), tracer.array(choice, dtype), result)
    return result


@translates(np.choose)
def _choose(tracer: Tracer, a: Any, choices: Any, *, mode: str = "raise") -> Any:
    choices = list(choices)
    dtype, which = _common_dtype(tracer, choices), indices_within(tracer, tracer.array(a), len(choices), mode)
    which = tracer.array(indexing.checked(tracer, which.value, len(choices), negative=False))
    return _select(tracer, [which == at for at in range(len(choices))], choices, dtype.type(0))

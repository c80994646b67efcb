"""Calling a ufunc: its methods, its options, and the promotion of its operands.

NumPy itself says which dtypes a ufunc would compute in, so there is no table of promotions here to go stale.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from irexplorer.dialects import stablehlo
from irexplorer.errors import Error
from irexplorer.frontends.compound.formulas import COMPARISONS
from irexplorer.frontends.numpy import reductions, scans, table
from irexplorer.frontends.numpy.array import TracedArray, Tracer, stand_in
from irexplorer.frontends.numpy.operators import is_python_number, is_weak
from irexplorer.frontends.numpy.picking import writable

_METHODS: dict[str, Any] = {
    "reduce": (reductions.COMBINERS, reductions.reduce, "axis dtype out keepdims initial where"),
    "accumulate": (reductions.COMBINERS, scans.accumulate, "axis dtype out"),
}
"""The ufuncs that have each method, its translation, and its options."""

_UPDATES = {
    **{ufunc: kind for ufunc, kind in reductions.COMBINERS.items() if "logical" not in ufunc.__name__},
    np.subtract: stablehlo.Subtract,
    np.divide: stablehlo.Divide,
}


@table.translates(np.ufunc)
def _ufunc(
    tracer: Tracer, ufunc: np.ufunc, method: str, inputs: Sequence[Any], options: dict[str, Any]
) -> Any:
    name = f"np.{ufunc.__name__}" + ("" if method == "__call__" else f".{method}")
    if method in _METHODS and ufunc in _METHODS[method][0]:
        _refuse_options(name, options, *_METHODS[method][2].split())
        outs = options.pop("out", None)
        result = _METHODS[method][1](tracer, ufunc, tracer.array(inputs[0]), **{"axis": 0, **options})
        return _store(tracer, result, outs) if outs else result
    if method == "at" and ufunc in _UPDATES:
        return _at(tracer, ufunc, *inputs)
    if method not in ("__call__", "outer") or ufunc not in table.TRANSLATIONS:
        raise table.unsupported(name)
    if ufunc is np.vecdot and "axis" in options:
        axis = options.pop("axis")
        inputs = [np.moveaxis(each, axis, -1) for each in inputs]
    _refuse_options(name, options, "dtype", "out", *(["where"] if "out" in options else []))
    if method == "outer":
        left, right = map(tracer.array, inputs)
        inputs = [left.reshape(left.shape + (1,) * right.ndim), right]
    result = _call(tracer, ufunc, inputs, options.get("dtype"))
    return _store(tracer, result, options["out"], options.get("where", True)) if "out" in options else result


def _refuse_options(name: str, options: dict[str, Any], *known: str) -> None:
    for option in options:
        if option not in known:
            remedy = "give out= too, or choose with np.where" if option == "where" else "leave it out"
            raise Error(f"{name} cannot be traced with {option}=", remedy=remedy)


def _at(tracer: Tracer, ufunc: np.ufunc, a: Any, key: object, b: object) -> None:
    """Unlike `a[key] += b`, this takes in every update of an index that repeats."""
    a = writable(a)
    needed = ufunc.resolve_dtypes((a.dtype, _promotes_as(tracer.array(b)), None))[-1]
    if not np.can_cast(needed, a.dtype, "same_kind") and not {needed.kind, a.dtype.kind} <= {"i", "u"}:
        raise Error(f"a result of {needed} cannot be stored in an array of {a.dtype}", remedy="use .astype")
    a.write(a.selection(key).write(a.value, tracer.value(tracer.array(b), a.dtype), _UPDATES[ufunc]))


def _call(tracer: Tracer, ufunc: np.ufunc, inputs: Sequence[Any], dtype: DTypeLike | None) -> Any:
    inputs = [
        each if is_weak(each) or isinstance(each, np.ndarray) else _array(tracer, each) for each in inputs
    ]
    if ufunc in COMPARISONS and all(np.result_type(stand_in(each)).kind in "iuO" for each in inputs):
        inputs = _comparable(tracer, *inputs)
    given = tuple(map(_promotes_as, inputs))
    fixed: Any = {} if dtype is None else {"signature": (None,) * ufunc.nin + (np.dtype(dtype),) * ufunc.nout}
    dtypes = ufunc.resolve_dtypes(given + (None,) * ufunc.nout, **fixed)
    result = table.TRANSLATIONS[ufunc](tracer, *map(tracer.array, inputs, dtypes))
    return result if ufunc.nout > 1 else tracer.array(result, dtypes[-1])


def _promotes_as(x: Any) -> Any:
    """A dtype, or `int`, `float` or `complex` for what is weak."""
    example = stand_in(x)
    return type(example) if is_python_number(example) else np.result_type(example)


def _array(tracer: Tracer, x: object) -> Any:
    return x if isinstance(x, TracedArray) else tracer.array(x)


def _comparable(tracer: Tracer, *integers: Any) -> list[Any]:
    """Integers are compared exactly, even a Python one that the other's dtype cannot hold."""

    def widened(x: Any, other: Any) -> Any:
        if isinstance(x, TracedArray):
            return tracer.array(x)
        if is_weak(x) and not np.iinfo(other.dtype).min <= x <= np.iinfo(other.dtype).max:
            return math.inf if x > 0 else -math.inf
        return x

    return list(map(widened, integers, reversed(integers)))


def _store(tracer: Tracer, result: Any, outs: Sequence[object], where: Any = True) -> TracedArray:
    """`out=`, which is also how `x += y` arrives."""
    match outs:
        case [TracedArray() as out] if not out.is_scalar:
            if not np.can_cast(result.dtype, out.dtype, "same_kind"):
                raise Error(
                    f"a result of {result.dtype} cannot be stored in an array of {out.dtype}",
                    remedy="write x = x + y in place of x += y",
                )
            if where is not True:
                result = np.where(reductions.mask(tracer, where), result.astype(out.dtype), out)
            if tracer.common_shape(result.sizes, out.sizes) != out.sizes:
                raise Error(f"a result of shape {result.shape} cannot be stored in an array of {out.shape}")
            out.write(tracer.broadcast(tracer.value(result, out.dtype), out.sizes))
            return out
    raise Error(
        "a traced result can be stored only in one traced array",
        remedy="write x = x + y in place of x += y, or make x with like=, as in np.zeros(3, like=y)",
    )

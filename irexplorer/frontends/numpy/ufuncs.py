"""Calling a ufunc: its methods, its options, and the promotion of its operands.

NumPy itself says which dtypes a ufunc would compute in, so there is no table of promotions here to go stale.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from irexplorer.errors import Error
from irexplorer.frontends.numpy import reductions, table
from irexplorer.frontends.numpy.array import TracedArray, Tracer, stand_in
from irexplorer.frontends.numpy.elementwise import COMPARISONS
from irexplorer.frontends.numpy.operators import is_python_number, is_weak


@table.translates(np.ufunc)
def _ufunc(
    tracer: Tracer, ufunc: np.ufunc, method: str, inputs: Sequence[Any], options: dict[str, Any]
) -> Any:
    name = f"np.{ufunc.__name__}" + ("" if method == "__call__" else f".{method}")
    if method == "reduce" and ufunc in reductions.COMBINERS:
        _refuse_options(name, options, "axis", "dtype", "keepdims")
        return reductions.reduce(tracer, ufunc, *inputs, **{"axis": 0, **options})
    if method not in ("__call__", "outer") or ufunc not in table.TRANSLATIONS:
        raise table.unsupported(name)
    _refuse_options(name, options, "dtype", "out")
    if method == "outer":
        left, right = map(tracer.array, inputs)
        inputs = [left.reshape(left.shape + (1,) * right.ndim), right]
    result = _call(tracer, ufunc, inputs, options.get("dtype"))
    return _store(tracer, result, options["out"]) if "out" in options else result


def _refuse_options(name: str, options: dict[str, Any], *known: str) -> None:
    for option in options:
        if option not in known:
            remedy = "choose elements with np.where" if option == "where" else "leave it out"
            raise Error(f"{name} cannot be traced with {option}=", remedy=remedy)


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


def _store(tracer: Tracer, result: Any, outs: Sequence[object]) -> TracedArray:
    """`out=`, which is also how `x += y` arrives."""
    match outs:
        case [TracedArray() as out] if not out.is_scalar:
            if not np.can_cast(result.dtype, out.dtype, "same_kind"):
                raise Error(
                    f"a result of {result.dtype} cannot be stored in an array of {out.dtype}",
                    remedy="write x = x + y in place of x += y",
                )
            if np.broadcast_shapes(result.shape, out.shape) != out.shape:
                raise Error(f"a result of shape {result.shape} cannot be stored in an array of {out.shape}")
            out.write(tracer.broadcast(tracer.value(result, out.dtype), out.shape))
            return out
    raise Error(
        "a traced result can be stored only in one traced array",
        remedy="write x = x + y in place of x += y, or make x with like=, as in np.zeros(3, like=y)",
    )

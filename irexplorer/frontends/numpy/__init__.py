"""Traces a NumPy function to StableHLO.

The function is called once, on arrays that have a shape and a dtype but no elements. NumPy hands every
operation on them back to us, through `__array_ufunc__` and `__array_function__`, and we append ops in place
of computing. So Python's loops unroll, its calls are inlined, and whatever does not depend on an argument is
computed by NumPy there and then, and becomes a constant.

`array.py` has the traced array, and `table.py` the table that the other files fill.
"""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from irexplorer import ir
from irexplorer.errors import Error, own_faults_reported
from irexplorer.frontends.importing import Call, Input, Request, parameter_names, set_convention
from irexplorer.frontends.numpy import (  # noqa: F401
    choosing,
    elementwise,
    fourier,
    joining,
    linalg,
    making,
    numerics,
    ordering,
    padding,
    picking,
    products,
    quantiles,
    reductions,
    scans,
    sets,
    shapes,
    singular,
    statistics,
    ufuncs,
)
from irexplorer.frontends.numpy.array import ACTIVE_TRACER, TracedArray, Tracer
from irexplorer.frontends.numpy.operators import is_python_number
from irexplorer.frontends.sizes import symbol
from irexplorer.runtime.calling.containers import contents_of
from irexplorer.runtime.calling.nesting import Branch, Slot, Tree, is_array, is_stackable, tree_of

__all__ = ["TracedArray", "import_model"]

_RESULTS = TracedArray | np.ndarray | np.generic | int | float | complex


def import_model(function: Callable[..., object], request: Request) -> ir.Module:
    """Trace one call. Arrays and numbers become parameters of `@main`; other arguments pass as they are.

    As in NumPy, an argument that is a list of numbers, or of arrays of one shape, is one array. A named tuple
    of them has its fields, unless the function cannot do with that: `np.sum(point)` needs it as one array.
    """
    given = (*request.examples, *request.keywords.values())
    rows = {id(each) for each in given if is_stackable(each)}
    with_named = rows | {id(each) for each in given if isinstance(each, tuple) and is_stackable([*each])}
    try:
        return _trace(function, request, rows)
    except Error:
        if with_named != rows:
            with suppress(Error):
                return _trace(function, request, with_named)
        raise


def _trace(function: Callable[..., object], request: Request, stacked: set[int]) -> ir.Module:
    tracer = Tracer()
    definition = tracer.locator.definition(function)
    outer = ACTIVE_TRACER.set(tracer)
    try:
        call = request.bind(parameter_names(function, request), _leaf_test(request, stacked))
        arguments, keywords = call.rebuilt([_parameter(tracer, each) for each in call.inputs])
        returned = function(*arguments, **keywords)
        tracer.location = definition
        results, tree = _results(tracer, returned)
    except Exception as error:
        located = _located(error, tracer.locator.raising(error) or definition)
        raise located from (None if isinstance(error, Error) else error)
    finally:
        tracer.is_open = False
        ACTIVE_TRACER.reset(outer)
    with own_faults_reported("tracing the function"):
        module = tracer.finish(results)
    if request.is_call or not _is_flat(call, tree):
        set_convention(module, call.convention(tree))
    return module


def _leaf_test(request: Request, stacked: set[int]) -> Callable[[object], bool]:
    """`stacked` has the ids of the sequences that count as one array."""

    def is_leaf(value: object) -> bool:
        if isinstance(value, bool):
            return not request.is_call
        if id(value) in stacked or is_array(value) or is_python_number(value):
            return True
        if value is None or isinstance(value, str) or contents_of(value):
            return False
        return not callable(value) and not isinstance(value, np.dtype) and np.asarray(value).dtype != object

    return is_leaf


def _parameter(tracer: Tracer, input_: Input) -> TracedArray:
    """A Python number is weak: it takes on the dtype of the array that it meets."""
    if isinstance(input_.example, np.matrix):
        raise Error(f"{input_.path} is an np.matrix", remedy="pass np.asarray of it, and multiply with @")
    shape = tuple(symbol(size) if isinstance(size, str) else size for size in input_.sizes)
    return tracer.given(input_.name, shape, input_.dtype, is_python_number(input_.example))


def _results(tracer: Tracer, returned: object) -> tuple[list[ir.Value], Tree]:
    values = []

    def slot_for(result: Any, path: str) -> Slot | None:
        if isinstance(result, _RESULTS):
            values.append(tracer.value(result))
            return Slot(len(values) - 1)
        if result is not None and not isinstance(result, str) and contents_of(result) is None:
            raise _not_an_array(f"a {type(result).__name__}")
        return None

    tree = tree_of(returned, "the result", slot_for)
    if not values:
        raise _not_an_array(f"a {type(returned).__name__}" if returned else "nothing")
    return values, tree


def _not_an_array(found: str) -> Error:
    return Error(
        f"the function returns {found} where an array is needed",
        remedy="return an array, or tuples, lists and dictionaries of arrays",
    )


def _is_flat(call: Call, results: Tree) -> bool:
    """Whether it takes and gives a plain row of arrays, as a function written in MLIR does."""
    is_row = isinstance(results, Branch) and results.kind in ("tuple", "list")
    parts = results.children if isinstance(results, Branch) and is_row else [results]
    return not call.keywords and all(
        isinstance(each, Slot) for each in (*dict(call.arguments).values(), *parts)
    )


def _located(error: Exception, at: ir.Location) -> Error:
    """Whatever stopped the function, as an error at the user's line."""
    # NumPy answers some refusals with its own error, such as "setting an array element with a sequence".
    ours = next((each for each in (error, error.__cause__) if isinstance(each, Error)), None)
    if ours is None:
        return ir.Diagnostic(at, f"{type(error).__name__}: {error}")
    at = ours.location if isinstance(ours, ir.Diagnostic) else at
    return ir.Diagnostic(at, ours.message, cause=ours.cause, remedy=ours.remedy)

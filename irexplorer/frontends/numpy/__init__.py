"""Traces a NumPy function to StableHLO.

The function is called once, on arrays that have a shape and a dtype but no elements. NumPy hands every
operation on them back to us, through `__array_ufunc__` and `__array_function__`, and we append ops in place
of computing. So Python's loops unroll, its calls are inlined, and whatever does not depend on an argument is
computed by NumPy there and then, and becomes a constant.

`array.py` has the traced array, and `table.py` the table that the other files fill.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from irexplorer import ir
from irexplorer.errors import Error, own_faults_reported
from irexplorer.frontends.numpy import elementwise, fourier, products, reductions, shapes, ufuncs  # noqa: F401
from irexplorer.frontends.numpy.array import ACTIVE_TRACER, TracedArray, Tracer
from irexplorer.frontends.numpy.operators import is_python_number
from irexplorer.runtime.signature import as_array

__all__ = ["ArrayType", "Traced", "TracedArray", "trace_function"]


class ArrayType(NamedTuple):
    """All that tracing may learn of an argument."""

    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    weak: bool
    """Whether it is a Python number, which takes on the dtype of the array that it meets."""

    @staticmethod
    def of(example: object, place: str) -> ArrayType:
        if is_python_number(example):
            return ArrayType((), np.dtype(type(example)), weak=True)
        if isinstance(example, np.matrix):
            raise Error(f"{place} is an np.matrix", remedy="pass np.asarray of it, and multiply with @")
        array = example if type(example) is np.ndarray and example.dtype.kind in "biufc" else None
        array = as_array(example, place) if array is None else array
        return ArrayType(array.shape, array.dtype.newbyteorder("="), weak=False)


class Traced(NamedTuple):
    module: ir.Module
    container: type | None
    """The kind of sequence in which the function returned its results, if it did."""


def trace_function(
    function: Callable[..., object], arguments: Sequence[object], keywords: Mapping[str, object]
) -> Traced:
    """Trace one call. Each `ArrayType` becomes a parameter of `@main`; other arguments pass as they are."""
    tracer = Tracer()
    definition = tracer.locator.definition(function)

    def stand_in(name: str, argument: object) -> object:
        return tracer.parameter(name, *argument) if isinstance(argument, ArrayType) else argument

    outer = ACTIVE_TRACER.set(tracer)
    try:
        positional = list(map(stand_in, _parameter_names(function, len(arguments), keywords), arguments))
        returned = function(*positional, **{name: stand_in(name, each) for name, each in keywords.items()})
        tracer.location = definition
        results = [tracer.value(each) for each in _results(returned)]
    except Exception as error:
        located = _located(error, tracer.locator.raising(error) or definition)
        raise located from (None if isinstance(error, Error) else error)
    finally:
        tracer.is_open = False
        ACTIVE_TRACER.reset(outer)
    with own_faults_reported("tracing the function"):
        return Traced(tracer.finish(results), type(returned) if isinstance(returned, tuple | list) else None)


def _parameter_names(
    function: Callable[..., object], count: int, keywords: Mapping[str, object]
) -> list[str]:
    try:
        signature = inspect.signature(function)
    except (TypeError, ValueError):  # Some functions that are written in C do not say.
        return [f"arg{position}" for position in range(count)]
    declared = signature.parameters.values()
    try:
        if not hasattr(function, "__wrapped__"):  # A decorator may supply arguments of its own.
            signature.bind(*range(count), **keywords)
    except TypeError as error:
        raise Error(
            f"the function takes ({', '.join(signature.parameters)}), which these arguments do not fit",
            cause=str(error),
            remedy="give an example of each argument after the function, as in ix.compile(f, x, y)",
        ) from None
    names = [
        each.name for each in declared if each.kind in (each.POSITIONAL_ONLY, each.POSITIONAL_OR_KEYWORD)
    ]
    rest = next((each.name for each in declared if each.kind is each.VAR_POSITIONAL), "arg")
    return [*names[:count], *(f"{rest}{position}" for position in range(count - len(names)))]


def _results(returned: object) -> Sequence[object]:
    results = returned if isinstance(returned, tuple | list) else [returned]
    for result in results or [None]:
        if not isinstance(result, TracedArray | np.ndarray | np.generic | int | float | complex):
            found = "nothing" if result is None else f"a {type(result).__name__}"
            raise Error(
                f"the function returns {found} where an array is needed",
                remedy="return an array, or a flat tuple of arrays",
            )
    return results


def _located(error: Exception, at: ir.Location) -> Error:
    """Whatever stopped the function, as an error at the user's line."""
    # NumPy answers some refusals with its own error, such as "setting an array element with a sequence".
    ours = next((each for each in (error, error.__cause__) if isinstance(each, Error)), None)
    if ours is None:
        return ir.Diagnostic(at, f"{type(error).__name__}: {error}")
    at = ours.location if isinstance(ours, ir.Diagnostic) else at
    return ir.Diagnostic(at, ours.message, cause=ours.cause, remedy=ours.remedy)

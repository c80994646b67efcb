"""Keeps the large arrays that a function closes over out of the text that JAX prints.

Before lowering, each is replaced by a primitive of ours, which lowers to a custom call that gives its number.
`reading.py` turns that call into the load of a named parameter. The elements stay where they are.
"""

from __future__ import annotations

import functools
from collections.abc import Iterator
from types import FunctionType, MethodType
from typing import Any, Final

import jax
import numpy as np
from jax.extend import source_info_util
from jax.extend.core import ClosedJaxpr, Jaxpr, JaxprEqn, Primitive, new_jaxpr_eqn
from jax.interpreters import mlir
from numpy.typing import NDArray

from irexplorer.frontends.importing.recognition import library_of, names_in
from irexplorer.runtime.calling.containers import contents_of

WEIGHT_CALL: Final = "irexplorer.weight"
SMALLEST_WEIGHT: Final = 64
"""Elements. What is smaller is often a table of indices, which folds better as a constant."""

_MOST_OBJECTS_READ: Final = 100_000

_weight = Primitive("weight")
_weight.def_abstract_eval(lambda *, number, type_: type_)


def _lower_weight(context: Any, *, number: int, type_: object) -> Any:
    return jax.ffi.ffi_lowering(WEIGHT_CALL, api_version=2, backend_config=str(number))(context)


mlir.register_lowering(_weight, _lower_weight)


class Constants:
    """Those of one function."""

    def __init__(self, function: object) -> None:
        self.arrays: list[tuple[str, NDArray[Any]]] = []
        """By number, each with the name that the function knows it by."""
        self._function = function
        self._done: dict[int, ClosedJaxpr] = {}

    def set_aside(self, closed: ClosedJaxpr) -> ClosedJaxpr:
        """The same computation without its weights. A jitted function within has constants of its own."""
        if id(closed) not in self._done:
            loads, kept = [], {}
            for variable, constant in zip(closed.jaxpr.constvars, closed.consts, strict=True):
                if _is_weight(constant):
                    loads.append(self._load(variable, np.asarray(constant)))
                else:
                    kept[variable] = constant
            jaxpr = self._within(closed.jaxpr)
            if loads:
                jaxpr = jaxpr.replace(constvars=list(kept), eqns=[*loads, *jaxpr.eqns])
            self._done[id(closed)] = (
                closed if jaxpr is closed.jaxpr else ClosedJaxpr(jaxpr, list(kept.values()))
            )
        return self._done[id(closed)]

    def _load(self, variable: Any, array: NDArray[Any]) -> JaxprEqn:
        self.arrays.append((self._names.get(_memory_of(array), "constant"), array))
        settings = {"number": len(self.arrays) - 1, "type_": variable.aval}
        return new_jaxpr_eqn([], [variable], _weight, settings, set(), source_info_util.new_source_info())

    def _within(self, value: Any) -> Any:
        """A part of a jaxpr, with the jaxprs in it done. It is `value` itself if none changed."""
        if isinstance(value, ClosedJaxpr):
            return self.set_aside(value)
        if isinstance(value, Jaxpr):
            equations = self._within(tuple(value.eqns))
            return value if _are_same(equations, value.eqns) else value.replace(eqns=list(equations))
        if isinstance(value, JaxprEqn):
            settings = {key: self._within(each) for key, each in value.params.items()}
            return (
                value
                if _are_same(settings.values(), value.params.values())
                else value.replace(params=settings)
            )
        if type(value) is tuple:
            items = tuple(map(self._within, value))
            return value if _are_same(items, value) else items
        return value

    @functools.cached_property
    def _names(self) -> dict[object, str]:
        """The shortest way from the function to each array, as in "params.dense.kernel"."""
        names: dict[object, str] = {}
        seen, reached = set(), [("", self._function)]
        for path, value in reached:
            if id(value) in seen or len(reached) > _MOST_OBJECTS_READ:
                continue
            seen.add(id(value))
            if _is_weight(value):
                names.setdefault(_memory_of(np.asarray(value)), path or "constant")
            else:
                reached += _parts(path, value)
        return names


def _is_weight(value: Any) -> bool:
    is_concrete = isinstance(value, np.ndarray | jax.Array) and not isinstance(value, jax.core.Tracer)
    is_real = is_concrete and isinstance(value.dtype, np.dtype) and value.dtype.kind != "c"
    return is_real and value.size >= SMALLEST_WEIGHT


def _memory_of(array: NDArray[Any]) -> object:
    return array.ctypes.data, array.shape, array.dtype


def _are_same(first: Any, second: Any) -> bool:
    return all(one is other for one, other in zip(first, second, strict=True))


def _parts(path: str, value: Any) -> Iterator[tuple[str, object]]:
    """What an object leads to. A function's variables start a path afresh."""
    if isinstance(value, functools.partial):
        yield from [("", value.func), *(("", each) for each in value.args), *value.keywords.items()]
    elif isinstance(value, MethodType):
        yield from [("", value.__self__), ("", value.__func__)]
    elif isinstance(value, FunctionType):
        cells = zip(value.__code__.co_freevars, value.__closure__ or (), strict=True)
        yield from ((name, cell.cell_contents) for name, cell in cells if "empty" not in repr(cell))
        if not library_of(value):
            names = names_in(value.__code__)
            yield from ((name, value.__globals__[name]) for name in names if name in value.__globals__)
    elif callable(wrapped := getattr(value, "__dict__", {}).get("__wrapped__")):
        yield "", wrapped
    elif not isinstance(value, type | type(functools) | np.ndarray | jax.Array):
        contents = contents_of(value)
        children = contents.children if contents else getattr(value, "__dict__", {})
        for key, child in children.items():
            is_box = key in ("value", "raw_value", "_raw_value") and bool(
                library_of(value)
            )  # Flax's variables
            yield (path if is_box else f"{path}.{key}".lstrip(".")), child

"""Functions that compile themselves when they are called."""

from __future__ import annotations

import functools
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any

import numpy as np

from irexplorer import forks
from irexplorer.api.compiling import compile_module
from irexplorer.api.options import Options
from irexplorer.api.schedules import with_schedule
from irexplorer.errors import Error
from irexplorer.frontends.numpy import ArrayType, trace_function
from irexplorer.frontends.numpy.array import holds_traced
from irexplorer.runtime import DeviceArray

_ARRAYS = frozenset([np.ndarray, DeviceArray])


class Jitted:
    """A NumPy function, with a compiled program for each signature that it has been called with."""

    def __init__(
        self, function: Callable[..., Any], options: Options, use_cache: bool, schedule: object = None
    ) -> None:
        if not callable(function):
            raise Error(
                f"ix.jit takes a function, not a value of type {type(function).__name__}",
                remedy='give options by name, as in @ix.jit(target="cpu"); for MLIR, use ix.compile',
            )
        functools.update_wrapper(self, function, updated=())
        self._function, self._options, self._use_cache = function, options, use_cache
        self._schedule = schedule
        self._programs: dict[Hashable, Callable[..., Any]] = {}
        self._by_layouts: dict[Hashable, Callable[..., Any]] = {}
        self._compiling = forks.Lock()

    def __call__(self, /, *arguments: Any, **keywords: object) -> Any:
        # Most calls pass arrays alone, and their shapes and dtypes are much quicker to get than a signature.
        layouts = tuple([(each.shape, each.dtype) for each in arguments if type(each) in _ARRAYS])
        are_arrays = len(layouts) == len(arguments) and not keywords
        if are_arrays and (program := self._by_layouts.get(layouts)):
            return program(*arguments)
        given = [*arguments, *keywords.values()]
        if holds_traced(given):  # Another function is being traced, and this one becomes part of it.
            return self._function(*arguments, **keywords)
        positional = tuple(map(_kind_of, range(len(arguments)), arguments))
        named = {name: _kind_of(name, each) for name, each in keywords.items()}
        signature = positional, tuple(named.items())
        if signature not in self._programs:
            with self._compiling:
                if signature not in self._programs:
                    self._programs[signature] = self._compile(positional, named)
        if are_arrays:
            self._by_layouts[layouts] = self._programs[signature]
        return self._programs[signature](*(each for each in given if not _is_fixed(each)))

    @forks.postponed()
    def _compile(self, positional: Sequence[object], named: Mapping[str, object]) -> Callable[..., Any]:
        module, container = trace_function(self._function, positional, named)
        module = with_schedule(module, self._schedule)
        main: Callable[..., Any] = compile_module(module, self._options, self._use_cache)["main"]
        if container is None:
            return main
        pack = getattr(container, "_make", container)  # A named tuple is made by `_make`.

        def packed(*arguments: object) -> Any:
            results = main(*arguments)
            return pack(results if isinstance(results, tuple) else [results])

        return packed

    def __repr__(self) -> str:
        return f"ix.jit({self._function!r})"

    def __get__(self, instance: object, owner: type | None = None) -> Jitted:
        if instance is not None:
            raise Error(
                "@ix.jit cannot decorate a method",
                cause="the object's attributes would become constants, which differ from object to object",
                remedy="compile the method of one object: ix.jit(model.forward)",
            )
        return self


def _is_fixed(argument: object) -> bool:
    """Whether an argument is a choice for Python to act on, so that each value has a program of its own."""
    return argument is None or isinstance(argument, bool | str)


def _kind_of(place: int | str, argument: object) -> Hashable:
    return argument if _is_fixed(argument) else ArrayType.of(argument, f"argument {place!r}")

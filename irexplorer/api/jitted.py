"""Functions and models that compile themselves when they are called."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any

import numpy as np

from irexplorer import forks
from irexplorer.api.compiling import compile_module
from irexplorer.api.inputs import sources
from irexplorer.api.inputs.schedules import with_schedule
from irexplorer.api.options import Options
from irexplorer.errors import Error
from irexplorer.frontends.importing.recognition import is_model
from irexplorer.frontends.importing.request import DynamicAxes, Request, layout_of
from irexplorer.frontends.numpy import TracedArray
from irexplorer.runtime import DeviceArray
from irexplorer.runtime.calling.nested_calls import NestedFunction
from irexplorer.runtime.calling.nesting import Slot, is_array, is_stackable, tree_of

_ARRAYS = frozenset([np.ndarray, DeviceArray])
_NUMBERS = frozenset([int, float, complex])
_CHOICES = frozenset([type(None), bool, str])


class Jitted:
    """A function or a model, with a compiled program for each signature that it has been called with."""

    def __init__(
        self,
        function: Any,
        options: Options,
        use_cache: bool,
        schedule: object = None,
        dynamic: DynamicAxes | None = None,
    ) -> None:
        if not is_model(function):
            raise Error(
                f"ix.jit takes a function, not a value of type {type(function).__name__}",
                remedy='give options by name, as in @ix.jit(target="cpu"); for MLIR, use ix.compile',
            )
        functools.update_wrapper(self, function, updated=())
        self._function, self._options, self._use_cache = function, options, use_cache
        self._schedule = schedule
        self._dynamic = Request(dynamic={} if dynamic is None else dynamic).dynamic
        self._programs: dict[Hashable, list[NestedFunction]] = {}
        """By the first part of `_Arguments.identity`."""
        self._by_identity: dict[Hashable, NestedFunction] = {}
        self._by_layouts: dict[Hashable, Callable[..., Any]] = {}
        self._compiling = forks.Lock()

    def __call__(self, /, *arguments: Any, **keywords: object) -> Any:
        layouts = _quick_layouts(arguments, keywords)
        if known := self._by_layouts.get(layouts):
            return known(*arguments, **keywords)
        given = _Arguments(arguments, keywords)
        if given.are_traced():  # Another function is being traced, and this one becomes part of it.
            return self._function(*arguments, **keywords)
        identity = given.identity()
        program = self._by_identity.get(identity)
        if program is None or (given.has_numbers and not _holds_for(program, arguments, keywords)):
            with self._compiling:
                program = self._by_identity[identity] = self._program_for(identity[0], arguments, keywords)
        # A number that the front end took as fixed is no parameter, and then its type does not say enough.
        if layouts is not None and len(program.signature.parameters) == len(given.leaves):
            is_flat = program.is_flat and not keywords and len(arguments) == len(given.leaves)
            self._by_layouts[layouts] = program.flat if is_flat else program
        return program(*arguments, **keywords)

    def _program_for(
        self, kind: Hashable, arguments: tuple[Any, ...], keywords: Mapping[str, object]
    ) -> NestedFunction:
        """One that was compiled for other sizes serves too, if those are dynamic."""
        alike = self._programs.setdefault(kind, [])
        if found := next((each for each in alike if _takes(each, arguments, keywords)), None):
            return found
        alike.append(self._compile(Request(arguments, keywords, self._dynamic, is_call=True)))
        return alike[-1]

    @forks.postponed()
    def _compile(self, request: Request) -> NestedFunction:
        module = with_schedule(sources.load(self._function, request), self._schedule)
        main: NestedFunction = compile_module(module, self._options, self._use_cache)["main"]
        return main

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


def _quick_layouts(arguments: Sequence[Any], keywords: Mapping[str, Any]) -> Hashable:
    """What sets a call apart, if it nests nothing; or None. It is much quicker to get than an identity."""
    layouts: list[object] = [*keywords]
    for each in (*arguments, *keywords.values()) if keywords else arguments:
        if (kind := type(each)) in _ARRAYS:
            layouts.append((each.shape, each.dtype))
        elif kind in _NUMBERS:
            layouts.append(kind)
        elif kind in _CHOICES:
            layouts.append((each,))
        else:
            return None
    return tuple(layouts)


class _Arguments:
    """The arrays and numbers of a call, and how they nest."""

    def __init__(self, arguments: Sequence[object], keywords: Mapping[str, object]) -> None:
        self.leaves: list[tuple[Any, str]] = []
        self.has_numbers = False
        named: list[tuple[object, object]] = [*enumerate(arguments), *keywords.items()]
        # A list of numbers is one array only as a whole argument. Deeper in, each number has its own type.
        self._rows = {id(each) for _, each in named if is_stackable(each) and _holds_only_numbers(each)}
        self._trees = tuple((name, tree_of(each, f"argument {name!r}", self._slot)) for name, each in named)

    def _slot(self, value: Any, path: str) -> Slot | None:
        is_plain = type(value) in _NUMBERS or id(value) in self._rows
        if not (is_plain or is_array(value) or hasattr(value, "__array__")) or isinstance(value, type | str):
            return None
        self.has_numbers |= is_plain
        self.leaves.append((value, path))
        return Slot(len(self.leaves) - 1)

    def are_traced(self) -> bool:
        traced = TracedArray, getattr(sys.modules.get("jax.core"), "Tracer", TracedArray)
        return any(isinstance(leaf, traced) for leaf, _ in self.leaves)

    def identity(self) -> tuple[Hashable, Hashable]:
        """What a program is compiled for; and what one may or may not admit: shapes, and lists for arrays.

        A number differs from an array, whose dtype is not weak.
        """
        layouts = [layout_of(leaf, path) for leaf, path in self.leaves]
        are_weak = tuple(type(leaf) in _NUMBERS for leaf, _ in self.leaves)
        are_rows = tuple(id(leaf) in self._rows for leaf, _ in self.leaves)
        shapes, dtypes = (tuple(layout[part] for layout in layouts) for part in (0, 1))
        return (self._trees, dtypes, are_weak), (shapes, are_rows)


def _holds_only_numbers(value: object) -> bool:
    return all(map(_holds_only_numbers, value)) if isinstance(value, list | tuple) else not is_array(value)


def _holds_for(program: NestedFunction, arguments: Sequence[object], keywords: Mapping[str, object]) -> bool:
    """Whether the numbers that the front end took as fixed, as PyTorch's does, have their values."""
    try:
        program.signature.flatten(arguments, keywords)
    except Error:
        return False
    return True


def _takes(program: NestedFunction, arguments: Sequence[object], keywords: Mapping[str, object]) -> bool:
    if not _holds_for(program, arguments, keywords):
        return False
    arrays = zip(program.signature.flatten(arguments, keywords), program.signature.parameters, strict=True)
    return all(parameter.admits(layout_of(array, "an argument")[0]) for array, parameter in arrays)

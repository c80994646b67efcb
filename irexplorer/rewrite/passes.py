"""Passes, and the registry in which `irx opt` and `%%opt` find them by name."""

from __future__ import annotations

import importlib
import inspect
import sys
from collections.abc import Callable
from functools import cached_property
from typing import Any

from irexplorer.ir import Op, Symbol, SymbolTable
from irexplorer.ir.records import record

registered_passes: dict[str, Pass] = {}
"""Declaring a name again replaces the pass, so a cell can be run twice."""


@record
class Pass:
    """`function(op, **options)`, to be run on every op of the class `anchor`, or else on the root alone."""

    name: str
    function: Callable[..., None]
    anchor: type[Op] | None = None

    @property
    def description(self) -> str:
        """The function's docstring, or else the header of its file."""
        return inspect.getdoc(self.function) or inspect.getdoc(sys.modules[self.function.__module__]) or ""

    @property
    def options(self) -> dict[str, inspect.Parameter]:
        """Its options are the function's keyword-only parameters."""
        parameters = inspect.signature(self.function, eval_str=True).parameters
        return {name: each for name, each in parameters.items() if each.kind is each.KEYWORD_ONLY}

    def __call__(self, root: Op, **options: Any) -> None:
        for op in [root] if self.anchor is None else _anchors(root, self.anchor):
            self.function(op, **options)


def _anchors(root: Op, kind: type[Op]) -> list[Op]:
    if not issubclass(kind, Symbol) or SymbolTable not in root.traits:
        return root.walk(kind)
    # A symbol lives in a symbol table, so the bodies of functions need no search.
    return [op for op in _with_members(root) if isinstance(op, kind)]


def _with_members(op: Op) -> list[Op]:
    members = op.children() if SymbolTable in op.traits else []
    return [op, *(inner for member in members for inner in _with_members(member))]


class DeferredPass(Pass):
    """Stands in a pipeline for a pass that `module` declares, and imports it only when it is needed."""

    def __init__(self, name: str, module: str) -> None:
        super().__init__(name, lambda root, **options: self._declared(root, **options))
        self._module = module

    @cached_property
    def _declared(self) -> Pass:
        found = vars(importlib.import_module(self._module)).values()
        return next(each for each in found if isinstance(each, Pass) and each.name == self.name)

    @property
    def description(self) -> str:
        return self._declared.description

    @property
    def options(self) -> dict[str, inspect.Parameter]:
        return self._declared.options


def module_pass(name: str) -> Callable[[Callable[..., None]], Pass]:
    """Declare a pass over a whole module, or over whichever op a nested pipeline gives it."""
    return op_pass(name, None)


def op_pass(name: str, anchor: type[Op] | None) -> Callable[[Callable[..., None]], Pass]:
    """Declare a pass that runs on each op of one class, such as each function, by itself."""

    def declare(function: Callable[..., None]) -> Pass:
        registered_passes[name] = Pass(name, function, anchor)
        return registered_passes[name]

    return declare

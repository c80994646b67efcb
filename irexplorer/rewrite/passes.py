"""Passes, and the registry in which `irx opt` and `%%opt` find them by name."""

from __future__ import annotations

import inspect
import sys
from collections.abc import Callable
from typing import Any

from irexplorer.ir import Op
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
        for op in [root] if self.anchor is None else root.walk(self.anchor):
            self.function(op, **options)


def module_pass(name: str) -> Callable[[Callable[..., None]], Pass]:
    """Declare a pass over a whole module, or over whichever op a nested pipeline gives it."""
    return op_pass(name, None)


def op_pass(name: str, anchor: type[Op] | None) -> Callable[[Callable[..., None]], Pass]:
    """Declare a pass that runs on each op of one class, such as each function, by itself."""

    def declare(function: Callable[..., None]) -> Pass:
        registered_passes[name] = Pass(name, function, anchor)
        return registered_passes[name]

    return declare

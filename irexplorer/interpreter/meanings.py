"""The table of meanings. A dialect's file is imported when the first of its ops is about to run."""

from __future__ import annotations

import importlib
import importlib.util
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeVar, get_args

from irexplorer.ir import Op

FunctionT = TypeVar("FunctionT", bound=Callable[..., Any])


@dataclass(frozen=True)
class Meaning:
    """What an op does. One that is not `batched` is run lane by lane wherever its operands vary."""

    function: Callable[..., Any]
    batched: bool


_meanings: dict[type[Op], Meaning] = {}


def meaning(function: FunctionT) -> FunctionT:
    """Register `function(op, frame)` as what an op does. The first annotation selects the op.

    It may name a base class or a union. The function reads operands as `frame[op.lhs]`, never changes a
    tensor, and returns the op's one result, a list of results, or nothing.
    """
    return _register(function, batched=False)


def batched_meaning(function: FunctionT) -> FunctionT:
    """Like `meaning`, for a function that also copes with the varying values of `interpreter.lanes`."""
    return _register(function, batched=True)


def _register(function: FunctionT, *, batched: bool) -> FunctionT:
    selector = next(iter(inspect.get_annotations(function, eval_str=True).values()))
    for kind in get_args(selector) or [selector]:
        _meanings[kind] = Meaning(function, batched)
    return function


def meaning_of(op: Op) -> Meaning | None:
    """The meaning of the op's class, or else of its nearest base that has one."""
    _load("interfaces")
    _load(op.dialect)
    return next((_meanings[kind] for kind in type(op).__mro__ if kind in _meanings), None)


@cache
def _load(dialect: str) -> None:
    if dialect.isidentifier() and importlib.util.find_spec(f"{__package__}.{dialect}"):
        importlib.import_module(f"{__package__}.{dialect}")

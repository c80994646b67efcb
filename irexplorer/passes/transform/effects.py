"""How a transform op is given its effect on the payload."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

from irexplorer.dialects import transform
from irexplorer.errors import Error
from irexplorer.ir import Diagnostic, Op
from irexplorer.passes.transform.handles import Handles, describe
from irexplorer.rewrite import rewriting

KindT = TypeVar("KindT")
Found = Sequence[Sequence[Any]]
"""The ops for each result of a transform."""
Effect = Callable[[Any, Handles], Found]

effects: dict[type[Op], Effect] = {}


def effect(function: Effect) -> Effect:
    """Declare `function(step, handles)` the effect of the transform op that its first annotation names."""
    _register(function, function)
    return function


def for_each_op(function: Callable[[Any, Any], Found | None]) -> Callable[[Any, Any], Found | None]:
    """Declare an effect, `function(step, op)`, that is had on each op of the target by itself."""

    def on_all(step: Any, handles: Handles) -> Found:
        found: list[list[Op]] = [[] for _ in step.results]
        for op in take(step, handles):
            with working_on(step, op), rewriting(function, op):
                for gathered, ops in zip(found, function(step, op) or (), strict=True):
                    gathered += ops
        return found

    _register(function, on_all)
    return function


def _register(declared: Callable[..., Any], function: Effect) -> None:
    kinds = next(iter(inspect.get_annotations(declared, eval_str=True).values()))
    effects.update(dict.fromkeys(getattr(kinds, "__args__", [kinds]), function))


def take(step: Any, handles: Handles) -> list[Op]:
    """The ops of a transform's target, which is spent if the transform consumes it."""
    ops = handles.read(step.target, step)
    for handle in step.consumed:
        handles.consume(handle, step)
    return ops


class TransformFailed(Diagnostic):
    """It points at the transform, and names the op of the payload."""

    def __init__(self, step: Op, op: str, error: Error, op_id: int | None = None) -> None:
        message = f"{step.name} failed on {op}: {error.message}"
        super().__init__(step.location, message, cause=error.cause, remedy=error.remedy, op=op_id)


@contextmanager
def working_on(step: transform.Transform, op: Op) -> Iterator[None]:
    subject = describe(op)
    try:
        if not op.is_placed and op.name != "builtin.module":
            raise Error("it is gone", cause="it was fused into an op that came earlier in the same handle")
        yield
    except Error as error:
        raise TransformFailed(step, subject, error, op.id) from error


def require(op: Op, kind: type[KindT], noun: str, remedy: str | None = None) -> KindT:
    if not isinstance(op, kind):
        raise Error(f"it is not {noun}", remedy=remedy)
    return op

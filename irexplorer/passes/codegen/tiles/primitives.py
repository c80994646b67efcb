"""The few rewrites that every schedule is made of. Whoever listens to them can write the schedule down."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from typing import Any, ParamSpec, TypeVar

Parameters = ParamSpec("Parameters")
ResultT = TypeVar("ResultT")

_listener: ContextVar[Callable[..., Any] | None] = ContextVar("listener", default=None)


def primitive(function: Callable[Parameters, ResultT]) -> Callable[Parameters, ResultT]:
    """Mark a rewrite that the pipeline and the transform dialect both call."""

    @wraps(function)
    def heard(*arguments: Parameters.args, **options: Parameters.kwargs) -> ResultT:
        listener = _listener.get()
        return listener(function, *arguments, **options) if listener else function(*arguments, **options)

    return heard


@contextmanager
def listening(listener: Callable[..., Any]) -> Iterator[None]:
    """`listener(function, *arguments, **options)` stands in for each primitive, and must call it."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)

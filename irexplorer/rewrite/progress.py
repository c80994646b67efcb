"""Tells whoever waits for a long compilation how far it has come."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple


class Progress(NamedTuple):
    """The pass that is about to run, after `done` of the `total` passes of its pipeline."""

    name: str
    phase: str
    done: int
    total: int
    words: str = ""
    """What to say, if the wait is for something other than a pass."""


_listener: ContextVar[Callable[[Progress], None] | None] = ContextVar("listener", default=None)


@contextmanager
def reporting_progress(listener: Callable[[Progress], None] | None) -> Iterator[None]:
    """Call `listener` before each pass that this thread runs meanwhile. `None` silences an outer one."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def report(progress: Progress) -> None:
    if listener := _listener.get():
        listener(progress)

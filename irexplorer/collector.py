"""Keeping Python's cycle collector out of the compiler's work."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache


@contextmanager
def collector_paused() -> Iterator[None]:
    """The IR and the compiler's own classes are long-lived objects, which it would scan again and again."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@cache
def count_imports_as_old() -> None:
    """Once in a process, move every object to the oldest generation, without the two scans on the way there.

    The compiler's modules stay for good, and scanning them takes half as long as a small program's passes.
    """
    if not gc.get_freeze_count():  # Whoever has frozen objects wants them to stay so.
        gc.freeze()
        gc.unfreeze()

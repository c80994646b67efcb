"""Timing calls to a program."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from typing import Final

from irexplorer.api.measuring.machine_load import LoadWatch
from irexplorer.errors import Error
from irexplorer.trace.performance.benchmark import Timing

USUAL_SECONDS: Final = 0.5
_MOST_SECONDS: Final = 3600
_FEWEST_CALLS: Final = 3


def measure(call: Callable[[], object], budget: float = USUAL_SECONDS) -> Timing:
    """Call once to warm the caches, then again and again for about `budget` seconds."""
    call()
    seconds: list[float] = []
    watch, deadline = LoadWatch(), time.perf_counter() + budget
    while (start := time.perf_counter()) < deadline or len(seconds) < _FEWEST_CALLS:
        call()
        seconds.append(time.perf_counter() - start)
    return Timing(tuple(seconds), watch.share_of_others())


def measure_in_turn(calls: Sequence[Callable[[], object]]) -> list[Timing]:
    """Time warm calls turn about, so that whatever else the machine does falls on all alike."""
    seconds: list[list[float]] = [[] for _ in calls]
    turns = list(zip(calls, seconds, strict=True))
    watch, deadline = LoadWatch(), time.perf_counter() + USUAL_SECONDS * len(calls)
    while time.perf_counter() < deadline or len(seconds[0]) < _FEWEST_CALLS:
        for call, times in turns:
            start = time.perf_counter()
            call()
            times.append(time.perf_counter() - start)
    return [Timing(tuple(times), watch.share_of_others()) for times in seconds]


def read_budget(text: str) -> float:
    """The value of a `--seconds` flag."""
    try:
        if 0 <= float(text) <= _MOST_SECONDS:
            return float(text)
    except ValueError:
        pass
    raise Error(f"cannot read --seconds={text}", remedy=f"give a number from 0 to {_MOST_SECONDS}")

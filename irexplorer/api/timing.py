"""Timing calls to a program."""

from __future__ import annotations

import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass

_FEWEST_CALLS = 3
_UNITS = (("s", 1.0), ("ms", 1e-3), ("µs", 1e-6), ("ns", 1e-9))


@dataclass(frozen=True)
class Timing:
    """How long each of many calls took."""

    seconds: tuple[float, ...]

    @property
    def median(self) -> float:
        return statistics.median(self.seconds)

    def __repr__(self) -> str:
        low, _, high = statistics.quantiles(self.seconds, method="inclusive")
        return (
            f"{_duration(self.median)} a call (median of {len(self.seconds):,}; "
            f"the middle half took {_duration(low)} to {_duration(high)})"
        )


def measure(call: Callable[[], object], budget: float = 0.5) -> Timing:
    """Call once to warm the caches, then again and again for about `budget` seconds."""
    call()
    seconds: list[float] = []
    deadline = time.perf_counter() + budget
    while (start := time.perf_counter()) < deadline or len(seconds) < _FEWEST_CALLS:
        call()
        seconds.append(time.perf_counter() - start)
    return Timing(tuple(seconds))


def _duration(seconds: float) -> str:
    unit, scale = next((each for each in _UNITS if seconds >= 0.9995 * each[1]), _UNITS[-1])
    return f"{seconds / scale:.3g} {unit}"

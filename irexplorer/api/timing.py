"""Timing calls to a program."""

from __future__ import annotations

import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass

from irexplorer.trace.units import duration

_FEWEST_CALLS = 3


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
            f"{duration(self.median)} a call (median of {len(self.seconds):,}; "
            f"the middle half took {duration(low)} to {duration(high)})"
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

"""What a benchmark finds: the times of calls, and the limits that a roofline holds their kernels against."""

from __future__ import annotations

import statistics
from dataclasses import dataclass
from typing import Final

from irexplorer.trace.performance.profile import Rated
from irexplorer.trace.performance.units import duration, figure

BUSY_SHARE: Final = 0.15
"""If other programs take more of the processors than this, times are not to be trusted."""

_WIDE_SPREAD: Final = 0.25


@dataclass(frozen=True)
class Timing:
    """How long each of many calls took."""

    seconds: tuple[float, ...]
    """Of each call."""
    share_of_others: float | None = None
    """How much of the processors went to other programs meanwhile, if the system says."""

    @property
    def median(self) -> float:
        """In seconds."""
        return statistics.median(self.seconds)

    @property
    def middle_half(self) -> tuple[float, float]:
        """The quartiles, in seconds."""
        low, _, high = statistics.quantiles(self.seconds, method="inclusive")
        return low, high

    @property
    def warning(self) -> str | None:
        """Why to measure again, if there is a reason."""
        if (share := self.share_of_others or 0) > BUSY_SHARE:
            return f"The machine was busy: other programs took {share:.0%} of its processors. Measure again."
        low, high = self.middle_half
        if high - low > _WIDE_SPREAD * self.median:
            return "The times vary widely, so the machine may have been busy. Measure again."
        return None

    def __repr__(self) -> str:
        low, high = map(duration, self.middle_half)
        count = len(self.seconds)
        return f"{duration(self.median)} a call (median of {count:,}; the middle half took {low} to {high})"


@dataclass(frozen=True)
class Roof:
    """The most that a device was seen to compute in f32, and to move to and from its memory."""

    device: str
    gigaflops_per_second: float
    gigabytes_per_second: float
    was_busy: bool = False

    @property
    def ridge(self) -> float:
        """The FLOPs for each byte above which memory can keep up with arithmetic."""
        return self.gigaflops_per_second / self.gigabytes_per_second

    def height(self, intensity: float) -> float:
        """The most GFLOP/s for a kernel that does this many FLOPs for each byte."""
        return min(self.gigaflops_per_second, intensity * self.gigabytes_per_second)

    def limit_of(self, work: Rated) -> tuple[str, float] | None:
        """Which limit some work came nearer to, and its share of that. None if the work is unknown."""
        if work.gigaflops_per_second is None or work.gigabytes_per_second is None:
            return None
        arithmetic = work.gigaflops_per_second / self.gigaflops_per_second
        memory = work.gigabytes_per_second / self.gigabytes_per_second
        return ("peak", arithmetic) if arithmetic > memory else ("bandwidth", memory)

    def __str__(self) -> str:
        peak, bandwidth = figure(self.gigaflops_per_second), figure(self.gigabytes_per_second)
        doubt = " The machine was busy then, so both may be too low." * self.was_busy
        return f"Measured on {self.device}: peak {peak} GFLOP/s in f32, bandwidth {bandwidth} GB/s.{doubt}"

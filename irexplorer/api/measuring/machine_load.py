"""Find out how much of the processors went to other programs during a measurement."""

from __future__ import annotations

import os
import time
from pathlib import Path
from typing import Final

_IDLE_COLUMNS: Final = (3, 4)  # idle, and waiting for a disk
_COLUMNS: Final = 8  # later ones repeat parts of these
_FEWEST_TICKS: Final = 20  # for each processor; fewer are mostly rounding


class LoadWatch:
    """Watches from the moment that it is made."""

    def __init__(self) -> None:
        self._own, self._ticks = time.process_time(), _ticks_now()

    def share_of_others(self) -> float | None:
        """The share that other processes and virtual machines took, or None if the system does not say."""
        own, ticks = time.process_time() - self._own, _ticks_now()
        if self._ticks is None or ticks is None:
            return None
        total, idle = (now - before for now, before in zip(ticks, self._ticks, strict=True))
        if total < _FEWEST_TICKS * len(os.sched_getaffinity(0)):
            return None
        return max(0.0, (total - idle - own * os.sysconf("SC_CLK_TCK")) / total)


def count_ticks(statistics: str, processors: set[int]) -> tuple[int, int]:
    """All ticks and the idle ones of some processors, from the text of Linux's `/proc/stat`."""
    names = {f"cpu{number}" for number in processors}
    lines = [line.split() for line in statistics.splitlines() if line]
    rows = [[int(word) for word in words[:_COLUMNS]] for name, *words in lines if name in names]
    return sum(map(sum, rows)), sum(row[column] for row in rows for column in _IDLE_COLUMNS)


def _ticks_now() -> tuple[int, int] | None:
    try:
        return count_ticks(Path("/proc/stat").read_text(encoding="ascii"), os.sched_getaffinity(0))
    except (OSError, ValueError, IndexError, AttributeError):
        return None

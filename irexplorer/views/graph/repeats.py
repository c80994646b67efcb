"""Find stretches of a sequence that repeat back to back, such as the layers of a model.

Trying every period would take quadratic time. Instead, each short run of items votes for the distance to its
last occurrence, and only the few distances with most votes are tried, each in one sweep.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from typing import Final, NamedTuple

import numpy as np

# A short run finds short periods. A long one finds a layer that has like parts within it.
_RUN_LENGTHS: Final = 3, 24
_MOST_PERIODS: Final = 16
_LEAST_SAVING: Final = 8


class Repeat(NamedTuple):
    start: int
    period: int
    times: int
    slack: int
    """How much later it could start, since that many of the items after it go on in the same way."""

    @property
    def stop(self) -> int:
        return self.start + self.period * self.times + self.slack

    @property
    def saving(self) -> int:
        return self.period * (self.times - 1)


def find_repeats(items: Sequence[Hashable]) -> list[Repeat]:
    """Repeats that do not overlap, in order. Where two would, the one that saves more is taken."""
    numbers: dict[Hashable, int] = {}
    sequence = [numbers.setdefault(item, len(numbers)) for item in items]
    array = np.array(sequence)
    candidates = [repeat for period in _likely_periods(sequence) for repeat in _with_period(array, period)]
    taken = np.zeros(len(sequence), bool)
    chosen = []
    for candidate in sorted(candidates, key=lambda each: (-each.saving, each.period)):
        for start, stop in _runs(~taken[candidate.start : candidate.stop], candidate.period * 2):
            repeat = Repeat(
                candidate.start + start, candidate.period, *divmod(stop - start, candidate.period)
            )
            if repeat.saving >= _LEAST_SAVING:
                taken[repeat.start : repeat.stop] = True
                chosen.append(repeat)
    return sorted(chosen)


def _likely_periods(sequence: list[int]) -> list[int]:
    votes: Counter[int] = Counter()
    for length in _RUN_LENGTHS:
        last: dict[tuple[int, ...], int] = {}
        for position in range(len(sequence) - length + 1):
            run = tuple(sequence[position : position + length])
            votes[position - last.get(run, position)] += 1
            last[run] = position
    del votes[0]
    return [period for period, _ in votes.most_common(_MOST_PERIODS)]


def _with_period(array: np.ndarray, period: int) -> Iterator[Repeat]:
    for start, stop in _runs(array[period:] == array[:-period], max(period, _LEAST_SAVING)):
        yield Repeat(start, period, *divmod(stop + period - start, period))


def _runs(flags: np.ndarray, shortest: int) -> list[list[int]]:
    """Where each long enough run of true flags starts and stops."""
    bounds = np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2)
    return list(bounds[bounds[:, 1] - bounds[:, 0] >= shortest].tolist())

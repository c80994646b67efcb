"""Find stretches of a sequence that repeat back to back, such as the layers of a model.

Trying every period would take quadratic time. Instead, each short run of items votes for the distance to its
last occurrence, and only the few distances with most votes are tried, each in one sweep.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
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
    slack: int = 0
    """How much later it could start, since that many of the items after it go on in the same way."""

    @property
    def stop(self) -> int:
        return self.start + self.period * self.times

    @property
    def saving(self) -> int:
        return self.period * (self.times - 1)


def find_repeats(items: Sequence[Hashable], shift: Callable[[Repeat], int] = lambda _: 0) -> list[Repeat]:
    """Repeats that do not overlap, in order. Where two would, the one that saves more is taken.

    `shift` chooses how much of a repeat's slack comes before it.
    """
    numbers: dict[Hashable, int] = {}
    sequence = [numbers.setdefault(item, len(numbers)) for item in items]
    array = np.array(sequence)
    candidates = [repeat for period in _likely_periods(sequence) for repeat in _with_period(array, period)]
    taken = np.zeros(len(sequence), bool)
    chosen = []
    for whole in sorted(filter(_is_worthwhile, candidates), key=lambda each: (-each.saving, each.period)):
        for start, stop in _runs(~taken[whole.start : whole.stop + whole.slack], 2 * whole.period):
            free = Repeat(whole.start + start, whole.period, *divmod(stop - start, whole.period))
            if _is_worthwhile(free):
                repeat = Repeat(free.start + (shift(free) if free.slack else 0), free.period, free.times)
                taken[repeat.start : repeat.stop] = True
                chosen.append(repeat)
    return sorted(chosen)


def _is_worthwhile(repeat: Repeat) -> bool:
    """A short stretch that comes twice is as likely to be chance as a layer."""
    return repeat.saving >= (_LEAST_SAVING if repeat.times > 2 else 2 * _LEAST_SAVING)


def _likely_periods(sequence: list[int]) -> list[int]:
    votes: Counter[int] = Counter()
    for length in _RUN_LENGTHS:
        last: dict[tuple[int, ...], int] = {}
        distances = []
        for position, run in enumerate(zip(*(sequence[at:] for at in range(length)), strict=False)):
            distances.append(position - last.get(run, position))
            last[run] = position
        votes.update(distances)
    del votes[0]
    return [period for period, _ in votes.most_common(_MOST_PERIODS)]


def _with_period(array: np.ndarray, period: int) -> Iterator[Repeat]:
    for start, stop in _runs(array[period:] == array[:-period], max(period, _LEAST_SAVING)):
        yield Repeat(start, period, *divmod(stop + period - start, period))


def _runs(flags: np.ndarray, shortest: int) -> list[list[int]]:
    """Where each long enough run of true flags starts and stops."""
    bounds = np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2)
    return list(bounds[bounds[:, 1] - bounds[:, 0] >= shortest].tolist())

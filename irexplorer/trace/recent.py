"""The few snapshots and diffs that a reader has just looked at.

A stepper drops thousands of ops at each step. Left to the cycle collector, they would pile up and then cost
a pause of several steps' length. So the IR of a dropped snapshot is taken back. Going forwards it becomes
the next snapshot, at the cost of the edits in between; otherwise it is taken apart.
"""

from __future__ import annotations

from collections import deque
from functools import lru_cache, partial

from irexplorer.ir.observer import observed_by
from irexplorer.rewrite import POSITION, Journal
from irexplorer.rewrite.journal import Replica
from irexplorer.trace.diff import Diff
from irexplorer.trace.snapshot import Snapshot


class RecentDiffs:
    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._spares: deque[Replica] = deque(maxlen=3)
        # Enough for a reader who goes back and forth between neighbouring steps.
        self._snapshot_at = lru_cache(maxsize=4)(self._snapshot_at)  # type: ignore[method-assign]
        self.between = lru_cache(maxsize=2)(self.between)  # type: ignore[method-assign]

    def between(self, start: int, end: int) -> Diff:
        """What the edits from `start` up to `end` did."""
        return Diff(self._snapshot_at(start), self._snapshot_at(end), self._journal.edits[start:end])

    def _snapshot_at(self, position: int) -> Snapshot:
        replica = self._journal.replica_at(position, self._spares.pop() if self._spares else None)
        # The note of where to resume differs at every step, and would be in every diff.
        with observed_by(None):
            replica.module.set_attribute(POSITION, None)
        return Snapshot(replica.module, release=partial(self._spares.append, replica))

"""Why something was or was not done to the selected op, or to a pair."""

from __future__ import annotations

from functools import cached_property

from irexplorer.trace import Trace
from irexplorer.trace.why import Answer, Evidence, about_op, about_pair
from irexplorer.views.provenance import Follower


class ReasonAnswers:
    def __init__(self, trace: Trace, follower: Follower) -> None:
        self._trace, self._follower = trace, follower

    @cached_property
    def _evidence(self) -> Evidence:
        return Evidence(self._trace, self._follower.lineage)

    def why(self, selection: int, partner: int | None = None) -> list[Answer]:
        if not {selection, partner or selection} <= self._trace.lives.kinds.keys():
            return []
        if partner in (None, selection):
            return list(about_op(self._evidence, selection).values())
        return list(about_pair(self._evidence, selection, partner or selection).values())

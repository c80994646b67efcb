"""The question of when something comes into the program, and when it is gone."""

from __future__ import annotations

from dataclasses import dataclass

from irexplorer.trace import Trace
from irexplorer.views.provenance import Follower


@dataclass(frozen=True)
class Sighting:
    appears: int | None
    vanishes: int | None


class SightingAnswers:
    def __init__(self, trace: Trace, follower: Follower) -> None:
        self._trace = trace

    def sighting(self, text: str) -> Sighting:
        return Sighting(*(step.index if step else None for step in self._trace.search(text)))

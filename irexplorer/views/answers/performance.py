"""Questions about memory and time. No answer depends on the step on show or on the selection."""

from __future__ import annotations

from functools import cached_property

from irexplorer.errors import Error
from irexplorer.trace import Trace
from irexplorer.trace.performance.memory import memory_plan
from irexplorer.trace.performance.profile import chrome_trace
from irexplorer.trace.performance.runs import runs_of
from irexplorer.trace.performance.sites import sites_of
from irexplorer.views.performance import Memory, Timeline, memory_view, timeline_view
from irexplorer.views.provenance import Follower


class PerformanceAnswers:
    def __init__(self, trace: Trace, follower: Follower) -> None:
        self._trace = trace
        self._follower = follower

    @cached_property
    def _memory(self) -> Memory:
        sites = sites_of(self._trace, self._follower.lineage)
        return memory_view(memory_plan(self._trace, sites), sites)

    def memory(self) -> Memory:
        return self._memory

    def timeline(self) -> Timeline | None:
        latest = runs_of(self._trace).latest
        return timeline_view(latest) if latest else None

    def perfetto(self) -> str | None:
        latest = runs_of(self._trace).latest
        return chrome_trace(latest) if latest else None

    def run(self) -> None:
        # Only the layer above knows how to load a program.
        run = getattr(self._trace, "profile_examples", None)
        if run is None:
            raise Error("this trace has no program to run", remedy="make it with ix.trace")
        sites_of(self._trace, self._follower.lineage)
        run()

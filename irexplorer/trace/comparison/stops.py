"""The passes of two traces in one order, and the first at which their IR differs."""

from __future__ import annotations

from functools import cache, cached_property, lru_cache
from typing import NamedTuple

from irexplorer.trace.comparison.contrast import text_of
from irexplorer.trace.comparison.essence import Difference, Essence, ModuleEssence, TextEssence
from irexplorer.trace.dumps.nesting import program_of
from irexplorer.trace.dumps.steps import Dump, DumpStep
from irexplorer.trace.editing.matching import side_by_side
from irexplorer.trace.moment import moment_of
from irexplorer.trace.steps import Step, Trace


class Stop(NamedTuple):
    """One pass. A trace that does not run it stays at its step before."""

    steps: tuple[Step, Step]
    ran: tuple[bool, bool]

    @property
    def step(self) -> Step:
        """That of the first trace which ran the pass."""
        return self.steps[self.ran.index(True)]

    @property
    def changed(self) -> tuple[bool, bool]:
        first, second = (ran and step.changed for step, ran in zip(self.steps, self.ran, strict=True))
        return first, second


class Alignment:
    def __init__(self, first: Trace, second: Trace) -> None:
        self.traces = first, second
        self.all: list[Stop] = []
        steps = first[0], second[0]
        for left, right in side_by_side(*([step.name for step in trace[1:]] for trace in self.traces)):
            steps = (
                steps[0] if left is None else first[left + 1],
                steps[1] if right is None else second[right + 1],
            )
            self.all.append(Stop(steps, (left is not None, right is not None)))
        self.all.insert(0, Stop((first[0], second[0]), (True, True)))
        self.stops = [stop for stop in self.all if stop is self.all[0] or any(stop.changed)]
        """The input, and each pass that changed something in either trace."""
        self.difference_at = cache(self.difference_at)  # type: ignore[method-assign]
        self._essence = lru_cache(maxsize=2)(self._essence)  # type: ignore[method-assign]

    @cached_property
    def parting(self) -> Stop | None:
        """The first stop where the ops differ, or else the first where anything does.

        Two compilations can part and meet again, so the search cannot go by halves.
        """
        in_ops = next((stop for stop in self.stops if self.difference_at(stop) == "ops"), None)
        return in_ops or next(filter(self.difference_at, self.stops), None)

    def difference_at(self, stop: Stop) -> Difference | None:
        first, second = stop.steps
        if _are_plainly_equal(first, second):
            return None
        return self._essence(first).difference(self._essence(second))

    def _essence(self, step: Step) -> Essence:
        if isinstance(step, DumpStep):
            return TextEssence(step.trace.program_at(step.index).root)
        if any(isinstance(trace, Dump) for trace in self.traces):
            return TextEssence(program_of(text_of(step)).root)
        # The snapshot takes its ops back when it is dropped.
        snapshot = moment_of(step.trace, step.index, since=step.index).diff.after
        return ModuleEssence(snapshot.root)


def _are_plainly_equal(first: Step, second: Step) -> bool:
    """Without reading either: a dump has digests, and a branch shares its early steps with its original."""
    if isinstance(first, DumpStep) and isinstance(second, DumpStep):
        return first.has_text_of(second)
    return first.record is second.record and first.trace.journal.input is second.trace.journal.input

"""Questions about the values of a step. While a run goes on, each answer tells its progress."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import count, takewhile
from typing import Any, Final

from irexplorer.dialects import linalg
from irexplorer.ir import Module, Op, Value
from irexplorer.trace import Trace
from irexplorer.trace.inputs import Inputs, inputs_for
from irexplorer.trace.moment import Moment, moment_of
from irexplorer.trace.values import FirstNaN, Summary, Watch, find_first_nan
from irexplorer.trace.values.table import fetch, holders_of, summarise
from irexplorer.trace.values.watching import Place, Sighting
from irexplorer.views.answers.jobs import Job, Jobs
from irexplorer.views.provenance import Follower
from irexplorer.views.values import (
    HeatMap,
    Histogram,
    Slice,
    ValueLabel,
    facts_of,
    heat_map_of,
    histogram_of,
    label_of,
)

_MOST_CHOICES: Final = 24
_STEPS_KEPT: Final = 16

Summaries = dict[Place, Summary]


@dataclass(frozen=True)
class StepValues:
    progress: float | None
    error: str | None
    inputs: str
    has_nan: bool
    labels: dict[str, ValueLabel]
    """By node id."""


@dataclass(frozen=True)
class ValueDetails:
    progress: float | None
    error: str | None = None
    choices: list[str] = field(default_factory=list)
    """What the op gives or writes, and then its operands."""
    chosen: int = 0
    facts: list[tuple[str, str]] = field(default_factory=list)
    trips: int = 0
    trip: int = 0
    has_lanes: bool = False
    histogram: Histogram | None = None
    heat_map: HeatMap | None = None


@dataclass(frozen=True)
class NaNStory:
    progress: float | None
    error: str | None
    op: int | None = None
    headline: str = "No NaN is computed at this step."
    source: str | None = None
    operands: Sequence[str] = ()
    notes: Sequence[str] = ()


class ValueAnswers:
    def __init__(self, trace: Trace, follower: Follower) -> None:
        self._trace, self._follower = trace, follower
        self.given: Inputs | None = None
        self._summaries: Jobs[Summaries] = Jobs(_STEPS_KEPT)
        self._arrays: Jobs[Sighting] = Jobs(1)
        self._searches: Jobs[FirstNaN | None] = Jobs(1)

    def give(self, inputs: Inputs | None) -> None:
        """Run on these from now on, or with None on the trace's examples."""
        self.given = inputs
        for jobs in self._summaries, self._arrays, self._searches:
            jobs.clear()

    def values(self, nodes: Mapping[str, Sequence[int]], **at: Any) -> StepValues:
        """`nodes` has the ids of the first and the last op of each node that hides others."""
        moment = moment_of(self._trace, **at)
        job = self._summarised(moment)
        # In this order, so that a run which ends meanwhile is not taken to have ended before.
        progress, summaries = job.progress, dict(job.result or {})
        labeller = _Labeller(moment.diff.after.ops, summaries)
        labels = {id_: label for id_, ends in nodes.items() if (label := labeller.label(id_, ends))}
        has_nan = any(each.nans for each in summaries.values())
        inputs = f"@{self._inputs().function} on {self._inputs().origin}"
        return StepValues(progress, _failure(job, moment), inputs, has_nan, labels)

    def value_details(
        self, selection: int, chosen: int = 0, trip: int | None = None, slice: Slice | None = None, **at: Any
    ) -> ValueDetails:
        moment = moment_of(self._trace, **at)
        run = self._summarised(moment)
        if run.progress is not None:
            return ValueDetails(run.progress)
        summaries = run.result or {}
        op = self._subject(selection, moment, summaries)
        choices = list(_choices(op, moment.diff.after.names, summaries))[:_MOST_CHOICES] if op else []
        if not choices:
            return ValueDetails(None)
        chosen = chosen if 0 <= chosen < len(choices) else 0
        place = choices[chosen][1]
        summary = summaries[place]
        if trip is None or not 0 <= trip < summary.trips:
            trip = summary._first_trip_with_nan or 0
        work = partial(fetch, place=place, trip=trip)
        job = self._arrays.get((self._key(moment), place, trip), lambda: Job(self._watch(moment), work))
        names = [name for name, _ in choices]
        details = ValueDetails(job.progress, _failure(job, moment), names, chosen, facts_of(summary))
        details = replace(details, trips=summary.trips, trip=trip, has_lanes=summary._has_lanes)
        if job.result is None:
            return details
        _, array, has_lanes, _ = job.result
        histogram, heat_map = histogram_of(array), heat_map_of(array, slice)
        return replace(details, has_lanes=has_lanes, histogram=histogram, heat_map=heat_map)

    def first_nan(self, **at: Any) -> NaNStory:
        moment = moment_of(self._trace, **at)

        def start() -> Job[FirstNaN | None]:
            module, inputs = self._module(moment), self._inputs()
            return Job(
                Watch(self._trace, module, inputs), lambda watch: find_first_nan(watch, module, inputs)
            )

        job = self._searches.get(self._key(moment), start)
        progress, found = job.progress, job.result
        if found is None:
            return NaNStory(progress, _failure(job, moment))
        return NaNStory(None, None, found.op, found._headline, found.source, found.operands, found.notes)

    def _subject(self, selection: int, moment: Moment, summaries: Summaries) -> Op | None:
        """The selection; or of the ops that stand for it, a command, or else the last to give a value."""
        ops = moment.diff.after.ops
        heirs = {selection} if selection in ops else self._follower.ops_at(selection, moment.position)
        ordered = [_holder_of_values(op, summaries) for id_, op in ops.items() if id_ in heirs]

        def interest(op: Op) -> tuple[bool, bool]:
            return Place(op.id) in summaries, any(Place(each.id) in summaries for each in op.results)

        return max(reversed(ordered), key=interest, default=None)

    def _summarised(self, moment: Moment) -> Job[Summaries]:
        summaries: Summaries = {}

        def work(watch: Watch) -> Summaries:
            summarise(watch, summaries)
            return summaries

        return self._summaries.get(self._key(moment), lambda: Job(self._watch(moment), work, summaries))

    def _key(self, moment: Moment) -> tuple[int, int]:
        return moment.step.index, moment.position

    def _inputs(self) -> Inputs:
        self.given = self.given or inputs_for(self._trace)
        return self.given

    def _module(self, moment: Moment) -> Module:
        return self._trace.journal.module_at(moment.position) if moment.rewrite else moment.step.module

    def _watch(self, moment: Moment) -> Watch:
        return Watch(self._trace, self._module(moment), self._inputs())


class _Labeller:
    def __init__(self, ops: Mapping[int, Op], summaries: Summaries) -> None:
        self._ops, self._summaries = ops, summaries
        self._order = list(ops)
        self._positions = {op: position for position, op in enumerate(ops)}

    def label(self, node: str, ends: Sequence[int]) -> ValueLabel | None:
        """A group has the values of its last op that has any. Whatever hides a NaN says so."""
        hidden = self._between(*ends) if ends else []
        if node.startswith("value"):
            own = self._of(int(node.removeprefix("value")))
        elif node.startswith("op"):
            own = self._of_op(self._ops.get(int(node.removeprefix("op"))))
        else:
            siblings = (op for op in reversed(hidden) if op.parent is hidden[0].parent)
            own = next(filter(None, map(self._of_op, siblings)), [])
        label = label_of(own) if own else None
        holders = (each for op in hidden for each in holders_of(op))
        if not (label and label.flag == "NaN") and any(s.nans for each in holders for s in self._of(each.id)):
            return replace(label or ValueLabel("", "", ""), flag="NaN inside")
        return label

    def _between(self, first: int, last: int) -> list[Op]:
        if first not in self._ops or last not in self._ops:
            return []
        end = self._positions[last] + len(self._ops[last].walk())
        return [self._ops[op] for op in self._order[self._positions[first] : end]]

    def _of_op(self, op: Op | None) -> list[Summary]:
        ids = [op.id, *(each.id for each in op.results)] if op else []
        return [summary for id_ in ids for summary in self._of(id_)]

    def _of(self, id_: int) -> list[Summary]:
        return [self._summaries[place] for place in _places(id_, self._summaries)]


def _places(id_: int, summaries: Summaries) -> list[Place]:
    return list(takewhile(summaries.__contains__, (Place(id_, part) for part in count())))


def _holder_of_values(op: Op, summaries: Summaries) -> Op:
    """The scalars of a loop nest's body are computed all at once, so the nest stands for them."""
    is_known = any(Place(each.id) in summaries for each in op.results)
    return op.parent if isinstance(op.parent, linalg.Structured) and not is_known else op


def _choices(op: Op, names: Mapping[Value, str], summaries: Summaries) -> Iterator[tuple[str, Place]]:
    holders: dict[int, str] = {op.id: "What it writes"}
    holders |= {each.id: f"Result {names[each]}" for each in op.results}
    holders |= {each.id: f"Operand {names[each]}" for each in op.operands}
    arguments = (each for region in op.regions if region.blocks for each in region.arguments)
    holders |= {each.id: f"Argument {names[each]}" for each in arguments}
    for id_, name in holders.items():
        places = _places(id_, summaries)
        yield from ((f"{name}, tensor {at.part + 1}" if len(places) > 1 else name, at) for at in places)


def _failure(job: Job[Any], moment: Moment) -> str | None:
    if job.error and moment.rewrite:
        return f"The IR between two rewrites need not run, and this stopped: {job.error.message}"
    return str(job.error) if job.error else None

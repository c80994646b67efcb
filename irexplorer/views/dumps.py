"""Follow a selection through a dump, where what became of an op is inferred from pairs of steps."""

from __future__ import annotations

from itertools import pairwise
from typing import Any, Final

from irexplorer.trace import Diff, Trace
from irexplorer.trace.dumps.reader import Item
from irexplorer.trace.dumps.steps import Dump
from irexplorer.views.graph.marks import drawn_as
from irexplorer.views.provenance import Follower, Provenance

_MOST_STEPS_CHAINED: Final = 6
"""Across more, the two ends are matched directly, since each step in between has to be read."""


def follower_of(trace: Trace) -> Follower:
    return DumpFollower(trace) if isinstance(trace, Dump) else Follower(trace)


class DumpFollower(Follower):
    def __init__(self, dump: Dump) -> None:
        super().__init__(dump)
        self._dump = dump
        self._selection: int | None = None
        self._name = ""
        self._places: dict[int, set[int]] = {}
        """For each step that the selection was followed to: where its ops are, in the order printed."""

    def ops_at(self, selection: int | None, position: int) -> set[int]:
        step = self._dump.state_of(position)
        if selection is None or not self._select(selection, step):
            return set()
        start = min(self._places, key=lambda known: abs(known - step))
        for here, there in pairwise(self._way(start, step)):
            self._places[there] = self._across(self._places[here], here, there)
        program = self._dump.program_at(step)
        ids = self._dump.identities.at(step, program)
        return {ids[program.items[place]] for place in self._places[step]}

    def provenance(
        self, selection: int, diff: Diff, position: int, line: int | None = None
    ) -> Provenance | None:
        """It has no history, for which every step would have to be read."""
        ops = sorted(self.ops_at(selection, position) & diff.after.ops.keys())
        if not self._select(selection, self._dump.state_of(position)):
            return None
        is_there = selection in diff.after.ops or selection in diff.before.ops
        count = len({drawn_as(diff.after.ops[op]) or op for op in ops})
        return Provenance(self._name, ops, count, selection if is_there else min(ops, default=None), None, [])

    def saved_lineage(self) -> dict[str, Any]:
        """What a saved page needs to follow ops by itself."""
        first = self._dump[0].diff.after.ops
        ops = {id_: [op.name, 0, id_, True] for id_, op in first.items()}
        heirs: list[dict[int, list[int]]] = [{}]
        origins: list[dict[int, list[int]]] = [{}]
        for step in self._dump[1:]:
            diff = step.diff
            ops = {id_: [op.name, step.index, id_, True] for id_, op in diff.added.items()} | ops
            heirs.append({id_: [op.id for op in found] for id_, found in diff.successors.items()})
            origins.append({id_: [op.id for op in diff.predecessors.get(id_, ())] for id_ in diff.added})
        return {"ops": ops, "heirs": heirs, "origins": origins, "places": [], "place_of": {}, "lines": {}}

    def _select(self, selection: int, near: int) -> bool:
        if selection != self._selection:
            home = self._dump.identities.step_with(selection, near)
            if home is None:
                return False
            program = self._dump.program_at(home)
            place = list(self._dump.identities.at(home, program).values()).index(selection)
            self._selection, self._name, self._places = selection, program.items[place].name, {home: {place}}
        return True

    def _way(self, start: int, goal: int) -> list[int]:
        between = range(min(start, goal), max(start, goal) + 1)
        steps = sorted(set(map(self._dump.state_of, between)), reverse=goal < start)
        return steps if len(steps) <= _MOST_STEPS_CHAINED else [start, goal]

    def _across(self, places: set[int], here: int, there: int) -> set[int]:
        source, target = self._dump.program_at(here), self._dump.program_at(there)
        items = {source.items[place] for place in places}
        found: set[Item | None]
        if here < there:
            matching = self._dump.identities.matching(source, target)
            found = {*map(matching.later.get, items), *(h for i in items for h in matching.heirs.get(i, ()))}
        else:
            matching = self._dump.identities.matching(target, source)
            found = {old for old, heirs in matching.heirs.items() if not items.isdisjoint(heirs)}
            found.update(map(matching.earlier.get, items))
        return {place for place, item in enumerate(target.items) if item in found}

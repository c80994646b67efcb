"""Questions about the graph."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from irexplorer.trace import Trace
from irexplorer.trace.dataflow.cone import cone
from irexplorer.trace.dataflow.kernels import Kernels
from irexplorer.trace.moment import Moment, moment_of
from irexplorer.trace.performance.runs import runs_of
from irexplorer.views.graph import Graph, Side, graph_of, search
from irexplorer.views.milestones import subject_of
from irexplorer.views.provenance import Follower


class GraphAnswers:
    def __init__(self, trace: Trace, follower: Follower) -> None:
        self._trace = trace
        self._follower = follower

    def graph(
        self,
        folds: Mapping[str, bool],
        selection: int | None = None,
        focus: int | None = None,
        only: int | None = None,
        side: Side | None = None,
        heat: bool = False,
        line: int | None = None,
        **at: Any,
    ) -> Graph:
        moment = moment_of(self._trace, **at)
        ops = (moment.diff.before if side == "before" else moment.diff.after).ops
        centre = [ops[op] for op in self._standing_for(only, moment, side) if op in ops]
        timing = runs_of(self._trace).latest if heat else None
        graph = graph_of(
            moment.diff,
            folds,
            lit=moment.handled_ops
            if selection is None
            else self._standing_for(selection, moment, side, line),
            focus=moment.handled_ops if focus is None else self._standing_for(focus, moment, side),
            only=cone(centre, Kernels(self._trace)) if centre else None,
            trace=self._trace,
            side=side,
            within=_before(moment.within, moment) if side == "before" else moment.within,
            timing=timing,
            subject=subject_of(self._trace, moment.step.index, at.get("since")),
        )
        if heat and timing is None:
            graph.remark = "Run the program to see where its time goes."
        return graph

    def search(self, text: str, **at: Any) -> list[int]:
        moment = moment_of(self._trace, **at)
        return search(moment.diff, text, self._trace, moment.within)

    def _standing_for(
        self, op: int | None, moment: Moment, side: Side | None, line: int | None = None
    ) -> set[int]:
        """The ops that stand for a chosen one, on that side of the moment's diff."""
        ops = self._follower.lit_at(op, line, moment.position)
        if side != "before" or op is None:
            return ops
        if op in moment.diff.before.ops and line is None:
            return {op}
        return ops | {old.id for each in ops for old in moment.diff.predecessors.get(each, ())}


def _before(symbol: int | None, moment: Moment) -> int | None:
    """What a function or executable was before the pass: the outermost of the ops that it replaced."""
    forerunners = moment.diff.predecessors.get(symbol, ()) if symbol in moment.diff.added else ()
    outermost = min(forerunners, key=lambda op: len(list(op.ancestors())), default=None)
    return outermost.id if outermost else symbol

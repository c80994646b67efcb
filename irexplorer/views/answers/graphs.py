"""Questions about the graph."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from irexplorer.trace import Trace
from irexplorer.trace.cone import cone
from irexplorer.trace.moment import moment_of
from irexplorer.views.graph import Graph, graph_of, search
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
        side: str | None = None,
        heat: bool = False,
        **at: Any,
    ) -> Graph:
        moment = moment_of(self._trace, **at)
        lit, focused = (self._follower.ops_at(op, moment.position) for op in (selection, focus))
        ops = moment.diff.after.ops
        centre = [ops[op] for op in self._follower.ops_at(only, moment.position) if op in ops]
        return graph_of(moment.diff, folds, lit=lit, focus=focused, only=cone(centre) if centre else None)

    def search(self, text: str, **at: Any) -> list[int]:
        return search(moment_of(self._trace, **at).diff, text)

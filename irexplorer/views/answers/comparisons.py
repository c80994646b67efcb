"""Questions about two traces at once. `extension/src/protocol/comparing.ts` has the types."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Final

from irexplorer.trace.comparison import Alignment, Contrast, Stop, contrast_of
from irexplorer.views.graph import Graph, graph_of
from irexplorer.views.graph.model import Edge
from irexplorer.views.milestones import milestone_title
from irexplorer.views.reports.comparison import Columns, Labels, columns
from irexplorer.views.text.listing import Gap

_NODE_ID: Final = re.compile(r"\b(op|blocks?|value)(\d+)")


@dataclass(frozen=True)
class StopOutline:
    name: str
    phase: str
    milestone: str
    steps: list[int]
    ran: tuple[bool, bool]


@dataclass(frozen=True)
class Verdict:
    """How the two differ at one stop. The counts go from the first to the second."""

    sentence: str
    added: int
    removed: int
    changed: int


def stop_outline(stop: Stop) -> StopOutline:
    step, numbers = stop.step, [step.index for step in stop.steps]
    return StopOutline(step.name, step.phase, milestone_title(step), numbers, stop.ran)


class ComparisonAnswers:
    """Ops and nodes go by their ids in the second trace, so one fold or selection serves both panes."""

    def __init__(self, alignment: Alignment, labels: Labels) -> None:
        self._alignment = alignment
        self._labels = labels
        self._contrast = lru_cache(maxsize=2)(self._contrast)  # type: ignore[method-assign]

    def verdict(self, stop: int) -> Verdict:
        here, diff = self._alignment.stops[stop], self._contrast(stop).in_second_ids
        counts = len(diff.added), len(diff.removed), len(diff.changed)
        return Verdict(f"{self._difference(here)} {self._work(here)}".strip(), *counts)

    def paired_text(self, stop: int, gap: Any = None) -> Columns:
        return columns(self._contrast(stop).in_second_ids, gap and Gap(**gap))

    def paired_graphs(self, stop: int, folds: Mapping[str, bool], selection: int | None) -> list[Graph]:
        contrast = self._contrast(stop)
        first, second = contrast.traces
        lit = [] if selection is None else [selection]
        left = graph_of(
            contrast.in_first_ids,
            {_renamed(node, contrast.first_id): is_open for node, is_open in folds.items()},
            lit=[contrast.first_id(op) for op in lit],
            trace=first,
            side="before",
        )
        _rename_nodes(left, contrast.second_id)
        return [left, graph_of(contrast.in_second_ids, folds, lit=lit, trace=second, side="after")]

    def _contrast(self, stop: int) -> Contrast:
        return contrast_of(*self._alignment.stops[stop].steps)

    def _difference(self, stop: Stop) -> str:
        difference = self._alignment.difference_at(stop)
        if difference == "ops":
            return "They first part here." if stop is self._alignment.parting else "They differ."
        return f"They differ only in their {difference}." if difference else "They are the same."

    def _work(self, stop: Stop) -> str:
        if not all(stop.ran):
            return f"Only {self._labels[stop.ran.index(True)]} has this step."
        if stop.changed.count(True) == 1:
            return f"This pass changed only {self._labels[stop.changed.index(True)]}."
        return ""


def _renamed(node: str, new_id: Callable[[int], int]) -> str:
    return _NODE_ID.sub(lambda found: f"{found[1]}{new_id(int(found[2]))}", node)


def _rename_nodes(graph: Graph, new_id: Callable[[int], int]) -> None:
    graph.edges = [Edge(_renamed(e.source, new_id), _renamed(e.target, new_id), e.kind) for e in graph.edges]
    for node in graph.nodes:
        node.id, node.op = _renamed(node.id, new_id), node.op and new_id(node.op)
        node.was = [_renamed(each, new_id) for each in node.was]
        if node.body:
            _rename_nodes(node.body, new_id)

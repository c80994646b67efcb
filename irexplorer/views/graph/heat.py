"""Show on a graph where the time of a run went."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Protocol

from irexplorer.trace.units import duration
from irexplorer.views.graph.model import Graph
from irexplorer.views.graph.outline import Part


class Timing(Protocol):
    """A measured run."""

    @property
    def busy_seconds(self) -> float: ...

    def seconds_of(self, op_ids: Iterable[int], /) -> float:
        """The time of the commands that do the work of these ops."""


def add_heat(graph: Graph, parts: Mapping[str, Part], timing: Timing) -> None:
    """An open box gets only the label, since its colour would drown that of the nodes in it."""
    times = {}
    for node in graph.walk():
        seconds = timing.seconds_of([inner.id for op in parts[node.id].ops for inner in op.walk()])
        if seconds > 0:
            share = min(1.0, seconds / timing.busy_seconds)
            node.heat_label = f"{duration(seconds)} · {f'{share:.0%}' if share >= 0.01 else '<1%'}"
            if not node.body:
                times[node.id] = seconds
    longest = max(times.values(), default=0)
    for node in graph.walk():
        if node.id in times:
            node.heat = times[node.id] / longest

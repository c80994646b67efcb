"""Show on a graph where the time of a run went."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Protocol

from irexplorer.ir import Symbol
from irexplorer.trace.performance.units import duration
from irexplorer.views.graph.model import Graph
from irexplorer.views.graph.part import Part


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
    # A box of executables has all the time there is, and beside it every dispatch would look cold.
    code = [seconds for id_, seconds in times.items() if not isinstance(parts[id_].ops[0], Symbol)]
    longest = max(code or times.values(), default=0)
    for node in graph.walk():
        if node.id in times:
            node.heat = min(1.0, times[node.id] / longest)

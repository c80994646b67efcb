"""What a compilation came to, in a few numbers."""

from __future__ import annotations

import re
from collections import Counter
from typing import Final, NamedTuple

from irexplorer.trace.dumps.steps import Dump
from irexplorer.trace.performance.memory import memory_plan
from irexplorer.trace.performance.sites import sites_of
from irexplorer.trace.performance.units import duration, size
from irexplorer.trace.steps import Step, Trace

UNKNOWN: Final = "–"

_DISPATCHES: Final = (
    "stream.cmd.dispatch",
    "stream.async.dispatch",
    "stream.tensor.dispatch",
    "flow.dispatch",
)
_EXECUTABLES: Final = ("flow.executable", "stream.executable", "hal.executable")
_TRANSIENT: Final = re.compile(
    r"stream\.resource\.alloca .*?!stream\.resource<transient>\{%(?:c([0-9]{1,18}))?"
)
_INITIALIZER: Final = "util.initializer"


class Figure(NamedTuple):
    label: str
    values: tuple[str, ...]
    """One for each trace."""


def figures_of(*traces: Trace) -> list[Figure]:
    """Those that at least one of the traces has."""
    tables = [_launches(trace) | _memory(trace) | _time(trace) for trace in traces]
    labels = dict.fromkeys(label for table in tables for label in table)
    return [Figure(label, tuple(table.get(label, UNKNOWN) for table in tables)) for label in labels]


def _launches(trace: Trace) -> dict[str, str]:
    """Ops go by their names, which another compiler's steps have too. One in a loop counts once."""
    members = _planned(trace).module.children()
    counts = Counter(op.name for member in members if member.name != _INITIALIZER for op in member.walk())
    dispatches, executables = (sum(counts[name] for name in names) for names in (_DISPATCHES, _EXECUTABLES))
    if not (dispatches or executables):
        return {}
    return {"Dispatches": f"{dispatches:,}" if dispatches else UNKNOWN, "Executables": f"{executables:,}"}


def _planned(trace: Trace) -> Step:
    """The last step at which dispatches and allocations are ops of their own."""
    steps = (
        step
        for step in trace[::-1]
        if step.phase in ("flow", "stream") or step.name.startswith(("iree-flow-", "iree-stream-"))
    )
    return next(steps, trace[-1])


def _memory_in_text(text: str) -> dict[str, str]:
    """MLIR names a constant size after its value, as in `%c4096`."""
    sizes = _TRANSIENT.findall(text)
    if not sizes:
        return {"Temporaries": size(0)} if "stream.cmd.execute" in text else {}
    return {"Temporaries": size(max(map(int, sizes))) if all(sizes) else UNKNOWN}


def _memory(trace: Trace) -> dict[str, str]:
    if isinstance(trace, Dump):
        return _memory_in_text(_planned(trace).text)
    plan = memory_plan(trace, sites_of(trace))
    if plan is None or not plan.regions:
        return {}
    largest = max(plan.regions, key=lambda region: region.arena)
    return {
        "Temporaries": "≈ " * largest.is_dynamic + size(largest.arena),
        "Constants": size(plan.held["Constants"].static_bytes),
    }


def _time(trace: Trace) -> dict[str, str]:
    seconds = sum(step.seconds for step in trace)
    return {"Time in passes": duration(seconds)} if seconds else {}

"""Show on a graph where and when its work is done: on which device, and at load or in each call.

Both are settled in the stream phase, and lineage carries them to every other step. So even the input shows
where each op will end up.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Final
from weakref import WeakKeyDictionary

from irexplorer.dialects import flow, stream, util
from irexplorer.ir import IntegerAttr, Op
from irexplorer.ir.strings import plural
from irexplorer.trace import Trace
from irexplorer.trace.performance.sites import Site, sites_of
from irexplorer.views.graph.model import Graph, Node
from irexplorer.views.graph.part import Part
from irexplorer.views.text.highlight import shorten

_TRANSFERS: Final = flow.TensorTransfer, stream.AsyncTransfer
_LONGEST_NAME: Final = 24
_MOST_NAMED: Final = 4


class Places:
    """The commands that do each op's work."""

    def __init__(self, sites: Sequence[Site]) -> None:
        self._devices = sorted({site.device for site in sites})
        self._sites: dict[int, list[Site]] = defaultdict(list)
        self._users: dict[int, list[Site]] = defaultdict(list)
        for site in sites:
            for op in site.ops:
                self._sites[op].append(site)
            for op in site.executables:
                self._users[op].append(site)

    def add_to(self, graph: Graph, parts: Sequence[Part]) -> None:
        """For the nodes of one box. With several devices, fill colour tells those and not the dialect."""
        for node, part in zip(graph.nodes, parts, strict=True):
            if requests := _requests(part.ops[0]) if part.kind == "op" and part.ops else {}:
                node.caption += f" · for {', '.join(requests)}"
                node.hint += "".join(f"\nMade for {device}, {why}." for device, why in requests.items())
        if not self._devices:
            return
        for node, part in zip(graph.nodes, parts, strict=True):
            ops = part.ops[:1] if node.body else [inner for op in part.ops for inner in op.walk()]
            sites = {site for op in ops for site in self._sites.get(op.id, ())}
            if sites and not node.body and all(site.is_at_load for site in sites):
                node.caption = " · ".join(filter(None, [node.caption, "at load"]))
            if len(self._devices) > 1:
                self._colour(node, set() if node.body else sites)
                node.hint += self._askers(part.ops[0]) if part.kind == "op" and part.ops else ""
        if len(self._devices) > 1:
            _mark_transfers(graph, parts)

    def _colour(self, node: Node, sites: set[Site]) -> None:
        device, *others = {site.device for site in sites} or [None]
        if device is None or others:
            node.family = ""
        else:
            node.family, node.device = f"on {_named(device)}", self._devices.index(device)

    def _askers(self, op: Op) -> str:
        """Of an executable: who dispatches it, which is why it has the variants that it has."""
        by_device = defaultdict(list)
        for site in self._users.get(op.id, ()):
            by_device[site.device].append(site.computes or site.name)
        return "".join(
            f"\n{_named(device)} asks for it at {plural(len(names), 'site')}: "
            + shorten("; ".join(list(dict.fromkeys(names))[:_MOST_NAMED]), 120)
            for device, names in by_device.items()
        )


def _mark_transfers(graph: Graph, parts: Sequence[Part]) -> None:
    devices = {node.id: node.device for node in graph.nodes}
    crossings = _crossings(graph, parts)
    for at, edge in enumerate(graph.edges):
        ends = {devices[edge.source], devices[edge.target]}
        crosses = len(ends - {None}) == 2 or (edge.source, edge.target) in crossings
        if edge.kind in ("data", "memory") and crosses:
            graph.edges[at] = replace(edge, kind="transfer")


def _crossings(graph: Graph, parts: Sequence[Part]) -> set[tuple[str, str]]:
    """The ends of the edges into transfers that are carried out. An import, say, has no colour to tell by."""
    pairs = list(zip(graph.nodes, parts, strict=True))
    holders: dict[Op | None, str] = {op: node.id for node, part in pairs for op in part.ops}
    return {
        (holders[op.operands[0].producer], node.id)
        for node, part in pairs
        if part.kind == "op" and node.device is not None
        for op in part.ops[:1]
        if isinstance(op, _TRANSFERS) and op.operands[0].producer in holders
    }


def _requests(variant: Op) -> dict[str, str]:
    """The devices that a variant exists for, and why, as the pass that made it noted."""
    noted = variant.attributes.get("irexplorer.requested_by")
    reasons = {}
    for request in noted[:_MOST_NAMED] if isinstance(noted, tuple) else ():
        if isinstance(request, Mapping) and isinstance(sites := request.get("sites"), IntegerAttr):
            why = (
                f"which dispatches it at {plural(sites.value, 'site')}" if sites.value else "as it is public"
            )
            reasons[_named(str(request.get("device")))] = why
    return reasons


def _named(device: str) -> str:
    return f"@{shorten(device, _LONGEST_NAME)}"


_known: WeakKeyDictionary[Trace, Places] = WeakKeyDictionary()


def places_of(trace: Trace | None) -> Places:
    if trace is None:
        return Places(())
    if trace not in _known:
        _known[trace] = Places(list(sites_of(trace).values()) if _has_much_to_tell(trace) else ())
    return _known[trace]


def _has_much_to_tell(trace: Trace) -> bool:
    """Most programs do all their work on one device, in each call, and are spared the search for sites."""
    lives = trace.lives
    stream_end = max((step.position for step in trace if step.phase == "stream"), default=0)
    telling = *_TRANSFERS, util.Initializer
    return any(kind in telling and lives.born[op] < stream_end for op, kind in lives.kinds.items())

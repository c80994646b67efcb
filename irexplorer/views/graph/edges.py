"""The edges between the nodes of one box. An edge ends at a box's border, and names do the rest."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Final

from irexplorer.dialects import hal, stream
from irexplorer.ir import IsolatedFromAbove, Op, SymbolTable, Terminator, Value, is_pure
from irexplorer.ir.traits import is_removable
from irexplorer.trace.dataflow.commands import meaning_of
from irexplorer.trace.dataflow.dependencies import SCHEDULED, dependencies
from irexplorer.trace.dataflow.kernels import Kernels
from irexplorer.views.graph.marks import Marks
from irexplorer.views.graph.model import Edge, EdgeKind
from irexplorer.views.graph.part import Part

# A value with more users, such as a mask, gets no edges. They would hide the rest and slow the layout.
_MOST_USERS: Final = 8
_STRONGEST_FIRST: Final[list[EdgeKind]] = ["data", "memory", "order", "removed"]

Link = tuple[int, int, EdgeKind]
"""An edge between two parts, by their places."""


def edges_among(parts: Sequence[Part], marks: Marks, kernels: Kernels) -> list[Edge]:
    if parts and parts[0].kind == "blocks":
        return _branches(parts)
    places = {op.id: place for place, part in enumerate(parts) for op in part.ops}
    waits = dependencies([op for part in parts for op in marks.living(part.ops)], kernels)
    explained = {(each.through, each.later) for each in waits if each.through}
    links = list(_thinned(list(_values(parts, places, explained, marks)), parts))
    links += [(_place(each.earlier, places), _place(each.later, places), each.kind) for each in waits]
    links += _effects(parts, marks)
    kinds: dict[tuple[int, int], EdgeKind] = {}
    for source, target, kind in sorted(links, key=lambda link: _STRONGEST_FIRST.index(link[2])):
        if source != target:
            kinds.setdefault((source, target), kind)
    return [Edge(parts[source].id, parts[target].id, kind) for source, target, kind in _needed(kinds)]


def _branches(parts: Sequence[Part]) -> list[Edge]:
    nodes = {block: part.id for part in parts for block in part.blocks}
    branches = [(block, target) for block in nodes if block.last for target in block.last.successors]
    pairs = [(nodes[block], nodes[target]) for block, target in branches if target in nodes]
    loops = {part.id for part in parts if len(part.blocks) == 1}
    return [Edge(a, b, "control") for a, b in dict.fromkeys(pairs) if a != b or a in loops]


def _place(op: Op, places: Mapping[int, int]) -> int:
    return next(places[outer.id] for outer in op.ancestors() if outer.id in places)


def _values(
    parts: Sequence[Part], places: Mapping[int, int], explained: set[tuple[Value, Op]], marks: Marks
) -> Iterator[Link]:
    """The uses of values, less the `explained` ones, for which a wait says more."""
    values = [(part.argument, place) for place, part in enumerate(parts) if part.argument]
    values += [(each, place) for place, part in enumerate(parts) for op in part.ops for each in op.results]
    # Most values of a large group never leave it.
    leaving = {value: at for value, at in values for user in value.users if places.get(user.id) != at}
    for value, source in leaving.items():
        kind: EdgeKind = "order" if value.type is stream.TIMEPOINT else "data"
        if value.producer and marks.is_ghost(value.producer):
            kind = "removed"
        targets: dict[int, None] = {}
        for user in value.users:
            target = places.get(user.id)
            if target is None:
                target = next((places[outer.id] for outer in user.ancestors() if outer.id in places), source)
            if target != source and (value, user) not in explained:
                targets[target] = None
        is_crowded = len(targets) > _MOST_USERS
        yield from ((source, at, kind) for at in targets if not is_crowded or _holds_layers(parts[at]))
    ghosts = {
        at: part.ops[0] for at, part in enumerate(parts) if part.kind == "op" and marks.is_ghost(part.ops[0])
    }
    sources = {value.id: source for value, source in values} if ghosts else {}
    for place, ghost in ghosts.items():
        can_capture = ghost.regions and IsolatedFromAbove not in ghost.traits
        inputs = [*ghost.operands, *(ghost.captures() if can_capture else ())]
        yield from ((sources[value.id], place, "removed") for value in inputs if value.id in sources)


def _holds_layers(part: Part) -> bool:
    """Such a box has no formula to name what it takes, so it keeps all its edges."""
    return part.kind == "layer" or bool(part.members)


def _thinned(links: Sequence[Link], parts: Sequence[Part]) -> Iterator[Link]:
    """A group that feeds nearly everything, as the imports of a model's weights do, keeps its first edge."""
    targets: dict[int, set[int]] = defaultdict(set)
    for source, target, _ in links:
        targets[source].add(target)
    for link in links:
        source, target, _ = link
        if (
            parts[source].kind != "repeat"
            or len(targets[source]) <= _MOST_USERS
            or target == min(targets[source])
            or _holds_layers(parts[target])
        ):
            yield link


def _effects(parts: Sequence[Part], marks: Marks) -> Iterator[Link]:
    """On the host, keep each op that touches memory below the last that wrote some."""
    writer = None
    for place, part in enumerate(parts):
        typical = marks.living(part.instances[0] if part.instances else part.ops)
        ops = list(filter(is_ordered, typical))
        if ops and writer is not None:
            yield writer, place, "order"
        if any(map(is_writer, ops)):
            writer = place


def is_ordered(op: Op) -> bool:
    """Whether the op must keep its place among those that write."""
    return (Terminator in op.traits or not is_pure(op)) and _runs_in_order(op)


def is_writer(op: Op) -> bool:
    return Terminator not in op.traits and not is_removable(op)


def _runs_in_order(op: Op) -> bool:
    """Of the runtime's calls, only those that make the host wait, or touch bytes on it, have to."""
    parent, kind = op.parent, meaning_of(op)
    if issubclass(kind, hal.RuntimeCall):
        return kind in (hal.FenceAwait, hal.BufferLoad, hal.BufferStore)
    if parent is None or SymbolTable in parent.traits or isinstance(parent, stream.AsyncConcurrent):
        return False
    return kind not in SCHEDULED


def _needed(kinds: Mapping[tuple[int, int], EdgeKind]) -> Iterator[Link]:
    """The links, less each wait that a longer path already implies."""
    sources: dict[int, list[int]] = defaultdict(list)
    for (source, target), kind in kinds.items():
        if kind != "removed":
            sources[target].append(source)
    above: dict[int, int] = defaultdict(int)
    """For each part, a bit for each other that leads to it."""
    indirect: dict[int, int] = defaultdict(int)
    for target in sorted(sources):
        for source in sources[target]:
            indirect[target] |= above[source]
            above[target] |= above[source] | 1 << source
    for (source, target), kind in kinds.items():
        if kind != "order" or not indirect[target] >> source & 1:
            yield source, target, kind

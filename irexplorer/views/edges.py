"""The edges between the nodes of one box. An edge ends at a box's border, and names do the rest."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Final, Literal

from irexplorer.ir import Block, IsolatedFromAbove, Op, SymbolTable, Terminator, Value, is_pure
from irexplorer.ir.traits import is_removable
from irexplorer.trace import Diff

# A value with more users, such as the device, gets no edges. They would hide the rest and slow the layout.
_MOST_USERS: Final = 8

Kind = Literal["data", "order", "control", "removed"]


@dataclass(frozen=True)
class Edge:
    """A value, the order of two side effects, a branch, or a use that the pass has removed."""

    source: str
    target: str
    kind: Kind


def edges_among(
    arguments: Mapping[str, Value], members: Mapping[str, Sequence[Op]], diff: Diff
) -> list[Edge]:
    """The edges among nodes, given by id, that each stand for an argument or for some ops of one block."""
    sources = {value.id: node for node, value in arguments.items()}
    sources |= {result.id: node for node, ops in members.items() for op in ops for result in op.results}
    uses: dict[tuple[int, str], Kind] = {}
    for node, ops in members.items():
        for value, kind in (use for op in ops for use in _uses(op, diff)):
            if sources.get(value.id, node) != node and uses.get((value.id, node)) != "data":
                uses[value.id, node] = kind
    users = Counter(value_id for value_id, _ in uses)
    kinds: dict[tuple[str, str], Kind] = {}
    for (value_id, node), kind in uses.items():
        if users[value_id] <= _MOST_USERS and kinds.get((sources[value_id], node)) != "data":
            kinds[sources[value_id], node] = kind
    edges = [Edge(source, target, kind) for (source, target), kind in kinds.items()]
    return edges + list(_order_edges(members, edges, diff))


def branch_edges(members: Mapping[str, Sequence[Block]]) -> list[Edge]:
    """The branches among nodes that each stand for some blocks."""
    nodes = {block: node for node, blocks in members.items() for block in blocks}
    branches = [(block, target) for block in nodes if block.last for target in block.last.successors]
    pairs = [(nodes[block], nodes[target]) for block, target in branches if target in nodes]
    return [Edge(source, target, "control") for source, target in dict.fromkeys(pairs) if source != target]


def _uses(op: Op, diff: Diff) -> Iterator[tuple[Value, Kind]]:
    """What an op uses now, and which results of vanished ops it used to."""
    is_ghost = op.id in diff.removed
    yield from ((value, "removed" if is_ghost else "data") for value in _inputs(op))
    if diff.removed and not is_ghost and (old := diff.before.ops.get(op.id)):
        lost = (value for value in _inputs(old) if value.producer and value.producer.id in diff.removed)
        yield from ((value, "removed") for value in lost)


def _inputs(op: Op) -> list[Value]:
    can_capture = op.regions and IsolatedFromAbove not in op.traits
    return [*op.operands, *(op.captures() if can_capture else ())]


def _order_edges(members: Mapping[str, Sequence[Op]], edges: Sequence[Edge], diff: Diff) -> Iterator[Edge]:
    """Keep each op that touches memory below the last that wrote some, where no value does so already."""
    predecessors: dict[str, set[str]] = {node: set() for node in members}
    for edge in edges:
        predecessors[edge.target].add(edge.source)
    writer: str | None = None
    below_writer: set[str] = set()
    for node, all_ops in members.items():
        ops = [op for op in all_ops if op.id not in diff.removed and _runs_in_order(op)]
        is_ordered = any(Terminator in op.traits or not is_pure(op) for op in ops)
        if predecessors[node] & below_writer:
            below_writer.add(node)
        elif writer and is_ordered:
            below_writer.add(node)
            yield Edge(writer, node, "order")
        if any(Terminator not in op.traits and not is_removable(op) for op in ops):
            writer, below_writer = node, {node}


def _runs_in_order(op: Op) -> bool:
    parent = op.parent
    return parent is not None and SymbolTable not in parent.traits and not parent.name.endswith(".concurrent")

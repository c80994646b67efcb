"""A graph as plain data. `extension/src/protocol/graph.ts` has the same types."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from irexplorer.views.graph.differences import Difference
from irexplorer.views.text.highlight import Token

Mark = Literal["added", "removed", "changed", "replaced"]
EdgeKind = Literal["data", "memory", "transfer", "order", "control", "removed"]


@dataclass(frozen=True)
class Edge:
    """A value or bytes, perhaps from another device; a wait; a branch; or a use that the pass removed."""

    source: str
    target: str
    kind: EdgeKind


@dataclass
class Contents:
    """What a box holds: how many ops, and how many of them the pass touched."""

    operations: int
    changes: int


@dataclass(frozen=True)
class NamedLayer:
    """What a search for a layer goes by: its full name, and the main op that it then selects."""

    name: str
    op: int


@dataclass
class Node:
    """An op, a block's argument, or a group of ops. A box has `contents`, and a `body` if it is open."""

    id: str
    kind: Literal["op", "argument", "group"]
    title: list[Token]
    caption: str = ""
    op: int | None = None
    family: str = ""
    device: int | None = None
    """In a program with several, the number of the one that does its work. `family` then names it."""
    mark: Mark | None = None
    note: str = ""
    contents: Contents | None = None
    body: Graph | None = None
    lit: bool = False
    """Whether it stands for the selection, or hides an op that does."""
    is_subject: bool = False
    """Whether the picture should open on it."""
    was: list[str] = field(default_factory=list)
    """The nodes of the step before that it takes over from."""
    changes: list[Difference] = field(default_factory=list)
    repeats: int = 1
    """How many like stretches of ops it stands for."""
    ends: list[int] = field(default_factory=list)
    """The first and the last op of a group, unless it is one of symbols."""
    layer: NamedLayer | None = None
    hint: str = ""
    heat: float | None = None
    """Its time in the last run, as a share of that of the slowest op or folded group in sight."""
    heat_label: str = ""


@dataclass
class Graph:
    nodes: list[Node] = field(default_factory=list)
    edges: list[Edge] = field(default_factory=list)
    remark: str = ""
    """What to tell a reader who would otherwise look for marks in vain."""

    def walk(self) -> Iterator[Node]:
        """Every node, those in open boxes included."""
        for node in self.nodes:
            yield node
            if node.body:
                yield from node.body.walk()

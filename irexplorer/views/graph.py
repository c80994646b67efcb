"""The graph of one step: ops as nodes, values as edges, regions as boxes, and the pass's work marked on it.

A lowering would be a wall of red and green if every replaced op were drawn. So an op that has a
successor lives on as a note on that successor, and only an op that vanished is drawn, as a ghost.

The size of a graph is bounded whatever the size of the program: boxes are opened, changed ones first,
until a budget of nodes is spent, and a long block is cut into groups that fold like any other box.
"""

from __future__ import annotations

import math
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Final, Literal

from irexplorer.dialects.interfaces import FunctionLike
from irexplorer.ir import Block, Op, SymbolTable, Terminator, Value
from irexplorer.trace import Diff
from irexplorer.trace.diff import Mark
from irexplorer.views import labels
from irexplorer.views.edges import Edge, branch_edges, edges_among
from irexplorer.views.formulas import has_scalar_body, is_inlined, name_of
from irexplorer.views.highlight import Token

NODE_BUDGET: Final = 120
"""How many nodes are shown unasked, and how many more each box that the reader opens may bring."""
_LONGEST_RUN: Final = 70
_GROUP_SIZE: Final = 40
_MOST_GROUPS: Final = 60
_MOST_ARGUMENTS: Final = 16
_MOST_INNER_ARGUMENTS: Final = 4


@dataclass
class Contents:
    """What a box holds: how many ops, and how many of them the pass touched."""

    operations: int
    changes: int


@dataclass
class Node:
    """An op, a block's argument, or a group of ops. A box has `contents`, and a `body` if it is open."""

    id: str
    kind: Literal["op", "argument", "group"]
    title: list[Token]
    caption: str = ""
    op: int | None = None
    family: str = ""
    mark: Mark | None = None
    note: str = ""
    contents: Contents | None = None
    body: Graph | None = None
    lit: bool = False
    """Whether it stands for the selection, or hides an op that does."""
    was: list[str] = field(default_factory=list)
    changes: list[dict[str, str]] = field(default_factory=list)
    repeats: int = 1
    hint: str = ""
    heat: float | None = None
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


def graph_of(
    diff: Diff,
    folds: Mapping[str, bool] | None = None,
    budget: int = NODE_BUDGET,
    lit: Collection[int] = (),
    focus: Collection[int] = (),
    only: Collection[int] | None = None,
) -> Graph:
    """The IR after `diff`. `folds` says which boxes, by node id, the reader has opened or folded.

    The ops in `lit` are marked as selected, and boxes around those in `focus` are opened first.
    With `only`, no other ops are drawn.
    """
    return _Drawer(diff, folds or {}, lit, focus, only).draw(budget)


def search(diff: Diff, text: str) -> list[int]:
    """The ops, folded away or not, whose nodes would show `text`, in any case."""
    names, wanted = diff.after.names, text.lower()

    def words(op: Op) -> str:
        return f"{''.join(token.text for token in labels.title(op, names))} {labels.caption(op)}".lower()

    return [op.id for op in list(diff.after.ops.values())[1:] if _is_drawn(op) and wanted in words(op)]


@dataclass
class Unfolded:
    """A graph with what its folded boxes hold, for a reader who has no kernel to ask."""

    graph: Graph
    insides: dict[str, Graph]
    """By the id of a folded box."""
    hidden: dict[str, list[int]]
    """The ops inside each node that cannot be opened, by its id."""


def unfold(diff: Diff, budget: int) -> Unfolded:
    """The usual graph, and about `budget` more nodes: changed boxes first, and then outer ones."""
    drawer = _Drawer(diff, {}, (), (), None)
    unfolded = Unfolded(drawer.draw(NODE_BUDGET), {}, {})
    waiting = deque(drawer.folded)
    while waiting:
        box = waiting.popleft()
        if budget <= 0:
            unfolded.hidden[box.node.id] = [inner.id for op in box.ops for inner in op.walk()]
            continue
        level = box.inside()
        unfolded.insides[box.node.id] = level.graph
        budget -= len(level.graph.nodes)
        waiting.extendleft(reversed([each for each in level.boxes if _has_changes(each.node)]))
        waiting.extend(each for each in level.boxes if not _has_changes(each.node))
    for node in (node for graph in (unfolded.graph, *unfolded.insides.values()) for node in graph.walk()):
        if node.op in diff.after.ops and has_scalar_body(op := diff.after.ops[node.op]):
            unfolded.hidden[node.id] = [inner.id for inner in op.children()]
    return unfolded


@dataclass
class _Level:
    """The inside of one box, with the boxes in it still folded."""

    graph: Graph
    boxes: list[_Box]


@dataclass
class _Box:
    node: Node
    inside: Callable[[], _Level]
    ops: Sequence[Op]
    opens_unchanged: bool = True
    """Whether it is worth opening even if the pass changed nothing in it."""
    is_monotonous: bool = False
    """Whether it holds one op many times over, such as the imports of a model's weights."""


class _Drawer:
    def __init__(
        self,
        diff: Diff,
        folds: Mapping[str, bool],
        lit: Collection[int],
        focus: Collection[int],
        only: Collection[int] | None,
    ) -> None:
        self.diff = diff
        self.folds = folds
        self.folded: list[_Box] = []
        self.only = only
        self.lit = lit
        self.around_lit = self._around(lit)
        self.around_focus = self._around(focus)
        self.replaced: dict[int, list[Op]] = defaultdict(list)
        self.ghosts: dict[int, list[Op]] = defaultdict(list)
        """The vanished ops to draw after an op that stayed, or at the start of a block, by its id."""
        self.changes: Counter[int] = Counter()
        """How many marks lie inside each op."""
        self._place_removed_ops()
        for id_ in {*diff.added, *diff.changed, *self.replaced}:
            self._count_change(diff.after.ops[id_])

    def draw(self, budget: int) -> Graph:
        level = self._inside_op(self.diff.after.root)
        self._open(level, budget - len(level.graph.nodes))
        shows_change = any(node.mark or node.note or _has_changes(node) for node in level.graph.nodes)
        if self.diff and self.only is None and not shows_change:
            level.graph.remark = "This pass changed only what is not drawn, such as constants. See the text."
        return level.graph

    def _open(self, level: _Level, budget: int) -> int:
        """Open what the budget allows, and give what is left of it."""
        first_group = True
        for box in sorted(level.boxes, key=self._priority):
            box.node.lit = any(op.id in self.around_lit for op in box.ops)
            choice = self.folds.get(box.node.id)
            is_run = box.node.id.startswith("run")
            matters = box.opens_unchanged or _has_changes(box.node) or self._holds_focus(box)
            wanted = matters and (first_group or not is_run)
            first_group = first_group and not is_run
            if choice is False or not (choice or (wanted and budget > 0)):
                self.folded.append(box)
                continue
            inner = box.inside()
            size = len(inner.graph.nodes)
            if choice:
                self._open(inner, NODE_BUDGET - size)
            elif size <= budget:
                budget = self._open(inner, budget - size)
            else:
                self.folded.append(box)
                continue
            box.node.body, box.node.lit = inner.graph, box.node.op in self.lit
        return budget

    def _priority(self, box: _Box) -> tuple[bool, ...]:
        return not self._holds_focus(box), not _has_changes(box.node), box.is_monotonous

    def _holds_focus(self, box: _Box) -> bool:
        return any(op.id in self.around_focus for op in box.ops)

    def _around(self, ids: Collection[int]) -> set[int]:
        """The ops, and all that they are inside."""
        ops = self.diff.after.ops
        return {outer.id for id_ in ids if id_ in ops for outer in ops[id_].ancestors()}

    def _place_removed_ops(self) -> None:
        after = self.diff.after.ops
        blocks = {block.id for op in after.values() for region in op.regions for block in region.blocks}
        anchors: dict[Block, int] = {}
        for op in list(self.diff.before.ops.values())[1:]:
            if op.id in after:
                if after[op.id].block.id == op.block.id:
                    anchors[op.block] = op.id
            elif _is_drawn(op):
                heirs = [heir for heir in self.diff.successors[op.id] if _is_drawn(heir)]
                if heirs:
                    self.replaced[heirs[-1].id].append(op)
                elif op.block.id in blocks:
                    self.ghosts[anchors.get(op.block, op.block.id)].append(op)
                    self._count_change(op)

    def _count_change(self, op: Op) -> None:
        if _is_drawn(op) or (op.parent and has_scalar_body(op.parent)):
            self.changes.update(outer.id for outer in op.ancestors() if outer is not op)

    def _inside_op(self, op: Op) -> _Level:
        blocks = [block for region in op.regions for block in region.blocks]
        return self._inside_block(blocks[0]) if len(blocks) == 1 else self._blocks(blocks)

    def _blocks(self, blocks: Sequence[Block]) -> _Level:
        if len(blocks) > _LONGEST_RUN:
            parts = [blocks[at : at + _GROUP_SIZE] for at in range(0, len(blocks), _GROUP_SIZE)]
            names = [f"{_block_title(part[0])} to {_block_title(part[-1])}" for part in parts]
            ids = [f"run{part[0].id}" for part in parts]
            insides = [partial(self._blocks, part) for part in parts]
        else:
            parts = [[block] for block in blocks]
            names = [_block_title(block) for block in blocks]
            ids = [f"block{block.id}" for block in blocks]
            insides = [partial(self._inside_block, block) for block in blocks]
        boxes = []
        for id_, name, part, inside in zip(ids, names, parts, insides, strict=True):
            ops = [op for block in part for op in self._shown_ops(block)]
            node = Node(id_, "group", [Token(name, "irx-symbol")], contents=self._contents(ops))
            boxes.append(_Box(node, inside, ops))
        edges = branch_edges(dict(zip(ids, parts, strict=True)))
        return _Level(Graph([box.node for box in boxes], edges), boxes)

    def _shown_ops(self, block: Block) -> list[Op]:
        ops = list(self.ghosts.get(block.id, ()))
        for op in block.ops:
            ops += [op] if _is_drawn(op) else []
            ops += self.ghosts.get(op.id, ())
        return list(filter(self._is_kept, ops))

    def _is_kept(self, op: Op) -> bool:
        return self.only is None or op.id in self.only

    def _inside_block(self, block: Block) -> _Level:
        ops = self._shown_ops(block)
        if block.parent and SymbolTable in block.parent.traits:
            ops.sort(key=lambda op: not (isinstance(op, FunctionLike) and op.is_public))
        arguments = [argument for argument in block.arguments if any(map(self._is_kept, argument.users))]
        # A crowd of arguments would make the box wide. Formulas name them in any case.
        most = _MOST_ARGUMENTS if isinstance(block.parent, FunctionLike) else _MOST_INNER_ARGUMENTS
        return self._run(ops, arguments if len(arguments) <= most else [], first=1)

    def _run(self, ops: Sequence[Op], arguments: Sequence[Value], first: int) -> _Level:
        """A stretch of a block that starts at its `first` op: a node for each op, or else for each group."""
        names = self.diff.after.names
        inputs = {f"value{value.id}": value for value in arguments}
        nodes = [
            Node(id_, "argument", [*name_of(v, names).tokens], labels.shape(v.type))
            for id_, v in inputs.items()
        ]
        members: dict[str, Sequence[Op]] = {}
        boxes = []
        size = 1 if len(ops) <= _LONGEST_RUN else max(_GROUP_SIZE, math.ceil(len(ops) / _MOST_GROUPS))
        for start in range(0, len(ops), size):
            part = ops[start : start + size]
            if len(part) > 1:
                node = self._group(part, first + start)
                inside = partial(self._run, part, [], first + start)
                boxes.append(_Box(node, inside, part, is_monotonous=len({op.name for op in part}) == 1))
            elif (node := self._node(part[0])).contents:
                boxes.append(_Box(node, partial(self._inside_op, part[0]), part, not _is_executable(part[0])))
            nodes.append(node)
            members[node.id] = part
        return _Level(Graph(nodes, edges_among(inputs, members, self.diff)), boxes)

    def _group(self, ops: Sequence[Op], first: int) -> Node:
        title = [Token(f"ops {first:,} to {first + len(ops) - 1:,}")]
        caption = labels.tally((op.name.rpartition(".")[2] for op in ops), most=3)
        return Node(f"run{ops[0].id}-{len(ops)}", "group", title, caption, contents=self._contents(ops))

    def _node(self, op: Op) -> Node:
        mark = self.diff.mark(op.id)
        names = (self.diff.before if mark == "removed" else self.diff.after).names
        node = Node(
            f"op{op.id}", "op", labels.title(op, names), labels.caption(op), op.id, labels.family(op), mark
        )
        if mark == "removed":
            return node
        node.lit = op.id in self.around_lit
        node.note = labels.ancestry_note(op, self.replaced.get(op.id, ()))
        if mark == "changed":
            node.note = node.note or labels.change_note(self.diff.changed[op.id])
        if has_scalar_body(op):
            if mark is None and self.changes[op.id]:
                node.mark, node.note = "changed", "other body"
        elif any(map(_is_drawn, op.children())):
            node.contents = Contents(len(op.walk()) - 1, self.changes[op.id])
        return node

    def _contents(self, ops: Sequence[Op]) -> Contents:
        changes = sum(self.changes[op.id] + bool(self.diff.mark(op.id)) for op in ops)
        return Contents(sum(op.id not in self.diff.removed for op in ops), changes)


def _has_changes(box: Node) -> bool:
    return bool(box.contents and box.contents.changes)


def _is_drawn(op: Op) -> bool:
    """Whether the op gets a node: not if a formula has it, or if it only closes its block."""
    closes_block = Terminator in op.traits and not (op.operands or op.successors or op.regions)
    return not (closes_block or is_inlined(op) or (op.parent is not None and has_scalar_body(op.parent)))


def _is_executable(op: Op) -> bool:
    return SymbolTable in op.traits and op.parent is not None and op.parent.parent is None


def _block_title(block: Block) -> str:
    """A label in a control-flow graph, or else the name of the region that is this one block."""
    region = block.region
    assert region is not None
    if len(region.blocks) > 1:
        return f"^bb{region.blocks.index(block)}"
    position, fields = region.parent.regions.index(region), region.parent.schema.regions
    is_named = position < len(fields) and not fields[position].variadic
    return fields[position].name.replace("_", " ") if is_named else f"region {position}"

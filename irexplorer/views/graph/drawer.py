"""Choose which boxes are open, and draw those.

Boxes are opened until a budget of nodes is spent: first those around what the reader is looking for, then
those that the pass changed. Of the executables that it changed, only the costliest is opened, and of a
model's layers only the first.
Only then is anything put into words, so a folded box costs little.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping, Sequence
from typing import Final

from irexplorer.dialects import hal
from irexplorer.dialects.executables import ExportLike
from irexplorer.ir import Op, SymbolTable
from irexplorer.trace.dataflow.kernels import Kernels
from irexplorer.views.graph.edges import edges_among
from irexplorer.views.graph.marks import Marks
from irexplorer.views.graph.model import Graph, Node
from irexplorer.views.graph.nodes import node_of
from irexplorer.views.graph.outline import Outline
from irexplorer.views.graph.part import Part
from irexplorer.views.graph.places import Places
from irexplorer.views.graph.subject import work_of
from irexplorer.views.labels import text_of

NODE_BUDGET: Final = 120
"""How many nodes are shown unasked, and how many more each box that the reader opens may bring."""
EACH: Final = "each:"
"""Before the id of a repeat, the key of the fold that lays out all its instances."""


class Drawer:
    def __init__(
        self,
        marks: Marks,
        kernels: Kernels,
        folds: Mapping[str, bool],
        lit: Collection[int] = (),
        focus: Collection[int] = (),
        only: Collection[int] | None = None,
        subject: Sequence[Op] = (),
        *,
        places: Places,
    ) -> None:
        self.outline = Outline(marks, kernels, only)
        self.parts: dict[str, Part] = {}
        """Of the nodes drawn so far, by id."""
        self._marks = marks
        self._kernels = kernels
        self._places = places
        self._folds = folds
        self._lit = lit
        self._around_lit = self._around(lit)
        self._subject = [op.id for op in subject]
        self._around_focus = self._around([*focus, *self._subject])
        self._bodies: dict[Part, list[Part]] = {}
        self._shown: dict[Part, int] = {}
        """Which instance of a repeat stands for all."""

    def open(self, parts: Sequence[Part], budget: int, is_asked: bool = False) -> int:
        """Open what the budget allows, and give what is left. `is_asked`: the reader opened their box."""
        open_kinds: set[str | None] = set()
        for box in sorted((part for part in parts if part.inside), key=self._priority):
            choice = self._folds.get(box.id, self._folds.get(EACH + box.id) or None)
            kind = _kind_shown_singly(box)
            is_offered = is_asked or self._is_on_subject(box)
            if kind == "layer":
                is_plain = box.is_main or (is_asked and (len(box.ops) == 1 or len(parts) == 1))
                is_worthy = is_plain or (not is_asked and kind not in open_kinds and self._has_changes(box))
            else:
                is_worthy = self._is_worth_opening(box) and kind not in open_kinds
            is_wanted = self._holds_focus(box) or (is_offered and is_worthy)
            if choice is False or not (choice or (is_wanted and budget > 0)):
                continue
            inside = self.inside(box)
            if choice:
                self.open(inside, NODE_BUDGET - len(inside), is_asked=True)
            elif len(inside) <= budget:
                budget = self.open(inside, budget - len(inside), is_asked)
            else:
                continue
            self._bodies[box] = inside
            if kind and not choice:
                open_kinds.add(kind)
        return budget

    def inside(self, box: Part) -> list[Part]:
        assert box.inside
        if box.kind != "repeat" or self._folds.get(EACH + box.id):
            return box.inside()
        self._shown[box] = self._instance_to_show(box)
        return self.outline.instance(box, self._shown[box])

    def draw(self, parts: Sequence[Part]) -> Graph:
        graph = Graph(list(map(self._node, parts)), edges_among(parts, self._marks, self._kernels))
        self._places.add_to(graph, parts)
        return graph

    def _node(self, part: Part) -> Node:
        self.parts[part.id] = part
        body = self._bodies.get(part)
        node = node_of(part, self._marks, self._kernels, is_open=body is not None)
        node.is_subject = node.op in self._subject
        if body is None:
            node.lit = _holds(part.ops, self._around_lit)
            return node
        node.body, node.lit = self.draw(body), node.op in self._lit
        if part in self._shown:
            self._describe_repeat(node, part, self._shown[part])
        return node

    def _describe_repeat(self, node: Node, repeat: Part, shown: int) -> None:
        """Say what the one instance on show cannot."""
        instances = repeat.instances
        node.caption = f"showing {shown + 1:,} of {len(instances):,}"
        if repeat.members:
            one = node_of(repeat.members[shown], self._marks, self._kernels, is_open=True)
            node.caption = " · ".join(filter(None, [f"showing {text_of(one.title)}", one.caption]))
        types = self._types(instances[0])
        if any(self._types(ops) != types for ops in instances[1:]):
            node.caption += "; sizes differ"
        others = [ops for index, ops in enumerate(instances) if index != shown]
        node.lit = any(_holds(ops, self._around_lit) for ops in others)
        if node.contents and node.contents.changes:
            changed = sum(bool(self._marks.among(ops)) for ops in instances)
            node.note = "all changed" if changed == len(instances) else f"{changed:,} of them changed"

    def _types(self, ops: Sequence[Op]) -> tuple[object, ...]:
        living = self._marks.living(ops)
        kernels = filter(None, map(self._kernels.launched_by, living))
        values = [value for op in living for value in op.results]
        return tuple(value.type for value in [*values, *(v for kernel in kernels for v in kernel.bindings)])

    def _instance_to_show(self, repeat: Part) -> int:
        for wanted in self._around_focus, self._around_lit:
            for index, ops in enumerate(repeat.instances if wanted else ()):
                if _holds(ops, wanted):
                    return index
        return next((at for at, ops in enumerate(repeat.instances) if self._marks.among(ops)), 0)

    def _has_changes(self, box: Part) -> bool:
        return bool(self._marks.inside(box.ops[0]) if box.kind == "op" else self._marks.among(box.ops))

    def _is_on_subject(self, box: Part) -> bool:
        if not (self._subject and box.ops):
            return True
        return any(outer.id == self._subject[0] for outer in box.ops[0].ancestors())

    def _is_worth_opening(self, box: Part) -> bool:
        if box.kind == "op" and isinstance(box.ops[0], ExportLike | hal.ExecutableExport):
            # Its count of workgroups is a detail, unless the pass went in to change that.
            return self._has_changes(box) and self._marks.mark(box.ops[0]) in (None, "changed")
        is_library = box.kind == "symbols" or (box.kind == "op" and _is_executable(box.ops[0]))
        if box.kind == "symbols" and not self._marks.living(box.ops):
            return False
        return not is_library or self._has_changes(box)

    def _priority(self, box: Part) -> tuple[float, ...]:
        work = work_of(box.ops[0], self._kernels) if _kind_shown_singly(box) == "executable" else math.inf
        return not self._holds_focus(box), not self._has_changes(box), box.kind != "repeat", -work

    def _holds_focus(self, box: Part) -> bool:
        return _holds(box.ops, self._around_focus)

    def _around(self, ids: Collection[int]) -> set[int]:
        """The ops, and all that they are inside."""
        ops = self._marks.snapshot.ops
        return {outer.id for id_ in ids if id_ in ops for outer in ops[id_].ancestors()}


def _holds(ops: Sequence[Op], ids: Collection[int]) -> bool:
    return bool(ids) and any(op.id in ids for op in ops)


def _kind_shown_singly(box: Part) -> str | None:
    """A long block is easier to survey with just one run open, and a module with one executable."""
    if box.kind == "layer" or box.members:
        return "layer"
    if box.kind in ("run", "instance"):
        return "run"
    return "executable" if box.kind == "op" and _is_executable(box.ops[0]) else None


def _is_executable(op: Op) -> bool:
    return SymbolTable in op.traits and op.parent is not None and op.parent.parent is None

"""What a pass did, in the graph's terms.

A lowering would be a wall of red and green if every replaced op were drawn. So an op that has successors
*becomes* them, and only an op that vanished is drawn, as a ghost.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import Literal

from irexplorer.ir import Block, Constant, Op, ScalarType, Terminator
from irexplorer.trace import Diff
from irexplorer.views.formulas import has_scalar_body, is_inlined
from irexplorer.views.graph.model import Mark

Side = Literal["before", "after"]


class Marks:
    """For the IR on one `side` of a diff; or, with none, for the IR after it and the ghosts."""

    def __init__(self, diff: Diff, side: Side | None = None) -> None:
        self.diff = diff
        self.looks_ahead = side == "before"
        self.snapshot = diff.before if self.looks_ahead else diff.after
        self._ghosts: dict[int, dict[int, Op]] = defaultdict(dict)
        """By the id of the block that they were in, and their own."""
        self._inside: Counter[int] = Counter()
        """How many marks lie inside each op."""
        own = diff.removed if self.looks_ahead else diff.added
        self._changed = {id_ for id_ in diff.changed if _shows_change(diff, id_)}
        touched = {*own, *self._changed, *(() if self.looks_ahead else diff.predecessors)}
        self._count(touched)
        if side is None:
            self._find_ghosts()

    def mark(self, op: Op) -> Mark | None:
        if self.counterparts(op):
            return "replaced"
        if op.id in self.diff.added:
            return "added"
        if op.id in self.diff.removed:
            return "removed"
        return (
            "changed" if op.id in self._changed or (op.id in self._inside and has_scalar_body(op)) else None
        )

    def counterparts(self, op: Op) -> Sequence[Op]:
        """The ops that it takes over from; or, before the pass, those that will take over from it."""
        if self.is_ghost(op):
            return ()
        return (self.diff.successors if self.looks_ahead else self.diff.predecessors).get(op.id, ())

    def is_ghost(self, op: Op) -> bool:
        return not self.looks_ahead and op.id in self.diff.removed

    def inside(self, op: Op) -> int:
        """How many nodes in the op's box have a mark."""
        return self._inside[op.id] if op.id in self._inside and not has_scalar_body(op) else 0

    def among(self, ops: Iterable[Op]) -> int:
        """How many of these ops, and of the nodes in their boxes, have a mark."""
        return sum(bool(self.mark(op)) + self.inside(op) for op in ops)

    def ops_of(self, block: Block) -> list[Op]:
        """Those that get a node. A ghost stands after the last op before it that stayed."""
        ghosts = self._ghosts.get(block.id)
        if not ghosts:
            return list(filter(is_drawn, block.ops))
        staying = {op.id for op in block.ops}
        after: dict[int | None, list[Op]] = defaultdict(list)
        anchor = None
        for old in next(iter(ghosts.values())).block.ops:
            if old.id in staying:
                anchor = old.id
            elif old.id in ghosts:
                after[anchor].append(old)
        ops = after[None]
        for op in block.ops:
            ops += [op] * is_drawn(op) + after.get(op.id, [])
        return ops

    def _count(self, touched: set[int]) -> None:
        blocks: dict[Block, list[Op]] = defaultdict(list)
        for op in map(self.snapshot.ops.__getitem__, touched):
            if op.is_placed:
                blocks[op.block].append(op)
        outer: Counter[Op] = Counter()
        for block, ops in blocks.items():
            if (parent := block.parent) is None:
                continue
            if not has_scalar_body(parent):
                outer[parent] += sum(map(is_drawn, ops))
                continue
            # The formula stands for the body, so a change in there is one mark, on the formula.
            self._inside[parent.id] = 1
            if parent.parent and parent.id not in touched:
                outer[parent.parent] += 1
        for parent, count in outer.items():
            self._add(parent, count)

    def _add(self, holder: Op, count: int) -> None:
        for op in holder.ancestors():
            self._inside[op.id] += count

    def _find_ghosts(self) -> None:
        diff = self.diff
        vanished = [op for id_, op in diff.removed.items() if not diff.successors[id_] and op.is_placed]
        if not vanished:
            return
        holders = {block.id: op for op in diff.after.ops.values() for r in op.regions for block in r.blocks}
        for op in vanished:
            holder = holders.get(op.block.id)
            if holder and is_drawn(op) and not has_scalar_body(holder):
                self._ghosts[op.block.id][op.id] = op
        for block, ghosts in self._ghosts.items():
            self._add(holders[block], len(ghosts))


def is_drawn(op: Op) -> bool:
    """Whether an op in a box gets a node: not if its users' formulas have it, or it only closes its block."""
    if Terminator in op.traits:
        return bool(op.operands or op.successors or op.regions)
    # An unused number is litter that a later pass sweeps up. An unused array may be worth knowing about.
    return not (is_inlined(op) or (Constant in op.traits and isinstance(op.result.type, ScalarType)))


def _shows_change(diff: Diff, op: int) -> bool:
    """Not if the op only took another copy of something that its formula writes out, such as the device."""
    old, new = diff.before.ops[op], diff.after.ops[op]
    if [change.aspect for change in diff.changed[op]] != ["operands"] or len(old.operands) != len(
        new.operands
    ):
        return True
    pairs = [
        (a.producer, b.producer) for a, b in zip(old.operands, new.operands, strict=True) if a.id != b.id
    ]
    return not all(
        a
        and b
        and is_inlined(a)
        and (a.name, a.attributes, a.result_types) == (b.name, b.attributes, b.result_types)
        for a, b in pairs
    )


def drawn_as(op: Op) -> Op | None:
    """The op whose node shows this one: itself, or the loop nest whose formula it is part of."""
    if op.parent and has_scalar_body(op.parent):
        return op.parent
    return op if is_drawn(op) else None

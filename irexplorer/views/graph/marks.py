"""What a pass did, in the graph's terms.

A lowering would be a wall of red and green if every replaced op were drawn. So an op that has successors
*becomes* them, and only an op that vanished is drawn, as a ghost.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Final, Literal

from irexplorer.dialects import hal, stream
from irexplorer.ir import Block, Constant, Op, ScalarType, Symbol, SymbolTable, Terminator, index
from irexplorer.trace import Diff, Trace
from irexplorer.trace.dataflow.commands import meaning_of
from irexplorer.views.formulas import has_scalar_body, is_inlined
from irexplorer.views.formulas.names import ReadableNames
from irexplorer.views.graph.model import Mark

Side = Literal["before", "after"]

_MOST_HEIRS: Final = 100
_SUPPORT: Final = frozenset(
    {hal.FenceCreate, hal.Allocate, hal.DeviceAllocator, stream.ResourceAlloc, stream.ResourceAlloca}
)


class Marks:
    """For the IR on one `side` of a diff; or, with none, for the IR after it and the ghosts."""

    def __init__(self, diff: Diff, side: Side | None = None, trace: Trace | None = None) -> None:
        self.diff = diff
        self.looks_ahead = side == "before"
        self.snapshot = diff.before if self.looks_ahead else diff.after
        self.names = ReadableNames(self.snapshot.names, trace)
        self.old_names = ReadableNames(diff.before.names, trace)
        self._main_heirs: dict[int, Op | None] = {}
        self._ghosts: dict[int, dict[int, Op]] = defaultdict(dict)
        """By the id of the block that they were in, and their own."""
        self._boxes: Counter[int] = Counter()
        """How many marks lie inside each op that is a box."""
        own = diff.removed if self.looks_ahead else diff.added
        changed = (id_ for id_ in diff.changed if _shows_change(diff, id_))
        self._marked = {*own, *changed, *(() if self.looks_ahead else diff.predecessors)}
        self._count()
        if side is None:
            self._find_ghosts()

    def mark(self, op: Op) -> Mark | None:
        if op.id not in self._marked:
            return None
        takes_in_others = self.looks_ahead and op.id in self.diff.predecessors
        return "replaced" if takes_in_others or self.counterparts(op) else self.diff.mark(op.id) or "changed"

    def counterparts(self, op: Op) -> Sequence[Op]:
        """The ops that it takes over from; or, before the pass, those that will take over from it."""
        if self.is_ghost(op):
            return ()
        if self.looks_ahead:
            return self.diff.successors.get(op.id, ())
        forerunners = self.diff.predecessors.get(op.id, ())
        # A declaration that is made for an op's sake does not take its place.
        return [old for old in forerunners if _may_become(old, op)] if isinstance(op, Symbol) else forerunners

    def main_heir(self, old: Op) -> Op | None:
        """Of a removed op's successors, the one that does its work and is not merely needed for it."""
        if old.id not in self._main_heirs:
            # A loop nest stands for the ops of its formula, and may itself have stayed.
            successors = self.diff.successors.get(old.id, [])
            heirs = filter(None, map(drawn_as, reversed(successors[-_MOST_HEIRS:])))
            self._main_heirs[old.id] = max(heirs, key=lambda heir: _likeness(old, heir), default=None)
        return self._main_heirs[old.id]

    def is_ghost(self, op: Op) -> bool:
        return not self.looks_ahead and op.id in self.diff.removed

    def inside(self, op: Op) -> int:
        """How many nodes in the op's box have a mark."""
        return self._boxes[op.id]

    def among(self, ops: Sequence[Op]) -> int:
        """How many of these ops, and of the nodes in their boxes, have a mark."""
        marked, boxes = self._marked, self._boxes
        return sum([(op.id in marked) + boxes.get(op.id, 0) for op in ops])

    def living(self, ops: Sequence[Op]) -> Sequence[Op]:
        """Those that are not ghosts."""
        return [op for op in ops if op.id not in self.diff.removed] if self._ghosts else ops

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

    def _count(self) -> None:
        blocks: dict[Block, list[Op]] = defaultdict(list)
        for op in map(self.snapshot.ops.__getitem__, self._marked):
            if op is not self.snapshot.root:
                blocks[op.block].append(op)
        counts: Counter[Op] = Counter()
        for block, ops in blocks.items():
            parent = block.parent
            if parent and not has_scalar_body(parent):
                counts[parent] += sum(map(is_drawn, ops))
            elif parent and parent.id not in self._marked and parent.parent:
                # The formula stands for the body, so a change in there is one mark, on the formula.
                self._marked.add(parent.id)
                counts[parent.parent] += 1
        for parent, count in counts.items():
            self._add(parent, count)

    def _add(self, holder: Op, count: int) -> None:
        for op in holder.ancestors():
            self._boxes[op.id] += count

    def _lives_on_inside(self, op: Op) -> bool:
        """An executable is only a wrapper, so it has not vanished if its code became something."""
        return SymbolTable in op.traits and any(self.diff.successors.get(inner.id) for inner in op.walk())

    def _find_ghosts(self) -> None:
        diff = self.diff
        vanished = [op for id_, op in diff.removed.items() if not diff.successors[id_] and op.is_placed]
        if not vanished:
            return
        holders = {block.id: op for op in diff.after.ops.values() for r in op.regions for block in r.blocks}
        for op in vanished:
            holder = holders.get(op.block.id)
            if holder and is_drawn(op) and not (has_scalar_body(holder) or self._lives_on_inside(op)):
                self._ghosts[op.block.id][op.id] = op
        for block, ghosts in self._ghosts.items():
            self._marked.update(ghosts)
            self._add(holders[block], len(ghosts))


def _may_become(old: Op, new: Op) -> bool:
    return not isinstance(new, Symbol) or "sym_name" in old.attributes or bool(old.regions and new.regions)


def _likeness(old: Op, heir: Op) -> tuple[bool, ...]:
    verbs = {meaning_of(op).name.rpartition(".")[2] for op in (old, heir)}
    is_support = meaning_of(heir) in _SUPPORT or heir.result_types == [index] != old.result_types
    return _may_become(old, heir), len(verbs) == 1, not is_support


def is_drawn(op: Op) -> bool:
    """Whether an op in a box gets a node: not if its users' formulas have it, or it only closes its block."""
    if Terminator in op.traits:
        return bool(op.operands or op.successors or op.regions)
    # An unused number is litter that a later pass sweeps up. An unused array may be worth knowing about.
    return not (is_inlined(op) or (Constant in op.traits and isinstance(op.result.type, ScalarType)))


def _shows_change(diff: Diff, op: int) -> bool:
    """Not if the op only moved along with the one before it, or took another copy of, say, the device."""
    old, new = diff.before.ops[op], diff.after.ops[op]
    if [change.aspect for change in diff.changed[op]] == ["place"]:
        return not (old.previous and new.previous and old.previous.id == new.previous.id)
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

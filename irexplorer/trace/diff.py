"""What changed between two moments of a compilation.

An op keeps its id for life, and the journal notes what replaced what. So nothing is matched by
guessing, and a value that was merely renumbered is no change.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, Literal, NamedTuple

from irexplorer.ir import Block, Op, Value
from irexplorer.rewrite.edits import (
    Derived,
    Edit,
    PlaceOp,
    Replaced,
    SetAttribute,
    SetOperands,
    SetSuccessors,
    SetType,
)
from irexplorer.trace.snapshot import Snapshot
from irexplorer.trace.text_diff import DiffLine, align, unified

Mark = Literal["added", "removed", "changed"]


class Change(NamedTuple):
    """One way in which an op that stayed is different. `old` and `new` are given if they can be shown."""

    aspect: Literal["attribute", "type", "operands", "successors", "place"]
    name: str = ""
    old: Any = None
    new: Any = None


class Diff:
    """The ops that were added, removed and changed, each by its id. `str` gives a unified diff."""

    def __init__(self, before: Snapshot, after: Snapshot, edits: Sequence[Edit]) -> None:
        self.before = before
        self.after = after
        self._edits = edits
        self._depths: dict[Block, int] = {}

    @cached_property
    def added(self) -> dict[int, Op]:
        return {id_: op for id_, op in self.after.ops.items() if id_ not in self.before.ops}

    @cached_property
    def removed(self) -> dict[int, Op]:
        return {id_: op for id_, op in self.before.ops.items() if id_ not in self.after.ops}

    @cached_property
    def changed(self) -> dict[int, list[Change]]:
        if self.before is self.after:
            return {}
        after = self.after.ops
        kept = ((old, after[id_]) for id_, old in self.before.ops.items() if id_ in after)
        suspects = ((old, new) for old, new in kept if self._may_differ(old))
        return {old.id: changes for old, new in suspects if (changes := list(self._changes(old, new)))}

    def mark(self, op_id: int) -> Mark | None:
        if op_id in self.added:
            return "added"
        if op_id in self.removed:
            return "removed"
        return "changed" if op_id in self.changed else None

    @cached_property
    def successors(self) -> dict[int, list[Op]]:
        """For each removed op, the ops that do its work now. The last is the one that gives its result."""
        derived = defaultdict(list)
        for op, origin in self._by_kind[Derived]:
            derived[origin].append(op)
        after, replacements = self.after.ops, self._replacements
        producers = {result.id: op for op in self.added.values() for result in op.results}
        successors = {}
        for id_, old in self.removed.items():
            made = (
                [after[each] for each in sorted(_reach(derived, id_)) if each in after]
                if id_ in derived
                else []
            )
            values = _reach(replacements, old.results[0].id) if old.results and producers else ()
            heirs = [producers[value] for value in sorted(values) if value in producers]
            if len(made) > 1:
                # Inner ops go first, so that without a result the last is still an outermost one.
                made.sort(key=self._depth, reverse=True)
            successors[id_] = [each for each in made if each not in heirs] + heirs
        return successors

    @cached_property
    def predecessors(self) -> dict[int, list[Op]]:
        """The other way round: for each successor, the removed ops whose work it does."""
        predecessors: dict[int, list[Op]] = {}
        for old, heirs in self.successors.items():
            for heir in heirs:
                predecessors.setdefault(heir.id, []).append(self.removed[old])
        return predecessors

    @cached_property
    def lines(self) -> list[DiffLine]:
        """The text before and after, merged. Unchanged lines are spelled as they are after."""
        edited = {id_ for id_, changes in self.changed.items() if any(c.aspect != "place" for c in changes)}
        return align(self.before.listing, self.after.listing, edited, self.successors)

    def __bool__(self) -> bool:
        return bool(self.added or self.removed or self.changed)

    def __str__(self) -> str:
        return unified(self.lines)

    def __repr__(self) -> str:
        return f"<Diff: {len(self.added)} added, {len(self.removed)} removed, {len(self.changed)} changed>"

    def _may_differ(self, op: Op) -> bool:
        """Whether an edit touched the op, or could have touched it by way of a block or a type."""
        if op.id in self._edited or op.regions:
            return True
        return bool(self._retyped) and any(value.id in self._retyped for value in op.operands + op.results)

    def _depth(self, op: Op) -> int:
        block = op.block
        if block not in self._depths:
            self._depths[block] = sum(1 for _ in op.ancestors())
        return self._depths[block]

    def _changes(self, old: Op, new: Op) -> Iterator[Change]:
        if old.id in self._placed and _place(old) != _place(new):
            yield Change("place")
        if old.attributes != new.attributes:
            for name in sorted(old.attributes.keys() | new.attributes.keys()):
                if old.attributes.get(name) != new.attributes.get(name):
                    yield Change("attribute", name, old.attributes.get(name), new.attributes.get(name))
        old_types, new_types = _defined_types(old), _defined_types(new)
        if old_types != new_types:
            yield Change("type", "", old_types, new_types)
        if len(old.operands) != len(new.operands) or not all(map(self._same, old.operands, new.operands)):
            yield Change("operands")
        if [block.id for block in old.successors] != [block.id for block in new.successors]:
            yield Change("successors")

    def _same(self, old: Value, new: Value) -> bool:
        """Whether an operand still means what it did: lowering an op does not change its users."""
        if old.type != new.type:
            return False
        if old.id == new.id or (old.constant is not None and old.constant == new.constant):
            return True
        return new.id not in self._old_values and new.id in _reach(self._replacements, old.id)

    @cached_property
    def _by_kind(self) -> dict[type, list[Any]]:
        edits = defaultdict(list)
        for edit in self._edits:
            edits[type(edit)].append(edit)
        return edits

    @cached_property
    def _replacements(self) -> dict[int, list[int]]:
        replacements = defaultdict(list)
        for old, new in self._by_kind[Replaced]:
            replacements[old].append(new)
        return replacements

    @cached_property
    def _placed(self) -> set[int]:
        return {edit.op for edit in self._by_kind[PlaceOp]}

    @cached_property
    def _edited(self) -> set[int]:
        kinds = SetOperands, SetAttribute, SetSuccessors
        return self._placed | {edit.op for kind in kinds for edit in self._by_kind[kind]}

    @cached_property
    def _retyped(self) -> set[int]:
        return {edit.value for edit in self._by_kind[SetType]}

    @cached_property
    def _old_values(self) -> set[int]:
        ops = self.before.ops.values()
        results = {value.id for op in ops for value in op.results}
        return results | {value.id for op in ops if op.regions for value in _defined(op)}


def _defined(op: Op) -> list[Value]:
    """An op's results, and the arguments of its entry blocks."""
    entries = [region.entry for region in op.regions if region.blocks]
    return [*op.results, *(argument for block in entries for argument in block.arguments)]


def _defined_types(op: Op) -> list[Any]:
    return [value.type for value in _defined(op)]


def _place(op: Op) -> tuple[int, int | None]:
    return op.block.id, op.next.id if op.next else None


def _reach(edges: Mapping[int, list[int]], start: int) -> set[int]:
    """All that `start` leads to, since a pass may replace an op by one that it then replaces again."""
    found: set[int] = set()
    waiting = [start]
    while waiting:
        for each in edges.get(waiting.pop(), ()):
            if each not in found:
                found.add(each)
                waiting.append(each)
    return found

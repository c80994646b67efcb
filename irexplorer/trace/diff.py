"""What changed between two moments of a compilation.

An op keeps its id for life, and the journal notes what replaced what. So nothing is matched by
guessing, and a value that was merely renumbered is no change.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, Literal, NamedTuple

from irexplorer.ir import Op, Value
from irexplorer.rewrite.edits import Derived, Edit, PlaceOp, Replaced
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
        kept = ((old, self.after.ops[id_]) for id_, old in self.before.ops.items() if id_ in self.after.ops)
        return {old.id: changes for old, new in kept if (changes := list(self._changes(old, new)))}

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
        for edit in self._edits:
            if isinstance(edit, Derived):
                derived[edit.origin].append(edit.op)
        producers = {result.id: op for op in self.added.values() for result in op.results}
        successors = {}
        for id_, op in self.removed.items():
            made = [self.after.ops[each] for each in sorted(_reach(derived, id_)) if each in self.after.ops]
            values = [value for result in op.results[:1] for value in _reach(self._replacements, result.id)]
            heirs = [producers[value] for value in sorted(values) if value in producers]
            # Inner ops go first, so that without a result the last is still an outermost one.
            made.sort(key=lambda each: -sum(1 for _ in each.ancestors()))
            successors[id_] = [*(each for each in made if each not in heirs), *heirs]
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

    def _changes(self, old: Op, new: Op) -> Iterator[Change]:
        if old.id in self._placed and _place(old) != _place(new):
            yield Change("place")
        if old.attributes is not new.attributes:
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
    def _replacements(self) -> dict[int, list[int]]:
        replacements = defaultdict(list)
        for edit in self._edits:
            if isinstance(edit, Replaced):
                replacements[edit.old].append(edit.new)
        return replacements

    @cached_property
    def _placed(self) -> set[int]:
        return {edit.op for edit in self._edits if isinstance(edit, PlaceOp)}

    @cached_property
    def _old_values(self) -> set[int]:
        return {value.id for op in self.before.ops.values() for value in _defined(op)}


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
        fresh = [each for each in edges.get(waiting.pop(), ()) if each not in found]
        found.update(fresh)
        waiting += fresh
    return found

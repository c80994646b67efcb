"""What changed between two moments of a compilation.

An op keeps its id for life, and the journal notes what replaced what. So nothing is matched by
guessing, and a value that was merely renumbered is no change.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from functools import cache, cached_property
from typing import Any, Final, Literal, NamedTuple

from irexplorer.ir import Block, Op, Value
from irexplorer.rewrite.edits import (
    AddArgument,
    CreateOp,
    Derived,
    Edit,
    Erase,
    EraseArgument,
    PlaceBlock,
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
_CROWD: Final = 16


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
        after = self.after.ops
        # Inner ops go first, so that without a result the last is still an outermost one.
        rank = cache(lambda id_: (-self._depth(after[id_]), id_))
        derived = _ends(self._by_kind[Derived], after, rank)
        producers = {result.id: op for op in self.added.values() for result in op.results}
        replaced = _ends([(new, old) for old, new in self._by_kind[Replaced]], producers)
        successors = {}
        for id_, old in self.removed.items():
            values = replaced.get(old.results[0].id, ()) if old.results else ()
            heirs = [producers[value] for value in sorted(values)]
            made = [after[each] for each in sorted(derived.get(id_, ()), key=rank)]
            successors[id_] = [each for each in made if each not in heirs] + heirs if made else heirs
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
        touched = self._touched
        if op.id in touched:
            return True
        for region in op.regions:
            for block in region.blocks:
                if block.id in touched or not touched.isdisjoint([each.id for each in block.arguments]):
                    return True
        return SetType in self._by_kind and any(value.id in touched for value in op.operands + op.results)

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
        old_types, new_types = defined_types(old), defined_types(new)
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
        return self._is_new(new) and new.id in _reach(self._replacements, old.id)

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
    def _touched(self) -> set[int]:
        """The ops, blocks and values that were edited."""
        edits = self._by_kind
        kinds = SetOperands, SetAttribute, SetSuccessors, SetType, EraseArgument, PlaceBlock, Erase
        touched = {edit[0] for kind in kinds for edit in edits.get(kind, ())}
        touched.update(edit.block for edit in edits[AddArgument])
        touched.update(edit.op for edit in edits[PlaceBlock])
        touched.update(block for edit in edits[CreateOp] for region in edit.regions for block in region)
        return touched | self._placed

    def _is_new(self, value: Value) -> bool:
        if isinstance(value.owner, Op):
            return value.owner.id not in self.before.ops
        return value.id not in self._old_arguments

    @cached_property
    def _old_arguments(self) -> set[int]:
        entries = [each.entry for op in self.before.ops.values() for each in op.regions if each.blocks]
        return {value.id for block in entries for value in block.arguments}


def defined_types(op: Op) -> list[Any]:
    """Those of an op's results, and of the arguments of its entry blocks."""
    types = op.result_types
    for region in op.regions:
        types += [argument.type for argument in region.arguments] if region.blocks else []
    return types


def _place(op: Op) -> tuple[int, int | None]:
    return op.block.id, op.next.id if op.next else None


def _ends(
    links: Sequence[tuple[int, int]], wanted: Container[int], rank: Callable[[int], Any] | None = None
) -> dict[int, set[int]]:
    """Which of the `wanted` each id leads to, by links that are given as (to, from) in the order made.

    Going backwards visits each link once, where a search from each id would walk a long chain many times.
    One op may take in a whole program and later fall into as many pieces. To link each of the former to each
    of the latter would take quadratic time and say nothing, so it passes on only those of highest `rank`.
    """
    ends: dict[int, set[int]] = {}
    sources = Counter(target for target, _ in links)
    foremost = cache(lambda target: sorted(ends[target], key=rank)[-_CROWD:])
    for target, source in reversed(links):
        if target in wanted:
            ends.setdefault(source, set()).add(target)
        if target in ends:
            is_hub = sources[target] > _CROWD and len(ends[target]) > _CROWD
            ends.setdefault(source, set()).update(foremost(target) if is_hub else ends[target])
    return ends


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

"""The difference of two texts, with guesses where a trace of our own has the journal."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import cached_property

from irexplorer.ir import Listing, Op
from irexplorer.ir.attributes import OpaqueAttr
from irexplorer.trace.diff import Change, Diff, defined_types
from irexplorer.trace.dumps.identities import ids_before, own_ids
from irexplorer.trace.dumps.matching import Matching
from irexplorer.trace.dumps.nesting import program_of
from irexplorer.trace.dumps.ops import TextSnapshot
from irexplorer.trace.dumps.reader import Item
from irexplorer.trace.dumps.values import attributes_in
from irexplorer.trace.text_diff import DiffLine, align


class InferredDiff(Diff):
    """The two snapshots must give the same id to the ops that `matching` pairs, and to no others."""

    before: TextSnapshot
    after: TextSnapshot

    def __init__(self, before: TextSnapshot, after: TextSnapshot, matching: Matching | None) -> None:
        super().__init__(before, after, ())
        self._matching = matching

    @cached_property
    def changed(self) -> dict[int, list[Change]]:
        pairs = self._matching.changed() if self._matching else ()
        return {self.after.ids[new]: list(self._differences(old, new)) for old, new in pairs}

    @cached_property
    def successors(self) -> dict[int, list[Op]]:
        found: dict[int, list[Op]] = {id_: [] for id_ in self.removed}
        for old, heirs in self._matching.heirs.items() if self._matching else ():
            if self.before.ids[old] in found:
                found[self.before.ids[old]] = [self.after.op_of[heir] for heir in heirs]
        return found

    @cached_property
    def lines(self) -> list[DiffLine]:
        before, after = self.before.listing, self.after.listing
        if before is not after:
            before = _respelled(before, after, self.changed)
        edited = {id_ for id_, changes in self.changed.items() if changes != [Change("place")]}
        return align(before, after, edited, self.successors)

    def _differences(self, old: Item, new: Item) -> Iterator[Change]:
        assert self._matching is not None
        was, now = attributes_in(old.shape), attributes_in(new.shape)
        changes = [
            Change("attribute", key, *(OpaqueAttr(side[key]) if key in side else None for side in (was, now)))
            for key in sorted(was.keys() | now.keys())
            if was.get(key) != now.get(key)
        ]
        types = defined_types(self.before.op_of[old]), defined_types(self.after.op_of[new])
        if types[0] != types[1]:
            changes.append(Change("type", "", *types))
        if not self._matching.has_same_operands(old, new):
            changes.append(Change("operands"))
        if new in self._matching.moved:
            yield Change("place")
        yield from changes
        if not changes and (old.shape != new.shape or new not in self._matching.moved):
            yield Change("attribute", "text", _words(old), _words(new))


def diff_of_texts(old: str, new: str) -> Diff:
    """Of any two texts of IR, however they came about."""
    before, after = program_of(old), program_of(new)
    matching, ids = Matching(before.root, after.root), own_ids(after, 1)
    old_ids = ids_before(before, 0, own_ids(before, 0), matching, ids)
    return InferredDiff(TextSnapshot(before, old_ids), TextSnapshot(after, ids), matching)


def _words(item: Item) -> OpaqueAttr:
    return OpaqueAttr(" ".join(item.shape.split()[1:]))


def _respelled(before: Listing, after: Listing, changed: Mapping[int, object]) -> Listing:
    """An op that stayed may have aliases on one side only. Give it the lines that it has after."""
    own: list[dict[int, list[int]]] = [{}, {}]
    for side, listing in zip(own, (before, after), strict=True):
        for at, op in enumerate(listing.owners):
            if op is not None and op.id not in changed:
                side.setdefault(op.id, []).append(at)
    lines = list(before.lines)
    for id_, places in own[0].items():
        if len(places) == len(own[1].get(id_, ())):
            for old, new in zip(places, own[1][id_], strict=True):
                if "#" in lines[old] or "#" in after.lines[new]:
                    lines[old] = after.lines[new]
    return Listing(lines, before.owners, before.names)

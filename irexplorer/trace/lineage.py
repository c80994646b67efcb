"""Which ops do an op's work at another moment, earlier or later.

The journal notes what each op derives from, but following every such note would soon reach the whole
program: a dispatch region derives from all the ops put into it, and a command buffer from all dispatches.
So an op is followed one pass at a time. While it lives it stands for itself and its copies. Only when a pass
erases it does it hand over: to what that pass made from it, or failing that to whatever replaced its result
or its parent.
"""

from __future__ import annotations

import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from irexplorer.dialects import linalg, tensor
from irexplorer.ir import Constant, Op
from irexplorer.rewrite import edits
from irexplorer.trace.steps import Trace


class _Link(NamedTuple):
    """A note in the journal, at `position`, that leads to `op`."""

    position: int
    op: int
    is_derivation: bool


class Lineage:
    """The life of every op of a trace. Ops go by id, and moments by their position in the journal."""

    def __init__(self, trace: Trace) -> None:
        self.kinds: dict[int, type[Op]] = {}
        self._stops = sorted({step.position for step in trace})
        self._born: dict[int, int] = {}
        self._erased: dict[int, int] = {}
        self._producers: dict[int, int] = {}
        self._holders: dict[int, int] = {}
        """The block that an op was last in, and the op that a block was last in."""
        self._held: dict[int, set[int]] = defaultdict(set)
        self._later: dict[int, list[_Link]] = defaultdict(list)
        self._earlier: dict[int, list[_Link]] = defaultdict(list)
        self._read_input(trace[0].module)
        for position, edit in enumerate(trace.journal.edits[: self._stops[-1]]):
            self._read(position, edit)

    def exists(self, op: int, position: int) -> bool:
        return self._born.get(op, sys.maxsize) < position <= self._erased.get(op, sys.maxsize)

    def parent(self, op: int) -> int | None:
        """The op that this one was last inside."""
        return self._holders.get(self._holders.get(op, -1))

    def follow(self, op: int, position: int) -> set[int]:
        """The ops that stand for `op` at a moment."""
        return self.history(op, [position])[0]

    def history(self, op: int, positions: Sequence[int]) -> list[set[int]]:
        """The same for several moments, in rising order."""
        if op not in self._born:
            return [set() for _ in positions]
        home = next((stop for stop in self._stops if self.exists(op, stop)), self._born[op] + 1)
        moments = {*positions, *(stop for stop in self._stops if positions[0] < stop or home < stop)}
        later = sorted(each for each in moments if home < each <= positions[-1])
        earlier = sorted((each for each in moments if each < home), reverse=True)
        found = {home: {op}}
        for start, end in pairwise([home, *later]):
            found[end] = {heir for each in found[start] for heir in self.heirs(each, start, end)}
        for end, start in pairwise([home, *earlier]):
            found[start] = {origin for each in found[end] for origin in self.origins(each, start, end)}
        return [found[position] for position in positions]

    def heirs(self, op: int, start: int, end: int) -> set[int]:
        """What an op that exists at `start` has become by `end`, within one pass."""

        def onward(each: int, loosely: bool) -> Iterator[int]:
            for position, heir, is_derivation in self._later.get(each, ()):
                if not start <= position < end:
                    continue
                if self.exists(each, end):
                    if is_derivation and self.kinds[heir] is self.kinds[each]:
                        yield heir
                elif is_derivation or loosely or self._born[heir] >= start:
                    yield heir

        return self._search(op, end, onward)

    def origins(self, op: int, start: int, end: int) -> set[int]:
        """What an op that exists at `end` was at `start`, within one pass."""

        def back(each: int, loosely: bool) -> Iterator[int]:
            is_new = self._born[each] >= start
            for position, origin, is_derivation in self._earlier.get(each, ()):
                is_absorbed = not self.exists(origin, end)
                counts = (is_new or is_absorbed) if is_derivation else (is_new and (is_absorbed or loosely))
                if start <= position < end and counts:
                    yield origin

        return self._search(op, start, back)

    def _search(self, op: int, goal: int, neighbours: Callable[[int, bool], Iterable[int]]) -> set[int]:
        """The ops that exist at `goal` and that `op` leads to: by firm links, by any, or through a parent."""
        if self.exists(op, goal) and not any(True for _ in neighbours(op, False)):
            return {op}
        for loosely in False, True:
            reached, waiting = {op}, [op]
            while waiting:
                fresh = set(neighbours(waiting.pop(), loosely)) - reached
                reached |= fresh
                waiting += fresh
            if found := {each for each in reached if self.exists(each, goal)}:
                # Constants and fills are soon shared with unrelated ops, so they count only by themselves.
                return {each for each in found if each == op or not self._is_leaf(each)} or found
        parent = self.parent(op)
        return (
            set() if parent is None or self.exists(parent, goal) else self._search(parent, goal, neighbours)
        )

    def _is_leaf(self, op: int) -> bool:
        return Constant in self.kinds[op].traits or self.kinds[op] in (tensor.Empty, linalg.Fill)

    def _read_input(self, module: Op) -> None:
        for op in module.walk():
            self.kinds[op.id], self._born[op.id] = type(op), -1
            self._producers.update((result.id, op.id) for result in op.results)
            for block in (block for region in op.regions for block in region.blocks):
                self._put(block.id, op.id)
                for inner in block.ops:
                    self._put(inner.id, block.id)

    def _read(self, position: int, edit: edits.Edit) -> None:
        if isinstance(edit, edits.CreateOp):
            self.kinds[edit.op], self._born[edit.op] = edit.kind, position
            for value, _, _ in edit.results:
                self._producers[value] = edit.op
            for block in (block for region in edit.regions for block in region):
                self._put(block, edit.op)
        elif isinstance(edit, edits.PlaceOp):
            self._put(edit.op, edit.block)
        elif isinstance(edit, edits.PlaceBlock):
            self._put(edit.block, edit.op)
        elif isinstance(edit, edits.Erase):
            self._erase(edit.target, position)
        elif isinstance(edit, edits.Derived):
            self._link(position, edit.origin, edit.op, is_derivation=True)
        elif isinstance(edit, edits.Replaced) and {edit.old, edit.new} <= self._producers.keys():
            self._link(position, self._producers[edit.old], self._producers[edit.new], is_derivation=False)

    def _put(self, thing: int, holder: int) -> None:
        if thing in self._holders:
            self._held[self._holders[thing]].discard(thing)
        self._holders[thing] = holder
        self._held[holder].add(thing)

    def _erase(self, thing: int, position: int) -> None:
        self._erased.setdefault(thing, position)
        for inner in self._held.pop(thing, ()):
            self._erase(inner, position)

    def _link(self, position: int, old: int, new: int, *, is_derivation: bool) -> None:
        if old in self.kinds and new in self.kinds:
            self._later[old].append(_Link(position, new, is_derivation))
            self._earlier[new].append(_Link(position, old, is_derivation))

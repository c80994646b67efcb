"""Which ops do an op's work at another moment, earlier or later.

The journal notes what each op derives from, but following every such note would soon reach the whole
program: a dispatch region derives from all the ops put into it, and a command buffer from all dispatches.
So an op is followed one pass at a time. While it lives it stands for itself, its copies and the dispatch
that launches it. Only when a pass erases it does it hand over: to what that pass made from it, or failing
that to whatever replaced its result or its parent.
"""

from __future__ import annotations

import sys
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain, pairwise

from irexplorer.dialects import flow, hal, linalg, tensor
from irexplorer.ir import Constant
from irexplorer.trace.steps import Trace

# Like constants, these are soon shared with unrelated ops, so they count only by themselves.
_LEAVES = (tensor.Empty, linalg.Fill, hal.ExecutableLookup, hal.ExportOrdinal)


class Lineage:
    """The life of every op of a trace. Ops go by id, and moments by their position in the journal."""

    def __init__(self, trace: Trace) -> None:
        lives = trace.lives
        self.kinds = lives.kinds
        self._born, self._erased, self._holders = lives.born, lives.erased, lives.holders
        self._later, self._earlier = lives.later, lives.earlier
        self._stops = sorted({step.position for step in trace if step.changed or step.index == 0})

    def exists(self, op: int, position: int) -> bool:
        return self._born.get(op, sys.maxsize) < position <= self._erased.get(op, sys.maxsize)

    def parent(self, op: int) -> int | None:
        """The op that this one was last inside."""
        return self._holders.get(self._holders.get(op, -1))

    def follow(self, op: int, position: int) -> set[int]:
        """The ops that stand for `op` at a moment."""
        return self.history(op, [position])[0]

    def follow_all(self, ops: Iterable[int], position: int) -> set[int]:
        """The same for many ops of the input at once. In each pass it looks only at those that it touched."""
        found = set(ops)
        stops = [stop for stop in self._stops if stop < position]
        for number, (start, end) in enumerate(pairwise([*stops, position]), 1):
            touched = found & self._touched[number]
            found -= touched
            found.update(heir for op in touched for heir in self.heirs(op, start, end))
        return found

    @cached_property
    def _touched(self) -> dict[int, set[int]]:
        """By the number of a stop: the ops that were erased, or given an heir, since the one before."""
        touched = defaultdict(set)
        links = ((op, link[0]) for op, later in self._later.items() for link in later)
        for op, position in chain(self._erased.items(), links):
            touched[bisect_right(self._stops, position)].add(op)
        return touched

    def history(self, op: int, positions: Sequence[int]) -> list[set[int]]:
        """The same for several moments, in rising order."""
        if op not in self._born:
            return [set() for _ in positions]
        home = next((stop for stop in self._stops if self.exists(op, stop)), self._born[op] + 1)
        moments = {*positions, *(stop for stop in self._stops if positions[0] < stop or home < stop)}
        later = sorted(each for each in moments if home < each <= positions[-1])
        earlier = sorted((each for each in moments if each < home), reverse=True)
        body = self._body(op)
        found = {home: {op, *(each for each in body if self.exists(each, home))}}
        for start, end in pairwise([home, *later]):
            found[end] = {heir for each in found[start] for heir in self.heirs(each, start, end)}
            found[end] |= {each for each in body if self.exists(each, end)}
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
                    if is_derivation and self.kinds[heir] in (self.kinds[each], flow.Dispatch):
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
                return {each for each in found if each == op or not self._is_leaf(each)} or found
        parent = self.parent(op)
        return (
            set() if parent is None or self.exists(parent, goal) else self._search(parent, goal, neighbours)
        )

    def _body(self, op: int) -> set[int]:
        """A loop nest's arithmetic is followed op by op, so that fused ops keep their own instructions."""
        if not issubclass(self.kinds[op], linalg.Structured):
            return set()
        blocks = {block for block, holder in self._holders.items() if holder == op}
        inside = (each for each, holder in self._holders.items() if holder in blocks)
        return {each for each in inside if not self._is_leaf(each)}

    def _is_leaf(self, op: int) -> bool:
        return Constant in self.kinds[op].traits or self.kinds[op] in _LEAVES

"""Ids for the ops of a dump, such that an op keeps its id from one step to the next.

Matching all steps up to the one on show would take minutes. So a step takes its ids from the nearest that
has been looked at, and an op that is new there gets one that spells that step and its place in the text.
"""

from __future__ import annotations

from array import array
from collections import OrderedDict
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Final

from irexplorer.trace.dumps.matching import Matching
from irexplorer.trace.dumps.nesting import Program
from irexplorer.trace.dumps.ops import IDS_PER_ITEM
from irexplorer.trace.dumps.reader import Item

# The front end's numbers have 53 bits.
_PLACES: Final = 1 << 24
_MOST_IDS_KEPT: Final = 4 << 20

Ids = Mapping[Item, int]


class Identities:
    def __init__(self, program_at: Callable[[int], Program]) -> None:
        self._program_at = program_at
        self._ids: OrderedDict[int, array[int]] = OrderedDict()
        """By step, in the order printed."""
        self._matching = lru_cache(maxsize=3)(lambda old, new: Matching(old.root, new.root))

    def matching(self, old: Program, new: Program) -> Matching:
        return self._matching(old, new)

    def at(self, step: int, program: Program) -> Ids:
        if step not in self._ids:
            self._ids[step] = array("q", self._inherited(step, program).values())
            while sum(map(len, self._ids.values())) > _MOST_IDS_KEPT and len(self._ids) > 2:
                self._ids.popitem(last=False)
        self._ids.move_to_end(step)
        return dict(zip(program.items, self._ids[step], strict=True))

    def step_with(self, op: int, near: int) -> int | None:
        """The nearest step that is known to have the op."""
        steps = sorted(self._ids, key=lambda step: abs(step - near))
        return next((step for step in steps if op in self._ids[step]), None)

    def _inherited(self, step: int, program: Program) -> Ids:
        own = own_ids(program, step)
        nearest = min(self._ids, key=lambda each: abs(each - step), default=None)
        if nearest is None:
            return own
        other = self._program_at(nearest)
        theirs = dict(zip(other.items, self._ids[nearest], strict=True))
        if nearest < step:
            partners = self.matching(other, program).earlier
        else:
            partners = self.matching(program, other).later
        return _distinct(
            own, {item: theirs[partner] for item, partner in partners.items()}, set(theirs.values())
        )


def own_ids(program: Program, step: int) -> Ids:
    first = (step + 1) * _PLACES
    return {item: place * IDS_PER_ITEM for place, item in enumerate(program.items, first)}


def ids_before(program: Program, step: int, usual: Ids, matching: Matching, after: Ids) -> Ids:
    """For the earlier side of a diff. They are its `usual` ids, unless the two came by theirs separately."""
    taken, own = set(after.values()), own_ids(program, step)
    wanted = {item: own[item] if id_ in taken else id_ for item, id_ in usual.items()}
    return _distinct(wanted, {old: after[new] for old, new in matching.later.items()}, taken)


def _distinct(wanted: Ids, inherited: Ids, taken: set[int]) -> Ids:
    """An op that inherits no id must not have one that the other side uses."""
    spare = IDS_PER_ITEM // 2
    return {
        item: inherited.get(item) or (id_ ^ spare if id_ in taken else id_) for item, id_ in wanted.items()
    }

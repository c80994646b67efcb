"""An index of the journal by op: when each was made and erased, where it lay, and the notes on it."""

from __future__ import annotations

from collections import defaultdict

from irexplorer.ir import Op
from irexplorer.ir.frozen import Definitions, Ids
from irexplorer.rewrite import Journal, edits

Link = tuple[int, int, bool]
"""A note's position, the op that it leads to, and whether it tells of a derivation or of a replacement."""


class Lives:
    """Ops go by id, and moments by their position in the journal. The input's ops are born at -1."""

    def __init__(self, journal: Journal, end: int) -> None:
        self.kinds: dict[int, type[Op]] = {}
        self.born: dict[int, int] = {}
        self.erased: dict[int, int] = {}
        self.holders: dict[int, int] = {}
        """The block that an op was last in, and the op that a block was last in."""
        reader = _Reader(self)
        for op, kind, _, results, _, regions, _, _, block, _ in journal.input.ops:
            reader.create(-1, op, kind, results, regions)
            if block is not None:
                reader.put(op, block)
        for position, edit in enumerate(journal.edits[:end]):
            reader.read(position, edit)
        # The cycle collector stops scanning a tuple that holds only numbers.
        self.later = {op: tuple(links) for op, links in reader.later.items()}
        self.earlier = {op: tuple(links) for op, links in reader.earlier.items()}


class _Reader:
    def __init__(self, lives: Lives) -> None:
        self._lives = lives
        self._producers: dict[int, int] = {}
        self._held: dict[int, set[int]] = defaultdict(set)
        self.later: dict[int, list[Link]] = defaultdict(list)
        self.earlier: dict[int, list[Link]] = defaultdict(list)

    def read(self, position: int, edit: edits.Edit) -> None:
        if type(edit) is edits.Derived:
            self._link(position, edit.origin, edit.op, is_derivation=True)
        elif type(edit) is edits.PlaceOp:
            self.put(edit.op, edit.block)
        elif type(edit) is edits.CreateOp:
            self.create(position, edit.op, edit.kind, edit.results, edit.regions)
        elif type(edit) is edits.Erase:
            self._erase(edit.target, position)
        elif type(edit) is edits.PlaceBlock:
            self.put(edit.block, edit.op)
        elif type(edit) is edits.Replaced and edit.old in self._producers and edit.new in self._producers:
            self._link(position, self._producers[edit.old], self._producers[edit.new], is_derivation=False)

    def create(
        self, position: int, op: int, kind: type[Op], results: Definitions, regions: tuple[Ids, ...]
    ) -> None:
        self._lives.kinds[op], self._lives.born[op] = kind, position
        for value, _, _ in results:
            self._producers[value] = op
        for region in regions:
            for block in region:
                self.put(block, op)

    def put(self, thing: int, holder: int) -> None:
        holders = self._lives.holders
        if thing in holders:
            self._held[holders[thing]].discard(thing)
        holders[thing] = holder
        self._held[holder].add(thing)

    def _erase(self, thing: int, position: int) -> None:
        self._lives.erased.setdefault(thing, position)
        for inner in self._held.pop(thing, ()):
            self._erase(inner, position)

    def _link(self, position: int, old: int, new: int, *, is_derivation: bool) -> None:
        if old in self._lives.kinds and new in self._lives.kinds:
            self.later[old].append((position, new, is_derivation))
            self.earlier[new].append((position, old, is_derivation))

"""Guess which ops of one text are which ops of another, and what the rest became.

Symbols go by their names. Other ops are paired in rounds, the surest first: ops that compute the same from
the same; ops that read alike, where they stand or anywhere; ops that share a location or a user. An op that
is left over was replaced by whatever now has its location or feeds its users.
"""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import Final

from irexplorer.trace.dumps.nesting import name_of
from irexplorer.trace.dumps.reader import Definition, Item
from irexplorer.trace.dumps.values import result_types, type_of
from irexplorer.trace.text_diff import longest_in_order

_MOST_HEIRS: Final = 16
_FARTHEST_HEIR: Final = 12

Key = Callable[[Item], Hashable]


class Matching:
    def __init__(self, old: Item, new: Item) -> None:
        self.later: dict[Item, Item] = {}
        self.earlier: dict[Item, Item] = {}
        self.heirs: dict[Item, list[Item]] = {}
        """For an op with no later self, the ops that do its work now. The last gives its result."""
        self._suspects: list[tuple[Item, Item]] = []
        """The pairs that are not simply the same item."""
        self._symbol(old, new)
        olds, news = self._unpaired(old.walk(), new.walk())
        # What moved far, as a loop nest does into an executable.
        for pair in self._pair_by(olds, news, _text_and_body, only_unique=True):
            self._inside(*pair)
        self._heirs_by_users()
        self._heirs_by_location(*self._unpaired(olds, news))

    def changed(self) -> Iterator[tuple[Item, Item]]:
        """The pairs that differ in their text, their operands or their place."""
        for old, new in self._suspects:
            is_alike = old.shape == new.shape and _argument_types(old) == _argument_types(new)
            if not (is_alike and self.has_same_operands(old, new)) or new in self.moved:
                yield old, new

    @cached_property
    def moved(self) -> set[Item]:
        """The fewest ops whose moving explains the new order, and those that left an op which stayed."""
        moved = set()
        for old, new in self._suspects:
            if new.regions:
                places = {item: at for at, item in enumerate(old.children())}
                kept = [item for item in new.children() if item in self.earlier]
                order = [
                    (at, places[was]) for at, item in enumerate(kept) if (was := self.earlier[item]) in places
                ]
                moved |= set(kept) - {kept[at] for at, _ in longest_in_order(order)}
        return moved

    def has_same_operands(self, old: Item, new: Item) -> bool:
        """Lowering an op does not change its users, and one constant is as good as its twin."""
        return len(old.operands) == len(new.operands) and all(map(self._is_same, old.operands, new.operands))

    def _is_same(self, old: Definition, new: Definition) -> bool:
        if self.later.get(old.item) is new.item:
            return old.position == new.position and (old.block < 0) == (new.block < 0)
        is_twin = old.block < 0 and not (old.item.operands or old.item.regions)
        return (is_twin and old.item.shape == new.item.shape) or new.item in self.heirs.get(old.item, ())

    def _pair(self, old: Item, new: Item) -> None:
        self.later[old], self.earlier[new] = new, old
        self._suspects.append((old, new))

    def _unpaired(self, olds: Iterable[Item], news: Iterable[Item]) -> tuple[list[Item], list[Item]]:
        return [old for old in olds if old not in self.later], [n for n in news if n not in self.earlier]

    def _pair_by(
        self, olds: Sequence[Item], news: Sequence[Item], key: Key, *, only_unique: bool = False
    ) -> list[tuple[Item, Item]]:
        pairs = list(_with_equal_keys(*self._unpaired(olds, news), key, only_unique))
        for old, new in pairs:
            self._pair(old, new)
        return pairs

    def _symbol(self, old: Item, new: Item) -> None:
        """Two ops that define the same symbol, although a lowering may have changed their dialect."""
        if old is new:
            same = {item: item for item in old.walk()}
            self.later |= same
            self.earlier |= same
            return
        if old.name == new.name:
            self._pair(old, new)
        else:
            self.heirs[old] = [new]
        old_members, new_members = _members(old), _members(new)
        for key in _full_name, name_of, _symbol_name, _kind_of_holder:
            for pair in list(_with_equal_keys(old_members, new_members, key, key is _kind_of_holder)):
                self._symbol(*pair)
                old_members.remove(pair[0])
                new_members.remove(pair[1])
        computations = _computations(old) | _computations(new)
        self._pair_by(_body(old), _body(new), computations.get)
        self._inside(old, new)

    def _inside(self, old: Item, new: Item) -> None:
        """Pair what is directly in two ops that stand for each other, and go on inwards."""
        olds, news = ([item for item in each.children() if not name_of(item)] for each in (old, new))
        self._pair_by(olds, news, lambda item: item.location and (item.shape, item.location))
        self._pair_by_operands(olds, news)
        self._pair_by_users(olds)
        self._pair_by(olds, news, lambda item: item.shape)
        self._pair_by(olds, news, lambda item: item.location and (item.name, item.location))
        self._pair_by_users(olds)
        self._pair_by(olds, news, lambda item: (item.name, *result_types(item)), only_unique=True)
        for last, new_last in zip(*self._unpaired(olds[-1:], news[-1:]), strict=False):
            if not (last.results or new_last.results):
                self.heirs[last] = [new_last]
        for item in olds:
            if item.regions and item in self.later:
                self._inside(item, self.later[item])

    def _pair_by_operands(self, olds: Sequence[Item], news: Sequence[Item]) -> None:
        """Forwards: ops of one kind on the same values."""
        olds, news = self._unpaired(olds, news)
        waiting: dict[Hashable, list[Item]] = defaultdict(list)
        for new in news:
            waiting[new.name, *new.operands].append(new)
        for old in olds:
            operands = [(self.later.get(item), block, at) for item, block, at in old.operands]
            if operands and (candidates := waiting.get((old.name, *operands))):
                alike = (new for new in candidates[:_MOST_HEIRS] if new.shape == old.shape)
                if partner := next(alike, candidates[0] if len(candidates) == 1 else None):
                    candidates.remove(partner)
                    self._pair(old, partner)

    def _pair_by_users(self, olds: Sequence[Item]) -> None:
        """Backwards: ops of one kind that feed the same user."""
        for user in reversed(olds):
            later = self.later.get(user)
            if later is None or len(later.operands) != len(user.operands):
                continue
            for was, now in zip(user.operands, later.operands, strict=True):
                old, new = was.item, now.item
                is_free = old not in self.later and new not in self.earlier
                is_alike = old.name == new.name and (old.operands or old.shape == new.shape)
                if is_free and is_alike and was.block < 0 and now.block < 0:
                    self._pair(old, new)

    def _heirs_by_users(self) -> None:
        waiting = [*self._suspects, *((old, heirs[-1]) for old, heirs in self.heirs.items())]
        claimed: set[Item] = set()
        while waiting:
            user, later = waiting.pop()
            for at, value in enumerate(user.operands):
                old = value.item
                if value.block >= 0 or old in self.later or old in self.heirs:
                    continue
                if heir := self._giver(value, at, user, later, claimed):
                    claimed.add(heir)
                    self.heirs[old] = [heir]
                    waiting.append((old, heir))

    def _giver(self, value: Definition, at: int, user: Item, later: Item, claimed: set[Item]) -> Item | None:
        """The new op that gives `later` what `value` gave `user`: in its place, or nearest of its type."""
        wanted, near = type_of(value), deque(later.operands)
        if len(user.operands) == len(later.operands):
            now = later.operands[at]
            is_sure = user in self.later or not user.results or type_of(now) == wanted
            if is_sure and now.block < 0 and now.item not in self.earlier:
                return now.item
        for _ in range(_FARTHEST_HEIR):
            if not near:
                break
            each = near.popleft()
            if each.block >= 0 or each.item in self.earlier or each.item in claimed:
                continue
            if type_of(each) == wanted and bool(each.item.operands) == bool(value.item.operands):
                return each.item
            near += each.item.operands
        # Nothing new gives it. If its user is not as it was, then that has taken it in.
        is_as_it_was = user in self.later and _text(user) == _text(later)
        return later if value.item.operands and later.results and not is_as_it_was else None

    def _heirs_by_location(self, olds: Sequence[Item], news: Sequence[Item]) -> None:
        located = defaultdict(list)
        for new in news:
            located[new.location].append(new)
        for old in olds:
            if old.location and 0 < len(found := located[old.location]) <= _MOST_HEIRS and not name_of(old):
                givers = [each for each in self.heirs.get(old, ()) if each.location == old.location]
                self.heirs[old] = [each for each in found if each not in givers] + givers


def _with_equal_keys(
    olds: Sequence[Item], news: Sequence[Item], key: Key, only_unique: bool
) -> Iterator[tuple[Item, Item]]:
    """In the order printed. An item whose key is empty is in no pair."""
    groups: dict[Hashable, tuple[list[Item], list[Item]]] = defaultdict(lambda: ([], []))
    for side, items in enumerate([olds, news] if olds and news else []):
        for item in items:
            groups[key(item)][side].append(item)
    for shared, (some, others) in groups.items():
        if shared and not (only_unique and len(some) * len(others) != 1):
            yield from zip(some, others, strict=False)


def _members(holder: Item) -> list[Item]:
    return [item for item in holder.children() if name_of(item)]


def _body(holder: Item) -> list[Item]:
    return [inner for item in holder.children() if not name_of(item) for inner in item.walk()]


def _computations(holder: Item) -> dict[Item, int]:
    """For each op in a symbol's body, a number that stands for it and for all that feeds it."""
    numbers: dict[Item, int] = {}

    def visit(items: Iterable[Item], around: int) -> None:
        for item in items:
            feeding = [(numbers.get(each), block, at) for each, block, at in item.operands]
            numbers[item] = hash((item.shape, item.location, around, *feeding))
            if item.regions:
                visit(item.children(), numbers[item])

    visit((item for item in holder.children() if not name_of(item)), 0)
    return numbers


def _full_name(item: Item) -> Hashable:
    return item.name, item.symbol


def _symbol_name(item: Item) -> Hashable:
    return item.symbol


def _kind_of_holder(item: Item) -> Hashable:
    """So that a function or a module that was only renamed is still itself."""
    return item.name if item.regions else None


def _text_and_body(item: Item) -> Hashable:
    is_telling = not name_of(item) and (item.regions or item.location or item.operands)
    return (item.location, *_text(item)) if is_telling else None


def _text(item: Item) -> list[str]:
    return [inner.shape for inner in item.walk()]


def _argument_types(item: Item) -> list[str]:
    return [type_ for region in item.regions for _, type_ in region[0].arguments]

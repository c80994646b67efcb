"""Which ops of one module answer to which of another, where no journal connects the two.

Blocks are compared as a text diff compares lines. Ops that are equal through and through are paired first,
and the ops between those pairs by ever looser likeness. Pairs never cross, so an op that moved is unpaired.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from difflib import SequenceMatcher
from functools import cache
from itertools import pairwise
from typing import Final

from irexplorer.ir import Block, Op
from irexplorer.trace.text_diff import longest_in_order

_MOST_COMPARISONS: Final = 250_000

Likeness = Callable[[Op], Hashable]
_Stretch = tuple[Sequence[Op], Sequence[Op]]


class Matching:
    """Pairs the ops inside `old` with those inside `new`. Blocks, and values, go by their positions."""

    def __init__(self, old: Op, new: Op) -> None:
        self.kept: dict[Op, Op] = {}
        """For an op of `new`, the op of `old` that it is, whatever its attributes and types have become."""
        self.replaced: dict[Op, Op] = {}
        """For an op of `new`, an op of another kind that gave such results at that place."""
        self._whole = cache(self._whole)  # type: ignore[method-assign]
        self._keep(old, new)

    def ids(self) -> dict[int, int]:
        """The id in `new` of each op, block and value of `old` that has a partner."""
        ids = {}
        for new, old in self.kept.items():
            ids[old.id] = new.id
            ids |= {a.id: b.id for a, b in zip(old.results, new.results, strict=True)}
            for first, second in block_pairs(old, new):
                ids[first.id] = second.id
                ids |= {a.id: b.id for a, b in zip(first.arguments, second.arguments, strict=False)}
        return ids

    def _keep(self, old: Op, new: Op) -> None:
        self.kept[new] = old
        for first, second in block_pairs(old, new):
            rest: list[_Stretch] = [(first.ops, second.ops)]
            for likeness in self._whole, _signature, _kind:
                rest = [gap for stretch in rest for gap in _pair(stretch, likeness, self._keep)]
            for stretch in rest:
                _pair(stretch, _results, self._replace)

    def _replace(self, old: Op, new: Op) -> None:
        self.replaced[new] = old

    def _whole(self, op: Op) -> Hashable:
        operands = tuple(operand.type for operand in op.operands)
        inside = hash(tuple(map(self._whole, op.children())))
        return _signature(op), operands, frozenset(op.attributes.items()), inside


def _kind(op: Op) -> Hashable:
    return op.name, len(op.results), len(op.regions)


def _signature(op: Op) -> Hashable:
    return _kind(op), op.attributes.get("sym_name"), tuple(op.result_types)


def _results(op: Op) -> Hashable:
    return tuple(op.result_types) or op


def block_pairs(old: Op, new: Op) -> Iterator[tuple[Block, Block]]:
    for first, second in zip(old.regions, new.regions, strict=True):
        yield from zip(first.blocks, second.blocks, strict=False)


def _pair(stretch: _Stretch, likeness: Likeness, take: Callable[[Op, Op], None]) -> list[_Stretch]:
    """Hand each pair to `take`, and give the stretches between them that have ops on both sides."""
    old, new = stretch
    pairs = aligned(list(map(likeness, old)), list(map(likeness, new)))
    for first, second in pairs:
        take(old[first], new[second])
    fences = _fenced(pairs, len(old), len(new))
    gaps = ((old[a + 1 : c], new[b + 1 : d]) for (a, b), (c, d) in fences)
    return [gap for gap in gaps if all(gap)]


def aligned(old: Sequence[Hashable], new: Sequence[Hashable]) -> list[tuple[int, int]]:
    """The positions of equal items, in rising order on both sides."""
    head = common_start(old, new)
    tail = common_start(old[head:][::-1], new[head:][::-1])
    middle = _aligned_middle(old[head : len(old) - tail], new[head : len(new) - tail])
    return [
        *((at, at) for at in range(head)),
        *((head + first, head + second) for first, second in middle),
        *((len(old) - back, len(new) - back) for back in range(tail, 0, -1)),
    ]


def side_by_side(old: Sequence[Hashable], new: Sequence[Hashable]) -> Iterator[tuple[int | None, int | None]]:
    """Every position of both, with `None` beside an item that the other lacks."""
    old_start = new_start = 0
    for first, second in [*aligned(old, new), (len(old), len(new))]:
        yield from ((at, None) for at in range(old_start, first))
        yield from ((None, at) for at in range(new_start, second))
        if first < len(old):
            yield first, second
        old_start, new_start = first + 1, second + 1


def common_start(old: Sequence[Hashable], new: Sequence[Hashable]) -> int:
    differences = (at for at, (a, b) in enumerate(zip(old, new, strict=False)) if a != b)
    return next(differences, min(len(old), len(new)))


def _aligned_middle(old: Sequence[Hashable], new: Sequence[Hashable]) -> list[tuple[int, int]]:
    if not (old and new):
        return []
    if len(old) * len(new) <= _MOST_COMPARISONS:
        runs = SequenceMatcher(a=old, b=new, autojunk=False).get_matching_blocks()
        return [(run.a + at, run.b + at) for run in runs for at in range(run.size)]
    # `difflib` would take too long, so the lists are cut at some sure pairs and aligned piece by piece.
    pairs: list[tuple[int, int]] = []
    anchors = _anchors(old, new)
    for (a, b), (c, d) in _fenced(anchors, len(old), len(new)) if anchors else ():
        pairs += [
            (a + 1 + first, b + 1 + second) for first, second in aligned(old[a + 1 : c], new[b + 1 : d])
        ]
        pairs.append((c, d))
    return pairs[:-1]


def _anchors(old: Sequence[Hashable], new: Sequence[Hashable]) -> list[tuple[int, int]]:
    """The n-th of an item goes with the other side's n-th: surely so, if both have it equally often."""
    places = {key: at for at, key in enumerate(_numbered(new))}
    pairs = [(at, places[key]) for at, key in enumerate(_numbered(old)) if key in places]
    counts = Counter(old), Counter(new)
    return longest_in_order(
        [pair for pair in pairs if counts[0][old[pair[0]]] == counts[1][old[pair[0]]]] or pairs
    )


def _fenced(pairs: list[tuple[int, int]], *ends: int) -> Iterator[tuple[tuple[int, ...], tuple[int, ...]]]:
    """Each pair with the next, from before the start to after the end."""
    return pairwise([(-1, -1), *pairs, ends])


def _numbered(items: Sequence[Hashable]) -> Iterator[tuple[Hashable, int]]:
    seen: Counter[Hashable] = Counter()
    for item in items:
        seen[item] += 1
        yield item, seen[item]

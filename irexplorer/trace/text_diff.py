"""Merge two listings into one text diff, matching lines by the op that they belong to."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import groupby
from typing import Final, Literal, NamedTuple

from irexplorer.ir import Listing, Op

CONTEXT: Final = 3
"""How many unchanged lines are shown on each side of a change."""

# The names that the printer numbers afresh each time: values, blocks and aliases.
_PRINTED_NAME = re.compile(r"(?<=[%^#])[\w$.#-]+")


class DiffLine(NamedTuple):
    """`number` counts the lines of the text after; a removed line has none."""

    mark: Literal["added", "removed"] | None
    text: str
    op: int | None
    number: int | None


def align(
    before: Listing, after: Listing, edited: Collection[int], successors: Mapping[int, Sequence[Op]]
) -> list[DiffLine]:
    """Every line of both listings. The first line of an `edited` op differs even if its text does not."""
    old = [DiffLine("removed", text, op, None) for text, op in _owned_lines(before)]
    new = [DiffLine("added", text, op, n) for n, (text, op) in enumerate(_owned_lines(after), start=1)]
    if before is after:
        return [line._replace(mark=None) for line in new]
    positions = {key: at for at, key in enumerate(_keys(new, edited)) if key is not None}
    matches = [(at, positions[key]) for at, key in enumerate(_keys(old, edited)) if key in positions]
    merged: list[DiffLine] = []
    old_start = new_start = 0
    for old_at, new_at in longest_in_order(matches):
        if old_start < old_at or new_start < new_at:
            merged += _interleave(old[old_start:old_at], new[new_start:new_at], successors)
        merged.append(DiffLine(None, *new[new_at][1:]))
        old_start, new_start = old_at + 1, new_at + 1
    return merged + _interleave(old[old_start:], new[new_start:], successors)


def near_changes(lines: Sequence[DiffLine], also: Collection[int] = ()) -> list[range]:
    """The stretches of a diff that are worth showing, and those of the ops in `also`."""
    marked = [at for at, line in enumerate(lines) if line.mark or line.op in also]
    near = {at + offset for at in marked for offset in range(-CONTEXT, CONTEXT + 1)}
    runs = [list(run) for is_near, run in groupby(range(len(lines)), key=near.__contains__) if is_near]
    return [range(run[0], run[-1] + 1) for run in runs]


def unified(lines: Sequence[DiffLine]) -> str:
    """The changes as plain text."""
    signs = {"added": "+", "removed": "-", None: " "}
    hunks = (
        "".join(f"{signs[lines[at].mark]} {lines[at].text}\n" for at in run) for run in near_changes(lines)
    )
    return "  ...\n".join(hunks)


def _owned_lines(listing: Listing) -> Iterator[tuple[str, int | None]]:
    return zip(listing.lines, (op.id if op else None for op in listing.owners), strict=True)


def _keys(lines: Sequence[DiffLine], edited: Collection[int]) -> Iterator[Hashable | None]:
    """A key for each line that no other line has, or `None` for one that must not match."""
    repeats: Counter[Hashable] = Counter()
    begun: set[int | None] = set()
    for line in lines:
        key = line.op, _without_names(line.text)
        repeats[key] += 1
        yield None if line.op in edited and line.op not in begun else (key, repeats[key])
        begun.add(line.op)


@lru_cache(maxsize=16_384)
def _without_names(line: str) -> str:
    """Most lines are the same on both sides, and from one step to the next."""
    return _PRINTED_NAME.sub("", line.lstrip())


def longest_in_order(matches: Sequence[tuple[int, int]]) -> list[tuple[int, int]]:
    """The most matches that do not cross, by patience sorting; `difflib` can take quadratic time."""
    tails: list[int] = []
    previous: list[int | None] = []
    for at, (_, position) in enumerate(matches):
        length = bisect_left(tails, position, key=lambda tail: matches[tail][1])
        previous.append(tails[length - 1] if length else None)
        tails[length : length + 1] = [at]
    chain = []
    link = tails[-1] if tails else None
    while link is not None:
        chain.append(matches[link])
        link = previous[link]
    return chain[::-1]


def _interleave(
    removed: Sequence[DiffLine], added: Sequence[DiffLine], successors: Mapping[int, Sequence[Op]]
) -> list[DiffLine]:
    """Put each removed op just above what it became, so that a lowering reads op by op."""
    starts = {line.op: at for at, line in reversed(list(enumerate(added)))}
    outermost = min(map(_indent, removed), default=0)
    merged: list[DiffLine] = []
    taken = 0
    begun: set[int] = set()
    for line in removed:
        if line.op is not None and line.op not in begun and _indent(line) == outermost:
            begun.add(line.op)
            heirs = [line.op, *(op.id for op in successors.get(line.op, ()))]
            start = min((starts[heir] for heir in heirs if starts.get(heir, -1) >= taken), default=taken)
            if merged:
                merged += added[taken:start]
                taken = start
        merged.append(line)
    return [*merged, *added[taken:]]


def _indent(line: DiffLine) -> int:
    return len(line.text) - len(line.text.lstrip())

"""Text as rows: highlighted lines, and gaps that stand for the lines left out."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Final, Literal

from irexplorer.backends.code import CodeLine
from irexplorer.trace import Diff, DiffLine
from irexplorer.trace.text_diff import near_changes
from irexplorer.views.text.highlight import Language, Token, highlight, highlight_change

PAGE: Final = 300
"""The most lines that are given at a time."""
_SMALLEST_GAP: Final = 4
_LEAD: Final = 30


@dataclass(frozen=True)
class Line:
    number: int | None
    tokens: list[Token]
    mark: Literal["added", "removed"] | None = None
    op: int | None = None


@dataclass(frozen=True)
class Gap:
    """Lines that were left out. Pass it back to get them."""

    start: int
    stop: int


Row = Line | Gap


def diff_rows(
    diff: Diff, gap: Gap | None = None, lit: Collection[int] = (), within: int | None = None
) -> list[Row]:
    """The changes and `lit` ops in context; or the whole text, if nothing changed; or the lines of a gap."""
    lines = diff.lines if within is None else _lines_of(diff.lines, within)
    partners = _partners(lines, diff)

    def line_at(at: int) -> Line:
        line = lines[at]
        if at not in partners:
            tokens = highlight(line.text)
        elif line.mark == "removed":
            tokens = highlight_change(line.text, lines[partners[at]].text)[0]
        else:
            tokens = highlight_change(lines[partners[at]].text, line.text)[1]
        return Line(line.number, tokens, line.mark, line.op)

    whole = range(gap.start, gap.stop) if gap else range(len(lines))
    if gap:
        return page_around(whole, [whole], line_at, None)
    changed = any(line.mark for line in lines)
    first_lit = next((at for at, line in enumerate(lines) if line.op in lit), None)
    return page_around(whole, near_changes(lines, lit) if changed else [whole], line_at, first_lit)


def text_rows(
    lines: Sequence[CodeLine], language: Language, gap: Gap | None = None, lit: Collection[int] = ()
) -> list[Row]:
    """A page of code where the lines of `lit` ops lie thickest, or else its start; or the lines of a gap."""

    def line_at(at: int) -> Line:
        return Line(at + 1, highlight(lines[at].text, language), op=lines[at].op)

    whole = range(gap.start, gap.stop) if gap else range(len(lines))
    places = [] if gap else [at for at, line in enumerate(lines) if line.op in lit]
    return page_around(whole, [whole], line_at, _thickest(places))


def _thickest(places: Sequence[int]) -> int | None:
    """The start of the screenful that has the most. An op's first lines only work out addresses."""
    counts = {place: bisect_left(places, place + _LEAD) - index for index, place in enumerate(places)}
    return max(places, key=counts.__getitem__, default=None)


def page_around(
    whole: range, wanted: Sequence[range], line_at: Callable[[int], Line], focus: int | None, room: int = PAGE
) -> list[Row]:
    """A page of the `wanted` lines: the first, unless `focus` would then be left out or near the end."""
    if (
        focus is not None
        and sum(len(range(each.start, min(each.stop, focus))) for each in wanted) > room - _LEAD
    ):
        start = focus - _LEAD
        wanted = [range(max(each.start, start), each.stop) for each in wanted if each.stop > start]
    return list(_page(whole, wanted, line_at, room))


def _page(whole: range, wanted: Sequence[range], line_at: Callable[[int], Line], room: int) -> Iterator[Row]:
    position = whole.start
    for stretch in wanted:
        if room == 0:
            break
        if stretch.start - position >= _SMALLEST_GAP:
            yield Gap(position, stretch.start)
            position = stretch.start
        stop = min(whole.stop if whole.stop - stretch.stop < _SMALLEST_GAP else stretch.stop, position + room)
        yield from map(line_at, range(position, stop))
        position, room = stop, room - (stop - position)
    if position < whole.stop:
        yield Gap(position, whole.stop)


def _lines_of(lines: Sequence[DiffLine], op: int) -> Sequence[DiffLine]:
    """The lines of an op and of all inside it; or all lines, at a step that does not have it."""
    own = [at for at, line in enumerate(lines) if line.op == op]
    return lines[own[0] : own[-1] + 1] if own else lines


def _partners(lines: Sequence[DiffLine], diff: Diff) -> dict[int, int]:
    """Pair the old and new lines of each changed op, both ways."""
    sides: dict[int, dict[str, list[int]]] = {op: {"removed": [], "added": []} for op in diff.changed}
    for at, line in enumerate(lines):
        if line.mark and line.op in sides:
            sides[line.op][line.mark].append(at)
    pairs = [pair for side in sides.values() for pair in zip(side["removed"], side["added"], strict=False)]
    return dict(pairs) | {new: old for old, new in pairs}

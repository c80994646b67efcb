"""Two compilations in words, and their texts in two columns."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, zip_longest
from typing import Final

from irexplorer.trace import Diff, DiffLine
from irexplorer.trace.comparison import Alignment, Figure, Stop
from irexplorer.trace.comparison.essence import differ_in_labels
from irexplorer.trace.editing.matching import common_start, side_by_side
from irexplorer.trace.text_diff import near_changes
from irexplorer.views.text.highlight import highlight, highlight_change, shorten
from irexplorer.views.text.listing import Gap, Line, Row, page_around

Labels = tuple[str, str]

_MOST_PAIRS: Final = 10
_LONGEST_LINE: Final = 108
_LEAD: Final = 30
_Pair = tuple[DiffLine | None, DiffLine | None]


def parting_sentence(alignment: Alignment, labels: Labels) -> str:
    if (stop := alignment.parting) is None:
        return "The two compilations are the same at every step."
    if (difference := alignment.difference_at(stop)) != "ops":
        return f"Their ops never differ. Their {difference} do, from {_place(stop, labels)}."
    return f"They part at {_place(stop, labels)}."


def _place(stop: Stop, labels: Labels) -> str:
    if stop.step.index == 0:
        return "the input"
    steps = zip(stop.steps, stop.ran, labels, strict=True)
    numbers = [f"step {step.index} of {label}" for step, ran, label in steps if ran]
    return f"{stop.step.name} ({', '.join(numbers)}{'' if all(stop.ran) else ' only'})"


def summary(
    headline: str, labels: Labels, figures: Sequence[Figure], remarks: Sequence[str], diff: Diff | None
) -> str:
    """For a terminal: where they part, their figures, and the start of the diff there."""
    rows = [("", *labels), *((figure.label, *figure.values) for figure in figures)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    table = [
        f"{name:<{widths[0]}}  {first:>{widths[1]}}  {second:>{widths[2]}}" for name, first, second in rows
    ]
    changes = [f"--- {labels[0]}", f"+++ {labels[1]}", *_excerpt(diff)] if diff else []
    parts = [headline], table if figures else [], remarks, changes
    return "\n\n".join("\n".join(part) for part in parts if part)


def _excerpt(diff: Diff) -> Iterator[str]:
    """The first lines that differ, in more than labels if any do.

    Two long ones start just before the place where they part.
    """
    every = list(_pairs(diff))
    pairs = [pair for pair in every[_preamble(every) :] if any(line and line.mark for line in pair)]
    pairs = [(a, b) for a, b in pairs if not (a and b and differ_in_labels(a.text, b.text))] or pairs
    for pair in pairs[:_MOST_PAIRS]:
        texts = {sign: line.text.strip() for sign, line in zip("-+", pair, strict=True) if line}
        shared = common_start(texts.get("-", ""), texts.get("+", ""))
        for sign, text in texts.items():
            rest = f"…{text[shared - _LEAD :]}" if shared > 2 * _LEAD else text
            yield f"{sign} {shorten(rest, _LONGEST_LINE)}"
    if len(pairs) > _MOST_PAIRS:
        yield f"  and {len(pairs) - _MOST_PAIRS:,} more lines, which .diff() has"


@dataclass(frozen=True)
class Columns:
    """Two lists of one length, with their gaps at the same places."""

    first: list[Row]
    second: list[Row]


def columns(diff: Diff, gap: Gap | None = None) -> Columns:
    """The differences in context; or the whole texts, if they are the same; or the lines of a gap."""
    pairs = list(_pairs(diff))
    if gap:
        whole = range(gap.start, gap.stop)
        return Columns(*(_column(pairs, side, whole, [whole]) for side in (0, 1)))
    start = _preamble(pairs)
    whole = range(start, len(pairs))
    wanted = [range(start + each.start, start + each.stop) for each in near_changes(_either(pairs[start:]))]
    folded: list[Row] = [Gap(0, start)] if start else []
    return Columns(*(folded + _column(pairs, side, whole, wanted or [whole]) for side in (0, 1)))


def _column(pairs: Sequence[_Pair], side: int, whole: range, wanted: Sequence[range]) -> list[Row]:
    return page_around(whole, wanted, lambda at: _line(pairs[at], side), None)


def _preamble(pairs: Sequence[_Pair]) -> int:
    """How many lines to pass over: the aliases, if any op differs. A target's would fill the screen."""
    lines = _either(pairs)
    if not any(line.mark and line.op for line in lines):
        return 0
    return next(at for at, line in enumerate(lines) if line.op)


def _either(pairs: Sequence[_Pair]) -> list[DiffLine]:
    return [line for first, second in pairs if (line := first or second)]


def _pairs(diff: Diff) -> Iterator[_Pair]:
    """A merged diff spells a shared line as the second text does. Here each has its own names and number."""
    old = enumerate(diff.before.listing.lines, start=1)

    def as_in_first(line: DiffLine) -> DiffLine:
        number, text = next(old)
        return line._replace(number=number, text=text)

    for is_shared, group in groupby(diff.lines, key=lambda line: line.mark is None):
        lines = list(group)
        first = [as_in_first(line) for line in lines if line.mark != "added"]
        second = [line for line in lines if line.mark != "removed"]
        yield from zip(first, second, strict=True) if is_shared else _facing(first, second)


def _facing(removed: Sequence[DiffLine], added: Sequence[DiffLine]) -> Iterator[_Pair]:
    """The lines of one op face each other, and the rest close up."""
    places = side_by_side([line.op for line in removed], [line.op for line in added])
    for _, group in groupby(places, key=lambda place: None in place):
        firsts, seconds = zip(*group, strict=True)
        yield from zip_longest(
            (removed[at] for at in firsts if at is not None), (added[at] for at in seconds if at is not None)
        )


def _line(pair: _Pair, side: int) -> Line:
    first, second = pair
    if (line := pair[side]) is None:
        return Line(None, [])
    if first and second and line.mark:
        return Line(line.number, highlight_change(first.text, second.text)[side], line.mark, line.op)
    return Line(line.number, highlight(line.text), line.mark, line.op)

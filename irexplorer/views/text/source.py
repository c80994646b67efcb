"""The text that the user wrote, MLIR or Python, with the ops that each line became.

A line made an op if it is anywhere in the op's call stack. Indices of lines count on through all files.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import PureWindowsPath
from typing import Final

from irexplorer.ir import Constant, Location, Op, Source, Span, Symbol, Terminator
from irexplorer.ir.origin import Call, layers_of, stack_of
from irexplorer.trace.performance.layers import rank_of
from irexplorer.views.formulas import has_scalar_body
from irexplorer.views.formulas.weights import is_weight
from irexplorer.views.text.excerpts import excerpts
from irexplorer.views.text.highlight import Token, highlight, highlight_python, shorten
from irexplorer.views.text.listing import PAGE, Gap, Line, Row, page_around

_LONGEST_WHOLE: Final = 150
_LONGEST_EXCERPT: Final = 1200
_LONGEST_NAME: Final = 200
_MOST_CALLS: Final = 16
_NO_WORK: Final = 100
"""The rank of ops that count only by themselves. `extension/src/lineage.ts` has it too."""
_INSTALLED: Final = re.compile(r".*[/\\](?:site|dist)-packages[/\\]")


@dataclass(frozen=True)
class SourceFile:
    """A file or a cell, and the indices of its lines."""

    name: str
    start: int
    stop: int
    is_excerpt: bool
    """Whether only the functions that made ops are shown unasked."""


@dataclass(frozen=True)
class SourceLine(Line):
    """Its `op` is the one that a click selects."""

    index: int = 0
    made: int = 0
    """How many ops it made, unless it is MLIR."""


@dataclass(frozen=True)
class StackEntry:
    place: str
    function: str
    tokens: list[Token]
    index: int | None
    """Of its line, if the trace has the text."""


@dataclass(frozen=True)
class Origin:
    """Where some ops of the input were written. The one of the lowest `rank` leads, and gives the stack."""

    rank: int
    lines: list[int]
    callers: list[int]
    """The lines further up their call stacks."""
    layers: list[str]
    stack: list[StackEntry]


class _Text:
    def __init__(self, source: Source, start: int, is_mlir: bool) -> None:
        self.source, self.start, self.is_mlir = source, start, is_mlir
        self.lines = source.text.rstrip().split("\n")
        self.marked: set[int] = set()

    @property
    def is_excerpt(self) -> bool:
        return not self.is_mlir and len(self.lines) > max(_LONGEST_WHOLE, 2 * len(self.marked))

    @cached_property
    def wanted(self) -> list[range]:
        return (
            excerpts(self.source.text.rstrip(), self.marked) if self.is_excerpt else [range(len(self.lines))]
        )

    def tokens(self, at: int) -> list[Token]:
        return self._python.get(at) or highlight(self.lines[at], "mlir" if self.is_mlir else "python")

    @cached_property
    def _python(self) -> dict[int, list[Token]]:
        """A string over several lines is coloured rightly only if they are read together."""
        has_long_strings = not self.is_mlir and ('"""' in self.source.text or "'''" in self.source.text)
        return {
            at: tokens
            for stretch in (self.wanted if has_long_strings else ())
            for at, tokens in zip(
                stretch, highlight_python(self.lines[stretch.start : stretch.stop]), strict=False
            )
        }


class SourceText:
    """The texts that the ops of an input point into: the user's own first, and then those that it calls."""

    def __init__(self, root: Op) -> None:
        self._ops = {op.id: op for op in root.walk()}
        self._spans = {op: _spans_of(op.location) for op in self._ops.values()}
        self._texts = _texts_of(self._spans)
        self._makers: dict[int, dict[Op, bool]] = defaultdict(dict)
        """By the index of a line: its ops, and whether they start there."""
        for op, spans in self._spans.items():
            for span in reversed(spans):
                for index in (lines := self._lines_of(span, op)):
                    self._makers[index][op] = span is spans[0] and index == lines[0]
                    self._texts[span.source].marked.add(index - self._texts[span.source].start)

    def files(self) -> list[SourceFile]:
        return [
            SourceFile(
                _short_name(text.source.name), text.start, text.start + len(text.lines), text.is_excerpt
            )
            for text in self._texts.values()
        ]

    def rows(self, file: int = 0, gap: Gap | None = None, line: int | None = None) -> list[Row]:
        """A page of a file with that `line`, or else with its first op's; or the lines of a gap."""
        if not 0 <= file < len(self._texts):
            return []
        text = list(self._texts.values())[file]
        if gap:
            whole = range(max(gap.start, 0), min(gap.stop, len(text.lines)))
            return page_around(whole, [whole], lambda at: self._line(text, at), None)
        whole = range(len(text.lines))
        focus = (
            line - text.start
            if line is not None and line - text.start in whole
            else min(text.marked, default=0)
        )
        room = _LONGEST_EXCERPT if text.is_excerpt else PAGE
        return page_around(whole, text.wanted, lambda at: self._line(text, at), focus, room)

    def made_by(self, line: int) -> list[int]:
        """The ops that a line made, itself or through what it calls."""
        return [op.id for op in self._makers.get(line, ()) if _is_work(op)]

    @property
    def lines_made(self) -> dict[int, list[int]]:
        """`made_by` for each line of Python."""
        texts = (text for text in self._texts.values() if not text.is_mlir)
        return {text.start + at: self.made_by(text.start + at) for text in texts for at in text.marked}

    def origin(self, ids: Collection[int]) -> Origin:
        """Of these ops of the input together. Constants count only by themselves, as they are shared."""
        ops = sorted((self._ops[id_] for id_ in ids if id_ in self._ops), key=lambda op: (_rank(op), op.id))
        ops = [op for op in ops if _rank(op) < _NO_WORK] or ops
        lines = [
            (depth, at)
            for op in ops
            for depth, span in enumerate(self._spans[op])
            for at in self._lines_of(span, op)
        ]
        paths = (layers_of(op.location) for op in ops if _is_inner(op))
        return Origin(
            _rank(ops[0]) if ops else _NO_WORK,
            _distinct(at for depth, at in lines if not depth),
            _distinct(at for depth, at in lines if depth),
            list(dict.fromkeys(shorten(str(path[-1]), _LONGEST_NAME) for path in paths if path)),
            self._stack(ops[0].location) if ops else [],
        )

    def _stack(self, location: Location) -> list[StackEntry]:
        """MLIR text has one only if it declares a model's, as a printed step does."""
        if isinstance(location, Span) and (text := self._texts.get(location.source)) and text.is_mlir:
            if not (location.declared and layers_of(location)):
                return []
            location = location.declared
        return list(map(self._entry, stack_of(location)[:_MOST_CALLS]))

    def _entry(self, call: Call) -> StackEntry:
        """Windows' paths are read with either kind of slash, wherever the trace was made."""
        place = call.place
        name = _short_name(PureWindowsPath(place.source.name if isinstance(place, Span) else place.file).name)
        entry = StackEntry(f"{name}:{place.line}", shorten(call.function, 60), [], None)
        if not isinstance(place, Span) or not (lines := self._lines_of(place, None)):
            return entry
        text = self._texts[place.source]
        code = shorten(text.lines[lines[0] - text.start].strip(), _LONGEST_NAME)
        return replace(entry, tokens=highlight(code, "python"), index=lines[0])

    def _lines_of(self, span: Span, op: Op | None) -> range:
        """An op that holds others has only its first line."""
        if (text := self._texts.get(span.source)) is None:
            return range(0)
        first = span.line
        last = first if op and op.regions and text.is_mlir else span.source.position(span.end - 1)[0]
        offset = text.start - span.source.first_line
        return range(offset + first, min(offset + last + 1, text.start + len(text.lines)))

    def _line(self, text: _Text, at: int) -> Line:
        index = text.start + at
        makers = self._makers.get(index, {})
        owner = min(makers, key=lambda op: (not _is_work(op), not makers[op], _rank(op)), default=None)
        made = 0 if text.is_mlir else len(self.made_by(index))
        return SourceLine(
            text.source.first_line + at, text.tokens(at), None, owner.id if owner else None, index, made
        )


def _spans_of(location: Location) -> list[Span]:
    return [place for place, _ in stack_of(location) if isinstance(place, Span) and place.end > place.start]


def _texts_of(stacks: dict[Op, list[Span]]) -> dict[Source, _Text]:
    """Installed packages come last, and otherwise callers before what they call."""
    depths: dict[Source, int] = {}
    mlir: set[Source] = set()
    for op, spans in stacks.items():
        for depth, span in enumerate(reversed(spans)):
            depths[span.source] = min(depth, depths.get(span.source, depth))
        if (
            spans
            and spans[0] is op.location
            and op.name in spans[0].source.text[spans[0].start : spans[0].end]
        ):
            mlir.add(spans[0].source)
    texts, start = {}, 0
    for source in sorted(depths, key=lambda each: (bool(_INSTALLED.match(each.name)), depths[each])):
        texts[source] = _Text(source, start, source in mlir)
        start += len(texts[source].lines)
    return texts


def _is_inner(op: Op) -> bool:
    return op.parent is not None and not isinstance(op, Symbol)


def _is_work(op: Op) -> bool:
    """Not a function, a constant, a weight, or the scalar arithmetic inside a reduction."""
    is_detail = (
        op.traits & {Constant, Terminator} or is_weight(op) or (op.parent and has_scalar_body(op.parent))
    )
    return _is_inner(op) and not is_detail


def _rank(op: Op) -> int:
    return rank_of(type(op)) if _is_work(op) else _NO_WORK


def _short_name(name: str) -> str:
    name = _INSTALLED.sub("", name)
    return name if len(name) <= _LONGEST_NAME else f"…{name[-_LONGEST_NAME:]}"


def _distinct(items: Iterable[int]) -> list[int]:
    return list(dict.fromkeys(items))

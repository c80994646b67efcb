"""The text that the user wrote, MLIR or Python, with the op that each line became."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection

from irexplorer.ir import Op, Source, Span, Terminator
from irexplorer.ir.diagnostic import innermost
from irexplorer.views.highlight import Language, Token, highlight, shorten
from irexplorer.views.listing import Gap, Line, Row, page_around


class SourceText:
    """The texts that the ops of an input point into, one after another."""

    def __init__(self, root: Op) -> None:
        spans: dict[Source, dict[Op, Span]] = defaultdict(dict)
        for op in root.walk():
            if isinstance(span := innermost(op.location), Span) and span.end > span.start:
                spans[span.source][op] = span
        self._lines: list[tuple[int | None, str, Language]] = []
        self._owners: dict[int, int] = {}
        """The op that a click on a line selects, by the line's index."""
        self._starts: dict[int, int] = {}
        """The index of each op's first line."""
        for source, own in spans.items():
            if len(spans) > 1:
                self._lines.append((None, source.name, "mlir"))
            self._add(source, own)

    def rows(self, gap: Gap | None = None, lit: Collection[int] = ()) -> list[Row]:
        """A page with the line of the first `lit` op, or else of the first op; or the lines of a gap."""
        starts = [self._starts[op] for op in lit if op in self._starts] or self._starts.values()
        whole = range(gap.start, gap.stop) if gap else range(len(self._lines))
        return page_around(whole, [whole], self._line, None if gap else min(starts, default=None))

    def owners(self, ops: Collection[int]) -> list[int]:
        """The ops that own the lines of these. A line of Python makes many ops, and one stands for it."""
        return sorted({self._owners[self._starts[op]] for op in ops if op in self._starts})

    def _add(self, source: Source, spans: dict[Op, Span]) -> None:
        names_its_ops = any(op.name in source.text[span.start : span.end] for op, span in spans.items())
        language: Language = "mlir" if names_its_ops else "python"
        offset = len(self._lines) - source.first_line
        texts = source.text.rstrip().split("\n")
        self._lines += [(number, text, language) for number, text in enumerate(texts, source.first_line)]
        for op, span in spans.items():
            first = self._starts[op.id] = offset + span.line
            last = first if op.regions else offset + source.position(span.end - 1)[0]
            for at in range(first, last + 1):
                if at not in self._owners or (at == first and Terminator not in op.traits):
                    self._owners[at] = op.id

    def _line(self, at: int) -> Line:
        number, text, language = self._lines[at]
        if number is None:
            return Line(None, [Token(shorten(text, 200), "irx-comment")])
        return Line(number, highlight(text, language), op=self._owners.get(at))

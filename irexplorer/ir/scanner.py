"""Reads words, numbers and punctuation from MLIR text.

There is no token stream: what `4x?xf32` or `a.b-c` means depends on where it stands, so the
parser says what it expects next.
"""

import re
from collections.abc import Callable
from typing import TypeVar

from irexplorer.ir.diagnostic import Diagnostic
from irexplorer.ir.location import Source, Span
from irexplorer.ir.strings import BARE_NAME, unquote

ItemT = TypeVar("ItemT")

_BLANK = re.compile(r"(?:\s+|//[^\n]*)*+")
_WORD_CHARACTER = re.compile(r"[\w$.]")
_INTEGER = re.compile(r"-?(?:0x[0-9a-fA-F]{1,64}|[0-9]{1,64})")
_STRING = re.compile(r'"([^"\\\n]*+(?:\\.[^"\\\n]*+)*+)"')
_TOKEN = re.compile(r'[%@#!^]?[\w$.]+|"[^"\n]*"|->|.')
_BRACKET = re.compile(r'->|"(?:[^"\\\n]|\\.)*"|[<>]')


class Scanner:
    """A position in a source, which always rests on the start of a token."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.text = source.text
        self.position = 0
        self.last_end = 0
        """Where the previous token ended."""
        self.advance_to(0)

    def advance_to(self, end: int) -> None:
        self.last_end = end
        self.position = _BLANK.match(self.text, end).end()  # type: ignore[union-attr]

    @property
    def at_end(self) -> bool:
        return self.position >= len(self.text)

    def peek(self, literal: str) -> bool:
        """Whether this punctuation or whole word comes next."""
        if not self.text.startswith(literal, self.position):
            return False
        return not (literal[-1].isalnum() and _WORD_CHARACTER.match(self.text, self.position + len(literal)))

    def accept(self, literal: str) -> bool:
        """Step over this punctuation or whole word if it comes next."""
        found = self.text.startswith(literal, self.position) and self.peek(literal)
        if found:
            self.advance_to(self.position + len(literal))
        return found

    def expect(self, *literals: str) -> None:
        for literal in literals:
            if not self.accept(literal):
                raise self.expected(f"'{literal}'")

    def match(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        found = pattern.match(self.text, self.position)
        if found:
            self.advance_to(found.end())
        return found

    def require(self, pattern: re.Pattern[str], what: str) -> re.Match[str]:
        found = self.match(pattern)
        if found is None:
            raise self.expected(what)
        return found

    def word(self) -> str:
        return self.require(BARE_NAME, "a name")[0]

    def integer(self) -> int:
        text = self.require(_INTEGER, "an integer")[0]
        return int(text, 16 if "x" in text else 10)

    def string(self) -> str:
        return unquote(self.require(_STRING, "a string in double quotes")[1])

    def word_or_string(self) -> str:
        return self.string() if self.peek('"') else self.word()

    def separated(self, item: Callable[[], ItemT]) -> list[ItemT]:
        """One or more items, with commas between them."""
        items = [item()]
        while self.accept(","):
            items.append(item())
        return items

    def enclosed(self, brackets: str, item: Callable[[], ItemT]) -> list[ItemT]:
        """Any number of items, with commas between them, in a pair of brackets such as `"[]"`."""
        opening, closing = brackets[0], brackets[1]
        self.expect(opening)
        items = [] if self.peek(closing) else self.separated(item)
        if not self.accept(closing):
            raise self.expected(f"',' or '{closing}'")
        return items

    def integers(self) -> tuple[int, ...]:
        """`[1, 2, 3]`."""
        return tuple(self.enclosed("[]", self.integer))

    def angled_text(self) -> str:
        """Everything from a `<` to the `>` that closes it, unread."""
        start, depth = self.position, 0
        for bracket in _BRACKET.finditer(self.text, start):
            depth += {"<": 1, ">": -1}.get(bracket[0], 0)
            if depth == 0:
                self.advance_to(bracket.end())
                return self.text[start : bracket.end()]
        raise self.error("this '<' is never closed")

    def span_from(self, start: int) -> Span:
        return Span(self.source, start, self.last_end)

    def error(
        self, message: str, start: int | None = None, *, cause: str | None = None, remedy: str | None = None
    ) -> Diagnostic:
        """A diagnostic on what was read since `start`, or else on the next token."""
        if start is not None:
            at = self.span_from(start)
        elif token := _TOKEN.match(self.text, self.position):
            at = Span(self.source, *token.span())
        else:
            at = Span(self.source, self.last_end, self.last_end)
        return Diagnostic(at, message, cause=cause, remedy=remedy)

    def expected(self, what: str) -> Diagnostic:
        token = _TOKEN.match(self.text, self.position)
        found = f"found '{token[0][:40]}'" if token else "the text ends here"
        return self.error(f"expected {what}, but {found}")

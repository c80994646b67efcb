"""Reads words, numbers and punctuation from MLIR text.

There is no token stream: what `4x?xf32` or `a.b-c` means depends on where it stands, so the
parser says what it expects next.
"""

import re
import unicodedata
from collections.abc import Callable
from typing import TypeVar

from irexplorer import limits
from irexplorer.ir.diagnostic import Diagnostic
from irexplorer.ir.location import Source, Span
from irexplorer.ir.strings import BARE_NAME, unquote

ItemT = TypeVar("ItemT")

# Web pages add spaces of no width, and files that were joined keep their byte-order marks.
BLANK = r"(?:[\s\u200b\u2060\ufeff]++|//[^\n]*+)*+"
_BLANK = re.compile(BLANK)
_WORD_CHARACTER = re.compile(r"[\w$.]")
_INTEGER = re.compile(r"-?(?:0x[0-9a-fA-F]{1,64}|[0-9]{1,64})")
_STRING = re.compile(r'"([^"\\\n]*+(?:\\.[^"\\\n]*+)*+)"')
_TOKEN = re.compile(r'[%@#!^]?[\w$.]+|"[^"\n]*"|->|.')
_BRACKET = re.compile(r'->|"(?:[^"\\\n]++|\\.)*+"?|[<>]')


class Scanner:
    """A position in a source, which always rests on the start of a token."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.text = source.text
        self.position = 0
        self.last_end = 0
        """Where the previous token ended."""
        self.depth = 0
        """How many regions, types, attributes and the like are open here."""
        self.deepest = 0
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

    def hexadecimal_string(self) -> slice:
        """Where the digits of `"0x..."` are. They can be most of a gigabyte, so nothing is copied."""
        start = self.position
        end = self.text.find('"', start + 1)
        if end < 0:
            raise self.error("this string is never closed", cause="the end of the file may be missing")
        self.advance_to(end + 1)
        return slice(start + (3 if self.text.startswith("0x", start + 1) else 1), end)

    def word_or_string(self) -> str:
        return self.string() if self.peek('"') else self.word()

    def nested(self, read: Callable[[], ItemT]) -> ItemT:
        """Read something one level further in."""
        self.depth += 1
        if self.depth > self.deepest:
            self.reach(self.depth)
        item = read()
        self.depth -= 1
        return item

    def reach(self, depth: int, start: int | None = None) -> None:
        """Note that the text nests this deeply, unless that is too deep."""
        self.deepest = max(self.deepest, depth)
        if depth > limits.NESTING:
            raise self.error(
                "the program is nested too deeply here",
                start,
                cause=f"regions, types, attributes and lists may nest {limits.NESTING} levels deep in all",
                remedy="move the inner part to a function of its own, or flatten it",
            )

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
        if token is None:
            return self.error(f"expected {what}, but the text ends here")
        cause, remedy = _explain(token[0])
        return self.error(f"expected {what}, but found '{token[0][:40]}'", cause=cause, remedy=remedy)


def _explain(token: str) -> tuple[str | None, str | None]:
    """The cause and the remedy, if a token shows what has happened to the text."""
    if token in ("...", "\N{HORIZONTAL ELLIPSIS}"):
        return "part of the program was left out here", "print or copy it again in full"
    if token == "`":
        return None, "remove the Markdown, or put the program between a line of ```mlir and a line of ```"
    if token == "\x1b":
        return "the text holds a terminal's colour codes", "print it again without colour, or to a file"
    if token == "'":
        return "this may be Python's repr() of the text", "print() the text, and copy that"
    if not token[0].isascii():
        name = unicodedata.name(token[0], "unnamed").lower()
        return f"that is U+{ord(token[0]):04X} ({name}), which MLIR does not use", "type it again in ASCII"
    return None, None

"""Read ops of any dialect by the shape of their text, without knowing their syntax.

A printer puts each op on a line of its own, as `results = name ...`, opens a region with a `{` at the end of
a line, and indents what is inside. Whatever else a line holds carries on the op before it, and a line that
is too far left for its region is somebody's log.
"""

from __future__ import annotations

import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Final, NamedTuple

from irexplorer import limits
from irexplorer.errors import Error
from irexplorer.trace.dumps.chunks import LONGEST_ALIAS, MODULE

STRING: Final = r'"(?:[^"\\\n]++|\\.)*+"'
VALUE: Final = r"%[\w$.-]+(?:#[0-9]{1,9})?"
_OP: Final = re.compile(
    r"(?:(%[\w$.-]+(?::[0-9]{1,4})?(?:, %[\w$.-]+(?::[0-9]{1,4})?)*+) = )?"
    r'(?:"([\w$.-]+)"(?=\()|([A-Za-z_][\w$.]*+))'
)
_ALIAS: Final = re.compile(r"([#!][\w$.-]+) = (.*)")
_ALIAS_USE: Final = re.compile(rf"{STRING}|[#!][A-Za-z_][\w$]*+(?![.<])")
_DIAGNOSTIC: Final = re.compile(r"\b(?:error|warning|note|remark): ")
_LONG_STRING: Final = re.compile(r'"[^"\n]{2000,}+"')
_BRACKET: Final = re.compile(rf"{STRING}|[()]")
_VARYING: Final = re.compile(rf"({STRING})|(%|\^)[\w$.#-]+")
_SYMBOL: Final = re.compile(rf"(?: [a-z_]+){{0,3}} @({STRING}|[\w$.-]+)")
_GENERIC_SYMBOL: Final = re.compile(rf"\bsym_name = ({STRING})")
# These may leave out their dialect.
_SHORT_NAMES: Final = {"module": "builtin", "return": "func", "call": "func", "call_indirect": "func"}


class Definition(NamedTuple):
    """A value: a result of `item`, or if `block` is not -1, an argument of that one of its blocks."""

    item: Item
    block: int
    position: int


@dataclass(eq=False, slots=True)
class TextBlock:
    label: str = ""
    """Its first line, if it has one."""
    items: list[Item] = field(default_factory=list)
    arguments: list[tuple[str, str]] = field(default_factory=list)
    """The name and the type of each."""


@dataclass(eq=False, slots=True)
class Item:
    """An op as it was written. Once its chunk is read it does not change, so steps can share it."""

    name: str
    results: list[str]
    pieces: list[list[str]]
    """Its own lines: those before its first region, and those after each."""
    line: int
    regions: list[list[TextBlock]] = field(default_factory=list)
    symbol: str | None = None
    spelled: str = ""
    """Its own text after the results, on one line, with aliases written out and no location."""
    shape: str = ""
    """The same without the names of values and blocks, which are numbered afresh at each step."""
    location: str = ""
    operands: list[Definition] = field(default_factory=list)
    operand_names: list[str] = field(default_factory=list)
    known: Any = None
    """What `known_ops` made of it."""

    @property
    def blocks(self) -> list[TextBlock]:
        return [block for region in self.regions for block in region]

    def children(self) -> list[Item]:
        return [item for region in self.regions for block in region for item in block.items]

    def walk(self) -> list[Item]:
        """It and all inside it, in the order printed."""
        found, waiting = [], [self]
        while waiting:
            item = waiting.pop()
            found.append(item)
            if item.regions:
                waiting += reversed(item.children())
        return found

    def lines(self, indent: str = "") -> Iterator[tuple[str, Item]]:
        """Its text, with the item that owns each line."""
        for piece, region in zip(self.pieces, [*self.regions, []], strict=False):
            yield from ((indent + line, self) for line in piece)
            for block in region:
                if block.label:
                    yield indent + block.label, self
                for item in block.items:
                    yield from item.lines(indent + "  ")


@dataclass
class Document:
    """The ops of a text, and what stands around them."""

    items: list[Item] = field(default_factory=list)
    preamble: list[str] = field(default_factory=list)
    trailer: list[str] = field(default_factory=list)
    aliases: dict[str, str] = field(default_factory=dict)

    def written_out(self, text: str) -> str:
        """With what each alias stands for in its place."""
        if not self.aliases or ("#" not in text and "!" not in text):
            return text
        return _ALIAS_USE.sub(lambda use: self.aliases.get(use[0], use[0]), text)


def read(text: str, first_line: int = 1, *, only_first: bool = False) -> Document:
    """`only_first`: any op after the first one is part of a log. The values are not yet bound."""
    reader = _Reader(only_first)
    lines = text.split("\n")
    at = 0
    while at < len(lines):
        line = lines[at].rstrip()
        if line and not reader.take(line, first_line + at) and _has_excerpt(lines, at):
            at += 2
        at += 1
    document = reader.finish()
    for root in document.items:
        for item in root.walk():
            _spell(item, document)
    _name_symbols(document.items)
    return document


def without_locations(text: str) -> tuple[str, str]:
    """The text less each `loc(...)`, and the one that it ends with."""
    last = ""
    while (start := text.rfind(" loc(")) >= 0:
        depth, stop = 0, len(text)
        for bracket in _BRACKET.finditer(text, start):
            depth += {"(": 1, ")": -1}.get(bracket[0], 0)
            if depth == 0:
                stop = bracket.end()
                break
        last = last or (text[start + 5 : stop - 1] if stop == len(text) else "")
        text = text[:start] + text[stop:]
    return text, last


def _has_excerpt(lines: list[str], at: int) -> bool:
    """A diagnostic quotes a line of IR, and points at it."""
    return at + 2 < len(lines) and lines[at + 2].strip() == "^" and bool(_DIAGNOSTIC.search(lines[at]))


class _Open(NamedTuple):
    item: Item
    indent: int
    is_region: bool
    """Otherwise its braces only hold a list."""


class _Reader:
    def __init__(self, only_first: bool) -> None:
        self._document = Document()
        self._only_first = only_first
        self._open: list[_Open] = []
        self._last: _Open | None = None
        """The op that a line may carry on."""
        self._in_resources = False

    def take(self, line: str, number: int) -> bool:
        """Whether the line is IR."""
        text = line.lstrip()
        indent = len(line) - len(text)
        if not self._open:
            return self._take_outside(line, number)
        if text.startswith("//"):
            return True
        holder = self._open[-1]
        if text[0] == "}" and indent <= holder.indent + 1:
            self._last = self._open.pop()
            if holder.is_region:
                holder.item.pieces.append([])
            self._carry_on(self._last, line)
        elif text[0] == "^" and holder.is_region and len(text) > 1:
            self._start_block(holder.item.regions[-1], text)
        elif indent <= holder.indent:
            return False
        elif not holder.is_region:
            holder.item.pieces[-1].append(line[holder.indent :])
        elif (start := _op_start(text)) and not (self._last and indent > self._last.indent):
            self._start_op(holder.item.regions[-1][-1].items, start, indent, number)
        elif self._last:
            self._carry_on(self._last, line)
        elif len(holder.item.regions[-1]) == 1 and not holder.item.regions[-1][0].label:
            holder.item.regions.pop()
            holder.item.pieces[-1].append(line[holder.indent :])
            self._open[-1] = holder._replace(is_region=False)
        return True

    def finish(self) -> Document:
        """Close what a text that is cut off left open."""
        for item, _, is_region in self._open:
            if is_region:
                item.pieces.append(["}"])
        return self._document

    def _take_outside(self, line: str, number: int) -> bool:
        document = self._document
        around = document.trailer if document.items else document.preamble
        if self._in_resources or line.startswith("{-#"):
            self._in_resources = not line.startswith("#-}")
            around.append(line)
        elif alias := _ALIAS.fullmatch(line):
            around.append(line)
            value = document.written_out(alias[2])
            value = value[4:-1] if value.startswith("loc(") else value
            if len(value) <= LONGEST_ALIAS:
                document.aliases[alias[1]] = value
        elif (start := _op_start(line)) and (not self._only_first or self._is_first(line)):
            self._start_op(document.items, start, 0, number)
        else:
            return False
        return True

    def _is_first(self, line: str) -> bool:
        return not self._document.items and (line.endswith("{") or "@" in line or "sym_name" in line)

    def _start_op(self, items: list[Item], start: re.Match[str], indent: int, number: int) -> None:
        name = start[2] or start[3]
        name = f"{_SHORT_NAMES[name]}.{name}" if name in _SHORT_NAMES else name
        item = Item(name, _results(start[1]) if start[1] else [], [[start.string]], number)
        items.append(item)
        self._last = _Open(item, indent, is_region=True)
        if start.string[-1] == "{":
            self._start_region(self._last)

    def _carry_on(self, op: _Open, line: str) -> None:
        margin = min(op.indent, len(line) - len(line.lstrip()))
        op.item.pieces[-1].append(line[margin:])
        if line[-1] == "{":
            self._start_region(op)

    def _start_region(self, op: _Open) -> None:
        if len(self._open) >= limits.NESTING:
            raise Error(f"the op on line {op.item.line:,} is nested over {limits.NESTING} levels deep")
        op.item.regions.append([TextBlock()])
        self._open.append(op._replace(is_region=True))
        self._last = None

    def _start_block(self, region: list[TextBlock], label: str) -> None:
        if len(region) > 1 or region[0].label or region[0].items:
            region.append(TextBlock())
        region[-1].label = label
        self._last = None


def _op_start(text: str) -> re.Match[str] | None:
    """A bare word, such as `default`, is a keyword of the op before, unless it has results or a symbol."""
    start = _OP.match(text)
    if start is None or start[1] or start[2]:
        return start
    is_op = "." in start[3] or start[3] in _SHORT_NAMES or text.startswith(" @", start.end())
    return start if is_op and not text.startswith(":", start.end()) else None


def _results(text: str) -> list[str]:
    names = []
    for each in text.split(", "):
        name, _, count = each.partition(":")
        names += [f"{name}#{at}" for at in range(int(count))] if count else [name]
    return names


def _spell(item: Item, document: Document) -> None:
    pieces = item.pieces
    text = pieces[0][0] if len(pieces) == len(pieces[0]) == 1 else "\n".join(map(_on_one_line, pieces))
    if item.results:
        text = text.partition(" = ")[2]
    if len(text) > 2000:
        text = _LONG_STRING.sub(lambda string: f'"…{zlib.crc32(string[0].encode()):08x}"', text)
    text, location = without_locations(text)
    item.spelled = text = document.written_out(text)
    item.location = "" if (location := document.written_out(location)) == "unknown" else location
    item.shape = _VARYING.sub(lambda each: each[1] or each[2], text) if "%" in text or "^" in text else text
    item.shape = item.shape.removeprefix("builtin.")


def _name_symbols(items: list[Item]) -> None:
    """Only what is directly in a module or the like defines a symbol. In a function, `@f` refers to one."""
    for item in items:
        text = item.spelled
        if not item.results:
            is_generic = text.startswith('"')
            found = (
                _GENERIC_SYMBOL.search(text) if is_generic else _SYMBOL.match(text, max(text.find(" "), 0))
            )
            item.symbol = found[1].strip('"') if found else None
        if item.name == MODULE or (item.symbol is not None and not item.name.endswith("func")):
            _name_symbols(item.children())


def _on_one_line(piece: list[str]) -> str:
    return " ".join(line.strip() for line in piece)

"""An index of a dump: where each piece of IR lies, which pass printed it, and what it is the text of.

Nothing is parsed here. A printer indents all but an op's first and last lines, so the few lines at the
margin tell where the IR starts and stops, and which lines are somebody's log.
"""

from __future__ import annotations

import codecs
import hashlib
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Final, NamedTuple

from irexplorer.errors import Error
from irexplorer.trace.dumps.files import DumpFile, Section

MODULE: Final = "builtin.module"
HEADER: Final = re.compile(rb"// (?:-----//|\*\*\*) IR Dump (Before|After) ([^\n]*)")
_LONGEST_HEADER: Final = 1 << 6
_LARGEST_CHUNK: Final = 1 << 30
_MARGIN: Final = re.compile(rb"\n([^\s#!][^\n]*)")
_ROOT: Final = re.compile(
    rb'(?:%[\w$.:, %-]+ = )?(?:"([\w$]+\.[\w$.]+)"\(|(module|[a-z_][\w$]*\.[\w$.]+)(?=[ (<]))'
)
_LOG_LINE: Final = re.compile(rb"^(?![#!][\w$.-]+ = |//)[^\S\n]*+(\S[^\n]*)", re.MULTILINE)
ALIAS: Final = re.compile(rb"\n([#!][\w$.-]+) = ([^\n]*)")
LONGEST_ALIAS: Final = 20_000
"""Written out, a few lines of aliases can be exponentially long. Longer ones stay as names."""
_ALIAS_USE: Final = re.compile(rb"#[\w$]++(?![.<])")
_RESOURCES: Final = re.compile(rb"^\{-#.*?(?:^#-\}|\Z)", re.MULTILINE | re.DOTALL)
# An op that defines a symbol: `func.func private @f`, `"func.func"() <{sym_name = "f"}>`, or any module.
_DEFINITION: Final = (
    rb'(?:(?:builtin\.)?(module)\b(?: @("[^"\n]*"|[\w$.-]+))?|"builtin\.(module)"'
    rb'|[\w.]+\.(\w+)(?: [a-z_]+){0,3} @("[^"\n]*"|[\w$.-]+)'
    rb'|"[\w.]+\.(\w+)"\([^\n]*?sym_name = ("[^"\n]*"))'
)
DEFINITIONS: Final = re.compile(rb"\n( *+)" + _DEFINITION)
_MEMBERS: Final = re.compile(rb"\n(  )" + _DEFINITION)
_INNER_MODULE: Final = re.compile(rb'  (?:"?builtin\.)?module["\s]')
_REFERRING: Final = (b"call", b"dispatch", b"store", b"variadic", b"yieldable")


class Name(NamedTuple):
    """A symbol, and the last word of the op that defines it, which a lowering keeps: `func`, `executable`."""

    role: str
    symbol: str


@dataclass(slots=True)
class Chunk:
    """The IR that one pass printed."""

    start: int
    stop: int
    file: str
    line: int
    """That of its header."""
    header: str
    is_before: bool
    digest: bytes
    op: str
    name: Name
    names: frozenset[Name] | None
    """All that it defines; or `None`, if it is the whole program."""
    is_cut: bool
    is_in_program: bool
    """Whether the last dump of the whole program has the very same part."""

    @property
    def size(self) -> int:
        return self.stop - self.start


@dataclass
class Index:
    chunks: list[Chunk] = field(default_factory=list)
    log_lines: int = 0
    first_log: str = ""
    errors: list[str] = field(default_factory=list)
    """The compiler's own, as it logged them."""
    empty: int = 0
    """How many headers have no IR under them."""


def index_of(file: DumpFile) -> Index:
    indexer = _Indexer()
    for section in file.sections:
        line = 1
        for start, data in _split(file, section):
            indexer.add(data, start, section.name, line)
            line += data.count(b"\n")
    return indexer.index


def read_chunk(file: DumpFile, chunk: Chunk) -> bytes:
    """From the end of its header's line."""
    data = file.read(chunk.start, chunk.stop)
    if _digest(data) != chunk.digest:
        raise Error(f"{file.name} has changed since it was opened", remedy="open it again")
    return data


def name_in(definition: re.Match[bytes]) -> Name | None:
    """What a match of `DEFINITIONS` defines, unless it only refers to a symbol."""
    role, symbol, *_ = [*filter(None, definition.groups()[1:]), b""]
    if role in _REFERRING:
        return None
    return Name(sys.intern(role.decode()), sys.intern(symbol.strip(b'"').decode(errors="replace")))


def _split(file: DumpFile, section: Section) -> Iterator[tuple[int, bytes]]:
    """What precedes the first header, and then each header with all up to the next, and its offset."""
    start, held = section.start, bytearray()
    for block in file.blocks(section):
        searched = max(1, len(held) - _LONGEST_HEADER)
        held += block
        done = 0
        for at in [header.start() for header in HEADER.finditer(held, searched)]:
            yield start + done, bytes(held[done:at])
            done = at
        del held[:done]
        start += done
        if len(held) > _LARGEST_CHUNK:
            raise Error(
                f"{file.name} has over a gigabyte of text with no header",
                remedy="dump with --mlir-elide-elementsattrs-if-larger=16",
            )
    yield start, bytes(held)


class _Indexer:
    def __init__(self) -> None:
        self.index = Index()
        self._program = b""
        """The last dump of the whole program, and what is directly in it."""
        self._members: frozenset[Name] = frozenset()
        self._squeezed: bytes | None = None
        self._names: dict[bytes, frozenset[Name] | None] = {}

    def add(self, data: bytes, offset: int, file: str, line: int) -> None:
        header = HEADER.match(data)
        if header is None:
            self._skip(data.removeprefix(codecs.BOM_UTF8))
            return
        found = self._ir_in(data, header.end())
        if found is None:
            self.index.empty += 1
            return
        text, first_line, is_cut = found
        op, name = _root_of(first_line)
        start, digest = offset + header.end(), _digest(text)
        names = self._names[digest] = self._names.get(digest) or self._names_in(text, op, name)
        chunk = Chunk(
            start,
            start + len(text),
            file,
            line,
            header=header[2].decode(errors="replace").strip(),
            is_before=header[1] == b"Before",
            digest=digest,
            op=op,
            name=name,
            names=names,
            is_cut=is_cut,
            is_in_program=names is not None and self._is_in_program(text),
        )
        self.index.chunks.append(chunk)

    def _ir_in(self, data: bytes, start: int) -> tuple[bytes, bytes, bool] | None:
        """The text under a header, the first line of its op, and whether it is cut off."""
        lines = _MARGIN.finditer(data, start)
        root = next((each for each in lines if _is_root(each[1].rstrip())), None)
        self._skip(data[start : root.start() if root else None])
        if root is None:
            return None
        end = self._end(data, root, lines)
        rest = data[end:] if end else b""
        self._skip(_RESOURCES.sub(b"", rest))
        # Locations and resources follow the IR. A log does not belong to it.
        has_trailer = b"\n#" in rest or b"\n{-#" in rest
        return data[start : None if has_trailer else end], root[1], end is None

    def _end(self, data: bytes, root: re.Match[bytes], lines: Iterator[re.Match[bytes]]) -> int | None:
        """Where the root op stops, unless it is cut off."""
        if not root[1].rstrip().endswith(b"{"):
            return root.end() if root.end() < len(data) else None
        for line in lines:
            if line[1].startswith(b"}") and not line[1].rstrip().endswith(b"{"):
                return line.end()
            if not line[1].startswith((b"}", b"^")):
                self._skip(line[1])
        return None

    def _names_in(self, text: bytes, op: str, name: Name) -> frozenset[Name] | None:
        if op == MODULE:
            members = frozenset(filter(None, map(name_in, _MEMBERS.finditer(text))))
            if not self._is_inner_module(members):
                self._program, self._members, self._squeezed = text, members, None
                return None
        inner = () if name.role == "func" else map(name_in, DEFINITIONS.finditer(text))
        return frozenset(filter(None, [name, *inner]))

    def _is_inner_module(self, members: frozenset[Name]) -> bool:
        """Whether a module holds what the program has only further in, as an executable's module does."""
        symbols = {name.symbol for name in members if name.role == "func" and name not in self._members}
        if not symbols or len(members & self._members) > len(members) // 2:
            return False
        inner = _INNER_MODULE.search(self._program)
        return inner is not None and any(
            self._program.find(f"{before}{symbol}{after}".encode(), inner.end()) >= 0
            for symbol in symbols
            for before, after in ("@(", '""')
        )

    def _is_in_program(self, text: bytes) -> bool:
        """A part is printed with less indentation, and with no aliases."""
        if self._squeezed is None:
            self._squeezed = _without_aliases(self._program).translate(None, b" \r")
        part = text.translate(None, b" \r").replace(b"\nmodule", b"\nbuiltin.module")
        first_line = part[: part.find(b"\n", 1)]
        at = self._squeezed.find(first_line)
        return at >= 0 and self._squeezed.find(part, at) >= 0

    def _skip(self, text: bytes) -> None:
        for line in _LOG_LINE.finditer(text):
            words = line[1][:300].decode(errors="replace").strip()
            self.index.log_lines += 1
            self.index.first_log = self.index.first_log or words
            if "error: " in words:
                self.index.errors.append(words)


def _without_aliases(text: bytes) -> bytes:
    meanings: dict[bytes, bytes] = {}

    def written_out(text: bytes) -> bytes:
        return _ALIAS_USE.sub(lambda use: meanings.get(use[0], use[0]), text)

    for name, value in ALIAS.findall(text):
        if len(meaning := written_out(value.rstrip())) <= LONGEST_ALIAS:
            meanings[name] = meaning[4:-1] if meaning.startswith(b"loc(") else meaning
    return written_out(text) if meanings else text


def _is_root(line: bytes) -> bool:
    """A log line may start like an op, but does not go on to open a region or define a symbol."""
    return bool(_ROOT.match(line) and (line.endswith(b"{") or DEFINITIONS.match(b"\n" + line)))


def _root_of(line: bytes) -> tuple[str, Name]:
    kind, defined = _ROOT.match(line), DEFINITIONS.match(b"\n" + line)
    assert kind is not None
    op = (kind[1] or kind[2]).decode()
    name = name_in(defined) if defined else None
    return MODULE if op == "module" else op, name or Name(op.rpartition(".")[2], "")


def _digest(data: bytes) -> bytes:
    return hashlib.sha1(data, usedforsecurity=False).digest()

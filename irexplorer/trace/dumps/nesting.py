"""The whole program at each step, although most passes print only the function that they ran on.

It is the last dump of the whole program, with the latest dump of each part since then set in its place.
"""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Final

from irexplorer.trace.dumps.chunks import MODULE, Chunk, Name, read_chunk
from irexplorer.trace.dumps.files import DumpFile
from irexplorer.trace.dumps.reader import Document, Item, TextBlock, read
from irexplorer.trace.dumps.values import bind

_MOST_BYTES_KEPT: Final = 16 << 20
"""Of text. Its items take about ten times that."""


class Program:
    """One module as text."""

    def __init__(self, root: Item, document: Document) -> None:
        self.root = root
        self.preamble, self.trailer = document.preamble, document.trailer

    @cached_property
    def items(self) -> list[Item]:
        return self.root.walk()

    @property
    def text(self) -> str:
        return "\n".join([*self.preamble, *(line for line, _ in self.root.lines()), *self.trailer]) + "\n"


def program_of(text: str) -> Program:
    document = read(text)
    bind(document)
    is_module = [item.name for item in document.items] == [MODULE]
    return Program(document.items[0] if is_module else _module_of(document.items), document)


class Programs:
    """Reads the chunks that a step needs, and keeps those that were needed last."""

    def __init__(self, file: DumpFile, chunks: Sequence[Chunk]) -> None:
        self._file = file
        self._chunks = chunks
        self._kept: OrderedDict[bytes, tuple[Document, int]] = OrderedDict()

    def chunks_of(self, step: int) -> list[Chunk]:
        """Those that show in the step, oldest first."""
        found: list[Chunk] = []
        seen: set[frozenset[Name] | bytes] = set()
        holders: list[frozenset[Name]] = []
        for chunk in reversed(self._chunks[: step + 1]):
            if chunk.names is None:
                return [chunk, *reversed(found)]
            # Ops with no name, such as initializers, can only be told apart once they are read.
            key = chunk.names if any(name.symbol for name in chunk.names) else chunk.digest
            if key not in seen and not any(chunk.names <= names for names in holders):
                found.append(chunk)
                holders += [chunk.names] * (len(chunk.names) > 1)
            seen.add(key)
        # With no module yet, a function that is first printed later is taken to be as it was then.
        firsts: dict[Name, Chunk] = {}
        for chunk in self._chunks:
            if chunk.names is None:
                break
            firsts.setdefault(chunk.name, chunk)
        latest = {chunk.name: chunk for chunk in reversed(found)}
        return list((firsts | latest).values())

    def at(self, step: int) -> Program:
        chunks = self.chunks_of(step)
        documents = list(map(self._document, chunks))
        if chunks[0].names is None:
            whole, root = documents[0], documents.pop(0).items[0]
        else:
            whole, root = Document(), _module_of([])
        for document in documents:
            root = _with_part(root, document.items[0])
        self._forget(keeping=len(chunks))
        return Program(root, whole)

    def _document(self, chunk: Chunk) -> Document:
        if chunk.digest not in self._kept:
            text = read_chunk(self._file, chunk).decode(errors="replace")
            document = read(text, chunk.line, only_first=True)
            document.items = document.items or [_module_of([])]
            bind(document)
            if chunk.names is not None and document.aliases:
                _write_out_aliases(document)
            self._kept[chunk.digest] = document, len(text)
        self._kept.move_to_end(chunk.digest)
        return self._kept[chunk.digest][0]

    def _forget(self, keeping: int) -> None:
        total = sum(size for _, size in self._kept.values())
        while total > _MOST_BYTES_KEPT and len(self._kept) > keeping:
            total -= self._kept.popitem(last=False)[1][1]


def name_of(item: Item) -> Name | None:
    if item.symbol is None and item.name != MODULE:
        return None
    return Name(item.name.rpartition(".")[2], item.symbol or "")


def _module_of(items: list[Item]) -> Item:
    text = "module {\n}"
    return Item(MODULE, [], [["module {"], ["}"]], 0, [[TextBlock("", items)]], None, text, text)


def _write_out_aliases(document: Document) -> None:
    """The module that it is set in has other meanings for their names."""
    for item in document.items[0].walk():
        item.pieces = [list(map(document.written_out, piece)) for piece in item.pieces]
        for block in item.blocks:
            block.label = document.written_out(block.label)


def _with_part(root: Item, part: Item) -> Item:
    """A copy with `part` in the place of its earlier self, or else at the end."""
    paths = [path for path in _paths(root) if path[-1].name.endswith(part.name.rpartition(".")[2])]
    paths = [path for path in paths if path[-1].symbol == part.symbol]
    if not paths:
        blocks = root.blocks or [TextBlock()]
        return replace(root, regions=[[replace(blocks[0], items=[*root.children(), part])]])
    path = paths[0] if len(paths) == 1 else _likeliest(paths, part)
    for holder, old in zip([root, *path][-2::-1], reversed(path), strict=True):
        regions = [[_exchanged(block, old, part) for block in region] for region in holder.regions]
        part = replace(holder, regions=regions)
    return part


def _exchanged(block: TextBlock, old: Item, new: Item) -> TextBlock:
    return replace(block, items=[new if item is old else item for item in block.items])


def _paths(holder: Item) -> Iterator[list[Item]]:
    """The way down to each op that a pass could run on."""
    for item in holder.children():
        name = name_of(item)
        if name or item.regions:
            yield [item]
        if name and name.role != "func":
            yield from ([item, *path] for path in _paths(item))


def _likeliest(paths: Sequence[list[Item]], part: Item) -> list[Item]:
    """Every executable has a module with no name, so those go by what they define, and then by their ops."""

    def defined(item: Item) -> set[Name | None]:
        return {name_of(path[-1]) for path in _paths(item)} if name_of(item) else set()

    wanted = defined(part)
    shared = [len(wanted & defined(path[-1])) for path in paths]
    best = [path for path, count in zip(paths, shared, strict=True) if count == max(shared)]
    if len(best) == 1:
        return best[0]
    shapes = {item.shape for item in part.walk()}
    return max(best, key=lambda path: len(shapes & {item.shape for item in path[-1].walk()}))

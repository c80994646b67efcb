"""Whether some words are in the program at each step of a dump, from its bytes alone.

A pass that printed one function says nothing of the others. So we keep the symbols in which the words were
last seen, and each chunk speaks only for those that it defines.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import Final

from irexplorer.trace.dumps.chunks import ALIAS, DEFINITIONS, Name, name_in, read_chunk
from irexplorer.trace.dumps.files import DumpFile
from irexplorer.trace.dumps.passes import PassRun
from irexplorer.trace.sightings import whole_words

_INDENT: Final = re.compile(rb" *")

Place = tuple[Name, ...]
"""The symbols around something, outermost first."""


def presence(file: DumpFile, runs: Sequence[PassRun], words: str) -> Iterator[tuple[int, bool]]:
    places: set[Place] = set()
    for at, run in enumerate(runs):
        chunk = run.chunk
        if chunk.names is None:
            places = set()
        else:
            # Many executables have a variant or a module of the same name, but not the same functions.
            functions = {name for name in chunk.names if name.role == "func"} or chunk.names
            places = {
                place for place in places if functions.isdisjoint(place) and not _is_in(place, chunk.names)
            }
        places.update(_places(read_chunk(file, chunk), words))
        yield at, bool(places)


def _is_in(place: Place, names: frozenset[Name]) -> bool:
    return any(name.symbol and name.role != "variant" and name in names for name in place[1:])


def _places(text: bytes, words: str) -> Iterator[Place]:
    if words.encode() not in text:
        return
    spellings = [words]
    pattern = re.compile(whole_words(words).encode())
    for alias in ALIAS.finditer(text):
        if not alias[2].startswith(b"loc(") and pattern.search(alias[2]):
            spellings.append(alias[1].decode())
            pattern = re.compile("|".join(map(whole_words, spellings)).encode())
    definitions = DEFINITIONS.finditer(text)
    upcoming = next(definitions, None)
    around: list[tuple[int, int, Name]] = []
    for hit in pattern.finditer(text):
        line = text.rfind(b"\n", 0, hit.start())
        while upcoming and upcoming.start() <= line:
            if name := name_in(upcoming):
                depth = len(upcoming[1])
                around = [each for each in around if each[0] < depth] + [(depth, upcoming.start(), name)]
            upcoming = next(definitions, None)
        if not text.startswith((b"#", b"!"), line + 1):
            indent = _INDENT.match(text, line + 1).end() - line - 1  # type: ignore[union-attr]
            yield tuple(name for depth, start, name in around if depth < indent or start == line)

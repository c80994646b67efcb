"""Finds the data that `dense_resource<name>` refers to, in the sections that follow a program.

{-# dialect_resources: { builtin: { name: "0x04000000..." } } #-}
"""

import re

from irexplorer.ir.location import Source
from irexplorer.ir.scanner import Scanner

_OPENING = re.compile(r"\{-#\s*+(?:dialect|external)_resources")
_KEY = re.compile(r"[\w$.-]+")


class Resources:
    """The blobs of a text. Each part of a split file has its own section, and they may reuse names."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._sections: dict[int, tuple[dict[str, slice], int]] = {}
        self._current = -1

    def find(self, name: str, use: int) -> slice | None:
        """Where a blob's digits are: in the first section after its use, or else in the last before it."""
        if use > self._current:
            if following := _OPENING.search(self._source.text, use):
                self._current = following.start()
            else:
                self._current = len(self._source.text)
                self._sections[self._current] = next(reversed(self._sections.values()), ({}, 0))
        return self._section(self._current)[0].get(name)

    def end_of_section(self, start: int) -> int:
        return self._section(start)[1]

    def _section(self, start: int) -> tuple[dict[str, slice], int]:
        if start not in self._sections:
            scanner = Scanner(self._source)
            blobs: dict[str, slice] = {}
            scanner.advance_to(start)
            scanner.expect("{-#")
            if not scanner.peek("#-}"):
                scanner.separated(lambda: _read_entry(scanner, blobs))
            scanner.expect("#-}")
            self._sections[start] = blobs, scanner.last_end
        return self._sections[start]


def _read_entry(scanner: Scanner, blobs: dict[str, slice]) -> None:
    name = scanner.string() if scanner.peek('"') else scanner.require(_KEY, "the name of a resource")[0]
    scanner.expect(":")
    if scanner.peek("{"):
        scanner.nested(lambda: scanner.enclosed("{}", lambda: _read_entry(scanner, blobs)))
    elif scanner.text.startswith('"0x', scanner.position):
        blobs[name] = scanner.hexadecimal_string()
    else:
        scanner.word_or_string()

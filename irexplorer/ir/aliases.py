"""Reads `#name = ...` and `!name = ...`, and the uses of those names.

An alias shares its value, so a few lines can stand for something exponentially long, or very deep. Later
code walks values as trees, so each use is held to the limits as if it were written out.
"""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

from irexplorer import limits
from irexplorer.errors import did_you_mean
from irexplorer.ir.diagnostic import innermost
from irexplorer.ir.location import Location, Source
from irexplorer.ir.scanner import Scanner

_NAME = re.compile(r"[#!][A-Za-z_][\w$.-]*")
_DEFINITION = re.compile(r"^[^\S\n]*+([#!][\w$-]++)\s*+=", re.MULTILINE)
_FREE_GROWTH = 1 << 20
# A long traceback is no reason to refuse a program. Past these, a location keeps only its innermost place.
_DEEPEST_LOCATION = limits.NESTING // 2
_LONGEST_LOCATION = 1 << 14


class Alias(NamedTuple):
    """A value, with the depth and the length that it would have if written out."""

    value: Any
    depth: int = 1
    length: int = 0


class AliasReader(Scanner):
    """The part of the parser that knows the aliases."""

    def __init__(self, source: Source) -> None:
        super().__init__(source)
        self.aliases: dict[str, Alias] = {}
        self._locations: list[str] = []
        self._written_out = 0
        """The characters that uses of aliases have stood for so far."""
        self._spare_growth = _FREE_GROWTH + limits.ALIAS_GROWTH * len(self.text)
        self._looked_ahead_to = 0
        self._read_early: dict[int, int] = {}
        """The start and end of each definition that a use above it has needed."""

    def aliased_value(self, name: str) -> Any:
        """Read what stands to the right of `name =`."""
        raise NotImplementedError

    def alias_definition(self) -> None:
        if self.position in self._read_early:
            self.advance_to(self._read_early[self.position])
            return
        name = self.require(_NAME, "an alias")[0]
        self.expect("=")
        start, deepest, written_out = self.position, self.deepest, self._written_out
        self.deepest = self.depth
        value = self.aliased_value(name)
        depth, length = self.deepest - self.depth, self.last_end - start + self._written_out - written_out
        self.deepest, self._written_out = deepest, written_out
        if isinstance(value, Location):
            self._locations.append(name)
            if depth > _DEEPEST_LOCATION or length > _LONGEST_LOCATION:
                value = innermost(value)
                depth, length = 1, len(str(value))
        self.aliases[name] = Alias(value, depth, length)

    def named(self, read: Callable[[str], Any]) -> Any:
        """What `#name` or `!name` stands for: an alias, or else a dialect's attribute or type, by `read`."""
        start, name = self.position, self.require(_NAME, "a name")[0]
        if name not in self.aliases:
            if "." in name or (self.position == self.last_end and self.peek("<")):
                return read(name)
            self._read_ahead_to(name, start)
        value, depth, length = self.aliases[name]
        self.reach(self.depth + depth - 1, start)
        self._written_out += length
        self._spare_growth -= 0 if isinstance(value, Location) else length
        if self._spare_growth < 0:
            raise self.error(
                "the aliases of this text stand for too much",
                start,
                cause=f"written out, they would make it over {limits.ALIAS_GROWTH} times as long",
                remedy="define a large value once, as a constant or a global, and use that",
            )
        return value

    def forget_locations(self) -> None:
        """Each part of a split file numbers its locations afresh, and uses them before it defines them."""
        while self._locations:
            self.aliases.pop(self._locations.pop(), None)

    def _read_ahead_to(self, name: str, use: int) -> None:
        """Locations are defined after their uses. Each builds on earlier ones, so we read them in order."""
        resume = self.last_end
        while name not in self.aliases:
            found = _DEFINITION.search(self.text, max(resume, self._looked_ahead_to))
            if found is None:
                self.advance_to(resume)
                remedy = did_you_mean(name, self.aliases) or "copy its definition too, from the file's ends"
                raise self.error(f"the alias {name} is not defined", use, remedy=remedy)
            self._looked_ahead_to = found.end()
            self.advance_to(found.start(1))
            self.alias_definition()
            self._read_early[found.start(1)] = self.last_end
        self.advance_to(resume)

"""Where an op came from: a stretch of the text it was parsed from, or what a `loc(...)` says."""

from bisect import bisect_right
from dataclasses import dataclass, field
from functools import cached_property

from irexplorer.ir.strings import quote


@dataclass(eq=False)
class Source:
    """A text and its name. `first_line` is the number of its first line in the enclosing file or cell."""

    text: str = field(repr=False)
    name: str = "<input>"
    first_line: int = 1

    @cached_property
    def _line_starts(self) -> list[int]:
        starts = [0]
        while (newline := self.text.find("\n", starts[-1])) >= 0:
            starts.append(newline + 1)
        return starts

    def position(self, offset: int) -> tuple[int, int]:
        """The line and column of a character; columns count from 1."""
        line = bisect_right(self._line_starts, offset) - 1
        return line + self.first_line, offset - self._line_starts[line] + 1


class Location:
    """The base of all locations. `str` gives what stands inside `loc(...)`."""

    __slots__ = ()

    def __str__(self) -> str:
        return "unknown"


UNKNOWN = Location()


@dataclass(eq=False, slots=True)
class Span(Location):
    """Characters `start` to `end` of a source.

    An op's span also knows where its `parts` were written, and the location that the text `declared` for it.
    """

    source: Source
    start: int
    end: int
    parts: dict[str, tuple[int, int]] | None = None
    declared: Location | None = None

    @property
    def line(self) -> int:
        return self.source.position(self.start)[0]

    @property
    def column(self) -> int:
        return self.source.position(self.start)[1]

    def __str__(self) -> str:
        return str(self.declared or FileLocation(self.source.name, self.line, self.column))


@dataclass(frozen=True, slots=True)
class FileLocation(Location):
    """A place in a file that we may not have, such as the Python that was traced."""

    file: str
    line: int
    column: int

    def __str__(self) -> str:
        return f"{quote(self.file)}:{self.line}:{self.column}"


@dataclass(frozen=True, slots=True)
class NamedLocation(Location):
    """A label, such as a layer's name, on another location."""

    name: str
    inner: Location = UNKNOWN

    def __str__(self) -> str:
        return quote(self.name) + ("" if self.inner is UNKNOWN else f"({self.inner})")


@dataclass(frozen=True, slots=True)
class CallSiteLocation(Location):
    """A place in a function, and the place from which that function was called."""

    callee: Location
    caller: Location

    def __str__(self) -> str:
        return f"callsite({self.callee} at {self.caller})"


@dataclass(frozen=True, slots=True)
class FusedLocation(Location):
    """The places of several ops that became one."""

    locations: tuple[Location, ...]

    def __str__(self) -> str:
        return f"fused[{', '.join(map(str, self.locations))}]"

"""Errors that have a place in the program, shown with its line and a caret."""

from irexplorer.errors import Error
from irexplorer.ir.location import (
    CallSiteLocation,
    FileLocation,
    FusedLocation,
    Location,
    NamedLocation,
    Span,
)
from irexplorer.ir.origin import layers_of

# A line that holds a constant can be megabytes long, so an excerpt shows this much on each side of the fault.
_CONTEXT = 100
_LONGEST_MESSAGE = 2000


class Diagnostic(Error):
    """An error at a location."""

    def __init__(
        self,
        at: Location,
        message: str,
        *,
        cause: str | None = None,
        remedy: str | None = None,
        op: int | None = None,
    ) -> None:
        super().__init__(_shortened(message), cause=cause, remedy=remedy)
        self.location = at
        self.op = op
        """The id of the op at fault, if there is one."""

    def headline(self) -> list[str]:
        path = layers_of(self.location)
        return self._place_and_message() + ([f"  layer:  {path[-1]}"] if path else [])

    def _place_and_message(self) -> list[str]:
        match innermost(self.location):
            case Span() as span:
                place = f"{span.source.name}:{span.line}:{span.column}"
                return [f"{place}: error: {self.message}", *_excerpt(span)]
            case FileLocation(file, line, column):
                return [f"{file}:{line}:{column}: error: {self.message}"]
        return super().headline()


def _shortened(message: str) -> str:
    """A message may quote a name or a list of types, and those can be of any length."""
    kept = _LONGEST_MESSAGE // 2
    return message if len(message) <= _LONGEST_MESSAGE else f"{message[:kept]} ... {message[-kept:]}"


def innermost(location: Location) -> Location:
    """The most specific place in a file that a location holds."""
    match location:
        case NamedLocation(_, inner) | CallSiteLocation(inner, _) | FusedLocation((inner, *_)):
            return innermost(inner)
    return location


def written_at(location: Location) -> str | None:
    """The innermost place as `file:line:column`, if there is one."""
    match innermost(location):
        case Span() as span:
            return f"{span.source.name}:{span.line}:{span.column}"
        case FileLocation(file, line, column):
            return f"{file}:{line}:{column}"
    return None


def _excerpt(span: Span) -> list[str]:
    text = span.source.text
    line_start = text.rfind("\n", 0, span.start) + 1
    line_end = text.find("\n", span.start)
    if line_end < 0:
        line_end = len(text)
    marked_end = min(span.end, line_end, span.start + _CONTEXT)
    first, last = max(line_start, span.start - _CONTEXT), min(line_end, marked_end + _CONTEXT)
    before = ("..." if first > line_start else "") + text[first : span.start]
    rest = text[span.start : last].rstrip() + ("..." if last < line_end else "")
    indent = "".join(character if character == "\t" else " " for character in before)
    return [before + rest, indent + "^" * max(1, marked_end - span.start)]

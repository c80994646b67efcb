"""MLIR's `--verify-diagnostics`: comments in a test say which errors it must give, and where.

    // expected-error @+1 {{is not an ordering}}

The text must occur in the error. `@+1`, `@-2`, `@above` and `@below` name another line, and `@unknown`
any line. After `expected-error-re`, the text may hold regular expressions in `{{...}}`.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from irexplorer.errors import Error
from irexplorer.ir import Diagnostic, Source, Span
from irexplorer.ir.diagnostic import innermost

_EXPECTATION = re.compile(r"expected-error(-re)? *(?:@([+-]\d{1,9}|above|below|unknown))? *\{\{(.*)\}\}")


@dataclass(frozen=True)
class _Expectation:
    comment: Span
    line: int | None
    pattern: re.Pattern[str]

    def is_met_by(self, error: Error) -> bool:
        place = innermost(error.location) if isinstance(error, Diagnostic) else None
        text = "\n".join(filter(None, [error.message, error.cause, error.remedy]))
        return self.line in (None, getattr(place, "line", None)) and bool(self.pattern.search(text))


def check_expectations(source: Source, errors: Sequence[Error]) -> list[Error]:
    """The errors that were not expected, and one for each expectation that was not met."""
    unexpected, unmet = list(errors), []
    for expectation in _expectations(source):
        if match := next(filter(expectation.is_met_by, unexpected), None):
            unexpected.remove(match)
        else:
            unmet.append(Diagnostic(expectation.comment, "this expected error was not produced"))
    return [*unexpected, *unmet]


def _expectations(source: Source) -> Iterator[_Expectation]:
    found = [(match, Span(source, *match.span())) for match in _EXPECTATION.finditer(source.text)]
    taken = {comment.line for _, comment in found}
    for match, comment in found:
        is_regex, where, text = match.groups()
        parts = re.split(r"\{\{(.*?)\}\}", text) if is_regex else [text]
        try:
            pattern = re.compile("".join(part if i % 2 else re.escape(part) for i, part in enumerate(parts)))
        except re.error as error:
            raise Diagnostic(comment, "this is not a regular expression", cause=error.msg) from None
        yield _Expectation(comment, _line_meant(comment.line, where, taken), pattern)


def _line_meant(line: int, where: str | None, taken: set[int]) -> int | None:
    if where in ("above", "below"):
        while line in taken:
            line += 1 if where == "below" else -1
        return line
    return None if where == "unknown" else line + int(where or 0)

"""The base of every error that irexplorer raises on purpose."""

import difflib
import re
import traceback
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

_LONGEST_MISSPELLING = 200
"""Comparing two words takes quadratic time."""


class Error(Exception):
    """Something the user can put right: what went wrong, why, and what to do about it."""

    def __init__(self, message: str, *, cause: str | None = None, remedy: str | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.cause = cause
        self.remedy = remedy

    def __str__(self) -> str:
        lines = self.headline()
        if self.cause:
            lines.append(f"  cause:  {self.cause}")
        if self.remedy:
            lines.append(f"  remedy: {self.remedy}")
        return "\n".join(lines)

    def headline(self) -> list[str]:
        """The lines that stand above the cause and the remedy."""
        return [f"error: {self.message}"]

    def _render_traceback_(self) -> list[str]:
        # IPython shows these lines in place of a traceback, which would be about our code and not the user's.
        return str(self).splitlines()


@contextmanager
def own_faults_reported(activity: str) -> Iterator[None]:
    """Turn an exception that nobody meant to raise into an `Error` that says what was going on, and where."""
    try:
        yield
    except Error:
        raise
    except MemoryError as error:
        raise Error(f"memory ran out while {activity}", cause=str(error) or None) from error
    except Exception as error:
        frame = traceback.extract_tb(error.__traceback__)[-1]
        place = f"{Path(frame.filename).name}:{frame.lineno}, in {frame.name}"
        raise Error(
            f"internal error while {activity}",
            cause=f"{type(error).__name__}: {error} ({place})",
            remedy="please report this, with the program; the error's __cause__ has the traceback",
        ) from error


def did_you_mean(word: str, known: Iterable[str]) -> str | None:
    """A remedy that names the known word closest to a misspelt one, if any is close."""
    if len(word) > _LONGEST_MISSPELLING:
        return None
    close = difflib.get_close_matches(word, known, n=1, cutoff=0.75)
    return f"did you mean '{close[0]}'?" if close else None


def fill_holes(message: str, numbers: Sequence[int]) -> str:
    """A program's own message, with its numbers in the places of `{0}`, `{1}` and so on."""
    texts = {f"{{{position}}}": str(number) for position, number in enumerate(numbers)}
    return re.sub(r"\{\d+\}", lambda hole: texts.get(hole[0], hole[0]), message)

"""The grades as a CSV file, a row for each hand-in."""

import csv
import io
import re
from collections.abc import Iterable
from typing import Final

from irexplorer.course.grading.running import Grade
from irexplorer.course.verdict import Outcome

_COLUMNS: Final = ("learner", "lesson", "score", "out_of", "correct", "wrong", "unanswered", "notes", "file")
# A spreadsheet runs a field that starts so. Where commas are decimal points, a semicolon starts a field too.
_FORMULA: Final = re.compile(r"(^|;)(?=[\s\"]*[=+\-@])")


def as_csv(grades: Iterable[Grade]) -> str:
    text = io.StringIO()
    csv.writer(text).writerows([_COLUMNS, *map(_row, grades)])
    return text.getvalue()


def _row(grade: Grade) -> list[str]:
    hand_in = grade.hand_in
    score = [str(len(grade.having(Outcome.CORRECT))), str(len(grade.outcomes))]
    names = [" ".join(grade.having(outcome)) for outcome in (Outcome.CORRECT, Outcome.WRONG, Outcome.BLANK)]
    fields = [
        hand_in.learner,
        " ".join(hand_in.lessons),
        *score,
        *names,
        ", ".join(grade.notes),
        hand_in.file,
    ]
    return [_FORMULA.sub(r"\1'", printable(field)) for field in fields]


def printable(text: str) -> str:
    """A file's name may hold line ends, or bytes that are in no encoding."""
    return "".join(character if character.isprintable() else " " for character in text)

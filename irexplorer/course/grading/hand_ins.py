"""Find the notebooks in a folder, however they are named and nested, with the learner and lesson of each."""

import json
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any, Final

from irexplorer.course.catalogue import all_exercises
from irexplorer.course.grading.unpacking import ARCHIVE, LARGEST_FILE, Opener, entries_in
from irexplorer.errors import Error

# Browsers and mail programs add the second suffix.
_NOTEBOOK: Final = re.compile(r"\.ipynb(\.txt|\.json)?$", re.IGNORECASE)
_OTHER_SUFFIX: Final = re.compile(r"\.(pdf|html?|py|md|txt|docx?|zip|rar|7z|tar|tgz|tar\.gz)$", re.IGNORECASE)
# The teacher's own: a class list, or the grades from an earlier run.
_SHEETS: Final = (".csv", ".xlsx", ".xls", ".ods")
_DOWNLOAD_NAMES: Final = (
    re.compile(r"(.+?)_\d+_assignsubmission_"),  # Moodle
    re.compile(r".*_([^_]+)_attempt_\d{4}-"),  # Blackboard
)
# A file with a date in its name has this form too, so a learner's folder round it counts for more.
_CANVAS_NAME: Final = re.compile(r"(.+?)(?:_late)?_\d{3,}_\d{3,}_", re.IGNORECASE)
_CHECKED_NAME: Final = re.compile(r"\bcheck\(\s*[\"'](\w+)")
_BOUND_NAME: Final = re.compile(r"^(?:(?:def|%%mlir) +(\w+)|(\w+) *=)", re.MULTILINE)


@dataclass(frozen=True)
class HandIn:
    learner: str
    file: str
    lessons: Sequence[str] = ()
    """One, unless the learner has pasted several together."""
    cells: Sequence[str] = ()
    """The code of each cell, which is empty for prose, so that cells count as they do on the screen."""
    fault: str | None = None
    """Why it cannot be graded."""

    @property
    def exercises(self) -> list[str]:
        return [name for name, each in all_exercises().items() if each.lesson in self.lessons]


def find_hand_ins(place: Path) -> list[HandIn]:
    """Those in a folder or a zip file; or one notebook. Other files alone count as an empty hand-in."""
    if not place.exists():
        raise Error(f"there is no folder {place}", remedy="name the folder that holds the notebooks")
    found: list[tuple[PurePosixPath, list[str] | str, str | None]] = []
    others: list[PurePosixPath] = []
    for name, opener in entries_in(place):
        if opener and (_NOTEBOOK.search(name.name) or ARCHIVE.search(name.name)):
            found.append((name, *_read(opener)))
        elif len(name.parts) > 1 or name.suffix.lower() not in _SHEETS:
            others.append(name)
    if not found:
        raise Error(f"there is no notebook in {place}", cause="no file's name ends in .ipynb")
    names = [name for name, *_ in found]
    wrapping = _wrapping([*names, *(name for name in others if len(name.parts) > 1)]) if names[1:] else 0
    hand_ins = [_hand_in(name, wrapping, code, lesson) for name, code, lesson in found]
    for name in others:
        learner = _learner(name, wrapping)
        if all(each.learner != learner for each in hand_ins):
            hand_ins.append(HandIn(learner, str(name), fault="no notebook was handed in"))
    return hand_ins


def _read(opener: Opener) -> tuple[list[str] | str, str | None]:
    """The code of the cells, or else what is wrong with the file; and the lesson that its metadata names."""
    try:
        with opener() as file:
            data = file.read(LARGEST_FILE + 1)
        if not data.strip() or len(data) > LARGEST_FILE:
            return "the file is too large" if data.strip() else "the file is empty", None
        notebook = json.loads(data.decode(json.detect_encoding(data), errors="replace"))
        sheets = notebook.get("worksheets", [notebook])  # Format 3 has these, and `input` for `source`.
        return [_code(cell) for sheet in sheets for cell in sheet["cells"]], _stated_lesson(notebook)
    except Exception:  # A damaged file, or a damaged archive round it, can fail in many ways.
        return "the file is damaged, or is not a notebook", None


def _code(cell: dict[str, Any]) -> str:
    return "".join(cell.get("source", cell.get("input", ""))) if cell.get("cell_type") == "code" else ""


def _stated_lesson(notebook: object) -> str | None:
    match notebook:
        case {"metadata": {"irexplorer": {"lesson": str(lesson)}}}:
            return lesson
    return None


def _hand_in(name: PurePosixPath, wrapping: int, code: list[str] | str, stated: str | None) -> HandIn:
    learner = _learner(name, wrapping)
    named = [lesson for lesson in _all_lessons() if lesson in str(name).lower()]
    if isinstance(code, str):
        return HandIn(learner, str(name), named[:1], fault=code)
    text = "\n".join(code)
    evident = {stated, *_lessons_of(_CHECKED_NAME.findall(text))}
    bound = _lessons_of(["".join(found) for found in _BOUND_NAME.findall(text)])
    likely = named[:1] or [lesson for lesson, _ in Counter(bound).most_common(1)]
    lessons = [lesson for lesson in _all_lessons() if lesson in evident] or likely
    return HandIn(learner, str(name), lessons, code, None if lessons else "it has no exercise of the course")


def _all_lessons() -> list[str]:
    return sorted({each.lesson for each in all_exercises().values()})


def _lessons_of(names: Sequence[str]) -> list[str]:
    return [all_exercises()[name].lesson for name in names if name in all_exercises()]


def _wrapping(names: Sequence[PurePosixPath]) -> int:
    """How many folders all the files share. They are the class's, unless nothing below names a learner."""
    shared = (len(set(parts)) == 1 for parts in zip(*(name.parts[:-1] for name in names), strict=False))
    return [*shared, False].index(False)


def _learner(name: PurePosixPath, wrapping: int) -> str:
    """As the school's system gave it, or else the first part of the path that says more than the lesson."""
    for pattern in _DOWNLOAD_NAMES:
        for part in name.parts:
            if found := pattern.match(part):
                return found[1]
    parts = [*name.parts[wrapping:], *reversed(name.parts[:wrapping])]
    return next(filter(None, map(_name_in, parts)), name.name)


def _name_in(part: str) -> str:
    if found := _CANVAS_NAME.match(part):
        return found[1]
    part = _OTHER_SUFFIX.sub("", _NOTEBOOK.sub("", part))
    noise = "|".join([*_all_lessons(), r"-Copy\d+$", r"\(\d+\)$", "^Copy of ", "^notebooks$"])
    return re.sub(noise, "", part, flags=re.IGNORECASE).strip(" _-")

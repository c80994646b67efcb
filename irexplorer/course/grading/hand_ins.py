"""Find the notebooks in a folder, however they are named and nested, with the learner and lesson of each."""

import json
import re
import zipfile
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Any, Final

from irexplorer.course.catalogue import all_exercises
from irexplorer.errors import Error

_LARGEST_NOTEBOOK: Final = 200 << 20
# Browsers and mail programs add the second suffix.
_NOTEBOOK: Final = re.compile(r"\.ipynb(\.txt|\.json)?$", re.IGNORECASE)
_ARCHIVE: Final = re.compile(r"\.zip$", re.IGNORECASE)
_DOWNLOAD_NAMES: Final = (
    re.compile(r"(.+?)_\d+_assignsubmission_"),  # Moodle
    re.compile(r".*_([^_]+)_attempt_\d{4}-"),  # Blackboard
    re.compile(r"(.+?)(?:_late)?_\d{3,}_\d{3,}_", re.IGNORECASE),  # Canvas
)
_CHECKED_NAME: Final = re.compile(r"\bcheck\(\s*[\"'](\w+)")
_BOUND_NAME: Final = re.compile(r"^(?:(?:def|%%mlir) +(\w+)|(\w+) *=)", re.MULTILINE)

_Opener = Callable[[], IO[bytes]]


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
    """Those in a folder or a zip file; or one notebook. A folder that holds none counts as an empty one."""
    if not place.exists():
        raise Error(f"there is no folder {place}", remedy="name the folder that holds the notebooks")
    root, paths = (place, sorted(place.rglob("*"))) if place.is_dir() else (place.parent, [place])
    found: list[tuple[PurePosixPath, list[str] | str, str | None]] = []
    for path in paths:
        name = PurePosixPath(path.relative_to(root).as_posix())
        if path.is_file() and not _is_litter(name):
            found += [(each, *_read(opener)) for each, opener in _notebooks_in(path, name)]
    if not found:
        raise Error(f"there is no notebook in {place}", cause="no file's name ends in .ipynb")
    wrapping = _wrapping([name for name, *_ in found])
    hand_ins = [_hand_in(name, wrapping, code, lesson) for name, code, lesson in found]
    folders = [PurePosixPath(path.name) for path in paths if path.parent == place and path.is_dir()]
    return hand_ins + [
        HandIn(_learner(folder, 0), str(folder), fault="the folder holds no notebook")
        for folder in folders
        if not _is_litter(folder) and not any(name.is_relative_to(folder) for name, *_ in found)
    ]


def _is_litter(name: PurePosixPath) -> bool:
    """Such as `.ipynb_checkpoints`, and what macOS adds to a zip file."""
    return any(part.startswith(".") or part in ("__MACOSX", "__pycache__") for part in name.parts)


def _notebooks_in(path: Path, name: PurePosixPath) -> Iterator[tuple[PurePosixPath, _Opener]]:
    if _NOTEBOOK.search(path.name):
        yield name, lambda: path.open("rb")
    elif _ARCHIVE.search(path.name):
        try:
            archive = zipfile.ZipFile(path)
        except (OSError, zipfile.BadZipFile):
            yield name, lambda: path.open("rb")  # It will be reported as damaged.
            return
        with archive:
            for member in sorted(archive.namelist()):
                if _NOTEBOOK.search(member) and not _is_litter(inner := name / member.lstrip("/")):
                    yield inner, partial(archive.open, member)


def _read(opener: _Opener) -> tuple[list[str] | str, str | None]:
    """The code of the cells, or else what is wrong with the file; and the lesson that its metadata names."""
    try:
        with opener() as file:
            data = file.read(_LARGEST_NOTEBOOK + 1)
        if not data.strip() or len(data) > _LARGEST_NOTEBOOK:
            return "the file is too large" if data.strip() else "the file is empty", None
        notebook = json.loads(data.decode(json.detect_encoding(data), errors="replace"))
        return [_code(cell) for cell in notebook["cells"]], _stated_lesson(notebook)
    except Exception:  # A damaged file, or a damaged archive round it, can fail in many ways.
        return "the file is damaged, or is not a notebook", None


def _code(cell: dict[str, Any]) -> str:
    return "".join(cell.get("source", "")) if cell.get("cell_type") == "code" else ""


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
    return [*shared, False].index(False) if len(names) > 1 else 0


def _learner(name: PurePosixPath, wrapping: int) -> str:
    """The first part of the path that says more than which lesson it is."""
    parts = [*name.parts[wrapping:], *reversed(name.parts[:wrapping])]
    return next(filter(None, map(_name_in, parts)), name.name)


def _name_in(part: str) -> str:
    for pattern in _DOWNLOAD_NAMES:
        if found := pattern.match(part):
            return found[1]
    part = _ARCHIVE.sub("", _NOTEBOOK.sub("", part))
    noise = "|".join([*_all_lessons(), r"-Copy\d+$", r"\(\d+\)$", "^Copy of ", "^notebooks$"])
    return re.sub(noise, "", part, flags=re.IGNORECASE).strip(" _-")

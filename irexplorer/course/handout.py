"""Copy the lessons to a folder where a learner can work on them.

A record in the folder holds a digest of each lesson as it was handed out. Only a file that still has that
digest is ever replaced, so losing the record can cost an update, but never any work.
"""

import hashlib
import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Final

from irexplorer.api.storage.files import replacing
from irexplorer.errors import Error

RECORD: Final = ".irexplorer-lessons.json"
_RECORD_VERSION: Final = 1
# Where a wheel has them, and where a checkout does.
_SOURCES: Final = (Path(__file__).parent / "lessons", Path(__file__).parents[2] / "notebooks")


@dataclass
class Handout:
    """What became of the lessons, by file name. Those with nothing new in them are not listed."""

    copied: list[str] = field(default_factory=list)
    updated: list[str] = field(default_factory=list)
    kept: list[str] = field(default_factory=list)
    """The learner has changed these, so their newer versions were held back."""


def lesson_files() -> list[Path]:
    """The lessons of this installation, in order."""
    for source in _SOURCES:
        if found := sorted(source.glob("[0-9][0-9]_*.ipynb")):
            return found
    raise Error("this installation has no lessons", remedy="install irexplorer again")


def hand_out(lessons: list[Path], folder: Path) -> Handout:
    """Copy what is missing, and update what the learner has not touched."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        return _copy(lessons, folder)
    except (OSError, Error) as error:
        raise Error(
            f"cannot copy the lessons to {folder}",
            cause=_reason(error),
            remedy="name a folder that you can write to, as in irx lab --lessons=FOLDER",
        ) from None


def _reason(error: OSError | Error) -> str | None:
    if isinstance(error, FileExistsError):
        return "that is a file"
    return error.strerror if isinstance(error, OSError) else error.cause


def _copy(lessons: list[Path], folder: Path) -> Handout:
    handout, before = Handout(), _read_record(folder)
    record = dict(before)
    for lesson in lessons:
        name, copy, newest = lesson.name, folder / lesson.name, _digest(lesson)
        if copy.resolve() == lesson.resolve():  # An author is working on the originals.
            continue
        if not (copy.exists() or copy.is_symlink()):
            _write(copy, lesson.read_bytes())
            handout.copied.append(name)
        elif newest not in (before.get(name), present := _digest(copy)):
            if copy.is_symlink() or present is None or present != before.get(name):
                handout.kept.append(name)
                continue
            _write(copy, lesson.read_bytes())
            handout.updated.append(name)
        record[name] = newest
    if record != before:
        _write(folder / RECORD, json.dumps({"version": _RECORD_VERSION, "lessons": record}).encode())
    return handout


def _read_record(folder: Path) -> dict[str, str | None]:
    try:
        record = json.loads((folder / RECORD).read_bytes())
        return dict(record["lessons"]) if record["version"] == _RECORD_VERSION else {}
    except (OSError, ValueError, LookupError, TypeError):
        return {}


def _digest(path: Path) -> str | None:
    return hashlib.sha256(path.read_bytes()).hexdigest() if path.is_file() else None


def _write(path: Path, content: bytes) -> None:
    """Whole or not at all, since half a lesson would pass for a learner's work."""
    with replacing(path) as file:
        file.write(content)

"""List what a class has handed in, looking into zip files as into folders."""

import io
import re
import unicodedata
import zipfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Final

LARGEST_FILE: Final = 200 << 20
ARCHIVE: Final = re.compile(r"\.zip$", re.IGNORECASE)
# A school's download holds each learner's zip file, which may hold yet another.
_DEEPEST_ARCHIVE: Final = 4
_NAME_IS_UTF8: Final = 0x800
_LITTER: Final = ("__macosx", "__pycache__", "thumbs.db", "desktop.ini")

Opener = Callable[[], IO[bytes]]
Entry = tuple[PurePosixPath, Opener | None]
"""A file, which can be opened until the next entry is asked for; or an empty folder."""


def entries_in(place: Path) -> Iterator[Entry]:
    """A zip file that cannot be opened is listed as a file."""
    root, paths = (place, sorted(place.rglob("*"))) if place.is_dir() else (place.parent, [place])
    parents = {path.parent for path in paths}
    for path in paths:
        name = _tidy(path.relative_to(root).as_posix())
        if path.is_file():
            yield from _unpacked(name, partial(_open, path), _DEEPEST_ARCHIVE)
        elif path not in parents and not _is_litter(name):
            yield name, None


def _open(path: Path) -> IO[bytes]:
    return path.open("rb")


def _unpacked(name: PurePosixPath, opener: Opener, depth: int) -> Iterator[Entry]:
    if _is_litter(name):
        return
    if depth and ARCHIVE.search(name.name):
        # A damaged archive can fail in many ways.
        with suppress(Exception), opener() as file:
            # A member of another archive is inflated again for each step backwards.
            whole = io.BytesIO(file.read(LARGEST_FILE)) if isinstance(file, zipfile.ZipExtFile) else file
            with zipfile.ZipFile(whole) as archive:
                members = {_name_of(each): each for each in archive.infolist() if not each.is_dir()}
                for inner in sorted(members):
                    yield from _unpacked(name / inner, partial(archive.open, members[inner]), depth - 1)
                if not members:
                    yield name, None
                return
    yield name, opener


def _name_of(member: zipfile.ZipInfo) -> PurePosixPath:
    name = member.filename
    if not member.flag_bits & _NAME_IS_UTF8:
        with suppress(UnicodeError):  # macOS writes UTF-8 without saying so.
            name = name.encode("cp437").decode()
    return _tidy(name.replace("\\", "/").lstrip("/"))


def _tidy(name: str) -> PurePosixPath:
    """macOS stores an accent apart from its letter, and such a name would match none on the class list."""
    return PurePosixPath(unicodedata.normalize("NFC", name))


def _is_litter(name: PurePosixPath) -> bool:
    """Such as `.ipynb_checkpoints`, and what macOS adds to a zip file."""
    return any(part.startswith(".") or part.lower() in _LITTER for part in name.parts)

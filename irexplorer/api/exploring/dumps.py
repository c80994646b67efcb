"""Telling a dump from a program, and opening one."""

from __future__ import annotations

import os
import zlib
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Final, NoReturn

from irexplorer.api import progress
from irexplorer.api.exploring.bisectable import Bisectable
from irexplorer.api.exploring.displays import register_displays
from irexplorer.api.storage import files
from irexplorer.errors import Error, own_faults_reported
from irexplorer.trace.dumps.chunks import HEADER
from irexplorer.trace.dumps.files import tree_files, unpacked
from irexplorer.trace.dumps.steps import Dump

_LONGEST_LINE: Final = 4096
_BLOCKS_SEARCHED: Final = 1024
"""Megabytes of a build's log may come before the first header."""


class OpenedDump(Dump, Bisectable):
    """Every step that a compiler printed, by index or by pass name. `skipped` says what was left out."""

    def why(self, *ops: object, step: int | str = 0) -> NoReturn:
        """A dump shows what each pass did, and never what it declined to do."""
        raise Error(
            "a dump does not hold the reasons of the compiler that printed it",
            remedy="ask ix.trace(dump[0].text).why(...) for ours",
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the explorer, as `.html` that works offline."""
        from irexplorer.views.page import page_html

        file = files.output_path(path, "a dump", (".html", ".htm"))
        with own_faults_reported(f"saving {file}"), progress.shown():
            page = page_html(self, file.stem).encode(errors="replace")
        with files.replacing(file) as output:
            output.write(page)


def open_dump(path: object) -> OpenedDump:
    if not isinstance(path, str | os.PathLike) or "\n" in (name := os.fsdecode(path)) or "\0" in name:
        given = "text" if isinstance(path, str) else f"a value of type {type(path).__name__}"
        raise Error(f"cannot open a dump from {given}", remedy="give the name of its file or folder")
    register_displays()
    with own_faults_reported(f"opening {name}"):
        return OpenedDump(Path(name))


def names_dump(source: object) -> bool:
    """Whether a source is the path of a dump. A `.mlir` file with one header is a program."""
    if not isinstance(source, os.PathLike) or files.names_model(source):
        return False
    path, headers, tail = Path(os.fsdecode(source)), 0, b""
    with suppress(OSError, ValueError, EOFError, zlib.error):
        if path.is_dir():
            return bool(tree_files(path))
        # Reading from a pipe would take bytes that the real reader needs.
        for block in islice(unpacked(path), _BLOCKS_SEARCHED) if path.is_file() else ():
            lines, _, tail = (tail[-_LONGEST_LINE:] + block).rpartition(b"\n")
            headers += len(HEADER.findall(lines))
            if headers > 1:
                return True
    return headers == 1 and path.suffix != ".mlir"

"""Opening a saved file. Its contents say what it is; its name does not matter."""

from __future__ import annotations

import os
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Final

from irexplorer.api.program import Program, load_program
from irexplorer.api.storage import files, saved_programs
from irexplorer.errors import Error

if TYPE_CHECKING:
    from irexplorer.api.exploring.tracing import ProgramTrace

_SUFFIXES: Final = (files.PROGRAM_SUFFIX, files.TRACE_SUFFIX)


def load_file(path: object) -> Program | ProgramTrace:
    """Whichever the file holds."""
    with _opened(path) as archive:
        is_trace = archive.manifest["format"] == files.TRACE_FORMAT
    return load_trace(path) if is_trace else load_saved_program(path)


def load_saved_program(path: object) -> Program:
    with _opened(path) as archive:
        if archive.manifest["format"] != files.PROGRAM_FORMAT:
            raise files.Refused(f"{archive.path} is a saved trace", remedy="open it with irx explore")
        compiled = saved_programs.read(archive)
    saved_programs.check_machine(compiled, archive.path)
    return load_program(compiled)


def load_trace(path: object) -> ProgramTrace:
    from irexplorer.api.exploring.tracing import ProgramTrace

    with _opened(path) as archive:
        if archive.manifest["format"] != files.TRACE_FORMAT:
            raise files.Refused(
                f"{archive.path} is a saved program, which has no steps to show",
                remedy="explore its source, or run it with ix.load or irx run",
            )
        return ProgramTrace.from_archive(archive)


def names_saved_file(source: object) -> bool:
    """Whether a source is the path of a saved program or trace, and not something to compile."""
    if isinstance(source, str):
        return source.lower().endswith(_SUFFIXES) and "\n" not in source
    if not isinstance(source, os.PathLike):
        return False
    path = Path(os.fsdecode(source))
    return path.suffix.lower() in _SUFFIXES or (not files.names_model(path) and files.is_archive(path))


def _opened(path: object) -> AbstractContextManager[files.Archive]:
    if not isinstance(path, str | os.PathLike):
        raise Error(
            f"cannot load from a value of type {type(path).__name__}", remedy="give the name of a file"
        )
    return files.open_archive(Path(os.fsdecode(path)), (files.PROGRAM_FORMAT, files.TRACE_FORMAT))

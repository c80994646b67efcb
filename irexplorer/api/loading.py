"""Opening a saved file, whatever it holds."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Final

from irexplorer.api import files, tracing
from irexplorer.errors import Error

_READERS: Final[Mapping[str, Callable[[files.Archive], tracing.ProgramTrace]]] = {
    tracing.TRACE_FORMAT: tracing.ProgramTrace.from_archive,
}


def load_file(path: object) -> tracing.ProgramTrace:
    """The file's contents say what it is; its name does not matter."""
    if not isinstance(path, str | os.PathLike):
        raise Error(
            f"cannot load from a value of type {type(path).__name__}", remedy="give the name of a file"
        )
    with files.open_archive(Path(os.fsdecode(path)), _READERS) as archive:
        return _READERS[archive.manifest["format"]](archive)


def names_saved_trace(source: object) -> bool:
    """Whether a source is the path of a saved trace, and not a program."""
    if isinstance(source, str):
        return source.lower().endswith(tracing.TRACE_SUFFIX) and "\n" not in source
    if not isinstance(source, os.PathLike):
        return False
    path = Path(os.fsdecode(source))
    return path.suffix.lower() == tracing.TRACE_SUFFIX or files.is_archive(path)

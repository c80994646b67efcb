"""The bytes of a dump as UTF-8, to be read at any offset: from a file, a gzipped file or a tree of files."""

from __future__ import annotations

import codecs
import gzip
import os
import re
import tempfile
import threading
import weakref
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Final, NamedTuple

from irexplorer import limits
from irexplorer.errors import Error

_BLOCK: Final = 1 << 22
_GZIP_MAGIC: Final = b"\x1f\x8b"
_UTF16_MARKS: Final = codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE
# `3_0_cse.mlir` is the first dump of an op after the fourth of the op around it.
_TREE_FILE: Final = re.compile(r"((?:[0-9]{1,9}_)+).*\.mlir(?:\.gz)?")


class Section(NamedTuple):
    """The stretch of the bytes that came from one file."""

    name: str
    start: int
    stop: int


class DumpFile:
    """A plain file is read in place. Anything else is first unpacked to a temporary file."""

    def __init__(self, path: Path) -> None:
        self.name = str(path)
        self.notes: list[str] = []
        self._lock = threading.Lock()
        try:
            if path.is_file() and not _head(path).startswith((_GZIP_MAGIC, *_UTF16_MARKS)):
                self._file: IO[bytes] = path.open("rb", buffering=0)
                weakref.finalize(self, self._file.close)
                self.sections = [Section(path.name, 0, self._file.seek(0, os.SEEK_END))]
            else:
                self._file = tempfile.TemporaryFile()  # noqa: SIM115  (it lives as long as the trace)
                weakref.finalize(self, self._file.close)
                self.sections = list(map(self._unpack, tree_files(path) if path.is_dir() else [path]))
        except OSError as error:
            raise Error(f"cannot read {error.filename or path}", cause=error.strerror) from None

    def read(self, start: int, stop: int) -> bytes:
        with self._lock:
            self._file.seek(start)
            return self._file.read(stop - start)

    def blocks(self, section: Section) -> Iterator[bytes]:
        for start in range(section.start, section.stop, _BLOCK):
            yield self.read(start, min(start + _BLOCK, section.stop))

    def _unpack(self, path: Path) -> Section:
        start = self._file.tell()
        try:
            for block in unpacked(path):
                self._file.write(block)
                if self._file.tell() > limits.FILE_BYTES:
                    raise Error(
                        f"{self.name} is too large to unpack: the limit is {limits.FILE_BYTES >> 30} GiB",
                        remedy="save it as one plain UTF-8 file, which is read in place",
                    )
        except (EOFError, zlib.error, gzip.BadGzipFile):
            self.notes.append(f"{path.name} is cut off or damaged, and was unpacked as far as it goes.")
        return Section(path.name, start, self._file.tell())


def unpacked(path: Path) -> Iterator[bytes]:
    """The file's text as UTF-8, in small blocks, so that little is lost where it is damaged."""
    with path.open("rb") as raw:
        file = gzip.GzipFile(fileobj=raw) if raw.peek(2).startswith(_GZIP_MAGIC) else raw
        blocks = iter(lambda: file.read1(1 << 16), b"")
        first = next(blocks, b"")
        if not first.startswith(_UTF16_MARKS):
            yield first
            yield from blocks
            return
        decoder = codecs.getincrementaldecoder("utf-16")(errors="replace")
        yield decoder.decode(first).encode()
        yield from (decoder.decode(block).encode() for block in blocks)


def tree_files(folder: Path) -> list[Path]:
    """Those that `--mlir-print-ir-tree-dir` wrote, in the order in which their passes ran."""
    numbered = [
        ([int(count) for count in match[1].split("_")[:-1]], path)
        for path in folder.rglob("*")
        if (match := _TREE_FILE.fullmatch(path.name)) and path.is_file()
    ]
    return [path for _, path in sorted(numbered)]


def _head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(2)

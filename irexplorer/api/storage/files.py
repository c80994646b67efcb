"""The files that irexplorer writes: ZIP archives whose manifest says what they hold, and in which version."""

from __future__ import annotations

import io
import json
import os
import zipfile
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO, Final

from irexplorer import limits, weights
from irexplorer.errors import Error

PROGRAM_FORMAT: Final = "irexplorer.program"
PROGRAM_SUFFIX: Final = ".irx"
TRACE_FORMAT: Final = "irexplorer.trace"
TRACE_SUFFIX: Final = ".irxtrace"
DRAFT_NAMES: Final = ".irx-*.tmp"
ARCHIVE_MAGIC: Final = b"PK\x03\x04"
_MANIFEST: Final = "manifest.json"
_LONGEST_CAUSE: Final = 200
_CHUNK_BYTES: Final = 1 << 24
_PIECE_BYTES: Final = 1 << 20


def output_path(path: object, what: str, suffixes: Collection[str]) -> Path:
    """The place for a file, checked before the work of making it."""
    if not isinstance(path, str | os.PathLike) or Path(path).suffix.lower() not in suffixes:
        choices = " or ".join(suffix for suffix in suffixes if suffix != ".htm")
        raise Error(f"cannot save {what} as {str(path)!r}", remedy=f"give a file name that ends in {choices}")
    if not Path(path).parent.is_dir():
        raise Error(f"cannot write {path}", cause=f"there is no folder {Path(path).parent}")
    return Path(path)


def names_model(source: object) -> bool:
    """Whether a source is the path of another framework's model."""
    return isinstance(source, os.PathLike) and os.fsdecode(source).lower().endswith((".onnx", ".pt2"))


def check_readable(path: Path) -> None:
    """For a file that another library will read, whose own errors might not name it."""
    try:
        path.open("rb").close()
    except (OSError, ValueError):
        read_bytes(path)


def read_bytes(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            size = os.fstat(file.fileno()).st_size
            check_size(size, str(path))
            return file.read() if size else read_stream(file, str(path))
    except (OSError, ValueError) as error:
        raise Error(f"cannot read {path}", cause=_reason(error)) from None


def read_stream(file: BinaryIO, name: str) -> bytes:
    """All of a pipe or a device, which does not say how much that is, and may never end."""
    data = io.BytesIO()
    while chunk := file.read(_CHUNK_BYTES):
        data.write(chunk)
        check_size(data.tell(), name)
    return data.getvalue()


def check_size(size: int, name: str) -> None:
    if size > limits.FILE_BYTES:
        raise Error(
            f"{name} is too large: the limit is {limits.FILE_BYTES >> 30} GiB",
            remedy="pass the weights to the program as arguments, and not as constants",
        )


@contextmanager
def replacing(path: Path, mode: int = 0o666) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` once it is whole. Until then, any old file stays as it is."""
    try:
        target = Path(os.path.realpath(path))
        draft = target.with_name(DRAFT_NAMES.replace("*", os.urandom(6).hex()))
        try:
            with open(draft, "xb", opener=partial(os.open, mode=mode)) as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            draft.replace(target)
        finally:
            with suppress(OSError):
                draft.unlink()
    except (OSError, ValueError) as error:
        raise Error(f"cannot write {path}", cause=_reason(error)) from None


def write_archive(
    path: Path,
    manifest: Mapping[str, Any],
    documents: Mapping[str, Any],
    blobs: Mapping[str, memoryview | Callable[[], weights.Bytes]],
    mode: int = 0o666,
) -> None:
    """Documents are written as JSON, and compressed. Blobs are mostly weights, which would not shrink."""
    with replacing(path, mode) as file, zipfile.ZipFile(file, "w") as archive:
        for name, document in {_MANIFEST: manifest, **documents}.items():
            text = json.dumps(document, separators=(",", ":"))
            archive.writestr(name, text, zipfile.ZIP_DEFLATED, compresslevel=1)
        for name, data in blobs.items():
            archive.writestr(name, data().data if callable(data) else data)


@dataclass(frozen=True)
class Archive:
    path: Path
    manifest: Mapping[str, Any]
    members: zipfile.ZipFile
    status: os.stat_result
    """Of the file that is open, whatever its name has come to mean since."""

    def check_version(self, newest: int) -> None:
        version = self.manifest["version"]
        if type(version) is not int or version < 1:
            raise ValueError(f"its version is {version!r}")
        if version > newest:
            raise too_new(
                self.path, f"its format has version {version}, and this release reads up to version {newest}"
            )

    def document(self, name: str) -> Any:
        return json.loads(self.members.read(name))

    def aligned(self, name: str) -> weights.Bytes:
        """A member, read into the memory where kernels will use it. Mapped, it could change under them."""
        size = self.members.getinfo(name).file_size
        if size > self.status.st_size:
            raise ValueError("a constant is larger than the file")
        array = weights.aligned_bytes(size)
        with self.members.open(name) as member:
            for start in range(0, size + 1, _PIECE_BYTES):
                array.data[start : start + _PIECE_BYTES] = member.read(_PIECE_BYTES)
        array.flags.writeable = False
        return array


class Refused(Error):
    """The file is not one to read, though it may well be sound."""


def is_archive(path: Path) -> bool:
    with suppress(OSError, ValueError):
        # Reading from a pipe would take bytes that the real reader needs.
        if path.is_file():
            with path.open("rb") as file:
                return file.read(len(ARCHIVE_MAGIC)) == ARCHIVE_MAGIC
    return False


@contextmanager
def open_archive(path: Path, formats: Collection[str]) -> Iterator[Archive]:
    """A file in one of `formats`. Whatever goes wrong while it is open is reported as damage to the file."""
    try:
        file = path.open("rb")
    except (OSError, ValueError) as error:
        raise Error(f"cannot read {path}", cause=_reason(error)) from None
    with file, _damage_reported(path):
        if not ARCHIVE_MAGIC.startswith(file.read(len(ARCHIVE_MAGIC))):
            raise _foreign(path)
        with zipfile.ZipFile(file) as members:
            if _MANIFEST not in members.namelist():
                raise _foreign(path)
            manifest = json.loads(members.read(_MANIFEST))
            name = manifest.get("format") if isinstance(manifest, dict) else None
            if not isinstance(name, str) or not name.startswith("irexplorer."):
                raise _foreign(path)
            if name not in formats:
                raise too_new(path, f"this release does not know the format {name[:_LONGEST_CAUSE]!r}")
            yield Archive(path, manifest, members, os.fstat(file.fileno()))


@contextmanager
def _damage_reported(path: Path) -> Iterator[None]:
    try:
        yield
    except Refused:
        raise
    except MemoryError:
        raise Error(f"memory ran out while reading {path}") from None
    except Exception as error:
        cause = error.message if isinstance(error, Error) else f"{type(error).__name__}: {error}"
        if isinstance(error, zipfile.BadZipFile):
            cause = "it is cut short, or some of its bytes have changed"
        raise Error(
            f"{path} is damaged", cause=cause[:_LONGEST_CAUSE], remedy="copy it again, or save it again"
        ) from error


def too_new(path: Path, cause: str) -> Error:
    return Refused(f"{path} was saved by a newer irexplorer", cause=cause, remedy="upgrade irexplorer")


def _foreign(path: Path) -> Error:
    return Refused(
        f"{path} is not a file that irexplorer saved",
        remedy="ix.load reads what program.save and trace.save write; MLIR goes to ix.compile or ix.trace",
    )


def _reason(error: Exception) -> str:
    return getattr(error, "strerror", None) or str(error)

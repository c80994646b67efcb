"""The files that irexplorer writes: ZIP archives whose manifest says what they hold, and in which version."""

from __future__ import annotations

import json
import os
import secrets
import zipfile
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO, Final

from irexplorer.errors import Error

ARCHIVE_MAGIC: Final = b"PK\x03\x04"
_MANIFEST: Final = "manifest.json"
_LONGEST_CAUSE: Final = 200


def output_path(path: object, what: str, suffixes: Collection[str]) -> Path:
    """The place for a file, checked before the work of making it."""
    if not isinstance(path, str | os.PathLike) or Path(path).suffix.lower() not in suffixes:
        choices = " or ".join(suffix for suffix in suffixes if suffix != ".htm")
        raise Error(f"cannot save {what} as {str(path)!r}", remedy=f"give a file name that ends in {choices}")
    if not Path(path).parent.is_dir():
        raise Error(f"cannot write {path}", cause=f"there is no folder {Path(path).parent}")
    return Path(path)


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` once it is whole. Until then, any old file stays as it is."""
    try:
        target = Path(os.path.realpath(path))
        draft = target.with_name(f".irx-{secrets.token_hex(6)}.tmp")
        try:
            with draft.open("xb") as file:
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
    path: Path, manifest: Mapping[str, Any], documents: Mapping[str, Any], blobs: Mapping[str, memoryview]
) -> None:
    """Documents are written as JSON, and compressed. Blobs are mostly weights, which would not shrink."""
    with replacing(path) as file, zipfile.ZipFile(file, "w") as archive:
        for name, document in {_MANIFEST: manifest, **documents}.items():
            text = json.dumps(document, separators=(",", ":"))
            archive.writestr(name, text, zipfile.ZIP_DEFLATED, compresslevel=1)
        for name, data in blobs.items():
            archive.writestr(name, data)


@dataclass(frozen=True)
class Archive:
    path: Path
    manifest: Mapping[str, Any]
    members: zipfile.ZipFile

    def check_version(self, newest: int) -> None:
        version = self.manifest["version"]
        if type(version) is not int or version < 1:
            raise ValueError(f"its version is {version!r}")
        if version > newest:
            raise _Refused(
                f"{self.path} was saved by a newer irexplorer",
                cause=f"its format has version {version}, and this release reads up to version {newest}",
                remedy="upgrade irexplorer",
            )

    def document(self, name: str) -> Any:
        return json.loads(self.members.read(name))


class _Refused(Error):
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
                cause = f"this release does not know the format {name[:_LONGEST_CAUSE]!r}"
                raise _Refused(
                    f"{path} was saved by a newer irexplorer", cause=cause, remedy="upgrade irexplorer"
                )
            yield Archive(path, manifest, members)


@contextmanager
def _damage_reported(path: Path) -> Iterator[None]:
    try:
        yield
    except _Refused:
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


def _foreign(path: Path) -> Error:
    return _Refused(
        f"{path} is not a file that irexplorer saved",
        remedy='ix.load reads what trace.save("t.irxtrace") writes; MLIR goes to ix.trace',
    )


def _reason(error: Exception) -> str:
    return getattr(error, "strerror", None) or str(error)

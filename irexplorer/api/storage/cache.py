"""Compiled programs, kept on disk from one process to the next.

An entry is a saved program without its weights, named by the digest of all else that went into it.
There are no locks: an entry takes its name only when it is whole, any two with one name are alike, and one
that vanishes is merely a miss.
Entries are machine code, so they are read only from a folder and a file that nobody else can write.
"""

from __future__ import annotations

import hashlib
import os
import stat
import sys
import time
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Final

import llvmlite
import numpy as np

from irexplorer.api.options import Options
from irexplorer.api.storage import files, own_code, saved_programs
from irexplorer.api.storage.saved_programs import Compiled
from irexplorer.errors import Error
from irexplorer.runtime.cpu import describe_cpu

DEFAULT_MEGABYTES: Final = 2000
_ENTRY_NAMES: Final = "[0-9a-f]" * 64 + files.PROGRAM_SUFFIX
_RUNTIME_FORMAT: Final = "irexplorer.runtime"
_ABANDONED_SECONDS: Final = 3600

_warned_about: set[Path] = set()


def key_of(source: Iterable[str | bytes], options: Options) -> str | None:
    """The name of a compilation. None if the compiler in this process cannot be named.

    The GPUs are not part of it, since only the compiled program tells whether it looks for any. An entry
    lists those that it was compiled beside.
    """
    if (compiler := own_code.digest()) is None:
        return None
    libraries = [sys.version, llvmlite.__version__, np.__version__, _installation("ml_dtypes")]
    # A module may name its own targets, and what they leave unsaid is this machine's.
    setting = [compiler, libraries, options.as_json(), describe_cpu()]
    key = hashlib.sha256()
    for part in [repr(setting), *source]:
        data = part.encode(errors="surrogatepass") if isinstance(part, str) else part
        key.update(b"%d:" % len(data))
        key.update(data)
    return key.hexdigest()


@dataclass(frozen=True)
class Cache:
    """A folder of entries, which together take at most `capacity` bytes."""

    folder: Path
    capacity: int

    @staticmethod
    def configured() -> Cache:
        """As the environment says."""
        import platformdirs

        folder = os.environ.get("IRX_CACHE_DIR") or platformdirs.user_cache_dir("irexplorer", appauthor=False)
        megabytes = os.environ.get("IRX_CACHE_MEGABYTES", "").strip() or str(DEFAULT_MEGABYTES)
        if not megabytes.isdecimal():
            raise Error(
                f"IRX_CACHE_MEGABYTES cannot be {megabytes!r}",
                remedy="give a whole number, or 0 to turn the cache off",
            )
        return Cache(Path(os.path.expanduser(folder)), int(megabytes) * 10**6)  # noqa: PTH111  (never raises)

    @staticmethod
    def usable() -> Cache | None:
        """The configured cache, with its folder made. None if it is turned off, or not to be trusted."""
        cache = Cache.configured()
        if not cache.capacity:
            return None
        if problem := cache._prepare():
            cache._warn(f"is not used: {problem}")
            return None
        return cache

    def find(self, key: str) -> Compiled | None:
        """None for an entry that is missing, damaged or out of date. `keep` then replaces it."""
        with suppress(Error), files.open_archive(self._entry(key), [files.PROGRAM_FORMAT]) as archive:
            if _exposure(archive.status) is None:
                compiled = saved_programs.read(archive)
                if archive.manifest["cache"] == _circumstances(key, compiled):
                    _mark_used(archive.path)
                    return compiled
        return None

    def keep(self, key: str, compiled: Compiled) -> None:
        """Add an entry, unless it would crowd out most others. Failing to is no reason to stop."""
        size = len(compiled.image.host_code) + sum(array.nbytes for array in compiled.image.rodata)
        if size <= self.capacity // 2:
            with self._adding(size):
                saved_programs.write(
                    compiled, self._entry(key), {"cache": _circumstances(key, compiled)}, 0o600
                )

    def runtime_code(self, identity: str, make: Callable[[], bytes]) -> bytes:
        """The machine code of the runtime's own functions, which would otherwise take half of a fresh hit."""
        if (key := key_of(["runtime", identity], Options())) is None:
            return make()
        with suppress(Error), files.open_archive(self._entry(key), [_RUNTIME_FORMAT]) as archive:
            if _exposure(archive.status) is None and archive.manifest["key"] == key:
                _mark_used(archive.path)
                return archive.members.read("runtime.o")
        code, manifest = make(), {"format": _RUNTIME_FORMAT, "key": key}
        with self._adding(len(code)):
            files.write_archive(self._entry(key), manifest, {}, {"runtime.o": memoryview(code)}, 0o600)
        return code

    def describe(self) -> str:
        if not self.capacity:
            return "turned off by IRX_CACHE_MEGABYTES=0"
        if problem := self._prepare():
            return f"{self.folder} is not used: {problem}"
        held = sum(status.st_size for _, status in self._files(_ENTRY_NAMES))
        return f"{self.folder} holds {held / 10**6:,.1f} of {self.capacity // 10**6:,} MB"

    def _prepare(self) -> str | None:
        """Make the folder, and say what is wrong with it, if anything is."""
        try:
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            return _exposure(self.folder.stat())
        except OSError as error:
            return error.strerror or str(error)

    def _entry(self, key: str) -> Path:
        return self.folder / f"{key}{files.PROGRAM_SUFFIX}"

    @contextmanager
    def _adding(self, size: int) -> Iterator[None]:
        self._shrink_to(self.capacity - size)
        try:
            yield
        except Error as error:
            self._warn(f"cannot be written: {error.cause}")
        self._shrink_to(self.capacity)  # Other processes may have written meanwhile.

    def _shrink_to(self, limit: int) -> None:
        """Remove the drafts of killed processes, and the entries that have gone unused for longest."""
        abandoned = time.time() - _ABANDONED_SECONDS
        unwanted = [path for path, status in self._files(files.DRAFT_NAMES) if status.st_mtime < abandoned]
        held = 0
        for path, status in sorted(self._files(_ENTRY_NAMES), key=lambda each: -each[1].st_mtime_ns):
            held += status.st_size
            if held > limit:
                unwanted.append(path)
        for path in unwanted:
            with suppress(OSError):
                path.unlink()

    def _files(self, pattern: str) -> list[tuple[Path, os.stat_result]]:
        """Only those with our names: the user may have chosen a folder that holds other things."""
        found = []
        with suppress(OSError):
            for path in self.folder.glob(pattern):
                with suppress(OSError):
                    found.append((path, path.lstat()))
        return found

    def _warn(self, trouble: str) -> None:
        if self.folder not in _warned_about:
            _warned_about.add(self.folder)
            remedy = "Set IRX_CACHE_DIR to a folder of your own, or pass cache=False."
            warnings.warn(f"irexplorer's cache in {self.folder} {trouble}. {remedy}", stacklevel=2)


def _mark_used(entry: Path) -> None:
    with suppress(OSError):
        os.utime(entry)


def _installation(package: str) -> tuple[str, int] | None:
    """Where and when a package was installed. Importing it for its version would cost more than a hit."""
    origin = getattr(find_spec(package), "origin", None)
    return (origin, Path(origin).stat().st_mtime_ns) if origin else None


def _circumstances(key: str, compiled: Compiled) -> dict[str, Any]:
    return {"key": key, "gpus": [asdict(gpu) for gpu in saved_programs.gpus_offered(compiled.image)]}


def _exposure(status: os.stat_result) -> str | None:
    """How someone else could put code in a file or a folder. Windows keeps a user's cache folder private."""
    if not hasattr(os, "geteuid"):
        return None
    if status.st_uid != os.geteuid():
        return "another user owns it"
    return "other users can write to it" if status.st_mode & (stat.S_IWGRP | stat.S_IWOTH) else None

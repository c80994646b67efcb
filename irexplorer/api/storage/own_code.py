"""Which compiler is running: the digest of our files, provided that they are the whole story.

A version number would not do, since an editable install changes without one. And the files are not the whole
story once they have been edited under a running kernel, or once the compiler holds a pass, a rule, an op or a
meaning from elsewhere. Such code may read anything at all, so no digest could stand for it.
"""

from __future__ import annotations

import functools
import hashlib
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from types import FunctionType, MappingProxyType, MethodType, ModuleType
from typing import Any, Final

_PACKAGE: Final = "irexplorer"
_ROOT: Final = Path(__file__).parents[2]
_COMPILER: Final = tuple(
    f"{_PACKAGE}.{layer}"
    for layer in ("ir", "rewrite", "dialects", "analysis", "interpreter", "backends", "passes")
)
_LIBRARIES: Final = {"llvmlite", "ml_dtypes", "numpy", "typing_extensions", *sys.stdlib_module_names}
_PLAIN: Final = {str, bytes, int, float, bool, type(None), ModuleType}

_files_at_import: dict[str, tuple[int, int]] = {}
_settings_first_seen: dict[tuple[str, str], object] = {}


def remember_files() -> None:
    """Note the size and the date of each file, for `digest` to compare."""
    _files_at_import.update(_files(str(_ROOT)))


def digest() -> str | None:
    """Stands for the compiler in this process. None if nothing can."""
    if not _files_at_import or dict(_files(str(_ROOT))) != _files_at_import:
        return None
    return None if settings_have_changed() or holds_outside_code() else _digest_of_files()


def settings_have_changed() -> bool:
    """Whether a constant of the compiler, such as a tile size or a list of steps, is not as first seen."""
    changed = False
    for module in _compiler_modules():
        for name, value in list(vars(module).items()):
            if name.isupper() and isinstance(value, int | float | str | tuple | list | frozenset):
                now = tuple(value) if isinstance(value, list) else value
                first = _settings_first_seen.setdefault((module.__name__, name), now)
                changed |= now is not first and now != first
    return changed


def holds_outside_code() -> bool:
    """Whether the compiler's modules lead to a function or a class that is neither ours nor a library's.

    This follows every table, list of steps and class, so a new registry needs no mention here.
    """
    modules = _compiler_modules()
    pending = [value for module in modules for name, value in list(vars(module).items()) if name[:2] != "__"]
    seen: dict[int, object] = {}  # It keeps each object alive, so that no id comes round again.
    while pending:
        value = pending.pop()
        if type(value) in _PLAIN or id(value) in seen:
            continue
        seen[id(value)] = value
        home = _home(value)
        if home != _PACKAGE and home not in _LIBRARIES:
            return True
        pending += _parts(value, is_ours=home == _PACKAGE)
    return False


def _compiler_modules() -> list[ModuleType]:
    """Those imported so far. Nobody can have changed the others."""
    return [module for name, module in list(sys.modules.items()) if name.startswith(_COMPILER)]


def _home(value: object) -> str:
    """The top-level package that defines a function, a class, or an object's class."""
    if isinstance(value, FunctionType):
        # `functools.wraps` forges `__module__`. A named tuple's constructor has globals of its own.
        name = str(value.__globals__.get("__name__"))
        return "collections" if name.startswith("namedtuple_") else name.partition(".")[0]
    return str((value if isinstance(value, type) else type(value)).__module__).partition(".")[0]


def _parts(value: Any, is_ours: bool) -> Iterable[object]:
    if isinstance(value, FunctionType):
        return [*_closure(value), *vars(value).values()]
    if isinstance(value, dict | MappingProxyType):
        return [*value, *value.values()]
    if isinstance(value, list | tuple | set | frozenset):
        return value
    if isinstance(value, functools.partial):
        return [value.func, value.args, value.keywords]
    if isinstance(value, MethodType | classmethod | staticmethod):
        return [value.__func__]
    if isinstance(value, property):
        return [value.fget]
    return getattr(value, "__dict__", {}).values() if is_ours else ()


def _closure(function: FunctionType) -> Iterator[object]:
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # The variable has no value yet.
            yield cell.cell_contents


def _files(folder: str) -> Iterator[tuple[str, tuple[int, int]]]:
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            if entry.name.endswith((".py", ".ll")):
                with suppress(OSError):  # An editor's lock file may be a link to nothing.
                    yield entry.path, (entry.stat().st_size, entry.stat().st_mtime_ns)
            elif entry.name.isidentifier() and entry.name != "__pycache__" and entry.is_dir():
                yield from _files(entry.path)


@functools.cache
def _digest_of_files() -> str:
    total = hashlib.sha256()
    for path, (size, _) in sorted(_files_at_import.items()):
        total.update(os.fsencode(f"{path.removeprefix(str(_ROOT))}\0{size}\0"))
        total.update(Path(path).read_bytes())
    return total.hexdigest()

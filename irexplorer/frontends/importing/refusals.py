"""The errors that every front end words alike."""

from __future__ import annotations

import importlib
from collections import Counter
from collections.abc import Iterable

from irexplorer import ir
from irexplorer.errors import Error
from irexplorer.ir.diagnostic import innermost
from irexplorer.ir.location import FileLocation, Span
from irexplorer.ir.origin import layer_name
from irexplorer.ir.strings import plural


def refuse_unsupported(found: Iterable[tuple[str, ir.Location]], remedy: str) -> None:
    """Raise one error for all the ops that cannot be imported, if there are any. Give every occurrence."""
    counts: Counter[str] = Counter()
    first: dict[str, ir.Location] = {}
    for name, location in found:
        counts[name] += 1
        first.setdefault(name, location)
    if not first:
        return
    lines = [f"{name} ({plural(counts[name], 'use')}{_first_place(at)})" for name, at in first.items()]
    raise ir.Diagnostic(
        next(iter(first.values())),
        f"{next(iter(first))} is not supported"
        if len(first) == 1
        else f"{len(first)} kinds of op are not supported",
        cause="the model has " + "\n          and ".join(lines),
        remedy=remedy,
    )


def _first_place(location: ir.Location) -> str:
    layer = f" in {name}" if (name := layer_name(location)) else ""
    match innermost(location):
        case Span() as span:
            return f", first{layer} at {span.source.name}:{span.line}"
        case FileLocation(file, line, _):
            return f", first{layer} at {file}:{line}"
    return layer and f", first{layer}"


def require_extra(package: str, purpose: str) -> None:
    """Import an optional package, which is also the name of its extra, or say how to get it."""
    try:
        importlib.import_module(package)
    except (ImportError, OSError) as error:
        is_absent = isinstance(error, ModuleNotFoundError) and error.name == package
        raise Error(
            f"{purpose} needs the package {package}, which "
            + ("is not installed" if is_absent else "cannot be imported"),
            cause=None if is_absent else str(error),
            remedy=f'run pip install {package}, or in a clone of irexplorer, pip install ".[{package}]"',
        ) from None

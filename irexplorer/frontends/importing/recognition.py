"""Tells which front end a model is for, without importing any framework.

A model's type usually says. A plain function's does not, so we go by the libraries that its code mentions and
by its examples, and try each front end that is likely in turn.
"""

from __future__ import annotations

import functools
import importlib
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from traceback import walk_tb
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any, Final

from irexplorer import ir
from irexplorer.errors import Error, own_faults_reported
from irexplorer.frontends.importing.refusals import require_extra
from irexplorer.frontends.importing.request import Request
from irexplorer.runtime.calling.containers import contents_of
from irexplorer.runtime.calling.nesting import is_array

_PURPOSES: Final = {"jax": "a JAX function", "torch": "a PyTorch model", "onnx": "an ONNX model"}
_SUFFIXES: Final = {".onnx": "onnx", ".pt2": "torch"}
_PACKAGES: Final = {"numpy": "numpy", "torch": "torch", "jax": "jax", "jaxlib": "jax", "flax": "jax"}
_CLASSES: Final = [
    ("torch", "torch.nn", "Module"),
    ("torch", "torch.export", "ExportedProgram"),
    ("onnx", "onnx", "ModelProto"),
    ("jax", "jax.stages", "Wrapped"),
    ("jax", "jax.stages", "Traced"),
    ("jax", "jax.stages", "Lowered"),
    ("jax", "jax.stages", "Compiled"),
    ("jax", "jax.export", "Exported"),
]
_MOST_OBJECTS_READ: Final = 2000


def is_model(source: object) -> bool:
    """Whether a source goes through a front end."""
    return _declared_front_end(source) is not None or callable(source)


def import_model(model: Any, request: Request) -> ir.Module:
    if declared := _declared_front_end(model):
        return _import_with(declared, Path(model) if isinstance(model, os.PathLike) else model, request)
    mentioned = _mentioned_by(model) if "jax" in sys.modules or "torch" in sys.modules else set()
    waiting, failures = _candidates(mentioned, request), {}
    for name in waiting:
        try:
            return _import_with(name, model, request)
        except Error as error:
            failures[name] = error
            entered = _entered_by(error) - {"numpy"} if name == "numpy" else set()
            mentioned |= entered
            waiting += sorted(entered.difference(waiting))
    raise next((failures[name] for name in waiting if name in mentioned - {"numpy"}), failures[waiting[0]])


def _import_with(name: str, model: object, request: Request) -> ir.Module:
    if name in _PURPOSES:
        require_extra(name, f"reading {model}" if isinstance(model, Path) else _PURPOSES[name])
    with own_faults_reported("importing the model"):
        front_end = importlib.import_module(f"irexplorer.frontends.{name}")
        module: ir.Module = front_end.import_model(model, request)
    return module


def _declared_front_end(model: object) -> str | None:
    if isinstance(model, os.PathLike):
        return _SUFFIXES.get(Path(os.fsdecode(model)).suffix.lower())
    owner = model.__self__ if isinstance(model, MethodType) else model
    for front_end, module, name in _CLASSES:
        if isinstance(owner, getattr(sys.modules.get(module), name, ())):
            return front_end
    return None


def _candidates(mentioned: set[str], request: Request) -> list[str]:
    """The front ends to try for a plain function, in order."""
    held = _holders([request.examples, dict(request.keywords)]) - {"numpy"}
    named = sorted(mentioned - {"numpy"}, key=lambda name: (name not in held, name))
    if not named:  # Such as `lambda x: x.relu()`, which means what its examples' library says.
        return ["numpy", *sorted(held)] if "numpy" in mentioned else [*sorted(held), "numpy"]
    if "numpy" not in mentioned:
        return named
    return [*named, "numpy"] if named[0] in held else ["numpy", *named]


def _holders(examples: list[object]) -> set[str]:
    """The libraries whose arrays are among the examples."""
    found = set()
    for value in examples:
        if is_array(value):
            found.add(library_of(value))
        elif len(examples) < _MOST_OBJECTS_READ and (contents := contents_of(value)):
            examples += contents.children.values()
    return found - {""}


def _mentioned_by(function: object) -> set[str]:
    """The libraries that a function refers to, itself or through other functions."""
    found, seen, reached = set(), {id(function)}, [function]
    for value in reached:
        library = library_of(value)
        if not (library == "numpy" and is_array(value)):  # Every framework takes NumPy's arrays.
            found.add(library)
        if not library and len(reached) < _MOST_OBJECTS_READ:
            new = {id(each): each for each in _referents(value) if id(each) not in seen}
            seen.update(new)
            reached += new.values()
    return found - {""}


def _referents(value: object) -> Iterator[object]:
    if isinstance(value, functools.partial):
        yield from (value.func, *value.args, *value.keywords.values())
    elif isinstance(value, MethodType):
        yield from (value.__func__, value.__self__)
    elif isinstance(value, FunctionType):
        if not str(value.__module__).startswith("irexplorer."):
            yield from (
                value.__globals__[name] for name in names_in(value.__code__) if name in value.__globals__
            )
            yield from (cell.cell_contents for cell in value.__closure__ or () if "empty" not in repr(cell))
    elif callable(value) and not isinstance(value, type):
        yield from filter(None, [getattr(value, "__wrapped__", None), type(value).__call__])


def names_in(code: CodeType) -> Iterator[str]:
    """The globals and attributes that some code names, with the functions that it defines."""
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from names_in(constant)


def library_of(value: object) -> str:
    """The front end of the library that an object comes from, if any."""
    if isinstance(value, ModuleType):
        modules = [value.__name__]
    elif isinstance(value, FunctionType):  # `__module__` would be that of the function that it wraps.
        modules = [value.__globals__.get("__name__", "")]
    else:
        modules = [kind.__module__ for kind in type(value).__mro__]
        modules += [getattr(value, "__module__", "")] if callable(value) else []
    packages = (str(module).partition(".")[0] for module in modules)
    return next((_PACKAGES[package] for package in packages if package in _PACKAGES), "")


def _entered_by(error: BaseException) -> set[str]:
    """The libraries whose code was running when a function failed."""
    raised = error.__cause__ or error.__context__
    frames = walk_tb(raised.__traceback__ if raised else None)
    packages = {str(frame.f_globals.get("__name__")).partition(".")[0] for frame, _ in frames}
    return {_PACKAGES[package] for package in packages & _PACKAGES.keys()}

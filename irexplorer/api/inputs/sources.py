"""From whatever a user has (text, a file, a step, a function) to a verified module of the caller's own."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import irexplorer.dialects  # noqa: F401  (lets the parser find dialects)
from irexplorer import ir
from irexplorer.api.inputs.source_text import decode, tidy
from irexplorer.api.inputs.split_files import join_parts
from irexplorer.api.program import Program
from irexplorer.api.storage.files import check_readable, read_bytes
from irexplorer.collector import collector_paused
from irexplorer.dialects.interfaces import FunctionLike
from irexplorer.errors import Error, own_faults_reported
from irexplorer.frontends.importing import Request
from irexplorer.frontends.importing.recognition import import_model, is_model
from irexplorer.ir.dialect import dialect_of
from irexplorer.runtime.calling.convention import CONVENTION
from irexplorer.runtime.calling.reflection import signature_of

if TYPE_CHECKING:
    from irexplorer.trace import Step

_FILE_NAME = re.compile(r"[^\n{}%]*\.(mlir|mlirbc|onnx|pt2)")
_SAVED_NAME = re.compile(r"[^\n{}%]*\.irx(trace)?")


class IR:
    """A program that has been read and verified: what `%%mlir` binds. Nothing changes it."""

    def __init__(self, source: ir.Source) -> None:
        self._module = read(tidy(source))

    @property
    def module(self) -> ir.Module:
        """A fresh copy, which the caller may change."""
        return _copy(self._module)

    @property
    def text(self) -> str:
        """The IR in full."""
        return ir.format_ir(self._module)

    def __str__(self) -> str:
        return self.text

    def __repr__(self) -> str:
        from irexplorer.views import ir_summary

        return ir_summary(self._module)

    def _repr_html_(self) -> str:
        from irexplorer.views import ir_html

        return ir_html(self._module)


ProgramSource: TypeAlias = (
    "str | bytes | os.PathLike[str] | IR | Step | ir.Module | Callable[..., object] | Any"
)
"""A model that is not a function, such as an `onnx.ModelProto`, has a type that we cannot name here."""


def load(source: object, request: Request | Sequence[object] = ()) -> ir.Module:
    """The module of any `ProgramSource`. Only a model needs examples, since MLIR states its own types."""
    request = request if isinstance(request, Request) else Request(tuple(request))
    if not isinstance(source, Program) and is_model(source):
        if isinstance(source, os.PathLike):
            check_readable(Path(source))
        return import_model(source, request)
    if request.dynamic:
        raise Error(
            "dynamic= is for functions and models", remedy="in MLIR, write ? for a size: tensor<?x4xf32>"
        )
    match source:
        case IR():
            return _as_now_declared(source.module)
        case ir.Module():
            ir.verify(source)
            return _copy(source)
        case os.PathLike():
            return read(read_file(Path(source)))
        case bytes():
            return read(decode(source, "<input>"))
        case str() if saved := _SAVED_NAME.fullmatch(source):
            raise Error(
                f"{source!r} is the name of a saved {saved[1] or 'program'}",
                remedy=f"open it with ix.load({source!r})",
            )
        case str() if _FILE_NAME.fullmatch(source) and not source.startswith("//"):
            raise Error(
                f"{source!r} is the name of a file, but a string is read as MLIR text",
                remedy=f"pass pathlib.Path({source!r})",
            )
        case str():
            return read(tidy(ir.Source(source)))
    from irexplorer.trace import Step

    if isinstance(source, Step):
        return _as_now_declared(source.compilable_module)
    raise Error(
        f"cannot read a program from a value of type {type(source).__name__}",
        remedy="pass a NumPy or JAX function, a PyTorch or ONNX model, MLIR text, a pathlib.Path, "
        "a name bound by %%mlir, or a step of a trace",
    )


def flat_examples(module: ir.Module, request: Request) -> Sequence[object]:
    """An example for each parameter of a module's `@main`; or none, if they cannot be told apart."""
    for op in module.children():
        if CONVENTION in op.attributes and isinstance(op, FunctionLike):
            with suppress(Error):
                return signature_of(op).flatten(request.examples, request.keywords)
            return ()
    return request.examples


def _as_now_declared(module: ir.Module) -> ir.Module:
    """Read a module again if a user's dialect has been declared, or declared anew, since it was made."""
    for kind in {type(op) for op in module.walk()}:
        if (dialect := dialect_of(kind.name)) and dialect.declares_another(kind):
            return read(ir.Source(ir.format_ir(module, generic=True, locations=True)))
    return module


def _copy(module: ir.Module) -> ir.Module:
    """A clone whose values keep the names that the user gave them."""
    substitution: ir.Substitution = {}
    copy = ir.clone(module, substitution)
    for old, new in substitution.items():
        if isinstance(old, ir.Value):
            new.name = old.name
    return copy


def read(source: ir.Source) -> ir.Module:
    """Parse and verify a text that is tidy."""
    with own_faults_reported(f"reading {source.name}"), collector_paused():
        module = ir.parse(source)
        join_parts(module, source)
        ir.verify(module)
    return module


def read_file(path: Path) -> ir.Source:
    return decode(read_bytes(path), str(path))

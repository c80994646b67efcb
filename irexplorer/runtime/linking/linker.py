"""Load object files into this process, and unload them when nothing refers to them.

LLVM's ORC linker resolves every symbol before any code can run, so a missing one is an error
here and never a jump to address zero later.
"""

from __future__ import annotations

import ctypes
import functools
import itertools
import re
import sys
import weakref
from collections.abc import Iterable, Mapping
from importlib import resources
from typing import Any

import llvmlite.binding as llvm

from irexplorer import forks
from irexplorer.errors import Error
from irexplorer.runtime.linking.emission import emit_object
from irexplorer.runtime.linking.object_files import undefined_symbols

_LIBRARIES_FOR_A_LINKER = 16
_numbers = itertools.count()


class Library:
    """An object file, linked against `imports` and the C library. Index it by symbol for an address."""

    @forks.postponed(may_be_helper=True)
    def __init__(self, code: bytes, exports: Iterable[str], imports: Mapping[str, int] | None = None) -> None:
        builder = llvm.JITLibraryBuilder().add_object_img(code).add_current_process()
        for name in exports:
            builder.export_symbol(name)
        addresses = {**_float_conversions_used_by(code), **(imports or {})}
        for name, address in addresses.items():
            builder.import_symbol(name, address)
        number = next(_numbers)
        linker = _linker(number // _LIBRARIES_FOR_A_LINKER)
        try:
            self._linked = builder.link(linker, f"library{number}")
        except RuntimeError as error:
            # The linker does not say which symbols it missed.
            missing = [name for name in undefined_symbols(code) if not _is_defined(name, addresses)]
            cause = f"it calls {', '.join(missing)}, which this process lacks" if missing else str(error)
            raise Error("compiled code cannot be loaded", cause=cause) from None
        # The garbage collector would take the two in any order.
        weakref.finalize(self, _unlink, self._linked, linker).atexit = False

    def __getitem__(self, symbol: str) -> int:
        return int(self._linked[symbol])


def _unlink(linked: Any, linker_still_needed: Any) -> None:
    try:
        with forks.postponed(may_be_helper=True):
            linked.close()
    except Error:  # LLVM may be locked for good, so even the objects' own finalisers must not run.
        ctypes.pythonapi.Py_IncRef(ctypes.py_object((linked, linker_still_needed)))


@forks.postponed(may_be_helper=True)
def compile_for_this_process(source: str) -> bytes:
    """Turn LLVM IR into an object file as quickly as LLVM can, with no optimisation."""
    with (
        _plain_machine() as machine,
        llvm.create_context() as context,
        llvm.parse_assembly(source, context) as module,
    ):
        module.triple = machine.triple
        return emit_object(module, machine)


def _plain_machine() -> Any:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    target = llvm.Target.from_triple(llvm.get_process_triple())
    return target.create_target_machine(opt=0, reloc="pic", codemodel="small")


@functools.lru_cache(maxsize=1)
def _linker(generation: int) -> Any:
    """A linker keeps 9 kB for each library that it ever had, so each serves a few and goes with the last."""
    # JITLink keeps an object's sections within reach of 32-bit offsets, but is young on Windows.
    use_jit_link = sys.platform != "win32"
    return llvm.create_lljit_compiler(_plain_machine(), use_jit_link=use_jit_link, suppress_errors=True)


def _is_defined(name: str, imports: Mapping[str, int]) -> bool:
    return name in imports or name == "_GLOBAL_OFFSET_TABLE_" or hasattr(ctypes.pythonapi, name)


def _float_conversions_used_by(code: bytes) -> dict[str, int]:
    """LLVM converts 16-bit floats by calling its own support library, which Python does not link."""
    used = [name for name in float_conversion_names() if name.encode() in code]
    return {name: _float_conversions()[f"irx{name[1:]}"] for name in used}


def float_conversion_names() -> list[str]:
    """The functions of LLVM's support library that we supply ourselves."""
    return [
        f"_{name}" for name in re.findall(r"^define \w+ @irx(\w+)", float_conversions_source(), re.MULTILINE)
    ]


@functools.cache
def float_conversions_source() -> str:
    """Their LLVM IR."""
    return resources.files(__package__).joinpath("float_conversions.ll").read_text(encoding="utf-8")


@functools.cache
def _float_conversions() -> Library:
    exports = [f"irx{name[1:]}" for name in float_conversion_names()]
    return Library(compile_for_this_process(float_conversions_source()), exports)

"""Load object files into this process, and unload them when nothing refers to them.

LLVM's ORC linker resolves every symbol before any code can run, so a missing one is an error
here and never a jump to address zero later.
"""

from __future__ import annotations

import ctypes
import functools
import itertools
import re
import struct
import sys
import weakref
from collections.abc import Iterable, Mapping
from importlib import resources
from typing import Any

import llvmlite.binding as llvm

from irexplorer.errors import Error
from irexplorer.runtime.emission import emit_object

_SYMBOL_TABLE = 2
_LIBRARIES_FOR_A_LINKER = 16
_numbers = itertools.count()


class Library:
    """An object file, linked against `imports` and the C library. Index it by symbol for an address."""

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
            missing = [name for name in _undefined_symbols(code) if not _is_defined(name, addresses)]
            cause = f"it calls {', '.join(missing)}, which this process lacks" if missing else str(error)
            raise Error("compiled code cannot be loaded", cause=cause) from None
        # The garbage collector would take the two in any order.
        weakref.finalize(self, _unlink, self._linked, linker).atexit = False

    def __getitem__(self, symbol: str) -> int:
        return int(self._linked[symbol])


def _unlink(linked: Any, linker_still_needed: Any) -> None:
    linked.close()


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


def _undefined_symbols(code: bytes) -> list[str]:
    """The linker does not say which symbols it missed, so read an ELF file's own list."""
    if not code.startswith(b"\x7fELF\x02\x01"):  # 64 bits, little-endian
        return []
    try:
        (start,), (count,) = struct.unpack_from("<Q", code, 40), struct.unpack_from("<H", code, 60)
        sections = list(struct.iter_unpack("<4xI16xQQI20x", code[start : start + 64 * count]))
        _, offset, size, link = next(section for section in sections if section[0] == _SYMBOL_TABLE)
        names = code[sections[link][1] :]
        symbols = struct.iter_unpack("<I2xH16x", code[offset : offset + size])
        return [names[at : names.index(0, at)].decode() for at, section in symbols if at and not section]
    except (struct.error, StopIteration, IndexError, ValueError):
        return []


def _is_defined(name: str, imports: Mapping[str, int]) -> bool:
    return name in imports or name == "_GLOBAL_OFFSET_TABLE_" or hasattr(ctypes.pythonapi, name)


def _float_conversions_used_by(code: bytes) -> dict[str, int]:
    """LLVM converts 16-bit floats by calling its own support library, which Python does not link."""
    source = _float_conversions_source()
    used = [name for name in _defined_in(source) if name.encode() in code]
    return {name: _float_conversions()[f"irx{name[1:]}"] for name in used}


def _defined_in(source: str) -> list[str]:
    return [f"_{name}" for name in re.findall(r"^define \w+ @irx(\w+)", source, re.MULTILINE)]


@functools.cache
def _float_conversions_source() -> str:
    return resources.files(__package__).joinpath("float_conversions.ll").read_text(encoding="utf-8")


@functools.cache
def _float_conversions() -> Library:
    source = _float_conversions_source()
    return Library(compile_for_this_process(source), [f"irx{name[1:]}" for name in _defined_in(source)])

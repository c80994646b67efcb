"""Load CPU executables: object files that describe themselves in one exported table."""

from __future__ import annotations

import ctypes
from collections import Counter
from collections.abc import Sequence

from irexplorer.errors import Error
from irexplorer.runtime.cpu.services import KERNEL_IMPORTS
from irexplorer.runtime.cpu.target import describe_cpu, enabled_features
from irexplorer.runtime.device import Device, Executable
from irexplorer.runtime.host.context import Context, Status, guarded
from irexplorer.runtime.host.objects import Bytes, create, read_bytes
from irexplorer.runtime.linking.linker import Library
from irexplorer.runtime.manifest import Manifest
from irexplorer.runtime.native import Array, Struct, address_of, size_of
from irexplorer.runtime.native.jit import callback
from irexplorer.runtime.native.system import free

TABLE_SYMBOL = "irx_executable"
COUNTS = Counter[str]()
"""What the driver has done in Python so far."""


class Table(Struct):
    """What the symbol `TABLE_SYMBOL` points to."""

    export_count: int
    kernels: Array[int]  # by ordinal
    cpu_features: int  # a C string


def table_source(kernels: Sequence[str], cpu_features: str) -> str:
    """LLVM IR that defines the `Table` of a module whose kernels have these LLVM names, by ordinal."""
    text = ",".join(f"+{name}" for name in sorted(enabled_features(cpu_features)))
    pointers = ", ".join(f"ptr {kernel}" for kernel in kernels)
    return (
        f"@irx.kernels = private constant [{len(kernels)} x ptr] [{pointers}]\n"
        f'@irx.features = private constant [{len(text) + 1} x i8] c"{text}\\00"\n'
        f"@{TABLE_SYMBOL} = constant {{i64, ptr, ptr}}"
        f" {{i64 {len(kernels)}, ptr @irx.kernels, ptr @irx.features}}\n"
    )


class CpuExecutable(Executable):
    """An executable in this process's memory."""

    kernels: Array[int]


_libraries: dict[int, tuple[Library, Manifest]] = {}


def _link(code: bytes) -> Library:
    return Library(code, [TABLE_SYMBOL], {name: address_of(each) for name, each in KERNEL_IMPORTS.items()})


def load_object(code: bytes) -> CpuExecutable:
    """Link an executable, unless it needs instructions that this processor lacks."""
    library = _link(code)
    table = Table(library[TABLE_SYMBOL])
    _check_features(ctypes.string_at(table.cpu_features).decode())
    manifest = Manifest(code, table.export_count, Status.OUT_OF_RANGE)
    executable = CpuExecutable(create(size_of(CpuExecutable), address_of(unload)))  # type: ignore[arg-type]
    executable.export_count = table.export_count
    executable.kernels = table.kernels
    executable.needs = Array(manifest.needs)
    _libraries[executable] = library, manifest
    COUNTS["executables"] += 1
    return executable


def check_object(code: bytes) -> None:
    """Raise what `load_object` would. Linking runs none of the code."""
    library = _link(code)
    _check_features(ctypes.string_at(Table(library[TABLE_SYMBOL]).cpu_features).decode())


def _check_features(needed: str) -> None:
    host = describe_cpu()
    if host.features and (missing := enabled_features(needed) - host.features):
        raise Error(
            "this processor cannot run the compiled program",
            cause=f"the program needs {', '.join(sorted(missing))}, which this {host.cpu} lacks",
            remedy='compile it with cpu="host"',
        )


@callback
def load(context: Context, device: Device, binary: Bytes) -> int:
    """The driver's entry for loading."""
    return guarded(context, lambda: load_object(read_bytes(binary)))


@callback
def unload(executable: CpuExecutable) -> None:
    """Free an executable and its code."""
    del _libraries[executable]
    free(executable)

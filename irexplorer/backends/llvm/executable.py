"""Compile a variant's kernels into the binary that the CPU driver loads."""

from collections.abc import Callable
from threading import Semaphore

from irexplorer.backends.llvm import toolchain
from irexplorer.backends.llvm.kernels import translate_variant
from irexplorer.dialects import hal
from irexplorer.ir.strings import quote
from irexplorer.runtime.background import Job
from irexplorer.runtime.cpu import Cpu
from irexplorer.runtime.cpu.executable import table_source


def start_compiling(variant: hal.ExecutableVariant, threads: Semaphore) -> Callable[[], bytes]:
    """Hand the variant's kernels to LLVM on another thread. The result waits for their object file."""
    source, cpu = variant_source(variant)
    return Job(lambda: toolchain.object_file(source, cpu), threads).result


def variant_source(variant: hal.ExecutableVariant) -> tuple[str, Cpu]:
    """What the toolchain is given: LLVM IR for the kernels and for their table, and the processor."""
    cpu = Cpu.from_config(variant.target.settings)
    by_ordinal = {export.ordinal: f"@{quote(export.sym_name)}" for export in variant.exports}
    if set(by_ordinal) != set(range(len(by_ordinal))):
        raise variant.error("the exports must have the ordinals 0, 1, 2 and so on")
    kernels = [by_ordinal[ordinal] for ordinal in range(len(by_ordinal))]
    return f"{translate_variant(variant)}\n{table_source(kernels, cpu.cpu_features)}", cpu

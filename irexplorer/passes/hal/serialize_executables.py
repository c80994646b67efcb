"""Compile each variant to a binary that its device can load.

    hal.executable.variant @cpu { vectors and loops }    ==>    hal.executable.binary @cpu { an object file }

This is where the kernels leave our IR. For the CPU, they are translated op by op to LLVM IR, and
LLVM selects instructions and allocates registers. The loops, tiles and vectors are ours already.
For a GPU they become SPIR-V, which the GPU's own driver compiles further when the program is loaded.
"""

from collections.abc import Callable
from threading import Semaphore

import numpy as np

from irexplorer.backends.llvm import executable as llvm
from irexplorer.dialects import hal
from irexplorer.ir import Builder, DenseElements, Module, VectorType, i8
from irexplorer.rewrite import module_pass, rewriting
from irexplorer.runtime.cpu import thread_count


@module_pass("iree-hal-serialize-all-executables")
def serialize_executables(module: Module) -> None:
    held = (each for op in module.children() if isinstance(op, hal.Executable) for each in op.variants)
    variants = [each for each in held if isinstance(each, hal.ExecutableVariant)]
    # LLVM works on the first kernels while the later ones are being translated.
    threads = Semaphore(thread_count())
    binaries = [_start_compiling(variant, threads) for variant in variants]
    for variant, binary in zip(variants, binaries, strict=True):
        with rewriting(serialize, variant):
            serialize(variant, binary())


def _start_compiling(variant: hal.ExecutableVariant, threads: Semaphore) -> Callable[[], bytes]:
    match variant.target.backend:
        case "llvm-cpu":
            return llvm.start_compiling(variant, threads)
        case "vulkan-spirv":
            from irexplorer.backends.spirv import executable as spirv  # A program for the CPU never loads it.

            return lambda: spirv.compile_variant(variant)
    raise variant.error(f'there is no back end "{variant.target.backend}"')


def serialize(variant: hal.ExecutableVariant, binary: bytes) -> None:
    """Replace a variant's IR by its machine code."""
    code = np.frombuffer(binary, np.int8)
    data = DenseElements(VectorType(code.shape, i8), code)
    Builder.before(variant).add(hal.ExecutableBinary(variant.sym_name, "public", variant.binary_format, data))
    variant.erase()

"""Compile each variant to a binary that its device can load.

    hal.executable.variant @cpu { vectors and loops }    ==>    hal.executable.binary @cpu { an object file }

This is where the kernels leave our IR. For the CPU, they are translated op by op to LLVM IR, and
LLVM selects instructions and allocates registers. The loops, tiles and vectors are ours already.
For a GPU they become SPIR-V, which the GPU's own driver compiles further when the program is loaded.
"""

from collections.abc import Callable, Mapping
from typing import Final

import numpy as np

from irexplorer.backends.llvm import executable as llvm
from irexplorer.backends.spirv import executable as spirv
from irexplorer.dialects import hal
from irexplorer.ir import Builder, DenseElements, Module, VectorType, i8
from irexplorer.rewrite import module_pass, rewriting

BACKENDS: Final[Mapping[str, Callable[[hal.ExecutableVariant], bytes]]] = {
    "llvm-cpu": llvm.compile_variant,
    "vulkan-spirv": spirv.compile_variant,
}


@module_pass("iree-hal-serialize-all-executables")
def serialize_executables(module: Module) -> None:
    for executable in module.children():
        for variant in executable.variants if isinstance(executable, hal.Executable) else ():
            if isinstance(variant, hal.ExecutableVariant):
                with rewriting(serialize, variant):
                    serialize(variant)


def serialize(variant: hal.ExecutableVariant) -> None:
    """Replace a variant's IR by its machine code."""
    if variant.target.backend not in BACKENDS:
        raise variant.error(f'there is no back end "{variant.target.backend}"')
    code = np.frombuffer(BACKENDS[variant.target.backend](variant), np.int8)
    data = DenseElements(VectorType(code.shape, i8), code)
    Builder.before(variant).add(hal.ExecutableBinary(variant.sym_name, "public", variant.binary_format, data))
    variant.erase()

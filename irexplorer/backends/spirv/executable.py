"""Compile a variant's kernels into the SPIR-V module that the Vulkan driver loads."""

from typing import Final

from irexplorer.backends import manifest
from irexplorer.backends.allocations import check_buffers_fit
from irexplorer.backends.spirv import kernels, vectors  # noqa: F401  (they register their emitters)
from irexplorer.backends.spirv.control import check_loops_finished
from irexplorer.backends.spirv.grammar import Capability, ExecutionMode, ExecutionModel
from irexplorer.backends.spirv.module import LONGEST_NAME, Binary, Id, Instruction, Module
from irexplorer.backends.spirv.shader import Shader
from irexplorer.dialects import func, hal
from irexplorer.runtime.vulkan import Gpu

_FLOAT_WIDTHS: Final = {Capability.Float16: 16, Capability.Shader: 32, Capability.Float64: 64}


def compile_variant(variant: hal.ExecutableVariant) -> bytes:
    return translate_variant(variant).to_bytes()


def translate_variant(variant: hal.ExecutableVariant) -> Binary:
    """One entry point for each export, in the order of their ordinals."""
    module, target = Module(), Gpu.from_config(variant.target.settings)
    by_ordinal = {export.ordinal: export for export in variant.exports}
    if set(by_ordinal) != set(range(len(variant.exports))):
        raise variant.error("the exports must have the ordinals 0, 1, 2 and so on")
    functions = [_entry_point(module, target, by_ordinal[ordinal]) for ordinal in range(len(by_ordinal))]
    if target.preserves_nan:
        module.capabilities.add(Capability.SignedZeroInfNanPreserve)
        module.modes += [
            Instruction("ExecutionMode", None, [function, ExecutionMode.SignedZeroInfNanPreserve, width])
            for function in functions
            for capability, width in _FLOAT_WIDTHS.items()
            if capability in module.capabilities
        ]
    return module.encode()


def _entry_point(module: Module, target: Gpu, export: hal.ExecutableExport) -> Id:
    kernel = export.function
    if not isinstance(kernel, func.Func):
        raise export.error(f"there is no function for the kernel {export.reference}")
    if len(kernel.body.blocks) != 1 or kernel.arguments:
        raise kernel.error(
            "a GPU's kernel must be one block, with no arguments", remedy="use scf for its loops and branches"
        )
    if "\0" in export.sym_name or len(export.sym_name) > LONGEST_NAME:
        raise export.error(
            f"the name of a GPU's kernel must have at most {LONGEST_NAME} characters, and no NUL"
        )
    if not 1 <= export.thread_count <= target.max_threads:
        raise export.error(
            f"a workgroup of this GPU has from 1 to {target.max_threads} threads, not {export.thread_count}"
        )
    check_buffers_fit(kernel)
    module.manifest += manifest.entries_of(export)
    out = Shader(module, target, export, kernel)
    entry = out.block
    out.inline(kernel.body.entry)
    check_loops_finished(out)
    out.do("Return")
    void = module.declare("TypeVoid")
    function = Instruction("Function", void, [0, module.declare("TypeFunction", void)])
    function.name, function.owner = export.sym_name, kernel.id
    module.code += [function, entry, *out.locals, *out.code, Instruction("FunctionEnd")]
    header = [ExecutionModel.GLCompute, function, export.sym_name, *out.interface]
    module.entry_points.append(Instruction("EntryPoint", None, header))
    size = [function, ExecutionMode.LocalSize, export.thread_count, 1, 1]
    module.modes.append(Instruction("ExecutionMode", None, size))
    return function

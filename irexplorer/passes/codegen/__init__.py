"""Code generation: turn each kernel's loop nests into loops over vectors in memory.

`cpu` and `gpu` each choose a schedule and carry it out with `tiles`. Both then share `vectorize`, `memory`
and the math `functions`. `TARGET_STEPS`, at the end of this file, gives the order.
"""

from irexplorer.dialects import hal
from irexplorer.ir import Op
from irexplorer.passes.codegen.cpu import apply_schedule
from irexplorer.passes.codegen.cpu.arithmetic import expand_cpu_math
from irexplorer.passes.codegen.cpu.prefetch import insert_prefetches
from irexplorer.passes.codegen.cpu.reuse_row_buffers import reuse_row_buffers
from irexplorer.passes.codegen.cpu.schedule import select_schedules
from irexplorer.passes.codegen.functions.approximate_math import approximate_math
from irexplorer.passes.codegen.fuse_multiply_add import fuse_multiply_adds
from irexplorer.passes.codegen.keep_in_registers import keep_in_registers
from irexplorer.passes.codegen.memory.bufferize import bufferize
from irexplorer.passes.codegen.memory.hoist_allocations import hoist_allocations
from irexplorer.passes.codegen.memory.insert_copies import insert_copies
from irexplorer.passes.codegen.narrow_floats import emulate_narrow_floats
from irexplorer.passes.codegen.simplify_indices import simplify_indices
from irexplorer.passes.codegen.vectorize import vectorize
from irexplorer.passes.codegen.workgroups import distribute_workgroups
from irexplorer.passes.common import canonicalize, cse, licm
from irexplorer.rewrite import Pass, Step, nested
from irexplorer.rewrite.passes import DeferredPass
from irexplorer.rewrite.pipeline import Scope


def _variants_for(*backends: str) -> Scope:
    def variants(module: Op) -> list[Op]:
        held = (each for op in module.children() if isinstance(op, hal.Executable) for each in op.children())
        return [op for op in held if isinstance(op, hal.ExecutableVariant) and op.target.backend in backends]

    return variants


def _gpu(file: str, name: str) -> Pass:
    """A GPU's pass. A program for the CPU is spared the time that importing it takes."""
    return DeferredPass(name, f"{__name__}.gpu.{file}")


_CPU, _GPU = _variants_for("llvm-cpu"), _variants_for("vulkan-spirv")
_BOTH = _variants_for("llvm-cpu", "vulkan-spirv")

CONFIGURATION_STEPS = [
    *nested(
        _CPU, [Step(select_schedules, why="the target is known now, and each kernel is still one whole")]
    ),
    *nested(
        _GPU,
        [
            Step(
                _gpu("schedule", "iree-spirv-select-lowering-strategy-pass"),
                why="the same kernels as a CPU's, and here they part",
            )
        ],
    ),
]

_CPU_TILING = [
    Step(
        apply_schedule.tile_for_workgroups, why="tiling goes from the outside in, and threads are outermost"
    ),
    Step(apply_schedule.tile_for_caches, why="inside one thread, the next limit is its cache"),
    Step(apply_schedule.pack_operands, why="outside the register tiles, so that they all share one copy"),
    Step(apply_schedule.tile_for_registers, why="the innermost limit is the number of registers"),
    Step(
        apply_schedule.tile_reductions, why="inside the register tile, which then stays put for the whole sum"
    ),
]

_GPU_TILING = [
    Step(
        _gpu("apply_schedule", "iree-codegen-gpu-tile-to-workgroups"),
        why="tiling goes from the outside in, and workgroups are outermost",
    ),
    Step(
        _gpu("apply_schedule", "iree-codegen-gpu-tile-to-threads"),
        why="outside the reduction, so that a thread's sums stay in its registers",
    ),
    Step(
        _gpu("apply_schedule", "iree-codegen-gpu-tile-reduction-blocks"),
        why="shared memory holds only a short stretch of each input",
    ),
    Step(
        _gpu("apply_schedule", "iree-codegen-gpu-promote-matmul-operands"),
        why="once a block, between the loop over blocks and the loop inside one",
    ),
    Step(
        _gpu("apply_schedule", "iree-codegen-gpu-tile-reduction"),
        why="innermost, where each step is a few instructions",
    ),
]

_TO_VECTORS_AND_MEMORY = [
    Step(simplify_indices, why="all the loops are in place, so their steps are known"),
    Step(vectorize, why="every op is now small, with a static shape"),
    Step(keep_in_registers, why="while still on tensors, where a write cannot affect an unrelated read"),
    Step(canonicalize, why="tiling leaves slices of slices, and loops that run once"),
    Step(insert_copies, why="the last decision on tensors: which of them can share memory"),
    Step(bufferize, why="as late as can be, since every pass so far was simpler on tensors"),
    Step(distribute_workgroups, why="once on memory, an iteration has no result to hand back"),
]

_GPU_THREADS = [
    Step(
        _gpu("shared_memory", "iree-codegen-gpu-infer-memory-space"),
        why="the buffers exist now, and the loops still say who writes them",
    ),
    Step(
        _gpu("barriers", "iree-codegen-gpu-insert-barriers"),
        why="while each loop over threads is one op, with no barrier inside it",
    ),
    Step(
        _gpu("distribute_threads", "iree-codegen-gpu-distribute-forall"),
        why="as late as can be, since one program is simpler than hundreds",
    ),
    Step(_gpu("all_reduce", "iree-codegen-expand-gpu-ops"), why="the size of a workgroup is settled now"),
]

_ARITHMETIC = [
    Step(fuse_multiply_adds, why="before math functions are expanded, whose roundings are exactly planned"),
    Step(approximate_math, why="after vectorisation, so that each polynomial works on whole vectors"),
]

_GPU_ARITHMETIC = [
    Step(
        _gpu("hide_zeros", "irexplorer-gpu-hide-zeros"),
        why="ahead of the math functions, whose own zeros may safely be folded",
    ),
    Step(
        _gpu("arithmetic", "irexplorer-gpu-expand-math"),
        why="what is left would be a call into the C library, which a GPU does not have",
    ),
]

_GPU_LEGAL_TYPES = [
    Step(
        _gpu("legal_types", "irexplorer-gpu-verify-float64"), why="first, as no later step can make up for it"
    ),
    Step(
        _gpu("half_floats", "irexplorer-gpu-convert-half-floats"),
        why="all arithmetic is in f32 by now, so only the conversions are left",
    ),
    Step(
        _gpu("narrow_indices", "irexplorer-gpu-narrow-indices"),
        why="ahead of the steps for integers, since it may move arithmetic into i64",
    ),
    Step(
        _gpu("narrow_integers", "arith-emulate-narrow-int"),
        why="after every step that builds integer arithmetic",
    ),
    Step(_gpu("wide_integers", "arith-emulate-wide-int"), why="last, since i32 is all that it leaves"),
]

_CLEAN_UP = [
    Step(canonicalize, why="the expansions and the workgroup ids bring constants to fold"),
    Step(licm, why="so that the innermost loops hold only what changes"),
    Step(cse, why="last, so that the back end translates each thing once"),
]

TARGET_STEPS = [
    *nested(_CPU, _CPU_TILING),
    *nested(_GPU, _GPU_TILING),
    *nested(_BOTH, _TO_VECTORS_AND_MEMORY),
    *nested(_CPU, [Step(insert_prefetches, why="on memory, the strides of each read are known")]),
    *nested(_GPU, _GPU_THREADS),
    *nested(_BOTH, [Step(hoist_allocations, why="the parallel loops are gone, which no buffer may leave")]),
    *nested(_CPU, [Step(reuse_row_buffers, why="what is left in loops has no limit to its size")]),
    Step(emulate_narrow_floats, why="before math functions are expanded, which is done for float32 only"),
    *nested(_BOTH, _ARITHMETIC),
    *nested(_CPU, [Step(expand_cpu_math, why="what is left would call the C library for every element")]),
    *nested(_GPU, [*_GPU_ARITHMETIC, *_GPU_LEGAL_TYPES]),
    *nested(_BOTH, _CLEAN_UP),
]

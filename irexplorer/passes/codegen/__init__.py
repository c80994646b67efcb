"""Code generation: turn each kernel's loop nests into loops over vectors in memory."""

from irexplorer.dialects import hal
from irexplorer.ir import Op
from irexplorer.passes.codegen import apply_schedule
from irexplorer.passes.codegen.approximate_math import approximate_math
from irexplorer.passes.codegen.bufferize import bufferize
from irexplorer.passes.codegen.cpu_schedule import select_schedules
from irexplorer.passes.codegen.fuse_multiply_add import fuse_multiply_adds
from irexplorer.passes.codegen.insert_copies import insert_copies
from irexplorer.passes.codegen.keep_in_registers import keep_in_registers
from irexplorer.passes.codegen.narrow_floats import emulate_narrow_floats
from irexplorer.passes.codegen.simplify_indices import simplify_indices
from irexplorer.passes.codegen.vectorize import vectorize
from irexplorer.passes.codegen.workgroups import distribute_workgroups
from irexplorer.passes.common import canonicalize, cse, licm
from irexplorer.rewrite import Step, nested


def _cpu_variants(module: Op) -> list[hal.ExecutableVariant]:
    variants = (
        variant for op in module.children() if isinstance(op, hal.Executable) for variant in op.children()
    )
    return [
        op for op in variants if isinstance(op, hal.ExecutableVariant) and op.target.backend == "llvm-cpu"
    ]


CONFIGURATION_STEPS = nested(
    _cpu_variants, [Step(select_schedules, why="the target is known now, and each kernel is still one whole")]
)

_CPU_STEPS = [
    Step(
        apply_schedule.tile_for_workgroups, why="tiling goes from the outside in, and threads are outermost"
    ),
    Step(apply_schedule.tile_for_caches, why="inside one thread, the next limit is its cache"),
    Step(apply_schedule.pack_operands, why="outside the register tiles, so that they all share one copy"),
    Step(apply_schedule.tile_for_registers, why="the innermost limit is the number of registers"),
    Step(
        apply_schedule.tile_reductions, why="inside the register tile, which then stays put for the whole sum"
    ),
    Step(simplify_indices, why="all the loops are in place, so their steps are known"),
    Step(vectorize, why="every op is now small, with a static shape"),
    Step(keep_in_registers, why="while still on tensors, where a write cannot affect an unrelated read"),
    Step(canonicalize, why="tiling leaves slices of slices, and loops that run once"),
    Step(insert_copies, why="the last decision on tensors: which of them can share memory"),
    Step(bufferize, why="as late as can be, since every pass so far was simpler on tensors"),
    Step(distribute_workgroups, why="once on memory, an iteration has no result to hand back"),
]

TARGET_STEPS = [
    *nested(_cpu_variants, _CPU_STEPS),
    Step(emulate_narrow_floats, why="before math functions are expanded, which is done for float32 only"),
    *nested(
        _cpu_variants,
        [
            Step(
                fuse_multiply_adds,
                why="before math functions are expanded, whose roundings are exactly planned",
            ),
            Step(approximate_math, why="after vectorisation, so that each polynomial works on whole vectors"),
            Step(canonicalize, why="the expansions and the workgroup ids bring constants to fold"),
            Step(licm, why="so that the innermost loops hold only what changes"),
            Step(cse, why="last, so that the back end translates each thing once"),
        ],
    ),
]

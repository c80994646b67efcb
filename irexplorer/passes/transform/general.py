"""The effects of the transforms of loops and of whole functions."""

from __future__ import annotations

import math
from typing import Final

from irexplorer.dialects import func, gpu, hal, memref, scf, transform
from irexplorer.dialects.iree_codegen import WorkgroupMapping
from irexplorer.errors import Error
from irexplorer.ir import IndexType, Op
from irexplorer.passes.codegen.keep_in_registers import keep_in_registers
from irexplorer.passes.codegen.memory.bufferize import bufferize
from irexplorer.passes.codegen.memory.hoist_allocations import hoist_static_allocations
from irexplorer.passes.codegen.memory.insert_copies import insert_copies
from irexplorer.passes.codegen.simplify_indices import simplify_indices
from irexplorer.passes.common import canonicalize, cse, licm
from irexplorer.passes.transform import legality, loops
from irexplorer.passes.transform.effects import Found, for_each_op, require
from irexplorer.passes.transform.structured import check_has_threads
from irexplorer.passes.transform.tiles import lower_to_loops
from irexplorer.rewrite import apply_rules, parse_pipeline

# A kernel's other passes rely on their place in the pipeline.
_PASSES_FOR_KERNELS: Final = [
    each.name for each in (canonicalize, cse, licm, simplify_indices, keep_in_registers)
]


def _plain_loop(op: Op) -> scf.For:
    loop = require(op, scf.For, "an scf.for", "make one with tile_using_for or transform.loop.forall_to_for")
    if gpu.is_over_threads(loop) or not isinstance(loop.lower.type, IndexType):
        raise Error("only a loop that counts an index, and that threads do not share, can be split")
    return loop


@for_each_op
def unroll(step: transform.Unroll, op: Op) -> None:
    """Each trip now does the work of several."""
    loops.unroll(_plain_loop(op), step.factor)


@for_each_op
def peel(step: transform.Peel, op: Op) -> Found:
    """The last, short step gets a loop of its own, and the sizes of the tiles become constants."""
    return loops.peel(_plain_loop(op))


@for_each_op
def forall_to_for(step: transform.ForallToFor, op: Op) -> Found:
    """Iterations that may run in any order may run in order."""
    loop = require(op, scf.Forall, "an scf.forall")
    if len(loop.ranges) != len(step.results):
        raise Error(f"it becomes {len(loop.ranges)} loops, and the transform needs a result for each")
    return [[each] for each in loops.run_in_order(loop)]


@for_each_op
def hoist_subsets(step: transform.HoistSubsets | transform.HoistTransfers, op: Op) -> Found:
    """Keep vectors in registers instead of passing them through tensors."""
    # The read goes ahead of the loop and the write after it, so the rules must see the op around it.
    keep_in_registers.function(op.parent if isinstance(op, scf.Loop) else op)
    return [[op]] * len(step.results)


@for_each_op
def apply_patterns(step: transform.ApplyPatterns, op: Op) -> None:
    """Apply these rules until none fires."""
    kinds = set(map(type, step.children()))
    if transform.TilingPatterns in kinds:
        simplify_indices.function(op)
    if kinds:
        canonicalize(op)
    if step.apply_cse:
        cse(op)


@for_each_op
def clean_up(step: transform.ApplyCse | transform.ApplyLicm | transform.ApplyDce, op: Op) -> None:
    """Remove work that is repeated or not needed."""
    if isinstance(step, transform.ApplyDce):
        apply_rules(op, [])
    else:
        (cse if isinstance(step, transform.ApplyCse) else licm)(op)


@for_each_op
def apply_pass(step: transform.ApplyPass, op: Op) -> Found:
    """Run a pass on this op."""
    if op.enclosing(hal.ExecutableVariant) and step.pass_name not in _PASSES_FOR_KERNELS:
        raise Error(
            f"'{step.pass_name}' is not a pass that can run at any point of a kernel's schedule",
            remedy=f"choose from {', '.join(_PASSES_FOR_KERNELS)}",
        )
    if "transform-dialect" in step.pass_name:
        raise Error("a script cannot run or remove scripts")
    options = " ".join(f"{name}={_option_text(value)}" for name, value in (step.options or {}).items())
    for each in parse_pipeline(f"{step.pass_name}{{{options}}}"):
        each.pass_(op, **each.options)
    return [[op]]


def _option_text(value: object) -> str:
    return str(getattr(value, "value", value)).lower() if not isinstance(value, str) else f'"{value}"'


@for_each_op
def bufferize_functions(step: transform.OneShotBufferize | transform.IreeBufferize, op: Op) -> Found:
    """Write out the loops of what linalg ops are left, and give each tensor a place in memory."""
    functions = [function for function in op.walk(func.Func) if function.body.blocks]
    if not functions:
        raise Error("it neither is nor holds a function")
    for function in functions:
        if function.enclosing(hal.ExecutableVariant):
            legality.check_workgroups(function)
            legality.check_threads(function)
        lower_to_loops(function)
        for each in (simplify_indices, keep_in_registers, canonicalize, insert_copies, bufferize):
            each(function)
    return [[op]]


@for_each_op
def hoist_allocations(step: transform.HoistStaticAlloc, op: Op) -> None:
    """Allocate once what was allocated on every trip."""
    hoist_static_allocations(op, kind=memref.Alloc)


@for_each_op
def map_to_workgroups(step: transform.ForallToWorkgroup, op: Op) -> None:
    """Each iteration of the outermost parallel loop becomes one workgroup."""
    found = [each for each in require(op, func.Func, "a function").children() if isinstance(each, scf.Forall)]
    if len(found) != 1 or gpu.is_over_threads(found[0]):
        raise Error(f"it must have one outermost scf.forall, not mapped to threads, but has {len(found)}")
    found[0].mapping = tuple(map(WorkgroupMapping, reversed(range(len(found[0].ranges)))))


@for_each_op
def set_thread_count(step: transform.MapToThreads, op: Op) -> None:
    """A workgroup gets this many threads, in one row."""
    check_has_threads(require(op, func.Func, "a function"))
    variant = op.enclosing(hal.ExecutableVariant)
    if variant is None:
        raise Error("it is not a kernel, so it has no workgroups", remedy="pass the script as schedule=")
    if min(step.workgroup_dims, default=0) < 1:
        raise Error("each of workgroup_dims must be at least 1")
    for export in variant.exports:
        if export.function is op:
            export.set_attribute("workgroup_size", (math.prod(step.workgroup_dims), 1, 1))

"""Make each access of a kernel safe, whoever wrote it.

    %v = memref.subview %m[%i] [8] [1]    ==>    %fits = %i + 8 <= size of %m
    memref.load %v[%j]                           %v = memref.subview %m[%i] [8] [1]
                                                 cf.assert %fits
                                                 cf.assert %j < 8
                                                 memref.load %v[%j]

Why it is enough: every view leads back to a binding or an allocation. If each lies inside the one that it was
taken from, and each access inside its view, no access leaves its memory. What `analysis.bounds` proves needs
no check. A view is checked where it is used and not where it is made, since making one is pure: it may have
been hoisted out of a loop that never runs.
Runs only on kernels that arrive as text, or whose program does. Those made from a checked program in one run
are right by construction.
"""

from __future__ import annotations

from collections.abc import Iterator

from irexplorer import limits
from irexplorer.analysis.bounds import largest_difference
from irexplorer.backends.manifest import GUARDED
from irexplorer.dialects import cf, func, gpu, hal, memref, scf, vector
from irexplorer.ir import UNIT, Block, Builder, IndexType, Module, Op, Value, VectorType
from irexplorer.passes.hal.guards.conditions import Conditions
from irexplorer.passes.hal.guards.lifetimes import check_freed_buffer, guard_lifetime
from irexplorer.passes.hal.guards.views import Requirement, Views
from irexplorer.rewrite import module_pass, rewriting


@module_pass("irexplorer-guard-kernels")
def guard_kernels(module: Module) -> None:
    for export in module.walk(hal.ExecutableExport):
        if isinstance(export.function, func.Func) and export.function.body.blocks:
            with rewriting(guard_kernel, export.function):
                guard_kernel(export.function, export)


def guard_kernel(function: func.Func, export: hal.ExecutableExport) -> None:
    """Check at run time whatever cannot be proved about a kernel's accesses."""
    variant = function.enclosing(hal.ExecutableVariant)
    on_gpu = variant is not None and variant.target.backend == "vulkan-spirv"
    conditions = Conditions(function, index_bits=32 if on_gpu else 64)
    views, asserted = Views(conditions), set[tuple[Value, Block]]()
    ops = function.walk()
    for op in ops:
        _check_vectors(op)
        if isinstance(op, memref.Dealloc):
            check_freed_buffer(op)
        elif isinstance(op, gpu.ThreadId) and op.upper_bound and op.upper_bound < export.thread_count:
            raise op.error(f"a workgroup has {export.thread_count} threads, not at most {op.upper_bound}")
        for requirement in _requirements(op, views, conditions):
            _assert_ahead_of(op, requirement, asserted)
    for op in ops:
        if isinstance(op, memref.Alloc):
            guard_lifetime(op)
    function.set_attribute(GUARDED, UNIT)


def _check_vectors(op: Op) -> None:
    """A back end writes instructions for every row and lane."""
    for type_ in op.result_types:
        if isinstance(type_, VectorType) and type_.size > limits.VECTOR_ELEMENTS:
            raise op.error(
                f"{type_} is too large for a kernel: the limit is {limits.VECTOR_ELEMENTS:,} elements",
                remedy="loop over smaller vectors",
            )


def _requirements(op: Op, views: Views, conditions: Conditions) -> Iterator[Requirement]:
    match op:
        case memref.Load() | vector.TransferRead():
            yield from views.of_access(op, op.source, op.indices)
        case memref.Store() | vector.TransferWrite():
            yield from views.of_access(op, op.dest, op.indices)
        case memref.Copy():
            yield from views.of_copy(op)
        case memref.Allocation():
            yield from views.of_view(op.result)
        case scf.For() | scf.Forall():
            # Every proof about a counter takes it that the counter goes up.
            for _, _, step in _ranges(op):
                if holds := conditions.at(op).is_sound_step(step):
                    yield Requirement(holds, "the step of this loop is not positive, or is far too large", op)


def _ranges(loop: scf.For | scf.Forall) -> list[tuple[Value | int, Value | int, Value | int]]:
    if isinstance(loop, scf.Forall):
        return list(loop.ranges)
    return [(loop.lower, loop.upper, loop.step)] if isinstance(loop.step.type, IndexType) else []


def _assert_ahead_of(op: Op, requirement: Requirement, asserted: set[tuple[Value, Block]]) -> None:
    """Put the assertion as far out as it can go, unless an earlier one covers it."""
    holds = requirement.holds
    if any((holds, each.block) in asserted for each in [op, *op.ancestors()] if each.parent):
        return
    while op.block is not holds.block and op.parent is not None and _surely_runs(op.parent):
        op = op.parent
    asserted.add((holds, op.block))
    Builder(op.block, op, requirement.origin).add(cf.Assert(holds, requirement.message))


def _surely_runs(loop: Op) -> bool:
    if not isinstance(loop, scf.For | scf.Forall) or not _ranges(loop):
        return False
    gaps = (largest_difference([lower], [upper]) for lower, upper, _ in _ranges(loop))
    return all(gap is not None and gap < 0 for gap in gaps)

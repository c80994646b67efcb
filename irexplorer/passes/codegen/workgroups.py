"""Turn the loop over workgroups inside out: the kernel is one iteration, and the runtime does the looping.

    forall (%i) = (0) to (%n) step (64) { ... }    ==>    count: ceildiv(%n, 64) workgroups
                                                          kernel: %i = workgroup_id * 64; ...

The host must know the count before it dispatches, so the ops that compute the loop's bounds are copied into
the export's `count` region, where the kernel's dynamic sizes are at hand as the workload.
"""

from functools import reduce

from irexplorer.dialects import affine, arith, hal, iree_tensor_ext, scf
from irexplorer.dialects.interfaces import Index
from irexplorer.dialects.iree_codegen import WorkgroupMapping
from irexplorer.ir import Builder, Op, Substitution, Value, is_pure
from irexplorer.ir.affine import dim
from irexplorer.rewrite import Declined, op_pass, rewriting


@op_pass("iree-codegen-reconcile-translation-info", hal.ExecutableExport)
def distribute_workgroups(export: hal.ExecutableExport) -> None:
    function = export.require_function()
    loop = next((op for op in function.children() if is_over_workgroups(op)), None)
    assert isinstance(loop, scf.Forall | None)
    if loop and (
        other := next((op for op in function.children() if op is not loop and not is_pure(op)), None)
    ):
        Declined("every workgroup would repeat the {} beside the loop", other).report(distribute, loop)
        loop = None
    with rewriting(distribute, loop or function):
        for placeholder in export.walk(iree_tensor_ext.WorkgroupCountFromSlice):
            placeholder.replace_with(_counts(loop, placeholder))
        if loop:
            distribute(loop)
        for marker in function.walk(iree_tensor_ext.WorkloadOrdinal):
            marker.replace_with([marker.operand])


def is_over_workgroups(op: Op) -> bool:
    return isinstance(op, scf.Forall) and any(isinstance(each, WorkgroupMapping) for each in op.mapping or ())


def distribute(loop: scf.Forall) -> None:
    """Each workgroup runs the one iteration that its id stands for. The last loop runs along x."""
    build, counters = Builder.before(loop), []
    position: Index = 0
    for axis, (lower, upper, step) in enumerate(reversed(loop.ranges)):
        if axis < 3:
            position = build(hal.InterfaceWorkgroupId(axis))
        trip = position
        if 2 <= axis < len(loop.ranges) - 1:
            # The grid has three axes, so further loops take their turns along z.
            trips = affine.apply(build, (dim(1) - dim(0)).ceildiv(dim(2)), [lower, upper, step])
            trip, position = (
                affine.apply(build, e, [position, trips]) for e in (dim(0) % dim(1), dim(0) // dim(1))
            )
        counters.append(
            arith.as_value(build, affine.apply(build, dim(0) * dim(1) + dim(2), [trip, step, lower]))
        )
    loop.replace_with(scf.run_iteration(build, loop, counters[::-1], []))


def _counts(loop: scf.Forall | None, placeholder: iree_tensor_ext.WorkgroupCountFromSlice) -> list[Value]:
    build = Builder.before(placeholder)
    copies: Substitution = {}

    def on_host(item: Index) -> Value:
        if isinstance(item, int):
            return arith.constant(build, item)
        op = item.owner
        if isinstance(op, iree_tensor_ext.WorkloadOrdinal):
            return placeholder.workload[op.ordinal]
        if item not in copies:
            if not isinstance(op, Op) or not is_pure(op) or op.dialect not in ("arith", "affine"):
                raise placeholder.error("the number of workgroups depends on data that only the kernel has")
            copies.update({operand: on_host(operand) for operand in op.operands})
            build.clone(op, copies)
        return copies[item]  # type: ignore[no-any-return]

    ranges = [[*map(on_host, each)] for each in reversed(loop.ranges if loop else [])]
    trips = [build(arith.CeilDivSI(build(arith.SubI(upper, lower)), step)) for lower, upper, step in ranges]
    one = on_host(1)
    return [*[*trips, one, one][:2], reduce(lambda x, y: build(arith.MulI(x, y)), trips[2:], one)]

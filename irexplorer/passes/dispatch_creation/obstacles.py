"""What can keep a loop nest out of its user's kernel, whichever shape that kernel has."""

from irexplorer.analysis.loop_nests import estimated_extents, panel_widths, reuses_inputs
from irexplorer.analysis.shared_loops import shared_loops, walks_rows
from irexplorer.dialects import linalg, scf, tensor
from irexplorer.ir import Op, Value
from irexplorer.ir.types import static_product
from irexplorer.passes.common.carried_attributes import placed_apart
from irexplorer.passes.dispatch_creation.arrivals import Arrivals
from irexplorer.rewrite import Declined

# A row of an intermediate result must fit in the cache, beside those of the group's other ops.
_LONGEST_ROW = 16384
_MOST_OPS = 16


def exclusive_producers(group: list[linalg.Structured]) -> list[linalg.Generic]:
    producers = {each.owner: None for op in group for each in op.inputs}
    return [
        op
        for op in producers
        if isinstance(op, linalg.Generic) and op not in group and not why_not_exclusive(op, group)
    ]


def why_not_exclusive(producer: Op, group: list[linalg.Structured]) -> Declined | None:
    """Why an op is not even a candidate for the group."""
    if not isinstance(producer, linalg.Generic):
        return Declined(
            "it is not a loop nest, so the work before it and after it stays apart", obstacle=producer
        )
    if producer.block is not group[0].block:
        return Declined("its user is in a loop or a branch that it is outside", obstacle=group[0].parent)
    for result in producer.results:
        for user in result.users:
            if user not in group:
                return Declined("{} needs its result too, and is not in this kernel", user)
            if result in user.outputs:
                return Declined("{} starts from its result and overwrites it", user)
    return None


def tie(producer: linalg.Structured, sink: linalg.Structured, arrivals: Arrivals) -> Declined | None:
    """What, other than its loops, keeps the producer where it is."""
    if arrivals.would_delay(producer, sink):
        return Declined(
            "it can run while its user waits for a transfer from another device", obstacle=arrivals.last(sink)
        )
    if reads_updated_tensor(producer):
        return Declined("it reads a tensor that is about to be updated in place")
    for op in producer, sink:
        if panel_widths(op) and not op.reduction_loops:
            return Declined("a copy into panels has tiles of its own", obstacle=op)
    return placed_apart(producer, sink)


def rows_obstacle(members: list[linalg.Structured], on_cpu: bool) -> Declined | None:
    if len(members) > _MOST_OPS:
        return Declined("the kernel has {} ops already, which is the most", _MOST_OPS)
    for op, shared in shared_loops(members).items():
        # With no loop in common, one thread does it all, which suits only small ops.
        own = op.parallel_loops if shared else range(len(op.iterators))
        # A CPU's kernel can allocate a row of any length, and is only slower if it is longer than expected.
        extents = estimated_extents(op) if on_cpu and shared else op.extents
        row = static_product(extents[loop] for loop in own if loop not in shared)
        if (op is not members[0] or not shared) and not 0 <= row <= _LONGEST_ROW:
            return Declined("what it would keep between ops might not fit in the cache", obstacle=op)
        if not reuses_inputs(op) and not walks_rows(op, shared):
            return Declined("the loops that they share run along memory, not across it", obstacle=op)
    return None


def reads_updated_tensor(op: linalg.Structured) -> bool:
    """Such a read must finish before the update starts, or the whole tensor would have to be copied."""
    return any(
        isinstance(each.owner, tensor.ExtractSlice) and is_updated(each.owner.source) for each in op.inputs
    )


def is_updated(value: Value) -> bool:
    """Whether some op would like to overwrite this tensor in place."""
    return any(
        isinstance(user, tensor.InsertSlice | tensor.Insert | scf.Loop | linalg.Structured)
        and value in (user.operands[position] for position in user.destination_positions)
        for user in value.users
    )

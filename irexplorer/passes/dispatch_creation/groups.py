"""Decides which loop nests share a kernel.

A group grows backwards from its last op, the sink, and takes in producers that nothing outside it uses.
It has one of three shapes:

- A reduction and its epilogue: a matmul and the bias and ReLU after it. Each tile of the result goes
  through the epilogue while it is still in registers.
- Row-wise: ops that share their outer loops, such as the max, exp, sum and divide of a softmax. One row
  goes through all of them while it is still in the cache.
- A chain: row-wise ops between two matmuls, as in attention (`chains.py`). Only a CPU has a schedule for it.
"""

from irexplorer.analysis.loop_nests import estimated_extents, panel_widths, reuses_inputs
from irexplorer.analysis.shared_loops import is_epilogue, shared_loops, walks_rows
from irexplorer.dialects import affine, arith, linalg, scf, tensor
from irexplorer.dialects.interfaces import DestinationStyle
from irexplorer.dialects.scalar_ops import ScalarOp
from irexplorer.ir import Op, TensorType, Terminator, Value
from irexplorer.ir.types import static_product
from irexplorer.passes.common.carried_attributes import placed_apart
from irexplorer.passes.dispatch_creation.arrivals import Arrivals
from irexplorer.passes.dispatch_creation.chains import is_product, why_not_chained
from irexplorer.rewrite import Declined, Reason, active_journal

# A row of an intermediate result must fit in the cache, beside those of the group's other ops.
_LONGEST_ROW = 16384
_MOST_OPS = 16
_ONE_EPILOGUE = "shares a kernel only with one element-wise op after it"


def is_updated(value: Value) -> bool:
    """Whether some op would like to overwrite this tensor in place."""
    return any(
        isinstance(user, tensor.InsertSlice | tensor.Insert | scf.Loop | linalg.Structured)
        and value in (user.operands[position] for position in user.destination_positions)
        for user in value.users
    )


def reads_updated_tensor(op: linalg.Structured) -> bool:
    """Such a read must finish before the update starts, or the whole tensor would have to be copied."""
    return any(
        isinstance(each.owner, tensor.ExtractSlice) and is_updated(each.owner.source) for each in op.inputs
    )


def is_scalar_loop(op: Op) -> bool:
    """Whether this is a loop that works on tensors one element at a time, as a scatter does."""
    if not isinstance(op, scf.For | scf.While):
        return False
    # A `while` that only reads stays with the host, where an endless one can be interrupted.
    touches = (tensor.Insert, tensor.Extract) if isinstance(op, scf.For) else tensor.Insert
    ops = op.walk()
    return any(isinstance(inner, touches) for inner in ops) and all(map(_fits_in_scalar_kernel, ops))


def _fits_in_scalar_kernel(op: Op) -> bool:
    tensors = [result for result in op.results if isinstance(result.type, TensorType)]
    if isinstance(op, DestinationStyle) and (op.dialect == "scf" or isinstance(op, tensor.Insert)):
        return all(map(op.updates_destination, tensors))
    scalar_kinds = ScalarOp | arith.ConstantOp | affine.MapOp | tensor.Extract | tensor.Dim
    return not tensors and (isinstance(op, scalar_kinds) or Terminator in op.traits)


def group_ending_in(sink: linalg.Structured, arrivals: Arrivals, chains: bool) -> list[linalg.Structured]:
    """The ops that will share the sink's kernel, in program order."""
    group = [sink]
    refused: dict[Op, Declined] = {}
    while candidates := [producer for producer in _exclusive_producers(group) if producer not in refused]:
        # A matmul gains most from an epilogue, so it gets the first chance.
        producer = max(candidates, key=lambda op: (reuses_inputs(op), op.block.position(op)))
        if obstacle := _obstacle(producer, group, arrivals, chains):
            refused[producer] = obstacle
        else:
            group.append(producer)
    if chains and (chain := _chain_from(group, arrivals)):
        group, refused = chain
    if active_journal():
        _give_reasons(group, refused)
    return group[::-1]


def _give_reasons(group: list[linalg.Structured], refused: dict[Op, Declined]) -> None:
    """Say of each op that feeds the group why it is in it, or is not."""
    if sum(map(reuses_inputs, group)) > 1:
        joined = Reason("a block of rows can go through both matmuls without leaving the cache")
    elif len(group) == 2 and is_epilogue(*group):
        joined = Reason("its user takes each element of its result once, and can do so as that is finished")
    else:
        joined = Reason("it shares its outer loops with its user, so a row can go through both in the cache")
    for user in group:
        for producer in dict.fromkeys(value.producer for value in user.operands):
            if producer and (isinstance(producer, linalg.Generic) or _reads_tensors(producer)):
                reason = joined if producer in group else _shared(producer, group) or refused[producer]
                reason.answer("fused", group_ending_in, producer, user)


def _reads_tensors(op: Op) -> bool:
    return not isinstance(op, linalg.Fill) and any(isinstance(each.type, TensorType) for each in op.operands)


def _chain_from(
    group: list[linalg.Structured], arrivals: Arrivals
) -> tuple[list[linalg.Structured], dict[Op, Declined]] | None:
    """Go back from a group's matmul, through row-wise ops, to another. Also gives what is left out."""
    last = group[-1]
    if not is_product(last):
        return None
    chain, refused = list(group), dict[Op, Declined]()
    while candidates := [producer for producer in _exclusive_producers(chain) if producer not in refused]:
        producer = max(candidates, key=lambda op: op.block.position(op))
        longer = [*chain, producer]
        if obstacle := _link_obstacle(longer, last, arrivals):
            refused[producer] = obstacle
            if is_product(producer):
                obstacle.answer("fused", _chain_from, producer, last)
        elif not is_product(producer):
            chain = longer
        elif obstacle := why_not_chained(longer):
            obstacle.answer("fused", why_not_chained, producer, last)
            return None
        else:
            full = Declined("the kernel ends at its second matmul", obstacle=producer)
            return longer, dict.fromkeys(_exclusive_producers(longer), full) | refused
    return None


def _link_obstacle(
    chain: list[linalg.Structured], last: linalg.Structured, arrivals: Arrivals
) -> Declined | None:
    """What keeps the op at the end of the list out of a chain that leads to the matmul `last`."""
    producer = chain[-1]
    if reuses_inputs(producer) and not is_product(producer):
        return Declined("a convolution cannot be part of a chain of matmuls")
    if tie := _tie(producer, chain[0], arrivals):
        return tie
    if len(shared_loops(chain)[producer]) < len(last.parallel_loops) - 1:
        return Declined("its rows are not those of the matmul at the end of the chain", obstacle=last)
    return _rows_obstacle(chain, on_cpu=True)


def _exclusive_producers(group: list[linalg.Structured]) -> list[linalg.Generic]:
    producers = {each.owner: None for op in group for each in op.inputs}
    return [
        op
        for op in producers
        if isinstance(op, linalg.Generic) and op not in group and not _shared(op, group)
    ]


def _shared(producer: Op, group: list[linalg.Structured]) -> Declined | None:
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


def _obstacle(
    producer: linalg.Generic, group: list[linalg.Structured], arrivals: Arrivals, on_cpu: bool
) -> Declined | None:
    if tie := _tie(producer, group[0], arrivals):
        return tie
    if len(group) == 1 and is_epilogue(group[0], producer):
        return None
    if product := next(filter(reuses_inputs, group), None):
        return Declined(
            f"its user's kernel has a matmul or convolution, which {_ONE_EPILOGUE}", obstacle=product
        )
    if reuses_inputs(producer):
        fault = "takes each element once, in order" if len(group) == 1 else "ends the kernel"
        return Declined(
            f"a matmul or convolution {_ONE_EPILOGUE}, and only if that {fault}", obstacle=group[0]
        )
    return _rows_obstacle([*group, producer], on_cpu)


def _tie(producer: linalg.Structured, sink: linalg.Structured, arrivals: Arrivals) -> Declined | None:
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


def _rows_obstacle(members: list[linalg.Structured], on_cpu: bool) -> Declined | None:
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

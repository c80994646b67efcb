"""Decides which loop nests share a kernel.

A group grows backwards from its last op, the sink, and takes in producers that nothing outside it uses.
It has one of three shapes:

- A reduction and its epilogue: a matmul and the bias and ReLU after it. Each tile of the result goes
  through the epilogue while it is still in registers.
- Row-wise: ops that share their outer loops, such as the max, exp, sum and divide of a softmax. One row
  goes through all of them while it is still in the cache.
- A chain: row-wise ops between two matmuls, as in attention (`chains.py`). Only a CPU has a schedule for it.
"""

from irexplorer.analysis.loop_nests import reuses_inputs
from irexplorer.analysis.shared_loops import is_epilogue
from irexplorer.dialects import linalg
from irexplorer.ir import Op, TensorType
from irexplorer.passes.dispatch_creation.arrivals import Arrivals
from irexplorer.passes.dispatch_creation.chains import chain_from
from irexplorer.passes.dispatch_creation.obstacles import (
    exclusive_producers,
    rows_obstacle,
    tie,
    why_not_exclusive,
)
from irexplorer.rewrite import Declined, Reason, active_journal

_ONE_EPILOGUE = "shares a kernel only with one element-wise op after it"


def group_ending_in(sink: linalg.Structured, arrivals: Arrivals, on_cpu: bool) -> list[linalg.Structured]:
    """The ops that will share the sink's kernel, in program order."""
    group = [sink]
    refused: dict[Op, Declined] = {}
    while candidates := [producer for producer in exclusive_producers(group) if producer not in refused]:
        # A matmul gains most from an epilogue, so it gets the first chance.
        producer = max(candidates, key=lambda op: (reuses_inputs(op), op.block.position(op)))
        if obstacle := _obstacle(producer, group, arrivals, on_cpu):
            refused[producer] = obstacle
        else:
            group.append(producer)
    if on_cpu and (chain := chain_from(group, arrivals)):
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
                reason: Reason = joined
                if producer not in group:
                    reason = why_not_exclusive(producer, group) or refused[producer]
                reason.answer("fused", group_ending_in, producer, user)


def _reads_tensors(op: Op) -> bool:
    return not isinstance(op, linalg.Fill) and any(isinstance(each.type, TensorType) for each in op.operands)


def _obstacle(
    producer: linalg.Generic, group: list[linalg.Structured], arrivals: Arrivals, on_cpu: bool
) -> Declined | None:
    if obstacle := tie(producer, group[0], arrivals):
        return obstacle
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
    return rows_obstacle([*group, producer], on_cpu)

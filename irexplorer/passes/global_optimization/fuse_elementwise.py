"""Merge loop nests, so that what one computes is used by the next without a trip through memory.

    %t = generic { x + b }        ==>    %y = generic { max(x + b, 0) }
    %y = generic { max(t, 0) }

Why it is correct: the producer is pure and computes each element by itself, so the consumer may compute the
element that it needs on the spot. Its indexing map, composed with the producer's, says from what.
Leaves alone: whatever would then be computed more than once, unless that is cheaper than loading it.
"""

from irexplorer.analysis.loop_nests import (
    body_cost,
    innermost_loops,
    is_elementwise,
    is_gather,
    reuses_inputs,
)
from irexplorer.dialects import linalg, tensor
from irexplorer.dialects.linalg.rules import recognise_fill, simplify_inputs
from irexplorer.ir import AffineMap, Builder, Module, TensorType, Value, clone, is_pure
from irexplorer.passes.common.carried_attributes import placed_apart
from irexplorer.passes.global_optimization.normalize import order_loops
from irexplorer.rewrite import Declined, Outcome, Reason, apply_rules, module_pass, rule

# A body this cheap costs no more to repeat than its result would cost to load.
_CHEAP_BODY = 2
# A body that reads no memory at all, such as a mask made of indices, is worth repeating up to this cost.
_CHEAP_BODY_WITHOUT_INPUTS = 8
# Each input takes a register for its address, and a binding on a GPU.
_MOST_INPUTS = 16
_COSTLIEST_BODY = 1000
_ON_THE_SPOT = Reason("it can compute each element of its producer right where it needs it")


@module_pass("iree-dispatch-creation-elementwise-op-fusion")
def fuse_elementwise(module: Module) -> None:
    rules = [simplify_inputs, recognise_fill, fuse_producer, transpose_reduction, order_loops, drop_copy]
    # From the last op up, each consumer takes in one small producer at a time, and no body is copied twice.
    apply_rules(module, rules, bottom_up=True)


@rule
def fuse_producer(op: linalg.Generic, build: Builder) -> Outcome:
    """Compute an input's element right where it is needed, instead of storing the whole input first."""
    refusal = Declined("no input comes from another loop nest")
    for position, operand in enumerate(op.inputs):
        if isinstance(producer := operand.owner, linalg.Generic):
            obstacle = _obstacle(producer, op, position)
            (obstacle or _ON_THE_SPOT).answer("fused", fuse_producer, op, producer)
            if obstacle is None:
                _fuse(producer, op, position)
                return op
            refusal = obstacle
    return refusal


def _producer_loops(producer: linalg.Generic, consumer: linalg.Generic, position: int) -> AffineMap:
    """From the consumer's loops to the producer's, at the element that the consumer reads."""
    return producer.maps[-1].inverse().compose(consumer.maps[position])


def _obstacle(producer: linalg.Generic, consumer: linalg.Generic, position: int) -> Declined | None:
    if len(producer.results) > 1:
        return Declined("its producer has several results", obstacle=producer)
    if producer.reduction_loops:
        return Declined("its producer is a reduction, whose elements each take a loop", obstacle=producer)
    if not is_elementwise(producer) or producer.body.arguments[-1].users:
        return Declined("its producer does not compute each element by itself", obstacle=producer)
    if apart := placed_apart(producer, consumer):
        return apart
    loops = _producer_loops(producer, consumer, position)
    if loops.selected is None and (
        producer.index_ops or not all(m.selected is not None for m in producer.maps)
    ):
        return Declined("it reads its producer through a sliding window")
    if loops.selected is None and reuses_inputs(consumer) and _changes_last_axis(producer):
        return Declined("each step of its window would then jump through memory")
    maps = [
        *(m.compose(loops) for m in producer.input_maps),
        *consumer.maps[:position],
        *consumer.maps[position + 1 :],
    ]
    if len({result.as_dim for map_ in maps for result in map_.results} - {None}) < loops.dim_count:
        return Declined("one of its loops would have no operand left to take its length from")
    return _waste(producer, consumer, position) if body_cost(producer) else None


def _changes_last_axis(op: linalg.Generic) -> bool:
    last = innermost_loops(op.maps[-1])
    return any(map_.is_permutation and innermost_loops(map_) != last for map_ in op.input_maps)


def _waste(producer: linalg.Generic, consumer: linalg.Generic, position: int) -> Declined | None:
    cost = body_cost(producer)
    if reuses_inputs(consumer):
        return Declined("it reads each element many times, and would compute it each time")
    if not producer.inputs and cost <= _CHEAP_BODY_WITHOUT_INPUTS and not is_gather(producer):
        return None
    if other := next((user for user in producer.result.users if user is not consumer), None):
        return Declined("its producer has other users, so it would be computed twice", obstacle=other)
    if consumer.operands.count(producer.result) > 1:
        return Declined("it takes its producer's result more than once, and would compute it for each")
    if producer.block is not consumer.block:
        return Declined("its producer is outside the loop or branch that it is in", obstacle=consumer.parent)
    if not consumer.maps[position].is_permutation and (cost > _CHEAP_BODY or is_gather(producer)):
        return Declined("it reads each element many times, and would compute it each time")
    if len(producer.inputs) + len(consumer.inputs) > _MOST_INPUTS:
        return Declined("the two have more than {} inputs between them", _MOST_INPUTS)
    if cost + body_cost(consumer) > _COSTLIEST_BODY:
        return Declined("the fused body would cost more than {} instructions", _COSTLIEST_BODY)
    return None


def _fuse(producer: linalg.Generic, consumer: linalg.Generic, position: int) -> None:
    loops, argument = _producer_loops(producer, consumer, position), consumer.body.arguments[position]
    # Sharing an input now spares moving all its uses, in a body that may be long, to a duplicate.
    read = dict(zip(zip(consumer.inputs, consumer.maps, strict=False), consumer.body.arguments, strict=False))
    wanted = list(zip(producer.inputs, [map_.compose(loops) for map_ in producer.input_maps], strict=True))
    for at, access in enumerate([access for access in wanted if access not in read], position + 1):
        read[access] = linalg.add_input(consumer, *access, at)
    elements = [read[access] for access in wanted]
    substitution = dict(zip(producer.body.arguments, elements, strict=False))
    inside = Builder.at_start(consumer.scalar_body)
    for op in producer.scalar_body.ops[:-1]:
        for index_op in inside.clone(op, substitution).walk(linalg.LoopIndex):
            index_op.dim = loops.evaluate(range(loops.dim_count))[index_op.dim]
    (yielded,) = producer.scalar_body.terminator.operands
    argument.replace_uses(substitution.get(yielded, yielded))
    linalg.remove_input(consumer, position)
    consumer.derives_from(producer)


@rule
def transpose_reduction(op: linalg.Generic, build: Builder) -> Outcome:
    """A reduction can write its result in any order, so it takes the one in which it will be read."""
    for position, operand in enumerate(op.inputs if is_elementwise(op) else ()):
        map_ = op.maps[position]
        if (
            map_.is_permutation
            and not map_.is_identity
            and op.operands.count(operand) == 1
            and _is_free_to_move(operand)
        ):
            order = map_.inverse()
            if _slides_along(operand, order):
                return Declined("the reduction's vectors would then run along a sliding window")
            op.set_operand(position, _in_other_order(operand, order))
            op.indexing_maps = (*op.maps[:position], order.compose(map_), *op.maps[position + 1 :])
            return op
    return Declined("it reads no reduction's result transposed")


def _slides_along(result: Value, order: AffineMap) -> bool:
    """Whether this order would put a loop that moves a window last, in the place of one that does not."""
    producer = result.owner
    assert isinstance(producer, linalg.Generic)
    indices = [index for map_ in producer.input_maps for index in map_.results if index.as_dim is None]
    sliding, written = {loop for index in indices for loop in index.dims}, producer.maps[-1]
    return innermost_loops(order.compose(written)) <= sliding and not innermost_loops(written) <= sliding


def _in_other_order(result: Value, order: AffineMap) -> Value:
    producer = result.owner
    assert isinstance(producer, linalg.Generic)
    build, old_start = Builder.before(producer), producer.outputs[0]
    assert isinstance(old_start.owner, linalg.Fill)
    sizes = tensor.sizes_of(build, result)
    empty = tensor.empty(build, [sizes[axis] for axis in order.selected or ()], result.type.element)
    start = linalg.fill(build, old_start.owner.inputs[0], empty)
    moved = build.add(clone(producer, {old_start: start}, [start.type]))
    moved.indexing_maps = (*producer.input_maps, order.compose(producer.maps[-1]))
    return moved.result


def _is_free_to_move(value: Value) -> bool:
    producer = value.owner
    if not isinstance(producer, linalg.Generic) or len(producer.results) > 1 or len(value.users) > 1:
        return False
    return isinstance(producer.outputs[0].owner, linalg.Fill) and producer.outputs[0] not in producer.inputs


@rule
def drop_copy(op: linalg.Generic, build: Builder) -> Outcome:
    """A loop nest that yields its input unchanged and in the same order is that input."""
    yielded, *others = op.scalar_body.terminator.operands
    if (
        others
        or yielded.owner is not op.scalar_body
        or not is_elementwise(op)
        or op.maps[yielded.index] != op.maps[-1]
    ):
        return Declined("it computes or moves something")
    if not is_pure(op):
        return Declined("its body has an effect, such as an assertion")
    source = op.operands[yielded.index]
    return (
        tensor.cast(build, source, op.result.type)
        if isinstance(source.type, TensorType)
        else Declined("it is a fill")
    )

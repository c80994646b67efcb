"""Keep loop counters, conditions and indices in scalars instead of tensors.

    %next = generic { %i + 1 } : tensor<i32>    ==>    %next = arith.addi %i, 1 : i32

StableHLO has only tensors, and a tensor lives on a device. Left alone, adding 1 to a counter would launch a
kernel, and testing it would wait for that kernel. The pass starts from each place where the host reads an
integer out of a tensor, and from each counter, and works backwards. Other numbers stay where they are.
"""

from irexplorer.dialects import arith, linalg, scf, tensor
from irexplorer.dialects.linalg.rules import read_from_fill
from irexplorer.ir import Builder, IntegerType, Module, Op, TensorType, Value
from irexplorer.passes.common import fold
from irexplorer.rewrite import Declined, Outcome, apply_rules, module_pass, rule


@module_pass("iree-global-opt-detensorize")
def detensorize(module: Module) -> None:
    apply_rules(
        module, [fold, read_from_fill, read_past_insert, compute_on_scalars, count_on_host, carry_scalars]
    )


def _is_one_integer(value: Value) -> bool:
    type_ = value.type
    return isinstance(type_, TensorType) and type_.rank == 0 and isinstance(type_.element, IntegerType)


def _is_read_by_host(value: Value) -> bool:
    return any(
        isinstance(user, tensor.Extract) and not user.enclosing(linalg.Structured) for user in value.users
    )


def _unwrap(build: Builder, value: Value) -> Value:
    return build(tensor.Extract(value))


def _wrap(build: Builder, scalar: Value) -> Value:
    return build(tensor.FromElements([scalar], TensorType((), scalar.type)))


@rule
def compute_on_scalars(op: tensor.Extract, build: Builder) -> Outcome:
    """The host wants this integer, so it does the arithmetic itself."""
    producer = op.source.owner
    if not isinstance(producer, linalg.Generic) or producer.iterators or not _is_read_by_host(op.source):
        return Declined("the host is not reading the result of a computation on single numbers")
    if not _host_can_compute(producer):
        return Declined("it needs data that is best left on the device")
    _compute_on_host(producer)
    return op


@rule
def count_on_host(op: linalg.Generic, build: Builder) -> Outcome:
    """This integer's next value depends only on its last, so the host can count and tell the kernels."""
    if op.iterators or len(op.inputs) != 1 or len(op.results) != 1 or not _host_can_compute(op):
        return Declined("it is not a function of one integer")
    if _next_value(op.inputs[0]) is not op.result:
        return Declined("it does not step a counter that a loop carries")
    _compute_on_host(op)
    return op


def _next_value(argument: Value) -> Value | None:
    """What a loop's body hands on to the next trip in place of this argument."""
    loop = None if argument.producer else argument.block.parent
    if isinstance(loop, scf.For):
        return argument.block.terminator.operands[argument.index - 1]
    if isinstance(loop, scf.While) and argument.owner is loop.after.entry:
        passed = loop.condition.values[argument.index]
        return argument.block.terminator.operands[passed.index] if passed.owner is loop.before.entry else None
    return None


def _host_can_compute(op: linalg.Generic) -> bool:
    return all(map(_is_one_integer, op.operands)) and not op.walk(tensor.Extract)


def _compute_on_host(op: linalg.Generic) -> None:
    build = Builder.before(op)
    scalars = build.clone_body(op.scalar_body, [_unwrap(build, operand) for operand in op.operands])
    op.replace_with([_wrap(build, scalar) for scalar in scalars])


@rule
def read_past_insert(op: tensor.Extract, build: Builder) -> Outcome:
    """A short list of indices is often put together only to be read again, one at a time."""
    insert = op.source.owner
    if not isinstance(insert, tensor.InsertSlice) or not _is_one_integer(insert.source):
        return Declined("the tensor was not made by writing one integer")
    read, written = ([*map(arith.constant_int, each)] for each in (op.indices, insert.slice.offsets))
    if None in read + written:
        return Declined("the places are not known until run time")
    return (
        _unwrap(build, insert.source) if read == written else build(tensor.Extract(insert.dest, op.indices))
    )


@rule
def carry_scalars(op: tensor.Extract, build: Builder) -> Outcome:
    """The host reads this integer on every trip, so the loop carries it as a scalar."""
    argument = op.source
    loop = None if argument.producer else argument.block.parent
    if (
        not isinstance(loop, scf.For | scf.While)
        or not _is_one_integer(argument)
        or not _is_read_by_host(argument)
    ):
        return Declined("the host is not reading an integer that a loop carries")
    position, last = argument.index, loop.regions[-1].entry.terminator
    if isinstance(loop, scf.For):
        _retype([(loop, position + 2), (last, position - 1)], [argument, loop.results[position - 1]])
    elif argument.owner is loop.before.entry:
        _retype([(loop, position), (last, position)], [argument])
        for passed in [at for at, value in enumerate(loop.condition.values) if _wraps(value, argument)]:
            _retype([(loop.condition, passed + 1)], [loop.after.arguments[passed], loop.results[passed]])
    else:
        _retype([(loop.condition, position + 1)], [argument, loop.results[position]])
    return op


def _wraps(value: Value, scalar: Value) -> bool:
    return (
        isinstance(value.owner, tensor.FromElements)
        and value.type.rank == 0
        and value.owner.operands == (scalar,)
    )


def _retype(senders: list[tuple[Op, int]], receivers: list[Value]) -> None:
    """Make scalars of the operands that send a value round a loop, and of the values that receive it."""
    for sender, position in senders:
        sender.set_operand(position, _unwrap(Builder.before(sender), sender.operands[position]))
    for receiver in receivers:
        producer = receiver.producer
        build = (
            Builder.after(producer) if producer else Builder.at_start(receiver.block, receiver.block.parent)
        )
        receiver.set_type(receiver.type.element)
        wrapped = _wrap(build, receiver)
        receiver.replace_uses(wrapped, lambda user, wrapper=wrapped.owner: user is not wrapper)  # type: ignore[misc]

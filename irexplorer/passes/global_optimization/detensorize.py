"""Keep loop counters, conditions and indices in scalars instead of tensors.

    %next = generic { %i + 1 } : tensor<i32>    ==>    %next = arith.addi %i, 1 : i32

StableHLO has only tensors, and a tensor lives on a device. Left alone, adding 1 to a counter would launch a
kernel, and testing it would wait for that kernel. The pass starts from each place where the host reads an
integer out of a tensor and works backwards, so numbers that only kernels need stay where they are.
"""

from irexplorer.dialects import linalg, scf, tensor
from irexplorer.dialects.linalg.rules import read_from_fill
from irexplorer.ir import Builder, IntegerType, Module, Op, TensorType, Value
from irexplorer.passes.common import fold
from irexplorer.rewrite import Declined, Outcome, apply_rules, module_pass, rule


@module_pass("iree-global-opt-detensorize")
def detensorize(module: Module) -> None:
    apply_rules(module, [fold, read_from_fill, compute_on_scalars, carry_scalars])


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
    if not all(map(_is_one_integer, producer.operands)) or producer.walk(tensor.Extract):
        return Declined("it needs data that is best left on the device")
    build = Builder.before(producer)
    scalars = build.clone_body(
        producer.scalar_body, [_unwrap(build, operand) for operand in producer.operands]
    )
    producer.replace_with([_wrap(build, scalar) for scalar in scalars])
    return op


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

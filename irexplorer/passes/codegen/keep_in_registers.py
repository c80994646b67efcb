"""Keep vectors in registers instead of passing them through tensors.

    for k: %c = write(read(%c) + a * b)    ==>    %v = read(%c)
                                                  for k: %v = %v + a * b
                                                  write(%v, %c)

Each op was vectorised by itself, so each reads its operands and writes its result. Removing those pairs
is what turns a fill, a reduction and an epilogue into one loop that touches memory only to load its
inputs and, at the very end, to store its tile. Tensors are immutable, so no alias analysis is needed.
"""

from collections.abc import Hashable

from irexplorer.dialects import func, scf, tensor, vector
from irexplorer.dialects.slices import known
from irexplorer.ir import Builder, Op
from irexplorer.rewrite import Declined, Outcome, apply_rules, op_pass, rule

Read = vector.TransferRead | tensor.Extract
Write = vector.TransferWrite | tensor.Insert


@op_pass("iree-codegen-optimize-tensor-insert-extract-slices", func.Func)
def keep_in_registers(function: func.Func) -> None:
    apply_rules(function, [forward_written_value, skip_overwritten_write, carry_in_registers])


def _place(access: Read | Write) -> Hashable:
    """Two accesses with the same place touch the same elements of a tensor, in the same arrangement."""
    value = access.result if isinstance(access, Read) else access.operands[0]
    return tuple(map(known, access.indices)), access.attributes.get("permutation_map"), value.type


@rule
def forward_written_value(op: Read, build: Builder) -> Outcome:
    """What is read here has just been written, and is still in registers."""
    write = op.source.owner
    if not isinstance(write, Write) or _place(write) != _place(op):
        return Declined("it does not read what was just written")
    return write.operands[0]


@rule
def skip_overwritten_write(op: Write, build: Builder) -> Outcome:
    """This write covers the one before it, which therefore need not happen."""
    earlier = op.dest.owner
    if not isinstance(earlier, Write) or _place(earlier) != _place(op):
        return Declined("it covers no earlier write")
    op.dest = earlier.dest
    return op


@rule
def carry_in_registers(op: scf.For, build: Builder) -> Outcome:
    """Every trip reads and writes the same place, so read it once before the loop and write it once after."""
    terminator = op.body.entry.terminator
    for position, (argument, yielded) in enumerate(zip(op.carried, terminator.operands, strict=True)):
        read, write = next((user for user in argument.users if isinstance(user, Read)), None), yielded.owner
        if read is None or not isinstance(write, Write) or set(argument.users) != {read, write}:
            continue
        if (
            _place(read) == _place(write)
            and len(yielded.users) == 1
            and all(index.constant for index in read.indices)
        ):
            _carry(op, position, read, write)
            return op
    return Declined("it carries no tensor of which each trip updates the same place")


def _carry(loop: scf.For, position: int, read: Read, write: Write) -> None:
    before, argument, init, result = (
        Builder.before(loop),
        loop.carried[position],
        loop.inits[position],
        loop.results[position],
    )
    outside = {argument: init}
    for constant in {operand.owner: None for operand in (*read.operands[1:], *write.indices)}:
        assert isinstance(constant, Op)
        before.clone(constant, outside)
    loop.set_operand(loop.destination_positions[position], before.clone(read, outside).result)
    users = list(result.users)
    for value in (argument, result):
        value.set_type(read.result.type)
    stored = Builder.after(loop).clone(write, outside | {write.operands[0]: result})
    result.replace_uses(stored.result, users.__contains__)
    loop.body.entry.terminator.set_operand(position, write.operands[0])
    write.erase()
    read.replace_with([argument])

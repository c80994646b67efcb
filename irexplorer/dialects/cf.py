"""`cf`: control flow as jumps between blocks."""

from collections.abc import Sequence

from irexplorer.dialects.arith import Select, constant_int
from irexplorer.dialects.interfaces import BranchLike
from irexplorer.ir import (
    Attr,
    Block,
    Builder,
    Dialect,
    Op,
    Operand,
    Operands,
    ScalarType,
    Successor,
    Value,
    check_types,
    i1,
    i64,
)
from irexplorer.rewrite import Declined, Outcome, canonical

cf = Dialect("cf")


@cf.op("br")
class Branch(BranchLike):
    """Jump to a block."""

    target: Successor
    arguments: Operands
    syntax = "$target{?($arguments : type($arguments))?}"

    def passed_to(self, successor: int) -> Sequence[Value]:
        return self.arguments

    def retarget(self, successor: int, block: Block, values: Sequence[Value]) -> None:
        self.set_successors([block])
        self.arguments = values


@cf.op("cond_br")
class CondBranch(BranchLike):
    """Jump to the first block if the condition holds, and to the second if not."""

    condition: Operand
    if_true: Successor
    true_arguments: Operands
    if_false: Successor
    false_arguments: Operands
    syntax = (
        "$condition, $if_true{?($true_arguments : type($true_arguments))?}, "
        "$if_false{?($false_arguments : type($false_arguments))?}"
    )

    def passed_to(self, successor: int) -> Sequence[Value]:
        return self.false_arguments if successor else self.true_arguments

    def retarget(self, successor: int, block: Block, values: Sequence[Value]) -> None:
        if successor:
            self.set_successors([self.if_true, block])
            self.false_arguments = values
        else:
            self.set_successors([block, self.if_false])
            self.true_arguments = values

    def verify(self) -> None:
        super().verify()
        check_types(self, [self.condition], [i1], "the condition")


@cf.op("assert")
class Assert(Op):
    """Stop the program with a message unless the condition holds.

    Unlike MLIR's, it may list integers, which the host puts into the message's holes `{0}`, `{1}`, ...
    """

    condition: Operand
    msg: Attr[str]
    quoted: Operands
    syntax = "$condition, $msg{? with $quoted : type($quoted)?}"

    def verify(self) -> None:
        check_types(self, [self.condition], [i1], "the condition")
        check_types(self, self.quoted, [i64] * len(self.quoted), "the quoted values")


@canonical
def take_known_branch(op: CondBranch, build: Builder) -> Outcome:
    """A branch on a constant always goes the same way."""
    condition = constant_int(op.condition)
    if condition is None:
        return Declined("the condition is not known until run time")
    taken = 0 if condition else 1
    return build.add(Branch(op.successors[taken], op.passed_to(taken)))


@canonical
def drop_true_assertion(op: Assert, build: Builder) -> Outcome:
    """An assertion that is known to hold need not be checked."""
    return () if constant_int(op.condition) else Declined("the condition is not known to hold")


@canonical
def select_instead_of_branching(op: CondBranch, build: Builder) -> Outcome:
    """A branch whose two ways do nothing but hand numbers to the same block is a choice between those."""
    first, second = (block.first for block in op.successors)
    if not (isinstance(first, Branch) and isinstance(second, Branch)) or first.target is not second.target:
        return Declined("its two ways do not meet at once")
    if any(block.arguments for block in op.successors):
        return Declined("it passes values to its two ways")
    if not all(isinstance(value.type, ScalarType) for value in first.arguments):
        return Declined("what it chooses between is not a number")
    pairs = zip(first.arguments, second.arguments, strict=True)
    return build.add(Branch(first.target, [build(Select(op.condition, *pair)) for pair in pairs]))


def split_after(op: Op) -> Block:
    """Move what follows `op` to a new block, whose arguments can stand for its results."""
    rest, region = Block(op.result_types), op.block.region
    assert region is not None
    rest.place(region, region.blocks.index(op.block) + 1)
    while op.next is not None:
        op.next.place(rest)
    return rest


def place_before(block: Block, rest: Block) -> Block:
    """Put a block just ahead of another."""
    assert rest.region is not None
    block.place(rest.region, rest.region.blocks.index(rest))
    return block

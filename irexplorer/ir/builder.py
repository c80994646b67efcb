"""Putting new ops, and copies of old ones, into the IR."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, TypeVar

from irexplorer.ir.core import Block, Op, Region, Value
from irexplorer.ir.location import UNKNOWN

OpT = TypeVar("OpT", bound=Op)
Substitution = dict[Any, Any]
"""Old values and blocks to new ones. What it lacks stands for itself."""


class Builder:
    """A place in a block. Ops built here take their location from `origin`, and count as derived from it."""

    __slots__ = ("anchor", "block", "origin")

    def __init__(self, block: Block, anchor: Op | None = None, origin: Op | None = None) -> None:
        self.block = block
        self.anchor = anchor
        """New ops go ahead of this one, or at the block's end."""
        self.origin = origin

    @staticmethod
    def before(op: Op) -> Builder:
        return Builder(op.block, op, op)

    @staticmethod
    def after(op: Op) -> Builder:
        return Builder(op.block, op.next, op)

    @staticmethod
    def at_start(block: Block, origin: Op | None = None) -> Builder:
        return Builder(block, block.first, origin)

    def inside(self, block: Block) -> Builder:
        """A builder with the same origin, at the end of another block."""
        return Builder(block, None, self.origin)

    def add(self, op: OpT) -> OpT:
        """Insert a new op."""
        if self.origin is not None:
            if op.location is UNKNOWN:
                op.location = self.origin.location
            op.derives_from(self.origin)
        op.place(self.block, self.anchor)
        return op

    def __call__(self, op: Op) -> Value:
        """Insert a new op and give its only result."""
        return self.add(op).result

    def clone(self, op: OpT, substitution: Substitution | None = None) -> OpT:
        """Insert a copy of `op`, and add the copy's results to `substitution`."""
        copy = clone(op, substitution)
        copy.place(self.block, self.anchor)
        return copy

    def clone_body(self, block: Block, arguments: Iterable[Value]) -> list[Value]:
        """Insert a copy of a block's ops, and give the values that its terminator would pass on."""
        substitution: Substitution = dict(zip(block.arguments, arguments, strict=True))
        for op in block.ops[:-1]:
            self.clone(op, substitution)
        return [substitution.get(value, value) for value in block.terminator.operands]

    def move_body(self, block: Block, arguments: Iterable[Value]) -> list[Value]:
        """Like `clone_body`, but move the ops, leaving only the terminator behind."""
        for argument, value in zip(block.arguments, arguments, strict=True):
            argument.replace_uses(value)
        for op in block.ops[:-1]:
            op.place(self.block, self.anchor)
        return list(block.terminator.operands)


def clone(op: OpT, substitution: Substitution | None = None, types: Sequence[Any] | None = None) -> OpT:
    """A detached deep copy, optionally with other result types."""
    substitution = {} if substitution is None else substitution
    copy = op.assemble(
        [substitution.get(value, value) for value in op.operands],
        op.result_types if types is None else types,
        op.attributes,
        [clone_blocks(region, substitution) for region in op.regions],
        [substitution.get(block, block) for block in op.successors],
        op.segments,
        op.location,
    )
    substitution.update(zip(op.results, copy.results, strict=True))
    copy.derives_from(op)
    return copy


def clone_blocks(region: Region, substitution: Substitution) -> list[Block]:
    """Detached copies of a region's blocks."""
    copies = [Block(argument.type for argument in block.arguments) for block in region.blocks]
    for block, copy in zip(region.blocks, copies, strict=True):
        substitution[block] = copy
        substitution.update(zip(block.arguments, copy.arguments, strict=True))
    for block, copy in zip(region.blocks, copies, strict=True):
        for op in block.ops:
            clone(op, substitution).place(copy)
    if len(copies) > 1:
        # A block may use a value from one that is listed after it, whose copy did not exist yet.
        for op in (inner for copy in copies for outer in copy.ops for inner in outer.walk()):
            if any(value in substitution for value in op.operands):
                op.set_operands([substitution.get(value, value) for value in op.operands])
    return copies

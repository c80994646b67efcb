"""The sizes that flow ops take as operands."""

from collections.abc import Hashable

from irexplorer.dialects import affine, arith, cf, tensor
from irexplorer.dialects.slices import known
from irexplorer.ir import Block, Builder, Value, index


def dynamic_sizes(build: Builder, value: Value) -> list[Value]:
    """A value for each `?` of a tensor's type."""
    return [arith.as_value(build, tensor.size_of(build, value, axis)) for axis in value.type.dynamic_axes]


class EqualSizes:
    """Picks one value for all the sizes that the host has checked to be equal.

    A kernel then takes one argument for them, and tiling sees that two ops want the same slice.
    """

    def __init__(self) -> None:
        self._same_as: dict[tuple[Block, Hashable], Value] = {}

    def note(self, check: cf.Assert) -> None:
        """It holds for the rest of its block. Checks must come in the order of the program."""
        test = check.condition.owner
        if not isinstance(test, arith.CmpI) or test.predicate is not arith.IntegerPredicate.EQ:
            return
        if test.lhs.type is index and not (test.lhs.constant or test.rhs.constant):
            first, second = (self.pick(size, check.block) for size in test.operands)
            if first is not second:
                self._same_as[check.block, _identity(second)] = first

    def pick(self, size: Value, block: Block) -> Value:
        """The value that stands for `size` at the point that the checks have reached in `block`."""
        blocks = [block]
        while (holder := blocks[-1].parent) is not None and holder.is_placed:
            blocks.append(holder.block)
        while True:
            noted = (self._same_as.get((each, _identity(size))) for each in blocks)
            found = next(filter(None, noted), None) or self._same_as.setdefault(
                (block, _identity(size)), size
            )
            if found is size:
                return size
            size = found


def _identity(size: Value) -> Hashable:
    """The same for all values that are worked out in the same way."""
    op = size.owner
    if isinstance(op, tensor.Dim):
        return op.source, known(op.axis)
    return (op.map, op.operands) if isinstance(op, affine.Apply) else size

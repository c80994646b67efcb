"""What every tensor can be asked: its sizes, and which tensor it is an updated version of."""

from __future__ import annotations

from irexplorer.dialects import arith
from irexplorer.dialects.interfaces import DestinationStyle, Index, NeverStored, Shaped
from irexplorer.ir import (
    DYNAMIC,
    Block,
    Builder,
    Dialect,
    IndexType,
    Op,
    Operand,
    Pure,
    Result,
    TensorType,
    Type,
    Value,
    index,
)
from irexplorer.ir.types import shapes_may_agree

tensor = Dialect("tensor")


def size_of(build: Builder, value: Value, axis: int) -> Index:
    """The size of an axis, from as far up the program as it is known."""
    if value.type.shape[axis] != DYNAMIC:
        return value.type.shape[axis]  # type: ignore[no-any-return]
    size = inherited_size(build, value, axis)
    return build(Dim(value, arith.constant(build, axis))) if size is None else size


def inherited_size(build: Builder, value: Value, axis: int) -> Index | None:
    """A dynamic size in terms of what `value` is made from, if its definition can tell."""
    if (root := root_destination(value)) is not value:
        return size_of(build, root, axis)
    definer = value.producer or value.block.parent
    if isinstance(definer, Shaped) and (value.producer or definer.sizes_arguments):
        return definer.result_size(build, value, axis)
    return None


def root_destination(value: Value, within: Block | None = None) -> Value:
    """The tensor that `value` is an updated version of, through any number of destination-style ops.

    With `within`, only the ops of that block are looked through.
    """
    while (
        isinstance(value.owner, DestinationStyle)
        and within in (None, value.block)
        and value.owner.updates_destination(value)
    ):
        value = value.owner.destination(value)
    return value


@tensor.op("dim", traits=[Pure])
class Dim(Op):
    """The size of one axis of a tensor."""

    source: Operand[TensorType]
    axis: Operand[IndexType]
    result: Result[IndexType]
    syntax = "$source, $axis : type($source)"

    def infer_type(self) -> Type:
        return index

    def verify(self) -> None:
        if arith.constant_int(self.axis) not in (None, *range(self.source.type.rank)):
            raise self.error(f"{self.source.type} has no axis {arith.constant_int(self.axis)}")


@tensor.op("cast", traits=[Pure, NeverStored])
class Cast(Shaped):
    """The same tensor, with more or less of its shape known."""

    source: Operand[TensorType]
    result: Result[TensorType]
    syntax = "$source : type($source) to type($result)"

    def verify(self) -> None:
        source, result = self.source.type, self.result.type
        if source.element is not result.element or not shapes_may_agree(source.shape, result.shape):
            raise self.error(f"a {source} can never be a {result}")

    def result_size(self, build: Builder, result: Value, axis: int) -> Index:
        return size_of(build, self.source, axis)

    def fold(self) -> Value | None:
        inner = self.source.owner
        candidates = [self.source, inner.source] if isinstance(inner, Cast) else [self.source]
        return next((value for value in candidates if value.type is self.result.type), None)

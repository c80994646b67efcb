"""Ops of `tensor` that stand for a loop nest, although they compute nothing."""

from irexplorer.dialects.scalar_ops import INTEGERS
from irexplorer.dialects.tensor.base import tensor
from irexplorer.ir import Attr, Flag, FloatType, IntegerType, MayTrap, Op, Operand, Pure, Result, TensorType
from irexplorer.ir.types import shapes_may_agree


@tensor.op("bitcast", traits=[Pure, MayTrap])
class Bitcast(Op):
    """Read the bits of each element as another type of the same width."""

    source: Operand[TensorType]
    result: Result[TensorType]
    syntax = "$source : type($source) to type($result)"

    def verify(self) -> None:
        source, result = self.source.type, self.result.type
        first, second = source.element, result.element
        numbers = IntegerType | FloatType
        as_wide = isinstance(first, numbers) and isinstance(second, numbers) and first.width == second.width
        if not as_wide or not shapes_may_agree(source.shape, result.shape):
            raise self.error(f"the bits of a {source} do not make a {result}")


@tensor.op("gather", traits=[Pure, MayTrap])
class Gather(Op):
    """For each row of `indices`, the slice of the source that has those indices along `gather_dims`."""

    source: Operand[TensorType]
    indices: Operand[TensorType]
    gather_dims: Attr[tuple[int, ...]]
    unique: Attr[Flag]
    result: Result[TensorType]
    syntax = "$source[$indices] gather_dims($gather_dims) flag($unique) : functional-type"

    @property
    def keeps_axes(self) -> bool:
        """Whether the gathered axes stay in the result, with size 1."""
        return self.result.type.rank == self.indices.type.rank - 1 + self.source.type.rank

    def verify(self) -> None:
        source, indices, axes = self.source.type, self.indices.type, self.gather_dims
        if not axes or list(axes) != sorted(set(axes) & set(range(source.rank))):
            raise self.error(f"gather_dims must name some axes of {source}, in order")
        if indices.shape[-1:] != (len(axes),) or not isinstance(indices.element, INTEGERS):
            raise self.error(f"the last axis of {indices} must hold an integer for each of gather_dims")
        sizes = [1 if axis in axes else size for axis, size in enumerate(source.shape)]
        kept = [size for axis, size in enumerate(sizes) if self.keeps_axes or axis not in axes]
        if self.result.type is not (wanted := source.with_shape([*indices.shape[:-1], *kept])):
            raise self.error(f"this gives a {wanted}, not a {self.result.type}")

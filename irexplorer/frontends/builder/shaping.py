"""Making tensors and rearranging them, by a static op if the sizes allow, or else its `dynamic_` twin."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from irexplorer import ir
from irexplorer.dialects import stablehlo
from irexplorer.errors import Error
from irexplorer.frontends.builder.body import splat_of
from irexplorer.frontends.builder.sizing import Sizing
from irexplorer.frontends.sizes import Shape, Size, Symbolic, is_static, maximum
from irexplorer.ir import TensorType, Value


class Shaping(Sizing):
    def full(self, shape: Sequence[Size], number: object, element: ir.ScalarType) -> Value:
        if is_static(shape := self._checked(shape)):
            return self._splat(self.type_of(shape, element), number)
        return self._repeat(self._splat(TensorType((), element), number), shape, ())

    def scalar(self, number: object, like: Value) -> Value:
        """A number or a size, with rank 0 and the element type of another value."""
        if isinstance(number, Symbolic):
            return self._scalar(number, like.type.element)
        return self._splat(TensorType((), like.type.element), number)

    def iota(self, shape: Sequence[Size], axis: int, element: ir.ScalarType = ir.i64) -> Value:
        type_ = self.type_of(shape := self._checked(shape), element)
        if type_.is_static:
            return self(stablehlo.Iota(dimension=axis, result=type_))
        return self(stablehlo.DynamicIota(axis, type_, self.shape_operand(shape)), shape)

    def _checked(self, shape: Sequence[Size]) -> Shape:
        for size in shape:
            if isinstance(size, Symbolic) or size < 0:
                self.require_at_most(0, size, "the size of an axis cannot be {1}")
        return self.simplified(shape)

    # Broadcasts.

    def broadcast(self, x: Value, shape: Sequence[Size], axes: Sequence[int] | None = None) -> Value:
        """Repeat `x`, whose axes become the given ones of the result, or else the last."""
        axes = tuple(range(len(shape) - x.type.rank, len(shape)) if axes is None else axes)
        if not (x.type.is_static and is_static(shape)):
            for axis, size in zip(axes, self.shape(x), strict=True):
                if size != 1:
                    self.same_size(size, shape[axis], "sizes that are broadcast together")
            x, shape = self._tightened(x), self.simplified(shape)
        if self.shape(x) == tuple(shape) and list(axes) == sorted(axes):
            return x
        if (number := splat_of(x)) is not None:
            return self.full(shape, number, x.type.element)
        return self._repeat(x, self._checked(shape), axes)

    def _repeat(self, x: Value, shape: Shape, axes: tuple[int, ...]) -> Value:
        type_ = self.type_of(shape, x.type.element)
        if type_.is_static:
            return self(stablehlo.BroadcastInDim(x, dimensions=axes, result=type_))
        # Without this promise, a `?` axis might turn out to be 1 and repeat, and nothing could fuse.
        kept = tuple(x.type.dynamic_axes) or None
        wanted = self.shape_operand(shape)
        op = stablehlo.DynamicBroadcastInDim(x, type_, axes, wanted, known_nonexpanding_dimensions=kept)
        return self(op, shape)

    def _tightened(self, x: Value) -> Value:
        """`x`, without a `?` where an assertion has told the number."""
        shape = self.shape(x)
        return x if self.type_of(shape, x.type.element) is x.type else self._reshape(x, shape)

    def broadcast_together(self, operands: Sequence[Value]) -> list[Value]:
        first = operands[0].type
        if first.is_static and all(each.type.shape == first.shape for each in operands):
            return list(operands)
        shape = self.common_shape(*map(self.shape, operands))
        return [self.broadcast(each, shape) for each in operands]

    def common_shape(self, *shapes: Shape) -> Shape:
        """Only an axis that is known to be 1 repeats. Any others must be equal."""
        if all(map(is_static, shapes)):
            return common_shape(*shapes)
        rank, common = max(map(len, shapes)), []
        for column in zip(
            *((1,) * (rank - len(each)) + self.simplified(each) for each in shapes), strict=True
        ):
            size, *others = [size for size in column if size != 1] or [1]
            for other in others:
                size = self.same_size(size, other, "sizes that are broadcast together")
            common.append(size)
        return self.simplified(common)

    # The same elements in another shape or order.

    def reshape(self, x: Value, shape: Sequence[Size]) -> Value:
        """One size may be -1, for what the others leave."""
        own, shape = self.shape(x), self.simplified(shape)
        if -1 in shape:
            others = math.prod(size for size in shape if size != -1)
            if shape.count(-1) > 1 or others == 0:
                raise Error(f"the shape {shape} does not tell what -1 stands for")
            shape = tuple(math.prod(own) // others if size == -1 else size for size in shape)
        if not (is_static(own) and is_static(shape)):
            self.same_size(math.prod(own), math.prod(shape), f"the numbers of elements in {own} and {shape}")
        if isinstance(earlier := x.producer, stablehlo.Reshaping):
            x = earlier.operand
        shape = self._checked(shape)
        return self._tightened(x) if self.shape(x) == shape else self._reshape(x, shape)

    def _reshape(self, x: Value, shape: Shape) -> Value:
        type_ = self.type_of(shape, x.type.element)
        if type_.is_static:
            return self(stablehlo.Reshape(x, result=type_))
        return self(stablehlo.DynamicReshape(x, type_, self.shape_operand(shape)), shape)

    def expand_dims(self, x: Value, axes: Sequence[int]) -> Value:
        """Insert axes of size 1, which become these axes of the result."""
        sizes = iter(self.shape(x))
        return self.reshape(
            x, [1 if axis in axes else next(sizes) for axis in range(x.type.rank + len(axes))]
        )

    def squeeze(self, x: Value, axes: Sequence[int]) -> Value:
        for axis in axes:
            self.same_size(self.shape(x)[axis], 1, "the size of an axis that is dropped, and 1,")
        return self.reshape(x, [size for axis, size in enumerate(self.shape(x)) if axis not in axes])

    def transpose(self, x: Value, axes: Sequence[int]) -> Value:
        return self(stablehlo.Transpose(x, permutation=tuple(axes)))

    def reverse(self, x: Value, axes: Sequence[int]) -> Value:
        return self(stablehlo.Reverse(x, dimensions=tuple(axes))) if axes else x

    # Larger tensors.

    def concatenate(self, parts: Sequence[Value], axis: int) -> Value:
        if len(parts) == 1:
            return parts[0]
        op = stablehlo.Concatenate(parts, axis)
        if all(part.type.is_static for part in parts):
            return self(op)
        shape = list(self.shape(parts[0]))
        for other, size in (each for part in parts[1:] for each in enumerate(self.shape(part))):
            what = f"the sizes along axis {other} of tensors that are joined"
            shape[other] = shape[other] + size if other == axis else self.same_size(shape[other], size, what)
        return self(op, shape)

    def pad(
        self,
        x: Value,
        value: Value,
        low: Sequence[Size],
        high: Sequence[Size],
        interior: Sequence[Size] | None = None,
    ) -> Value:
        """Put `value` before, after and between the elements. A negative edge cuts elements off."""
        amounts = [self.simplified(each) for each in (low, high, interior or [0] * x.type.rank)]
        if all(amount == 0 for each in amounts for amount in each):
            return x
        shape = self._checked(list(map(_padded, self.shape(x), *amounts)))
        if all(map(is_static, amounts)):
            return self(stablehlo.Pad(x, value, *amounts), shape)
        operands = map(self.shape_operand, amounts)
        return self(stablehlo.DynamicPad(x, value, *operands, self.type_of(shape, x.type.element)), shape)


def common_shape(*shapes: Shape) -> Shape:
    """Of shapes that are static."""
    try:
        return np.broadcast_shapes(*shapes)
    except ValueError:
        raise Error(
            f"the shapes {' and '.join(map(str, shapes))} cannot be broadcast together",
            cause="counting from the last axis, sizes must be equal, or 1",
            remedy="add an axis of size 1 where one should repeat, as in x[:, None]",
        ) from None


def _padded(size: Size, low: Size, high: Size, interior: Size) -> Size:
    return low + size + maximum(size - 1, 0) * interior + high

"""Writes one StableHLO function, for any front end.

StableHLO spells everything out: operands have one shape, a reduction has a region, a gather has six lists of
axes. The builder does that spelling, so a front end says only what its own library means. Operands are
broadcast as every array library does it, from the last axis. They are never promoted, since libraries
disagree on that. Axes count from 0, and shapes are static.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from irexplorer import ir
from irexplorer.dialects import func, stablehlo
from irexplorer.dialects.stablehlo import Direction, Kind
from irexplorer.dialects.stablehlo.attributes import DotAxes
from irexplorer.errors import Error
from irexplorer.ir import Op, TensorType, Value
from irexplorer.ir.location import UNKNOWN

Shape = tuple[int, ...]


def element_of(dtype: DTypeLike) -> ir.ScalarType:
    """The element type that holds a NumPy dtype."""
    dtype = np.dtype(dtype)
    if dtype.kind in "iu":
        return ir.IntegerType(8 * dtype.itemsize, "u" if dtype.kind == "u" else "")
    others = {"bool": ir.i1, "float16": ir.f16, "bfloat16": ir.bf16, "float32": ir.f32, "float64": ir.f64}
    if dtype.name in ("complex64", "complex128"):
        return ir.ComplexType(ir.f32 if dtype.itemsize == 8 else ir.f64)
    if dtype.name not in others:
        raise Error(
            f"arrays of {dtype} cannot be compiled",
            remedy="use booleans, integers, floats of up to 64 bits, or complex numbers of those",
        )
    return others[dtype.name]


class FunctionBuilder:
    """Appends ops to the body of `@main`. Each gets the `location` that the front end last set."""

    def __init__(self) -> None:
        self.location: ir.Location = UNKNOWN
        self._body = ir.Block()
        self._constants: dict[ir.DenseElements, Value] = {}

    def argument(self, name: str, shape: Shape, dtype: DTypeLike) -> Value:
        argument = self._body.add_argument(TensorType(shape, element_of(dtype)))
        argument.name = name
        return argument

    def finish(self, results: Sequence[Value]) -> ir.Module:
        """The verified module, without the ops that no result needs."""
        self.add(func.Return(results))
        for op in reversed(self._body.ops[:-1]):
            if ir.is_dead(op):
                op.erase()
        inputs, outputs = (tuple(each.type for each in group) for group in (self._body.arguments, results))
        main = func.Func("main", None, ir.FunctionType(inputs, outputs), self._body, location=self.location)
        module = ir.Module.empty()
        main.place(module.body.entry)
        ir.verify(module)
        return module

    def add(self, op: Op) -> Op:
        op.location = self.location
        op.place(self._body)
        return op

    def __call__(self, op: Op) -> Value:
        """Append an op and give its only result, or its operand if the op would change nothing."""
        result = self.add(op).result
        folded = op.fold()
        return folded if isinstance(folded, Value) else result

    def require(self, condition: Value, message: str) -> None:
        """Stop the running program with an error unless every element of `condition` is true."""
        holds = self.reduce(stablehlo.And, condition, range(condition.type.rank))
        attributes = {"call_target_name": "shape_assertion", "has_side_effect": True}
        self.add(stablehlo.CustomCall.assemble([holds], [], {**attributes, "error_message": message}))

    # Making tensors.

    def constant(self, array: NDArray[Any]) -> Value:
        """A constant that shares the array's memory, which must not change afterwards."""
        elements = ir.DenseElements(TensorType(array.shape, element_of(array.dtype)), array)
        if elements.splat is not None:  # Each use of a plain number keeps its own place in the source.
            return self(stablehlo.ConstantOp(elements))
        if elements not in self._constants:
            self._constants[elements] = self(stablehlo.ConstantOp(elements))
        return self._constants[elements]

    def full(self, shape: Shape, number: object, element: ir.ScalarType) -> Value:
        return self(stablehlo.ConstantOp(ir.DenseElements(TensorType(shape, element), number)))

    def iota(self, shape: Shape, axis: int) -> Value:
        return self(stablehlo.Iota(dimension=axis, result=TensorType(shape, ir.i64)))

    # Element by element.

    def convert(self, x: Value, dtype: DTypeLike) -> Value:
        if np.dtype(dtype).kind == "b" and Kind.of(x.type.element) is Kind.COMPLEX:
            return self.compare(Direction.NE, x, self.full((), 0, x.type.element))  # Both parts count.
        return self(stablehlo.Convert(operand=x, result=x.type.with_element(element_of(dtype))))

    def elementwise(self, kind: type[Op], *operands: Value) -> Value:
        """Any element-wise op that has no attributes, `select` included."""
        fields = [field.name for field in kind.schema.operands]
        return self(kind(**dict(zip(fields, self.broadcast_together(operands), strict=True))))

    def compare(self, direction: Direction, lhs: Value, rhs: Value) -> Value:
        lhs, rhs = self.broadcast_together([lhs, rhs])
        return self(stablehlo.Compare(lhs=lhs, rhs=rhs, direction=direction))

    # Shapes.

    def broadcast(self, x: Value, shape: Shape) -> Value:
        if x.type.shape == shape:
            return x
        if (number := splat_of(x)) is not None:
            return self.full(shape, number, x.type.element)
        axes = tuple(range(len(shape) - x.type.rank, len(shape)))
        return self(stablehlo.BroadcastInDim(x, dimensions=axes, result=x.type.with_shape(shape)))

    def broadcast_together(self, operands: Sequence[Value]) -> list[Value]:
        shape = common_shape(*(each.type.shape for each in operands))
        return [self.broadcast(each, shape) for each in operands]

    def reshape(self, x: Value, shape: Sequence[int]) -> Value:
        if isinstance(earlier := x.producer, stablehlo.Reshape):
            x = earlier.operand
        return self(stablehlo.Reshape(x, result=x.type.with_shape(shape)))

    def transpose(self, x: Value, axes: Sequence[int]) -> Value:
        return self(stablehlo.Transpose(x, permutation=tuple(axes)))

    def reverse(self, x: Value, axes: Sequence[int]) -> Value:
        return self(stablehlo.Reverse(x, dimensions=tuple(axes))) if axes else x

    def concatenate(self, parts: Sequence[Value], axis: int) -> Value:
        return self(stablehlo.Concatenate(parts, axis)) if len(parts) > 1 else parts[0]

    # Parts of a tensor.

    def slice(self, x: Value, ranges: Sequence[range]) -> Value:
        """The elements at one range of places along each axis. A range may run backwards."""
        starts, limits, strides = _bounds(ranges)
        return self.reverse(self(stablehlo.Slice(x, starts, limits, strides)), _backwards(ranges))

    def update_slice(self, x: Value, ranges: Sequence[range], update: Value) -> Value:
        """`x`, with `update` in place of what `slice` would give."""
        if not update.type.size:
            return x
        update = self.reverse(update, _backwards(ranges))
        if update.type is x.type:
            return update
        starts, limits, strides = _bounds(ranges)
        if set(strides) == {1}:
            corner = [self.full((), start, ir.i64) for start in starts]
            return self(stablehlo.DynamicUpdateSlice(x, update, corner))

        def spread_out(part: Value) -> Value:
            after = tuple(size - limit for size, limit in zip(x.type.shape, limits, strict=True))
            gaps = tuple(stride - 1 for stride in strides)
            return self(stablehlo.Pad(part, self.full((), 0, part.type.element), starts, after, gaps))

        is_updated = spread_out(self.full(update.type.shape, True, ir.i1))
        return self.elementwise(stablehlo.Select, is_updated, spread_out(update), x)

    def gather(self, x: Value, indices: Mapping[int, Value], position: int) -> Value:
        """Index some axes by tensors, which broadcast together. Theirs go at `position` among the rest."""
        stacked, axes = self._index_vectors(x, indices, position)
        sizes = tuple(1 if axis in indices else size for axis, size in enumerate(x.type.shape))
        return self(stablehlo.Gather(x, stacked, dimension_numbers=axes, slice_sizes=sizes))

    def scatter(self, x: Value, indices: Mapping[int, Value], position: int, update: Value) -> Value:
        """`x`, with `update` in place of what `gather` would give."""
        stacked, axes = self._index_vectors(x, indices, position)
        keep_new = ir.Block([x.type.with_shape(())] * 2)
        stablehlo.Return(keep_new.arguments[1:], location=self.location).place(keep_new)
        return self(
            stablehlo.Scatter([x, stacked, update], keep_new, stablehlo.ScatterAxes(*vars(axes).values()))
        )

    def _index_vectors(
        self, x: Value, indices: Mapping[int, Value], position: int
    ) -> tuple[Value, stablehlo.GatherAxes]:
        columns = self.broadcast_together(list(indices.values()))
        shape, indexed = columns[0].type.shape, tuple(indices)
        if len(columns) > 1:
            columns = [self.reshape(column, (*shape, 1)) for column in columns]
        kept = range(x.type.rank - len(indexed))
        axes = stablehlo.GatherAxes(
            offset_dims=tuple(axis if axis < position else axis + len(shape) for axis in kept),
            collapsed_slice_dims=indexed,
            start_index_map=indexed,
            index_vector_dim=len(shape),
        )
        return self.concatenate(columns, len(shape)), axes

    # Sums, and their like.

    def reduce(self, kind: type[Op], x: Value, axes: Sequence[int]) -> Value:
        """Combine the elements along some axes by `Add`, `Multiply`, `Maximum`, `Minimum` or a logical op."""
        if not axes:
            return x
        start = self.full((), _identity(kind, x.type.element), x.type.element)
        body = stablehlo.applying(kind, start.type, self.location)
        return self(stablehlo.Reduce([x, start], body, dimensions=tuple(sorted(axes))))

    def dot(
        self, lhs: Value, rhs: Value, summed: Sequence[tuple[int, int]], batch: Sequence[tuple[int, int]] = ()
    ) -> Value:
        """A product over pairs of axes. It has the batch axes, then the rest of `lhs` and of `rhs`."""
        for left, right in (*summed, *batch):
            if lhs.type.shape[left] != rhs.type.shape[right]:
                raise Error(
                    f"arrays of shapes {lhs.type.shape} and {rhs.type.shape} cannot be multiplied",
                    cause=f"axis {left} of the first is paired with axis {right} of the second",
                    remedy="transpose or reshape one of them, so that those sizes agree",
                )
        axes = DotAxes(*(tuple(pair[side] for pair in pairs) for pairs in (batch, summed) for side in (0, 1)))
        shape = [lhs.type.shape[axis] for axis in axes.lhs_batching_dimensions]
        for side, operand in enumerate((lhs, rhs)):
            paired = [pair[side] for pair in (*summed, *batch)]
            shape += [size for axis, size in enumerate(operand.type.shape) if axis not in paired]
        return self(stablehlo.DotGeneral(lhs, rhs, numbers=axes, result=lhs.type.with_shape(shape)))


def splat_of(x: Value) -> NDArray[Any] | None:
    """The number that every element is known to be."""
    return x.constant.splat if isinstance(x.constant, ir.DenseElements) else None


def common_shape(*shapes: Shape) -> Shape:
    try:
        return np.broadcast_shapes(*shapes)
    except ValueError:
        raise Error(
            f"the shapes {' and '.join(map(str, shapes))} cannot be broadcast together",
            cause="counting from the last axis, sizes must be equal, or 1",
            remedy="add an axis of size 1 where one should repeat, as in x[:, None]",
        ) from None


def _bounds(ranges: Sequence[range]) -> tuple[Shape, Shape, Shape]:
    """The starts, limits and strides that cover the same places, going forwards."""
    forwards = [each[::-1] if each.step < 0 else each for each in ranges]
    return (
        tuple(each[0] if each else 0 for each in forwards),
        tuple(each[-1] + 1 if each else 0 for each in forwards),
        tuple(each.step if len(each) > 1 else 1 for each in forwards),
    )


def _backwards(ranges: Sequence[range]) -> list[int]:
    return [axis for axis, each in enumerate(ranges) if each.step < 0 and len(each) > 1]


def _identity(kind: type[Op], element: ir.ScalarType) -> complex:
    """The number that `kind` combines with any other to give that other."""
    if isinstance(element, ir.ComplexType):
        part = _identity(kind, element.part).real
        return complex(part, part if math.isinf(part) else 0)
    if Kind.of(element) is Kind.FLOAT:
        least, greatest = -math.inf, math.inf
    elif element is ir.i1:
        least, greatest = False, True
    else:
        least, greatest = np.iinfo(element.dtype).min, np.iinfo(element.dtype).max
    identities: dict[type[Op], float] = {
        stablehlo.Multiply: 1,
        stablehlo.Maximum: least,
        stablehlo.Minimum: greatest,
        stablehlo.And: -1 if least < 0 else greatest,
    }
    return identities.get(kind, 0)

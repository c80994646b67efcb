"""Write StableHLO as one writes NumPy: `x * x + 1` builds a `multiply`, a constant and an `add`.

A number, or a tensor of rank 0, is repeated to the shape of the other operands. Nothing else is broadcast or
converted unasked. Sizes may be known only at run time.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from irexplorer.dialects import stablehlo, tensor
from irexplorer.dialects.scalar_ops import typed_attr
from irexplorer.dialects.stablehlo import Direction, scalar_tensor
from irexplorer.dialects.stablehlo.attributes import DotAxes
from irexplorer.ir import DYNAMIC, Block, Builder, Op, ScalarType, TensorType, Value, bf16, f16, f32, i32
from irexplorer.rewrite import Declined, Outcome, Rule, rule

EXPANSIONS: list[Rule] = []


def expansion(function: Callable[[Any, Builder], Tensor | Sequence[Tensor] | Declined]) -> Rule:
    """Register a rule whose tensors are converted to the types of the op's results, and replace them."""

    @functools.wraps(function)
    def expand(op: Op, build: Builder) -> Outcome:
        outcome = function(op, build)
        if isinstance(outcome, Declined):
            return outcome
        tensors = [outcome] if isinstance(outcome, Tensor) else outcome
        return [each.as_type(result.type).value for each, result in zip(tensors, op.results, strict=True)]

    EXPANSIONS.append(made := rule(expand))
    return made


@dataclass(frozen=True, eq=False)
class Tensor:
    """A value, with the builder of the ops on it."""

    value: Value
    build: Builder

    @property
    def type(self) -> TensorType:
        return self.value.type  # type: ignore[no-any-return]

    @property
    def rank(self) -> int:
        return self.type.rank

    def new(self, op: Op) -> Tensor:
        return Tensor(self.build(op), self.build)

    def constant(self, numbers: Any, element: ScalarType | None = None, shape: Sequence[int] = ()) -> Tensor:
        type_ = TensorType(tuple(shape), element or self.type.element)
        is_complex = type_.element.dtype.kind == "c"
        return self.new(stablehlo.ConstantOp(typed_attr(complex(numbers) if is_complex else numbers, type_)))

    # Shapes.

    def size(self, axis: int) -> Size:
        if self.type.shape[axis] != DYNAMIC:
            return self.type.shape[axis]
        return self.new(stablehlo.GetDimensionSize(self.value, axis % self.rank))

    @property
    def sizes(self) -> list[Size]:
        return [self.size(axis) for axis in range(self.rank)]

    def index(self, size: Size) -> Tensor:
        return self.constant(size, i32) if isinstance(size, int) else size

    def vector(self, sizes: Sequence[Size]) -> Value:
        """An operand that holds one number for each axis."""
        return concatenate([self.index(size).reshape([1]) for size in sizes], 0).value

    def broadcast(self, sizes: Sequence[Size], axes: Iterable[int] = ()) -> Tensor:
        """Axis `i` becomes axis `axes[i]` of a tensor of the given sizes."""
        type_, axes = self.type.with_shape(_static(sizes)), tuple(axes)
        if type_.is_static:
            return self.new(stablehlo.BroadcastInDim(self.value, type_, axes))
        return self.new(stablehlo.DynamicBroadcastInDim(self.value, type_, axes, self.vector(sizes)))

    def full(self, number: Tensor | float) -> Tensor:
        """A tensor of this shape, with one number everywhere."""
        return (number if isinstance(number, Tensor) else self.constant(number)).broadcast(self.sizes)

    def iota(self, axis: int) -> Tensor:
        """A tensor of this shape, which holds each element's position along an axis."""
        type_, axis = self.type.with_element(i32), axis % self.rank
        if type_.is_static:
            return self.new(stablehlo.Iota(axis, type_))
        return self.new(stablehlo.DynamicIota(axis, type_, self.vector(self.sizes)))

    def reshape(self, sizes: Sequence[Size]) -> Tensor:
        type_ = self.type.with_shape(_static(sizes))
        if type_.is_static:
            return self.new(stablehlo.Reshape(self.value, type_))
        return self.new(stablehlo.DynamicReshape(self.value, type_, self.vector(sizes)))

    def transpose(self, axes: Iterable[int]) -> Tensor:
        return self.new(stablehlo.Transpose(self.value, permutation=tuple(axes)))

    def take(self, axis: int, start: Size, count: Size = 1) -> Tensor:
        """`count` elements along one axis, and everything along the others."""
        sizes, starts = self.sizes, self._corner(axis, start)
        sizes[axis] = count
        type_, ones = self.type.with_shape(_static(sizes)), (1,) * self.rank
        if type_.is_static and not isinstance(start, int):
            return self.new(stablehlo.DynamicSlice(self.value, self._values(starts), type_.shape))
        limits = list(sizes)
        limits[axis] = start + count
        if type_.is_static:
            return self.new(stablehlo.Slice(self.value, starts, limits, ones))
        return self.new(
            stablehlo.RealDynamicSlice(self.value, *map(self.vector, (starts, limits, ones)), type_)
        )

    def put(self, axis: int, start: Size, part: Tensor) -> Tensor:
        """This tensor, with `part` where `take` would read."""
        starts = self._values(self._corner(axis, start))
        return self.new(stablehlo.DynamicUpdateSlice(self.value, part.value, starts))

    def _corner(self, axis: int, start: Size) -> list[Size]:
        return [start if each == axis % self.rank else 0 for each in range(self.rank)]

    def _values(self, sizes: Sequence[Size]) -> list[Value]:
        return [self.index(size).value for size in sizes]

    # Types.

    def convert(self, element: ScalarType) -> Tensor:
        if element is self.type.element:
            return self
        return self.new(stablehlo.Convert(operand=self.value, result=self.type.with_element(element)))

    def widened(self) -> Tensor:
        """In f32, if it is a 16-bit float: a formula of many steps should round only once."""
        return self.convert(f32) if self.type.element in (f16, bf16) else self

    def bitcast(self, element: ScalarType, shape: Sequence[int] | None = None) -> Tensor:
        type_ = TensorType(self.type.shape if shape is None else tuple(shape), element)
        return self.new(stablehlo.BitcastConvert(operand=self.value, result=type_))

    def as_type(self, type_: TensorType) -> Tensor:
        """With another element type, and with more or fewer sizes known."""
        if self.value.type is type_:
            return self
        return Tensor(tensor.cast(self.build, self.convert(type_.element).value, type_), self.build)

    # Sums.

    def sum(self, axes: Iterable[int]) -> Tensor:
        return self.reduce(stablehlo.Add, 0, axes)

    def reduce(self, kind: Any, start: float, axes: Iterable[int]) -> Tensor:
        if not (axes := tuple(axes)):
            return self
        assert self.build.origin is not None
        body = stablehlo.applying(kind, scalar_tensor(self.type.element), self.build.origin.location)
        return self.new(stablehlo.Reduce([self.value, self.constant(start).value], body, dimensions=axes))

    def dot(self, other: Tensor, axes: DotAxes) -> Tensor:
        left_batch, right_batch, left_summed, right_summed = vars(axes).values()
        rows = (*left_batch, *stablehlo.other_axes(self.rank, left_batch, left_summed))
        columns = stablehlo.other_axes(other.rank, right_batch, right_summed)
        shape = [self.type.shape[axis] for axis in rows] + [other.type.shape[axis] for axis in columns]
        type_ = self.type.with_shape(shape)
        return self.new(stablehlo.DotGeneral(self.value, other.value, numbers=axes, result=type_))

    def __matmul__(self, other: Tensor) -> Tensor:
        batch = tuple(range(self.rank - 2))
        return self.dot(other, DotAxes(batch, batch, (self.rank - 1,), (self.rank - 2,)))

    # Element by element.

    def apply(self, kind: Any, *others: Tensor | float, **attributes: Any) -> Tensor:
        """The element-wise op whose first operand is this tensor."""
        operands = [self, *(each if isinstance(each, Tensor) else self.constant(each) for each in others)]
        largest = max(operands, key=lambda each: each.rank)
        values = [(each if each.rank == largest.rank else largest.full(each)).value for each in operands]
        fields = [field.name for field in kind.schema.operands]
        return self.new(kind(**dict(zip(fields, values, strict=True)), **attributes))

    def compare(self, direction: Direction, other: Tensor | float) -> Tensor:
        return self.apply(stablehlo.Compare, other, direction=direction)

    def equals(self, other: Tensor | float) -> Tensor:
        return self.compare(Direction.EQ, other)

    def __lt__(self, other: Tensor | float) -> Tensor:
        return self.compare(Direction.LT, other)

    def __ge__(self, other: Tensor | float) -> Tensor:
        return self.compare(Direction.GE, other)

    def __gt__(self, other: Tensor | float) -> Tensor:
        return self.compare(Direction.GT, other)

    def __add__(self, other: Tensor | float) -> Tensor:
        return self.apply(stablehlo.Add, other)

    __radd__ = __add__

    def __sub__(self, other: Tensor | float) -> Tensor:
        return self.apply(stablehlo.Subtract, other)

    def __mul__(self, other: Tensor | float) -> Tensor:
        return self.apply(stablehlo.Multiply, other)

    def __truediv__(self, other: Tensor | float) -> Tensor:
        return self.apply(stablehlo.Divide, other)

    def __neg__(self) -> Tensor:
        return self.apply(stablehlo.Negate)

    def __and__(self, other: Tensor | int) -> Tensor:
        return self.apply(stablehlo.And, other)

    def __or__(self, other: Tensor | int) -> Tensor:
        return self.apply(stablehlo.Or, other)

    def __xor__(self, other: Tensor | int) -> Tensor:
        return self.apply(stablehlo.Xor, other)

    def __lshift__(self, other: int) -> Tensor:
        return self.apply(stablehlo.ShiftLeft, other)

    def __rshift__(self, other: int) -> Tensor:
        return self.apply(stablehlo.ShiftRightLogical, other)


Size = int | Tensor
"""A size or a position: a number, or else a `tensor<i32>`."""


def _static(sizes: Sequence[Size]) -> list[int]:
    return [size if isinstance(size, int) else DYNAMIC for size in sizes]


def product(sizes: Sequence[Size]) -> Size:
    total: Size = math.prod(size for size in sizes if isinstance(size, int))
    for size in sizes:
        total = size * total if isinstance(size, Tensor) else total
    return total


def tensors(op: Op, build: Builder) -> list[Tensor]:
    """An op's operands."""
    return [Tensor(operand, build) for operand in op.operands]


def constant(build: Builder, number: float, element: ScalarType) -> Tensor:
    return Tensor(build(stablehlo.ConstantOp(typed_attr(number, scalar_tensor(element)))), build)


def where(condition: Tensor, then: Tensor, otherwise: Tensor | float) -> Tensor:
    other = otherwise if isinstance(otherwise, Tensor) else then.constant(otherwise)
    return condition.apply(stablehlo.Select, then, other)


def concatenate(parts: Sequence[Tensor], axis: int) -> Tensor:
    return parts[0].new(stablehlo.Concatenate([part.value for part in parts], axis))


def repeat(trips: Size, state: Sequence[Tensor], step: Callable[..., Sequence[Tensor]]) -> list[Tensor]:
    """A loop of `state = step(trip, *state)`. While `step` runs, the builder points into the loop."""
    if trips == 0:
        return list(state)
    build, end = state[0].build, state[0].index(trips)
    initial = [each.value for each in (end.constant(0), *state)]

    def region(body: Callable[..., Sequence[Tensor]]) -> Block:
        block, outside = Block(value.type for value in initial), (build.block, build.anchor)
        build.block, build.anchor = block, None
        results = body(*(Tensor(argument, build) for argument in block.arguments))
        build.add(stablehlo.Return([each.value for each in results]))
        build.block, build.anchor = outside
        return block

    def trip(number: Tensor, *held: Tensor) -> list[Tensor]:
        stepped = zip(step(number, *held), held, strict=True)
        return [number + 1, *(new.as_type(old.type) for new, old in stepped)]

    loop = build.add(stablehlo.While(initial, region(lambda number, *_: [number < end]), region(trip)))
    return [Tensor(result, build) for result in loop.results[1:]]

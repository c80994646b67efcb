"""Ops that make a new tensor, from sizes, from scalars or from other tensors."""

from __future__ import annotations

from collections.abc import Sequence

from irexplorer.dialects import affine
from irexplorer.dialects.interfaces import Index, NeverStored, Shaped, Yielding
from irexplorer.dialects.scalar_ops import splat_value
from irexplorer.dialects.slices import check_mixed, mix
from irexplorer.dialects.tensor.base import size_of, tensor
from irexplorer.ir import (
    DYNAMIC,
    Attr,
    Body,
    Builder,
    DenseElements,
    Flag,
    IndexType,
    Op,
    Operand,
    Operands,
    Pure,
    RegionEffects,
    Result,
    ScalarType,
    TensorType,
    Type,
    TypedAttr,
    Value,
    check_types,
    index,
    single_block,
)
from irexplorer.ir.types import shapes_may_agree


class Sized(Shaped):
    """Makes a tensor, given a size for each `?` of its type."""

    def result_size(self, build: Builder, result: Value, axis: int) -> Index:
        return self.shape[axis]

    @property
    def shape(self) -> tuple[Index, ...]:
        return mix(self.result.type.shape, self.size_operands)

    @property
    def size_operands(self) -> Sequence[Value]:
        return self.operands

    def verify(self) -> None:
        check_mixed(self, self.result.type.shape, self.size_operands, "size")


@tensor.op("empty", traits=[Pure, NeverStored])
class Empty(Sized):
    """A tensor with a shape and no contents yet: somewhere for another op to put its result."""

    sizes: Operands[IndexType]
    result: Result[TensorType]
    syntax = "($sizes) : type($result)"


@tensor.op("splat", traits=[Pure, NeverStored])
class Splat(Sized):
    """A tensor with the same scalar in every element."""

    scalar: Operand[ScalarType]
    sizes: Operands[IndexType]
    result: Result[TensorType]
    syntax = "$scalar{?[$sizes]?} : type($result)"

    @property
    def size_operands(self) -> Sequence[Value]:
        return self.sizes

    def verify(self) -> None:
        super().verify()
        check_types(self, [self.scalar], [self.result.type.element], "the scalar")


@tensor.op("yield")
class Yield(Yielding):
    """Give the value of one element."""


def _check_element_body(op: Generate | Pad) -> None:
    block, type_ = single_block(op, op.body, Yield), op.result.type
    check_types(op, block.arguments, [index] * type_.rank, "the body's arguments")
    check_types(block.terminator, block.terminator.operands, [type_.element], "the yielded value")


@tensor.op("generate", traits=[RegionEffects])
class Generate(Sized):
    """A tensor whose every element the body computes from its indices."""

    sizes: Operands[IndexType]
    body: Body
    result: Result[TensorType]
    syntax = "{? $sizes?} $body : type($result)"

    def verify(self) -> None:
        super().verify()
        _check_element_body(self)


@tensor.op("from_elements", traits=[Pure])
class FromElements(Op):
    """A small tensor made of scalars, row by row."""

    elements: Operands[ScalarType]
    result: Result[TensorType]
    syntax = "$elements : type($result)"

    def verify(self) -> None:
        type_ = self.result.type
        if not type_.is_static or type_.size != len(self.elements):
            raise self.error(f"{len(self.elements)} scalars do not fill a {type_}")
        check_types(self, self.elements, [type_.element] * type_.size, "the elements")

    def fold(self) -> TypedAttr | None:
        values = [splat_value(element) for element in self.elements]
        return None if any(value is None for value in values) else DenseElements(self.result.type, values)


@tensor.op("pad", traits=[RegionEffects])
class Pad(Shaped):
    """A tensor with `low` and `high` extra elements on each axis, whose value the body gives."""

    source: Operand[TensorType]
    low: Operands[IndexType]
    high: Operands[IndexType]
    static_low: Attr[tuple[int, ...]]
    static_high: Attr[tuple[int, ...]]
    body: Body
    result: Result[TensorType]
    nofold: Attr[Flag]
    syntax = (
        "$source flag($nofold) low[custom<mixed>($low, $static_low)]"
        " high[custom<mixed>($high, $static_high)] $body : type($source) to type($result)"
    )

    @property
    def edges(self) -> list[tuple[Index, Index]]:
        return list(zip(mix(self.static_low, self.low), mix(self.static_high, self.high), strict=True))

    def infer_type(self) -> Type:
        parts = zip(self.static_low, self.source.type.shape, self.static_high, strict=True)
        return self.source.type.with_shape(DYNAMIC if DYNAMIC in sizes else sum(sizes) for sizes in parts)

    def verify(self) -> None:
        for static, dynamic in ((self.static_low, self.low), (self.static_high, self.high)):
            check_mixed(self, static, dynamic, "amount")
            if len(static) != self.source.type.rank or any(DYNAMIC != amount < 0 for amount in static):
                raise self.error("each axis needs a low and a high amount of padding, neither negative")
        _check_element_body(self)

    def result_size(self, build: Builder, result: Value, axis: int) -> Index:
        algebra, (low, high) = affine.Algebra(), self.edges[axis]
        return algebra.build(build, algebra[low] + algebra[size_of(build, self.source, axis)] + algebra[high])


@tensor.op("concat", traits=[Pure])
class Concat(Shaped):
    """Join tensors end to end along one axis."""

    dim: Attr[int]
    inputs: Operands[TensorType]
    result: Result[TensorType]
    syntax = "dim($dim) $inputs : functional-type"

    def verify(self) -> None:
        result = self.result.type
        if not self.inputs or not 0 <= self.dim < result.rank:
            raise self.error(f"tensor.concat needs some tensors, and one of the axes of {result}")
        across = tuple(DYNAMIC if axis == self.dim else size for axis, size in enumerate(result.shape))
        for type_ in (each.type for each in self.inputs):
            if type_.element is not result.element or not shapes_may_agree(type_.shape, across):
                raise self.error(f"a {type_} cannot be part of a {result}")
        lengths = [each.type.shape[self.dim] for each in self.inputs]
        if DYNAMIC not in lengths and result.shape[self.dim] not in (DYNAMIC, sum(lengths)):
            raise self.error(f"the parts add up to {sum(lengths)} along axis {self.dim}")

    def result_size(self, build: Builder, result: Value, axis: int) -> Index:
        algebra, parts = affine.Algebra(), self.inputs if axis == self.dim else self.inputs[:1]
        return algebra.build(build, sum(algebra[size_of(build, part, axis)] for part in parts))

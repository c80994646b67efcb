"""The ops of `tensor`."""

from __future__ import annotations

import math
from collections.abc import Sequence

from irexplorer.dialects import affine, arith
from irexplorer.dialects.interfaces import DestinationStyle, Index, NeverStored, Shaped, Yielding
from irexplorer.dialects.scalar_ops import INTEGERS, splat_value
from irexplorer.dialects.slices import (
    SLICE_SYNTAX,
    Groups,
    Sliced,
    check_groups,
    check_mixed,
    collapsed_shape,
    kept_axes,
    mix,
)
from irexplorer.ir import (
    DYNAMIC,
    Attr,
    Block,
    Body,
    Builder,
    DenseElements,
    Dialect,
    Flag,
    IndexType,
    MayTrap,
    Op,
    Operand,
    Operands,
    Pure,
    RegionEffects,
    Result,
    ScalarType,
    ShapedType,
    TensorType,
    Type,
    TypedAttr,
    Value,
    check_types,
    index,
    scalar_attr,
    single_block,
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


def check_indices(op: Op, indexed: ShapedType, indices: Sequence[Value]) -> None:
    if len(indices) != indexed.rank:
        raise op.error(f"{indexed} takes one index for each axis: {indexed.rank}, not {len(indices)}")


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


@tensor.op("extract", traits=[Pure, MayTrap])
class Extract(Op):
    """Read one element."""

    source: Operand[TensorType]
    indices: Operands[IndexType]
    result: Result[ScalarType]
    syntax = "$source[$indices] : type($source)"

    def infer_type(self) -> Type:
        return self.source.type.element

    def verify(self) -> None:
        check_indices(self, self.source.type, self.indices)

    def fold(self) -> Value | TypedAttr | None:
        source, type_ = self.source.owner, self.source.type
        if isinstance(source, Splat):
            return source.scalar
        if isinstance(source, Insert) and source.indices == self.indices:
            return source.scalar
        if (splat := splat_value(self.source)) is not None:
            return scalar_attr(splat, type_.element)
        flat = 0
        for position, size in zip(map(arith.constant_int, self.indices), type_.shape, strict=True):
            if position is None or not 0 <= position < size:
                return None
            flat = flat * size + position
        if (held := self.source.constant) is not None:
            return scalar_attr(held.array.flat[flat], type_.element)
        return source.elements[flat] if isinstance(source, FromElements) else None


class Update(DestinationStyle):
    """Its second operand, with part of it replaced by the first."""

    @property
    def destination_positions(self) -> Sequence[int]:
        return [1]

    def infer_type(self) -> Type:
        return self.operands[1].type  # type: ignore[no-any-return]


@tensor.op("insert", traits=[Pure, MayTrap])
class Insert(Update):
    """A tensor with one element replaced."""

    scalar: Operand[ScalarType]
    dest: Operand[TensorType]
    indices: Operands[IndexType]
    result: Result[TensorType]
    syntax = "$scalar into $dest[$indices] : type($dest)"

    def verify(self) -> None:
        check_indices(self, self.dest.type, self.indices)
        check_types(self, [self.scalar], [self.dest.type.element], "the scalar")


class FromSource(Op):
    source: Operand[TensorType]


class IntoDest(FromSource):
    dest: Operand[TensorType]


def _covers(op: Sliced, whole: TensorType, part: TensorType) -> bool:
    return whole is part and whole.is_static and set(op.static_strides) <= {1}


@tensor.op("extract_slice", traits=[Pure, MayTrap, NeverStored])
class ExtractSlice(Sliced, FromSource, Shaped):
    """A rectangular part of a tensor: offsets, sizes and strides. Axes of size 1 may be dropped."""

    result: Result[TensorType]
    syntax = f"$source{SLICE_SYNTAX} : type($source) to type($result)"

    def verify(self) -> None:
        self.check_slice(self.source.type, self.result.type)

    def result_size(self, build: Builder, result: Value, axis: int) -> Index:
        return self.slice.sizes[self.kept_axes[axis]]

    @property
    def kept_axes(self) -> list[int]:
        """The axes of the source that the result still has."""
        return kept_axes(self.static_sizes, self.result.type.shape) or []

    def fold(self) -> Value | TypedAttr | None:
        type_, inner = self.result.type, self.source.owner
        if _covers(self, self.source.type, type_):
            return self.source
        if isinstance(inner, InsertSlice) and inner.slice == self.slice and inner.source.type is type_:
            return inner.source
        splat = splat_value(self.source)
        return DenseElements(type_, splat) if splat is not None and type_.is_static else None


@tensor.op("insert_slice", traits=[Pure, MayTrap])
class InsertSlice(Sliced, IntoDest, Update):
    """A tensor with a rectangular part replaced. It usually ends up as a write in place."""

    result: Result[TensorType]
    syntax = f"$source into $dest{SLICE_SYNTAX} : type($source) into type($dest)"

    def verify(self) -> None:
        self.check_slice(self.dest.type, self.source.type)

    def fold(self) -> Value | None:
        if _covers(self, self.dest.type, self.source.type):
            return self.source
        return self.dest if 0 in self.static_sizes else None


@tensor.op("parallel_insert_slice")
class ParallelInsertSlice(Sliced, IntoDest):
    """One iteration's share of the result of an `scf.forall`."""

    syntax = InsertSlice.syntax

    def verify(self) -> None:
        self.check_slice(self.dest.type, self.source.type)


class Reshape(Shaped):
    """The same elements in the same order, under another shape."""

    traits = frozenset({Pure, NeverStored})
    source: Operand[TensorType]
    reassociation: Attr[Groups]
    result: Result[TensorType]

    def fold(self) -> Value | TypedAttr | None:
        type_, inner = self.result.type, self.source.owner
        if self.source.type is type_:
            return self.source
        if isinstance(inner, Reshape) and inner.source.type is type_:
            # With two `?` among them, merged axes might be split again at other sizes.
            is_same = inner.reassociation == self.reassociation
            groups = self.reassociation if is_same else [range(type_.rank)]
            undoes_split = is_same and isinstance(self, CollapseShape)
            if undoes_split or all(len(set(group) & set(type_.dynamic_axes)) <= 1 for group in groups):
                return inner.source
        held = self.source.constant
        return held.with_type(type_) if isinstance(held, DenseElements) and type_.is_static else None


@tensor.op("collapse_shape")
class CollapseShape(Reshape):
    """Merge each group of neighbouring axes into one. No data moves."""

    syntax = "$source $reassociation : type($source) into type($result)"

    def infer_type(self) -> Type:
        return self.source.type.with_shape(collapsed_shape(self.source.type.shape, self.reassociation))

    def verify(self) -> None:
        check_groups(self, self.source.type, self.result.type, self.reassociation)

    def result_size(self, build: Builder, result: Value, axis: int) -> Index:
        algebra = affine.Algebra()
        sizes = [algebra[size_of(build, self.source, each)] for each in self.reassociation[axis]]
        return algebra.build(build, math.prod(sizes))


@tensor.op("expand_shape")
class ExpandShape(Reshape):
    """Split each axis into a group of axes. No data moves."""

    output_shape: Operands[IndexType]
    static_output_shape: Attr[tuple[int, ...]]
    syntax = (
        "$source $reassociation output_shape [custom<mixed>($output_shape, $static_output_shape)]"
        " : type($source) into type($result)"
    )

    @property
    def shape(self) -> tuple[Index, ...]:
        return mix(self.static_output_shape, self.output_shape)

    def infer_type(self) -> Type:
        return self.source.type.with_shape(self.static_output_shape)

    def verify(self) -> None:
        check_mixed(self, self.static_output_shape, self.output_shape, "size")
        check_groups(self, self.result.type, self.source.type, self.reassociation)

    def result_size(self, build: Builder, result: Value, axis: int) -> Index:
        return self.shape[axis]


@tensor.op("reshape", traits=[Pure, MayTrap])
class ReshapeTo(Op):
    """The same elements in the same order, with the sizes that another tensor holds."""

    source: Operand[TensorType]
    shape: Operand[TensorType]
    result: Result[TensorType]
    syntax = "$source($shape) : functional-type"

    def verify(self) -> None:
        source, shape, result = self.source.type, self.shape.type, self.result.type
        if shape.shape != (result.rank,) or not isinstance(shape.element, INTEGERS):
            raise self.error(f"the shape must hold an integer for each axis of {result}, but is a {shape}")
        is_static = source.is_static and result.is_static
        if source.element is not result.element or (is_static and source.size != result.size):
            raise self.error(f"the elements of a {source} do not make a {result}")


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

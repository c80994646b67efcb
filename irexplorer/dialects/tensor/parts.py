"""Ops that read or replace a part of a tensor: one element, or a slice."""

from __future__ import annotations

from collections.abc import Sequence

from irexplorer.dialects import arith
from irexplorer.dialects.interfaces import DestinationStyle, Index, NeverStored, Shaped
from irexplorer.dialects.scalar_ops import splat_value
from irexplorer.dialects.slices import SLICE_SYNTAX, Sliced, kept_axes
from irexplorer.dialects.tensor.base import tensor
from irexplorer.dialects.tensor.making import FromElements, Splat
from irexplorer.ir import (
    Builder,
    DenseElements,
    IndexType,
    MayTrap,
    Op,
    Operand,
    Operands,
    Pure,
    Result,
    ScalarType,
    ShapedType,
    TensorType,
    Type,
    TypedAttr,
    Value,
    check_types,
    scalar_attr,
)


def check_indices(op: Op, indexed: ShapedType, indices: Sequence[Value]) -> None:
    if len(indices) != indexed.rank:
        raise op.error(f"{indexed} takes one index for each axis: {indexed.rank}, not {len(indices)}")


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

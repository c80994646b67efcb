"""Ops that give the same elements another shape."""

from __future__ import annotations

import math

from irexplorer.dialects import affine
from irexplorer.dialects.interfaces import Index, NeverStored, Shaped
from irexplorer.dialects.scalar_ops import INTEGERS
from irexplorer.dialects.slices import Expanding, Groups, check_groups, collapsed_shape
from irexplorer.dialects.tensor.base import size_of, tensor
from irexplorer.ir import (
    Attr,
    Builder,
    DenseElements,
    MayTrap,
    Op,
    Operand,
    Pure,
    Result,
    TensorType,
    Type,
    TypedAttr,
    Value,
)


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
class ExpandShape(Expanding, Reshape):
    """Split each axis into a group of axes. No data moves."""

    def infer_type(self) -> Type:
        return self.source.type.with_shape(self.static_output_shape)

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

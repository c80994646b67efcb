"""StableHLO's ops that pad or cut by amounts known only at run time, and the elements of shape operands."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from irexplorer.dialects.stablehlo.base import (
    DynamicallyShaped,
    Kind,
    TensorOp,
    check_axes,
    check_index_vector,
    other_axes,
    scalar_tensor,
    stablehlo,
)
from irexplorer.dialects.stablehlo.contractions import Convolving
from irexplorer.dialects.stablehlo.derived import Derived
from irexplorer.dialects.stablehlo.shapes import BroadcastInDim, Reshape, Transpose
from irexplorer.dialects.stablehlo.slices import Concatenate, Slice
from irexplorer.ir import DYNAMIC, Attr, Op, Operand, Result, TensorType, Value, check_types, i32


@stablehlo.op("dynamic_pad")
class DynamicPad(DynamicallyShaped):
    """A pad whose edges and interior are operands."""

    operand: Operand[TensorType]
    padding_value: Operand[TensorType]
    low: Operand[TensorType]
    high: Operand[TensorType]
    interior: Operand[TensorType]
    result: Result[TensorType]
    syntax = "$operand, $padding_value, $low, $high, $interior : functional-type"

    @property
    def shape_operands(self) -> Sequence[Value[TensorType]]:
        return self.operands[2:]

    def infer_type(self) -> TensorType:
        source = self.operand.type
        check_types(self, [self.padding_value], [scalar_tensor(source.element)], "the padding value")
        for field in ("low", "high", "interior"):
            check_index_vector(self, field, source.rank)
        return source.with_shape([DYNAMIC] * source.rank)


@stablehlo.op("set_dimension_size")
class SetDimensionSize(TensorOp, Derived):
    """The same tensor with another size along one axis. Elements that are new are 0."""

    operand: Operand[TensorType]
    size: Operand[TensorType]
    dimension: Attr[int]
    result: Result[TensorType]
    syntax = "$operand, $size, dim = $dimension : functional-type"

    def infer_type(self) -> TensorType:
        source = self.operand.type
        check_axes([self.dimension], source.rank, self.span("dimension"))
        check_types(self, [self.size], [scalar_tensor(i32)], "the size")
        return source.with_shape(
            DYNAMIC if axis == self.dimension else n for axis, n in enumerate(source.shape)
        )


@stablehlo.op("dynamic_conv")
class DynamicConv(Convolving, Derived):
    """A convolution whose padding is an operand."""

    edges: Operand[TensorType]
    syntax = (
        "($lhs, $rhs, $edges) dim_numbers = custom<layouts>($layouts), window = "
        "custom<window>($window_strides, $padding, $lhs_dilation, $rhs_dilation, $window_reversal)"
        " : functional-type"
    )

    def infer_type(self) -> TensorType:
        shape, edges = super().infer_type().shape, self.edges.type
        if edges.shape != (len(shape) - 2, 2) or Kind.of(edges.element) not in Kind.INTEGER:
            raise self.error(
                f"the padding of {self.name} must be {len(shape) - 2} pairs of integers, not {edges}"
            )
        spatial = self.layouts.output.spatial
        return self.result.type.with_shape(DYNAMIC if axis in spatial else n for axis, n in enumerate(shape))


Moving = Reshape | Concatenate | Transpose | Slice | BroadcastInDim


def rearranged(op: Op, arrays: Sequence[Any]) -> Any:
    """What an op that only moves elements makes of arrays of any objects, or `None` if it is another op."""
    match op:
        case Reshape():
            return arrays[0].reshape(op.result.type.shape)
        case Concatenate():
            return np.concatenate(arrays, op.dimension)
        case Transpose():
            return arrays[0].transpose(op.permutation)
        case Slice():
            return arrays[0][(*map(slice, op.start_indices, op.limit_indices, op.strides), ...)]
        case BroadcastInDim():
            shape, in_order = op.result.type.shape, arrays[0].transpose(np.argsort(op.dimensions))
            return np.broadcast_to(np.expand_dims(in_order, other_axes(len(shape), op.dimensions)), shape)
    return None

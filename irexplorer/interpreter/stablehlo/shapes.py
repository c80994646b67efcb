"""Ops that make, move or pick elements without computing on them."""

import math
from collections.abc import Sequence

import numpy as np

from irexplorer.analysis.symbolic_sizes import SymbolicSizes
from irexplorer.dialects import stablehlo
from irexplorer.dialects.interfaces import FunctionLike
from irexplorer.dialects.stablehlo.slices import padded_size
from irexplorer.interpreter import Frame, meaning
from irexplorer.interpreter.stablehlo.operands import Array, check_result_shape, operands_of
from irexplorer.ir import DYNAMIC


def _result_shape(op: stablehlo.TensorOp, frame: Frame) -> tuple[int, ...]:
    if not isinstance(op, stablehlo.DynamicallyShaped):
        stated = op.result.type.shape
        return tuple(
            _open_size(op, axis, frame) if size == DYNAMIC else size for axis, size in enumerate(stated)
        )
    shape = tuple(frame[op.shape_operands[0]].tolist())
    if min(shape, default=0) < 0:
        raise op.error(f"the shape {list(shape)} has a negative size")
    check_result_shape(op, shape)
    return shape


def _open_size(op: stablehlo.TensorOp, axis: int, frame: Frame) -> int:
    """A `?` that no operand tells is that of a tensor which the result must agree with."""
    type_ = op.result.type
    if isinstance(op, stablehlo.Reshape) and type_.dynamic_axes == (axis,) and 0 not in type_.shape:
        return int(np.size(frame[op.operand])) // math.prod(size for size in type_.shape if size != DYNAMIC)
    function = op.enclosing(FunctionLike)
    assert function is not None
    holder = frame.interpreter.prepared(function.regions[0].entry, SymbolicSizes).holder(op, axis)
    if holder is None:
        raise stablehlo.open_size_error(op, axis)
    return holder if isinstance(holder, int) else int(frame[holder[0]].shape[holder[1]])


@meaning
def constant(op: stablehlo.ConstantOp, frame: Frame) -> Array:
    return op.value.array


@meaning
def iota(op: stablehlo.Counting, frame: Frame) -> Array:
    shape = _result_shape(op, frame)
    return np.broadcast_to(
        np.indices(shape, sparse=True)[op.dimension].astype(op.result.type.element.dtype), shape
    )


@meaning
def dimension_size(op: stablehlo.GetDimensionSize, frame: Frame) -> Array:
    return np.array(frame[op.operand].shape[op.dimension], np.int32)


@meaning
def broadcast(op: stablehlo.Broadcasting, frame: Frame) -> Array:
    x, shape = operands_of(op, frame)[0], _result_shape(op, frame)
    if any(size not in (1, shape[axis]) for size, axis in zip(x.shape, op.dimensions, strict=True)):
        raise op.error(f"the shape {list(x.shape)} cannot be broadcast to {list(shape)}")
    in_order = x.transpose(np.argsort(op.dimensions))
    return np.broadcast_to(np.expand_dims(in_order, stablehlo.other_axes(len(shape), op.dimensions)), shape)


@meaning
def reshape(op: stablehlo.Reshaping, frame: Frame) -> Array:
    x, shape = operands_of(op, frame)[0], _result_shape(op, frame)
    if x.size != math.prod(shape):
        raise op.error(f"{x.size} elements do not fill the shape {list(shape)}")
    return x.reshape(shape)


@meaning
def transpose(op: stablehlo.Transpose, frame: Frame) -> Array:
    return operands_of(op, frame)[0].transpose(op.permutation)


@meaning
def reverse(op: stablehlo.Reverse, frame: Frame) -> Array:
    return np.flip(operands_of(op, frame)[0], op.dimensions)


@meaning
def concatenate(op: stablehlo.Concatenate, frame: Frame) -> Array:
    return np.concatenate(operands_of(op, frame), op.dimension)


@meaning
def static_slice(op: stablehlo.Slice, frame: Frame) -> Array:
    return operands_of(op, frame)[0][tuple(map(slice, op.start_indices, op.limit_indices, op.strides))]


@meaning
def real_dynamic_slice(op: stablehlo.RealDynamicSlice, frame: Frame) -> Array:
    x, *bounds = operands_of(op, frame)
    slices = tuple(map(slice, *(each.tolist() for each in bounds)))
    if not all(
        0 <= s.start <= s.stop <= size and s.step > 0 for s, size in zip(slices, x.shape, strict=True)
    ):
        raise op.error(f"the slice does not fit in an operand of shape {list(x.shape)}")
    check_result_shape(op, x[slices].shape)
    return x[slices]


def _clamped_block(x: Array, starts: Sequence[Array], sizes: Sequence[int]) -> tuple[slice, ...]:
    firsts = (
        max(0, min(int(start), room - size)) for start, size, room in zip(starts, sizes, x.shape, strict=True)
    )
    return tuple(slice(first, first + size) for first, size in zip(firsts, sizes, strict=True))


@meaning
def dynamic_slice(op: stablehlo.DynamicSlice, frame: Frame) -> Array:
    x, *starts = operands_of(op, frame)
    return x[_clamped_block(x, starts, op.sizes)]


@meaning
def dynamic_update_slice(op: stablehlo.DynamicUpdateSlice, frame: Frame) -> Array:
    x, update, *starts = operands_of(op, frame)
    result = x.copy()
    result[_clamped_block(x, starts, update.shape)] = update
    return result


@meaning
def pad(op: stablehlo.Pad, frame: Frame) -> Array:
    x, value = operands_of(op, frame)
    return padded(x, value, list(zip(op.low, op.high, op.interior, strict=True)))


@meaning
def dynamic_pad(op: stablehlo.DynamicPad, frame: Frame) -> Array:
    x, value, *amounts = operands_of(op, frame)
    edges = list(zip(*(each.tolist() for each in amounts), strict=True))
    if any(interior < 0 for *_, interior in edges):
        raise op.error("interior padding cannot be negative")
    shape = tuple(padded_size(size, *edge) for size, edge in zip(x.shape, edges, strict=True))
    if min(shape, default=0) < 0:
        raise op.error("the padding cuts off more than there is")
    check_result_shape(op, shape)
    return padded(x, value, edges)


def padded(x: Array, value: Array, edges: Sequence[tuple[int, int, int]]) -> Array:
    """Element `i` of an axis lands at `low + i * (interior + 1)`, if the result has such a place."""
    for axis, (low, high, interior) in enumerate(edges):
        if low or high or interior:
            rows = np.moveaxis(x, axis, 0)
            length = max(0, low + len(rows) + max(len(rows) - 1, 0) * interior + high)
            places = low + np.arange(len(rows)) * (interior + 1)
            kept = (places >= 0) & (places < length)
            result = np.full((length, *rows.shape[1:]), value, x.dtype)
            result[places[kept]] = rows[kept]
            x = np.moveaxis(result, 0, axis)
    return x

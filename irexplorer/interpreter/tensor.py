"""The meanings of `tensor` ops."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from irexplorer.dialects import tensor
from irexplorer.interpreter import windows
from irexplorer.interpreter.frame import Frame
from irexplorer.interpreter.lanes import settled, shape_of, stacked, unstacked, viewed
from irexplorer.interpreter.meanings import batched_meaning, meaning
from irexplorer.interpreter.strided import Array, Strided


@batched_meaning
def empty(op: tensor.Empty, frame: Frame) -> Any:
    return windows.undefined(
        windows.checked_sizes(op, frame.integers(op.shape)), op.result.type.element.dtype
    )


@batched_meaning
def splat(op: tensor.Splat, frame: Frame) -> Any:
    return repeated(frame.stack(op.scalar), windows.checked_sizes(op, frame.integers(op.shape)))


def repeated(scalars: Array, shape: Sequence[int]) -> Any:
    """A value in which each lane's scalar fills a shape."""
    return unstacked(np.broadcast_to(scalars.reshape(-1, *[1] * len(shape)), (len(scalars), *shape)))


@batched_meaning
def generate(op: tensor.Generate, frame: Frame) -> Any:
    return unstacked(_generated(op, frame, windows.checked_sizes(op, frame.integers(op.shape))))


def _generated(op: tensor.Generate | tensor.Pad, frame: Frame, shape: tuple[int, ...]) -> Array:
    """A new stack, with what the body gives at each index."""
    frame.reserve(shape)
    result = np.empty((frame.lanes, *shape), op.result.type.element.dtype)
    if not any(index.users for index in op.body.arguments):
        (scalar,) = frame.run(op.body, *[None] * len(shape))
        result[...] = stacked(repeated(stacked(scalar), shape))
        return result
    for inner, lanes, indices in frame.spread(shape):
        (scalar,) = inner.run(op.body, *map(unstacked, indices))
        result[lanes, *indices] = stacked(scalar)
    return result


@batched_meaning
def pad(op: tensor.Pad, frame: Frame) -> Any:
    source = frame.stack(op.source)
    edges = [windows.checked_sizes(op, frame.integers(edge)) for edge in op.edges]
    axes = list(zip(edges, source.shape[1:], strict=True))
    result = _generated(op, frame, tuple(low + size + high for (low, high), size in axes))
    result[:, *(slice(low, low + size) for (low, _), size in axes)] = source
    return unstacked(result)


@batched_meaning
def from_elements(op: tensor.FromElements, frame: Frame) -> Any:
    type_ = op.result.type
    columns = np.array(np.broadcast_arrays(*map(frame.stack, op.elements)), type_.element.dtype)
    return unstacked(columns.T.reshape(-1 if op.elements else 1, *type_.shape))


@batched_meaning
def concat(op: tensor.Concat, frame: Frame) -> Any:
    parts = [frame.stack(part) for part in op.inputs]
    lanes, across = max(map(len, parts)), list(parts[0].shape[1:])
    for part in parts:
        across[op.dim] = part.shape[1 + op.dim]
        windows.check_shape(op, part.shape[1:], across)
    joined = np.concatenate([np.broadcast_to(part, (lanes, *part.shape[1:])) for part in parts], 1 + op.dim)
    windows.check_shape(op, joined.shape[1:], op.result.type.shape)
    return unstacked(joined)


@batched_meaning
def dim(op: tensor.Dim, frame: Frame) -> Any:
    return windows.size_of_axis(op, frame, op.source, op.axis)


@batched_meaning
def cast(op: tensor.Cast, frame: Frame) -> Any:
    windows.check_shape(op, shape_of(frame[op.source]), op.result.type.shape)
    return frame[op.source]


@batched_meaning
def extract(op: tensor.Extract, frame: Frame) -> Any:
    return unstacked(windows.element_at(op, frame, viewed(frame[op.source]), op.indices).read())


@batched_meaning
def insert(op: tensor.Insert, frame: Frame) -> Any:
    return windows.updated(
        op, frame, op.dest, lambda dest: windows.element_at(op, frame, dest, op.indices), op.scalar
    )


@batched_meaning
def extract_slice(op: tensor.ExtractSlice, frame: Frame) -> Any:
    return settled(windows.slice_of(op, frame, viewed(frame[op.source])))


@batched_meaning
def insert_slice(op: tensor.InsertSlice, frame: Frame) -> Any:
    return windows.updated(op, frame, op.dest, lambda dest: windows.slice_of(op, frame, dest), op.source)


@batched_meaning
def expand_shape(op: tensor.ExpandShape, frame: Frame) -> Any:
    return settled(windows.expanded(op, viewed(frame[op.source]), op.reassociation, frame.integers(op.shape)))


@batched_meaning
def collapse_shape(op: tensor.CollapseShape, frame: Frame) -> Any:
    source = frame[op.source]
    if isinstance(source, Strided) and (view := windows.collapsed(source, op.reassociation)):
        return view
    stack = frame.stack(op.source)
    shape = [math.prod(stack.shape[1 + axis] for axis in group) for group in op.reassociation]
    return unstacked(stack.reshape(len(stack), *shape))


@meaning
def reshape(op: tensor.ReshapeTo, frame: Frame) -> Any:
    source, sizes = frame[op.source], windows.checked_sizes(op, frame[op.shape].tolist())
    windows.check_shape(op, sizes, op.result.type.shape)
    if math.prod(sizes) != source.size:
        raise op.error(f"{source.size} elements do not fill the shape {list(sizes)}")
    return source.reshape(sizes)


@meaning
def bitcast(op: tensor.Bitcast, frame: Frame) -> Any:
    windows.check_shape(op, frame[op.source].shape, op.result.type.shape)
    return frame[op.source].view(op.result.type.element.dtype)


@meaning
def gather(op: tensor.Gather, frame: Frame) -> Any:
    source, indices, axes = frame[op.source], frame[op.indices].astype(np.int64), op.gather_dims
    if ((indices < 0) | (indices >= [source.shape[axis] for axis in axes])).any():
        raise op.error(f"an index lies outside the shape {list(source.shape)}")
    slices = np.moveaxis(source, axes, range(len(axes)))[*np.moveaxis(indices, -1, 0)]
    return np.expand_dims(slices, [indices.ndim - 1 + axis for axis in axes if op.keeps_axes])

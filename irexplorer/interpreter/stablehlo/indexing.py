"""Gather and scatter."""

from collections.abc import Callable, Sequence

import numpy as np

from irexplorer.dialects import stablehlo
from irexplorer.interpreter import Frame, meaning
from irexplorer.interpreter.stablehlo.operands import (
    Array,
    as_results,
    check_result_shape,
    elementwise,
    operands_of,
)

_FAR_OUTSIDE = 2**62


def _starts_and_offsets(
    op: stablehlo.Indexing, indices: Array, shape: Sequence[int]
) -> list[tuple[Array, Array]]:
    """Along each axis of the indexed tensor: where each element's slice starts, and how far in it is."""
    axes, grid = op.axes, np.indices(shape, sparse=True)
    if indices.dtype == np.uint64:
        indices = np.minimum(indices, _FAR_OUTSIDE)
    if axes.index_vector_dim == indices.ndim:
        indices = indices[..., None]
    entries = np.moveaxis(indices.astype(np.int64), axes.index_vector_dim, 0)
    starts = {
        axis: np.expand_dims(x, axes.offset_dims)
        for axis, x in zip(axes.start_index_map, entries, strict=True)
    }
    offsets = {axis: grid[along] for axis, along in zip(op.window_axes, axes.offset_dims, strict=True)}
    for axis, paired in zip(axes.operand_batching_dims, axes.start_indices_batching_dims, strict=True):
        offsets[axis] = grid[op.choice_axes[paired - (paired > axes.index_vector_dim)]]
    return [(starts.get(axis, 0), offsets.get(axis, 0)) for axis in range(op.whole.type.rank)]


@meaning
def gather(op: stablehlo.Gather | stablehlo.DynamicGather, frame: Frame) -> Array:
    x, indices, *given = operands_of(op, frame)
    sizes = list(op.slice_sizes) if isinstance(op, stablehlo.Gather) else given[0].tolist()
    shape = tuple(op.arrange_slices([sizes[axis] for axis in op.window_axes], indices.shape))
    bounded = range(x.ndim) if indices.size else op.window_axes
    if not all(0 <= sizes[axis] <= x.shape[axis] for axis in bounded) or (not x.size and 0 not in shape):
        raise op.error(f"a slice of shape {sizes} does not fit in an operand of shape {list(x.shape)}")
    check_result_shape(op, shape)
    if 0 in shape:
        return np.zeros(shape, x.dtype)
    places = _starts_and_offsets(op, indices, shape)
    lasts = (room - max(size, 1) for room, size in zip(x.shape, sizes, strict=True))
    index = tuple(
        np.clip(start, 0, last) + offset for (start, offset), last in zip(places, lasts, strict=True)
    )
    return np.broadcast_to(x[index], shape)


@meaning
def scatter(op: stablehlo.Scatter, frame: Frame) -> list[Array]:
    arrays, count = operands_of(op, frame), len(op.inputs)
    inputs, updates = as_results(op, arrays[:count]), as_results(op, arrays[count + 1 :])
    shape = updates[0].shape
    flat, inside = np.zeros(shape, np.int64), np.ones(shape, bool)
    for (start, offset), room in zip(
        _starts_and_offsets(op, arrays[count], shape), inputs[0].shape, strict=True
    ):
        flat, inside = flat * room + start + offset, inside & (start + offset >= 0) & (start + offset < room)
    return scatter_flat(inputs, flat[inside], [x[inside] for x in updates], elementwise(op.body, frame))


def scatter_flat(
    inputs: Sequence[Array], targets: Array, updates: Sequence[Array], combine: Callable[..., list[Array]]
) -> list[Array]:
    """Apply updates at row-major positions, in order. Each round gives each element at most one."""
    results = [x.flatten() for x in inputs]
    order = np.argsort(targets, kind="stable")
    turns = np.arange(len(order)) - np.searchsorted(targets[order], targets[order])
    for due in np.split(order[np.argsort(turns, kind="stable")], np.cumsum(np.bincount(turns))[:-1]):
        combined = combine(*(x[targets[due]] for x in results), *(x[due] for x in updates))
        for result, values in zip(results, combined, strict=True):
            result[targets[due]] = values
    return [x.reshape(inputs[0].shape) for x in results]

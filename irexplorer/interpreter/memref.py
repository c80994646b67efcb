"""The meanings of `memref` ops."""

from typing import Any

import numpy as np

from irexplorer.dialects import gpu, memref
from irexplorer.interpreter import windows
from irexplorer.interpreter.frame import TEAM, Frame
from irexplorer.interpreter.lanes import unstacked
from irexplorer.interpreter.meanings import batched_meaning
from irexplorer.interpreter.strided import MemRef, dense_strides
from irexplorer.ir import DYNAMIC


@batched_meaning
def allocate(op: memref.Allocation, frame: Frame) -> MemRef:
    """Each lane gets memory of its own, or each workgroup if it is shared memory."""
    shape = windows.checked_sizes(op, frame.shape(op.result.type.shape, op.sizes))
    frame.reserve(shape)
    owners = np.arange(frame.lanes)
    if frame.has_teams and op.result.type.space == gpu.WORKGROUP_MEMORY:
        owners = np.unique(frame.of_each_lane(TEAM), return_inverse=True)[1]
    fresh = windows.undefined((owners.max() + 1, *shape), op.result.type.element.dtype)
    return MemRef.of_stack(np.array(fresh, order="C")).take(owners)


@batched_meaning
def deallocate(op: memref.Dealloc, frame: Frame) -> None:
    """The contents are spoiled, so that a later use stands out. NumPy frees them when the last view goes."""
    buffer = frame[op.buffer]
    buffer.write(windows.undefined((1, *buffer.shape), op.buffer.type.element.dtype))


@batched_meaning
def load(op: memref.Load, frame: Frame) -> Any:
    return unstacked(windows.element_at(op, frame, frame[op.source], op.indices).read().copy())


@batched_meaning
def store(op: memref.Store, frame: Frame) -> None:
    windows.element_at(op, frame, frame[op.dest], op.indices).write(frame.stack(op.scalar))


@batched_meaning
def prefetch(op: memref.Prefetch, frame: Frame) -> None:
    """It changes only how long the program takes."""


@batched_meaning
def copy(op: memref.Copy, frame: Frame) -> None:
    windows.store(op, frame[op.dest], frame.stack(op.source))


@batched_meaning
def dim(op: memref.Dim, frame: Frame) -> Any:
    return windows.size_of_axis(op, frame, op.source, op.axis)


@batched_meaning
def cast(op: memref.Cast, frame: Frame) -> Any:
    """A type is a promise that later passes rely on, so a cast to a false one is an error."""
    view, type_ = frame[op.source], op.result.type
    windows.check_shape(op, view.shape, type_.shape)
    promised = type_.strides if type_.layout else dense_strides(view.shape)
    for size, actual, stride in zip(view.shape, view.strides, promised, strict=True):
        if size > 1 and 0 not in view.shape and stride not in (DYNAMIC, actual):
            raise op.error(
                f"this view is not a {type_}",
                cause=f"at run time it has the shape {view.shape} and the strides {view.strides}",
            )
    return view


@batched_meaning
def subview(op: memref.SubView, frame: Frame) -> Any:
    return windows.slice_of(op, frame, frame[op.source])


@batched_meaning
def expand_shape(op: memref.ExpandShape, frame: Frame) -> Any:
    return windows.expanded(op, frame[op.source], op.reassociation, frame.integers(op.shape))


@batched_meaning
def collapse_shape(op: memref.CollapseShape, frame: Frame) -> Any:
    view = windows.collapsed(frame[op.source], op.reassociation)
    if view is None:
        raise op.error(
            "these axes cannot be merged", cause="at run time they do not lie back to back in memory"
        )
    return view

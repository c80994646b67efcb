"""The meanings of `iree_tensor_ext` ops. A dispatch tensor is an array that stores change."""

from typing import Any

import numpy as np

from irexplorer.dialects import iree_tensor_ext as extension
from irexplorer.interpreter.frame import Frame
from irexplorer.interpreter.meanings import meaning


def _window(op: extension.WindowAccess, frame: Frame) -> Any:
    offsets, sizes, strides = map(frame.integers, op.slice)
    whole = frame[op.binding]
    axes = zip(offsets, sizes, strides, strict=True)
    window = whole[*(slice(start, start + size * step, max(step, 1)) for start, size, step in axes), ...]
    if window.shape != sizes or min(offsets, default=0) < 0:
        raise op.error(
            f"a window of sizes {list(sizes)} at {list(offsets)} does not fit in {list(whole.shape)}"
        )
    return window


@meaning
def load(op: extension.Load, frame: Frame) -> Any:
    window = _window(op, frame)
    return window if op.binding.type.access is extension.Access.READ_ONLY else window.copy()


@meaning
def store(op: extension.Store, frame: Frame) -> None:
    window, value = _window(op, frame), frame[op.value]
    if np.shape(value) != window.shape:
        raise op.error(f"a tensor of shape {list(value.shape)} is stored in one of {list(window.shape)}")
    window[...] = value


@meaning
def workload_ordinal(op: extension.WorkloadOrdinal, frame: Frame) -> Any:
    return frame[op.operand]


@meaning
def workgroup_count(op: extension.WorkgroupCountFromSlice, frame: Frame) -> Any:
    """A kernel that has not been tiled does all its work in one workgroup."""
    return [np.int64(1)] * 3


@meaning
def compute_barrier(op: extension.ComputeBarrier, frame: Frame) -> Any:
    return frame[op.value]

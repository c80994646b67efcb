"""The parts of a tensor or memref that ops address. Each is checked against the bounds of the whole."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np

from irexplorer.dialects.slices import Groups, Slice, Sliced, kept_axes
from irexplorer.interpreter.frame import Frame
from irexplorer.interpreter.lanes import shape_of, unstacked, varies
from irexplorer.interpreter.memory import require_room
from irexplorer.interpreter.strided import Array, Offset, Strided, dense_strides
from irexplorer.ir import DYNAMIC, Op, ShapedType, Value

ViewT = TypeVar("ViewT", bound=Strided)


def check_bounds(op: Op, shape: Sequence[int], axis: int, first: Offset, reach: int = 0) -> None:
    """Raise unless `first` and `first + reach` both lie within an axis, in every lane."""
    low, high = (first, first) if isinstance(first, int) else (int(first.min()), int(first.max()))
    low, high = low + min(reach, 0), high + max(reach, 0)
    if low < 0 or high >= shape[axis]:
        raise op.error(
            f"{op.name} reaches index {low if low < 0 else high} of axis {axis}, which is out of bounds",
            cause=f"at run time the operand has the shape {tuple(shape)}",
        )


def check_shape(op: Op, found: Sequence[int], wanted: Sequence[int]) -> None:
    if any(size not in (DYNAMIC, actual) for actual, size in zip(found, wanted, strict=True)):
        shown = str(tuple(wanted)).replace(str(DYNAMIC), "?")
        raise op.error(f"{op.name} needs the shape {shown}, but at run time it is {tuple(found)}")


def checked_sizes(op: Op, sizes: Sequence[int]) -> tuple[int, ...]:
    if min(sizes, default=0) < 0:
        raise op.error(f"{op.name} is given a negative size at run time: {tuple(sizes)}")
    if op.results and isinstance(type_ := op.results[0].type, ShapedType):
        require_room(op, math.prod(sizes) * type_.element.bytes)
    return tuple(sizes)


def size_of_axis(op: Op, frame: Frame, source: Value, axis: Value) -> Any:
    shape, position = shape_of(frame[source]), frame.integer(axis)
    if not 0 <= position < len(shape):
        raise op.error(f"{source.type} has no axis {position}")
    return np.int64(shape[position])


def undefined(shape: Sequence[int], dtype: np.dtype[Any]) -> Array:
    """Contents that nobody should read. They are NaN or -1, since zeros would hide a missing fill."""
    filler = True if dtype.kind == "b" else np.full(dtype.itemsize, 0xFF, np.uint8).view(dtype)[0]
    return np.broadcast_to(filler, shape)


def element_at(op: Op, frame: Frame, whole: ViewT, indices: Sequence[Value]) -> ViewT:
    offsets = [frame.offset(index) for index in indices]
    for axis, offset in enumerate(offsets):
        check_bounds(op, whole.shape, axis, offset)
    return whole.at(offsets, (), ())


def slice_of(op: Sliced, frame: Frame, whole: ViewT) -> ViewT:
    """The part that an op's offsets, sizes and strides pick, without the axes that the op drops."""
    slice_, kept = frame.interpreter.prepared(op, _slice_and_kept_axes)
    sizes, steps = checked_sizes(op, frame.integers(slice_.sizes)), frame.integers(slice_.strides)
    offsets = [frame.offset(offset) for offset in slice_.offsets]
    for axis in range(len(sizes)) if 0 not in sizes else ():
        check_bounds(op, whole.shape, axis, offsets[axis], (sizes[axis] - 1) * steps[axis])
    strides = [whole.strides[axis] * steps[axis] if sizes[axis] > 1 else 0 for axis in kept]
    return whole.at(offsets, [sizes[axis] for axis in kept], strides)


def _slice_and_kept_axes(op: Sliced) -> tuple[Slice, list[int]]:
    part: ShapedType = op.source.type if hasattr(op, "dest") else op.result.type  # type: ignore[attr-defined]
    return op.slice, kept_axes(op.static_sizes, part.shape) or []


def updated(op: Op, frame: Frame, dest: Value, part: Callable[[Strided], Strided], contents: Value) -> Any:
    """A copy of the tensor `dest`, in which `part` of it holds `contents`."""
    copy = private_copy(frame, dest, per_lane=any(varies(frame[operand]) for operand in op.operands))
    store(op, part(Strided.of_stack(copy)), frame.stack(contents))
    return unstacked(copy)


def private_copy(frame: Frame, value: Value, *, per_lane: bool) -> Array:
    """A stack of the value's elements that the caller may write to."""
    shape = shape_of(frame[value])
    if per_lane:
        frame.reserve(shape)
    stack = frame.stack(value)
    copy = np.empty((frame.lanes if per_lane else 1, *shape), stack.dtype)
    copy[...] = stack
    return copy


def store(op: Op, window: Strided, stack: Array) -> None:
    if stack.shape[1:] != window.shape:
        check_shape(op, stack.shape[1:], window.shape)
    window.write(stack)


def expanded(op: Op, view: ViewT, groups: Groups, sizes: Sequence[int]) -> ViewT:
    """The view with each axis split into a group of axes."""
    parts = [
        [size for axis, size in enumerate(checked_sizes(op, sizes)) if axis in group] for group in groups
    ]
    check_shape(op, view.shape, [math.prod(part) for part in parts])
    strides = [
        outer * inner
        for outer, part in zip(view.strides, parts, strict=True)
        for inner in dense_strides(part)
    ]
    return type(view)(view.storage, view.start, tuple(sizes), tuple(strides) or (0,) * len(sizes))


def collapsed(view: ViewT, groups: Groups) -> ViewT | None:
    """The view with each group of axes merged, if those lie back to back in its storage."""
    shape = tuple(math.prod(view.shape[axis] for axis in group) for group in groups)
    strides = []
    for group in groups:
        axes = [axis for axis in group if view.shape[axis] != 1 and 0 not in shape]
        if any(view.strides[a] != view.strides[b] * view.shape[b] for a, b in itertools.pairwise(axes)):
            return None
        strides.append(view.strides[axes[-1]] if axes else 0)
    return type(view)(view.storage, view.start, shape, tuple(strides))

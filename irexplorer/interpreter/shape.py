"""The meanings of `shape` ops. A witness holds nothing."""

from typing import Any

import numpy as np

from irexplorer.dialects import shape
from irexplorer.interpreter import Frame, meaning


@meaning
def shape_of(op: shape.ShapeOf, frame: Frame) -> Any:
    return np.array(np.shape(frame[op.operand]), np.int64)


@meaning
def const_shape(op: shape.ConstShape, frame: Frame) -> Any:
    return np.array(op.sizes, np.int64)


@meaning
def num_elements(op: shape.NumElements, frame: Frame) -> Any:
    return np.prod(frame[op.operand], dtype=np.int64)


def _aligned(op: shape.OnShapes, frame: Frame) -> list[Any]:
    return [np.pad(each, (op.rank - len(each), 0), constant_values=1) for each in frame.all(op.shapes)]


@meaning
def broadcast(op: shape.Broadcast | shape.CstrBroadcastable, frame: Frame) -> Any:
    merged, *others = shapes = _aligned(op, frame)
    for each in others:
        merged = np.where(each == 1, merged, each)
    if isinstance(op, shape.CstrBroadcastable) and any(
        ((each != 1) & (each != merged)).any() for each in shapes
    ):
        raise op.error("the shapes cannot be broadcast to one")
    return merged if isinstance(op, shape.Broadcast) else True


@meaning
def require_equal(op: shape.CstrEq, frame: Frame) -> bool:
    first, *others = frame.all(op.shapes)
    if not all(np.array_equal(first, each) for each in others):
        raise op.error("the shapes differ")
    return True


@meaning
def assuming_all(op: shape.AssumingAll, frame: Frame) -> bool:
    return True


@meaning
def assuming(op: shape.Assuming, frame: Frame) -> list[Any]:
    return frame.run(op.body)

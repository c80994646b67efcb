"""The meanings of `vector` ops."""

from collections.abc import Sequence
from typing import Any

from irexplorer.dialects import vector
from irexplorer.interpreter import reductions, windows
from irexplorer.interpreter.frame import Frame
from irexplorer.interpreter.lanes import unstacked, viewed
from irexplorer.interpreter.meanings import batched_meaning
from irexplorer.interpreter.strided import MemRef, Strided
from irexplorer.interpreter.tensor import repeated
from irexplorer.ir import Value


@batched_meaning
def broadcast(op: vector.Broadcast, frame: Frame) -> Any:
    return repeated(frame.stack(op.source), op.result.type.shape)


@batched_meaning
def transfer_read(op: vector.TransferRead, frame: Frame) -> Any:
    window = _window(op, frame, viewed(frame[op.source]), op.indices, op.result.type.shape)
    if window.varies:
        frame.reserve(window.shape)
        return unstacked(window.read())
    return unstacked(window.read().copy())


@batched_meaning
def transfer_write(op: vector.TransferWrite, frame: Frame) -> Any:
    def window(dest: Strided) -> Strided:
        return _window(op, frame, dest, op.indices, op.value.type.shape)

    if isinstance(dest := frame[op.dest], MemRef):
        return window(dest).write(frame.stack(op.value))
    return windows.updated(op, frame, op.dest, window, op.value)


def _window(
    op: vector.Transfer, frame: Frame, whole: Strided, indices: Sequence[Value], shape: Sequence[int]
) -> Strided:
    """Where a transfer's vector lies. An axis that repeats one element has a stride of 0."""
    along = [result.as_dim for result in op.permutation_map.results]
    lengths = dict(zip(along, shape, strict=True))
    offsets = [frame.offset(index) for index in indices]
    for axis, offset in enumerate(offsets):
        windows.check_bounds(op, whole.shape, axis, offset, lengths.get(axis, 1) - 1)
    return whole.at(offsets, shape, [0 if axis is None else whole.strides[axis] for axis in along])


@batched_meaning
def multi_reduction(op: vector.MultiReduction, frame: Frame) -> Any:
    assert op.combiner is not None
    source, start = frame.stack(op.source), frame.stack(op.accumulator)
    return unstacked(reductions.fold(op.combiner.name, start[..., None], source, [source.ndim - 1])[..., 0])

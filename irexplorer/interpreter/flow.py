"""The meanings of `flow` ops. Devices make no difference at this level: every tensor is a NumPy array."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from irexplorer.dialects import flow
from irexplorer.dialects.executables import ExportLike
from irexplorer.dialects.sized import UNTIED, SizedResults
from irexplorer.interpreter import windows
from irexplorer.interpreter.frame import Frame
from irexplorer.interpreter.meanings import meaning
from irexplorer.ir import Op, Value


def run_kernel(export: ExportLike, frame: Frame, workload: Sequence[Any], arguments: Sequence[Any]) -> None:
    """Run all the workgroups of a kernel."""
    kernel = frame.interpreter.prepared(export, _kernel_of)
    counts = frame.call(export, *workload) if export.workgroups.blocks else workload
    frame.interpreter.run_workgroups(kernel, counts, arguments)


def _kernel_of(export: ExportLike) -> Op:
    if export.function is None:
        raise export.error(f"{export.reference} cannot run, because it has no code")
    return export.function


def _shape(op: SizedResults, frame: Frame, result: Value) -> tuple[int, ...]:
    return windows.checked_sizes(op, frame.shape(result.type.shape, op.sizes_of(result)))


@meaning
def dispatch_region(op: flow.DispatchRegion, frame: Frame) -> Any:
    return frame.run(op.body)


@meaning
def dispatch(op: flow.Dispatch, frame: Frame) -> Any:
    arguments, results = frame.all(op.inputs), []
    for result, tie in zip(op.results, op.ties, strict=True):
        if tie == UNTIED:
            results.append(np.array(windows.undefined(_shape(op, frame, result), result.type.element.dtype)))
            arguments.append(results[-1])
        else:
            arguments[tie] = np.array(arguments[tie])
            results.append(arguments[tie])
    run_kernel(frame.interpreter.symbol(op, op.entry_point), frame, frame.all(op.workload), arguments)
    return results


@meaning
def unchanged(op: flow.TensorTieShape | flow.TensorClone | flow.TensorTransfer, frame: Frame) -> Any:
    return frame[op.source]


@meaning
def dynamic_constant(op: flow.TensorDynamicConstant, frame: Frame) -> Any:
    return op.value.array


@meaning
def empty(op: flow.TensorEmpty, frame: Frame) -> Any:
    return windows.undefined(_shape(op, frame, op.result), op.result.type.element.dtype)


@meaning
def splat(op: flow.TensorSplat, frame: Frame) -> Any:
    return np.broadcast_to(frame[op.value], _shape(op, frame, op.result))


@meaning
def reshape(op: flow.TensorReshape, frame: Frame) -> Any:
    source, shape = frame[op.source], _shape(op, frame, op.result)
    if source.size != math.prod(shape):
        raise op.error(f"a tensor of shape {list(source.shape)} cannot take the shape {list(shape)}")
    return source.reshape(shape)


def _position(op: flow.TensorLoad | flow.TensorStore, frame: Frame, shape: Sequence[int]) -> tuple[int, ...]:
    position = frame.integers(op.indices)
    if not all(0 <= each < size for each, size in zip(position, shape, strict=True)):
        raise op.error(f"the index {list(position)} is out of bounds for the shape {list(shape)}")
    return position


@meaning
def load(op: flow.TensorLoad, frame: Frame) -> Any:
    source = frame[op.source]
    return source[_position(op, frame, source.shape)]


@meaning
def store(op: flow.TensorStore, frame: Frame) -> Any:
    result = np.array(frame[op.target])
    result[_position(op, frame, result.shape)] = frame[op.value]
    return result

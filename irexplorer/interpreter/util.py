"""The meanings of `util` ops. A `!util.buffer` is an array of bytes, and a null handle is `None`."""

from typing import Any

import numpy as np

from irexplorer.analysis.devices import choices_of
from irexplorer.dialects import hal, util
from irexplorer.interpreter.devices import Device, device_of
from irexplorer.interpreter.frame import Frame
from irexplorer.interpreter.meanings import meaning
from irexplorer.ir import DYNAMIC, Parameter, ScalarType, TensorType, TypedAttr


@meaning
def define_global(op: util.Global, frame: Frame) -> None:
    value, type_ = op.initial_value, op.type
    if isinstance(value, TypedAttr | Parameter):
        value = value.array
    elif value is None and isinstance(type_, TensorType):
        value = np.zeros([0 if size == DYNAMIC else size for size in type_.shape], type_.element.dtype)
    elif value is None and isinstance(type_, ScalarType):
        value = np.zeros((), type_.dtype)
    elif isinstance(first := next(choices_of(value), None), hal.DeviceFallback):
        value = frame.interpreter.globals.get(frame.interpreter.symbol(op, first.device), value)
    frame.interpreter.globals[op] = value


@meaning
def load_global(op: util.GlobalLoad, frame: Frame) -> Any:
    variable = frame.interpreter.symbol(op, op.variable)
    if variable not in frame.interpreter.globals:
        raise op.error(f"{op.variable} is read before it is initialised", remedy="declare it further up")
    return [frame.interpreter.globals[variable]]


@meaning
def store_global(op: util.GlobalStore, frame: Frame) -> None:
    frame.interpreter.globals[frame.interpreter.symbol(op, op.variable)] = frame[op.value]


@meaning
def initialise(op: util.Initializer, frame: Frame) -> None:
    frame.call(op)


@meaning
def barrier(op: util.OptimizationBarrier, frame: Frame) -> Any:
    return frame.all(op.inputs)


@meaning
def unfoldable_constant(op: util.UnfoldableConstant, frame: Frame) -> Any:
    return op.value.array


@meaning
def buffer_constant(op: util.BufferConstant, frame: Frame) -> Any:
    if isinstance(op.value, str):
        return np.frombuffer(op.value.encode(), np.uint8)
    return np.ascontiguousarray(op.value.array).reshape(-1).view(np.uint8)


@meaning
def list_element(op: util.ListGet, frame: Frame) -> Any:
    if frame[op.source] is None:
        raise op.error("the list is null", cause="only the caller of a public function can make one")
    return [frame[op.source][op.constant_index]]


@meaning
def align(op: util.Align, frame: Frame) -> Any:
    value, alignment = frame.all(op.operands)
    return (value + alignment - 1) & -alignment


@meaning
def null(op: util.NullOp, frame: Frame) -> Any:
    return [None]


@meaning
def compare(op: util.CmpEq, frame: Frame) -> Any:
    lhs, rhs = frame.all(op.operands)
    # Until devices are searched for, a global holds a description, which may be of a device that was found.
    if lhs is not None and rhs is not None and isinstance(lhs, Device) != isinstance(rhs, Device):
        lhs, rhs = device_of(lhs), device_of(rhs)
    return np.bool_(lhs is rhs)


@meaning
def check_status(op: util.StatusCheckOk, frame: Frame) -> None:
    if status := frame.integer(op.status):
        raise op.error(op.message or f"the program failed with status {status}")

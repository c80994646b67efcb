"""Meanings of the `vm` ops. Python counts the references, so a reference is just the object."""

from typing import Any

import numpy as np

from irexplorer.dialects import vm
from irexplorer.errors import fill_holes
from irexplorer.interpreter.frame import Frame
from irexplorer.interpreter.hal import call_import
from irexplorer.interpreter.hal_runtime import as_text
from irexplorer.interpreter.meanings import meaning
from irexplorer.ir import ScalarType


@meaning
def define_global(op: vm.Global, frame: Frame) -> None:
    zero = np.zeros((), op.type.dtype) if isinstance(op.type, ScalarType) else None
    frame.interpreter.globals.setdefault(op, zero if op.initial_value is None else op.initial_value.array)


@meaning
def initialize(op: vm.Initializer, frame: Frame) -> None:
    frame.call(op)


@meaning
def export(op: vm.Export, frame: Frame) -> None:
    if op.function.leaf == vm.INITIALIZER_NAME:
        for variable in frame.interpreter.module.children():  # The export may stand above them.
            if isinstance(variable, vm.Global):
                define_global(variable, frame)
        frame.call(frame.interpreter.symbol(op, op.function))


@meaning
def load_global(op: vm.GlobalLoad, frame: Frame) -> Any:
    return frame.interpreter.globals[frame.interpreter.symbol(op, op.target)]


@meaning
def store_global(op: vm.GlobalStore, frame: Frame) -> None:
    frame.interpreter.globals[frame.interpreter.symbol(op, op.target)] = frame[op.value]


@meaning
def call(op: vm.Call | vm.VariadicCall, frame: Frame) -> Any:
    callee, arguments = frame.interpreter.symbol(op, op.callee), frame.all(op.arguments)
    if isinstance(op, vm.VariadicCall):
        arguments = vm.grouped(arguments, op.segment_sizes)
    if isinstance(callee, vm.Import):
        return call_import(op, frame, callee.sym_name, arguments)
    return frame.call(callee, *arguments)


@meaning
def rodata(op: vm.RodataRef, frame: Frame) -> Any:
    return frame.interpreter.symbol(op, op.rodata).contents


@meaning
def null(op: vm.NullRef, frame: Frame) -> None:
    return None


@meaning
def same(op: vm.SameRef, frame: Frame) -> np.bool:
    return np.bool(frame[op.lhs] is frame[op.rhs])


@meaning
def select(op: vm.SelectRef, frame: Frame) -> Any:
    return frame[op.if_true if frame[op.condition] else op.if_false]


@meaning
def fail_if(op: vm.CondFail, frame: Frame) -> None:
    if frame[op.status]:
        raise op.error(fill_holes(as_text(frame[op.message]), frame.integers(op.quoted)))

"""Calling interpreted functions from Python, with the same checks and conventions as compiled ones."""

from __future__ import annotations

from typing import Any

import numpy as np

from irexplorer import forks
from irexplorer.dialects import util
from irexplorer.dialects.interfaces import FunctionLike
from irexplorer.errors import own_faults_reported
from irexplorer.interpreter.machine import Interceptor, Interpreter
from irexplorer.interpreter.tuples import flattened, nested
from irexplorer.ir import (
    Module,
    ScalarType,
    Type,
    element_type,
)
from irexplorer.ir.types import leaves
from irexplorer.runtime.calling.nested_calls import as_written
from irexplorer.runtime.calling.reflection import signature_of
from irexplorer.runtime.calling.signature import ValueType, as_array, choose_function


class InterpretedModule:
    """A module with its globals initialised: the interpreter's counterpart of `runtime.LoadedModule`."""

    def __init__(self, module: Module, interceptor: Interceptor | None = None) -> None:
        with own_faults_reported("initialising the program's globals"):
            interpreter, lock = Interpreter(module, interceptor), forks.Lock()
        self.functions = {
            op.sym_name: InterpretedFunction(interpreter, op, lock)
            for op in module.children()
            if isinstance(op, FunctionLike) and op.is_public and op.body.blocks
        }

    def to_device(self, value: object) -> Any:
        """A copy of `value`. The interpreter's only device is NumPy."""
        return np.array(as_array(value, "the argument of to_device"))


class InterpretedFunction:
    """A public function of an interpreted module. Calls from several threads take turns."""

    def __init__(self, interpreter: Interpreter, op: FunctionLike, lock: forks.Lock) -> None:
        self._interpreter, self._op, self._lock = interpreter, op, lock
        self.signature = signature_of(op)

    def __repr__(self) -> str:
        return f"<function {self.signature}>"

    def __call__(self, /, *arguments: object, **keywords: object) -> Any:
        """Run the function. One result comes back bare, several as a tuple."""
        if keywords:
            self.signature.refuse_keywords(keywords)
        self._lock.check_not_abandoned()
        # Copy both ways: a global may keep an argument, and a result may be a view of a global.
        copies: list[Any] = [array.copy() for array in self.signature.check(arguments)]
        types = self._op.function_type.inputs
        if util.LIST in types:
            copies = [copies]
        inputs = [_as_declared(array, type_) for array, type_ in zip(copies, leaves(types), strict=True)]
        with self._lock, own_faults_reported(f"interpreting {self._op.reference}"):
            outputs = flattened(self._interpreter.call(self._op, *nested(types, inputs)))
            results = tuple(map(_as_result, outputs, self.signature.results))
        return results[0] if len(results) == 1 else results or None


def run(module: Module, /, *arguments: object, function: str | None = None, **keywords: object) -> Any:
    """Load a module and call one of its public functions."""
    return as_written(choose_function(InterpretedModule(module).functions, function))(*arguments, **keywords)


def _as_declared(array: Any, type_: Type) -> Any:
    element = element_type(type_)
    return array.view(element.dtype) if isinstance(element, ScalarType) else array


def _as_result(value: Any, declared: ValueType) -> Any:
    whole = np.array(value, order="C")
    array = whole.view(declared.dtype)
    if declared.dtype.kind == "c" and whole.dtype.kind != "c":  # It was split, and has a last axis of 2.
        array = array[..., 0]
    return array[()] if declared.shape is None else array

"""Runs a module in the interpreter, and watches the values that its ops give."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from irexplorer.dialects import linalg
from irexplorer.errors import Error
from irexplorer.interpreter import Frame, InterpretedModule, choose_function
from irexplorer.interpreter.lanes import Varying
from irexplorer.interpreter.machine import Action, Interceptor
from irexplorer.ir import Module, Op, ScalarType, TensorType, Value, VectorType

Array = np.ndarray[Any, Any]
Listener = Callable[[Value, Array, bool], None]
"""Hears a value, what it holds, and whether that has a first axis of lanes (workgroups, threads)."""


@dataclass
class Recording:
    """One call of a function."""

    values: dict[int, Array] = field(default_factory=dict)
    """By id, what each value held when it was last computed. They are in order of first appearance."""
    results: list[Array] = field(default_factory=list)
    error: Error | None = None
    """What stopped the call, if anything did. The values before it are kept."""


def record(module: Module, arguments: Sequence[object], function: str | None = None) -> Recording:
    """Call a function, and keep each value on which all lanes agree."""
    recording = Recording()

    def keep(value: Value, array: Array, has_lanes: bool) -> None:
        if not has_lanes:
            recording.values[value.id] = array

    try:
        recording.results = call(module, arguments, function, listening(keep))
    except Error as error:
        recording.error = error
    return recording


def call(
    module: Module,
    arguments: Sequence[object],
    function: str | None = None,
    interceptor: Interceptor | None = None,
) -> list[Array]:
    """Load the module afresh and call a function. Its results are a list, however many they are."""
    return as_list(choose_function(InterpretedModule(module, interceptor).functions, function)(*arguments))


def as_list(returned: Any) -> list[Array]:
    several = () if returned is None else returned if isinstance(returned, tuple) else (returned,)
    return [np.asarray(each) for each in several]


def listening(listener: Listener) -> Interceptor:
    """Tell `listener` each tensor, vector and scalar: a block's arguments as it starts, then ops' results.

    Memory, which changes after it is made, is left out. So are the scalars in the body of a linalg op.
    """

    def intercept(op: Op, action: Action) -> Action:
        if isinstance(op.parent, linalg.Structured):
            return action
        starts_block = op.previous is None and op.is_placed
        arguments = [each for each in op.block.arguments if is_data(each)] if starts_block else []
        if not arguments and not any(map(is_data, op.results)):
            return action

        def run(op: Op, frame: Frame) -> Any:
            for argument in arguments:
                _tell(listener, argument, frame[argument])
            outcome = action(op, frame)
            for result, held in zip(op.results, results_in(outcome), strict=False):
                if is_data(result):
                    _tell(listener, result, held)
            return outcome

        return run

    return intercept


def is_data(value: Value) -> bool:
    return isinstance(value.type, TensorType | VectorType | ScalarType)


def results_in(outcome: Any) -> Sequence[Any]:
    """A meaning gives one result bare, and several as a list."""
    return outcome if isinstance(outcome, list | tuple) else [outcome]


def _tell(listener: Listener, value: Value, held: Any) -> None:
    if isinstance(held, Varying):
        listener(value, held.stack, True)
    elif isinstance(held, np.ndarray | np.generic):
        # A kernel's loads are views of buffers, which later work may overwrite.
        is_view_of_bytes = getattr(held.base, "dtype", held.dtype) != held.dtype
        listener(value, np.array(held) if is_view_of_bytes else np.asarray(held), False)

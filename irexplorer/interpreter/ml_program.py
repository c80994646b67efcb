"""The meaning of `ml_program`: a global is an entry of the interpreter's own, which lasts between calls."""

from typing import Any

import numpy as np

from irexplorer.dialects.ml_program import Global, GlobalLoad, GlobalLoadConst, GlobalStore
from irexplorer.interpreter import Frame, meaning
from irexplorer.ir import ScalarType, ShapedType, TypedAttr


@meaning
def define(op: Global, frame: Frame) -> None:
    """A global without an initial value starts as zeros, and each `?` in its shape as 0."""
    if isinstance(op.value, TypedAttr):
        frame.interpreter.globals[op] = op.value.array
    elif isinstance(op.type, ShapedType):
        frame.interpreter.globals[op] = np.zeros(
            [max(size, 0) for size in op.type.shape], op.type.element.dtype
        )
    elif isinstance(op.type, ScalarType):
        frame.interpreter.globals[op] = np.zeros((), op.type.dtype)
    else:
        raise op.error(f"a global of type {op.type} is not supported")


@meaning
def load(op: GlobalLoad | GlobalLoadConst, frame: Frame) -> Any:
    return frame.interpreter.globals[frame.interpreter.symbol(op, op.variable)]


@meaning
def store(op: GlobalStore, frame: Frame) -> None:
    frame.interpreter.globals[frame.interpreter.symbol(op, op.variable)] = frame[op.value]

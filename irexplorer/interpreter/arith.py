"""The `arith` ops that are more than a row of `dialects.scalars`. The rest share `ScalarOp`'s meaning."""

from typing import Any

from irexplorer.dialects import arith
from irexplorer.interpreter.frame import Frame
from irexplorer.interpreter.interfaces import compute
from irexplorer.interpreter.meanings import batched_meaning
from irexplorer.ir import ScalarType, i1


@batched_meaning
def constant(op: arith.ConstantOp, frame: Frame) -> Any:
    return op.value.array


@batched_meaning
def select(op: arith.Select, frame: Frame) -> Any:
    """One condition may choose between whole values of any type: tensors, memrefs or resources."""
    if op.condition.type is i1 and not isinstance(op.result.type, ScalarType):
        return frame[op.if_true if frame.integer(op.condition) else op.if_false]
    return compute(op, frame)

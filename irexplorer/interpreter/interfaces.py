"""Meanings that follow from an op's base class, whichever dialect it is in."""

from typing import Any

from irexplorer.dialects import scalars
from irexplorer.dialects.interfaces import CallLike
from irexplorer.dialects.scalar_ops import ScalarOp
from irexplorer.interpreter.frame import Frame
from irexplorer.interpreter.lanes import unstacked
from irexplorer.interpreter.meanings import batched_meaning
from irexplorer.ir import TensorType


@batched_meaning
def call(op: CallLike, frame: Frame) -> list[Any]:
    return frame.call(frame.interpreter.symbol(op, op.callee), *frame.all(op.arguments))


@batched_meaning
def compute(op: ScalarOp, frame: Frame) -> Any:
    """Every op of `arith` and `math` is a row of the table in `dialects.scalars`."""
    stacks = [frame.stack(operand) for operand in op.operands]
    if isinstance(op.results[0].type, TensorType):
        shapes = sorted({stack.shape[1:] for stack in stacks})
        if len(shapes) > 1:
            raise op.error(f"the operands of {op.name} have the shapes {shapes[0]} and {shapes[1]}")
        if max(map(len, stacks)) > 1:
            frame.reserve(shapes[0])
    return unstacked(scalars.evaluate(op, *stacks))

"""The meaning of `arith.constant`. The dialect's other ops share that of `ScalarOp`."""

from typing import Any

from irexplorer.dialects.arith import ConstantOp
from irexplorer.interpreter.frame import Frame
from irexplorer.interpreter.meanings import batched_meaning


@batched_meaning
def constant(op: ConstantOp, frame: Frame) -> Any:
    return op.value.array

"""The meanings of `affine` ops."""

from functools import reduce
from typing import Any

import numpy as np

from irexplorer.dialects import affine
from irexplorer.interpreter.frame import Frame
from irexplorer.interpreter.lanes import Varying
from irexplorer.interpreter.meanings import batched_meaning


@batched_meaning
def evaluate_map(op: affine.MapOp, frame: Frame) -> Any:
    try:
        with np.errstate(divide="raise"):
            results = op.evaluate([frame.offset(argument) for argument in op.operands])
        result = reduce(np.maximum if isinstance(op, affine.Max) else np.minimum, results)
        return Varying(result) if np.ndim(result) else np.int64(result)
    except ArithmeticError:
        raise op.error(f"{op.name} divides by zero, or overflows") from None

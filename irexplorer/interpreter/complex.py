"""The meaning of the `complex` dialect."""

from collections.abc import Callable
from typing import Any

import numpy as np

from irexplorer.dialects import complex as complex_ops
from irexplorer.interpreter import complex_functions
from irexplorer.interpreter.frame import Frame
from irexplorer.interpreter.lanes import unstacked
from irexplorer.interpreter.meanings import batched_meaning
from irexplorer.ir import Op, element_type

_FUNCTIONS: dict[type[Op], Callable[..., Any]] = {
    complex_ops.Create: complex_functions.create,
    complex_ops.Re: np.real,
    complex_ops.Im: np.imag,
    complex_ops.Abs: np.abs,
    complex_ops.Angle: np.angle,
    complex_ops.Equal: np.equal,
    complex_ops.NotEqual: np.not_equal,
    complex_ops.Add: np.add,
    complex_ops.Sub: np.subtract,
    complex_ops.Mul: np.multiply,
    complex_ops.Div: complex_functions.divide,
    complex_ops.Pow: complex_functions.power,
    complex_ops.Atan2: complex_functions.atan2,
    complex_ops.Neg: np.negative,
    complex_ops.Conj: np.conj,
    complex_ops.Sign: complex_functions.sign,
    complex_ops.Sqrt: np.sqrt,
    complex_ops.Rsqrt: complex_functions.rsqrt,
    complex_ops.Exp: np.exp,
    complex_ops.ExpM1: complex_functions.expm1,
    complex_ops.Log: np.log,
    complex_ops.Log1p: complex_functions.log1p,
    complex_ops.Sin: np.sin,
    complex_ops.Cos: np.cos,
    complex_ops.Tan: np.tan,
    complex_ops.Tanh: np.tanh,
}


@batched_meaning
def constant(op: complex_ops.ConstantOp, frame: Frame) -> Any:
    return op.fold().array


@batched_meaning
def compute(op: complex_ops.ComplexOp, frame: Frame) -> Any:
    stacks = [frame.stack(operand) for operand in op.operands]
    if len(shapes := sorted({stack.shape[1:] for stack in stacks})) > 1:
        raise op.error(f"the operands of {op.name} have the shapes {shapes[0]} and {shapes[1]}")
    return unstacked(_FUNCTIONS[type(op)](*stacks).astype(element_type(op.result.type).dtype, copy=False))

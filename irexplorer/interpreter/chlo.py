"""The meaning of `chlo`."""

import math
from collections.abc import Callable

import numpy as np

from irexplorer.dialects import chlo
from irexplorer.interpreter import Frame, meaning
from irexplorer.interpreter.stablehlo.operands import Array, operands_of
from irexplorer.interpreter.stablehlo.pointwise import total_order

_FUNCTIONS: dict[type[chlo.Function], Callable[[Array], Array]] = {
    chlo.Erf: np.vectorize(math.erf, [float]),
    chlo.Erfc: np.vectorize(math.erfc, [float]),
    chlo.Tan: np.tan,
    chlo.Asin: np.arcsin,
    chlo.Acos: np.arccos,
    chlo.Atan: np.arctan,
    chlo.Sinh: np.sinh,
    chlo.Cosh: np.cosh,
    chlo.Asinh: np.arcsinh,
    chlo.Acosh: np.arccosh,
    chlo.Atanh: np.arctanh,
    chlo.Square: np.square,
    chlo.Conj: np.conj,
}


@meaning
def function(op: chlo.Function, frame: Frame) -> Array:
    (x,) = operands_of(op, frame)
    return np.asarray(_FUNCTIONS[type(op)](x)).astype(x.dtype, copy=False)


@meaning
def top_k(op: chlo.TopK, frame: Frame) -> list[Array]:
    (x,) = operands_of(op, frame)
    # Flipping every bit turns the order around, and unlike negation cannot overflow.
    positions = np.argsort(~total_order(x), axis=-1, kind="stable")[..., : op.k]
    return [np.take_along_axis(x, positions, -1), positions.astype(np.int32)]

"""The meaning of `chlo`."""

import math
from collections.abc import Callable

import numpy as np

from irexplorer.dialects import chlo
from irexplorer.interpreter import Frame, meaning, special_functions
from irexplorer.interpreter.stablehlo.operands import Array, accumulator, as_results, operands_of, run_as
from irexplorer.interpreter.stablehlo.pointwise import total_order
from irexplorer.ir import Op


def _on_floats(function: Callable[..., float]) -> Callable[..., Array]:
    return lambda *arrays: np.vectorize(function, [float])(*(x.astype(float) for x in arrays))


def _polygamma(n: Array, x: Array) -> Array:
    """NaN where n! overflows the type in which it is computed, which has at least 32 bits."""
    return np.where((n > 34) & (n.itemsize < 8), np.nan, _on_floats(special_functions.polygamma)(n, x))


def _multiply_high(x: Array, y: Array) -> Array:
    return x.astype(object) * y.astype(object) >> 8 * x.itemsize


_FUNCTIONS: dict[type[Op], Callable[..., Array]] = {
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
    chlo.ErfInv: _on_floats(special_functions.erf_inv),
    chlo.Lgamma: _on_floats(special_functions.lgamma),
    chlo.Digamma: _on_floats(special_functions.digamma),
    chlo.BesselI1e: _on_floats(special_functions.bessel_i1e),
    chlo.Zeta: _on_floats(special_functions.zeta),
    chlo.Polygamma: _polygamma,
    chlo.IsInf: np.isinf,
    chlo.IsPosInf: lambda x: x == np.inf,
    chlo.IsNegInf: lambda x: x == -np.inf,
    chlo.NextAfter: lambda x, y: np.where(x == y, y, np.nextafter(x, y)),
    chlo.MultiplyHigh: _multiply_high,
}


@meaning
def function(op: chlo.Function | chlo.BinaryFunction, frame: Frame) -> list[Array]:
    return as_results(op, [np.asarray(_FUNCTIONS[type(op)](*operands_of(op, frame)))])


@meaning
def top_k(op: chlo.TopK, frame: Frame) -> list[Array]:
    (x,) = operands_of(op, frame)
    # Flipping every bit turns the order around, and unlike negation cannot overflow.
    positions = np.argsort(~total_order(x), axis=-1, kind="stable")[..., : op.k]
    return [np.take_along_axis(x, positions, -1), positions.astype(np.int32)]


@meaning
def constant(op: chlo.ConstantOp, frame: Frame) -> Array:
    return op.value.array


@meaning
def constant_like(op: chlo.ConstantLike, frame: Frame) -> Array:
    return np.broadcast_to(op.value.array, np.shape(frame[op.operand]))


@meaning
def broadcasting(op: chlo.Broadcasting, frame: Frame) -> list[Array]:
    rank, placed = op.result.type.rank, zip(operands_of(op, frame), op.placements, strict=True)
    arrays = np.broadcast_arrays(
        *(np.moveaxis(x.reshape(x.shape + (1,) * (rank - x.ndim)), range(x.ndim), axes) for x, axes in placed)
    )
    return run_as(op.plain, op, frame, arrays, op.plain_attributes)


@meaning
def ragged_dot(op: chlo.RaggedDot, frame: Frame) -> list[Array]:
    """One product for each group, on the elements of `lhs` that belong to it."""
    *operands, sizes = operands_of(op, frame)
    lhs, rhs = (x.astype(accumulator(op.result.type.element)) for x in operands)
    axes, (rows, columns) = op.axes, op.free_axes
    paired = dict(zip(axes.rhs_batching_dimensions, axes.lhs_batching_dimensions, strict=True))
    paired.update(zip(axes.rhs_contracting_dimensions, axes.lhs_contracting_dimensions, strict=True))
    left, right = list(range(lhs.ndim)), [paired.get(axis, lhs.ndim + axis) for axis in range(rhs.ndim)]
    output = [*axes.lhs_batching_dimensions, *rows, *(right[axis] for axis in columns)]
    if op.ragged_axis in axes.lhs_batching_dimensions:
        return as_results(op, [np.einsum(lhs, left, rhs, right, output)])
    grid, ends = np.indices(lhs.shape, sparse=True), np.cumsum(sizes, -1)
    outer, place = tuple(grid[axis] for axis in op.outer_axes), grid[op.ragged_axis][..., None]
    masked = np.where((ends[outer] - sizes[outer] <= place) & (place < ends[outer]), lhs[..., None], 0)
    counted = op.numbers.rhs_group_dimensions
    group = right[counted[0]] if counted else lhs.ndim + rhs.ndim
    return as_results(
        op, [np.einsum(masked, [*left, group], rhs, right, output if counted else [group, *output])]
    )


@meaning
def scan(op: chlo.Scan, frame: Frame) -> list[Array]:
    axis, state = op.dimension, frame.all(op.inits)
    inputs = [np.moveaxis(x, axis, 0) for x in operands_of(op, frame)[: len(op.inputs)]]
    length = len(inputs[0]) if inputs else op.stacked_types[0].shape[axis]
    outputs = [
        np.empty((length, *each.shape[:axis], *each.shape[axis + 1 :]), each.element.dtype)
        for each in op.stacked_types
    ]
    for place in range(length)[:: -1 if op.is_reverse else 1]:
        made = frame.run(op.body, *(x[place] for x in inputs), *state)
        state = made[len(outputs) :]
        for output, part in zip(outputs, made, strict=False):
            output[place] = part
    return [np.moveaxis(x, 0, axis) for x in outputs] + state

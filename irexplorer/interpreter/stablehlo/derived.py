"""Batch normalisation, linear algebra and the deprecated ops. Floats are computed in 64 bits."""

import numpy as np

from irexplorer.dialects import stablehlo
from irexplorer.dialects.stablehlo import Transposition
from irexplorer.interpreter import Frame, meaning
from irexplorer.interpreter.stablehlo.operands import Array, accumulator, as_results, elementwise, operands_of


def widened(x: Array) -> Array:
    return x.astype(np.complex128 if x.dtype.kind == "c" else np.float64)


def _normalisation(op: stablehlo.BatchNorm, frame: Frame) -> tuple[list[Array], stablehlo.Axes]:
    """The operands, shaped so that they broadcast together, and the axes that are not the features."""
    arrays = [widened(x) for x in operands_of(op, frame)]
    others = stablehlo.other_axes(arrays[0].ndim, [op.feature_index])
    return [np.expand_dims(x, others) if x.ndim == 1 else x for x in arrays], others


def _mean(x: Array, axes: stablehlo.Axes) -> Array:
    return x.sum(axes, keepdims=True) / np.prod([x.shape[axis] for axis in axes])


@meaning
def batch_norm_inference(op: stablehlo.BatchNormInference, frame: Frame) -> list[Array]:
    (x, scale, offset, mean, variance), _ = _normalisation(op, frame)
    return as_results(op, [(x - mean) / np.sqrt(variance + op.epsilon.value) * scale + offset])


@meaning
def batch_norm_training(op: stablehlo.BatchNormTraining, frame: Frame) -> list[Array]:
    (x, scale, offset), others = _normalisation(op, frame)
    mean = _mean(x, others)
    variance = _mean((x - mean) ** 2, others)
    output = (x - mean) / np.sqrt(variance + op.epsilon.value) * scale + offset
    return as_results(op, [output, mean.ravel(), variance.ravel()])


@meaning
def batch_norm_grad(op: stablehlo.BatchNormGrad, frame: Frame) -> list[Array]:
    (x, scale, mean, variance, gradient), others = _normalisation(op, frame)
    centred, square = x - mean, variance + op.epsilon.value
    own = gradient - _mean(gradient, others) - centred * _mean(gradient * centred, others) / square
    of_scale = (gradient * centred / np.sqrt(square)).sum(others)
    return as_results(op, [scale / np.sqrt(square) * own, of_scale, gradient.sum(others)])


@meaning
def cholesky(op: stablehlo.Cholesky, frame: Frame) -> list[Array]:
    return as_results(op, [cholesky_factor(operands_of(op, frame)[0], lower=op.lower)])


def cholesky_factor(a: Array, *, lower: bool) -> Array:
    """A matrix that is not positive definite gives NaN everywhere."""
    factors = widened(a)
    for place in np.ndindex(a.shape[:-2]):
        try:
            factors[place] = np.linalg.cholesky(factors[place], upper=not lower)
        except np.linalg.LinAlgError:
            factors[place] = np.nan
    return np.where(np.isnan(factors).any((-2, -1), keepdims=True), np.nan, factors)


@meaning
def triangular_solve(op: stablehlo.TriangularSolve, frame: Frame) -> list[Array]:
    a, b = operands_of(op, frame)
    return as_results(op, [solve(a, b, op.left_side, op.lower, op.unit_diagonal, op.transpose_a)])


def solve(
    a: Array, b: Array, left_side: bool, lower: bool, unit_diagonal: bool, turn: Transposition
) -> Array:
    a, x = widened(a), widened(b)
    if turn is not Transposition.NO_TRANSPOSE:
        a, lower = (a.conj() if turn is Transposition.ADJOINT else a).mT, not lower
    if not left_side:
        a, x, lower = a.mT, x.mT, not lower
    for i in range(a.shape[-1])[:: 1 if lower else -1]:
        if not unit_diagonal:
            x[..., i, :] /= a[..., i, i, None]
        rest = slice(i + 1, None) if lower else slice(i)
        x[..., rest, :] -= a[..., rest, i, None] * x[..., i, None, :]
    return x if left_side else x.mT


@meaning
def map_elements(op: stablehlo.Map, frame: Frame) -> list[Array]:
    return elementwise(op.body, frame)(*operands_of(op, frame))


@meaning
def broadcast(op: stablehlo.Broadcast, frame: Frame) -> Array:
    (x,) = operands_of(op, frame)
    return np.broadcast_to(x, op.sizes + x.shape)


@meaning
def cross_replica_sum(op: stablehlo.CrossReplicaSum, frame: Frame) -> Array:
    return frame[op.operand]


@meaning
def process_id(op: stablehlo.ProcessId, frame: Frame) -> Array:
    return np.zeros((), np.uint32)


@meaning
def einsum(op: stablehlo.Summation, frame: Frame) -> list[Array]:
    operands = (x.astype(accumulator(op.result.type.element)) for x in operands_of(op, frame))
    return as_results(op, [np.asarray(np.einsum(op.config, *operands))])


@meaning
def index_select(op: stablehlo.TorchIndexSelect, frame: Frame) -> Array:
    """An index that is out of range is clamped, as in a gather."""
    x, index = operands_of(op, frame)
    result = np.empty(x.shape[: op.axis] + index.shape[op.batch_rank :] + x.shape[op.axis + 1 :], x.dtype)
    if result.size and not x.size:
        raise op.error(f"axis {op.axis} has no elements to select")
    chosen = np.clip(index.astype(np.float64), 0, x.shape[op.axis] - 1).astype(np.int64)
    for place in np.ndindex(x.shape[: op.batch_rank]) if result.size else ():
        result[place] = np.take(x[place], chosen[place], op.axis - op.batch_rank)
    return result

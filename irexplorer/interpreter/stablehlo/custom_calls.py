"""The custom calls that we compute ourselves."""

from collections.abc import Callable, Sequence

import numpy as np

from irexplorer.dialects import chlo, stablehlo
from irexplorer.dialects.stablehlo import Routine
from irexplorer.errors import fill_holes
from irexplorer.interpreter import Frame, meaning
from irexplorer.interpreter.stablehlo import dynamic
from irexplorer.interpreter.stablehlo.derived import cholesky_factor, solve, widened
from irexplorer.interpreter.stablehlo.operands import Array, elementwise, run_as
from irexplorer.interpreter.stablehlo.reductions import sorted_along
from irexplorer.interpreter.tuples import nested


@meaning
def custom_call(op: stablehlo.CustomCall, frame: Frame) -> list[Array]:
    if (routine := op.routine()) is Routine.ASSERTION:
        condition, message, sizes = op.shape_assertion()
        if not frame[condition]:
            raise op.error(fill_holes(message, frame.integers(sizes)))
        return []
    try:
        results = _compute(op, routine, [np.asarray(x) for x in frame.all(op.arguments)], frame)
    except (ValueError, IndexError):
        raise op.error(f"the sizes of the operands of @{op.target} do not agree") from None
    typed = (
        np.asarray(x).astype(each.element.dtype) for x, each in zip(results, op.output_types, strict=True)
    )
    return nested(op.result_types, typed)


def _compute(
    op: stablehlo.CustomCall, routine: Routine, arrays: list[Array], frame: Frame
) -> Sequence[Array]:
    match routine:
        case Routine.ALLOCATION:
            return [np.zeros(op.output_types[0].shape)]
        case Routine.FUNCTION:
            return run_as(op.function, op, frame, arrays, {})
        case Routine.TOP_K:
            return run_as(chlo.TopK, op, frame, arrays, {"k": op.option("k")})
        case Routine.DYNAMIC_TOP_K:
            return dynamic.top_k(op, frame, *arrays)
        case Routine.DYNAMIC_WINDOW:
            return dynamic.reduce_window(op, frame, arrays)
        case Routine.DYNAMIC_BITS:
            return dynamic.random_bits(op, frame, *arrays)
        case Routine.APPROXIMATE_TOP_K | Routine.DYNAMIC_APPROXIMATE_TOP_K:
            axis, precedes = op.option("reduction_dim"), elementwise(op.comparator.body, frame)
            count = (
                op.output_types[0].shape[axis] if routine is Routine.APPROXIMATE_TOP_K else int(arrays[-1])
            )
            first = np.arange(dynamic.checked_size(op, count))
            return [x.take(first, axis) for x in sorted_along(arrays[: len(arrays) // 2], axis, precedes)]
        case Routine.CHOLESKY:
            factor = cholesky_factor(arrays[0], lower=op.is_lower)
            return [factor, np.isnan(factor).any((-2, -1))]
        case Routine.TRIANGULAR_SOLVE:
            return [solve(arrays[0], arrays[1], *op.solve_options)]
        case Routine.LU:
            factors, pivots, order, status = _each_matrix(_lu, "(m,n)->(m,n),(k),(m),()", arrays)
            return (
                [factors, pivots, order] if op.target == "LuDecomposition" else [factors, pivots + 1, status]
            )
        case Routine.QR:
            packed, scales = np.linalg.qr(widened(arrays[0]), mode="raw")
            return [packed.mT, scales]
        case Routine.REFLECTIONS:
            return [_each_matrix(_reflections, "(m,n),(k)->(m,n)", arrays)]
    return arrays


def _each_matrix(function: Callable[..., Array], signature: str, arrays: Sequence[Array]) -> Array:
    return np.vectorize(function, signature=signature)(*map(widened, arrays))


def _lu(matrix: Array) -> tuple[Array, Array, Array, int]:
    a, order, pivots = matrix.copy(), np.arange(len(matrix)), []
    for j in range(min(a.shape)):
        pivots.append(p := j + int(np.argmax(abs(a[j:, j].real) + abs(a[j:, j].imag))))
        a[[j, p]], order[[j, p]] = a[[p, j]], order[[p, j]]
        a[j + 1 :, j] /= a[j, j] or 1
        a[j + 1 :, j + 1 :] -= np.outer(a[j + 1 :, j], a[j, j + 1 :])
    return a, np.array(pivots), order, int(next(iter(np.flatnonzero(a.diagonal() == 0)), -1)) + 1


def _reflections(packed: Array, scales: Array) -> Array:
    product = np.eye(*packed.shape, dtype=packed.dtype)
    normals = np.tril(packed, -1) + product
    for j in reversed(range(len(scales))):
        product = product - scales[j] * np.outer(normals[:, j], normals[:, j].conj() @ product)
    return product

"""`np.linalg`, but for singular values, which `singular.py` finds.

LU and QR are the custom calls that XLA has for them, which the input phase writes out as loops.
"""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from irexplorer.dialects import stablehlo
from irexplorer.errors import Error
from irexplorer.frontends.builder import Size, element_of
from irexplorer.frontends.compound import padding, statistics
from irexplorer.frontends.compound.axes import piece
from irexplorer.frontends.numpy.array import Tracer, miniature
from irexplorer.frontends.numpy.reductions import axes_of
from irexplorer.frontends.numpy.shapes import broadcast_to
from irexplorer.frontends.numpy.table import translates
from irexplorer.frontends.sizes import minimum
from irexplorer.ir import Value

_LONG = 512
_SlogdetResult, _QRResult = type(np.linalg.slogdet(np.eye(1))), type(np.linalg.qr(np.eye(1)))


@translates(np.linalg.norm)
def _norm(tracer: Tracer, x: Any, ord: Any = None, axis: Any = None, keepdims: bool = False) -> Any:
    x = x.astype(np.float64) if x.dtype.kind in "biu" else x
    axes = axes_of(x, axis)
    np.linalg.norm(miniature(x), ord, axis)
    if len(axes) == 2 and ord in (2, -2, "nuc"):
        values = np.linalg.svdvals(np.moveaxis(x, axes, (-2, -1)))
        found = values.sum(-1) if ord == "nuc" else values.max(-1, initial=0) if ord > 0 else values.min(-1)
        return np.expand_dims(found, axes) if keepdims else found
    if len(axes) == 1 and ord == -math.inf:
        return abs(x).min(axes, keepdims=keepdims)
    if len(axes) == 2 and ord in (1, -1, math.inf, -math.inf):
        sums = abs(x).sum(axes[abs(ord) != 1], keepdims=True)
        return sums.max(axes, keepdims=keepdims, initial=0) if ord > 0 else sums.min(axes, keepdims=keepdims)
    return statistics.norm(
        tracer, x.value, 2 if ord is None or isinstance(ord, str) else ord, axes, keepdims=keepdims
    )


@translates(np.linalg.vector_norm)
def _vector_norm(tracer: Tracer, x: Any, *, axis: Any = None, keepdims: bool = False, ord: Any = 2) -> Value:
    dtype = np.linalg.vector_norm(miniature(x), axis=axis, ord=ord).dtype
    x = x if x.dtype.kind == "c" else x.astype(dtype)
    return statistics.norm(tracer, x.value, 2 if ord is None else ord, axes_of(x, axis), keepdims=keepdims)


@translates(np.linalg.matrix_norm)
def _matrix_norm(tracer: Tracer, x: Any, *, keepdims: bool = False, ord: Any = "fro") -> Any:
    return _norm(tracer, x, ord, (-2, -1), keepdims)


def matrices(tracer: Tracer, a: Any, *others: Any, square: bool = True) -> Any:
    """In the dtype that NumPy would give a result of these operands."""
    a = tracer.array(a)
    if a.ndim < 2:
        raise Error(f"an array of shape {a.sizes} is not a matrix, nor a stack of them")
    if square:
        tracer.same_size(a.sizes[-2], a.sizes[-1], "the numbers of rows and columns of this matrix")
    dtypes = [np.linalg.inv(np.eye(1, dtype=each.dtype)).dtype for each in (a, *others)]
    return a.astype(np.result_type(*dtypes))


def _call(
    tracer: Tracer, target: str, operands: Sequence[Any], *results: tuple[Sequence[Size], Any]
) -> list[Any]:
    """A custom call, given the shape and the dtype of each result."""
    if 0 in operands[0].sizes:
        return [np.zeros_like(operands[0], dtype, shape=shape) for shape, dtype in results]
    types = [tracer.type_of(shape, element_of(dtype)) for shape, dtype in results]
    call = stablehlo.CustomCall.assemble(
        [each.value for each in operands], types, {"call_target_name": target}
    )
    pairs = zip(tracer.add(call).results, results, strict=True)
    return [tracer.array(tracer.declare(value, shape)) for value, (shape, _) in pairs]


def _lu(tracer: Tracer, a: Any) -> list[Any]:
    """L and U in one matrix, the row that each step swapped in, and the order of the rows in the end."""
    return _call(tracer, "LuDecomposition", [a], (a.sizes, a.dtype), *[(a.sizes[:-1], np.int32)] * 2)


def _pivots(tracer: Tracer, a: Any) -> Any:
    """Numbers whose product is the determinant. Each swap of rows changes a sign."""
    factors, swapped, _ = _lu(tracer, a := matrices(tracer, a))
    pivots = factors.diagonal(0, -2, -1)
    return np.where(swapped == tracer.places(a.shape[-1]), pivots, -pivots)


@translates(np.linalg.det)
def _det(tracer: Tracer, a: Any) -> Any:
    return _pivots(tracer, a).prod(-1)


@translates(np.linalg.slogdet)
def _slogdet(tracer: Tracer, a: Any) -> Any:
    pivots = _pivots(tracer, a)
    return _SlogdetResult(np.sign(pivots).prod(-1), np.log(abs(pivots)).sum(-1))


@translates(np.linalg.solve)
def _solve(tracer: Tracer, a: Any, b: Any) -> Any:
    b = tracer.array(b)
    if b.ndim == 1:
        return _solve(tracer, a, b[:, None])[..., 0]
    a, b = matrices(tracer, a, b), matrices(tracer, b, tracer.array(a), square=False)
    tracer.same_size(a.sizes[-1], b.sizes[-2], "the numbers of equations and of right-hand sides' rows")
    factors, _, order = _lu(tracer, a)
    tracer.require((factors.diagonal(0, -2, -1) != 0).value, "the matrix is singular")
    batch = tracer.common_shape(a.sizes[:-2], b.sizes[:-2])
    factors, x = (broadcast_to(tracer, each, batch + each.sizes[-2:]) for each in (factors, b))
    x = tracer.array(np.take_along_axis(x, np.broadcast_to(order, x.shape[:-1])[..., None], -2))
    for is_lower in (True, False) if 0 not in x.sizes else ():
        as_it_is = stablehlo.Transposition.NO_TRANSPOSE
        op = stablehlo.TriangularSolve(factors.value, x.value, True, is_lower, is_lower, as_it_is)
        x = tracer.array(tracer(op, x.sizes))
    return x


def _identity_like(tracer: Tracer, a: Any) -> Any:
    places = tracer.places(a.shape[-1])
    return np.broadcast_to(places == places[:, None], a.shape).astype(a.dtype)


@translates(np.linalg.inv)
def _inv(tracer: Tracer, a: Any) -> Any:
    return _solve(tracer, a := matrices(tracer, a), _identity_like(tracer, a))


@translates(np.linalg.cholesky)
def _cholesky(tracer: Tracer, a: Any, *, upper: bool = False) -> Any:
    if 0 in (a := matrices(tracer, a)).sizes:
        return a
    factor = tracer.array(tracer(stablehlo.Cholesky(a.value, not upper)))
    tracer.require((factor == factor).value, "the matrix is not positive definite")
    return factor


@translates(np.linalg.qr)
def _qr(tracer: Tracer, a: Any, mode: str = "reduced") -> Any:
    if mode not in ("reduced", "complete", "r"):
        raise Error(
            f"np.linalg.qr cannot be traced with mode={mode!r}", remedy='use "reduced", "complete" or "r"'
        )
    a = matrices(tracer, a, square=False)
    *batch, rows, columns = a.sizes
    steps = minimum(rows, columns)
    packed, scales = _call(tracer, "Qr", [a], (a.sizes, a.dtype), ((*batch, steps), a.dtype))
    inner = rows if mode == "complete" else steps
    r = np.triu(tracer.array(piece(tracer, packed.value, len(batch), 0, inner)))
    if mode == "r":
        return r
    normals = tracer.array(
        padding.pad(tracer, packed.value, [(0, 0)] * (a.ndim - 1) + [(0, inner - columns)])
    )
    if steps == 0:
        return _QRResult(_identity_like(tracer, normals) if inner == rows else normals, r)
    (q,) = _call(
        tracer, "ProductOfElementaryHouseholderReflectors", [normals, scales], (normals.sizes, a.dtype)
    )
    return _QRResult(q, r)


@translates(np.linalg.matrix_power)
def _matrix_power(tracer: Tracer, a: Any, n: int) -> Any:
    """By repeated squaring."""
    np.linalg.matrix_power(np.zeros((0,) * a.ndim), min(operator.index(n), 0))
    tracer.same_size(a.sizes[-2], a.sizes[-1], "the numbers of rows and columns of this matrix")
    if n == 0:
        return _identity_like(tracer, a)
    power = a = _inv(tracer, a) if n < 0 else a
    for bit in f"{abs(n):b}"[1:]:
        power = power @ power @ a if bit == "1" else power @ power
    return power


@translates(np.linalg.multi_dot)
def _multi_dot(tracer: Tracer, arrays: Any) -> Any:
    """In the order that takes the fewest multiplications, if a dynamic axis is taken to be long."""
    arrays = [tracer.array(each) for each in arrays]
    np.linalg.multi_dot([np.ones((1,) * each.ndim) for each in arrays])
    if len(arrays) == 2:
        return np.dot(*arrays)
    ends = [each.sizes[0] if each.ndim > 1 else 1 for each in arrays] + [(*arrays[-1].sizes, 1)[1]]
    sizes = [size if isinstance(size, int) else _LONG for size in ends]

    @functools.cache
    def cheapest(start: int, stop: int) -> tuple[int, int]:
        """The cost of a run of the arrays, and where to cut it."""
        costs = (
            (cheapest(start, cut)[0] + cheapest(cut, stop)[0] + sizes[start] * sizes[cut] * sizes[stop], cut)
            for cut in range(start + 1, stop)
        )
        return min(costs, default=(0, start))

    def product(start: int, stop: int) -> Any:
        cut = cheapest(start, stop)[1]
        return arrays[start] if cut == start else product(start, cut) @ product(cut, stop)

    return product(0, len(arrays))


# The array API's names for what NumPy also has elsewhere.
translates(np.linalg.matmul)(lambda tracer, x1, x2: np.matmul(x1, x2))
translates(np.linalg.matrix_transpose)(lambda tracer, x: x.mT)
translates(np.linalg.vecdot)(
    lambda tracer, x1, x2, *, axis=-1: np.vecdot(np.moveaxis(x1, axis, -1), np.moveaxis(x2, axis, -1))
)
translates(np.linalg.cross)(lambda tracer, x1, x2, *, axis=-1: np.cross(x1, x2, axis=axis))
translates(np.linalg.outer)(lambda tracer, x1, x2: np.einsum("i,j", x1, x2))
translates(np.linalg.tensordot)(lambda tracer, x1, x2, *, axes=2: np.tensordot(x1, x2, axes))
translates(np.linalg.diagonal)(lambda tracer, x, *, offset=0: x.diagonal(offset, -2, -1))
translates(np.linalg.trace)(lambda tracer, x, *, offset=0, dtype=None: x.trace(offset, -2, -1, dtype))

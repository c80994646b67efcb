"""Products of vectors, matrices and tensors."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from irexplorer.dialects import stablehlo
from irexplorer.errors import Error
from irexplorer.frontends.compound import products
from irexplorer.frontends.numpy.array import Tracer
from irexplorer.frontends.numpy.shapes import promoted, with_rank
from irexplorer.frontends.numpy.table import translates
from irexplorer.ir import Value


@translates(np.matmul)
def _matmul(tracer: Tracer, a: Any, b: Any) -> Value:
    return products.matmul(tracer, a.value, b.value)


@translates(np.vecdot)
def _vecdot(tracer: Tracer, a: Any, b: Any) -> Any:
    return (a.conj()[..., None, :] @ b[..., None])[..., 0, 0]


if hasattr(np, "matvec"):  # Since NumPy 2.2.
    translates(np.matvec)(lambda tracer, a, b: (a[..., :, :] @ b[..., :, None])[..., 0])
    translates(np.vecmat)(lambda tracer, a, b: (a.conj()[..., None, :] @ b[..., :, :])[..., 0, :])


@translates(np.dot)
def _dot(tracer: Tracer, a: Any, b: Any) -> Value:
    lhs, rhs = promoted(tracer, [a, b])
    if not (lhs.type.rank and rhs.type.rank):
        return tracer.elementwise(stablehlo.Multiply, lhs, rhs)
    return tracer.dot(lhs, rhs, [(lhs.type.rank - 1, max(rhs.type.rank - 2, 0))])


@translates(np.vdot)
def _vdot(tracer: Tracer, a: Any, b: Any) -> Value:
    return _dot(tracer, tracer.array(a).ravel().conj(), tracer.array(b).ravel())


@translates(np.tensordot)
def _tensordot(tracer: Tracer, a: Any, b: Any, axes: Any = 2) -> Value:
    lhs, rhs = promoted(tracer, [a, b])
    left, right = axes if np.iterable(axes) else (range(-axes, 0), range(axes))
    left, right = normalize_axis_tuple(left, lhs.type.rank), normalize_axis_tuple(right, rhs.type.rank)
    if len(left) != len(right):
        raise Error("np.tensordot must sum over as many axes of one array as of the other")
    return tracer.dot(lhs, rhs, list(zip(left, right, strict=True)))


@translates(np.inner)
def _inner(tracer: Tracer, a: Any, b: Any) -> Value:
    a, b = tracer.array(a), tracer.array(b)
    return _tensordot(tracer, a, b, (-1, -1)) if a.ndim and b.ndim else _dot(tracer, a, b)


@translates(np.outer)
def _outer(tracer: Tracer, a: Any, b: Any) -> Any:
    return tracer.array(a).ravel()[:, None] * tracer.array(b).ravel()


@translates(np.kron)
def _kron(tracer: Tracer, a: Any, b: Any) -> Any:
    rank = max(np.ndim(a), np.ndim(b))
    a, b = with_rank(tracer, a, rank), with_rank(tracer, b, rank)
    blocks = np.expand_dims(a, tuple(range(1, 2 * rank, 2))) * np.expand_dims(b, tuple(range(0, 2 * rank, 2)))
    return blocks.reshape(list(map(operator.mul, a.shape, b.shape)))


@translates(np.cross)
def _cross(
    tracer: Tracer, a: Any, b: Any, axisa: int = -1, axisb: int = -1, axisc: int = -1, axis: int | None = None
) -> Any:
    axisa, axisb, axisc = (axisa, axisb, axisc) if axis is None else (axis,) * 3
    a, b = np.moveaxis(tracer.array(a), axisa, -1), np.moveaxis(tracer.array(b), axisb, -1)
    if a.sizes[-1] != 3 or b.sizes[-1] != 3:
        raise Error(
            "a cross product needs vectors of 3 elements", remedy="give those in a plane a third of 0"
        )
    parts = [a[..., i] * b[..., j] - a[..., j] * b[..., i] for i, j in [(1, 2), (2, 0), (0, 1)]]
    return np.stack(parts, axisc)


@translates(np.einsum)
def _einsum(tracer: Tracer, subscripts: Any, *operands: Any, optimize: object = False) -> Any:
    if not isinstance(subscripts, str):
        raise Error("np.einsum can be traced only with a string", remedy='write np.einsum("ij,jk->ik", a, b)')
    result = products.einsum(tracer, subscripts, promoted(tracer, operands))
    return tracer.view(operands[0], result) if len(operands) == 1 else result

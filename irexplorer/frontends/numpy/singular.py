"""Singular values, by the one-sided Jacobi method.

Rotating two columns of a matrix leaves its singular values as they are, and the right angle makes the two
orthogonal. Once all columns are orthogonal, their lengths are the singular values. Pairs meet as players do
in a round-robin tournament, so that each round rotates all the columns at once.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from irexplorer.errors import Error
from irexplorer.frontends.compound import control
from irexplorer.frontends.compound.axes import piece
from irexplorer.frontends.numpy.array import Tracer
from irexplorer.frontends.numpy.linalg import matrices
from irexplorer.frontends.numpy.table import translates
from irexplorer.frontends.sizes import at_most, minimum
from irexplorer.ir import Value

_MOST_TOURNAMENTS = 60
"""About ten are usual."""


@translates(np.linalg.svdvals)
def _singular_values(tracer: Tracer, x: Any) -> Any:
    x = matrices(tracer, x, square=False)
    *batch, rows, columns = x.sizes
    if 0 in x.sizes:
        return np.zeros_like(x.real, shape=(*batch, minimum(rows, columns)))
    tracer.require(np.isfinite(x).value, "a matrix with a NaN or an infinity has no singular values")
    vectors = x if at_most(rows, columns) else x.mT
    scale = abs(vectors).max((-2, -1), keepdims=True, initial=np.finfo(x.dtype).tiny)  # Squares may overflow.
    lengths = np.linalg.norm(_orthogonal(tracer, vectors / scale), axis=-1) * scale[..., 0]
    return piece(tracer, tracer.value(np.sort(lengths)[..., ::-1]), len(batch), 0, minimum(rows, columns))


def _orthogonal(tracer: Tracer, vectors: Any) -> Any:
    """Rotate the rows until a whole tournament finds nothing to do."""
    *batch, count, length = vectors.shape
    pairs = count // 2 + 1  # Rows of zeros make the number even, and at least two.
    vectors = np.pad(vectors, [(0, 0)] * len(batch) + [(0, 2 * pairs - count), (0, 0)])
    seats, rounds = tracer.places(pairs), 2 * pairs - 1
    # The first row keeps its seat, and the others move on by one. Seats i and `rounds - i` play each other.
    moves = np.concatenate([seats, rounds - seats])
    moves = np.where(moves == 0, 0, moves % rounds + 1)
    moves = np.where(moves < pairs, moves, pairs + rounds - moves).reshape(2, pairs)

    def goes_on(table: Value, calm: Value, played: Value) -> Value:
        is_open = (tracer.array(calm) < rounds) & (tracer.array(played) < _MOST_TOURNAMENTS * rounds)
        return tracer.value(is_open)

    def play(table: Value, calm: Value, played: Value) -> list[Value]:
        rotated, is_needed = _rotated(*np.moveaxis(tracer.array(table), -3, 0))
        calm = tracer.value(np.where(is_needed.any(), 0, tracer.array(calm) + 1))
        return [tracer.value(rotated[..., moves, :]), calm, tracer.value(tracer.array(played) + 1)]

    start = [vectors.reshape(*batch, 2, pairs, length).value, tracer.value(0), tracer.value(0)]
    return tracer.array(control.loop(tracer, start, goes_on, play)[0]).reshape(vectors.shape)


def _rotated(first: Any, second: Any) -> tuple[Any, Any]:
    """Each row of `first` made orthogonal to that of `second`, joined; and which pairs were not yet."""
    a, b = (np.vecdot(each, each).real[..., None] for each in (first, second))
    product, precision = np.vecdot(first, second)[..., None], np.finfo(first.dtype).eps
    overlap, gap = abs(product), (b - a) / 2
    is_needed = overlap > 4 * precision * np.sqrt(a * b) + precision**2
    second = second * np.where(is_needed, product.conj() / overlap, 1)
    tangent = np.where(is_needed, overlap / (gap + np.copysign(np.hypot(gap, overlap), gap)), 0)
    cosine = 1 / np.sqrt(1 + tangent * tangent)
    rotated = cosine * (first - tangent * second), cosine * (second + tangent * first)
    return np.concatenate(rotated, -2), is_needed


@translates(np.linalg.svd)
def _svd(tracer: Tracer, a: Any, full_matrices: bool = True, compute_uv: bool = True) -> Any:
    if compute_uv:
        raise Error("singular vectors cannot be traced", remedy="for the values alone, pass compute_uv=False")
    return _singular_values(tracer, a)

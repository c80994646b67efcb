"""Reductions over whole arrays, for combiners whose order does not matter.

Both functions take arrays of one rank that broadcast, and keep each reduced axis, with length 1.
Floats of 16 bits accumulate in f32 and are rounded once.
"""

import math
from collections.abc import Sequence

import numpy as np

from irexplorer.dialects.scalars import SCALARS
from irexplorer.interpreter.strided import Array


def fold(combiner: str, start: Array, terms: Array, axes: Sequence[int]) -> Array:
    """Combine `start` with the terms along `axes`, by halves, with the op of this name."""
    compute = SCALARS[combiner].compute
    kept = [1 if axis in axes else size for axis, size in enumerate(terms.shape)]
    rows = _widened(np.moveaxis(terms, axes, range(len(axes)))).reshape(-1, *kept)
    while len(rows) > 1:
        half = len(rows) // 2
        pairs = compute(rows[:half], rows[half : 2 * half]).astype(rows.dtype, copy=False)
        rows = np.concatenate([pairs, rows[2 * half :]]) if len(rows) % 2 else pairs
    total = compute(_widened(start), rows[0])
    return (total & 1 if start.dtype == bool else total).astype(start.dtype, copy=False)


def add_products(start: Array, lhs: Array, rhs: Array, axes: Sequence[int]) -> Array:
    """`start` plus the sum of `lhs * rhs` along `axes`, which both must span, as one batched matmul."""
    if all(lhs.shape[axis] == 1 for axis in axes):
        return (_widened(start) + _widened(lhs) * _widened(rhs)).astype(start.dtype, copy=False)
    shape = [
        1 if axis in axes else max(sizes) for axis, sizes in enumerate(zip(lhs.shape, rhs.shape, strict=True))
    ]
    free = [axis for axis in range(lhs.ndim) if axis not in axes]
    batch = [axis for axis in free if lhs.shape[axis] == rhs.shape[axis]]
    rows = [axis for axis in free if lhs.shape[axis] > rhs.shape[axis]]
    columns = [axis for axis in free if lhs.shape[axis] < rhs.shape[axis]]
    product = _matrices(lhs, batch, rows, [*axes, *columns]) @ _matrices(rhs, batch, [*axes, *rows], columns)
    order = [*batch, *rows, *columns, *axes]
    total = product.reshape([shape[axis] for axis in order]).transpose(np.argsort(order))
    return (_widened(start) + total).astype(start.dtype, copy=False)


def _matrices(array: Array, *groups: Sequence[int]) -> Array:
    sizes = [math.prod(array.shape[axis] for axis in group) for group in groups]
    return _widened(array).transpose([axis for group in groups for axis in group]).reshape(sizes)


def _widened(array: Array) -> Array:
    if array.dtype == bool:
        return -array.astype(np.int8)  # An i1 is 0 or -1, as in `dialects.scalars`.
    is_narrow_float = array.itemsize < 4 and array.dtype.kind not in "iu"
    return array.astype(np.float32) if is_narrow_float else array

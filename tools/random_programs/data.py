"""The numbers that go into a program.

Most floats are small and whole, since sums of those are exact in any order, and can be compared exactly.
"""

import math
from random import Random

import numpy as np

from tools.random_programs.program import COMPLEX, DTYPES, FLOATS, Shape

_AWKWARD = [0.0, 0.5, 0.3, 1.0, 1.5, 2.5, 7.25, 130.0, 300.0, 6e4, 3e9, 1e-3, 1e-6, math.inf]


def random_array(random: Random, shape: Shape, element: str) -> np.ndarray:
    numbers, dtype = np.random.default_rng(random.getrandbits(32)), DTYPES[element]
    if element == "i1":
        return np.asarray(numbers.random(shape) < random.choice([0.5, 0.5, 0.05, 0.95]))
    if element in COMPLEX:
        return np.asarray(numbers.integers(-4, 5, shape) + 1j * numbers.integers(-4, 5, shape), dtype)
    style = random.choices(["small", "any", "awkward"], [7, 1.5, 1.5])[0]
    small = np.asarray(numbers.integers(-4 * (dtype.kind != "u"), 6, shape)).astype(dtype)
    if style == "small":
        return small
    if style == "any" and element in FLOATS:
        return np.asarray(numbers.normal(size=shape)).astype(dtype)
    if style == "any":
        return np.asarray(numbers.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype))
    # In a large tensor they are few, or every sum would be NaN.
    share = random.choice([1, 4 / max(4, math.prod(shape))])
    return np.where(numbers.random(shape) < share, numbers.choice(_awkward(element), shape), small)


def _awkward(element: str) -> np.ndarray:
    dtype = DTYPES[element]
    if element in FLOATS:
        with np.errstate(over="ignore"):
            return np.array([*_AWKWARD, *(-each for each in _AWKWARD), math.nan]).astype(dtype)
    limits = np.iinfo(dtype)
    edges = [limits.min, limits.max, limits.max // 2 + 1, 0, 1, limits.bits - 1, limits.bits]
    return np.array(edges + [-1, -2] * (limits.min < 0), dtype)


def literal(array: np.ndarray) -> str:
    """The array as the inside of `dense<...>`."""
    if array.size == 0:
        return ""
    if array.dtype == bool:
        return str(array.tolist()).lower()
    if array.dtype.kind in "iu" and array.size < 16:
        return str(array.tolist())
    return f'"0x{array.tobytes().hex().upper()}"'

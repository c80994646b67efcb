"""Questions about the elements of an array, of whatever type."""

from __future__ import annotations

import math
import re
from typing import Any

import numpy as np

from irexplorer.interpreter.memory import POISON
from irexplorer.interpreter.strided import Array


def is_inexact(array: Array) -> bool:
    """Types that NumPy itself lacks, such as bfloat16, have the kind V."""
    return array.dtype.kind in "fcV"


def as_real(array: Array) -> Array:
    """The elements as numbers that NumPy can order quickly. A complex one counts by its magnitude."""
    if array.dtype.kind == "c":
        # Widened, so that a finite number has a finite magnitude. `abs` alone would make inf of (inf, NaN).
        return np.where(np.isnan(array), np.nan, np.abs(array.astype(np.complex128)))
    return array.astype(np.float32) if is_inexact(array) and array.itemsize < 4 else array


def unwritten(array: Array) -> Array:
    """Where the interpreter's filling of fresh memory still stands: a NaN that no arithmetic starts."""
    if not is_inexact(array):
        return np.zeros(array.shape, bool)
    part = array.real if array.dtype.kind == "c" else array
    return part.view(f"u{part.itemsize}") == int.from_bytes(bytes([POISON] * part.itemsize))


def nans(array: Array) -> Array:
    found = np.isnan(array)
    return found & ~unwritten(array) if found.any() else found


def spelled(number: Any, digits: int = 6) -> str:
    """One element, for a reader."""
    element = np.asarray(number)
    if unwritten(element):
        return "unwritten"
    if element.dtype.kind == "c":
        imaginary = spelled(element.imag, digits)
        return f"{spelled(element.real, digits)}{'' if imaginary[0] == '-' else '+'}{imaginary}j"
    if not is_inexact(element):
        return str(element).lower()
    if np.isnan(element):
        return "NaN"
    # Rounding first makes 1730 of 1.73e+03.
    rounded = float(f"{float(element):.{digits}g}")
    text = f"{rounded:.{max(digits, 5)}g}" if math.isfinite(rounded) else f"{float(element):.{digits}g}"
    return re.sub(r"e\+?(-?)0*", r"e\1", text)


def spelled_shape(shape: tuple[int | None, ...]) -> str:
    return "×".join("?" if size is None else str(size) for size in shape) or "scalar"

"""What is kept of a value: a few numbers, however large it is and however often it is computed."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from irexplorer.interpreter.strided import Array
from irexplorer.trace.values.elements import as_real, is_inexact, spelled, spelled_shape, unwritten


@dataclass(repr=False)
class Summary:
    """A value over a whole run. `low`, `high` and `mean` are of its finite elements, or None if it has none.

    Complex elements count by their magnitude. A size that differs from trip to trip is None.
    """

    shape: tuple[int | None, ...]
    """As at run time. A size that differs between trips is None."""
    dtype: np.dtype[Any]
    """The NumPy type of its elements."""
    low: float | None = None
    """The least finite element. Complex numbers count by their magnitude, and booleans as 0 and 1."""
    high: float | None = None
    """The greatest finite element."""
    mean: float | None = None
    """The mean of the finite elements."""
    nans: int = 0
    """How many elements are NaN."""
    infinities: int = 0
    """How many elements are infinite."""
    unwritten: int = 0
    """How many floats nothing had been stored in, as in the result of `tensor.empty`."""
    trips: int = 0
    """How often it was computed. The workgroups or threads that run together make one trip."""
    _finite: int = 0
    _negative_infinities: int = 0
    _has_lanes: bool = False
    _first_trip_with_nan: int | None = None

    def __repr__(self) -> str:
        trips = f", over {self.trips:,} trips" if self.trips > 1 else ""
        facts = filter(None, [range_of(self), *oddities_of(self)])
        return f"{spelled_shape(self.shape)} {self.dtype}: {', '.join(facts)}{trips}"


def summary_of(array: Array, has_lanes: bool = False) -> Summary:
    summary = Summary(array.shape[has_lanes:], array.dtype)
    add_trip(summary, array, has_lanes)
    return summary


def add_trip(summary: Summary, array: Array, has_lanes: bool) -> None:
    """Count in what the value holds this time. With lanes, the array has a first axis for them."""
    if (shape := array.shape[has_lanes:]) != summary.shape:
        pairs = zip(shape, summary.shape, strict=False)
        summary.shape = tuple(size if size == known else None for size, known in pairs)
    summary._has_lanes |= has_lanes
    if array.size:
        # A broadcast is read once, and counted many times.
        distinct = array[*(slice(None if stride else 1) for stride in array.strides), ...]
        with np.errstate(all="ignore"):
            _add_elements(summary, distinct, copies=array.size // distinct.size)
    if summary.nans and summary._first_trip_with_nan is None:
        summary._first_trip_with_nan = summary.trips
    summary.trips += 1


def _add_elements(summary: Summary, array: Array, copies: int) -> None:
    numbers = as_real(array)
    low, high = numbers.min().item(), numbers.max().item()
    if not (math.isfinite(low) and math.isfinite(high)):
        blank = int(np.count_nonzero(unwritten(array)))
        summary.unwritten += copies * blank
        summary.nans += copies * (int(np.count_nonzero(np.isnan(numbers))) - blank)
        summary.infinities += copies * int(np.count_nonzero(np.isinf(numbers)))
        summary._negative_infinities += copies * int(np.count_nonzero(numbers == -np.inf))
        numbers = numbers[np.isfinite(numbers)]
        if not numbers.size:
            return
        low, high = numbers.min().item(), numbers.max().item()
    mean = float(numbers.sum(dtype=None if is_inexact(numbers) else np.float64)) / numbers.size
    if not math.isfinite(mean):  # The sum overflowed.
        mean = float((numbers / numbers.size).sum(dtype=np.float64))
    summary._finite += copies * numbers.size
    share = copies * numbers.size / summary._finite
    summary.mean = (summary.mean or 0.0) * (1 - share) + mean * share
    summary.low = low if summary.low is None else min(low, summary.low)
    summary.high = high if summary.high is None else max(high, summary.high)


def range_of(summary: Summary, digits: int = 3) -> str:
    """`-1.5 … 2`; or nothing, if there are elements and none is finite."""
    if summary.mean is None:
        return "" if oddities_of(summary) else "empty"
    low, high = spelled(summary.low, digits), spelled(summary.high, digits)
    if summary.dtype.kind == "b" and low != high:
        return f"{min(max(summary.mean, 0.01), 0.99):.0%} true"
    return ("|z| " if summary.dtype.kind == "c" else "") + (low if low == high else f"{low} … {high}")


def oddities_of(summary: Summary) -> list[str]:
    """The counts of the elements that are not finite, as in `3 NaN`."""
    counts = {
        "NaN": summary.nans,
        "inf": summary.infinities - summary._negative_infinities,
        "-inf": summary._negative_infinities,
        "unwritten": summary.unwritten,
    }
    return [f"{count:,} {name}" for name, count in counts.items() if count]

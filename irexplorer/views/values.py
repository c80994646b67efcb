"""A tensor in a few words and two small pictures. `extension/src/protocol/values.ts` has the same types."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Final

import numpy as np

from irexplorer.interpreter.strided import Array
from irexplorer.trace.values import Summary
from irexplorer.trace.values.elements import as_real, nans, spelled, spelled_shape, unwritten
from irexplorer.trace.values.summary import oddities_of, range_of

_BINS: Final = 32
_MOST_CELLS: Final = 64
"""Along each side of a heat map."""

Slice = Sequence[int | None]
"""An index for each axis, but None for the one or two that are shown."""


@dataclass(frozen=True)
class ValueLabel:
    """What a node says of its values."""

    range: str
    flag: str
    """"NaN", "inf", "-inf" or nothing."""
    hint: str


@dataclass(frozen=True)
class Histogram:
    counts: list[int]
    low: str
    high: str


@dataclass(frozen=True)
class HeatMap:
    shape: list[int]
    slice: list[int | None]
    rows: list[str]
    """The indices that each row of cells covers."""
    columns: list[str]
    words: list[str]
    """For each cell, row by row: the mean of its elements, or "NaN", "inf", "-inf" or "unwritten"."""
    shades: list[float | None]
    """For each cell: from -1 to 1, or None if it is not finite."""
    scale: tuple[str, str]
    """The least and the greatest of the cells."""


def label_of(summaries: Sequence[Summary]) -> ValueLabel:
    ranges = [range_of(each) or ("" if _flag(each) else "unwritten") for each in summaries]
    shown = "; ".join(filter(None, ranges[:2])) + (f"; +{len(ranges) - 2}" if len(ranges) > 2 else "")
    flags = set(map(_flag, summaries))
    flag = next((each for each in ("NaN", "inf", "-inf") if each in flags), "")
    return ValueLabel(shown, flag, "\n".join(map(repr, summaries[:8])))


def _flag(summary: Summary) -> str:
    if summary.nans:
        return "NaN"
    return "inf" if summary.infinities > summary._negative_infinities else "-inf" * bool(summary.infinities)


def facts_of(summary: Summary) -> list[tuple[str, str]]:
    facts = [("Shape", f"{spelled_shape(summary.shape)} {summary.dtype}")]
    facts.append(("Range", range_of(summary, digits=5) or "nothing finite"))
    if summary.mean is not None and summary.dtype.kind != "b":
        facts.append(("Mean", ("|z| " if summary.dtype.kind == "c" else "") + spelled(summary.mean, 5)))
    if summary.dtype.kind not in "biu":
        facts.append(("Not finite", ", ".join(oddities_of(summary)) or "none"))
    return facts


def histogram_of(array: Array) -> Histogram | None:
    """Of the finite elements, unless they are all alike. Few integers get a bar each."""
    numbers = as_real(array)
    numbers = numbers[np.isfinite(numbers)]
    if not numbers.size or (low := numbers.min()) == (high := numbers.max()):
        return None
    bins = _BINS if numbers.dtype.kind == "f" else min(_BINS, int(high) - int(low) + 1)
    # Scaled first, since the distance between two finite floats may overflow.
    scaled = numbers.astype(np.float64) / max(abs(float(low)), abs(float(high)))
    shares = (scaled - scaled.min()) / (np.ptp(scaled) or 1)
    counts = np.bincount(np.minimum(shares * bins, bins - 1).astype(np.intp), minlength=bins)
    return Histogram(counts.tolist(), spelled(low, 3), spelled(high, 3))


def heat_map_of(array: Array, wanted: Slice | None = None) -> HeatMap | None:
    """A cell may cover many elements. It then shows their mean, unless one of them is not finite."""
    if array.size < 2:
        return None
    slice_ = list(wanted) if wanted and _fits(wanted, array.shape) else _opening_slice(array)
    plane = np.atleast_2d(array[*(slice(None) if at is None else at for at in slice_)])
    starts = [np.arange(0, size, math.ceil(size / _MOST_CELLS)) for size in plane.shape]

    def sums(elements: Array) -> Array:
        return np.add.reduceat(np.add.reduceat(elements, starts[0], 0, np.float64), starts[1], 1).ravel()

    numbers = as_real(plane).astype(np.float64)
    finite = np.isfinite(numbers)
    largest = np.abs(numbers[finite]).max(initial=0) or 1
    means = sums(np.where(finite, numbers, 0) / largest) / np.maximum(sums(finite), 1) * largest
    is_exact = means.size == plane.size
    words = [spelled(each, 6 if is_exact else 4) for each in (plane.ravel() if is_exact else means)]
    is_plain = np.ones(means.size, bool)
    # The last wins.
    oddities = {"-inf": numbers == -np.inf, "unwritten": unwritten(plane), "inf": numbers == np.inf}
    for word, found in {**oddities, "NaN": nans(plane)}.items():
        for cell in np.flatnonzero(sums(found)):
            words[cell], is_plain[cell] = word, False
    plain = means[is_plain] if is_plain.any() else np.zeros(1)
    # By the square root, so that one outlier does not leave the rest blank.
    means[~is_plain] = 0
    shades = np.round(np.sign(means) * np.sqrt(np.abs(means) / (np.abs(plain).max() or 1)), 3).tolist()
    rows, columns = map(_spans, starts, plane.shape)
    return HeatMap(
        list(array.shape),
        slice_,
        rows,
        columns,
        words,
        [shade if keep else None for shade, keep in zip(shades, is_plain, strict=True)],
        (spelled(plain.min(), 3), spelled(plain.max(), 3)),
    )


def _fits(slice_: Slice, shape: Sequence[int]) -> bool:
    if len(slice_) != len(shape) or slice_.count(None) != min(2, len(shape)):
        return False
    return all(at is None or 0 <= at < size for at, size in zip(slice_, shape, strict=True))


def _opening_slice(array: Array) -> list[int | None]:
    """The last two axes that are longer than 1, through the first NaN, or else the first infinity."""
    shown = sorted(range(array.ndim), key=lambda axis: array.shape[axis] > 1)[-2:]
    found = nans(array)
    through = np.unravel_index(np.argmax(found if found.any() else np.isinf(array)), array.shape)
    return [None if axis in shown else int(at) for axis, at in enumerate(through)]


def _spans(starts: Array, size: int) -> list[str]:
    bounds = zip(starts, [*starts[1:], size], strict=True)
    return [str(start) if stop == start + 1 else f"{start}:{stop}" for start, stop in bounds]

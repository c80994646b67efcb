"""Sliding windows."""

from collections.abc import Iterator, Sequence

import numpy as np

from irexplorer.dialects.stablehlo import WindowAxis
from irexplorer.interpreter.stablehlo.operands import Array
from irexplorer.interpreter.stablehlo.shapes import padded


def positions(x: Array, window: Sequence[WindowAxis]) -> tuple[int, ...]:
    """How often the window fits along each of the leading axes of `x`."""
    return tuple(map(WindowAxis.positions, window, x.shape))


def slide(x: Array, padding: Array, window: Sequence[WindowAxis]) -> Iterator[tuple[tuple[int, ...], Array]]:
    """For each place within the window, in order: that place, and what lies there at every position."""
    counts = positions(x, window)
    x = padded(x, padding, [(axis.low, axis.high, axis.spacing - 1) for axis in window])
    for place in np.ndindex(*(axis.size for axis in window)):
        moving = tuple(
            slice(i * axis.dilation, None, axis.stride) for i, axis in zip(place, window, strict=True)
        )
        yield place, np.asarray(x[moving][tuple(map(slice, counts))])

"""Reading an image at coordinates that are data, as `grid_sample` does in PyTorch and ONNX."""

from __future__ import annotations

import itertools
import math

import numpy as np

from irexplorer import ir
from irexplorer.dialects.stablehlo import other_axes
from irexplorer.errors import Error
from irexplorer.frontends.builder import FunctionBuilder
from irexplorer.frontends.compound.formulas import Formula, Table, along, clamped, value_of, widened
from irexplorer.frontends.compound.resizing import as_floats, check_choice, rounded_to, weight_at
from irexplorer.ir import Value

_OFFSETS = {"nearest": (), "linear": (0, 1), "cubic": (-1, 0, 1, 2)}


def grid_sample(
    build: FunctionBuilder,
    x: Value,
    grid: Value,
    *,
    mode: str = "linear",
    padding: str = "zeros",
    align_corners: bool = False,
) -> Value:
    """`x` is `[batch, channels, *space]`. The grid is `[batch, *result's space, axes]`.

    Its coordinates run from -1 to 1, and the last spatial axis comes first.
    """
    check_choice("mode", mode, _OFFSETS)
    check_choice("padding", padding, ("zeros", "border", "reflection"))
    if grid.type.rank != x.type.rank:
        raise Error(f"a grid of shape {build.shape(grid)} cannot sample a tensor of shape {build.shape(x)}")
    element, grid, last = x.type.element, widened(build, grid), grid.type.rank - 1
    x = x if mode == "nearest" else as_floats(build, x)
    build.same_size(build.shape(grid)[last], last - 1, "the numbers of coordinates and of spatial axes")
    build.same_size(build.shape(grid)[0], build.shape(x)[0], "the batch sizes of an input and its grid")
    neighbours = []
    for column, length in zip(reversed(range(last - 1)), build.shape(x)[2:], strict=True):
        coordinate = build.squeeze(build.slice_axis(grid, last, column, column + 1), [last])
        size = length if isinstance(length, int) else Formula(build, build.scalar(length, grid))
        neighbours.append(_neighbours(Formula(build, coordinate), size, mode, padding, align_corners))
    terms = [_term(build, x, corner) for corner in itertools.product(*neighbours)]
    return rounded_to(build, build.transpose(build.add_up(*terms), [0, last, *range(1, last)]), element)


def _neighbours(
    coordinate: Table, length: Table, mode: str, padding: str, align_corners: bool
) -> list[tuple[Table, Table, Table]]:
    """Along one axis: each place that is read, its weight, and whether it counts, where not all do."""
    low, width = (0, length - 1) if align_corners else (-0.5, length)

    def padded(place: Table) -> Table:
        if padding == "reflection":
            period = 2 * np.maximum(width, 1)
            within = np.fmod(abs(place - low), period)
            place = np.minimum(within, period - within) + low
        return place if padding == "zeros" else clamped(place, 0, length - 1)

    centre = (coordinate + 1) * (width / 2) + low
    if mode == "cubic":
        places = [np.floor(centre) + offset for offset in _OFFSETS[mode]]
        taps = [(padded(place), weight_at(abs(place - centre), mode, -0.75)) for place in places]
    elif mode == "linear":
        below = np.floor(centre := padded(centre))
        taps = [(below, below + 1 - centre), (below + 1, centre - below)]
    else:
        taps = [(np.rint(padded(centre)), 1)]
    if padding != "zeros":
        return [(place, weight, None) for place, weight in taps]
    return [(place, weight, (place >= 0) & (place <= length - 1)) for place, weight in taps]


def _term(build: FunctionBuilder, x: Value, corner: tuple[tuple[Table, Table, Table], ...]) -> Value:
    """What one neighbour adds, with the channels last. A gather keeps its indices within bounds."""
    places, weights, tests = zip(*corner, strict=True)
    indices = {axis: value_of(build, place, ir.i32) for axis, place in enumerate(places, 2)}
    term = build.gather(x, {0: build.iota(build.shape(indices[2]), 0, ir.i32), **indices}, 0)
    grid_axes = other_axes(term.type.rank - 1)
    if isinstance(weight := math.prod(weights), Formula):
        term = build.multiply(term, along(build, weight.value, term, grid_axes))
    for test in tests:
        if test is not None:
            term = build.select(build.broadcast(test.value, build.shape(term), grid_axes), term, 0)
    return term

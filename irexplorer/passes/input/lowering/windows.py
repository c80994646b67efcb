"""Sliding windows, for convolution and pooling: pad first, and then a window is only an indexing map."""

from collections.abc import Mapping

from irexplorer.dialects.interfaces import Index
from irexplorer.dialects.stablehlo import WindowAxis
from irexplorer.ir import AffineExpr, Builder, Value
from irexplorer.ir.affine import dim
from irexplorer.passes.input.lowering.indices import IndexMath
from irexplorer.passes.input.lowering.slices import pad, spread_size


def pad_for_window(build: Builder, source: Value, scalar: Value, window: Mapping[int, WindowAxis]) -> Value:
    """Give the input its edges and its spacing. `window` has the axes along which it slides."""
    edges = [(0, 0, 0)] * source.type.rank
    for axis, each in window.items():
        edges[axis] = each.low, each.high, each.spacing - 1
    return pad(build, source, scalar, *zip(*edges, strict=True)) if edges else source


def count_positions(math: IndexMath, window: WindowAxis, size: Index, padded_length: Index) -> Index:
    """How often a window of this size fits."""
    slack = math.subtract(padded_length, spread_size(math, size, window.dilation - 1))
    return math.divide(math.at_least(math.add(slack, window.stride), 0), window.stride)


def window_index(window: WindowAxis, position_loop: int, element_loop: int) -> AffineExpr:
    """Where in the padded input the loop over positions and the loop over the window point."""
    return dim(position_loop) * window.stride + dim(element_loop) * window.dilation

"""The sliding window that convolutions and pooling ops have in common."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from irexplorer.dialects.stablehlo.base import TensorOp, check_length
from irexplorer.dialects.stablehlo.slices import padded_size
from irexplorer.ir import DYNAMIC, Attr, DenseElements, IntegerType


class WindowAxis(NamedTuple):
    """How a window moves along one axis. `spacing` spreads out the input, and `dilation` the window."""

    size: int
    stride: int
    dilation: int
    low: int
    high: int
    spacing: int

    def positions(self, length: int) -> int:
        """The number of places at which the window fits an input of this length."""
        if DYNAMIC in (length, self.size):
            return DYNAMIC
        padded = padded_size(length, self.low, self.high, self.spacing - 1)
        reach = padded_size(self.size, 0, 0, self.dilation - 1)
        return 0 if padded <= 0 or reach > padded else (padded - reach) // self.stride + 1


class Windowed(TensorOp):
    """An op that slides a window over its first operand. A list that is left out holds all ones."""

    window_strides: Attr[tuple[int, ...] | None]
    padding: Attr[DenseElements | None]

    @property
    def window(self) -> list[WindowAxis]:
        raise NotImplementedError

    def window_of(
        self, sizes: Sequence[int], dilations: Sequence[int] | None, spacings: Sequence[int] | None
    ) -> list[WindowAxis]:
        ones = [1] * len(sizes)
        lows, highs = self.padding.array.T.tolist() if self.padding else [[0] * len(sizes)] * 2
        strides = self.window_strides or ones
        return list(map(WindowAxis, sizes, strides, dilations or ones, lows, highs, spacings or ones))

    def check_window(self, rank: int, *lists: str) -> None:
        """Check the strides, the padding, and the op's other lists of positive numbers."""
        for field in ("window_strides", *lists):
            if (numbers := getattr(self, field)) is not None:
                check_length(self, field, rank, "axis of the window")
                if min(numbers, default=1) < 1:
                    raise self.error(f"{field} of {self.name} must be positive, not {list(numbers)}")
        edges = self.padding and self.padding.type
        if edges and (edges.shape != (rank, 2) or not isinstance(edges.element, IntegerType)):
            raise self.error(
                f"the padding of {self.name} must be a tensor<{rank}x2xi64>, not {edges}",
                remedy="give a pair [before, after] for each axis of the window",
            )

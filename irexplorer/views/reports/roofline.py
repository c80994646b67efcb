"""Draw kernels under a device's roof, as SVG or as text. Both axes are logarithmic.

The roof slopes where memory is the limit, and is flat where arithmetic is. A kernel's place across is fixed
by what it computes; a better schedule moves it up.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Final, NamedTuple

from irexplorer.trace.performance.benchmark import Roof
from irexplorer.trace.performance.profile import Total
from irexplorer.trace.performance.units import figure

NUMBERED: Final = 9
"""So many of the slowest kernels carry their numbers in the table."""

_WIDTH, _HEIGHT = 620, 290
_LEFT, _RIGHT, _TOP, _BOTTOM = 62, 600, 12, 246
_COLUMNS, _ROWS = 64, 12
# An image cannot see the page's theme, so each colour reads on white and on black.
_GREY, _BLUE, _ORANGE = "#7b828c", "#2f7df6", "#d9730d"


class Point(NamedTuple):
    label: str
    intensity: float
    rate: float
    share_of_time: float


@dataclass(frozen=True)
class Axis:
    """From one power of ten to another."""

    low: float
    high: float

    @staticmethod
    def around(values: Sequence[float], margin: float) -> Axis:
        return Axis(math.log10(min(values)) - margin, math.log10(max(values)) + margin)

    def place(self, value: float, start: float, end: float) -> float:
        return start + (end - start) * (math.log10(value) - self.low) / (self.high - self.low)

    def value(self, fraction: float) -> float:
        return math.pow(10, self.low + fraction * (self.high - self.low))

    def ticks(self) -> list[float]:
        powers = range(math.ceil(self.low), math.floor(self.high) + 1)
        return [10.0**power for power in powers[:: len(powers) // 7 + 1]]


class Roofline:
    """A chart. Kernels that do no arithmetic, or an unknown amount, have no place in it."""

    def __init__(self, roof: Roof, kernels: Sequence[Total]) -> None:
        self.roof, total = roof, sum(kernel.seconds for kernel in kernels)
        self.points = [
            Point(str(number) * (number <= NUMBERED), each.flops / each.bytes, rate, each.seconds / total)
            for number, each in enumerate(kernels, 1)
            if each.flops and each.bytes and (rate := each.gigaflops_per_second)
        ][::-1]  # so that the slowest are drawn last, on top
        intensities = [roof.ridge / 10, roof.ridge * 10, *(point.intensity for point in self.points)]
        self.across = Axis.around(intensities, margin=0.3)
        heights = [*map(roof.height, intensities), *(point.rate for point in self.points)]
        self.up = Axis.around(heights, margin=0.3)

    def text(self) -> str:
        cells = [[" "] * _COLUMNS for _ in range(_ROWS)]

        def row_of(rate: float) -> int:
            return round(self.up.place(rate, _ROWS - 1, 0))

        def column_of(intensity: float) -> int:
            return round(self.across.place(intensity, 0, _COLUMNS - 1))

        for column in range(_COLUMNS):
            intensity = self.across.value(column / (_COLUMNS - 1))
            cells[row_of(self.roof.height(intensity))][column] = "." if intensity < self.roof.ridge else "-"
        for point in self.points:
            cells[row_of(point.rate)][column_of(point.intensity)] = point.label or "o"
        names = {row_of(rate): _tick(rate) for rate in [*self.up.ticks(), self.roof.gigaflops_per_second]}
        rows = [f"{names.get(number, ''):>9} |{''.join(row)}".rstrip() for number, row in enumerate(cells)]
        ruler = ""
        for tick in self.across.ticks():
            ruler = f"{ruler} ".ljust(11 + column_of(tick)) + _tick(tick)
        return "\n".join(["  GFLOP/s", *rows, " " * 10 + "+" + "-" * _COLUMNS, f"{ruler}  FLOP/byte"])

    def svg(self) -> str:
        return (
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{_WIDTH}" height="{_HEIGHT}" '
            f'viewBox="0 0 {_WIDTH} {_HEIGHT}" font-family="system-ui, sans-serif" font-size="12" '
            f'text-anchor="middle" fill="{_GREY}">'
            f"{''.join([*self._grid(), *self._roof(), *map(self._dot, self.points)])}</svg>"
        )

    def _at(self, intensity: float, rate: float) -> tuple[float, float]:
        x, y = self.across.place(intensity, _LEFT, _RIGHT), self.up.place(rate, _BOTTOM, _TOP)
        return round(x, 1), round(y, 1)

    def _grid(self) -> Iterator[str]:
        path = f"M{_LEFT} {_TOP}V{_BOTTOM}H{_RIGHT}"
        for tick in self.across.ticks():
            x = self._at(tick, 1)[0]
            path += f"M{x} {_TOP}V{_BOTTOM}"
            yield f'<text x="{x}" y="{_BOTTOM + 16}">{_tick(tick)}</text>'
        for tick in self.up.ticks():
            y = self._at(1, tick)[1]
            path += f"M{_LEFT} {y}H{_RIGHT}"
            yield f'<text x="{_LEFT - 6}" y="{y}" dy="4" text-anchor="end">{_tick(tick)}</text>'
        yield f'<path d="{path}" fill="none" stroke="{_GREY}" stroke-opacity="0.3"/>'
        yield f'<text x="{(_LEFT + _RIGHT) / 2}" y="{_HEIGHT - 8}">FLOPs for each byte</text>'
        yield f'<text transform="translate(13 {(_TOP + _BOTTOM) / 2}) rotate(-90)">GFLOP/s</text>'

    def _roof(self) -> Iterator[str]:
        roof = self.roof
        corners = self.across.value(0), roof.ridge, self.across.value(1)
        (x0, y0), (x1, y1), (x2, y2) = (self._at(each, roof.height(each)) for each in corners)
        line = f"M{x0} {y0}L{x1} {y1}L{x2} {y2}"
        yield f'<path d="{line}V{_BOTTOM}H{_LEFT}Z" fill="{_ORANGE}" fill-opacity="0.07"/>'
        yield f'<path d="{line}" fill="none" stroke="{_ORANGE}" stroke-width="2"/>'
        slope = round(math.degrees(math.atan2(y1 - y0, x1 - x0)), 1)
        for x, y, angle, text in [
            ((x0 + 3 * x1) / 4, (y0 + 3 * y1) / 4, slope, f"{figure(roof.gigabytes_per_second)} GB/s"),
            (x1 + 52, y1, 0, f"{figure(roof.gigaflops_per_second)} GFLOP/s"),
        ]:
            move = f"translate({x:.1f} {y:.1f}) rotate({angle})"
            yield f'<text transform="{move}" y="-9" fill="{_ORANGE}">{text}</text>'

    def _dot(self, point: Point) -> str:
        """The more of the time a kernel takes, the larger it is."""
        x, y = self._at(point.intensity, point.rate)
        radius = (7 if point.label else 3) + 4 * math.sqrt(point.share_of_time)
        return (
            f'<circle cx="{x}" cy="{y}" r="{radius:.1f}" fill="{_BLUE}" stroke="#fff" stroke-opacity="0.7"/>'
            f'<text x="{x}" y="{y}" dy="4" font-size="11" font-weight="600" fill="#fff">{point.label}</text>'
        )


def _tick(value: float) -> str:
    return figure(value) if value >= 1e-4 else f"{value:.0e}"

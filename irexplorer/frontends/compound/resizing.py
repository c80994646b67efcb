"""Resizing along any axes, one at a time, by the rules of ONNX's `Resize`, which include PyTorch's.

Each place of the result has a coordinate in the input. It takes the nearest element there, or a weighted sum
of those around it: a gather, a product and a sum. The places and the weights depend only on the sizes.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from irexplorer import ir
from irexplorer.dialects import stablehlo
from irexplorer.dialects.stablehlo import Kind
from irexplorer.errors import Error
from irexplorer.frontends.builder import FunctionBuilder
from irexplorer.frontends.compound.activations import clip
from irexplorer.frontends.compound.formulas import Table, Tables, along, clamped, value_of, widened
from irexplorer.frontends.compound.padding import repeat
from irexplorer.frontends.sizes import Size, Symbolic
from irexplorer.ir import Value

_RADII = {"nearest": 0, "linear": 1, "cubic": 2}
_ROUNDINGS: dict[str, Callable[[Table], Table]] = {
    "round_prefer_floor": lambda x: np.ceil(x - 0.5),
    "round_prefer_ceil": lambda x: np.floor(x + 0.5),
    "floor": np.floor,
    "ceil": np.ceil,
}
_CENTRED = ("half_pixel", "half_pixel_symmetric", "pytorch_half_pixel")
_COORDINATES = (*_CENTRED, "align_corners", "asymmetric", "tf_crop_and_resize")


@dataclass(frozen=True)
class _Axis:
    """`scale` is the factor that was asked for, if any. The ratio of the rounded lengths may differ."""

    before: Size
    after: Size
    scale: float | None
    crop: tuple[float, float]

    def coordinates(self, tables: Tables, rule: str, place: Table) -> Table:
        before, after = tables.number(self.before), tables.number(self.after)
        unrounded = after if self.scale is None else before * self.scale
        is_single = after <= 1

        def shrunk(x: Table) -> Table:  # The product comes first, so that a whole number comes out exactly.
            return x * before / after if self.scale is None else x / self.scale

        if rule == "asymmetric":
            return shrunk(place)
        if rule in _CENTRED:
            centre = shrunk(place + 0.5) - 0.5
            if rule == "half_pixel_symmetric":
                return centre + before / 2 * (1 - after / unrounded)
            return np.where(is_single, 0, centre) if rule == "pytorch_half_pixel" else centre
        spread = place * (before - 1) / np.where(is_single, 1, unrounded - 1)
        if rule == "align_corners":
            return spread
        start, end = self.crop
        return start * (before - 1) + (end - start) * np.where(is_single, (before - 1) / 2, spread)

    @property
    def ratio(self) -> float:
        if self.scale is None and isinstance(self.before * self.after, Symbolic):
            raise Error(
                f"a resize from {self.before} to {self.after} elements cannot be antialiased",
                cause="how many elements go into each result would be known only at run time",
                remedy="give a scale factor, or do not declare this axis dynamic",
            )
        return self.scale or int(self.after) / int(self.before)


def resize(
    build: FunctionBuilder,
    x: Value,
    lengths: Mapping[int, Size],
    *,
    mode: str = "nearest",
    coordinates: str = "half_pixel",
    scales: Mapping[int, float] | None = None,
    rounding: str = "round_prefer_floor",
    cubic_coefficient: float = -0.75,
    exclude_outside: bool = False,
    antialias: bool = False,
    crop: Mapping[int, tuple[float, float]] | None = None,
    outside: float = 0.0,
) -> Value:
    """The options are named as in ONNX. `outside` fills what a crop takes from beyond the input."""
    check_choice("mode", mode, _RADII)
    check_choice("rule for coordinates", coordinates, _COORDINATES)
    check_choice("rounding", rounding, _ROUNDINGS)
    element, radius = x.type.element, _RADII[mode]
    for position, length in sorted(lengths.items(), reverse=True):
        axis = _Axis(
            build.shape(x)[position], length, (scales or {}).get(position), (crop or {}).get(position, (0, 1))
        )
        if axis.before == axis.after and axis.scale in (None, 1) and tuple(axis.crop) == (0, 1):
            continue
        tables = Tables(build, axis.before, axis.after)
        last = tables.number(axis.before - 1)
        coordinate = axis.coordinates(tables, coordinates, tables.counting([length], 0))
        if radius:
            narrowing = min(axis.ratio, 1) if antialias else 1
            shape = (length, 2 * math.ceil(radius / narrowing))
            centre = axis.coordinates(tables, coordinates, tables.counting(shape, 0))
            places = np.floor(centre) + tables.counting(shape, 1) - (shape[1] // 2 - 1)
            weights = weight_at(abs(places - centre) * narrowing, mode, cubic_coefficient)
            if exclude_outside:
                weights = np.where((places >= 0) & (places <= last), weights, 0)
            if exclude_outside or antialias:
                weights = weights / np.sum(weights, axis=-1, keepdims=True)
            x = _weighted_sums(build, as_floats(build, x), position, clamped(places, 0, last), weights)
        elif _only_repeats(axis, coordinates, rounding):
            x = repeat(build, x, length // axis.before, position)
        else:
            nearest = clamped(_ROUNDINGS[rounding](coordinate), 0, last)
            x = build.gather(x, {position: value_of(build, nearest, ir.i32)}, position)
        if coordinates == "tf_crop_and_resize":
            is_inside = value_of(build, (coordinate >= 0) & (coordinate <= last), ir.i1)
            x = build.select(build.broadcast(is_inside, build.shape(x), [position]), x, outside)
    return rounded_to(build, x, element)


def check_choice(what: str, given: str, choices: Mapping[str, object] | tuple[str, ...]) -> None:
    if given not in choices:
        raise Error(f"{given!r} is no {what} of interpolation", remedy=f"use one of {', '.join(choices)}")


def weight_at(distance: Table, mode: str, cubic_coefficient: float) -> Table:
    """How much an element counts at some distance from a coordinate."""
    if mode == "linear":
        return np.maximum(1 - distance, 0)
    near = ((cubic_coefficient + 2) * distance - (cubic_coefficient + 3)) * distance * distance + 1
    far = (((distance - 5) * distance + 8) * distance - 4) * cubic_coefficient
    return np.where(distance <= 1, near, np.where(distance < 2, far, 0))


def as_floats(build: FunctionBuilder, x: Value) -> Value:
    return widened(build, x) if Kind.of(x.type.element) in Kind.INEXACT else build.cast(x, ir.f32)


def rounded_to(build: FunctionBuilder, x: Value, element: ir.ScalarType) -> Value:
    """Undo `as_floats`. A cubic may overshoot what an integer holds."""
    if x.type.element is not element and Kind.of(element) in Kind.INTEGER:
        limits = np.iinfo(element.dtype)
        x = clip(build, build.elementwise(stablehlo.RoundNearestEven, x), limits.min, limits.max)
    return build.cast(x, element)


def _weighted_sums(build: FunctionBuilder, x: Value, axis: int, places: Table, weights: Table) -> Value:
    around = build.gather(x, {axis: value_of(build, places, ir.i32)}, axis)
    factors = along(build, value_of(build, weights, x.type.element), around, [axis, axis + 1])
    return build.reduce(stablehlo.Add, build.multiply(around, factors), [axis + 1])


def _only_repeats(axis: _Axis, coordinates: str, rounding: str) -> bool:
    times = axis.after // axis.before
    is_whole = isinstance(times, int) and axis.after == times * axis.before and axis.scale in (None, times)
    is_centred = coordinates in _CENTRED and rounding.startswith("round")
    return is_whole and (is_centred or (coordinates, rounding) == ("asymmetric", "floor"))

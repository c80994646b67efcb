"""Ops that sample an image at new places."""

from __future__ import annotations

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from irexplorer import ir
from irexplorer.errors import Error
from irexplorer.frontends.compound import resizing, sampling
from irexplorer.frontends.onnx.node import Node, one_of
from irexplorer.frontends.onnx.shapes import lengths
from irexplorer.frontends.onnx.table import translates
from irexplorer.frontends.sizes import Size, maximum
from irexplorer.ir import Value

_MODES = {
    "nearest": "nearest",
    "linear": "linear",
    "bilinear": "linear",
    "cubic": "cubic",
    "bicubic": "cubic",
}
_COORDINATES = dict.fromkeys(
    (
        "half_pixel",
        "half_pixel_symmetric",
        "pytorch_half_pixel",
        "align_corners",
        "asymmetric",
        "tf_crop_and_resize",
    )
)
_ROUNDINGS = dict.fromkeys(("round_prefer_floor", "round_prefer_ceil", "floor", "ceil"))
_FINEST_FRACTION = 1024


@translates("Upsample")
def upsample(node: Node, x: Value, scales: Any, *, mode: str = "nearest") -> Value:
    """Also what Resize meant in opset 10."""
    factors = _for_each(range(x.type.rank), node.numbers(scales, "scales"), "scales")
    sizes = {
        axis: _scaled(node, node.shape(x)[axis], factor) for axis, factor in factors.items() if factor != 1
    }
    for axis in sizes:
        x = resizing.resize(
            node.build,
            x,
            {axis: sizes[axis]},
            mode=one_of("mode", mode, _MODES),
            coordinates="asymmetric",
            scales={axis: factors[axis]},
            rounding="ceil" if factors[axis] < 1 else "floor",
        )
    return x


@translates("Resize")
def resize(
    node: Node,
    x: Value,
    roi: Value | None = None,
    scales: Value | None = None,
    sizes: Value | None = None,
    *,
    antialias: int = 0,
    axes: Sequence[int] | None = None,
    coordinate_transformation_mode: str = "half_pixel",
    cubic_coeff_a: float = -0.75,
    exclude_outside: int = 0,
    extrapolation_value: float = 0.0,
    keep_aspect_ratio_policy: str = "stretch",
    mode: str = "nearest",
    nearest_mode: str = "round_prefer_floor",
) -> Value:
    if node.version < 11:
        return upsample(node, x, roi, mode=mode)
    one_of("coordinate_transformation_mode", coordinate_transformation_mode, _COORDINATES)
    one_of("nearest_mode", nearest_mode, _ROUNDINGS)
    shape, named = node.shape(x), node.axes(range(x.type.rank) if axes is None else axes, x.type.rank)
    crop = None
    if coordinate_transformation_mode == "tf_crop_and_resize" and roi is not None:
        corners = node.numbers(roi, "region")
        crop = _for_each(named, list(zip(corners, corners[len(named) :], strict=False)), "regions")
    if antialias and sizes is not None:  # They decide how many elements go into each result.
        sizes = sizes if node.known(sizes) is not None else node.tensor(node.numbers(sizes, "sizes"))
    wanted, factors = _new_sizes(node, x, named, scales, sizes, keep_aspect_ratio_policy)
    changed = [
        axis
        for axis in named
        if wanted[axis] != shape[axis] or factors.get(axis, 1) != 1 or (crop and crop[axis] != (0, 1))
    ]
    return resizing.resize(
        node.build,
        x,
        {axis: wanted[axis] for axis in changed},
        mode=one_of("mode", mode, _MODES),
        coordinates=coordinate_transformation_mode,
        scales=None if coordinate_transformation_mode == "align_corners" else factors,
        rounding=nearest_mode,
        cubic_coefficient=cubic_coeff_a,
        exclude_outside=bool(exclude_outside),
        antialias=bool(antialias),
        crop=crop,
        outside=extrapolation_value,
    )


def _new_sizes(
    node: Node, x: Value, axes: list[int], scales: Value | None, sizes: Value | None, policy: str
) -> tuple[dict[int, Size], dict[int, float]]:
    """The size of each axis, and its scale unless that is just the ratio of the sizes."""
    shape: Any = node.shape(x)
    if sizes is None or sizes.type.shape == (0,):
        factors = _for_each(axes, [] if scales is None else node.numbers(scales, "scales"), "scales or sizes")
        return {axis: _scaled(node, shape[axis], factors[axis]) for axis in axes}, factors
    choose = one_of(
        "keep_aspect_ratio_policy", policy, {"stretch": None, "not_larger": min, "not_smaller": max}
    )
    if choose is None:
        return _for_each(axes, lengths(node, sizes), "sizes"), {}
    if not all(isinstance(shape[axis], int) and shape[axis] for axis in axes):
        raise Error("keeping the aspect ratio needs an image of fixed size", remedy="give example arrays")
    bounds = _for_each(axes, node.numbers(sizes, "sizes"), "sizes")
    factor = choose(bounds[axis] / shape[axis] for axis in axes)
    return {axis: math.floor(factor * shape[axis] + 0.5) for axis in axes}, dict.fromkeys(axes, factor)


def _for_each(axes: Sequence[int], entries: Sequence[Any], what: str) -> dict[int, Any]:
    if len(entries) != len(axes):
        raise Error(f"{len(axes)} axes need as many {what}, and there are {len(entries)}")
    return dict(zip(axes, entries, strict=True))


def _scaled(node: Node, size: Size, factor: float) -> Size:
    """The product is rounded to `f32` first, so that 10 × 0.7 is 7."""
    if not 0 < factor < math.inf:
        raise Error(f"a scale must be positive, and is {factor}")
    if isinstance(size, int):
        return int(np.float32(size) * np.float32(factor))
    if (ratio := Fraction(factor)).denominator <= _FINEST_FRACTION:
        return size * ratio.numerator // ratio.denominator
    return maximum(node.size((node.term(node.tensor(size)).cast(ir.f32) * factor).value), 0)


@translates("GridSample")
def grid_sample(
    node: Node,
    x: Value,
    grid: Value,
    *,
    align_corners: int = 0,
    mode: str = "linear",
    padding_mode: str = "zeros",
) -> Value:
    one_of("padding_mode", padding_mode, dict.fromkeys(("zeros", "border", "reflection")))
    mode = one_of("mode", mode, _MODES)
    return sampling.grid_sample(
        node.build, x, grid, mode=mode, padding=padding_mode, align_corners=bool(align_corners)
    )


@translates("AffineGrid")
def affine_grid(node: Node, matrices: Value, size: Value, *, align_corners: int = 0) -> Value:
    build, element = node.build, matrices.type.element
    _, _, *space = lengths(node, size)
    columns = []
    for axis in reversed(range(len(space))):
        doubled = node.term(build.iota((*space, 1), axis, element)) * 2
        if align_corners:
            columns.append((doubled / maximum(space[axis] - 1, 1) - 1).value)
        else:
            columns.append(((doubled + 1) / space[axis] - 1).value)
    node.shape(matrices, 3)
    points = build.concatenate([*columns, build.full((*space, 1), 1, element)], len(space))
    moved = build.dot(matrices, points, [(2, len(space))])
    return build.transpose(moved, [0, *range(2, 2 + len(space)), 1])

"""Convolutions, pools and resizing. Most take an image without a batch too."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from irexplorer.frontends.compound import resizing, sampling, windows
from irexplorer.frontends.sizes import Size
from irexplorer.frontends.torch.building import AtenBuilder
from irexplorer.frontends.torch.table import Translation, Unsupported, translates
from irexplorer.ir import Value

Numbers = Sequence[int]


def for_each_axis(numbers: Numbers, rank: int) -> list[int]:
    """One number stands for the same along every axis."""
    return list(numbers) * (rank // len(numbers))


def both_sides(amounts: Numbers, rank: int) -> list[tuple[Size, Size]]:
    return [(amount, amount) for amount in for_each_axis(amounts, rank)]


def batched(build: AtenBuilder, x: Value, rank: int) -> Value:
    return x if x.type.rank == rank + 2 else build.expand_dims(x, [0])


def batched_like(build: AtenBuilder, result: Value, x: Value) -> Value:
    return result if result.type.rank == x.type.rank else build.squeeze(result, [0])


@translates("convolution _convolution")
def _convolution(
    build: AtenBuilder,
    x: Value,
    kernel: Value,
    bias: Value | None,
    strides: Numbers,
    padding: Numbers | str,
    dilations: Numbers,
    transposed: bool,
    extra: Numbers,
    groups: int,
    *_: object,
) -> Value:
    rank = kernel.type.rank - 2
    image, kernel = batched(build, build.as_result(x), rank), build.as_result(kernel)
    bias = bias and build.as_result(bias)
    strides, dilations = for_each_axis(strides, rank), for_each_axis(dilations, rank)
    if padding == "same":
        sides = windows.same_padding(build.shape(image)[2:], build.shape(kernel)[2:], strides, dilations)
    else:
        sides = both_sides([0] if isinstance(padding, str) else padding, rank)
    options: dict[str, Any] = {"strides": strides, "padding": sides, "dilations": dilations, "groups": groups}
    if transposed:
        options["output_padding"] = for_each_axis(extra, rank)
    convolve = windows.transposed_convolution if transposed else windows.convolution
    return batched_like(build, convolve(build, image, kernel, bias, **options), x)


@translates("conv1d conv2d conv3d")
def _plain_convolution(build: AtenBuilder, *arguments: Any) -> Value:
    x, kernel, bias, strides, padding, dilations, groups = arguments
    return _convolution(build, x, kernel, bias, strides, padding, dilations, False, [0], groups)


@translates("conv_transpose1d conv_transpose2d conv_transpose3d")
def _transposed_convolution(build: AtenBuilder, *arguments: Any) -> Value:
    x, kernel, bias, strides, padding, extra, groups, dilations = arguments
    return _convolution(build, x, kernel, bias, strides, padding, dilations, True, extra, groups)


def pool_options(
    rank: int, window: Numbers, strides: Numbers, padding: Numbers, ceil_mode: bool
) -> dict[str, Any]:
    return {
        "window": for_each_axis(window, rank),
        "strides": for_each_axis(strides or window, rank),
        "padding": both_sides(padding, rank),
        "ceil_mode": ceil_mode,
    }


def _register_pools(rank: int) -> None:
    @translates(f"max_pool{rank}d max_pool{rank}d_with_indices")
    def maximum(
        build: AtenBuilder,
        x: Value,
        window: Numbers,
        strides: Numbers,
        padding: Numbers,
        dilations: Numbers,
        ceil: bool,
    ) -> list[Value]:
        options = pool_options(rank, window, strides, padding, ceil)
        options["dilations"] = for_each_axis(dilations, rank)
        pools = (windows.max_pool, windows.max_pool_indices)[: build.result_count]
        return [batched_like(build, pool(build, batched(build, x, rank), **options), x) for pool in pools]

    @translates(f"avg_pool{rank}d")
    def average(
        build: AtenBuilder,
        x: Value,
        window: Numbers,
        strides: Numbers,
        padding: Numbers,
        ceil: bool,
        count_padding: bool,
        divisor: int | None = None,
    ) -> Value:
        options = pool_options(rank, window, strides, padding, ceil)
        image = batched(build, x, rank)
        pooled = windows.average_pool(build, image, **options, count_padding=count_padding, divisor=divisor)
        return batched_like(build, pooled, x)

    @translates(f"adaptive_avg_pool{rank}d _adaptive_avg_pool{rank}d")
    def adaptive_average(build: AtenBuilder, x: Value, _: object) -> Value:
        pooled = windows.adaptive_average_pool(build, batched(build, x, rank), build.result_shape[-rank:])
        return batched_like(build, pooled, x)

    @translates(f"adaptive_max_pool{rank}d")
    def adaptive_maximum(build: AtenBuilder, x: Value, _: object) -> list[Value]:
        image, lengths = batched(build, x, rank), build.result_shape[-rank:]
        pools = (windows.adaptive_max_pool, windows.adaptive_max_pool_indices)
        return [batched_like(build, pool(build, image, lengths), x) for pool in pools]


for _rank in (1, 2, 3):
    _register_pools(_rank)


def _aligned_scale(old: Size, new: Size) -> float:
    if not (isinstance(old, int) and isinstance(new, int)) or new == 1:
        raise Unsupported("with align_corners, to this size")
    return (new - 1) / max(old - 1, 1)


def _resizing(mode: str, coordinates: str = "half_pixel", **options: Any) -> Translation:
    def resize(build: AtenBuilder, x: Value, lengths: Sequence[Size] | None, *rest: Any) -> Value:
        """Then come `align_corners`, unless the mode is nearest, and the scales, in a list or not."""
        aligned, *others = (False, *rest) if mode == "nearest" else rest
        scales = others[0] if isinstance(others[0], Sequence) else others
        wanted = dict(enumerate(lengths or build.result_shape[2:], 2))
        # PyTorch copies an axis whose length stays, whatever its scale.
        changed = {axis: size for axis, size in wanted.items() if size != build.shape(x)[axis]}
        given = {axis: scale for axis, scale in enumerate(scales, 2) if scale and axis in changed}
        if aligned and options.get("antialias"):  # PyTorch aligns the scales of these, but not their centres.
            given = {axis: _aligned_scale(build.shape(x)[axis], size) for axis, size in changed.items()}
            aligned = False
        return resizing.resize(
            build,
            x,
            changed,
            mode=mode,
            coordinates="align_corners" if aligned else coordinates,
            scales=given if given and not aligned else None,
            **options,
        )

    return resize


_SMOOTHED = {"antialias": True, "exclude_outside": True, "cubic_coefficient": -0.5}
RESIZINGS: dict[str, Translation] = {
    **{f"upsample_nearest{n}d": _resizing("nearest", "asymmetric", rounding="floor") for n in (1, 2, 3)},
    **{f"_upsample_nearest_exact{n}d": _resizing("nearest", rounding="round_prefer_ceil") for n in (1, 2, 3)},
    "upsample_linear1d": _resizing("linear"),
    "upsample_bilinear2d": _resizing("linear"),
    "upsample_trilinear3d": _resizing("linear"),
    "upsample_bicubic2d": _resizing("cubic"),
    "_upsample_bilinear2d_aa": _resizing("linear", "half_pixel", **_SMOOTHED),
    "_upsample_bicubic2d_aa": _resizing("cubic", "half_pixel", **_SMOOTHED),
}
for _name, _translation in RESIZINGS.items():
    translates(_name)(_translation)


@translates("grid_sampler grid_sampler_2d grid_sampler_3d")
def _grid_sample(build: AtenBuilder, x: Value, grid: Value, mode: int, outside: int, aligned: bool) -> Value:
    modes, paddings = ("linear", "nearest", "cubic"), ("zeros", "border", "reflection")
    return sampling.grid_sample(
        build, x, grid, mode=modes[mode], padding=paddings[outside], align_corners=aligned
    )

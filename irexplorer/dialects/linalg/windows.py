"""Named ops that slide a window: convolutions and poolings.

A name spells out the layouts, so each op is made from its name. In `conv_2d_nhwc_hwcf`, the input's axes are
batch, height, width and channel, and the kernel's are height, width, channel and filter. There are also `d`
for depth, `g` for a group of channels, and `m` for the several results that one channel may have.
"""

from collections.abc import Sequence
from typing import Any, ClassVar

from irexplorer.dialects import arith
from irexplorer.dialects.linalg.named import ADD, MAXIMUM, MINIMUM, arithmetic
from irexplorer.dialects.linalg.products import Contraction, Quantized
from irexplorer.dialects.linalg.structured import linalg
from irexplorer.ir import AffineExpr, Attr, Builder, DenseElements, Op, Value
from irexplorer.ir.affine import dim


class Windowed(Contraction):
    strides: Attr[DenseElements | None]
    dilations: Attr[DenseElements | None]

    @property
    def window_rank(self) -> int:
        return sum(len(axis) == 2 for axis in self.einsum.partition(",")[0].split())

    def _indices(self, axes: list[str], loops: list[str]) -> list[AffineExpr]:
        strides, dilations = (
            iter(each.array.tolist() if each else [1] * self.window_rank)
            for each in (self.strides, self.dilations)
        )
        return [
            dim(loops.index(axis[0])) * next(strides) + dim(loops.index(axis[1])) * next(dilations)
            if len(axis) == 2
            else dim(loops.index(axis))
            for axis in axes
        ]

    def verify(self) -> None:
        for each in (self.strides, self.dilations):
            if each and (
                each.type.shape != (self.window_rank,) or each.array.dtype.kind != "i" or each.array.min() < 1
            ):
                raise self.error("strides and dilations have a positive integer for each axis of the window")
        super().verify()


class Pooling(Windowed):
    """Combines the elements of each window. The second input only gives the window's shape."""

    combiners: ClassVar[Sequence[type[Op]]]

    def compute(self, build: Builder, *elements: Value) -> Value:
        return arithmetic(build, self.combiners, elements[2], elements[0])


_SPATIAL = "dhw"


def _declare(name: str, bases: tuple[type[Op], ...], layouts: Sequence[str], **members: Any) -> None:
    """Declare an op from the layouts of its input, its window and its output."""
    source, window, output = layouts
    slid = " ".join(axis.upper() + axis if axis in _SPATIAL else axis for axis in source)
    kept = " ".join(axis.upper() if axis in _SPATIAL else axis for axis in output)
    members |= {"einsum": f"{slid}, {' '.join(window)} -> {kept}", "__module__": __name__}
    linalg.op(name)(type(name, bases, members))


def _spatial_axes(layout: str) -> str:
    return "".join(axis for axis in layout if axis in _SPATIAL)


def _declare_convolution(layouts: str, *, depthwise: bool) -> None:
    source, kernel, *quantized = layouts.split("_")
    output = source + "m" * kernel.count("m") if depthwise else source.replace("c", "f")
    summary = (
        f"Convolve {'each channel of ' * depthwise}an input laid out `{source}` with a kernel laid out "
        f"`{kernel}`{', after subtracting their zero points' * len(quantized)}."
    )
    name = f"{'depthwise_' * depthwise}conv_{len(_spatial_axes(source))}d_{layouts}"
    bases = (Quantized, Windowed) if quantized else (Windowed,)
    _declare(name, bases, (source, kernel, output), __doc__=summary)


for _axes in ("w", "hw", "dhw"):
    _summary = f"Slide one tensor of rank {len(_axes)} over another, and add up the products."
    _declare(f"conv_{len(_axes)}d", (Windowed,), [_axes] * 3, __doc__=_summary)

for _layouts in (
    *("nwc_wcf", "ncw_fcw", "nhwc_hwcf", "nhwc_hwcf_q", "nhwc_fhwc", "nhwc_fhwc_q"),
    *("nchw_fchw", "nchw_fchw_q", "ngchw_fgchw", "ngchw_gfchw", "ngchw_gfchw_q"),
    *("nhwgc_gfhwc", "nhwgc_gfhwc_q", "ndhwc_dhwcf", "ndhwc_dhwcf_q", "ncdhw_fcdhw"),
):
    _declare_convolution(_layouts, depthwise=False)

for _layouts in (
    *("nwc_wc", "ncw_cw", "nwc_wcm", "nhwc_hwc", "nhwc_hwc_q", "nchw_chw", "nhwc_hwcm", "nhwc_hwcm_q"),
    *("ndhwc_dhwc", "ncdhw_cdhw", "ndhwc_dhwcm"),
):
    _declare_convolution(_layouts, depthwise=True)

_POOLINGS = {
    "sum": ("sum", ADD, ["nwc", "ncw", "nhwc", "nchw", "ndhwc"]),
    "max": ("largest element", MAXIMUM, ["nwc", "ncw", "nhwc", "nchw", "ndhwc"]),
    "min": ("smallest element", MINIMUM, ["nwc", "nhwc", "ndhwc"]),
    "max_unsigned": ("largest unsigned element", (arith.MaximumF, arith.MaxUI), ["nwc", "nhwc"]),
    "min_unsigned": ("smallest unsigned element", (arith.MinimumF, arith.MinUI), ["nwc", "nhwc"]),
}
for _kind, (_result, _combiners, _sources) in _POOLINGS.items():
    for _source in _sources:
        _declare(
            f"pooling_{_source}_{_kind}",
            (Pooling,),
            (_source, _spatial_axes(_source), _source),
            __doc__=f"The {_result} of each window of an input laid out `{_source}`.",
            combiners=_combiners,
            is_unsigned=_kind.endswith("unsigned"),
        )

"""Named ops that slide a window: convolutions and poolings."""

from collections.abc import Sequence
from typing import ClassVar

from irexplorer.dialects.linalg.named import ADD, MAXIMUM, MINIMUM, Contraction, arithmetic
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


@linalg.op("conv_1d")
class Conv1D(Windowed):
    """Slide a vector along a vector, and add up the products."""

    einsum = "Ww, w -> W"


@linalg.op("conv_2d")
class Conv2D(Windowed):
    """Slide a matrix over a matrix, and add up the products."""

    einsum = "Hh Ww, h w -> H W"


@linalg.op("conv_1d_nwc_wcf")
class Conv1DChannelsLast(Windowed):
    """A convolution of sequences whose last axis is the channel."""

    einsum = "n Ww c, w c f -> n W f"


@linalg.op("conv_1d_ncw_fcw")
class Conv1DChannelsFirst(Windowed):
    """A convolution of sequences whose second axis is the channel."""

    einsum = "n c Ww, f c w -> n f W"


@linalg.op("conv_3d_ndhwc_dhwcf")
class Conv3DChannelsLast(Windowed):
    """A convolution of volumes whose last axis is the channel."""

    einsum = "n Dd Hh Ww c, d h w c f -> n D H W f"


@linalg.op("conv_2d_nhwc_fhwc")
class Conv2DFiltersFirst(Windowed):
    """A convolution of images whose last axis is the channel, with one filter after another."""

    einsum = "n Hh Ww c, f h w c -> n H W f"


@linalg.op("conv_2d_nhwc_hwcf")
class Conv2DChannelsLast(Windowed):
    """A two-dimensional convolution of images whose last axis is the channel."""

    einsum = "n Hh Ww c, h w c f -> n H W f"


@linalg.op("conv_2d_nchw_fchw")
class Conv2DChannelsFirst(Windowed):
    """A two-dimensional convolution of images whose second axis is the channel."""

    einsum = "n c Hh Ww, f c h w -> n f H W"


@linalg.op("depthwise_conv_2d_nhwc_hwc")
class DepthwiseConv2D(Windowed):
    """A two-dimensional convolution of each channel by itself."""

    einsum = "n Hh Ww c, h w c -> n H W c"


@linalg.op("depthwise_conv_2d_nchw_chw")
class DepthwiseConv2DChannelsFirst(Windowed):
    """A convolution of each channel by itself, where the second axis is the channel."""

    einsum = "n c Hh Ww, c h w -> n c H W"


class Pooling(Windowed):
    """Combines the elements of each window. The second input only gives the window's shape."""

    einsum = "n Hh Ww c, h w -> n H W c"
    combiners: ClassVar[Sequence[type[Op]]]

    def compute(self, build: Builder, *elements: Value) -> Value:
        return arithmetic(build, self.combiners, elements[2], elements[0])


@linalg.op("pooling_nhwc_max")
class MaxPooling(Pooling):
    """The largest element of each window."""

    combiners = MAXIMUM


@linalg.op("pooling_nhwc_min")
class MinPooling(Pooling):
    """The smallest element of each window."""

    combiners = MINIMUM


@linalg.op("pooling_nhwc_sum")
class SumPooling(Pooling):
    """The sum of each window."""

    combiners = ADD


@linalg.op("pooling_nchw_max")
class MaxPoolingChannelsFirst(Pooling):
    """The largest element of each window, where the second axis is the channel."""

    combiners = MAXIMUM
    einsum = "n c Hh Ww, h w -> n c H W"


@linalg.op("pooling_nchw_sum")
class SumPoolingChannelsFirst(Pooling):
    """The sum of each window, where the second axis is the channel."""

    combiners = ADD
    einsum = "n c Hh Ww, h w -> n c H W"

"""Convolution and pooling of tensors `[batch, channels, *space]`, with any number of spatial axes.

Strides, dilations and padding have an entry for each spatial axis. Left out, they are 1, 1 and none.
"""

from irexplorer.frontends.compound.windows.adaptive import (
    adaptive_average_pool,
    adaptive_max_pool,
    adaptive_max_pool_indices,
)
from irexplorer.frontends.compound.windows.convolutions import convolution, transposed_convolution
from irexplorer.frontends.compound.windows.geometry import Padding, Steps, same_padding
from irexplorer.frontends.compound.windows.pooling import average_pool, max_pool, max_pool_indices, sum_pool

__all__ = [
    "Padding",
    "Steps",
    "adaptive_average_pool",
    "adaptive_max_pool",
    "adaptive_max_pool_indices",
    "average_pool",
    "convolution",
    "max_pool",
    "max_pool_indices",
    "same_padding",
    "sum_pool",
    "transposed_convolution",
]

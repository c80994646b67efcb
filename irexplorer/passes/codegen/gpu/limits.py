"""What suits nearly every GPU, whatever more a particular one allows."""

from typing import Final

from irexplorer.ir import ScalarType
from irexplorer.runtime.vulkan import Gpu

LOAD_WIDTH: Final = 4
"""The most elements that one instruction loads or stores."""


def usual_threads(gpu: Gpu) -> int:
    """Larger workgroups gain nothing, and fewer of them fit on a core at once."""
    return min(256, gpu.max_threads)


def shared_bytes(element: ScalarType) -> int:
    """What an element may take in shared memory, where a narrow one gets a whole word."""
    return max(4, element.bytes)


def load_width(extent: int) -> int:
    """The widest load that covers an axis exactly, and so stays aligned from row to row."""
    return next((width for width in (LOAD_WIDTH, 2) if extent > 0 and extent % width == 0), 1)

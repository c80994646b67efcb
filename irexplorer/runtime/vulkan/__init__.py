"""The Vulkan driver. Describing a GPU, which is all that the compiler needs, loads no part of it."""

from irexplorer.runtime.vulkan.target import EXECUTABLE_FORMAT, Gpu

__all__ = ["EXECUTABLE_FORMAT", "Gpu"]

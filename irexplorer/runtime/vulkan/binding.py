"""Call Vulkan, through the `vulkan` package. Importing this module raises an `Error` if there is no loader.

The package gives the constants and builds the structures. Functions are called raw, which is quicker, and
lets each result code become an `Error` with a remedy.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from irexplorer.errors import Error
from irexplorer.runtime.vulkan import loader

loader.load_library()
try:
    import vulkan as vk
except ImportError as error:
    raise Error("the vulkan package is missing", cause=str(error), remedy="pip install vulkan") from None
except OSError as error:
    raise loader.unavailable("Vulkan's loader cannot be opened", str(error)) from None

__all__ = ["NULL", "OutOfMemory", "address", "check", "create", "failure", "ffi", "lib", "listed", "vk"]

ffi: Any = vk.ffi
lib: Any = vk.lib
NULL: Any = ffi.NULL


class OutOfMemory(Error):
    """Vulkan could not allocate something."""


def failure(result: int) -> Error:
    """The error that a result code stands for."""
    name = ffi.string(ffi.cast("VkResult", result))
    if result == vk.VK_ERROR_DEVICE_LOST:
        return Error(
            "the Vulkan device was lost, and the arrays on it too",
            cause="its driver was reset, as happens when a kernel runs for too long or the GPU fails",
            remedy='compile the program again, or restart Python if that fails; target="cpu" still works',
        )
    if result in (
        vk.VK_ERROR_OUT_OF_DEVICE_MEMORY,
        vk.VK_ERROR_OUT_OF_HOST_MEMORY,
        vk.VK_ERROR_TOO_MANY_OBJECTS,
    ):
        return out_of_memory(f"its driver reports {name}")
    return Error(
        "the Vulkan driver failed",
        cause=f"it reports {name}",
        remedy='update the driver, or use target="cpu"',
    )


def out_of_memory(cause: str) -> OutOfMemory:
    """The error for too little memory."""
    remedy = 'use smaller tensors, drop results and programs that you no longer need, or use target="cpu"'
    return OutOfMemory("the Vulkan device ran out of memory", cause=cause, remedy=remedy)


def check(result: int | None) -> None:
    """Raise if a result code is a failure."""
    if result is not None and result < 0:
        raise failure(result)


def create(function: Callable[..., int], parent: Any, info: Any) -> Any:
    """The handle that a `vkCreate...` function makes from `info`."""
    handle = ffi.new(ffi.typeof(function).args[-1])
    check(function(parent, ffi.addressof(info), NULL, handle))
    return handle[0]


def listed(function: Callable[..., int | None], *arguments: Any) -> Any:
    """The array that a function fills after it has been asked for the length. Its items die with it."""
    count = ffi.new("uint32_t*")
    check(function(*arguments, count, NULL))
    items = ffi.new(f"{ffi.typeof(function).args[-1].item.cname}[]", count[0])
    check(function(*arguments, count, items))
    return items


def address(pointer: Any) -> int:
    """A pointer or a handle as a word, for native code."""
    return int(ffi.cast("intptr_t", pointer))

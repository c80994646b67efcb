"""The Vulkan driver. Importing this package loads no part of it, and neither does a program for the CPU.

`loader`, `binding`, `instance` and `adapter` reach Vulkan and list its devices. `connection`, `memory`,
`shaders` and `recorder` make Vulkan's objects, in Python, when something is first needed. `driver`,
`submission`, `recordings` and `tables` are the native code that every call runs. `state` is what the two
halves share, and `services` is the native half's way back to Python.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

from irexplorer.errors import Error
from irexplorer.runtime.device import Device, matches
from irexplorer.runtime.vulkan.target import DEVICE_ID, EXECUTABLE_FORMAT, Gpu

if TYPE_CHECKING:
    from irexplorer.runtime.vulkan.adapter import Adapter

__all__ = ["DEVICE_ID", "EXECUTABLE_FORMAT", "Gpu", "describe_gpu"]


def adapters() -> Sequence[Adapter]:
    """The usable devices, best first, so that "vulkan:1" is the second. Raises if there is none."""
    from irexplorer.runtime.vulkan.instance import usable_adapters

    return usable_adapters()


def describe_gpu(ordinal: int = 0) -> Gpu:
    """That device of this machine, or the default profile if there is none, so compiling needs no driver."""
    try:
        found = adapters()
    except Error:
        return Gpu()
    return found[ordinal].gpu if ordinal < len(found) else Gpu()


def create_device(ordinal: int, *, staged: bool = False) -> Device:
    """A device for one program. `staged` treats memory that the host can reach as if it could not."""
    if ordinal >= len(adapters()):
        raise no_such_device()
    from irexplorer.runtime.vulkan import driver

    return driver.create_device(adapters()[ordinal], staged)


def counters(ordinal: int = 0) -> Counter[str]:
    """What a device has done so far, such as `submissions`, and what it holds now, such as `device_bytes`."""
    from irexplorer.runtime.vulkan.connection import connect

    return connect(adapters()[ordinal]).counters()


def no_such_device() -> Error:
    """The error for an ordinal past the last device."""
    listed = ", ".join(f'"vulkan:{number}" ({each.name})' for number, each in enumerate(adapters()))
    return Error("there are not that many Vulkan devices", remedy=f"choose from {listed}")


def answer(category: str, key: str, adapter: Adapter | None = None) -> int | None:
    """What a device says to a `hal.device.query`, or None if it does not know the key.

    Without an `adapter`, it is a device that knows only what all of Vulkan's have in common.
    """
    match category, key:
        case "hal.device.id", pattern:
            return matches(DEVICE_ID, pattern)
        case "hal.executable.format", pattern:
            return matches(EXECUTABLE_FORMAT, pattern)
        case "hal.device", "concurrency":
            return 1  # queues
    return None if adapter is None else adapter.answer(category, key)

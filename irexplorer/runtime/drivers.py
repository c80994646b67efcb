"""Offer devices to a program: the CPU first, and then Vulkan's, if the program asks for any."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from irexplorer.errors import Error
from irexplorer.runtime import vulkan
from irexplorer.runtime.cpu import driver as cpu_driver
from irexplorer.runtime.device import Device, matches


class Offer(NamedTuple):
    """New devices, with a reference to each, and what to say if the program wants another of Vulkan's."""

    devices: list[Device]
    shortage: Error | None


def wants_vulkan(device_patterns: Iterable[str]) -> bool:
    """Whether a program that looks for these device ids could take a Vulkan device, and not just the CPU."""
    return any(
        matches(vulkan.DEVICE_ID, pattern) and not matches(cpu_driver.DEVICE_ID, pattern)
        for pattern in device_patterns
    )


def create_devices(device_patterns: Iterable[str]) -> Offer:
    """The devices for one program. Each has caches of its own, which go when the program does."""
    devices = [cpu_driver.create_device()]
    if not wants_vulkan(device_patterns):
        return Offer(devices, None)
    try:
        devices += [vulkan.create_device(number) for number in range(len(vulkan.adapters()))]
    except Error as error:  # The program may have another choice.
        return Offer(devices, error)
    return Offer(devices, vulkan.no_such_device())

"""Offer devices to a program: the CPU, then Vulkan's if it asks for any, then further CPU devices."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from irexplorer.errors import Error
from irexplorer.runtime import vulkan
from irexplorer.runtime.cpu import driver as cpu_driver
from irexplorer.runtime.cpu import queued
from irexplorer.runtime.device import HOST_MEMORY, Device, matches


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


def create_devices(device_patterns: Iterable[str], named: int = 1) -> Offer:
    """The devices for a program that names this many, each of which may want a CPU device to itself.

    Each has caches of its own, which go when the program does.
    """
    gpus, shortage = _create_gpus() if wants_vulkan(device_patterns) else Offer([], None)
    first, *further = (cpu_driver.create_device() for _ in range(max(named, 1)))
    return Offer([first, *gpus, *further], shortage)


def _create_gpus() -> Offer:
    try:
        gpus = [vulkan.create_device(number) for number in range(len(vulkan.adapters()))]
    except Error as error:  # The program may have another choice.
        return Offer([], error)
    return Offer(gpus, vulkan.no_such_device())


def overlap_cpus(chosen: Iterable[Device]) -> None:
    """If a program has chosen several CPU devices, let them work side by side."""
    cpus = [device for device in dict.fromkeys(chosen) if device.memory == HOST_MEMORY]
    if len(cpus) > 1:
        for number, device in enumerate(cpus):
            queued.enable(cpu_driver.CpuDevice(device), number)

"""The interpreter's devices. They answer queries as the runtime's do, and run kernels that are binaries."""

from __future__ import annotations

import functools
from dataclasses import dataclass

from irexplorer.analysis.device_queries import device_patterns
from irexplorer.analysis.devices import choices_of
from irexplorer.dialects import hal, util, vm
from irexplorer.errors import Error
from irexplorer.ir import Module
from irexplorer.runtime import drivers, vulkan
from irexplorer.runtime.cpu import driver as cpu_driver
from irexplorer.runtime.direct import Kernels

_IMAGINED_GPUS = 8


@dataclass(frozen=True)
class Device:
    """One of the CPU's or Vulkan's devices."""

    device_id: str
    ordinal: int

    def __str__(self) -> str:
        return f'"{self.device_id}"[{self.ordinal}]'

    def answer(self, category: str, key: str) -> int | None:
        """What it says to a `hal.device.query`, or None if it does not know the key."""
        if self.device_id != vulkan.DEVICE_ID:
            return cpu_driver.answer(category, key)
        if (common := vulkan.answer(category, key)) is not None:
            return common
        try:
            return vulkan.answer(category, key, vulkan.adapters()[self.ordinal])
        except (Error, IndexError):  # It is imagined.
            return None

    def load(self, binary: bytes) -> Kernels:
        """Load a binary on the real device."""
        return Kernels(
            binary, vulkan.create_device(self.ordinal) if self.device_id == vulkan.DEVICE_ID else None
        )


_device = functools.cache(Device)  # The IR compares devices by identity.
CPU = _device(cpu_driver.DEVICE_ID, 0)


def device_of(value: object) -> Device:
    """The device that a value stands for. Until devices are searched for, that is a global's first choice."""
    if isinstance(value, Device):
        return value
    match next(choices_of(value), None):
        case hal.DeviceTarget(vulkan.DEVICE_ID | cpu_driver.DEVICE_ID) as target:
            return _device(target.device_id, target.ordinal)
        case hal.DeviceAlias(vulkan.DEVICE_ID, ordinal):
            return _device(vulkan.DEVICE_ID, ordinal or 0)
        case hal.DeviceOrdinal(ordinal) if ordinal > 0:  # The runtime offers the CPU first.
            return _device(vulkan.DEVICE_ID, ordinal - 1)
    return CPU


def offered_to(module: Module) -> list[Device]:
    """The devices that a module can find. Kernels that are still IR need no real GPU."""
    variables = (op for op in module.children() if isinstance(op, util.Global | vm.Global))
    named = sum(op.type in (hal.DEVICE, vm.RefType(hal.DEVICE)) for op in variables)
    further = [_device(cpu_driver.DEVICE_ID, ordinal) for ordinal in range(1, named)]
    if not drivers.wants_vulkan(device_patterns(module)):
        return [CPU, *further]
    try:
        count = _IMAGINED_GPUS if module.walk(hal.ExecutableVariant) else len(vulkan.adapters())
    except Error:
        count = 0
    return [CPU, *(_device(vulkan.DEVICE_ID, ordinal) for ordinal in range(count)), *further]

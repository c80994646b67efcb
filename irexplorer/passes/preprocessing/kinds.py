"""The kinds of device that we can compile for. A new back end adds a row to `KINDS`."""

import dataclasses
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Final

from irexplorer.dialects import hal
from irexplorer.ir import Dictionary
from irexplorer.runtime.cpu import Cpu, describe_cpu
from irexplorer.runtime.vulkan import EXECUTABLE_FORMAT, Gpu, describe_gpu


@dataclass(frozen=True)
class DeviceKind:
    """A driver in the runtime, with the back end that makes its executables."""

    name: str
    """What users call it."""
    device_id: str
    backend: str
    complete: Callable[[Mapping[str, Any], str, int], hal.ExecutableTarget]
    """The target that a partial configuration stands for, given the `cpu` option and the ordinal."""


def _cpu_target(settings: Mapping[str, Any], cpu: str, ordinal: int) -> hal.ExecutableTarget:
    described = Cpu.from_config(settings) if "cpu" in settings else describe_cpu(cpu)
    return hal.ExecutableTarget(
        "llvm-cpu", described.executable_format, Dictionary(dataclasses.asdict(described))
    )


def _gpu_target(settings: Mapping[str, Any], cpu: str, ordinal: int) -> hal.ExecutableTarget:
    described = Gpu.from_config(settings) if settings else describe_gpu(ordinal)
    return hal.ExecutableTarget("vulkan-spirv", EXECUTABLE_FORMAT, Dictionary(dataclasses.asdict(described)))


KINDS: Final = [
    DeviceKind("cpu", "local", "llvm-cpu", _cpu_target),
    DeviceKind("vulkan", "vulkan", "vulkan-spirv", _gpu_target),
]


def kind_named(name: str) -> DeviceKind | None:
    """The kind with this name or device id."""
    return next((kind for kind in KINDS if name in (kind.name, kind.device_id)), None)


def known_kinds() -> str:
    """A remedy for an unknown kind."""
    return "the kinds of device are: " + ", ".join(
        f'"{kind.name}" (in the IR, "{kind.device_id}")' for kind in KINDS
    )

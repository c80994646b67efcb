"""Describe a GPU to the compiler: what its shaders may use, and what tile sizes suit it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Final

from irexplorer.runtime.settings import checked_settings

DEVICE_ID: Final = "vulkan"
EXECUTABLE_FORMAT: Final = "vulkan-spirv-fb"


@dataclass(frozen=True)
class Gpu:
    """A GPU. The fields are the configuration of its `#hal.executable.target`.

    The defaults are the profile that is used where there is no device to ask: a desktop GPU.
    """

    compute_units: int = 64
    """How many workgroups it takes to give every core one."""
    subgroup_size: int = 32
    subgroup_arithmetic: bool = True
    max_threads: int = 1024
    """In one workgroup, along x."""
    shared_bytes: int = 32 << 10
    thread_registers: int = 128
    """How many 32-bit values a thread can hold and still run at full speed."""
    most_unrolled_trips: int = 16
    """The longest loop that the driver is asked to unroll. A software one would take minutes over it."""
    float16: bool = True
    float64: bool = True
    int8: bool = True
    int16: bool = True
    int64: bool = True
    storage8: bool = True
    """Whether a shader can load and store single bytes."""
    storage16: bool = True
    preserves_nan: bool = True
    """Whether it can be told to keep NaN, infinities and -0."""

    @staticmethod
    def from_config(config: Mapping[str, Any]) -> Gpu:
        """The GPU that a target's configuration describes. What it omits is the default profile's."""
        return Gpu(
            **checked_settings(config, vars(Gpu()), width="subgroup_size", may_be_zero="most_unrolled_trips")
        )

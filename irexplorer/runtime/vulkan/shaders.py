"""Load a SPIR-V module: check that the device has what it declares, and make a pipeline of each kernel."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import Any, Final

import numpy as np

from irexplorer.errors import Error
from irexplorer.runtime.host.context import Status
from irexplorer.runtime.manifest import Manifest
from irexplorer.runtime.vulkan.adapter import Adapter
from irexplorer.runtime.vulkan.binding import NULL, check, create, ffi, lib, vk
from irexplorer.runtime.vulkan.connection import LogicalDevice

_MAGIC: Final = 0x07230203
_HEADER_WORDS: Final = 5
_ENTRY_POINT, _EXECUTION_MODE, _CAPABILITY, _FUNCTION_END = 15, 16, 17, 56
_TYPE_BOOL, _TYPE_INT, _TYPE_FLOAT, _TYPE_VECTOR, _TYPE_ARRAY, _TYPE_POINTER = 20, 21, 22, 23, 28, 32
_CONSTANT, _VARIABLE = 43, 59
_LOCAL_SIZE, _PRESERVE_NAN = 17, 4461
_WORKGROUP_STORAGE: Final = 4
# What each capability needs beyond Vulkan 1.2 with device addresses.
_NEEDS: Final = {
    9: "shaderFloat16",
    10: "shaderFloat64",
    11: "shaderInt64",
    22: "shaderInt16",
    39: "shaderInt8",
    61: "subgroupBasic",
    62: "subgroupVote",
    63: "subgroupArithmetic",
    64: "subgroupBallot",
    65: "subgroupShuffle",
    66: "subgroupShuffleRelative",
    67: "subgroupClustered",
    4433: "storageBuffer16BitAccess",
    4448: "storageBuffer8BitAccess",
}
_ALWAYS: Final = {
    0,
    1,
    4466,
    5347,
}  # Matrix, Shader, SignedZeroInfNanPreserve, PhysicalStorageBufferAddresses
_RECOMPILE: Final = 'compile the program from its source on this machine, or use target="cpu"'


@dataclass
class Kernel:
    """An entry point."""

    name: bytes
    interface: list[int]
    size: list[int] = field(default_factory=lambda: [1, 1, 1])


class Declarations:
    """What a module asks of a device."""

    def __init__(self, code: bytes) -> None:
        self.features: set[str] = set()
        self.kernels: dict[int, Kernel] = {}
        self._shared: dict[int, int] = {}  # the bytes of each variable in shared memory
        self._numbers: dict[int, int] = {}  # a constant's value, or the bytes of a type or of its pointee
        for opcode, operands in _instructions(code):
            self._read(opcode, operands)

    def shared_bytes(self, kernel: Kernel) -> int:
        """The shared memory that a kernel uses."""
        return sum(self._shared.get(variable, 0) for variable in kernel.interface)

    def _read(self, opcode: int, operands: list[int]) -> None:
        numbers = self._numbers
        match operands:
            case [capability] if opcode == _CAPABILITY and capability not in _ALWAYS:
                self.features.add(_NEEDS.get(capability, f"SPIR-V capability {capability}"))
            case [_, function, *rest] if opcode == _ENTRY_POINT:
                name = np.array(rest, "<u4").tobytes().partition(b"\0")[0]
                self.kernels[function] = Kernel(name, rest[len(name) // 4 + 1 :])
            case [function, mode, *values] if opcode == _EXECUTION_MODE and function in self.kernels:
                if mode == _LOCAL_SIZE:
                    self.kernels[function].size = values
                elif mode == _PRESERVE_NAN:
                    self.features.update(f"shaderSignedZeroInfNanPreserveFloat{bits}" for bits in values)
            case [result] if opcode == _TYPE_BOOL:
                numbers[result] = 4
            case [result, bits, *_] if opcode in (_TYPE_INT, _TYPE_FLOAT):
                numbers[result] = bits // 8
            case [result, element, count] if opcode in (_TYPE_VECTOR, _TYPE_ARRAY):
                length = count if opcode == _TYPE_VECTOR else numbers.get(count, 0)
                numbers[result] = numbers.get(element, 0) * length
            case [result, _, pointee] if opcode == _TYPE_POINTER:
                numbers[result] = numbers.get(pointee, 0)
            case [_, result, value] if opcode == _CONSTANT:
                numbers[result] = value
            case [type_, result, storage, *_] if opcode == _VARIABLE and storage == _WORKGROUP_STORAGE:
                self._shared[result] = numbers.get(type_, 0)


def _instructions(code: bytes) -> Iterator[tuple[int, list[int]]]:
    words = np.frombuffer(code, "<u4", len(code) // 4).tolist()
    position, opcode = _HEADER_WORDS, 0
    while words[:1] == [_MAGIC] and position < len(words) and (length := words[position] >> 16):
        opcode = words[position] & 0xFFFF
        yield opcode, words[position + 1 : position + length]
        position += length
    if 4 * position != len(code) or opcode != _FUNCTION_END:
        raise Error("an executable is not a whole SPIR-V module", remedy=_RECOMPILE)


def check_support(declared: Declarations, adapter: Adapter) -> None:
    """Refuse, by name, what the device lacks. A driver need not notice, and may crash."""
    limits = adapter.limits
    reasons = [
        f"the program needs {name}, which it lacks" for name in sorted(declared.features - adapter.features)
    ]
    for kernel in declared.kernels.values():
        axes = zip("xyz", kernel.size, limits.maxComputeWorkGroupSize, strict=False)
        needs = [
            (math.prod(kernel.size), limits.maxComputeWorkGroupInvocations, "threads in a workgroup"),
            *((size, most, f"threads along {axis}") for axis, size, most in axes),
            (declared.shared_bytes(kernel), limits.maxComputeSharedMemorySize, "bytes of shared memory"),
        ]
        name = kernel.name.decode(errors="replace")
        reasons += [f"{name} needs {n:,} {what}, and it has {most:,}" for n, most, what in needs if n > most][
            :1
        ]
    if reasons:
        raise Error(
            f"{adapter.name} cannot run the compiled program", cause="; ".join(reasons), remedy=_RECOMPILE
        )


class Pipelines:
    """The kernels of one executable, by ordinal, compiled by the device's driver."""

    def __init__(self, logical: LogicalDevice, code: bytes) -> None:
        declared, device = Declarations(code), logical.handle
        check_support(declared, logical.adapter)
        self.manifest = Manifest(code, len(declared.kernels), Status.OUT_OF_RANGE)
        words = np.frombuffer(code, np.uint32).copy()
        info = vk.VkShaderModuleCreateInfo(codeSize=len(code), pCode=words.data)
        module = create(lib.vkCreateShaderModule, device, info)
        self.handles: list[Any] = []
        try:
            with ExitStack() as cleanup:
                for kernel in declared.kernels.values():
                    self.handles.append(_create_pipeline(logical, module, kernel.name))
                    cleanup.callback(lib.vkDestroyPipeline, device, self.handles[-1], NULL)
                self._cleanup = cleanup.pop_all()
        finally:
            lib.vkDestroyShaderModule(device, module, NULL)

    def close(self) -> None:
        """Destroy the pipelines."""
        self._cleanup.close()


def _create_pipeline(logical: LogicalDevice, module: Any, name: bytes) -> Any:
    stage = vk.VkPipelineShaderStageCreateInfo(
        stage=vk.VK_SHADER_STAGE_COMPUTE_BIT, module=module, pName=name
    )
    info = vk.VkComputePipelineCreateInfo(stage=stage, layout=logical.layout)
    pipeline = ffi.new("VkPipeline*")
    check(lib.vkCreateComputePipelines(logical.handle, NULL, 1, ffi.addressof(info), NULL, pipeline))
    return pipeline[0]

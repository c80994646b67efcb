"""What a physical device is and can do."""

from __future__ import annotations

import functools
import math
from typing import Any, Final

from irexplorer.runtime.cpu import thread_count
from irexplorer.runtime.device import matches
from irexplorer.runtime.vulkan.binding import NULL, ffi, lib, listed, vk
from irexplorer.runtime.vulkan.target import Gpu

API_VERSION: Final[int] = vk.VK_MAKE_VERSION(1, 2, 0)

_KINDS: Final = {  # best first
    vk.VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU: "discrete GPU",
    vk.VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU: "integrated GPU",
    vk.VK_PHYSICAL_DEVICE_TYPE_VIRTUAL_GPU: "virtual GPU",
    vk.VK_PHYSICAL_DEVICE_TYPE_OTHER: "device",
    vk.VK_PHYSICAL_DEVICE_TYPE_CPU: "software",
}
_REQUIRED: Final = ("bufferDeviceAddress", "timelineSemaphore")
# Each is turned on if the device has it. Robust buffer access would not cover accesses by address.
FEATURES: Final = {
    "VkPhysicalDeviceFeatures": ("shaderFloat64", "shaderInt64", "shaderInt16"),
    "VkPhysicalDeviceVulkan11Features": ("storageBuffer16BitAccess",),
    "VkPhysicalDeviceVulkan12Features": (
        *_REQUIRED,
        "storageBuffer8BitAccess",
        "shaderFloat16",
        "shaderInt8",
        "shaderSubgroupExtendedTypes",
        "scalarBlockLayout",
        "uniformBufferStandardLayout",
    ),
}
# The extensions that those features came from. A device that has the portability subset insists on it.
_WANTED_EXTENSIONS: Final = {
    "VK_KHR_portability_subset",
    "VK_KHR_buffer_device_address",
    "VK_KHR_timeline_semaphore",
    "VK_KHR_8bit_storage",
    "VK_KHR_16bit_storage",
    "VK_KHR_shader_float16_int8",
    "VK_KHR_shader_float_controls",
    "VK_KHR_shader_subgroup_extended_types",
    "VK_KHR_uniform_buffer_standard_layout",
    "VK_EXT_scalar_block_layout",
}
_VENDORS: Final = {
    0x1002: "amd",
    0x1010: "imagination",
    0x106B: "apple",
    0x10DE: "nvidia",
    0x13B5: "arm",
    0x5143: "qualcomm",
    0x8086: "intel",
    0x10005: "mesa",
}
_SUBGROUP_OPERATIONS: Final = (
    "Basic",
    "Vote",
    "Arithmetic",
    "Ballot",
    "Shuffle",
    "ShuffleRelative",
    "Clustered",
)
# Vulkan itself does not count cores. These extensions do: the product of the fields is the count.
_CORE_COUNTS: Final = {
    "VK_NV_shader_sm_builtins": ("ShaderSMBuiltinsPropertiesNV", ["shaderSMCount"]),
    "VK_AMD_shader_core_properties": (
        "ShaderCorePropertiesAMD",
        ["shaderEngineCount", "shaderArraysPerEngineCount", "computeUnitsPerShaderArray"],
    ),
    "VK_ARM_shader_core_builtins": ("ShaderCoreBuiltinsPropertiesARM", ["shaderCoreCount"]),
}


class Adapter:
    """A physical device. Looking at one does not start it."""

    def __init__(self, handle: Any) -> None:
        self.handle = handle
        self._properties = ffi.new("VkPhysicalDeviceProperties*")
        lib.vkGetPhysicalDeviceProperties(handle, self._properties)
        self.limits = self._properties.limits
        self.largest_grid: tuple[int, ...] = tuple(self.limits.maxComputeWorkGroupCount)
        self.name: str = ffi.string(self._properties.deviceName).decode(errors="replace")
        self.kind: str = _KINDS.get(self._properties.deviceType, "device")
        self.memory = ffi.new("VkPhysicalDeviceMemoryProperties*")
        lib.vkGetPhysicalDeviceMemoryProperties(handle, self.memory)
        extensions = listed(lib.vkEnumerateDeviceExtensionProperties, handle, NULL)
        self.extensions = {ffi.string(each.extensionName).decode() for each in extensions}
        families = listed(lib.vkGetPhysicalDeviceQueueFamilyProperties, handle)
        computing = [n for n, family in enumerate(families) if family.queueFlags & vk.VK_QUEUE_COMPUTE_BIT]
        self.queue_family = computing[0] if computing else None
        self.timestamp_bits: int = families[computing[0]].timestampValidBits if computing else 0

    @property
    def rank(self) -> int:
        """Lower is better."""
        return list(_KINDS.values()).index(self.kind)

    @property
    def version(self) -> str:
        """The version of Vulkan that its driver offers."""
        packed = self._properties.apiVersion
        return f"{packed >> 22 & 0x7F}.{packed >> 12 & 0x3FF}.{packed & 0xFFF}"

    @property
    def lacks(self) -> list[str]:
        """What every program needs and this device does not have."""
        if self._properties.apiVersion < API_VERSION:
            return ["Vulkan 1.2"]
        missing = [name for name in _REQUIRED if name not in self.features]
        return missing + ["a compute queue"] * (self.queue_family is None)

    @functools.cached_property
    def features(self) -> frozenset[str]:
        """The names of what shaders may use: features, float controls and subgroup operations."""
        newest = vk.VkPhysicalDeviceVulkan12Features()
        newer = vk.VkPhysicalDeviceVulkan11Features(pNext=newest)
        oldest = vk.VkPhysicalDeviceFeatures2(pNext=newer)
        lib.vkGetPhysicalDeviceFeatures2(self.handle, ffi.addressof(oldest))
        groups = zip([oldest.features, newer, newest], FEATURES.values(), strict=True)
        found = {name for group, names in groups for name in names if getattr(group, name)}
        floats = self._ask("FloatControlsProperties")
        controls = (f"shaderSignedZeroInfNanPreserveFloat{bits}" for bits in (16, 32, 64))
        found |= {name for name in controls if getattr(floats, name)}
        subgroups = self._ask("SubgroupProperties")
        if subgroups.supportedStages & vk.VK_SHADER_STAGE_COMPUTE_BIT:
            bits = enumerate(_SUBGROUP_OPERATIONS)
            found |= {f"subgroup{name}" for bit, name in bits if subgroups.supportedOperations >> bit & 1}
        return frozenset(found)

    @functools.cached_property
    def largest_allocation(self) -> int:
        """In bytes."""
        return int(self._ask("Maintenance3Properties").maxMemoryAllocationSize)

    @functools.cached_property
    def gpu(self) -> Gpu:
        """The device as the compiler sees it."""
        features, limits = self.features, self.limits
        widths = [32, *[16] * ("shaderFloat16" in features), *[64] * ("shaderFloat64" in features)]
        return Gpu(
            compute_units=self._compute_units(),
            subgroup_size=self._ask("SubgroupProperties").subgroupSize,
            subgroup_arithmetic="subgroupArithmetic" in features,
            max_threads=min(limits.maxComputeWorkGroupInvocations, limits.maxComputeWorkGroupSize[0]),
            shared_bytes=limits.maxComputeSharedMemorySize,
            # A software device keeps them in the cache, where there is room for more.
            thread_registers=256 if self.kind == "software" else Gpu.thread_registers,
            most_unrolled_trips=0 if self.kind == "software" else Gpu.most_unrolled_trips,
            float16="shaderFloat16" in features,
            float64="shaderFloat64" in features,
            int8="shaderInt8" in features,
            int16="shaderInt16" in features,
            int64="shaderInt64" in features,
            storage8="storageBuffer8BitAccess" in features,
            storage16="storageBuffer16BitAccess" in features,
            preserves_nan=all(f"shaderSignedZeroInfNanPreserveFloat{bits}" in features for bits in widths),
        )

    @property
    def enabled_extensions(self) -> list[str]:
        """Those that the device is started with."""
        return sorted(self.extensions & _WANTED_EXTENSIONS)

    @property
    def has_unified_memory(self) -> bool:
        """A discrete GPU may let the host map its memory too, but only over the bus."""
        both = vk.VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT | vk.VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT
        types = (self.memory.memoryTypes[number] for number in range(self.memory.memoryTypeCount))
        return self.kind != "discrete GPU" and any(each.propertyFlags & both == both for each in types)

    def answer(self, category: str, key: str) -> int | None:
        """What it says to the queries on which Vulkan's devices differ, or None for any other."""
        match category, key:
            case "hal.device.architecture", pattern:
                return matches(_VENDORS.get(self._properties.vendorID, "unknown"), pattern)
            case "hal.device.feature", pattern:
                return any(matches(feature, pattern) for feature in self.features)
            case "hal.device.extension", pattern:
                return any(matches(extension, pattern) for extension in self.enabled_extensions)
            case "hal.device", "min_allocation_alignment":
                # A heap's buffer starts at a multiple of this, and so does each allocation within it.
                return int(self.limits.minStorageBufferOffsetAlignment)
            case "hal.device", "unified_memory":
                return self.has_unified_memory
            case "hal.device", "max_descriptor_sets":
                return int(self.limits.maxBoundDescriptorSets)
            case "hal.dispatch", "concurrency":
                return self.gpu.compute_units
        return None

    def describe(self) -> str:
        """One line about a usable device."""
        gpu = self.gpu
        types = {"f16": gpu.float16, "f64": gpu.float64, "i8": gpu.int8, "i16": gpu.int16, "i64": gpu.int64}
        absent = ", ".join(name for name, present in types.items() if not present)
        return (
            f"{self.name}: {self.kind}, Vulkan {self.version}, subgroups of {gpu.subgroup_size},"
            f" {gpu.shared_bytes >> 10} KiB of shared memory{f', no {absent}' if absent else ''}"
        )

    def _compute_units(self) -> int:
        if self.kind == "software":
            return thread_count()
        for extension, (structure, fields) in _CORE_COUNTS.items():
            if extension in self.extensions:
                counts = self._ask(structure)
                return int(math.prod(getattr(counts, field) for field in fields))
        return Gpu.compute_units if self.kind == "discrete GPU" else Gpu.compute_units // 4

    def _ask(self, structure: str) -> Any:
        answer = getattr(vk, f"VkPhysicalDevice{structure}")()
        question = vk.VkPhysicalDeviceProperties2(pNext=answer)
        lib.vkGetPhysicalDeviceProperties2(self.handle, ffi.addressof(question))
        return answer

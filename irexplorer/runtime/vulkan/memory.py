"""Allocate device memory in chunks, and hand out parts of them.

A driver may allow as few as 4,096 allocations, and each is slow. So a heap takes memory a chunk at a time,
with one buffer over the whole chunk, and gives a chunk back when its last part is free.
"""

from __future__ import annotations

import bisect
import itertools
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any, Final

from irexplorer.runtime import memory_limits
from irexplorer.runtime.vulkan.adapter import Adapter
from irexplorer.runtime.vulkan.binding import (
    NULL,
    OutOfMemory,
    address,
    check,
    create,
    ffi,
    lib,
    out_of_memory,
    vk,
)

ALIGNMENT: Final = 256  # the most that any device asks of an offset

LOCAL: Final[int] = vk.VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT
MAPPED: Final[int] = vk.VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | vk.VK_MEMORY_PROPERTY_HOST_COHERENT_BIT
CACHED: Final[int] = vk.VK_MEMORY_PROPERTY_HOST_CACHED_BIT

_USAGE: Final = (
    vk.VK_BUFFER_USAGE_TRANSFER_SRC_BIT
    | vk.VK_BUFFER_USAGE_TRANSFER_DST_BIT
    | vk.VK_BUFFER_USAGE_STORAGE_BUFFER_BIT
    | lib.VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT  # `vk` lacks some of the newer constants.
)
_numbers = itertools.count(1)


def aligned(size: int) -> int:
    """The next multiple of `ALIGNMENT`."""
    return -(-size // ALIGNMENT) * ALIGNMENT


class Chunk:
    """One allocation, and the ranges of it that are free."""

    def __init__(self, size: int, buffer: Any, device_address: int, data: int, cleanup: ExitStack) -> None:
        self.number = next(_numbers)
        self.size, self.buffer, self.address, self.data = size, buffer, device_address, data
        self.cleanup = cleanup
        self.descriptor_set: Any = None
        self.free = [(0, size)]  # starts and ends, in order, no two touching

    def take(self, size: int) -> int | None:
        """The offset of the first free range that is long enough."""
        for position, (start, end) in enumerate(self.free):
            if end - start >= size:
                self.free[position : position + 1] = [(start + size, end)] if start + size < end else []
                return start
        return None

    def give(self, start: int, end: int) -> None:
        """Free a range, and join it to its free neighbours."""
        low = high = bisect.bisect(self.free, (start, end))
        if low and self.free[low - 1][1] == start:
            low -= 1
            start = self.free[low][0]
        if high < len(self.free) and self.free[high][0] == end:
            end = self.free[high][1]
            high += 1
        self.free[low:high] = [(start, end)]


@dataclass(frozen=True)
class Part:
    """A range of a chunk."""

    heap: Heap
    chunk: Chunk
    offset: int
    size: int

    def close(self) -> None:
        """Free it. No pending command may use it."""
        self.chunk.give(self.offset, self.offset + self.size)
        if self.chunk.free == [(0, self.chunk.size)]:
            del self.heap.chunks[self.chunk.number]
            self.chunk.cleanup.close()


class Heap:
    """Memory for one purpose. `choices` are the properties that it should have, best first."""

    def __init__(
        self, adapter: Adapter, device: Any, choices: Sequence[int], chunk_bytes: int, uniform_range: int = 0
    ) -> None:
        """With `uniform_range`, a uniform block of that many bytes may start anywhere in a part."""
        self._adapter, self._device, self._choices = adapter, device, choices
        self._chunk_bytes, self._uniform_range = chunk_bytes, uniform_range
        self.chunks: dict[int, Chunk] = {}

    def allocate(self, size: int) -> Part:
        """At least `size` bytes."""
        size = aligned(max(size, 1))
        for chunk in self.chunks.values():
            # A small part must not keep a chunk alive that was made for one large one.
            if chunk.size <= self._chunk_bytes and (offset := chunk.take(size)) is not None:
                return Part(self, chunk, offset, size)
        try:
            chunk = self._create_chunk(size if 2 * size > self._chunk_bytes else self._chunk_bytes)
        except OutOfMemory:
            chunk = self._create_chunk(size)
        self.chunks[chunk.number] = chunk
        chunk.take(size)
        return Part(self, chunk, 0, size)

    def _create_chunk(self, size: int) -> Chunk:
        device = self._device
        if size > (largest := self._adapter.largest_allocation):
            raise out_of_memory(f"{size:,} bytes are needed in one piece, and it allows {largest:,}")
        if self._adapter.kind != "discrete GPU" and (cause := memory_limits.shortage(size)):
            raise out_of_memory(cause)  # Its memory is the host's.
        usage = _USAGE | (vk.VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT if self._uniform_range else 0)
        with ExitStack() as cleanup:
            info = vk.VkBufferCreateInfo(size=size + self._uniform_range, usage=usage)
            buffer = create(lib.vkCreateBuffer, device, info)
            cleanup.callback(lib.vkDestroyBuffer, device, buffer, NULL)
            memory, properties = self._allocate_memory(buffer)
            cleanup.callback(lib.vkFreeMemory, device, memory, NULL)
            check(lib.vkBindBufferMemory(device, buffer, memory, 0))
            data = ffi.new("void**")
            if properties & MAPPED:
                check(lib.vkMapMemory(device, memory, 0, info.size, 0, data))
            question = vk.VkBufferDeviceAddressInfo(buffer=buffer)
            device_address = lib.vkGetBufferDeviceAddress(device, ffi.addressof(question))
            return Chunk(size, buffer, device_address, address(data[0]), cleanup.pop_all())

    def _allocate_memory(self, buffer: Any) -> tuple[Any, int]:
        """Memory for `buffer`, and the choice that it meets."""
        needs, offered = ffi.new("VkMemoryRequirements*"), self._adapter.memory
        lib.vkGetBufferMemoryRequirements(self._device, buffer, needs)
        flags = vk.VkMemoryAllocateFlagsInfo(flags=lib.VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT)
        for properties, number in itertools.product(self._choices, range(offered.memoryTypeCount)):
            kind = offered.memoryTypes[number]
            special = kind.propertyFlags & ~(LOCAL | MAPPED | CACHED)  # Those need features of their own.
            suits = needs.memoryTypeBits >> number & 1 and kind.propertyFlags & properties == properties
            if suits and not special and needs.size <= offered.memoryHeaps[kind.heapIndex].size:
                info = vk.VkMemoryAllocateInfo(pNext=flags, allocationSize=needs.size, memoryTypeIndex=number)
                try:
                    return create(lib.vkAllocateMemory, self._device, info), properties
                except OutOfMemory:
                    continue
        raise out_of_memory(f"{needs.size:,} bytes could not be allocated on {self._adapter.name}")

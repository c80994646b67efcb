"""The logical device: one for each physical device in a process, shared by all its programs."""

from __future__ import annotations

import atexit
import functools
import itertools
import os
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Final, Protocol

from irexplorer.runtime.native import size_of
from irexplorer.runtime.native.system import calloc, create_lock, free
from irexplorer.runtime.vulkan.adapter import FEATURES, Adapter
from irexplorer.runtime.vulkan.binding import NULL, address, check, create, ffi, lib, vk
from irexplorer.runtime.vulkan.memory import CACHED, LOCAL, MAPPED, Chunk, Heap
from irexplorer.runtime.vulkan.state import FORKED, Discarded, Queue, VulkanDevice, take_discarded

_TABLE: Final = vk.VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER_DYNAMIC

connections: dict[int, Connection] = {}
"""By the address of the queue. Those that have failed stay, for as long as programs may refer to them."""

_connecting = threading.Lock()


class Resource(Protocol):
    """Something that native code holds by number."""

    def close(self) -> None:
        """Destroy it."""


def connect(adapter: Adapter) -> Connection:
    """The connection to a device: a new one if it is the first, or the last was lost."""
    with _connecting:
        for each in connections.values():
            if each.adapter is adapter and not each.queue.failure:
                return each
        connection = Connection(adapter)
        connections[connection.queue] = connection
        return connection


class Connection:
    """Owns what native code has asked for. The device starts at the first request, not when it is listed."""

    def __init__(self, adapter: Adapter) -> None:
        self.adapter = adapter
        self.queue = Queue(calloc(1, size_of(Queue)))
        self.queue.lock = create_lock()
        self.devices: set[VulkanDevice] = set()
        self.resources: dict[int, Any] = {}
        self.counts: Counter[str] = Counter()
        self.last_timestamp = 0
        self._numbers = itertools.count(1)
        self._lock = threading.Lock()

    @functools.cached_property
    def logical(self) -> LogicalDevice:
        """The started device. Use it only inside `turn`."""
        return LogicalDevice(self.adapter, self.queue)

    @contextmanager
    def turn(self) -> Iterator[LogicalDevice]:
        """Keep other threads from the heaps and pools, for the length of a `with` block."""
        try:
            with self._lock:
                self.close_discarded()
                yield self.logical
        finally:
            self.collect()

    def add(self, resource: Resource) -> int:
        """Keep a resource until native code discards the number that this returns."""
        number = next(self._numbers)
        self.resources[number] = resource
        return number

    def collect(self) -> None:
        """Destroy what has been discarded, or leave that to whoever has the turn.

        A finaliser can call this in the middle of its own thread's turn, so it must not wait.
        """
        while self.queue.discarded and self._lock.acquire(blocking=False):
            try:
                self.close_discarded()
            finally:
                self._lock.release()

    def close_discarded(self) -> None:
        """`collect`, for the thread that has the turn."""
        note = take_discarded(self.queue)
        while note:
            number, following = note.resource, Discarded(note.next)
            free(note)
            self.resources.pop(number).close()
            note = following

    def counters(self) -> Counter[str]:
        """How much has been done so far, and how much is held now."""
        with self.turn() as logical:
            held = sum(chunk.size for heap in logical.heaps for chunk in heap.chunks.values())
            now = {"device_bytes": held, "resources": len(self.resources)}
        return self.counts + Counter(submissions=self.queue.last_ticket, uploads=self.queue.uploads, **now)


class LogicalDevice:
    """A `VkDevice`, with all that is made once for it. It lasts as long as the process."""

    def __init__(self, adapter: Adapter, queue: Queue) -> None:
        self.adapter = adapter
        self.handle = handle = _create_device(adapter)
        self.table_range: int = min(adapter.limits.maxUniformBufferRange, 64 << 10)
        # A discrete GPU may let the host map its memory too, but reading that over the bus is very slow.
        unified = [] if adapter.kind == "discrete GPU" else [LOCAL | MAPPED | CACHED]
        # What an integrated GPU calls local may be only a small part of the memory that it can use.
        spare = [MAPPED | CACHED] if unified else []
        self.tensors = Heap(adapter, handle, [*unified, LOCAL, *spare], 64 << 20)
        self.staging = Heap(adapter, handle, [MAPPED | CACHED, MAPPED], 16 << 20)
        self.tables = Heap(adapter, handle, [LOCAL | MAPPED, MAPPED], 1 << 20, self.table_range)
        self.heaps = self.tensors, self.staging, self.tables
        binding = vk.VkDescriptorSetLayoutBinding(
            descriptorType=_TABLE, descriptorCount=1, stageFlags=vk.VK_SHADER_STAGE_COMPUTE_BIT
        )
        info = vk.VkDescriptorSetLayoutCreateInfo(pBindings=[binding])
        self._set_layout = create(lib.vkCreateDescriptorSetLayout, handle, info)
        info = vk.VkPipelineLayoutCreateInfo(pSetLayouts=[self._set_layout])
        self.layout = create(lib.vkCreatePipelineLayout, handle, info)
        info = vk.VkCommandPoolCreateInfo(queueFamilyIndex=adapter.queue_family)
        self.command_pool = create(lib.vkCreateCommandPool, handle, info)
        self._fill_in(queue)

    def buffer_of(self, chunk: int) -> Any:
        """The `VkBuffer` of the chunk with this number."""
        return (self.tensors.chunks.get(chunk) or self.staging.chunks[chunk]).buffer

    def descriptor_set(self, chunk: Chunk) -> Any:
        """The set through which shaders see the tables in `chunk`."""
        if chunk.descriptor_set is None:
            sizes = [vk.VkDescriptorPoolSize(type=_TABLE, descriptorCount=1)]
            info = vk.VkDescriptorPoolCreateInfo(maxSets=1, pPoolSizes=sizes)
            pool = create(lib.vkCreateDescriptorPool, self.handle, info)
            chunk.cleanup.callback(lib.vkDestroyDescriptorPool, self.handle, pool, NULL)
            info = vk.VkDescriptorSetAllocateInfo(descriptorPool=pool, pSetLayouts=[self._set_layout])
            sets = ffi.new("VkDescriptorSet[1]")
            check(lib.vkAllocateDescriptorSets(self.handle, ffi.addressof(info), sets))
            window = vk.VkDescriptorBufferInfo(buffer=chunk.buffer, range=self.table_range)
            write = vk.VkWriteDescriptorSet(
                dstSet=sets[0], descriptorCount=1, descriptorType=_TABLE, pBufferInfo=[window]
            )
            lib.vkUpdateDescriptorSets(self.handle, 1, ffi.addressof(write), 0, NULL)
            chunk.descriptor_set = sets
        return chunk.descriptor_set

    def _fill_in(self, queue: Queue) -> None:
        timeline = vk.VkSemaphoreTypeCreateInfo(semaphoreType=vk.VK_SEMAPHORE_TYPE_TIMELINE)
        semaphore = create(lib.vkCreateSemaphore, self.handle, vk.VkSemaphoreCreateInfo(pNext=timeline))
        handle = ffi.new("VkQueue*")
        lib.vkGetDeviceQueue(self.handle, self.adapter.queue_family, 0, handle)
        queue.device_handle, queue.handle, queue.semaphore = map(address, [self.handle, handle[0], semaphore])
        for field, name in {"submit": b"vkQueueSubmit", "wait": b"vkWaitSemaphores"}.items():
            setattr(queue, field, address(lib.vkGetDeviceProcAddr(self.handle, name)))


def _create_device(adapter: Adapter) -> Any:
    oldest, newer, newest = (
        getattr(vk, structure)(**{name: name in adapter.features for name in names})
        for structure, names in FEATURES.items()
    )
    newer.pNext = ffi.addressof(newest)
    queue = vk.VkDeviceQueueCreateInfo(queueFamilyIndex=adapter.queue_family, pQueuePriorities=[1.0])
    info = vk.VkDeviceCreateInfo(
        pNext=newer,
        pQueueCreateInfos=[queue],
        ppEnabledExtensionNames=adapter.enabled_extensions,
        pEnabledFeatures=oldest,
    )
    return create(lib.vkCreateDevice, adapter.handle, info)


@atexit.register
def _note_exit() -> None:
    for connection in connections.values():
        connection.queue.exiting = True


def _note_fork() -> None:
    """A forked child must call no Vulkan function, not even to free things."""
    for connection in connections.values():
        connection.queue.failure = FORKED


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_note_fork)

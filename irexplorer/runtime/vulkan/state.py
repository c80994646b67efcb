"""What the driver's native half and its Python half both read and write.

Python owns Vulkan's objects. Native code knows each by a *resource* number, which is never used twice.
"""

from __future__ import annotations

from collections.abc import Callable

from irexplorer.runtime.device import CommandBuffer, Executable
from irexplorer.runtime.host.blocks import Block, CachingDevice
from irexplorer.runtime.host.context import Context
from irexplorer.runtime.native import Array, Struct, native, size_of
from irexplorer.runtime.native.language import atomic_exchange, atomic_load, compare_exchange
from irexplorer.runtime.native.system import calloc

HEADER_WORDS = 8  # of a dispatch's entry in the table: the status word's address, the origin and the grid
FORKED = 1  # a `failure` that is no result code


class Discarded(Struct):
    """A resource that waits for Python to destroy it."""

    next: Discarded
    resource: int


class Queue(Struct):
    """The one queue of a logical device, which all programs share. It is never freed."""

    lock: int  # guards the handle and every list of recordings; its holder never waits for Python
    failure: int  # once it is not zero, nothing more can run
    exiting: bool  # Python is shutting down, and can no longer be asked to destroy things
    device_handle: int
    handle: int
    semaphore: int  # a timeline, whose value is the last ticket that has finished
    submit: Callable[[int, int, int, int], int]  # vkQueueSubmit
    wait: Callable[[int, int, int], int]  # vkWaitSemaphores
    last_ticket: int
    in_flight: Recording  # the latest first
    discarded: Discarded
    uploads: int


class VulkanDevice(CachingDevice):
    """One program's view of a logical device."""

    queue: Queue
    staged: bool  # whether to go through `staging` even if the host can reach the storage
    staging: VulkanDevice  # a cache of blocks in host memory, for the device to copy from and to
    idle: Recording  # the latest first


class DeviceBlock(Block):
    """Storage that is part of a chunk, which is one `VkBuffer`."""

    queue: Queue
    resource: int
    chunk: int
    offset: int  # within the chunk
    address: int  # at which shaders see it


class Shaders(Executable):
    """A pipeline for each export."""

    queue: Queue
    resource: int


class Slot(Struct):
    """Where one dispatch has its entries in the table. A grid that had to be cut has one for each piece."""

    first: int
    count: int
    stride: int


class Recording(CommandBuffer):
    """A Vulkan command buffer and its table. While in flight, it holds the commands that it runs."""

    next: Recording
    device: VulkanDevice
    key: Array[int]  # all that was recorded, as opposed to put in the table; its first word is its length
    resource: int
    handle: int
    status: Array[int]  # where kernels report failure
    slots: int  # a `Slot` for each dispatch
    timed: bool
    owner: Context  # null once its call has given up waiting
    ticket: int
    submitted: int  # when, if it is timed


@native
def discard(queue: Queue, resource: int) -> None:
    """Leave a resource for Python to destroy. This is safe in a finaliser, and while Ctrl-C unwinds."""
    note = Discarded(calloc(1, size_of(Discarded)))
    note.resource = resource
    note.next = Discarded(atomic_load(queue.discarded))
    while not compare_exchange(queue.discarded, note.next, note):
        note.next = Discarded(atomic_load(queue.discarded))


@native
def take_discarded(queue: Queue) -> Discarded:
    """Hand over the whole list."""
    return Discarded(atomic_exchange(queue.discarded, 0))

"""Get the CPU's storage from the C library, or borrow it from whoever owns it."""

from __future__ import annotations

from irexplorer.runtime.cpu import heap
from irexplorer.runtime.cpu.heap import HUGE_PAGE
from irexplorer.runtime.device import Device, Storage
from irexplorer.runtime.host.blocks import ALIGNMENT, Block, CachingDevice, evict, give_back
from irexplorer.runtime.host.context import Context
from irexplorer.runtime.host.objects import create, release, retain
from irexplorer.runtime.native import native, size_of
from irexplorer.runtime.native.system import free, memmove


class HostBlock(Block):
    """Storage in host memory."""

    allocation: int  # what the heap gave
    allocated_bytes: int


@native
def reserve(context: Context, device: CachingDevice, capacity: int) -> Block:
    """A block of aligned memory, or null if there is none even without the device's cache."""
    alignment = HUGE_PAGE if capacity >= HUGE_PAGE else ALIGNMENT
    allocation = heap.take(context, capacity + alignment)
    if not allocation:
        evict(device, 0)
        allocation = heap.take(context, capacity + alignment)
    if not allocation:
        return Block(0)
    block = HostBlock(create(size_of(HostBlock), give_back))
    block.allocation = allocation
    block.allocated_bytes = capacity + alignment
    block.data = (allocation + alignment - 1) & -alignment
    return block


@native
def dispose(block: Block) -> None:
    """Give a block's memory back to the system."""
    heap.give(HostBlock(block).allocation, HostBlock(block).allocated_bytes)
    free(block)


@native
def borrow(context: Context, device: Device, address: int, size: int) -> Storage:
    """Storage for memory that something else owns."""
    storage = Storage(create(size_of(Storage), end_loan))
    storage.device = Device(retain(device))
    storage.data = address
    storage.borrowed = True
    return storage


@native
def end_loan(storage: Storage) -> None:
    """Free borrowed storage, and leave the memory alone."""
    release(storage.device)
    free(storage)


@native
def read(context: Context, storage: Storage, offset: int, target: int, length: int) -> None:
    """Copy bytes out of storage."""
    memmove(target, storage.data + offset, length)


@native
def write(context: Context, storage: Storage, offset: int, source: int, length: int) -> None:
    """Copy bytes into storage."""
    memmove(storage.data + offset, source, length)

"""Keep freed blocks of memory for the next call, on any device.

Fresh memory costs a page fault for every page touched, or a call into a GPU's driver, and either can outlast
the kernel that fills it. So a freed block waits in a list for its size class, and a program that is called
again asks the system for nothing. The cache is bounded, and empties when its program goes away.
"""

from __future__ import annotations

from collections.abc import Callable

from irexplorer.runtime.device import Device, Storage
from irexplorer.runtime.host.context import Context, Status, fail
from irexplorer.runtime.host.objects import release, retain
from irexplorer.runtime.native import WORD, Array, Struct, native, size_of
from irexplorer.runtime.native.language import atomic_exchange, atomic_store
from irexplorer.runtime.native.system import calloc, yield_processor

ALIGNMENT = 64
LARGEST_BLOCK = 1 << 46
CLASSES_PER_DOUBLING = 4
CLASS_COUNT = 48 * CLASSES_PER_DOUBLING
SPARE_BUDGET = 32 << 20


class Block(Storage):
    """Storage that can be cached. Its `destroy` is `give_back`."""

    capacity: int
    size_class: int
    next: Block


class CachingDevice(Device):
    """A device that keeps freed blocks."""

    reserve: Callable[[Context, CachingDevice, int], Block]  # a new block of that capacity, or null
    dispose: Callable[[Block], None]
    free_blocks: Array[Block]  # a list for each size class
    cached_bytes: int
    budget: int
    next_victim: int  # the size class to evict from


class Lock(Struct):
    """A spin lock."""

    held: int


# One lock serves all caches, so that a forked child can simply clear it. An edit that `fork` cuts
# short leaves its list whole, and `cached_bytes` at worst too low.
CACHE_LOCK = Lock(calloc(1, size_of(Lock)))


@native
def lock_caches() -> None:
    """Wait until no other thread is editing a cache."""
    while atomic_exchange(CACHE_LOCK.held, 1):
        yield_processor()


@native
def unlock_caches() -> None:
    """Undo `lock_caches`."""
    atomic_store(CACHE_LOCK.held, 0)


@native
def start_cache(device: CachingDevice) -> None:
    """Give a new device its empty cache."""
    device.free_blocks = Array[Block](calloc(CLASS_COUNT, WORD))
    device.budget = SPARE_BUDGET


@native
def allocate(context: Context, device: CachingDevice, size: int) -> Block:
    """At least `size` bytes: at most a quarter more, so that nearly equal sizes share blocks."""
    if size < 0 or size > LARGEST_BLOCK:
        return refuse(context, size)
    last = max(size, ALIGNMENT) - 1
    shift = last.bit_length() - CLASSES_PER_DOUBLING.bit_length()
    steps = (last >> shift) + 1
    size_class = shift * CLASSES_PER_DOUBLING + steps
    block = take_cached(device, size_class)
    if not block:
        block = take_fresh(context, device, steps << shift)
    if not block:
        return refuse(context, size)
    block.references = 1
    block.borrowed = False
    block.size_class = size_class
    block.device = Device(retain(device))
    return block


@native
def refuse(context: Context, size: int) -> Block:
    """Fail for want of memory."""
    context.requested_bytes = size
    return Block(fail(context, Status.RESOURCE_EXHAUSTED))


@native
def take_cached(device: CachingDevice, size_class: int) -> Block:
    """The block of this class that was freed last, and so is likeliest to be in the CPU's caches."""
    lock_caches()
    block = device.free_blocks[size_class]
    if block:
        device.cached_bytes -= block.capacity
        device.free_blocks[size_class] = block.next
    unlock_caches()
    return block


@native
def take_fresh(context: Context, device: CachingDevice, capacity: int) -> Block:
    """A new block. The cache grows to hold two calls' worth: the last results outlive the next call."""
    block = device.reserve(context, device, capacity)
    if not block:
        return block
    block.capacity = capacity
    context.fresh_bytes += capacity
    if device.budget:
        device.budget = max(device.budget, SPARE_BUDGET + 2 * context.fresh_bytes)
    return block


@native
def give_back(block: Block) -> None:
    """Put a block that nothing uses in its device's cache."""
    device = CachingDevice(block.device)
    lock_caches()
    block.next = device.free_blocks[block.size_class]
    device.free_blocks[block.size_class] = block
    device.cached_bytes += block.capacity
    unlock_caches()
    evict(device, device.budget)
    release(device)


@native
def evict(device: CachingDevice, budget: int) -> None:
    """Free blocks until the cache fits a budget. Classes take turns, so those no longer used drain."""
    while device.cached_bytes > budget:
        device.next_victim = (device.next_victim + 1) % CLASS_COUNT
        victim = take_cached(device, device.next_victim)
        if victim:
            device.dispose(victim)


@native
def stop_caching(device: CachingDevice) -> None:
    """Empty the cache, and keep it empty."""
    device.budget = 0
    evict(device, 0)

"""Vulkan behind the device interface: its storage, its executables, and the table itself."""

from __future__ import annotations

from irexplorer.runtime.device import CommandKind, Device, Executable, Storage
from irexplorer.runtime.host import blocks, commands
from irexplorer.runtime.host.blocks import Block, CachingDevice
from irexplorer.runtime.host.context import Context, Status, fail, poll_now
from irexplorer.runtime.host.objects import Bytes, create, release, retain
from irexplorer.runtime.native import native, size_of
from irexplorer.runtime.native.system import acquire_lock, free, memmove, release_lock
from irexplorer.runtime.vulkan import recordings, services, submission
from irexplorer.runtime.vulkan.adapter import Adapter
from irexplorer.runtime.vulkan.binding import vk
from irexplorer.runtime.vulkan.connection import connect
from irexplorer.runtime.vulkan.state import (
    FORKED,
    DeviceBlock,
    Queue,
    Recording,
    Shaders,
    VulkanDevice,
    discard,
)
from irexplorer.runtime.vulkan.submission import usable

STAGING_BYTES = 8 << 20  # the most that crosses to or from the host at a time


def create_device(adapter: Adapter, staged: bool) -> Device:
    """A device with caches of its own. All those of one adapter share a queue, and so their storage."""
    connection = connect(adapter)
    device = create_table(connection.queue)
    device.staging = create_table(connection.queue)
    device.staged = staged
    connection.devices.add(device)
    return device


@native
def create_table(queue: Queue) -> VulkanDevice:
    """A device with every entry filled in."""
    device = VulkanDevice(create(size_of(VulkanDevice), destroy_device))
    device.queue = queue
    device.memory = queue
    # The entries below know that the device they are handed is this kind.
    device.allocate = blocks.allocate  # type: ignore[assignment]
    device.load = load  # type: ignore[assignment]
    device.query = services.query  # type: ignore[assignment]
    device.submit = submission.submit  # type: ignore[assignment]
    device.wait = submission.wait  # type: ignore[assignment]
    device.finish = submission.finish  # type: ignore[assignment]
    device.trim = trim  # type: ignore[assignment]
    device.borrow = upload
    device.read = read
    device.write = write
    device.reserve = reserve
    device.dispose = dispose
    blocks.start_cache(device)
    return device


@native
def collect(queue: Queue) -> None:
    """Have Python destroy what has been discarded, now."""
    if queue.discarded and queue.failure != FORKED and not queue.exiting:
        services.collect(queue)


@native
def trim(device: VulkanDevice) -> None:
    """Empty the caches, and keep them empty."""
    queue = device.queue
    if queue.failure == FORKED:
        return
    services.forget(device)
    blocks.stop_caching(device)
    blocks.stop_caching(device.staging)
    acquire_lock(queue.lock, True)
    recordings.destroy_all(queue, device.idle)
    device.idle = Recording(0)
    latest = queue.last_ticket if queue.in_flight else 0
    release_lock(queue.lock)
    if latest and (queue.failure or submission.await_ticket(queue, latest, 0) == vk.VK_SUCCESS):
        submission.retire(Context(0), queue, latest)
    collect(queue)


@native
def destroy_device(device: VulkanDevice) -> None:
    """Free a device that has been trimmed, and that no storage refers to."""
    release(device.staging)
    collect(device.queue)
    free(device.free_blocks)
    free(device)


@native
def reserve(context: Context, cache: CachingDevice, capacity: int) -> Block:
    """A new block. If memory is short, pending commands and the caches first give up what they hold."""
    device = VulkanDevice(cache)
    block = DeviceBlock(create(size_of(DeviceBlock), give_back))
    poll_now(context)
    if usable(context, device.queue):
        services.reserve(context, device, block, capacity, False)
    if not block.resource and not context.status:
        submission.finish(context, device)
    if not block.resource and not context.status:
        services.reserve(context, device, block, capacity, True)
    if block.resource:
        block.queue = device.queue
        return block
    free(block)
    return Block(0)


@native
def give_back(block: DeviceBlock) -> None:
    """Cache a block. If its program has gone, no later call will come to collect it."""
    queue = block.queue
    orphaned = not VulkanDevice(block.device).budget
    blocks.give_back(block)
    if orphaned:
        collect(queue)


@native
def dispose(block: Block) -> None:
    """Return a block to its heap."""
    discard(DeviceBlock(block).queue, DeviceBlock(block).resource)
    free(block)


@native
def upload(context: Context, device: Device, address: int, size: int) -> Storage:
    """Storage that reads as host memory, by being a copy of it."""
    storage = device.allocate(context, device, size)
    if storage:
        storage.borrowed = True
        write(context, storage, 0, address, size)
    return storage


@native
def read(context: Context, storage: Storage, offset: int, target: int, length: int) -> None:
    """Copy bytes to the host."""
    device = VulkanDevice(storage.device)
    if not usable(context, device.queue):
        return
    if storage.data and not device.staged:
        memmove(target, storage.data + offset, length)
        return
    done = 0
    while done < length and not context.status:
        size = min(STAGING_BYTES, length - done)
        between = blocks.allocate(context, device.staging, size)
        if between and copy_now(context, device, storage, offset + done, between, 0, size):
            memmove(target + done, between.data, size)
        release(between)
        done += size


@native
def write(context: Context, storage: Storage, offset: int, source: int, length: int) -> None:
    """Copy bytes from the host."""
    device = VulkanDevice(storage.device)
    if not usable(context, device.queue):
        return
    device.queue.uploads += 1
    if storage.data and not device.staged:
        memmove(storage.data + offset, source, length)
        return
    done = 0
    while done < length and not context.status:
        size = min(STAGING_BYTES, length - done)
        between = blocks.allocate(context, device.staging, size)
        if between:
            memmove(between.data, source + done, size)
            copy_now(context, device, between, 0, storage, offset + done, size)
        release(between)
        done += size


@native
def copy_now(
    context: Context,
    device: VulkanDevice,
    source: Storage,
    source_offset: int,
    target: Storage,
    target_offset: int,
    length: int,
) -> bool:
    """Have the device copy bytes, wait for it, and say whether that went well."""
    recorded = commands.create_commands(context, device)
    command = commands.append(recorded, CommandKind.COPY, 2, 0)
    for index in range(2):
        binding = command.bindings[index]
        binding.storage = Storage(retain(target if index else source))
        binding.offset = target_offset if index else source_offset
        binding.length = length
    submission.submit(context, device, recorded)
    submission.finish(context, device)
    release(recorded)
    return not context.status


@native
def load(context: Context, device: VulkanDevice, binary: Bytes) -> Executable:
    """Turn a SPIR-V module into pipelines."""
    shaders = Shaders(create(size_of(Shaders), unload))
    shaders.queue = device.queue
    poll_now(context)
    if usable(context, device.queue):
        services.load(context, shaders, binary)
    if shaders.resource:
        return shaders
    free(shaders)
    return Executable(fail(context, Status.CANCELLED))


@native
def unload(shaders: Shaders) -> None:
    """Free an executable. Its pipelines go when its program's device does, if not before."""
    discard(shaders.queue, shaders.resource)
    free(shaders)

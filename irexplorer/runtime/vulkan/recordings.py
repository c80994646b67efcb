"""Keep each program's idle recordings, so that commands like earlier ones need not be recorded again."""

from __future__ import annotations

from irexplorer.runtime.device import Command, CommandBuffer
from irexplorer.runtime.host.commands import clear
from irexplorer.runtime.host.context import Context, Status, fail, poll_now
from irexplorer.runtime.host.objects import release, retain
from irexplorer.runtime.native import Array, native, size_of
from irexplorer.runtime.native.system import (
    acquire_lock,
    calloc,
    free,
    release_lock,
)
from irexplorer.runtime.vulkan import services, tables
from irexplorer.runtime.vulkan.state import Queue, Recording, VulkanDevice, discard

MOST_IDLE = 512


@native
def prepare(context: Context, device: VulkanDevice, commands: CommandBuffer) -> Recording:
    """Move the commands into a recording: an idle one that fits, or else a new one."""
    key = tables.key_of(commands)
    recording = take_idle(device, key)
    if recording:
        free(key)
    else:
        recording = Recording(calloc(1, size_of(Recording)))
        recording.key = key
    recording.device = VulkanDevice(retain(device))
    recording.first = commands.first
    commands.first = Command(0)
    commands.last = Command(0)
    if not recording.resource:
        poll_now(context)
    if not recording.resource and not context.status:
        services.record(context, device.queue, recording)
    if not recording.resource:
        fail(context, Status.CANCELLED)
    return recording


@native
def take_idle(device: VulkanDevice, key: Array[int]) -> Recording:
    """The idle recording with this key, or null. A miss in a full cache drops what was used longest ago."""
    acquire_lock(device.queue.lock, True)
    previous = Recording(0)
    each = device.idle
    passed = 0
    while each and passed < MOST_IDLE and not tables.same_key(each.key, key):
        previous = each
        each = each.next
        passed += 1
    if passed == MOST_IDLE:
        destroy_all(device.queue, each)
        each = Recording(0)
        previous.next = each
    elif each and previous:
        previous.next = each.next
    elif each:
        device.idle = each.next
    release_lock(device.queue.lock)
    return each


@native
def put_away(recording: Recording) -> None:
    """Let go of a recording's commands, and keep it for next time if its program is still there."""
    device = recording.device
    clear(recording)
    recording.next = Recording(0)
    acquire_lock(device.queue.lock, True)
    if recording.resource and device.budget:
        recording.next = device.idle
        device.idle = recording
    else:
        destroy_all(device.queue, recording)
    release_lock(device.queue.lock)
    release(device)


@native
def destroy_all(queue: Queue, first: Recording) -> None:
    """Free a list of recordings that hold no commands."""
    while first:
        following = first.next
        if first.resource:
            discard(queue, first.resource)
        free(first.key)
        free(first)
        first = following

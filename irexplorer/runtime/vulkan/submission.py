"""Submit commands to a Vulkan queue and wait for them, with no Python unless something must be recorded.

A recording is either idle, in its program's cache, or in flight, in the queue's list. In flight it holds its
commands, and through them their storage, so nothing that the device may touch is used again too soon.
A call retires only its own recordings and those that were abandoned, so each failure reaches its own caller.
"""

from __future__ import annotations

from irexplorer.runtime.device import FINISHED, CommandBuffer
from irexplorer.runtime.host.context import POLL_MICROSECONDS, Context, Status, fail, poll
from irexplorer.runtime.native import Struct, native, size_of
from irexplorer.runtime.native.language import stack
from irexplorer.runtime.native.system import (
    acquire_lock,
    c_int,
    memset,
    nanoseconds,
    release_lock,
)
from irexplorer.runtime.vulkan import recordings, services, tables
from irexplorer.runtime.vulkan.binding import vk
from irexplorer.runtime.vulkan.state import FORKED, Queue, Recording, VulkanDevice

MOST_IN_FLIGHT = 4  # for each call: enough to keep the device busy, and few enough to hold little memory


class Submission(Struct):
    """A `VkSubmitInfo`, the `VkTimelineSemaphoreSubmitInfo` behind it, and what the two point to.

    Each 32-bit member is padded to a word.
    """

    kind: int
    extension: int
    wait_count: int
    waits: int
    wait_stages: int
    command_buffer_count: int
    command_buffers: int
    signal_count: int
    signals: int
    timeline_kind: int
    timeline_extension: int
    wait_value_count: int
    wait_values: int
    signal_value_count: int
    signal_values: int
    command_buffer: int
    semaphore: int
    ticket: int


class Waiting(Struct):
    """A `VkSemaphoreWaitInfo`, and what it points to."""

    kind: int
    extension: int
    flags_and_count: int
    semaphores: int
    values: int
    semaphore: int
    ticket: int


TIMELINE_AT, COMMAND_BUFFER_AT, SIGNAL_AT, SIGNAL_VALUE_AT = (
    Submission.layout[name].offset for name in ("timeline_kind", "command_buffer", "semaphore", "ticket")
)
WAIT_AT, WAIT_VALUE_AT = (Waiting.layout[name].offset for name in ("semaphore", "ticket"))


@native
def usable(context: Context, queue: Queue) -> bool:
    """Fail if the device has been lost, or is another process's."""
    if queue.failure and not context.status:
        services.report_result(context, queue.failure)
    return not context.status


@native
def note_result(context: Context, queue: Queue, result: int) -> None:
    """Fail if a result code says so. The loss of the device is for good."""
    if result == vk.VK_ERROR_DEVICE_LOST:
        queue.failure = result
    if result < 0 and not context.status:
        services.report_result(context, result)


@native
def submit(context: Context, device: VulkanDevice, commands: CommandBuffer) -> int:
    """Take the commands, and start them."""
    queue = device.queue
    if not commands.first:
        return queue.last_ticket
    if usable(context, queue):
        wait(context, device, own_ticket(context, queue, MOST_IN_FLIGHT))
    if context.status:
        return FINISHED
    recording = recordings.prepare(context, device, commands)
    if not context.status:
        tables.write_table(context, recording)
    ticket = FINISHED if context.status else enqueue(context, queue, recording)
    if ticket == FINISHED:
        recordings.put_away(recording)
    return ticket


@native
def enqueue(context: Context, queue: Queue, recording: Recording) -> int:
    """Hand a recording to the device. Returns its ticket, or FINISHED if that fails."""
    info = stack(Submission)
    memset(info, 0, size_of(Submission))
    info.kind = vk.VK_STRUCTURE_TYPE_SUBMIT_INFO
    info.extension = info + TIMELINE_AT
    info.command_buffer_count = 1
    info.command_buffers = info + COMMAND_BUFFER_AT
    info.signal_count = 1
    info.signals = info + SIGNAL_AT
    info.timeline_kind = vk.VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO
    info.signal_value_count = 1
    info.signal_values = info + SIGNAL_VALUE_AT
    info.command_buffer = recording.handle
    info.semaphore = queue.semaphore
    recording.submitted = nanoseconds()
    acquire_lock(queue.lock, True)
    info.ticket = queue.last_ticket + 1
    result = c_int(queue.submit(queue.handle, 1, info, 0))
    if result == vk.VK_SUCCESS:
        queue.last_ticket = info.ticket
        recording.ticket = info.ticket
        recording.owner = context
        recording.next = queue.in_flight
        queue.in_flight = recording
    release_lock(queue.lock)
    note_result(context, queue, result)
    return info.ticket if result == vk.VK_SUCCESS else FINISHED


@native
def await_ticket(queue: Queue, ticket: int, microseconds: int) -> int:
    """Wait for no longer than `microseconds`, and give the result code."""
    info = stack(Waiting)
    info.kind = vk.VK_STRUCTURE_TYPE_SEMAPHORE_WAIT_INFO
    info.extension = 0
    info.flags_and_count = 1 << 32
    info.semaphores = info + WAIT_AT
    info.values = info + WAIT_VALUE_AT
    info.semaphore = queue.semaphore
    info.ticket = ticket
    return c_int(queue.wait(queue.device_handle, info, 1000 * microseconds))


@native
def wait(context: Context, device: VulkanDevice, ticket: int) -> None:
    """Block until a ticket has finished, or Ctrl-C is pressed."""
    queue = device.queue
    if ticket == FINISHED or (queue.failure and not usable(context, queue)):
        return
    result = vk.VK_TIMEOUT
    while result == vk.VK_TIMEOUT and context.status != Status.CANCELLED:
        result = await_ticket(queue, ticket, POLL_MICROSECONDS)
        poll(context)
    note_result(context, queue, result)
    if result == vk.VK_SUCCESS and context.status != Status.CANCELLED:
        retire(context, queue, ticket)


@native
def finish(context: Context, device: VulkanDevice) -> None:
    """Wait for all that this call has submitted. What it cannot wait for, a later call will retire."""
    queue = device.queue
    if queue.failure == FORKED:
        return
    wait(context, device, own_ticket(context, queue, 1))
    acquire_lock(queue.lock, True)
    each = queue.in_flight
    while each:
        if each.owner == context:
            each.owner = Context(0)
        each = each.next
    release_lock(queue.lock)
    if queue.discarded and not context.status:
        services.collect(queue)


@native
def own_ticket(context: Context, queue: Queue, age: int) -> int:
    """The ticket of this call's `age`th latest submission in flight, or FINISHED if it has fewer."""
    ticket = FINISHED
    acquire_lock(queue.lock, True)
    each = queue.in_flight
    while each and age:
        if each.owner == context:
            age -= 1
            ticket = each.ticket
        each = each.next
    release_lock(queue.lock)
    return FINISHED if age else ticket


@native
def retire(context: Context, queue: Queue, ticket: int) -> None:
    """Act on the finished submissions up to `ticket`, in order. With a null context, only abandoned ones."""
    finished = take_finished(context, queue, ticket)
    while finished:
        recording = finished
        finished = recording.next
        if recording.owner and recording.status[0]:
            fail(context, c_int(recording.status[0]))
        if recording.owner and recording.timed and not context.status:
            services.report_times(context, queue, recording)
        recordings.put_away(recording)


@native
def take_finished(context: Context, queue: Queue, ticket: int) -> Recording:
    """Take what `retire` wants out of the queue's list, which reverses its order."""
    finished = Recording(0)
    previous = Recording(0)
    acquire_lock(queue.lock, True)
    each = queue.in_flight
    while each:
        following = each.next
        if each.ticket > ticket or (each.owner and each.owner != context):
            previous = each
        else:
            if previous:
                previous.next = following
            else:
                queue.in_flight = following
            each.next = finished
            finished = each
        each = following
    release_lock(queue.lock)
    return finished

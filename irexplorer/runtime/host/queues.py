"""Submit work to a device and wait for it.

A fence stands for a ticket that some device gave out. A null fence has been reached already, and
so has one that no unfinished work has signalled: where the host does the work, that is every fence.
"""

from __future__ import annotations

from irexplorer.runtime.device import FINISHED, CommandBuffer, Device
from irexplorer.runtime.host import stand_ins, transfers
from irexplorer.runtime.host.buffers import Buffer, allocate, deallocate, present
from irexplorer.runtime.host.commands import clear
from irexplorer.runtime.host.context import Context
from irexplorer.runtime.host.objects import Object, create, destroy_plain
from irexplorer.runtime.native import Array, native, size_of


class Fence(Object):
    """A point in one device's queue. The module keeps the device alive."""

    device: Device
    ticket: int


@native
def create_fence(context: Context, device: Device) -> Fence:
    """A fence for one submission to signal."""
    fence = Fence(create(size_of(Fence), destroy_plain))
    fence.device = device
    return fence


@native
def wait(context: Context, fence: Fence) -> None:
    """Block until `fence` is reached."""
    if fence and fence.ticket != FINISHED:
        fence.device.wait(context, fence.device, fence.ticket)


@native
def include(context: Context, joined: Fence, fence: Fence) -> None:
    """Make `joined` come no sooner than `fence`. Across devices, the host waits."""
    if not joined or not fence or fence.ticket == FINISHED:
        return
    if joined.ticket != FINISHED and joined.device != fence.device:
        wait(context, fence)
    else:
        joined.device = fence.device
        joined.ticket = max(joined.ticket, fence.ticket)


@native
def join(context: Context, count: int, fences: Array[Fence]) -> Fence:
    """A fence that is reached when all of `fences` are."""
    joined = create_fence(context, Device(0))
    for index in range(count):
        include(context, joined, fences[index])
    return joined


@native
def wait_for_all(context: Context, count: int, fences: Array[Fence]) -> None:
    """Block until every fence is reached."""
    for index in range(count):
        wait(context, fences[index])


@native
def execute(context: Context, device: Device, after: Fence, signal: Fence, commands: CommandBuffer) -> None:
    """Run `commands` once `after` is reached, and then reach `signal`."""
    if after and after.device != device:
        wait(context, after)
    if context.status or not present(context, device) or not present(context, commands):
        return
    transfers.run_early(context, device, commands)
    if not commands.first:
        include(context, signal, after if after and after.device == device else Fence(0))
        return
    written = stand_ins.localize(context, device, commands)
    ticket = FINISHED if context.status else device.submit(context, device, commands)
    if written:
        device.wait(context, device, ticket)
        stand_ins.copy_back(context, written)
        stand_ins.drop(written)
    if signal:
        signal.device = device
        signal.ticket = ticket
    if ticket == FINISHED:
        clear(commands)  # so that the next allocation can reuse their storage


@native
def run_to_completion(context: Context, device: Device, commands: CommandBuffer) -> None:
    """Run `commands` and wait for them."""
    execute(context, device, Fence(0), Fence(0), commands)
    device.finish(context, device)


@native
def allocate_in_order(context: Context, device: Device, after: Fence, signal: Fence, size: int) -> Buffer:
    """A buffer that may be used once `signal` is reached."""
    include(context, signal, after)
    return allocate(context, device, size)


@native
def deallocate_in_order(
    context: Context, device: Device, after: Fence, signal: Fence, buffer: Buffer
) -> None:
    """Give up a buffer. Commands that have yet to run keep its storage until they have."""
    include(context, signal, after)
    deallocate(buffer)

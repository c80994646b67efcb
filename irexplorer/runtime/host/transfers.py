"""Copy bytes from another device's memory straight to where a command buffer wants them.

A driver can only run a copy whose two ends it can address, and a stand-in for the source would make two
copies of one. So the host does the transfer itself, ahead of the submission, if nothing could tell that it
came early. The compiler lays out memory so that this holds.
"""

from __future__ import annotations

from irexplorer.runtime.device import Binding, Command, CommandBuffer, CommandKind, Device
from irexplorer.runtime.host.context import Context
from irexplorer.runtime.host.objects import release
from irexplorer.runtime.host.stand_ins import move_bytes
from irexplorer.runtime.native import native
from irexplorer.runtime.native.system import free, nanoseconds


@native
def run_early(context: Context, device: Device, commands: CommandBuffer) -> None:
    """Do the transfers to `device` that can be done now, and take them out of `commands`."""
    previous = Command(0)
    command = commands.first
    while command:
        following = command.next
        if is_inbound(command, device) and can_go_first(commands, command):
            run(context, command)
            remove(commands, previous, command)
        else:
            previous = command
        command = following


@native
def is_inbound(command: Command, device: Device) -> bool:
    """Whether a command copies into the device's memory from another's."""
    return (
        command.kind == CommandKind.COPY
        and command.bindings[0].storage.device.memory != device.memory
        and command.bindings[1].storage.device.memory == device.memory
    )


@native
def can_go_first(commands: CommandBuffer, copy: Command) -> bool:
    """Whether no earlier command touches a copy's bytes, and no unfinished submission holds its target."""
    source = copy.bindings[0]
    target = copy.bindings[1]
    holders = 1  # the buffer that was allocated
    is_earlier = True
    command = commands.first
    while command:
        is_earlier = is_earlier and command != copy
        for index in range(command.binding_count):
            binding = command.bindings[index]
            holders += binding.storage == target.storage
            if is_earlier and (overlap(binding, source) or overlap(binding, target)):
                return False
        command = command.next
    return target.storage.references <= holders


@native
def overlap(one: Binding, other: Binding) -> bool:
    """Whether two bindings have a byte in common."""
    end = min(one.offset + one.length, other.offset + other.length)
    return one.storage == other.storage and max(one.offset, other.offset) < end


@native
def run(context: Context, copy: Command) -> None:
    """Do one transfer, and time it if that is wanted."""
    source = copy.bindings[0]
    target = copy.bindings[1]
    if copy.interval:
        copy.interval.start = nanoseconds()
    move_bytes(context, source.storage, source.offset, target.storage, target.offset, source.length)
    if copy.interval:
        copy.interval.end = nanoseconds()


@native
def remove(commands: CommandBuffer, previous: Command, copy: Command) -> None:
    """Take a copy out of the list, and free it."""
    if previous:
        previous.next = copy.next
    else:
        commands.first = copy.next
    if commands.last == copy:
        commands.last = previous
    release(copy.bindings[0].storage)
    release(copy.bindings[1].storage)
    free(copy)

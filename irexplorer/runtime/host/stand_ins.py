"""Let a device run commands on storage that lies in another device's memory.

Such a binding is pointed at a stand-in: storage of the device's own, with the same bytes. That is how an
argument reaches the devices that use it, and how a copy crosses that `transfers.py` cannot do. An argument
never changes, so its stand-in serves the whole call. Any other serves one submission, and is copied back.
"""

from __future__ import annotations

from irexplorer.runtime.device import (
    HOST_MEMORY,
    Binding,
    Command,
    CommandBuffer,
    CommandKind,
    Device,
    Storage,
)
from irexplorer.runtime.host.buffers import Buffer
from irexplorer.runtime.host.context import Context, Status, fail
from irexplorer.runtime.host.objects import release, retain
from irexplorer.runtime.native import Array, Struct, native, size_of
from irexplorer.runtime.native.system import calloc, free, malloc

ALIGNMENT = 64


class StandIn(Struct):
    """A copy of the bytes from `start` to `end` of `original`. It holds a reference to both storages."""

    next: StandIn
    original: Storage
    start: int
    end: int
    copy: Storage
    copy_offset: int  # where `start` lies in the copy


@native
def move_bytes(
    context: Context, source: Storage, source_offset: int, target: Storage, target_offset: int, length: int
) -> None:
    """Copy between the memories of two devices, through the host's."""
    if not length or context.status:
        return
    if source.device.memory == HOST_MEMORY:
        target.device.write(context, target, target_offset, source.data + source_offset, length)
    elif target.device.memory == HOST_MEMORY:
        source.device.read(context, source, source_offset, target.data + target_offset, length)
    else:
        between = malloc(length)
        if not between:
            context.requested_bytes = length
            fail(context, Status.RESOURCE_EXHAUSTED)
            return
        source.device.read(context, source, source_offset, between, length)
        if not context.status:
            target.device.write(context, target, target_offset, between, length)
        free(between)


@native
def localize(context: Context, device: Device, commands: CommandBuffer) -> StandIn:
    """Make every binding one of `device`'s. Returns the ranges to copy back once the commands have run."""
    written = StandIn(0)
    temporary = StandIn(0)
    command = commands.first
    while command:
        for index in range(command.binding_count):
            binding = command.bindings[index]
            if binding.storage.device.memory != device.memory and not context.status:
                stand_in = for_argument(context, device, binding)
                if not stand_in and not context.status:
                    stand_in = find(temporary, device, binding)
                    if not stand_in:
                        temporary = for_submission(context, device, commands, binding, temporary)
                        stand_in = temporary
                    written = bring_over(context, stand_in, command, index, written)
                if not context.status:
                    redirect(command, index, stand_in)
        command = command.next
    drop(temporary)
    return written


@native
def copy_back(context: Context, written: StandIn) -> None:
    """Bring the originals up to date."""
    while written:
        length = written.end - written.start
        move_bytes(context, written.copy, written.copy_offset, written.original, written.start, length)
        written = written.next


@native
def drop(first: StandIn) -> None:
    """Free a list of stand-ins."""
    while first:
        following = first.next
        release(first.original)
        release(first.copy)
        free(first)
        first = following


@native
def prepend(rest: StandIn, original: Storage, start: int, end: int, copy: Storage) -> StandIn:
    """A longer list, which takes over the caller's reference to `copy`."""
    first = StandIn(calloc(1, size_of(StandIn)))
    first.next = rest
    first.original = Storage(retain(original))
    first.start = start
    first.end = end
    first.copy = copy
    return first


@native
def covers(storage: Storage, start: int, end: int, binding: Binding) -> bool:
    """Whether a range of storage has all of a binding in it."""
    return storage == binding.storage and start <= binding.offset and binding.offset + binding.length <= end


@native
def find(each: StandIn, device: Device, binding: Binding) -> StandIn:
    """The stand-in of a list that can serve for `binding` on `device`, or null."""
    while each:
        if covers(each.original, each.start, each.end, binding) and each.copy.device.memory == device.memory:
            return each
        each = each.next
    return each


@native
def for_argument(context: Context, device: Device, binding: Binding) -> StandIn:
    """The stand-in for the argument that `binding` is part of, or null if it is part of none."""
    known = find(StandIn(context.stand_ins), device, binding)
    if known:
        return known
    for position in range(context.argument_count):
        view = Array[Buffer](context.arguments)[position]
        is_view = Array[bool](context.argument_is_view)[position]
        if is_view and covers(view.storage, view.offset, view.offset + view.length, binding):
            copy = device.allocate(context, device, view.length)
            move_bytes(context, view.storage, view.offset, copy, 0, view.length)
            end = view.offset + view.length
            context.stand_ins = prepend(StandIn(context.stand_ins), view.storage, view.offset, end, copy)
            return StandIn(context.stand_ins)
    return StandIn(0)


@native
def for_submission(
    context: Context, device: Device, commands: CommandBuffer, binding: Binding, rest: StandIn
) -> StandIn:
    """One stand-in for all that the commands use of a storage, so that each sees what the others wrote."""
    start = binding.offset
    end = start
    command = commands.first
    while command:
        for index in range(command.binding_count):
            other = command.bindings[index]
            if other.storage == binding.storage:
                start = min(start, other.offset & -ALIGNMENT)
                end = max(end, other.offset + other.length)
        command = command.next
    return prepend(rest, binding.storage, start, end, device.allocate(context, device, end - start))


@native
def bring_over(
    context: Context, stand_in: StandIn, command: Command, index: int, written: StandIn
) -> StandIn:
    """Copy a binding's bytes in if the command may read them, and add them to `written` if it may write."""
    binding = command.bindings[index]
    offset = binding.offset - stand_in.start
    is_source = command.kind == CommandKind.COPY and index == 0
    if is_source or command.kind == CommandKind.DISPATCH:
        move_bytes(context, binding.storage, binding.offset, stand_in.copy, offset, binding.length)
    if is_source or binding.storage.borrowed:
        return written
    end = binding.offset + binding.length
    written = prepend(written, binding.storage, binding.offset, end, Storage(retain(stand_in.copy)))
    written.copy_offset = offset
    return written


@native
def redirect(command: Command, index: int, stand_in: StandIn) -> None:
    """Point a binding at a stand-in."""
    binding = command.bindings[index]
    release(binding.storage)
    binding.storage = Storage(retain(stand_in.copy))
    binding.offset -= stand_in.start
    command.addresses[index] = binding.storage.data + binding.offset

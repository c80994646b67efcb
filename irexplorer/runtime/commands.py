"""Record commands as data. Every range is checked here, so that no driver has to."""

from __future__ import annotations

from irexplorer.runtime.buffers import Buffer, holds, present
from irexplorer.runtime.context import Context, Status, fail
from irexplorer.runtime.device import (
    Binding,
    Command,
    CommandBuffer,
    CommandKind,
    Device,
    Executable,
    Storage,
)
from irexplorer.runtime.native import WORD, Array, native, size_of
from irexplorer.runtime.native.language import store32
from irexplorer.runtime.native.system import calloc, free
from irexplorer.runtime.objects import create, release, retain
from irexplorer.runtime.recording import note

MAXIMUM_WORKGROUPS = (1 << 31) - 1


@native
def create_commands(context: Context, device: Device) -> CommandBuffer:
    """An empty command buffer. It is plain data, and so the same for every device."""
    return CommandBuffer(create(size_of(CommandBuffer), destroy_commands))


@native
def destroy_commands(commands: CommandBuffer) -> None:
    """Free a command buffer."""
    clear(commands)
    free(commands)


@native
def clear(commands: CommandBuffer) -> None:
    """Drop every command, and its hold on storage."""
    while commands.first:
        command = commands.first
        commands.first = command.next
        for index in range(command.binding_count):
            release(command.bindings[index].storage)
        release(command.executable)
        free(command)
    commands.last = Command(0)


@native
def append(commands: CommandBuffer, kind: int, binding_count: int, constant_count: int) -> Command:
    """A new last command, with room for its bindings and constants."""
    arrays = binding_count * (2 * WORD + size_of(Binding))
    command = Command(calloc(1, size_of(Command) + arrays + 4 * constant_count))
    command.kind = kind
    command.bindings = Array[Binding](command + size_of(Command))
    command.addresses = Array[int](command.bindings + binding_count * WORD)
    command.binding_count = binding_count
    for index in range(binding_count):
        command.bindings[index] = Binding(command.addresses + binding_count * WORD + index * size_of(Binding))
    command.constants = command.bindings + arrays
    command.constant_count = constant_count
    if commands.last:
        commands.last.next = command
    else:
        commands.first = command
    commands.last = command
    return command


@native
def bind(context: Context, command: Command, index: int, buffer: Buffer, offset: int, length: int) -> None:
    """Make a range of `buffer` one of the command's bindings."""
    if holds(context, buffer, offset, length):
        binding = command.bindings[index]
        binding.storage = Storage(retain(buffer.storage))
        binding.offset = buffer.offset + offset
        binding.length = length
        command.addresses[index] = binding.storage.data + binding.offset


@native
def record_dispatch(
    context: Context,
    commands: CommandBuffer,
    executable: Executable,
    ordinal: int,
    x: int,
    y: int,
    z: int,
    constant_count: int,
    constants: Array[int],
    range_words: int,
    ranges: Array[int],
) -> None:
    """Run an export over a grid of workgroups. `ranges` has a buffer, an offset and a length per binding."""
    if not present(context, commands) or not present(context, executable):
        return
    if ordinal < 0 or ordinal >= executable.export_count or max(x, max(y, z)) > MAXIMUM_WORKGROUPS:
        fail(context, Status.OUT_OF_RANGE)
        return
    command = append(commands, CommandKind.DISPATCH, range_words // 3, constant_count)
    command.executable = Executable(retain(executable))
    command.ordinal = ordinal
    command.x = max(x, 0)
    command.y = max(y, 0)
    command.z = max(z, 0)
    for index in range(constant_count):
        store32(command.constants + 4 * index, constants[index])
    for index in range(command.binding_count):
        bind(context, command, index, Buffer(ranges[3 * index]), ranges[3 * index + 1], ranges[3 * index + 2])
    note(context, command)


@native
def record_copy(
    context: Context,
    commands: CommandBuffer,
    source: Buffer,
    source_offset: int,
    target: Buffer,
    target_offset: int,
    length: int,
) -> None:
    """Copy bytes. The two ranges may overlap."""
    if present(context, commands):
        command = append(commands, CommandKind.COPY, 2, 0)
        bind(context, command, 0, source, source_offset, length)
        bind(context, command, 1, target, target_offset, length)
        note(context, command)


@native
def record_fill(
    context: Context,
    commands: CommandBuffer,
    target: Buffer,
    offset: int,
    length: int,
    pattern: int,
    size: int,
) -> None:
    """Repeat the low `size` bytes of `pattern` over a range."""
    if present(context, commands):
        command = append(commands, CommandKind.FILL, 1, 0)
        bind(context, command, 0, target, offset, length)
        bits = 8 * max(size, 1)
        while bits < 64:
            pattern &= (1 << bits) - 1
            pattern |= pattern << bits
            bits *= 2
        command.pattern = pattern
        note(context, command)


@native
def record_barrier(context: Context, commands: CommandBuffer) -> None:
    """Make later commands wait for earlier ones."""
    if present(context, commands):
        append(commands, CommandKind.BARRIER, 0, 0)

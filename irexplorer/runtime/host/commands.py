"""Record commands as data. Every range is checked here, so that no driver has to."""

from __future__ import annotations

from irexplorer.runtime.device import (
    Binding,
    Command,
    CommandBuffer,
    CommandKind,
    Device,
    Executable,
    Storage,
)
from irexplorer.runtime.host.buffers import Buffer, holds, may_write, present
from irexplorer.runtime.host.context import Context, Status, fail
from irexplorer.runtime.host.objects import create, release, retain
from irexplorer.runtime.host.recording import note
from irexplorer.runtime.manifest import NO_CONSTANT
from irexplorer.runtime.native import WORD, Array, Struct, native, size_of
from irexplorer.runtime.native.language import store32
from irexplorer.runtime.native.system import calloc, free

MAXIMUM_WORKGROUPS = (1 << 31) - 1
LARGEST_GRID = 1 << 62
LOW_HALF = (1 << 32) - 1


class Needs(Struct):
    """A `manifest.Needs`. Behind it lie its extents, then how many bindings it writes, and which."""

    status: int  # to fail with
    constant_count: int
    binding_count: int
    x: int
    y: int
    z: int
    extent_count: int


class Extent(Struct):
    """A `manifest.Extent`. Two ordinals for each size lie behind it."""

    binding: int
    offset: int
    scale: int
    size_count: int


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
    if x > 0 and y > 0 and z > 0 and x * y > LARGEST_GRID // z:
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
    needs = Needs(executable.needs[ordinal] if executable.needs else 0)
    if needs and not context.status and not meets(context, command, constants, needs):
        fail(context, needs.status)
    note(context, command)


@native
def meets(context: Context, command: Command, constants: Array[int], needs: Needs) -> bool:
    """Whether a dispatch gives its kernel what that was compiled for."""
    if command.constant_count < needs.constant_count or command.binding_count != needs.binding_count:
        return False
    # An executable's constants come even to a kernel that reads none, and a shader's lengths follow its own.
    command.constant_count = needs.constant_count
    if command.x > needs.x or command.y > needs.y or command.z > needs.z:
        return False
    extent = Extent(needs + size_of(Needs))
    for _ in range(needs.extent_count):
        if not covers(command.bindings[extent.binding].length, extent, constants):
            return False
        extent = Extent(extent + size_of(Extent) + 2 * WORD * extent.size_count)
    written = Array[int](extent)
    for index in range(written[0]):
        binding = command.bindings[written[index + 1]]
        may_write(context, binding.storage, binding.length)
    return True


@native
def covers(length: int, extent: Extent, constants: Array[int]) -> bool:
    """Whether `length` bytes hold an extent. It divides, since a product could overflow."""
    if extent.scale == 0:
        return True
    room = (length - extent.offset) // extent.scale
    ordinals = Array[int](extent + size_of(Extent))
    for axis in range(extent.size_count):
        size = constants[ordinals[2 * axis]] & LOW_HALF
        if ordinals[2 * axis + 1] != NO_CONSTANT:
            size |= constants[ordinals[2 * axis + 1]] << 32
        if size <= 0:
            return size == 0
        room = room // size
    return room > 0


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
        may_write(context, command.bindings[1].storage, length)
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
        may_write(context, command.bindings[0].storage, length)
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

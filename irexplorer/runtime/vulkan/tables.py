"""Split a list of commands into what must be recorded, its key, and what goes in the table each time."""

from __future__ import annotations

from irexplorer.runtime.device import Binding, Command, CommandBuffer, CommandKind
from irexplorer.runtime.host.context import Context
from irexplorer.runtime.native import WORD, Array, Struct, native, size_of
from irexplorer.runtime.native.language import store32
from irexplorer.runtime.native.system import calloc, memmove
from irexplorer.runtime.vulkan import services
from irexplorer.runtime.vulkan.services import BINDING_ALIGNMENT, LONGEST_BINDING
from irexplorer.runtime.vulkan.state import HEADER_WORDS, DeviceBlock, Recording, Shaders, Slot


class Summary(Struct):
    """One command's part of a key."""

    kind: int
    timed: bool
    executable: int
    ordinal: int
    x: int
    y: int
    z: int
    binding_count: int
    constant_count: int
    pattern: int
    length: int
    first_chunk: int  # A copy or a fill names its buffers, so those are recorded too.
    first_offset: int
    last_chunk: int
    last_offset: int


@native
def key_of(commands: CommandBuffer) -> Array[int]:
    """Its length in words, then a `Summary` of each command. The caller frees it."""
    size = WORD
    command = commands.first
    while command:
        size += size_of(Summary)
        command = command.next
    key = Array[int](calloc(1, size))
    key[0] = size // WORD
    summary = Summary(key + WORD)
    command = commands.first
    while command:
        summarize(command, summary)
        summary = Summary(summary + size_of(Summary))
        command = command.next
    return key


@native
def summarize(command: Command, summary: Summary) -> None:
    """Fill in a zeroed summary."""
    summary.kind = command.kind
    summary.timed = command.interval != 0
    if command.kind == CommandKind.DISPATCH:
        summary.executable = Shaders(command.executable).resource
        summary.ordinal = command.ordinal
        summary.x = command.x
        summary.y = command.y
        summary.z = command.z
        summary.binding_count = command.binding_count
        summary.constant_count = command.constant_count
    elif command.kind != CommandKind.BARRIER:
        first = command.bindings[0]
        last = command.bindings[command.binding_count - 1]
        summary.pattern = command.pattern
        summary.length = first.length
        summary.first_chunk = DeviceBlock(first.storage).chunk
        summary.first_offset = DeviceBlock(first.storage).offset + first.offset
        summary.last_chunk = DeviceBlock(last.storage).chunk
        summary.last_offset = DeviceBlock(last.storage).offset + last.offset


@native
def same_key(left: Array[int], right: Array[int]) -> bool:
    """Whether one recording can serve for both."""
    for index in range(left[0]):  # noqa: SIM110
        if left[index] != right[index]:
            return False
    return True


@native
def write_table(context: Context, recording: Recording) -> None:
    """Put each dispatch's addresses, constants and lengths where its shader reads them."""
    recording.status[0] = 0
    slot = Slot(recording.slots)
    command = recording.first
    while command:
        if command.kind == CommandKind.DISPATCH:
            for piece in range(slot.count):
                addresses = Array[int](slot.first + piece * slot.stride + 4 * HEADER_WORDS)
                for index in range(command.binding_count):
                    addresses[index] = device_address(context, command.bindings[index])
                constants = addresses + WORD * command.binding_count
                memmove(constants, command.constants, 4 * command.constant_count)
                for index in range(command.binding_count):
                    store32(constants + 4 * (command.constant_count + index), command.bindings[index].length)
            slot = Slot(slot + size_of(Slot))
        command = command.next


@native
def device_address(context: Context, binding: Binding) -> int:
    """Where a shader sees a binding."""
    if binding.length > LONGEST_BINDING or (binding.length and binding.offset % BINDING_ALIGNMENT):
        services.report_binding(context, binding.offset, binding.length)
    return DeviceBlock(binding.storage).address + binding.offset

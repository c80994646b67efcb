"""What a compiled host program needs around it: its module's state, its frames, and the way in.

Every function of a host program has the type `HostFunction`. It keeps each reference that it
holds in a slot of its frame. Storing to a slot releases what was there, and leaving the function,
by a return or a failure, releases all slots. So neither a loop nor an error can leak.
"""

from __future__ import annotations

from collections.abc import Callable

from irexplorer.runtime.device import UNKNOWN_KEY, CommandBuffer, Device, Executable
from irexplorer.runtime.host import buffers, commands, queues, stand_ins
from irexplorer.runtime.host.buffers import Buffer, present
from irexplorer.runtime.host.context import Context, Status, clear_failure, fail, poll
from irexplorer.runtime.host.objects import Bytes, Object, release, retain
from irexplorer.runtime.host.recording import Log
from irexplorer.runtime.native import WORD, Array, Struct, native
from irexplorer.runtime.native.language import stack
from irexplorer.runtime.native.system import (
    acquire_gil,
    memset,
    microseconds_since,
    nanoseconds,
    release_gil,
    stack_end,
)

STACK_BYTES = 1 << 20
SURE_STACK_BYTES = 8 << 10  # A call that stays within these need not ask how large its stack is.
SPARE_STACK_BYTES = 48 << 10  # for the runtime, kernels and signal handlers

HostFunction = Callable[[Context, Array[int], Array[int]], None]
"""Takes the context, a word per argument, and room for a word per result."""


class ModuleState(Struct):
    """What the calls of one loaded module share."""

    globals: Array[int]
    rodata: Array[Bytes]
    device_count: int
    devices: Array[Device]


class Export(Struct):
    """A function that Python can call."""

    module: ModuleState
    function: HostFunction
    argument_count: int
    argument_is_view: Array[bool]
    result_count: int
    is_view: Array[bool]  # for each result
    log: Log  # null, unless its calls are timed


@native
def enter(context: Context, slots: Array[Object], count: int) -> None:
    """Start a frame."""
    memset(slots, 0, count * WORD)
    depth = context.stack_top - slots
    if depth > SURE_STACK_BYTES:
        if not context.stack_bytes:
            context.stack_bytes = min(STACK_BYTES, context.stack_top - stack_end() - SPARE_STACK_BYTES)
        if depth > context.stack_bytes:
            fail(context, Status.ABORTED)
    poll(context)


@native
def leave(slots: Array[Object], count: int) -> None:
    """End a frame."""
    for index in range(count):
        release(slots[index])


@native
def move(slot: Array[Object], held: Object) -> None:
    """Put an object in a slot, handing over the caller's reference."""
    previous = slot[0]
    slot[0] = held
    release(previous)


@native
def fail_with(context: Context, status: int, message: Bytes) -> None:
    """Fail in the program's own words."""
    context.message = message
    fail(context, status)


@native
def count_devices(context: Context) -> int:
    """How many devices the runtime offers."""
    return ModuleState(context.module).device_count


@native
def get_device(context: Context, index: int) -> Device:
    """The runtime's device number `index`, or null."""
    module = ModuleState(context.module)
    return Device(retain(module.devices[index]) if index >= 0 and index < module.device_count else 0)


@native
def query(context: Context, device: Device, category: Bytes, key: Bytes) -> int:
    """Ask a device about itself."""
    if present(context, device) and present(context, category) and present(context, key):
        return device.query(context, device, category, key)
    return UNKNOWN_KEY


@native
def create_executable(context: Context, device: Device, binary: Bytes) -> Executable:
    """Load a binary on a device."""
    if present(context, device) and present(context, binary):
        return device.load(context, device, binary)
    return Executable(0)


@native
def trim(device: Device) -> None:
    """Tell a device that its module will make no more calls."""
    device.trim(device)


@native
def begin(context: Context) -> None:
    """Make `context` ready for a call, and let other Python threads run."""
    clear_failure(context)
    context.fresh_bytes = 0
    context.stack_top = stack(buffers.Cell)
    context.stack_bytes = 0
    context.last_poll = microseconds_since(0)
    context.thread_state = release_gil()


@native
def end(context: Context) -> int:
    """Go back to Python, with the call's status."""
    context.log = 0
    acquire_gil(context.thread_state)
    context.thread_state = 0
    return context.status


@native
def invoke(context: Context, export: Export, arguments: Array[int], results: Array[Buffer]) -> int:
    """Call an export. `results` starts out zeroed; on success, the caller owns the views in it."""
    begin(context)
    context.module = export.module
    if export.log:
        context.log = export.log
        export.log.start = nanoseconds()
    context.argument_count = export.argument_count
    context.arguments = arguments
    context.argument_is_view = export.argument_is_view
    export.function(context, arguments, Array[int](results))
    finish(context, export.module)
    for index in range(export.result_count):
        view = results[index]
        if export.is_view[index] and not context.status and is_shared(context, export, results, index):
            results[index] = duplicate(context, view, view.storage.device)
            release(view)
    for index in range(export.result_count):
        if export.is_view[index] and context.status:
            release(results[index])
    if export.log:
        export.log.end = nanoseconds()
    return end(context)


@native
def finish(context: Context, module: ModuleState) -> None:
    """Wait even for work that no result depends on, since it may yet fail or be timed."""
    for index in range(module.device_count):
        device = module.devices[index]
        device.finish(context, device)
    stand_ins.drop(stand_ins.StandIn(context.stand_ins))
    context.stand_ins = 0
    context.argument_count = 0


@native
def is_shared(context: Context, export: Export, results: Array[Buffer], index: int) -> bool:
    """Whether an argument, a constant, a global or another result can reach the memory of a result."""
    view = results[index]
    if not present(context, view):
        return False
    if view.references > 1 or view.storage.borrowed:
        return True
    if view.storage.references == 1:
        return False
    holders = 0
    for position in range(export.result_count):
        other = results[position]
        if export.is_view[position] and other and other.storage == view.storage:
            overlaps = other.offset < view.offset + view.length and view.offset < other.offset + other.length
            if other.references > 1 or (overlaps and position != index):
                return True
            holders += 1
    return view.storage.references > holders


@native
def duplicate(context: Context, view: Buffer, device: Device) -> Buffer:
    """A view of a fresh copy of the same tensor, on `device`."""
    copy = buffers.adopt(device.allocate(context, device, view.length), 0, view.length, view.rank)
    if copy and view.storage.device.memory != device.memory:
        stand_ins.move_bytes(context, view.storage, view.offset, copy.storage, 0, view.length)
    elif copy:
        recorded = commands.create_commands(context, device)
        commands.record_copy(context, recorded, view, 0, copy, 0, view.length)
        queues.run_to_completion(context, device, recorded)
        release(recorded)
    return buffers.describe(copy, view.element_type, view.shape)


@native
def copy_to_device(context: Context, view: Buffer, device: Device) -> Buffer:
    """Let Python call `duplicate`."""
    begin(context)
    copy = duplicate(context, view, device)
    if context.status:
        release(copy)
        copy = Buffer(0)
    end(context)
    return copy


@native
def read_view(context: Context, view: Buffer, target: int) -> int:
    """Let Python copy a tensor to the host."""
    begin(context)
    view.storage.device.read(context, view.storage, view.offset, target, view.length)
    return end(context)


@native
def write_view(context: Context, view: Buffer, source: int) -> int:
    """Let Python overwrite a tensor."""
    begin(context)
    view.storage.device.write(context, view.storage, view.offset, source, view.length)
    return end(context)


@native
def load_executable(context: Context, device: Device, binary: Bytes) -> Executable:
    """Let Python load a binary."""
    begin(context)
    executable = device.load(context, device, binary)
    end(context)
    return executable


@native
def submit_and_wait(context: Context, device: Device, recorded: CommandBuffer) -> int:
    """Let Python run commands that it has recorded."""
    begin(context)
    queues.run_to_completion(context, device, recorded)
    return end(context)

"""The CPU behind the device interface. `submit` runs the commands itself, unless `queued.py` takes over."""

from __future__ import annotations

from collections import Counter

from irexplorer.runtime.cpu import allocator, executable, pool
from irexplorer.runtime.cpu.executable import CpuExecutable
from irexplorer.runtime.cpu.services import Job
from irexplorer.runtime.cpu.target import describe_cpu
from irexplorer.runtime.cpu.threads import thread_count
from irexplorer.runtime.device import (
    FINISHED,
    UNKNOWN_KEY,
    Command,
    CommandBuffer,
    CommandKind,
    Device,
    matches,
)
from irexplorer.runtime.host import blocks
from irexplorer.runtime.host.blocks import CachingDevice
from irexplorer.runtime.host.context import Context, guarded
from irexplorer.runtime.host.objects import Bytes, create, read_text
from irexplorer.runtime.native import WORD, Array, native, size_of
from irexplorer.runtime.native.jit import callback
from irexplorer.runtime.native.language import stack
from irexplorer.runtime.native.system import free, memmove, memset, nanoseconds

DEVICE_ID = "local"
TRANSFER_CHUNK = 128 << 10  # the bytes that one workgroup of a copy or a fill writes
EVERY_BYTE = 0x0101010101010101


class CpuDevice(CachingDevice):
    """One of a program's CPU devices."""

    number: int  # of its runner, if its submissions are queued


def answer(category: str, key: str) -> int | None:
    """What the CPU says to a `hal.device.query`, or None if it does not know the key."""
    match category, key:
        case "hal.device.id", pattern:
            return matches(DEVICE_ID, pattern)
        case "hal.executable.format", pattern:
            return matches(describe_cpu().executable_format, pattern)
        case "hal.device.architecture", pattern:
            return matches(describe_cpu().architecture, pattern)
        case "hal.device.feature", pattern:
            return any(matches(feature, pattern) for feature in describe_cpu().features)
        case ("hal.device.extension", _) | ("hal.device", "max_descriptor_sets"):
            return 0
        case "hal.device", "min_allocation_alignment":
            return blocks.ALIGNMENT
        case "hal.device", "unified_memory":
            return 1
        case "hal.device" | "hal.dispatch", "concurrency":
            return thread_count()
    return None


def counters() -> Counter[str]:
    """How many `queries` the CPU's devices have answered, and how many `executables` they have loaded."""
    return executable.COUNTS.copy()


@callback
def query(context: Context, device: Device, category: Bytes, key: Bytes) -> int:
    """The driver's entry for queries."""

    def look_up() -> int:
        executable.COUNTS["queries"] += 1
        value = answer(read_text(category), read_text(key))
        return UNKNOWN_KEY if value is None else value

    return guarded(context, look_up)


@native
def create_device() -> Device:
    """A CPU device with a memory cache of its own. All of them share the thread pool."""
    device = CpuDevice(create(size_of(CpuDevice), destroy_device))
    # The entries below know that the device they are handed is this kind.
    device.allocate = blocks.allocate  # type: ignore[assignment]
    device.trim = blocks.stop_caching  # type: ignore[assignment]
    device.load = executable.load  # type: ignore[assignment]
    device.borrow = allocator.borrow
    device.query = query
    device.submit = submit
    device.wait = wait
    device.finish = finish
    device.read = allocator.read
    device.write = allocator.write
    device.reserve = allocator.reserve
    device.dispose = allocator.dispose
    blocks.start_cache(device)
    return device


@native
def destroy_device(device: CachingDevice) -> None:
    """Free a device that no module and no storage refers to."""
    blocks.stop_caching(device)
    free(device.free_blocks)
    free(device)


@native
def submit(context: Context, device: Device, commands: CommandBuffer) -> int:
    """Run the commands at once."""
    run_commands(context, commands)
    return FINISHED


@native
def run_commands(context: Context, commands: CommandBuffer) -> None:
    """Run the commands one after another, which satisfies every barrier."""
    command = commands.first
    while command and not context.status:
        if command.interval:
            command.interval.start = nanoseconds()
        if command.kind == CommandKind.DISPATCH:
            dispatch(context, command)
        elif command.kind != CommandKind.BARRIER:
            transfer(context, command)
        if command.interval:
            command.interval.end = nanoseconds()
        command = command.next


@native
def wait(context: Context, device: Device, ticket: int) -> None:
    """Return at once, since nothing is ever pending."""


@native
def finish(context: Context, device: Device) -> None:
    """Return at once, likewise."""


@native
def dispatch(context: Context, command: Command) -> None:
    """Run a kernel over its grid."""
    job = stack(Job)
    job.kernel = CpuExecutable(command.executable).kernels[command.ordinal]  # type: ignore[assignment]
    job.constants = command.constants
    job.bindings = command.addresses
    job.command = command
    job.x = command.x
    job.y = command.y
    pool.run(context, job, command.x * command.y * command.z)


@native
def transfer(context: Context, command: Command) -> None:
    """Run a copy or a fill as a dispatch over chunks, since one core cannot use all of memory's bandwidth."""
    length = command.bindings[0].length
    job = stack(Job)
    job.kernel = fill_chunk
    if command.kind == CommandKind.COPY:
        source = command.addresses[0]
        target = command.addresses[1]
        if source < target + length and target < source + length:
            memmove(target, source, length)
            return
        job.kernel = copy_chunk
    job.constants = command
    job.bindings = command.addresses
    job.x = (length + TRANSFER_CHUNK - 1) // TRANSFER_CHUNK
    job.y = 1
    pool.run(context, job, job.x)


@native
def copy_chunk(command: int, addresses: Array[int], scratch: int, x: int, y: int, z: int) -> int:
    """The kernel of a copy."""
    start = x * TRANSFER_CHUNK
    length = min(TRANSFER_CHUNK, Command(command).bindings[0].length - start)
    memmove(addresses[1] + start, addresses[0] + start, length)
    return 0


@native
def fill_chunk(command: int, addresses: Array[int], scratch: int, x: int, y: int, z: int) -> int:
    """The kernel of a fill: write the pattern once, then keep doubling what has been written."""
    pattern = Command(command).pattern
    target = addresses[0] + x * TRANSFER_CHUNK
    length = min(TRANSFER_CHUNK, Command(command).bindings[0].length - x * TRANSFER_CHUNK)
    if pattern == (pattern & 0xFF) * EVERY_BYTE:
        memset(target, pattern & 0xFF, length)
        return 0
    Array[int](scratch)[0] = pattern
    written = min(WORD, length)
    memmove(target, scratch, written)
    while written < length:
        memmove(target + written, target, min(written, length - written))
        written *= 2
    return 0

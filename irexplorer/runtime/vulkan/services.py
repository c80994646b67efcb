"""What the driver's native code asks Python for. A call that repeats an earlier one needs none of it.

Each callback leaves its result in a struct, and a failure in the context.
"""

from __future__ import annotations

from collections.abc import Callable

from irexplorer.errors import Error
from irexplorer.runtime import vulkan
from irexplorer.runtime.device import UNKNOWN_KEY
from irexplorer.runtime.host import blocks
from irexplorer.runtime.host.context import Context, guarded
from irexplorer.runtime.host.objects import Bytes, read_bytes, read_text
from irexplorer.runtime.native import Array
from irexplorer.runtime.native.jit import callback
from irexplorer.runtime.vulkan.binding import OutOfMemory, failure
from irexplorer.runtime.vulkan.connection import Connection, connections
from irexplorer.runtime.vulkan.instance import forked
from irexplorer.runtime.vulkan.recorder import Recorded
from irexplorer.runtime.vulkan.shaders import Pipelines
from irexplorer.runtime.vulkan.state import FORKED, DeviceBlock, Queue, Recording, Shaders, VulkanDevice

BINDING_ALIGNMENT = 16
LONGEST_BINDING = (1 << 31) - 1  # A shader's indices have 32 bits.


def _serve(context: Context, queue: int, action: Callable[[Connection], None]) -> None:
    def in_turn() -> int:
        with connections[queue].turn():
            action(connections[queue])
        return 0

    guarded(context, in_turn)


def _fail(context: Context, error: Error) -> None:
    def throw() -> int:
        raise error

    if not context.status:
        guarded(context, throw)


@callback
def reserve(context: Context, device: VulkanDevice, block: DeviceBlock, capacity: int, insist: bool) -> None:
    """Give a block memory if there is any. With `insist`, empty every cache first, and fail if need be."""

    def action(connection: Connection) -> None:
        if insist:
            for each in list(connection.devices):
                if each in connection.devices:  # A finaliser may have destroyed it meanwhile.
                    blocks.evict(each, 0)
            connection.close_discarded()
        heap = connection.logical.tensors if device.staging else connection.logical.staging
        try:
            part = heap.allocate(capacity)
        except OutOfMemory:
            if insist:
                raise
            return
        block.chunk, block.offset = part.chunk.number, part.offset
        block.address = part.chunk.address + part.offset
        block.data = part.chunk.data and part.chunk.data + part.offset
        block.resource = connection.add(part)
        connection.counts["allocations"] += 1

    _serve(context, device.queue, action)


@callback
def load(context: Context, shaders: Shaders, binary: Bytes) -> None:
    """Make an executable's pipelines."""

    def action(connection: Connection) -> None:
        pipelines = Pipelines(connection.logical, read_bytes(binary))
        shaders.export_count = len(pipelines.handles)
        shaders.needs = Array(pipelines.manifest.needs)
        shaders.resource = connection.add(pipelines)
        connection.counts["pipelines"] += len(pipelines.handles)

    _serve(context, shaders.queue, action)


@callback
def record(context: Context, queue: Queue, recording: Recording) -> None:
    """Make the Vulkan command buffer for the commands that a recording holds."""

    def action(connection: Connection) -> None:
        recording.resource = connection.add(Recorded(connection, recording))
        connection.counts["recordings"] += 1

    _serve(context, queue, action)


@callback
def report_times(context: Context, queue: Queue, recording: Recording) -> None:
    """Read a finished submission's timestamps."""
    _serve(
        context, queue, lambda connection: connection.resources[recording.resource].report_times(recording)
    )


@callback
def query(context: Context, device: VulkanDevice, category: Bytes, key: Bytes) -> int:
    """The driver's entry for queries."""

    def look_up() -> int:
        connection, question = connections[device.queue], (read_text(category), read_text(key))
        connection.counts["queries"] += 1
        value = vulkan.answer(*question, connection.adapter)
        return UNKNOWN_KEY if value is None else value

    return guarded(context, look_up)


@callback
def collect(queue: Queue) -> None:
    """Destroy what has been discarded."""
    connections[queue].collect()


@callback
def report_result(context: Context, result: int) -> None:
    """Fail with the error for a result code."""
    _fail(context, forked() if result == FORKED else failure(result))


@callback
def report_binding(context: Context, offset: int, length: int) -> None:
    """Fail, since a shader cannot address a binding."""
    if length > LONGEST_BINDING:
        cause = f"it has {length:,} bytes, and a shader's 32-bit indices reach only 2 GiB"
        error = Error("a tensor is too large for Vulkan", cause=cause, remedy='split it, or use target="cpu"')
    else:
        remedy = f"bind it at a multiple of {BINDING_ALIGNMENT}"
        error = Error(f"a Vulkan kernel cannot bind a buffer at the offset {offset}", remedy=remedy)
    _fail(context, error)


@callback
def forget(device: VulkanDevice) -> None:
    """Note that a device has no cache left to empty."""
    connections[device.queue].devices.discard(device)

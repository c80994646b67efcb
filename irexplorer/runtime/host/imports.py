"""The symbols that a compiled host program links against.

An import takes the context, then a word for each argument; a variadic argument is a count and an
address. It returns a word, and reports failure through the context's status.
"""

from collections.abc import Callable, Mapping
from typing import Any, Final

from irexplorer.runtime.host import (
    buffers,
    commands,
    context,
    executable_constants,
    objects,
    queues,
    recording,
    vm,
)

IMPORTS: Final[Mapping[str, Callable[..., Any]]] = {
    "hal.allocator.allocate": buffers.allocate,
    "hal.allocator.import": buffers.map_constant,
    "hal.buffer.length": buffers.length_of,
    "hal.buffer.load": buffers.load,
    "hal.buffer.store": buffers.store,
    "hal.buffer.subspan": buffers.subspan,
    "hal.buffer_view.assert": buffers.assert_view,
    "hal.buffer_view.buffer": buffers.same_object,
    "hal.buffer_view.create": buffers.create_view,
    "hal.buffer_view.dim": buffers.dimension,
    "hal.command_buffer.copy_buffer": commands.record_copy,
    "hal.command_buffer.create": commands.create_commands,
    "hal.command_buffer.dispatch": executable_constants.record_dispatch,
    "hal.command_buffer.execution_barrier": commands.record_barrier,
    "hal.command_buffer.fill_buffer": commands.record_fill,
    "hal.device.allocator": buffers.same_object,
    "hal.device.query.i64": vm.query,
    "hal.device.queue.alloca": queues.allocate_in_order,
    "hal.device.queue.dealloca": queues.deallocate_in_order,
    "hal.device.queue.execute": queues.execute,
    "hal.devices.count": vm.count_devices,
    "hal.devices.get": vm.get_device,
    "hal.executable.create": vm.create_executable,
    "hal.executable.with_constants": executable_constants.with_constants,
    "hal.fence.await": queues.wait_for_all,
    "hal.fence.create": queues.create_fence,
    "hal.fence.join": queues.join,
}

SUPPORT: Final[Mapping[str, Callable[..., Any]]] = {
    "vm.enter": vm.enter,
    "vm.fail": vm.fail_with,
    "vm.leave": vm.leave,
    recording.MARK_SITE: recording.mark_site,
    "vm.move": vm.move,
    "vm.poll": context.poll,
    "vm.quote": context.quote,
    "vm.retain": objects.retain,
}
"""What the back end calls by itself, to keep frames and to time calls. These take what they declare."""

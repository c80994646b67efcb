"""The functions that the runtime offers a host program. Each does what the hal op of its name does."""

from functools import cache

from irexplorer.ir import FunctionType, parse

_DECLARATIONS = """
!allocator = !vm.ref<!hal.allocator>
!buffer = !vm.ref<!hal.buffer>
!commands = !vm.ref<!hal.command_buffer>
!device = !vm.ref<!hal.device>
!executable = !vm.ref<!hal.executable>
!fence = !vm.ref<!hal.fence>
!view = !vm.ref<!hal.buffer_view>
!shape = !vm.variadic<index>

vm.import @hal.allocator.allocate(!allocator, index) -> !buffer
vm.import @hal.allocator.import(!allocator, !vm.buffer, index, index) -> !buffer

// A scalar of any type travels as its bits, with its size in bytes as the last argument.
vm.import @hal.buffer.load(!buffer, index, index) -> i64
vm.import @hal.buffer.store(i64, !buffer, index, index)
vm.import @hal.buffer.length(!buffer) -> index
vm.import @hal.buffer.subspan(!buffer, index, index) -> !buffer

// The i32 is the number of an element type.
vm.import @hal.buffer_view.assert(!view, !vm.buffer, i32, !shape)
vm.import @hal.buffer_view.create(!buffer, index, index, i32, !shape) -> !view
vm.import @hal.buffer_view.buffer(!view) -> !buffer
vm.import @hal.buffer_view.dim(!view, index) -> index

vm.import @hal.command_buffer.create(!device) -> !commands
vm.import @hal.command_buffer.copy_buffer(!commands, !buffer, index, !buffer, index, index)
vm.import @hal.command_buffer.dispatch(
  !commands, !executable, index, index, index, index, !vm.variadic<i32>, !vm.variadic<!buffer, index, index>)
vm.import @hal.command_buffer.execution_barrier(!commands)
vm.import @hal.command_buffer.fill_buffer(!commands, !buffer, index, index, i64, index)

vm.import @hal.device.allocator(!device) -> !allocator
// The lowest i64 stands for a key that the device does not know.
vm.import @hal.device.query.i64(!device, !vm.buffer, !vm.buffer) -> i64
vm.import @hal.device.queue.alloca(!device, !fence, !fence, index) -> !buffer
vm.import @hal.device.queue.dealloca(!device, !fence, !fence, !buffer)
vm.import @hal.device.queue.execute(!device, !fence, !fence, !commands)
vm.import @hal.devices.count() -> index
vm.import @hal.devices.get(index) -> !device
vm.import @hal.executable.create(!device, !vm.buffer) -> !executable
// Each dispatch of the result passes these constants after its own.
vm.import @hal.executable.with_constants(!executable, !vm.variadic<i32>) -> !executable

vm.import @hal.fence.await(!vm.variadic<!fence>)
vm.import @hal.fence.create(!device) -> !fence
vm.import @hal.fence.join(!vm.variadic<!fence>) -> !fence
"""


@cache
def known_imports() -> dict[str, FunctionType]:
    """The type of each import, by name."""
    return {
        op.attributes["sym_name"]: op.attributes["function_type"] for op in parse(_DECLARATIONS).children()
    }

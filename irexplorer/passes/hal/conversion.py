"""Turn streams into calls on devices: resources become buffers, timepoints fences, commands a command buffer.

    %t = stream.cmd.execute on(@d) {          %cmd = hal.command_buffer.create device(%d)
      stream.cmd.dispatch @k[%n] {...}  ==>   hal.command_buffer.dispatch<%cmd> workgroups([%x, %y, %z]) ...
    }                                         hal.device.queue.execute<%d> signal(%t) commands(%cmd)

An export's `count` region is copied to each of its dispatches, where it turns the workload into a grid.
A dispatch with several variants becomes a `hal.device.switch` on the format that its device loads.
Why it is correct: commands in a list may overlap, so a barrier goes between those that `stream` put in order.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from irexplorer.analysis.devices import DEFAULT_AFFINITY, Devices
from irexplorer.dialects import arith, hal, stream, util
from irexplorer.dialects.slices import mix
from irexplorer.ir import Builder, Module, Op, SymbolRef, Symbols, Type, Value, i1
from irexplorer.passes.hal.choose_variant import choose_variant
from irexplorer.passes.hal.host_code import Conversion, change_types, host_functions, host_ops
from irexplorer.rewrite import module_pass, require_none


@dataclass(frozen=True)
class Lookups:
    """What the converters need to find."""

    devices: Devices
    symbols: Symbols

    def device(self, op: Op, build: Builder) -> Value:
        """The device on which `op` runs."""
        return build(util.GlobalLoad.of(self.devices.running(op)))


converts = Conversion[Lookups]()


@module_pass("iree-hal-conversion")
def convert_to_hal(module: Module) -> None:
    change_types(module, _hal_type)
    converts.apply(host_ops(module), Lookups(Devices(module), Symbols()))
    module.set_attribute(DEFAULT_AFFINITY, None)
    for function in host_functions(module):
        require_none(function, _is_stream, cause="only the stream ops that allocation leaves have a hal form")


def _is_stream(op: Op) -> bool:
    return op.dialect == "stream"


def _hal_type(type_: Type) -> Type:
    if isinstance(type_, stream.ResourceType):
        return hal.BUFFER
    return hal.FENCE if type_ is stream.TIMEPOINT else type_


def _fence_or_null(timepoint: Value | None, build: Builder) -> Value:
    return timepoint or build(util.NullOp(hal.FENCE))


@converts
def load_device(op: hal.DeviceResolve, build: Builder, lookups: Lookups) -> list[Value]:
    """An affinity stands for the global that holds its device."""
    return [lookups.device(op, build)]


@converts
def import_buffer(op: stream.TensorImport, build: Builder, lookups: Lookups) -> list[Value]:
    """An argument's bytes are the buffer behind its view."""
    return [build(hal.BufferViewBuffer(op.source))]


@converts
def export_view(op: stream.TensorExport, build: Builder, lookups: Lookups) -> list[Value]:
    """A result is a view that gives a buffer its shape."""
    shape = [arith.as_value(build, size) for size in mix(op.encoding.shape, op.dims)]
    return [
        build(hal.BufferViewCreate(op.source, arith.constant(build, 0), op.size, op.encoding.element, shape))
    ]


@converts
def allocate(op: stream.ResourceAlloc, build: Builder, lookups: Lookups) -> list[Value]:
    """Ask the device's allocator for the memory."""
    return [build(hal.Allocate(build(hal.DeviceAllocator(lookups.device(op, build))), op.size))]


@converts
def map_constant(op: stream.ResourceTryMap, build: Builder, lookups: Lookups) -> list[Value]:
    """Every driver can import a constant, by copying it if it must, so this always succeeds."""
    allocator = build(hal.DeviceAllocator(lookups.device(op, build)))
    return [
        arith.constant(build, True, i1),
        build(hal.AllocatorImport(allocator, op.source, op.offset, op.size)),
    ]


@converts
def allocate_in_order(op: stream.ResourceAlloca, build: Builder, lookups: Lookups) -> list[Value]:
    """Put the allocation in the device's queue."""
    device = lookups.device(op, build)
    ready = build(hal.FenceCreate(device))
    return [build(hal.QueueAlloca(device, _fence_or_null(op.after, build), ready, op.size)), ready]


@converts
def deallocate_in_order(op: stream.ResourceDealloca, build: Builder, lookups: Lookups) -> list[Value]:
    """Put the deallocation in the device's queue."""
    device = lookups.device(op, build)
    done = build(hal.FenceCreate(device))
    build.add(hal.QueueDealloca(device, _fence_or_null(op.after, build), done, op.resource))
    return [done]


@converts
def measure(op: stream.ResourceSize, build: Builder, lookups: Lookups) -> list[Value]:
    """A buffer knows its own length."""
    return [build(hal.BufferLength(op.resource))]


@converts
def load_scalar(op: stream.ResourceLoad, build: Builder, lookups: Lookups) -> list[Value]:
    """Read the scalar from the buffer."""
    return [build(hal.BufferLoad(op.resource, op.offset, op.result.type))]


@converts
def null_fence(op: stream.TimepointImmediate, build: Builder, lookups: Lookups) -> list[Value]:
    """A null fence has been reached already."""
    return [build(util.NullOp(hal.FENCE))]


@converts
def join_fences(op: stream.TimepointJoin, build: Builder, lookups: Lookups) -> list[Value]:
    """Make one fence of several."""
    return [build(hal.FenceJoin(op.timepoints))]


@converts
def await_fence(op: stream.TimepointAwait, build: Builder, lookups: Lookups) -> Sequence[Value]:
    """The host waits, and then carries on with the same buffers."""
    build.add(hal.FenceAwait([op.timepoint]))
    return op.resources


@converts
def record_and_submit(op: stream.CmdExecute, build: Builder, lookups: Lookups) -> list[Value]:
    """Record the commands in a command buffer, and submit it to the device's queue."""
    device = lookups.device(op, build)
    commands = build(hal.CommandBufferCreate(device))
    for inner, outer in zip(op.body.arguments, op.resources, strict=True):
        inner.replace_uses(outer)
    for position, command in enumerate(op.body.entry.ops[:-1]):
        if position:
            build.add(hal.CommandBufferBarrier(commands))
        for part in command.walk():
            _record(part, Builder(op.block, op, part), device, commands, lookups.symbols)
    done = build(hal.FenceCreate(device))
    build.add(hal.QueueExecute(device, _fence_or_null(op.after, build), done, commands))
    return [done]


def _record(op: Op, build: Builder, device: Value, commands: Value, symbols: Symbols) -> None:
    match op:
        case stream.CmdFill():
            build.add(hal.CommandBufferFill(commands, op.target, op.offset, op.length, op.pattern))
        case stream.CmdCopy():
            ranges = op.source, op.source_offset, op.target, op.target_offset, op.length
            build.add(hal.CommandBufferCopy(commands, *ranges))
        case stream.CmdDispatch():
            for export, inside in choose_variant(op, build, device, symbols):
                _dispatch(op, export, inside, device, commands)


def _dispatch(
    op: stream.CmdDispatch, export: hal.ExecutableExport, build: Builder, device: Value, commands: Value
) -> None:
    scalars = export.layout.constants - (export.executable_constants or 0)
    if (len(op.scalars), len(op.resources)) != (scalars, bindings := len(export.layout.bindings)):
        raise op.error(f"{export.reference} takes {scalars} scalars and {bindings} bindings")
    path = [outer.attributes["sym_name"] for outer in export.ancestors() if not isinstance(outer, Module)][
        ::-1
    ]
    executable = build(hal.ExecutableLookup(device, SymbolRef.to(path[0])))
    ordinal = build(hal.ExportOrdinal(SymbolRef.to(*path)))
    grid = _grid(op, export, build, device)
    ranges = [
        value for binding in op.bindings for value in (binding.resource, binding.offset, binding.length)
    ]
    build.add(hal.CommandBufferDispatch(commands, executable, ordinal, *grid, op.scalars, ranges, path[-1]))


def _grid(op: stream.CmdDispatch, export: hal.ExecutableExport, build: Builder, device: Value) -> list[Value]:
    if not export.count.blocks:
        return [*op.workload, *[arith.constant(build, 1)] * 3][:3]
    if len(export.count.arguments) != 1 + len(op.workload):
        raise op.error(f"the workload of {export.reference} has {len(export.count.arguments) - 1} entries")
    return build.clone_body(export.count.entry, [device, *op.workload])

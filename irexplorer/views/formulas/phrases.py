"""The ops of the scheduler and the runtime, in words: `submit %cmd after %fence, signal %fence_0`.

In a phrase, `{name}` is a field of the op, `{name:bytes}` is a size, and what stands between `<` and `>` is
left out if its field is absent or null. A call into the runtime has the phrase of its hal op.
"""

from __future__ import annotations

import re
from typing import Any, Final

from irexplorer.dialects import hal, util, vm
from irexplorer.dialects.slices import known
from irexplorer.ir import Op, SymbolRef, Value
from irexplorer.ir.strings import quote
from irexplorer.trace.dataflow.commands import fields_of, meaning_of
from irexplorer.views.formulas.spelling import Say, spell
from irexplorer.views.notation import LONGEST_NAME, Formula, byte_count, joined, listed, symbol, word
from irexplorer.views.text.highlight import shorten

_PHRASES: Final = {
    "bufferization.alloc_tensor": "copy({source})",
    "cf.assert": "assert {condition}",
    "complex.create": "complex({real}, {imaginary})",
    "flow.tensor.clone": "copy({source})",
    "flow.tensor.empty": "empty",
    "flow.tensor.load": "{source}[{indices}]",
    "flow.tensor.reshape": "reshape({source})",
    "flow.tensor.splat": "fill({value})",
    "flow.tensor.store": "{target}[{indices}].set({value})",
    "hal.allocator.allocate": "allocate {size:bytes}",
    "hal.allocator.import": "constant of {length:bytes}",
    "hal.buffer.length": "size of {buffer}",
    "hal.device.resolve": "this device",
    "hal.device.switch": "switch on {device}",
    "hal.buffer.load": "{buffer}[{offset}]",
    "hal.buffer.store": "{buffer}[{offset}] = {value}",
    "hal.buffer.subspan": "{buffer}[{offset}:+{length}]",
    "hal.buffer_view.assert": "assert {view}.shape == ({shape})",
    "hal.buffer_view.buffer": "bytes of {view}",
    "hal.buffer_view.create": "view {buffer} as ({shape})",
    "hal.buffer_view.dim": "{view}.shape[{axis}]",
    "hal.command_buffer.create": "new list of commands",
    "hal.command_buffer.execution_barrier": "barrier",
    "hal.device.allocator": "allocator of {device}",
    "hal.device.query": "ask {device} for {key}",
    "hal.device.queue.alloca": "allocate {size:bytes}< after {wait}>, signal {signal}",
    "hal.device.queue.dealloca": "free {buffer}< after {wait}>, signal {signal}",
    "hal.device.queue.execute": "submit {commands}< after {wait}>, signal {signal}",
    "hal.devices.count": "len(devices)",
    "hal.devices.get": "devices[{number}]",
    "hal.executable.create": "load code on {device}",
    "hal.fence.await": "wait for {fences}",
    "hal.fence.create": "new fence",
    "hal.fence.join": "all of {fences}",
    "hal.interface.binding.subspan": "bindings[{binding}]",
    "hal.interface.constant.load": "constants[{ordinal}]",
    "hal.interface.workgroup.count": "workgroup_count[{dimension}]",
    "hal.interface.workgroup.id": "workgroup_id[{dimension}]",
    "hal.interface.workgroup.size": "workgroup_size[{dimension}]",
    "hal.return": "return {values}",
    "hal.tensor.export": "export({source})",
    "hal.tensor.import": "import({source})",
    "iree_tensor_ext.dispatch.workgroup_count_from_slice": "counts, yet to be chosen",
    "iree_tensor_ext.dispatch.workload.ordinal": "{operand}",
    "linalg.fill": "fill({inputs})",
    "memref.copy": "{dest}[:] = {source}",
    "memref.dealloc": "free {buffer}",
    "ml_program.global_load": "{variable}",
    "ml_program.global_load_const": "{variable}",
    "ml_program.global_store": "{variable} = {value}",
    "scf.forall.in_parallel": "this iteration's share",
    "stream.async.alloca": "allocate {size:bytes}",
    "stream.async.clone": "copy({source})",
    "stream.async.concurrent": "at the same time",
    "stream.async.constant": "constant of {size:bytes}",
    "stream.async.execute": "on the device< after {after}>",
    "stream.async.fill": "{target}[{offset}:{end}].set({pattern})",
    "stream.async.splat": "fill({pattern})",
    "stream.async.transfer": "transfer({source})",
    "stream.binding.subspan": "tensor in {binding}",
    "stream.cmd.concurrent": "at the same time",
    "stream.cmd.execute": "run commands< after {after}>",
    "stream.resource.alloc": "allocate {size:bytes}",
    "stream.resource.alloca": "allocate {size:bytes}< after {after}>",
    "stream.resource.dealloca": "free {resource}< after {after}>",
    "stream.resource.load": "{resource}[{offset}]",
    "stream.resource.pack": "find offsets for {sizes:bytes}",
    "stream.resource.size": "size of {resource}",
    "stream.resource.try_map": "constant of {size:bytes}",
    "stream.tensor.export": "export({source})",
    "stream.tensor.import": "import({source})",
    "stream.timepoint.await": "wait for {timepoint}",
    "stream.timepoint.immediate": "now",
    "stream.timepoint.join": "all of {timepoints}",
    "stream.yield": "yield {values}",
    "util.buffer.constant": "constant bytes",
    "util.global.store": "{variable} = {value}",
    "util.initializer": "when the program loads",
    "util.status.check_ok": "assert {status} == 0",
    "vm.cond_fail": "assert {status} == 0",
    "vm.global.store": "{target} = {value}",
    "vm.initializer": "when the program loads",
}
_FIELD: Final = re.compile(r"\{(\w+)(:bytes)?\}")


def phrase(op: Op, say: Say) -> Formula | None:
    """The op in words, if it has a phrase."""
    template = _PHRASES.get(meaning_of(op).name)
    if template is None:
        return None
    fields = fields_of(op)

    def clause(match: re.Match[str]) -> str:
        is_given = all(_is_given(fields.get(name)) for name, _ in _FIELD.findall(match[1]))
        return match[1] if is_given else ""

    first, *rest = _FIELD.split(re.sub("<(.*?)>", clause, template))
    parts: list[Formula | str] = [first]
    for name, unit, text in zip(rest[::3], rest[1::3], rest[2::3], strict=True):
        parts += [_field(fields.get(name, "?"), bool(unit), say), text]
    return joined(*parts)


def _is_given(field: Any) -> bool:
    is_null = isinstance(field, Value) and isinstance(field.producer, util.NullOp | vm.NullRef)
    return field is not None and not is_null


def _field(field: Any, is_size: bool, say: Say) -> Formula:
    if isinstance(field, Value):
        if is_size and isinstance(count := known(field), int):
            return word(byte_count(count), "irx-literal")
        return joined(say(field), " bytes") if is_size else say(field)
    if isinstance(field, list | tuple):
        return listed(_field(each, is_size, say) for each in field)
    if isinstance(field, SymbolRef):
        return symbol(field)
    return word(shorten(quote(field) if isinstance(field, str) else str(field), LONGEST_NAME), "irx-literal")


@spell.register
def _null(op: util.NullOp | vm.NullRef, say: Say) -> Formula:
    return word("null", "irx-literal")


@spell.register
def _named(
    op: util.GlobalLoad | vm.GlobalLoad | vm.RodataRef | hal.ExecutableLookup | hal.ExportOrdinal, say: Say
) -> Formula:
    return symbol(next(each for each in op.attributes.values() if isinstance(each, SymbolRef)))

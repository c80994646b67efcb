"""Commands for a device in one form, whether they are stream ops, hal ops or the vm's calls."""

from __future__ import annotations

from functools import cache
from typing import Any, Final, NamedTuple

from irexplorer.dialects import hal, stream, vm
from irexplorer.ir import Op, Value
from irexplorer.ir.fields import Attr, OperandField
from irexplorer.trace.dataflow.kernels import Kernels

_CALLS: Final = frozenset({vm.Call, vm.VariadicCall})


class Window(NamedTuple):
    """A range of bytes that a command reads or writes."""

    buffer: Value
    offset: Value
    length: Value
    reads: bool
    writes: bool


def meaning_of(op: Op) -> type[Op]:
    """The op's class; or, for a call into the runtime, that of the hal op that it carries out."""
    if type(op) in _CALLS:
        return _runtime_calls().get(op.attributes["callee"].root, type(op))
    return type(op)


def fields_of(op: Op) -> dict[str, Any]:
    """The op's fields by name. A call into the runtime has those of its hal op."""
    kind = meaning_of(op)
    if kind is type(op):
        return {name: getattr(op, name) for name in kind.schema.fields}
    arguments = vm.grouped(op.operands, op.segment_sizes) if isinstance(op, vm.VariadicCall) else op.operands
    return dict(zip(_parameters(kind.name), arguments, strict=False))


def windows_of(op: Op, kernels: Kernels) -> list[Window]:
    """What a dispatch, copy or fill touches. A dispatch has one window for each binding, in order."""
    if isinstance(op, stream.CmdDispatch):
        read, write = stream.Access.READ, stream.Access.WRITE
        return [
            Window(b.resource, b.offset, b.length, b.access != write, b.access != read) for b in op.bindings
        ]
    kind = meaning_of(op)
    if kind is hal.CommandBufferDispatch and (kernel := kernels.launched_by(op)):
        flat = fields_of(op)["bindings"]
        ranges = enumerate(zip(flat[::3], flat[1::3], flat[2::3], strict=True))
        return [Window(*range_, kernel.reads(at), kernel.writes(at)) for at, range_ in ranges]
    if kind in (stream.CmdCopy, hal.CommandBufferCopy):
        fields = fields_of(op)
        return [
            Window(fields["source"], fields["source_offset"], fields["length"], reads=True, writes=False),
            Window(fields["target"], fields["target_offset"], fields["length"], reads=False, writes=True),
        ]
    if kind in (stream.CmdFill, hal.CommandBufferFill):
        fields = fields_of(op)
        return [Window(fields["target"], fields["offset"], fields["length"], reads=False, writes=True)]
    return []


@cache
def _runtime_calls() -> dict[str, type[Op]]:
    kinds = (kind for kind in vars(hal).values() if isinstance(kind, type) and kind is not hal.RuntimeCall)
    return {kind.name: kind for kind in kinds if issubclass(kind, hal.RuntimeCall)}


@cache
def _parameters(call: str) -> list[str]:
    """The names of what `RuntimeCall.arguments` gives."""
    return [
        field.name
        for field in _runtime_calls()[call].schema.fields.values()
        if isinstance(field, OperandField) or (isinstance(field, Attr) and not field.optional)
    ]

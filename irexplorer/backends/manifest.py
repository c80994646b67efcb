"""Write the entries of a binary's manifest, which `runtime/manifest.py` reads."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Final

from irexplorer.dialects import arith, cf, hal, memref, vector
from irexplorer.ir import DYNAMIC, MemRefType, Op, Span, Value
from irexplorer.ir.diagnostic import innermost
from irexplorer.runtime import Status
from irexplorer.runtime.host.commands import MAXIMUM_WORKGROUPS
from irexplorer.runtime.manifest import NO_CONSTANT, Extent, Needs, message_entry, needs_entry, status_with

GUARDED: Final = "irexplorer.guarded"
"""The attribute of a kernel that checks its own accesses, and so is safe on any grid and any bindings."""
_MOST_BYTES: Final = 1 << 62


def entries_of(export: hal.ExecutableExport) -> list[str]:
    """Those for one kernel."""
    function = export.require_function()
    ops = function.walk()
    messages = dict.fromkeys(_message(op) for op in ops if isinstance(op, cf.Assert))
    grid, extents = [MAXIMUM_WORKGROUPS] * 3, []
    if GUARDED not in function.attributes:
        grid = _largest_grid(export) or grid
        subspans = (op for op in ops if isinstance(op, hal.InterfaceBindingSubspan))
        extents = list(dict.fromkeys(filter(None, map(_extent, subspans))))
    layout = export.layout
    counts = layout.constants, len(layout.bindings)
    needs = Needs(export.ordinal or 0, export.sym_name, *counts, grid, extents, _written_bindings(ops))
    return [needs_entry(needs), *map(message_entry, messages)]


def status_of(op: cf.Assert) -> int:
    """What a kernel reports if the assertion does not hold."""
    return status_with(Status.FAILED_PRECONDITION, _message(op))


def _message(op: cf.Assert) -> str:
    at = innermost(op.location)
    return op.msg + (f" (at {at.source.name}:{at.line}:{at.column})" if isinstance(at, Span) else "")


def _written_bindings(ops: Sequence[Op]) -> list[int]:
    written = set()
    for op in ops:
        if isinstance(op, memref.Store | memref.Copy | vector.TransferWrite):
            source = op.dest.producer
            while isinstance(source, memref.View):
                source = source.source.producer
            if isinstance(source, hal.InterfaceBindingSubspan):
                written.add(source.binding)
    return sorted(written)


def _largest_grid(export: hal.ExecutableExport) -> list[int]:
    if not export.count.blocks:
        return []
    counts = map(arith.constant_int, export.count.entry.terminator.operands)
    return [MAXIMUM_WORKGROUPS if count is None else count for count in counts]


def _extent(op: hal.InterfaceBindingSubspan) -> Extent | None:
    """How much of a binding the op takes, if that follows plainly from the dispatch's constants."""
    type_, offset = op.result.type, arith.constant_int(op.offset or 0)
    sizes = tuple(filter(None, map(_ordinals, op.dims)))
    if not isinstance(type_, MemRefType) or offset is None or len(sizes) != len(op.dims):
        return None
    scale = type_.element.bytes * math.prod(size for size in type_.shape if size != DYNAMIC)
    return Extent(op.binding, offset, min(scale, _MOST_BYTES), sizes)


def _ordinals(size: Value) -> tuple[int, int] | None:
    """The constants that a size was passed in: one, or its low and its high half."""
    op = _before_casts(size)
    if isinstance(op, hal.InterfaceConstantLoad):
        return op.ordinal, NO_CONSTANT
    low = high = None
    if isinstance(op, arith.OrI):  # low | high << 32
        low, shift = map(_before_casts, op.operands)
        if isinstance(shift, arith.ShLI) and arith.constant_int(shift.operands[1]) == 32:
            high = _before_casts(shift.operands[0])
    elif isinstance(op, arith.Select):  # On a GPU: low, if high only repeats its sign.
        test, low = map(_before_casts, op.operands[:2])
        if isinstance(test, arith.CmpI) and isinstance(test.operands[1].producer, arith.ShRSI):
            high = _before_casts(test.operands[0])
    if isinstance(low, hal.InterfaceConstantLoad) and isinstance(high, hal.InterfaceConstantLoad):
        return low.ordinal, high.ordinal
    return None


def _before_casts(value: Value) -> Op | None:
    while isinstance(value.producer, arith.Cast):
        value = value.producer.operands[0]
    return value.producer

"""Why one command must wait for another, where no value says so.

Once memory is allocated, commands take no results from each other. One depends on another if it reads bytes
that the other wrote, and must merely wait if it overwrites bytes that the other still needs. From the hal on,
barriers and fences are what makes it wait.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Final, Literal, NamedTuple

from irexplorer.dialects import arith, hal, stream, util
from irexplorer.dialects.slices import known
from irexplorer.ir import Op, Value
from irexplorer.trace.dataflow.commands import Window, fields_of, meaning_of, windows_of
from irexplorer.trace.dataflow.kernels import Kernels

_RECORDED: Final = frozenset({hal.CommandBufferDispatch, hal.CommandBufferCopy, hal.CommandBufferFill})
_QUEUED: Final = frozenset({hal.QueueExecute, hal.QueueAlloca, hal.QueueDealloca})
SCHEDULED: Final = (
    _RECORDED
    | _QUEUED
    | {
        hal.CommandBufferCreate,
        hal.CommandBufferBarrier,
        hal.FenceCreate,
        hal.FenceJoin,
        stream.CmdDispatch,
        stream.CmdCopy,
        stream.CmdFill,
        stream.CmdConcurrent,
        stream.CmdExecute,
        stream.ResourceAlloca,
        stream.ResourceDealloca,
    }
)
"""The ops that take effect in the device's own time, and not in the order of their block."""

_DEEPEST_SUM: Final = 8


class Dependency(NamedTuple):
    earlier: Op
    later: Op
    kind: Literal["memory", "order"]
    """Whether `later` reads what `earlier` wrote, or only waits for it."""
    through: Value | None = None
    """The fence or command buffer that links them."""


def dependencies(ops: Iterable[Op], kernels: Kernels) -> list[Dependency]:
    """Among ops given in the order of the program. It looks inside groups of concurrent commands."""
    commands = list(_commands(ops))
    return [*_through_memory(commands, kernels), *_through_barriers(commands), *_through_fences(commands)]


def _commands(ops: Iterable[Op]) -> Iterator[Op]:
    for op in ops:
        kind = meaning_of(op)
        if kind is stream.CmdConcurrent:
            yield from _commands(op.children())
        elif kind in SCHEDULED or kind is hal.FenceAwait:
            yield op


class _Use(NamedTuple):
    start: float
    stop: float
    op: Op


Memory = tuple[Value, Value | None]
"""A buffer, with the slice of it if `stream.resource.pack` has yet to say where that lies."""


def _through_memory(commands: list[Op], kernels: Kernels) -> Iterator[Dependency]:
    """For each byte, keep its last writer and the readers since."""
    writes: dict[Memory, list[_Use]] = defaultdict(list)
    reads: dict[Memory, list[_Use]] = defaultdict(list)
    for op in commands:
        located = [(window, *_locate(window, op)) for window in windows_of(op, kernels)]
        for window, memory, use in located:
            # A write to an unknown place may leave any byte as it was.
            takes = window.reads or use.stop == math.inf
            yield from (
                Dependency(o, op, "memory" if takes else "order") for o in _users(writes[memory], use)
            )
            if window.writes:
                yield from (Dependency(reader, op, "order") for reader in _users(reads[memory], use))
        for window, memory, use in located:
            if window.writes:
                writes[memory] = [*_outside(writes[memory], use), use]
                reads[memory] = list(_outside(reads[memory], use))
            else:
                reads[memory].append(use)


def _users(uses: list[_Use], of: _Use) -> list[Op]:
    return [use.op for use in uses if use.start < of.stop and of.start < use.stop]


def _outside(uses: list[_Use], cover: _Use) -> Iterator[_Use]:
    """What is left of `uses` on either side of `cover`."""
    for use in uses:
        if use.stop <= cover.start or cover.stop <= use.start:
            yield use
            continue
        if use.start < cover.start:
            yield _Use(use.start, cover.start, use.op)
        if use.stop > cover.stop:
            yield _Use(cover.stop, use.stop, use.op)


def _locate(window: Window, op: Op) -> tuple[Memory, _Use]:
    """Where the window lies. One whose place is known only at run time covers its whole buffer."""
    buffer, offsets = window.buffer, [window.offset]
    if buffer.producer is None and isinstance(execute := buffer.block.parent, stream.CmdExecute):
        buffer = execute.resources[buffer.index]
    while buffer.producer and meaning_of(buffer.producer) is hal.BufferSubspan:
        buffer, offset, _ = buffer.producer.operands
        offsets.append(offset)
    terms = [term for offset in offsets for term in _terms(offset)]
    start, length = sum(term for term in terms if isinstance(term, int)), known(window.length)
    unknown = [term for term in terms if isinstance(term, Value)]
    slice_ = next((term for term in unknown if isinstance(term.producer, stream.ResourcePack)), None)
    if unknown != ([slice_] if slice_ else []) or not isinstance(length, int):
        return (buffer, slice_), _Use(0, math.inf, op)
    return (buffer, slice_), _Use(start, start + length, op)


def _terms(offset: Value, depth: int = _DEEPEST_SUM) -> list[int | Value]:
    """What adds up to an offset, since a pass may leave its arithmetic for a later one to fold."""
    producer = offset.producer
    if depth and isinstance(producer, arith.AddI):
        return [term for operand in producer.operands for term in _terms(operand, depth - 1)]
    if depth and isinstance(producer, util.Align):
        terms, alignment = _terms(producer.value, depth - 1), known(producer.alignment)
        numbers = [term for term in terms if isinstance(term, int)]
        if numbers == terms and isinstance(alignment, int) and alignment > 0:
            return [-(-sum(numbers) // alignment) * alignment]
    return [known(offset)]


def _through_barriers(commands: list[Op]) -> Iterator[Dependency]:
    """A command follows the barrier before it. A barrier, or the submission, follows the commands between."""
    barriers: dict[Value, Op] = {}
    pending: dict[Value, list[Op]] = defaultdict(list)
    for op in commands:
        kind = meaning_of(op)
        if kind is hal.CommandBufferCreate:
            barriers[op.result] = op
        elif kind in _RECORDED or kind in (hal.CommandBufferBarrier, hal.QueueExecute):
            buffer = fields_of(op)["commands"]
            earlier = [barriers[buffer]] if buffer in barriers else []
            if kind in _RECORDED:
                pending[buffer].append(op)
            else:
                earlier, barriers[buffer] = pending.pop(buffer, earlier), op
            yield from (Dependency(each, op, "order", buffer) for each in earlier)


def _through_fences(commands: list[Op]) -> Iterator[Dependency]:
    signallers: dict[Value, Op] = {}
    for op in commands:
        kind = meaning_of(op)
        if kind in _QUEUED or kind in (hal.FenceAwait, hal.FenceJoin):
            fields = fields_of(op)
            waits = [fields["wait"]] if kind in _QUEUED else fields["fences"]
            yield from (
                Dependency(signallers[each], op, "order", each) for each in waits if each in signallers
            )
            if kind in _QUEUED:
                signallers[fields["signal"]] = op

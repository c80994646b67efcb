"""Give every write in place a fresh copy to write to.

    %new = dispatch @update(%old) -> %old    ==>    %copy = clone %old
                                                    %new = dispatch @update(%copy) -> %copy

So far a tied result only *may* reuse its operand's memory. After this pass it can, since nothing else has
that copy. Most of the copies are needless, and `iree-stream-elide-async-copies` removes those that it can
prove so.

Two more kinds of copy are made. A resource that a loop or a callee will overwrite is copied on its way in:
the loop then owns it, so one copy outside can stand for one on every trip. And an argument of the program is
copied before a global keeps it, since its owner may change it after the call.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from irexplorer.analysis.devices import affinity_of
from irexplorer.analysis.junctions import Junction, Use, host_code, in_order, junctions
from irexplorer.dialects import scf, stream, util
from irexplorer.dialects.interfaces import CallLike
from irexplorer.ir import Block, Builder, Module, Op, Value
from irexplorer.rewrite import Declined, active_journal, module_pass, rewriting


@module_pass("iree-stream-materialize-copy-on-write")
def materialize_copy_on_write(module: Module) -> None:
    ops = [op for function in host_code(module) for op in in_order(function)]
    crossings = junctions(module, lambda type_: isinstance(type_, stream.ResourceType))
    local = [junction for junction in crossings if not isinstance(junction.owner, util.Global)]
    writes = [Use(op, tied) for op in ops if isinstance(op, stream.Work) for tied in op.overwrites().values()]
    entries = _entries_to_copy(writes, local, _loop_edges(ops))
    arguments = _may_be_arguments(ops, local)

    for op in ops if active_journal() else ():
        if isinstance(op, stream.AsyncDispatch) and not op.overwrites():
            reason = Declined("its kernel makes a new tensor, and updates none that it is given")
            reason.answer("in place", copy_before_write, op)
    for junction in crossings:
        for use in junction.sources if isinstance(junction.owner, util.Global) else ():
            if use.value in arguments:
                with rewriting(copy_argument_for_global, use.op):
                    copy_argument_for_global(use, affinity_of(junction.owner))
    for use, affinity in entries:
        with rewriting(copy_on_entry, use.op):
            copy_on_entry(use, affinity)
    for use in writes:
        with rewriting(copy_before_write, use.op):
            copy_before_write(use)


def copy_before_write(use: Use) -> None:
    """This op overwrites its operand, so it is given a copy."""
    assert isinstance(use.op, stream.Work)
    _pass_copy(use, affinity_of(use.op), dict(use.op.resource_operands())[use.value])


def copy_on_entry(use: Use, affinity: Any) -> None:
    """This loop or function will overwrite the resource, so it is given a copy of its own."""
    _pass_copy(use, affinity)


def copy_argument_for_global(use: Use, affinity: Any) -> None:
    """This may be the caller's memory, which is only lent for the length of the call."""
    _pass_copy(use, affinity)


def _pass_copy(use: Use, affinity: Any, size: Value | None = None) -> None:
    build, source = Builder.before(use.op), use.value
    size = size or _size_of(build, source)
    use.op.set_operand(use.position, build(stream.AsyncClone(source, size, size, source.type, affinity)))


def _size_of(build: Builder, resource: Value) -> Value:
    maker = resource.producer
    if isinstance(maker, stream.Work):
        return maker.result_sizes()[resource.index]
    return maker.size if isinstance(maker, stream.TensorImport) else build(stream.ResourceSize(resource))


def _loop_edges(ops: Sequence[Op]) -> set[tuple[Op, Block]]:
    """The branches that enter a loop of blocks: they go to a block that a later branch returns to."""
    seen: set[Block] = set()
    forward, headers = set(), set()
    for op in ops:
        seen.add(op.block)
        for target in op.successors:
            if target in seen:
                headers.add(target)
            else:
                forward.add((op, target))
    return {(op, target) for op, target in forward if target in headers}


def _entries_to_copy(
    writes: Sequence[Use], crossings: Sequence[Junction], loop_edges: set[tuple[Op, Block]]
) -> list[tuple[Use, Any]]:
    """Follow each written resource back, and list where it enters a loop or function, with its device."""
    reaching = {target: junction for junction in crossings for target in junction.targets}
    pending = [(write.value, affinity_of(write.op)) for write in writes]
    entries, seen = [], set()
    while pending:
        value, affinity = pending.pop()
        if (junction := reaching.get(value)) and junction not in seen:
            seen.add(junction)
            for use in junction.sources:
                pending.append((use.value, affinity))
                edge = use.successor is not None and (use.op, use.op.successors[use.successor])
                if isinstance(use.op, scf.For | scf.While | CallLike) or edge in loop_edges:
                    entries.append((use, affinity))
    return entries


def _may_be_arguments(ops: Sequence[Op], crossings: Sequence[Junction]) -> set[Value]:
    leaving: dict[Value, list[Junction]] = {}
    for junction in crossings:
        for use in junction.sources:
            leaving.setdefault(use.value, []).append(junction)
    pending = [op.result for op in ops if isinstance(op, stream.TensorImport)]
    found = set(pending)
    while pending:
        for junction in leaving.pop(pending.pop(), []):
            pending += [target for target in junction.targets if target not in found]
            found.update(junction.targets)
    return found

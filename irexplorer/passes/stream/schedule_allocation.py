"""Give every resource its memory, and turn work on values into commands on ranges of that memory.

    %b = execute with(%x) {            %b = alloc
      %a = dispatch @f(%x)      ==>    %arena = alloca
      %b = dispatch @g(%a) }           cmd.execute { dispatch @f { ro %x, wo %arena[%a] }
                                                     dispatch @g { ro %arena[%a], wo %b } }
                                       dealloca %arena

A tied result lies where its operand lay. Any other that outlives its region gets an allocation of its own.
The rest become slices of one arena, which is freed as soon as the region is done. This pass only notes the
first and last step in which each slice is used; `iree-stream-layout-slices` then finds their offsets.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from irexplorer.dialects import arith, stream, util
from irexplorer.dialects.stream import Access, Binding, Lifetime
from irexplorer.ir import Block, Builder, Op, Type, Value
from irexplorer.rewrite import op_pass, rewriting


@dataclass(eq=False)
class _Storage:
    """The memory of a resource and of all the results that are tied to it, and the steps that use it."""

    type: Type
    size: Value
    first: int = 0
    last: int = 0


class _Place(NamedTuple):
    """Where commands find a storage: at `offset` in one of their region's resources, which has this size."""

    resource: Value
    size: Value
    offset: Value


@op_pass("iree-stream-schedule-allocation", stream.AsyncExecute)
def schedule_allocation(execute: stream.AsyncExecute) -> None:
    with rewriting(allocate, execute):
        allocate(execute)


def allocate(execute: stream.AsyncExecute) -> None:
    """Allocate what the region needs ahead of it, and list its work as commands."""
    build, body = Builder.before(execute), execute.body.entry
    storage_of = _find_storage(execute)
    whole = {storage_of[inner]: outer for inner, outer in zip(body.arguments, execute.inputs, strict=True)}
    results = [storage_of[value] for value in body.terminator.operands[: len(execute.outputs)]]
    for storage in results:
        if storage not in whole:
            whole[storage] = build(stream.ResourceAlloc(storage.size, storage.type, execute.affinity))
    slices = [storage for storage in dict.fromkeys(storage_of.values()) if storage not in whole]

    commands, zero = Block(), arith.constant(build, 0)
    resources, sizes, after = list(whole.values()), [storage.size for storage in whole], execute.after
    places = {storage: _Place(commands.add_argument(storage.type), storage.size, zero) for storage in whole}
    if slices:
        lifetimes = [step for storage in slices for step in (storage.first, storage.last)]
        pack = stream.ResourcePack([storage.size for storage in slices], lifetimes, affinity=execute.affinity)
        total, *offsets = build.add(pack).results
        transient = stream.ResourceType(Lifetime.TRANSIENT)
        alloca = stream.ResourceAlloca(total, after, transient, stream.TIMEPOINT, execute.affinity)
        arena, after = build.add(alloca).results
        resources.append(arena)
        sizes.append(total)
        inner = commands.add_argument(transient)
        places |= {storage: _Place(inner, total, at) for storage, at in zip(slices, offsets, strict=True)}

    _Recorder(build, {value: places[storage] for value, storage in storage_of.items()}).record(body, commands)
    once = isinstance(execute.parent, util.Initializer)
    done = build(stream.CmdExecute(resources, sizes, commands, after, execute.affinity, once))
    if slices:
        done = build(stream.ResourceDealloca(arena, total, done, affinity=execute.affinity))
    execute.replace_with([*(whole[storage] for storage in results), done])


def _find_storage(execute: stream.AsyncExecute) -> dict[Value, _Storage]:
    arguments = zip(execute.body.arguments, execute.input_sizes, strict=True)
    storage_of = {argument: _Storage(argument.type, size) for argument, size in arguments}

    def visit(op: Op, step: int) -> None:
        if isinstance(op, stream.WorkRegion):
            *inner, end = op.children()
            storage_of.update(zip(op.body.arguments, (storage_of[each] for each in op.inputs), strict=True))
            for each in inner:
                visit(each, step)
            storage_of.update(zip(op.results, (storage_of[each] for each in end.operands), strict=False))
        elif isinstance(op, stream.Work):
            for resource, _ in op.resource_operands():
                storage_of[resource].last = step
            tied = {result: storage_of[op.operands[position]] for result, position in op.overwrites().items()}
            # With its memory free from the start, a transfer can be done ahead of the other commands.
            first = 0 if isinstance(op, stream.AsyncTransfer) else step
            for result, size in zip(op.results, op.result_sizes(), strict=True):
                storage_of[result] = tied.get(result) or _Storage(result.type, size, first, step)

    for step, op in enumerate(execute.children()):
        visit(op, step)
    return storage_of


class _Recorder:
    """Writes the command for each piece of work. Offsets that need computing are built on the host."""

    def __init__(self, host: Builder, places: dict[Value, _Place]) -> None:
        self._host = host
        self._places = places

    def record(self, work: Block, commands: Block) -> Block:
        for op in work.ops:
            if command := self._command(op):
                Builder(commands, origin=op).add(command)
        return commands

    def _command(self, op: Op) -> Op | None:
        match op:
            case stream.AsyncDispatch():
                return self._dispatch(op)
            case stream.AsyncSplat():
                return stream.CmdFill(op.pattern, *self._places[op.result], op.size)
            case stream.AsyncFill():
                return stream.CmdFill(op.pattern, *self._place_within(op.target, op.offset), op.length)
            case stream.AsyncClone() | stream.AsyncTransfer():
                return stream.CmdCopy(*self._places[op.source], *self._places[op.result], op.size)
            case stream.AsyncConcurrent():
                return stream.CmdConcurrent(self.record(op.body.entry, Block()))
            case stream.Yield():
                return stream.Yield()
            case stream.AsyncAlloca():
                return None
        raise op.error(f"there is no command for {op.name}")

    def _dispatch(self, op: stream.AsyncDispatch) -> stream.CmdDispatch:
        tied = op.overwrites()
        scalars, bindings = [], []
        ranges = zip(op.ranges[::3], op.ranges[2::3], strict=True)
        for position, value in enumerate(op.inputs):
            if stream.is_resource(value):
                offset, length = next(ranges)
                access = Access.READ_WRITE if position in tied.values() else Access.READ
                bindings.append(Binding(access, *self._place_within(value, offset), length))
            else:
                scalars.append(value)
        for result, size in zip(op.results, op.output_sizes, strict=True):
            if result not in tied:
                bindings.append(Binding(Access.WRITE, *self._places[result], size))
        return stream.CmdDispatch.of([op.entry_point], op.workload, scalars, bindings)

    def _place_within(self, resource: Value, offset: Value) -> _Place:
        place = self._places[resource]
        if arith.constant_int(offset) == 0:
            return place
        return _Place(place.resource, place.size, self._host(arith.AddI(place.offset, offset)))

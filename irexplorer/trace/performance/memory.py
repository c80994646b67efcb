"""Where a program keeps its tensors, as `iree-stream-layout-slices` decided.

The IR before that pass tells each slice's lifetime and users, and the IR after it tells the offsets.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Final, NamedTuple

from irexplorer.analysis.junctions import host_code
from irexplorer.analysis.known_sizes import Sizes
from irexplorer.dialects import arith, scf, stream
from irexplorer.dialects.interfaces import FunctionLike
from irexplorer.ir import Module, Op, TensorType, Value
from irexplorer.passes.stream.layout_slices import ALIGNMENT, layout_slices
from irexplorer.trace.performance.sites import COMMANDS, Site
from irexplorer.trace.steps import Trace

ASSUMED_SIZE: Final = 64
"""What a size that only a run can tell is taken for, so that there is something to draw."""
_AT_LOAD: Final = "at load"


@dataclass
class Buffer:
    """Some bytes that are needed from step `first` to step `last` of their region, both included."""

    first: int
    last: int
    size: int
    is_dynamic: bool
    offset: int | None
    """In the region's arena; `None` for an allocation of its own, which outlives the region."""
    given: str = ""
    """What it is, if no command writes it."""
    type: TensorType | None = None
    writers: list[int] = field(default_factory=list)
    readers: list[int] = field(default_factory=list)


@dataclass(frozen=True)
class Region:
    """One `stream.cmd.execute`. Its arena is allocated ahead of it and freed after it."""

    function: str
    in_loop: bool
    steps: int
    arena: int
    buffers: list[Buffer]

    @property
    def is_at_load(self) -> bool:
        return self.function == _AT_LOAD

    @property
    def is_dynamic(self) -> bool:
        """Whether the size of the arena is a guess."""
        return any(buffer.is_dynamic and buffer.offset is not None for buffer in self.buffers)

    @property
    def without_reuse(self) -> int:
        slices = (buffer for buffer in self.buffers if buffer.offset is not None)
        return sum(-(-buffer.size // ALIGNMENT) * ALIGNMENT for buffer in slices)


class Held(NamedTuple):
    """Memory of one sort outside the arenas."""

    tensors: int
    static_bytes: int
    is_dynamic: bool


@dataclass(frozen=True)
class MemoryPlan:
    regions: list[Region]
    held: dict[str, Held]


class _Use(NamedTuple):
    resource: Value
    offset: Value
    writes: bool
    type: TensorType | None = None


def memory_plan(trace: Trace, sites: Mapping[int, Site]) -> MemoryPlan | None:
    """`None` if the trace has not laid out any memory."""
    step = next((step for step in trace if step.name == layout_slices.name), None)
    if step is None:
        return None
    before = trace[step.index - 1].module
    planner = _Planner(step.module, sites)
    regions = [
        planner.region(op) for function in host_code(before) for op in function.walk(stream.CmdExecute)
    ]
    held = {
        "Arguments": _held(before, stream.TensorImport),
        "Results": _held(before, stream.TensorExport),
        "Constants": _held(before, stream.AsyncConstant),
    }
    return MemoryPlan(regions, held)


def _held(
    module: Module, kind: type[stream.TensorImport | stream.TensorExport | stream.AsyncConstant]
) -> Held:
    sizes = [arith.constant_int(op.size) for op in module.walk() if isinstance(op, kind)]
    return Held(len(sizes), sum(filter(None, sizes)), None in sizes)


class _Planner:
    def __init__(self, after: Module, sites: Mapping[int, Site]) -> None:
        self._after = {op.id: op for function in host_code(after) for op in function.walk()}
        self._sites = sites
        self._sizes = Sizes(lambda _: ASSUMED_SIZE)

    def region(self, execute: stream.CmdExecute) -> Region:
        steps = execute.body.entry.ops[:-1]
        # A slice goes by its offset, and any other buffer by its resource inside the region.
        buffers: dict[Value, Buffer] = {}
        arena = 0
        for inner, outer, size in zip(execute.body.arguments, execute.resources, execute.sizes, strict=True):
            if isinstance(size.owner, stream.ResourcePack):
                arena = self._laid_out(size)
                buffers |= self._slices(size.owner)
            elif (given := _given(outer)) or isinstance(outer.owner, stream.ResourceAlloc):
                buffers[inner] = self._buffer(size, 0, len(steps) - 1, None, given)
        for step, command in _numbered(steps):
            for use in self._uses(command):
                if buffer := buffers.get(use.resource) or buffers.get(_base(use.offset)):
                    if use.writes and not buffer.writers and buffer.offset is None:
                        buffer.first = step
                    (buffer.writers if use.writes else buffer.readers).append(command.id)
                    buffer.type = buffer.type or use.type
        in_loop = any(isinstance(op, scf.For | scf.While) for op in execute.ancestors())
        function = execute.enclosing(FunctionLike)
        name = f"@{function.sym_name}" if function else _AT_LOAD
        return Region(name, in_loop, len(steps), arena, list(buffers.values()))

    def _slices(self, pack: stream.ResourcePack) -> dict[Value, Buffer]:
        return {
            offset: self._buffer(size, *lifetime, self._laid_out(offset))
            for offset, size, lifetime in zip(pack.results[1:], pack.sizes, pack.lifetimes, strict=True)
            if list(offset.users)
        }

    def _buffer(self, size: Value, first: int, last: int, offset: int | None, given: str = "") -> Buffer:
        is_dynamic = arith.constant_int(size) is None
        return Buffer(first, last, max(self._sizes.number(size), 0), is_dynamic, offset, given)

    def _laid_out(self, result: Value) -> int:
        """What the pass put in the place of one of a pack's results."""
        user = next(iter(result.users))
        return max(self._sizes.number(self._after[user.id].operands[user.operands.index(result)]), 0)

    def _uses(self, command: Op) -> list[_Use]:
        if isinstance(command, stream.CmdFill):
            return [_Use(command.target, command.offset, True)]
        if isinstance(command, stream.CmdCopy):
            source, target = (command.source, command.source_offset), (command.target, command.target_offset)
            return [_Use(*source, False), _Use(*target, True)]
        assert isinstance(command, stream.CmdDispatch)
        types = _binding_types(self._sites.get(command.id))
        return [
            _Use(
                binding.resource, binding.offset, binding.access is not stream.Access.READ, types.get(number)
            )
            for number, binding in enumerate(command.bindings)
        ]


def _given(resource: Value) -> str:
    if isinstance(resource.owner, stream.TensorImport):
        return "An argument"
    return "A constant" if resource.type.lifetime is stream.Lifetime.CONSTANT else ""


def _numbered(steps: list[Op]) -> Iterator[tuple[int, Op]]:
    """Commands that may run at once are one step."""
    for step, group in enumerate(steps):
        yield from ((step, op) for op in group.walk() if isinstance(op, COMMANDS))


def _base(offset: Value) -> Value:
    """The offset of the slice that a range lies in."""
    return offset.owner.operands[0] if isinstance(offset.owner, arith.AddI) else offset


def _binding_types(site: Site | None) -> dict[int, TensorType]:
    arguments = site.kernel.arguments if site and site.kernel else []
    bindings = [each for each in arguments if isinstance(each.type, stream.BindingType)]
    return {
        number: user.result.type.tensor
        for number, binding in enumerate(bindings)
        for user in binding.users
        if isinstance(user, stream.BindingSubspan)
    }

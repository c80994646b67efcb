"""The ops that feed some ops, or use what they make, however indirectly."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator

from irexplorer.dialects import stream
from irexplorer.ir import Block, Op, Terminator
from irexplorer.trace.dataflow.dependencies import dependencies
from irexplorer.trace.dataflow.kernels import Kernels


def cone(ops: Collection[Op], kernels: Kernels | None = None) -> set[int]:
    """Their ids, with those of `ops`, of all inside any of them, and of all that they are inside.

    Values are followed, and the bytes that one command writes and another reads; calls and branches are not.
    """
    # A loop that an op merely sits in is a frame, whose other ops need not have anything to do with it.
    frames = {outer for op in ops for outer in op.ancestors()}.difference(ops)
    memory = _MemoryFlow(kernels or Kernels())
    sources = _closure(ops, lambda op: [*_sources(op, frames), *memory.around(op).writers[op]])
    users = _closure(ops, lambda op: [*_users(op), *memory.around(op).readers[op]])
    whole = sources | users
    inside = {inner.id for op in whole - frames for inner in op.walk()}
    return inside | {outer.id for op in whole for outer in op.ancestors()}


class _MemoryFlow:
    """Which commands write what each one reads, and the reverse. Blocks are read as they are reached."""

    def __init__(self, kernels: Kernels) -> None:
        self.writers: dict[Op, list[Op]] = defaultdict(list)
        self.readers: dict[Op, list[Op]] = defaultdict(list)
        self._kernels = kernels
        self._read: set[Block] = set()

    def around(self, op: Op) -> _MemoryFlow:
        while isinstance(op.parent, stream.CmdConcurrent):
            op = op.parent
        if op.is_placed and op.block not in self._read:
            self._read.add(op.block)
            for earlier, later, kind, _ in dependencies(op.block.ops, self._kernels):
                if kind == "memory":
                    self.writers[later].append(earlier)
                    self.readers[earlier].append(later)
        return self


def _closure(ops: Iterable[Op], neighbours: Callable[[Op], Iterable[Op]]) -> set[Op]:
    found = set(ops)
    waiting = list(found)
    while waiting:
        fresh = set(neighbours(waiting.pop())) - found
        found |= fresh
        waiting += fresh
    return found


def _sources(op: Op, frames: Collection[Op]) -> Iterator[Op]:
    """A block's argument comes from the op around the block."""
    for value in [*op.operands, *(op.captures() if op.regions and op not in frames else ())]:
        if source := value.producer or value.owner.parent:
            yield source


def _users(op: Op) -> Iterator[Op]:
    """What a region yields becomes the result of its op."""
    yield from (user for result in op.results for user in result.users)
    if Terminator in op.traits and op.parent:
        yield op.parent

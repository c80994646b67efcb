"""A frame holds the values that have been computed so far, and runs regions op by op.

It runs them for all its lanes at once. When an op finds that the lanes disagree on something that NumPy
needs one answer to (a size, a trip count, a condition), the frame splits: each group of lanes that agree
finishes the region in a frame of its own, and their results are merged. The threads of a GPU's workgroup part
only as far as the next op that needs them all.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from irexplorer.interpreter.lanes import (
    ELEMENT_BUDGET,
    Diverged,
    Ragged,
    Varying,
    merge,
    stacked,
    take,
    varies,
)
from irexplorer.interpreter.meanings import Meaning, meaning_of
from irexplorer.interpreter.memory import require_room
from irexplorer.interpreter.strided import Array, Offset, Strided
from irexplorer.ir import DYNAMIC, Block, Convergent, Diagnostic, Op, Region, TensorType, Terminator, Value
from irexplorer.runtime.memory_limits import WORTH_ASKING

if TYPE_CHECKING:
    from irexplorer.interpreter.machine import Interpreter

_MOST_LANES = 1 << 14
TEAM = "the workgroup that a thread belongs to"


class NoMeaning(Diagnostic):
    """The program may be right, but the interpreter does not know one of its ops."""


@dataclass(frozen=True)
class Jump:
    """What the meaning of a branch returns."""

    block: Block
    values: Sequence[Any]


class Frame(dict[Hashable, Any]):
    """`frame[value]` is what an SSA value holds. What a frame lacks, it fetches from the one around it."""

    def __init__(self, interpreter: Interpreter, outer: Frame | None = None, picked: Array = None) -> None:
        """`picked` says, for each lane of this frame, which lane of `outer` it continues."""
        super().__init__()
        self.interpreter = interpreter
        self._outer, self._picked = outer, picked
        self.lanes: int = len(picked) if picked is not None else 1 if outer is None else outer.lanes
        self.has_teams: bool = outer is not None and outer.has_teams
        """Whether the lanes are threads, grouped by `frame[TEAM]`."""

    def __missing__(self, key: Hashable) -> Any:
        if self._outer is None:
            raise KeyError(key)
        value = self._outer[key]
        self[key] = value = value if self._picked is None else take(value, self._picked)
        return value

    # Reading operands.

    def all(self, values: Iterable[Value]) -> list[Any]:
        return [self[value] for value in values]

    def stack(self, value: Value) -> Array:
        """An operand as an array whose first axis counts lanes."""
        held = self[value]
        if isinstance(held, Strided) and held.varies:
            self.reserve(held.shape)
        return stacked(held)

    def of_each_lane(self, key: Hashable) -> Array:
        """A scalar as an array with an entry for every lane, even if they all agree."""
        return np.broadcast_to(stacked(self[key]), self.lanes)

    def offset(self, index: int | Value) -> Offset:
        """An integer that may vary: an `int`, or an array with an entry for each lane."""
        if isinstance(index, int):
            return index
        held = self[index]
        return held.stack.astype(np.int64, copy=False) if isinstance(held, Varying) else int(held)

    def integer(self, index: int | Value) -> int:
        """An integer that the op needs one answer to. If the lanes disagree, they are split."""
        return agreed(self.offset(index))

    def integers(self, indices: Iterable[int | Value]) -> tuple[int, ...]:
        return tuple([each if isinstance(each, int) else self.integer(each) for each in indices])

    def shape(self, static: Sequence[int], dynamic: Iterable[Value]) -> tuple[int, ...]:
        """A shape with each `?` filled in from the next of the values `dynamic`."""
        sizes = iter(dynamic)
        return tuple([self.integer(next(sizes)) if size == DYNAMIC else size for size in static])

    def reserve(self, shape: Sequence[int]) -> None:
        """Split the lanes if giving each an array of this shape would take too much memory."""
        fitting = max(1, ELEMENT_BUDGET // max(1, math.prod(shape)))
        if self.lanes > fitting:
            raise Diverged(np.arange(self.lanes) // fitting)

    # Running.

    def run(self, region: Region, *arguments: Any) -> list[Any]:
        """Run a region, and give what its terminator yields."""
        block = region.blocks[0]
        self.update(zip(block.arguments, arguments, strict=True))
        return self._finish(self.interpreter.instructions(block))

    def call(self, function: Op, *arguments: Any) -> list[Any]:
        """Run the body of a function, an initializer or the like in a frame of its own."""
        if not function.regions[0].blocks:
            raise function.error(f"@{function.attributes['sym_name']} cannot run, because it has no body")
        return Frame(self.interpreter, self).run(function.regions[0], *arguments)

    def execute(self, op: Op) -> list[Any]:
        """Run one op, and give its results."""
        return self._finish([self.interpreter.intercepted(op, _required_meaning(op))], op.results)

    def select(self, lanes: Array) -> Frame:
        """A frame for some of this one's lanes."""
        return Frame(self.interpreter, self, lanes)

    def spread(
        self, counts: Sequence[int], weight: int = 1
    ) -> Iterator[tuple[Frame, Array, tuple[Array, ...]]]:
        """Give each lane a grid of lanes, a batch at a time.

        Yields a frame, the lane here that each of its lanes continues, and their coordinates in the grid.
        Batches are smaller if each lane is to become `weight` lanes in turn.
        """
        grid = (self.lanes, *[max(count, 0) for count in counts])
        total, batch = math.prod(grid), max(1, _MOST_LANES // weight)
        for first in range(0, total, batch):
            lanes, *coordinates = np.unravel_index(np.arange(first, min(total, first + batch)), grid)
            yield self.select(lanes), lanes, tuple(coordinates)

    def _finish(self, instructions: Sequence[Instruction], wanted: Sequence[Value] = ()) -> list[Any]:
        """Run on to the end of the region, or else to that of the instructions and give `wanted`."""
        position = 0
        while position < len(instructions):
            op, meaning = instructions[position]
            try:
                if self.lanes > 1 and self._must_go_singly(op, meaning):
                    raise Diverged(np.arange(self.lanes))
                outcome = meaning.function(op, self)
            except Diverged as divergence:
                groups = divergence.groups()
                meeting = self._next_meeting(instructions, position, groups)
                if meeting is None:
                    break
                apart = instructions[position:meeting]
                made = [result for each, _ in apart for result in each.results if result.users]
                self.update(zip(made, self._in_groups(groups, apart, made), strict=True))
                position = meeting
                continue
            position += 1
            if isinstance(outcome, Jump):
                self.update(zip(outcome.block.arguments, outcome.values, strict=True))
                instructions, position = self.interpreter.instructions(outcome.block), 0
            elif Terminator in op.traits:
                return list(outcome or ())
            elif isinstance(outcome, list | tuple):
                self.update(zip(op.results, outcome, strict=True))
            elif op.results:
                self[op.results[0]] = outcome
        else:
            return self.all(wanted)
        return self._in_groups(groups, instructions[position:], wanted)

    def _in_groups(
        self, groups: Sequence[Array], instructions: Sequence[Instruction], wanted: Sequence[Value]
    ) -> list[Any]:
        outcomes = [self.select(group)._finish(instructions, wanted) for group in groups]
        return [merge(groups, values) for values in zip(*outcomes, strict=True)]

    def _next_meeting(
        self, instructions: Sequence[Instruction], position: int, groups: Sequence[Array]
    ) -> int | None:
        """Where the threads of one workgroup, if these groups part them, must be together again."""
        if not self.has_teams:
            return None
        teams = self.of_each_lane(TEAM)
        if sum(len(np.unique(teams[group])) for group in groups) == len(np.unique(teams)):
            return None
        later = range(position + 1, len(instructions))
        return next((at for at in later if self.interpreter.prepared(instructions[at][0], _converges)), None)

    def _must_go_singly(self, op: Op, meaning: Meaning) -> bool:
        if meaning.batched:
            return any(type(self[operand]) is Ragged for operand in op.operands)
        return bool(op.regions) or any(varies(self[operand]) for operand in op.operands)


def agreed(offset: Offset) -> int:
    """The integer that every lane holds. If there is none, the lanes are split."""
    if isinstance(offset, int):
        return offset
    if (offset != offset[0]).any():
        raise Diverged(offset)
    return int(offset[0])


Instruction = tuple[Op, Meaning]


def instructions_of(block: Block) -> list[Instruction]:
    return [(op, _within_memory(op, _required_meaning(op))) for op in block.ops]


def _within_memory(op: Op, meaning: Meaning) -> Meaning:
    """The meaning, which first asks for room if the op's results may be large."""
    types = [type_ for type_ in op.result_types if isinstance(type_, TensorType)]
    fixed = sum(type_.size * type_.element.bytes for type_ in types if type_.is_static)
    is_static = all(type_.is_static for type_ in types)
    if is_static and fixed < WORTH_ASKING:
        return meaning

    def checked(op: Op, frame: Frame) -> Any:
        # A broadcast takes no memory until an op computes on it, so the operands tell a dynamic size.
        operands = () if is_static else (getattr(frame[each], "nbytes", 0) for each in op.operands)
        require_room(op, fixed + max(operands, default=0))
        return meaning.function(op, frame)

    return Meaning(checked, meaning.batched)


def _converges(op: Op) -> bool:
    return any(Convergent in inner.traits for inner in op.walk())


def _required_meaning(op: Op) -> Meaning:
    default: Callable[[Op, Frame], Any] = _yield_operands if Terminator in op.traits else _refuse
    return meaning_of(op) or Meaning(default, batched=True)


def _yield_operands(op: Op, frame: Frame) -> list[Any]:
    return frame.all(op.operands)


def _refuse(op: Op, frame: Frame) -> None:
    raise NoMeaning(
        op.location,
        f"the interpreter cannot run {op.name}",
        cause="the op has no meaning",
        remedy="give it one with irexplorer.interpreter.meaning",
        op=op.id,
    )

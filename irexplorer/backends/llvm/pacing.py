"""Decide which loops of a kernel must look out for Ctrl-C.

Work is counted in rough instructions. A loop that cannot exceed `BUDGET` runs unwatched, and counts as part
of the trip around it. Any other pays for each trip from a counter, and asks the runtime when that is used up.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Final, NamedTuple

from irexplorer.analysis.bounds import largest_difference
from irexplorer.dialects import arith, memref, scf
from irexplorer.dialects.interfaces import Index
from irexplorer.ir import DYNAMIC, Block, IndexType, Op, VectorType

BUDGET: Final = 1 << 20
_LANES_IN_AN_INSTRUCTION: Final = 8


class Pace(NamedTuple):
    """What one trip of a watched loop costs."""

    work: int
    is_innermost: bool = False


class Pacing:
    """The answers for one function."""

    def __init__(self) -> None:
        self._work: dict[Block, int] = {}
        self._paces: dict[Op, tuple[list[Pace | None], int]] = {}

    def paces(self, op: scf.For | scf.Forall | memref.Copy) -> list[Pace | None]:
        """For each loop that the op becomes, the outermost first. None if it needs no watching."""
        return self._plan(op)[0]

    def work_in(self, block: Block) -> int:
        """What a run of the block does, apart from the loops that pay for themselves."""
        if block not in self._work:
            self._work[block] = sum(map(self._work_of, block.ops))
        return self._work[block]

    def _work_of(self, op: Op) -> int:
        if isinstance(op, scf.For | scf.Forall | memref.Copy):
            return self._plan(op)[1]
        if op.regions:
            return 1 + sum(self.work_in(block) for region in op.regions for block in region.blocks)
        type_ = op.operands[0].type if op.operands else None
        for each in (type_, *op.result_types):
            if isinstance(each, VectorType):
                return 1 + math.prod(each.shape) // _LANES_IN_AN_INSTRUCTION
        return 1

    def _plan(self, op: scf.For | scf.Forall | memref.Copy) -> tuple[list[Pace | None], int]:
        if op not in self._paces:
            if isinstance(op, memref.Copy):
                trips = [None if size == DYNAMIC else size for size in op.source.type.shape]
                self._paces[op] = _plan(trips, 2, is_innermost=True)
            else:
                ranges = op.ranges if isinstance(op, scf.Forall) else [(op.lower, op.upper, op.step)]
                body = op.body.entry
                is_innermost = not any(each.regions for each in body.ops)
                self._paces[op] = _plan(
                    [_most_trips(*each) for each in ranges], self.work_in(body), is_innermost
                )
        return self._paces[op]


def _plan(trips: Sequence[int | None], work: int, is_innermost: bool) -> tuple[list[Pace | None], int]:
    paces: list[Pace | None] = []
    for count in reversed(trips):
        if count is not None and count * work <= BUDGET:
            paces.insert(0, None)
            work = count * work + 1
        else:
            paces.insert(0, Pace(work, is_innermost))
            work = 1
        is_innermost = is_innermost and count == 1
    return paces, work


def _most_trips(lower: Index, upper: Index, step: Index) -> int | None:
    first, end, stride = map(arith.constant_int, (lower, upper, step))
    if stride is None or stride <= 0:
        return None
    if first is not None and end is not None:
        return max(0, -((first - end) // stride))
    if not all(isinstance(each, int) or isinstance(each.type, IndexType) for each in (lower, upper)):
        return None
    length = largest_difference([upper], [lower])
    return None if length is None else max(0, -(-length // stride))

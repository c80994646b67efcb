"""Find an offset in its arena for each slice, reusing the bytes of slices that are no longer needed.

    step     0   1   2   3                offset
    %a       #####                ==>     0
    %b           #####                    1024
    %c               #####                0         (%a is dead by then)

The best layout is NP-hard to find. We go through the slices in the order in which they start, and put each in
the smallest gap that it fits, as an allocator would at run time, but once and for all.
Sizes that are known only at run time cannot be compared, so such a slice reuses only the room of one whose
size is the very same value. They come after the others, and the host adds up their offsets at each call.
"""

from __future__ import annotations

import bisect
import heapq
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from irexplorer.dialects import arith, stream, util
from irexplorer.ir import Builder, Value
from irexplorer.rewrite import op_pass, rewriting

# A cache line, so that no two slices share one, and the widest vector.
ALIGNMENT = 64


class Slice(NamedTuple):
    """Some bytes that are needed from step `first` to step `last`, both included."""

    first: int
    last: int
    size: int


@op_pass("iree-stream-layout-slices", stream.ResourcePack)
def layout_slices(op: stream.ResourcePack) -> None:
    with rewriting(lay_out, op):
        lay_out(op)


def lay_out(op: stream.ResourcePack) -> None:
    """Give each slice an offset, so that slices which are alive together do not overlap."""
    build = Builder.before(op)
    static: dict[int, Slice] = {}
    dynamic: dict[Value, dict[int, Slice]] = defaultdict(dict)
    for number, (size, lifetime) in enumerate(zip(op.sizes, op.lifetimes, strict=True)):
        if (known := arith.constant_int(size)) is None:
            dynamic[size][number] = Slice(*lifetime, size=1)
        else:
            static[number] = Slice(*lifetime, size=-(-known // ALIGNMENT))

    # Static slices are packed in units of the alignment, and dynamic ones in units of their common size.
    lines, line_count = pack(list(static.values()))
    offsets = {
        number: arith.constant(build, at * ALIGNMENT) for number, at in zip(static, lines, strict=True)
    }
    end = arith.constant(build, line_count * ALIGNMENT)
    for size, slices in dynamic.items():
        slots, slot_count = pack(list(slices.values()))
        starts, stride = [end], build(util.Align(size, arith.constant(build, ALIGNMENT)))
        for _ in range(slot_count):
            starts.append(build(arith.AddI(starts[-1], stride)))
        offsets |= {number: starts[slot] for number, slot in zip(slices, slots, strict=True)}
        end = starts[-1]
    op.replace_with([end, *(offsets[number] for number in range(len(op.sizes)))])


def pack(slices: Sequence[Slice]) -> tuple[list[int], int]:
    """An offset for each slice, and the size of the arena."""
    arena, offsets = _Arena(), [0] * len(slices)
    alive: list[tuple[int, int]] = []
    for number, (first, last, size) in sorted(
        enumerate(slices), key=lambda each: (each[1].first, -each[1].size)
    ):
        while alive and alive[0][0] < first:
            _, dead = heapq.heappop(alive)
            arena.release(offsets[dead], offsets[dead] + slices[dead].size)
        if size > 0:
            offsets[number] = arena.take(size)
            heapq.heappush(alive, (last, number))
    return offsets, arena.size


class _Arena:
    """A run of memory that grows as needed, with its gaps in order of address. No two gaps touch."""

    def __init__(self) -> None:
        self.size = 0
        self._gaps: list[tuple[int, int]] = []

    def take(self, size: int) -> int:
        fitting = [(end - start, i) for i, (start, end) in enumerate(self._gaps) if end - start >= size]
        if fitting:
            _, best = min(fitting)
            start, end = self._gaps[best]
            self._gaps[best : best + 1] = [(start + size, end)] if start + size < end else []
            return start
        start = self._gaps.pop()[0] if self._gaps and self._gaps[-1][1] == self.size else self.size
        self.size = start + size
        return start

    def release(self, start: int, end: int) -> None:
        position = bisect.bisect(self._gaps, (start, end))
        if position < len(self._gaps) and self._gaps[position][0] == end:
            end = self._gaps.pop(position)[1]
        if position > 0 and self._gaps[position - 1][1] == start:
            position -= 1
            start = self._gaps.pop(position)[0]
        self._gaps.insert(position, (start, end))

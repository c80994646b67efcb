"""Ask for memory ahead of time where the processor will not guess that it is wanted.

    for k: read B[k, 0:64]    ==>    for k: prefetch B[k + 8, 0:64]; read B[k, 0:64]

A processor notices a long run of consecutive addresses, and fetches ahead by itself. A loop that takes a
short piece of each of many rows, as packing does, gives it no run to notice, and waits for every piece.
Why it is correct: a prefetch is a hint. It changes no value, and cannot fail, even out of bounds.
Runs after: bufferisation, when the strides are known.
"""

import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

from irexplorer.analysis.index_ranges import bounds
from irexplorer.dialects import affine, arith, func, hal, memref, scf, vector
from irexplorer.dialects.interfaces import Index
from irexplorer.ir import DYNAMIC, Builder, MemRefType, Op, Value
from irexplorer.ir.affine import dim
from irexplorer.rewrite import Declined, op_pass, rewriting

_LINE = 64
# In bytes. The processor follows a run this long, and a stride this short, without help.
_LONG_RUN, _SHORT_STRIDE = 2048, 512
# A buffer this small is in the cache already, or soon will be.
_SMALL_BUFFER = 1 << 17
# Enough bytes on their way to cover the time that memory takes to answer.
_IN_FLIGHT = 2048
_FEWEST_AHEAD, _MOST_AHEAD = 4, 16
_MOST_LINES = 4


class _Loop(NamedTuple):
    counter: Value
    step: int
    trips: int


@op_pass("irexplorer-insert-prefetches", func.Func)
def insert_prefetches(function: func.Func) -> None:
    for read in function.walk(vector.TransferRead):
        if not _is_large_binding(read.source):
            continue
        ahead = _place_ahead(read)
        if isinstance(ahead, Declined):
            ahead.report(prefetch, read)
        else:
            with rewriting(prefetch, read):
                prefetch(read, ahead)


def prefetch(read: vector.TransferRead, ahead: list[int]) -> None:
    """The loop jumps from row to row, so fetch now what it will read a few trips later."""
    build = Builder.before(read)
    for line in _lines(read):
        places = zip(read.indices, ahead, line, strict=True)
        indices = [affine.apply(build, dim(0) + jump + within, [index]) for index, jump, within in places]
        build.add(memref.Prefetch(read.source, [arith.as_value(build, each) for each in indices]))


def _place_ahead(read: vector.TransferRead) -> list[int] | Declined:
    """How far, along each axis, from what is read now."""
    type_, extents = read.source.type, _extents(read)
    assert isinstance(type_, MemRefType)
    if not extents or len(_lines(read)) > _MOST_LINES:
        return Declined("it reads so many rows at once that they overlap each other's waits")
    # A stride that is known only at run time is taken to be long.
    strides = [_LONG_RUN if each == DYNAMIC else each * type_.element.bytes for each in type_.strides]
    run = extents[-1] * type_.element.bytes
    for loop in _loops_around(read):
        moves = _moves(read.source, loop)
        if moves is None or not any(moves):
            break
        stride = sum(move * each for move, each in zip(moves, strides, strict=True))
        if stride <= run:
            run += stride * (loop.trips - 1)
        elif run < _LONG_RUN and stride > _SHORT_STRIDE and loop.trips > _MOST_AHEAD:
            trips = min(max(_IN_FLIGHT // run, _FEWEST_AHEAD), _MOST_AHEAD)
            return [move * trips for move in moves]
        else:
            break
    return Declined("it moves in a way that the processor foresees")


def _is_large_binding(view: Value) -> bool:
    while isinstance(view.owner, memref.View):
        view = view.owner.source
    if not isinstance(view.owner, hal.InterfaceBindingSubspan):
        return False
    return not view.type.is_static or view.type.size * view.type.element.bytes > _SMALL_BUFFER


def _extents(read: vector.TransferRead) -> list[int]:
    """How many elements it reads along each axis of its source."""
    along = dict(
        zip((each.as_dim for each in read.permutation_map.results), read.result.type.shape, strict=True)
    )
    return [along.get(axis, 1) for axis in range(read.source.type.rank)]


def _lines(read: vector.TransferRead) -> list[tuple[int, ...]]:
    """The first element of each cache line that it touches."""
    *rows, columns = _extents(read)
    return list(
        itertools.product(*map(range, rows), range(0, columns, _LINE // read.result.type.element.bytes))
    )


def _loops_around(op: Op) -> Iterator[_Loop]:
    """Innermost first, up to one with an unknown step. Those that run once are left out."""
    for outer in op.ancestors():
        ranges: list[tuple[Value, tuple[Index, Index, Index]]] = []
        if isinstance(outer, scf.For):
            ranges = [(outer.induction, (outer.lower, outer.upper, outer.step))]
        elif isinstance(outer, scf.Forall):
            ranges = list(zip(outer.inductions, outer.ranges, strict=True))
        for counter, (lower, upper, step) in reversed(ranges):
            if not (size := arith.constant_int(step)):
                return
            if (trips := math.ceil((bounds(upper)[1] - max(0, bounds(lower)[0])) / size)) > 1:
                yield _Loop(counter, size, trips)


def _moves(view: Value, loop: _Loop) -> list[int] | None:
    """How far each trip moves a view along each of its axes, unless it moves along one that is dropped."""
    op = view.owner
    if not isinstance(op, memref.SubView):
        return [0] * view.type.rank
    outer = _moves(op.source, loop)
    if outer is None or any(stride != 1 for stride in op.slice.strides):
        return None
    moves = [move + _change(offset, loop) for move, offset in zip(outer, op.slice.offsets, strict=True)]
    kept = [moves[axis] for axis in op.kept_axes]
    return kept if sum(kept) == sum(moves) else None


def _change(index: Index, loop: _Loop) -> int:
    """How much an index grows from the loop's first trip to its second."""
    algebra = affine.Algebra()
    expression = algebra[index]
    after_one = [loop.step * (value is loop.counter) for value in algebra.values]
    if not any(after_one):
        return 0
    return int(expression.evaluate((), after_one) - expression.evaluate((), [0] * len(after_one)))

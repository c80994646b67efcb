"""Merge sorted runs in pairs, in parallel and in linear time.

The result is cut into chunks of 32 elements. For each chunk by itself, a binary search finds how far the
merge has come in both runs when it gets there (the "merge path"), and 32 steps of an ordinary merge note, a
bit each, which run gives the next element. With that plan every element can work out where it comes from.
Ties go to the left run, so the merge is stable.
"""

from collections.abc import Callable, Sequence

from irexplorer.dialects import arith, math
from irexplorer.dialects.interfaces import Index
from irexplorer.ir import AffineMap, Builder, Value, i32, index
from irexplorer.passes.codegen.functions.terms import Term, repeat, where
from irexplorer.passes.input.lowering.indices import IndexMath, read
from irexplorer.passes.input.lowering.nests import accumulate, loop_indices, tabulate

Precedes = Callable[[Builder, Sequence[Value], Sequence[Value]], Value]
"""Whether one entry, which has an element of each tensor, comes before another."""

CHUNK_BITS = 5
_CHUNK = 2**CHUNK_BITS


class Merge:
    """One round, in which the runs of `2 ** level` elements along an axis become twice as long.

    Two runs must make up at least a chunk.
    """

    def __init__(self, build: Builder, sizes: Sequence[Index], axis: int, level: Value) -> None:
        self.build, self.sizes, self.axis, self.level = build, sizes, axis, level
        self.run = (Term(arith.constant(build, 1), build) << Term(level, build)).value
        indices = IndexMath(build)
        self.chunks = [*sizes]
        self.chunks[axis] = indices.divide(indices.add(sizes[axis], _CHUNK - 1), _CHUNK)

    def plan(self, tensors: Sequence[Value], precedes: Precedes) -> Sequence[Value]:
        """For each chunk: how many elements the right run has given before it, and its bits."""

        def plan_chunk(at: Builder) -> list[Value]:
            place = loop_indices(at, len(self.sizes))

            def overtakes(right: Term, left: Term) -> Term:
                entries = ([self._read(x, place, each) for x in tensors] for each in (right, left))
                return Term(precedes(left.build, *entries), left.build)

            return self._walk(self._position(at, place) << CHUNK_BITS, overtakes)

        return tabulate(self.build, self.chunks, [i32, i32], [], plan_chunk)

    def _walk(self, start: Term, overtakes: Callable[[Term, Term], Term]) -> list[Value]:
        first, middle, end = self._pair(start)
        across = start + middle  # The sum of the places in the two runs.

        def halve(low: Term, high: Term) -> list[Term]:
            probe = (low + high) >> 1
            is_past = (low >= high) | overtakes(~probe + across, probe)
            return [where(is_past, low, probe + 1), where(is_past, probe, high)]

        def step(left: Term, right: Term, bits: Term) -> list[Term]:
            from_right = (right < end) & ((left >= middle) | overtakes(right, left))
            taken = from_right.cast(arith.ExtUI, i32)
            moved = taken.cast(arith.IndexCast, index)
            return [left + 1 - moved, right + moved, (bits >> 1) | (taken << _CHUNK - 1)]

        bounds = [(across - end).at_least(first), start.at_most(middle)]
        left, _ = repeat(IndexMath(start.build).add(self.level, 1), bounds, halve)
        *_, bits = repeat(_CHUNK, [left, across - left, start.constant(0, i32)], step)
        return [(start - left).cast(arith.IndexCast, i32).value, bits.value]

    def carry_out(self, tensors: Sequence[Value], plan: Sequence[Value]) -> Sequence[Value]:
        def element(at: Builder) -> list[Value]:
            place = loop_indices(at, len(self.sizes))
            own = self._position(at, place)
            given, bits = (Term(self._read(x, place, own >> CHUNK_BITS), at) for x in plan)
            own_bit = bits.constant(1) << (own & _CHUNK - 1).cast(arith.IndexCast, i32)
            rights = (given + (bits & own_bit - 1).apply(math.CtPop)).cast(arith.IndexCast, index)
            source = where((bits & own_bit).equals(0), own - rights, self._pair(own)[1] + rights)
            return [self._read(x, place, source) for x in tensors]

        return tabulate(self.build, self.sizes, [x.type.element for x in tensors], [], element)

    def has_gaps(self, plan: Sequence[Value], already: Value) -> Value:
        """Whether some chunk does not end where the next begins, as a comparator that is no order allows."""

        def check(at: Builder, given: Value, bits: Value, so_far: Value) -> Value:
            place = loop_indices(at, len(self.sizes))
            following = self._position(at, place) + 1
            start = following << CHUNK_BITS
            goes_on = (self._pair(start)[0] < start) & (start < self._length(at))
            reached = Term(given, at) + Term(bits, at).apply(math.CtPop)
            differs = ~reached.equals(Term(self._read(plan[0], place, following), at))
            return (goes_on & differs | Term(so_far, at)).value

        reads = [(x, AffineMap.identity(len(self.sizes))) for x in plan]
        return accumulate(self.build, [], [read(self.build, already)], reads, check)[0]

    def _pair(self, position: Term) -> tuple[Term, Term, Term]:
        """Where the two runs around a position begin, meet and end."""
        run, length = Term(self.run, position.build), self._length(position.build)
        first = position & -(run + run)
        return first, (first + run).at_most(length), (first + run + run).at_most(length)

    def _length(self, build: Builder) -> Term:
        return Term(arith.as_value(build, self.sizes[self.axis]), build)

    def _position(self, build: Builder, place: Sequence[Index]) -> Term:
        return Term(arith.as_value(build, place[self.axis]), build)

    def _read(self, source: Value, place: Sequence[Index], position: Term) -> Value:
        """A position beyond either end reads the nearest element, which nothing then depends on."""
        indices = IndexMath(position.build)
        last = indices.add(indices.sizes(source)[self.axis], -1)
        within = indices.clamp(position.value, last)
        return read(position.build, source, [*place[: self.axis], within, *place[self.axis + 1 :]])

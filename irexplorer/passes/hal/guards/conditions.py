"""Build the tests of indices that cannot be proved. Each gives None if it can be.

The numbers may be anything at all, so no test adds or multiplies them before it has limited them. Compared as
unsigned, a negative number is too large.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from functools import reduce

from irexplorer.analysis.bounds import largest_difference
from irexplorer.dialects import arith
from irexplorer.dialects.arith import IntegerPredicate as Is
from irexplorer.dialects.interfaces import Index
from irexplorer.ir import Builder, Op, Value


def _proves_at_most(smaller: Sequence[Index], larger: Sequence[Index]) -> bool:
    excess = largest_difference(smaller, larger)
    return excess is not None and excess <= 0


class Conditions:
    """A builder of tests for one function, which keeps its constants together at the top."""

    def __init__(self, function: Op, index_bits: int) -> None:
        self._entry = function.regions[0].entry
        self._largest = 1 << (index_bits - 2)
        self._constants: dict[int, Value] = {}
        self.build = self._top()

    def _top(self) -> Builder:
        return Builder(self._entry, self._entry.first, self._entry.parent)

    def at(self, op: Op) -> Conditions:
        """Build just ahead of this op from now on."""
        self.build = Builder.before(op)
        return self

    def value(self, index: Index) -> Value:
        if not isinstance(index, int):
            return index
        if index not in self._constants:
            self._constants[index] = arith.constant(self._top(), index)
        return self._constants[index]

    def compare(self, left: Index, predicate: Is, right: Index) -> Value:
        return self.build(arith.CmpI(predicate, self.value(left), self.value(right)))

    def every(self, tests: Iterable[Value | None]) -> Value | None:
        needed = [test for test in tests if test]
        return reduce(lambda x, y: self.build(arith.AndI(x, y)), needed) if needed else None

    def unless_any(self, test: Value | None, numbers: Iterable[Index], excuse: int) -> Value | None:
        """The test, which need not hold if one of the numbers equals `excuse`."""
        numbers = list(numbers)
        if test is None or excuse in map(arith.constant_int, numbers):
            return None
        for number in numbers:
            if arith.constant_int(number) is None:
                test = self.build(arith.OrI(test, self.compare(number, Is.EQ, excuse)))
        return test

    def times(self, left: Index, right: Index) -> Index:
        x, y = arith.constant_int(left), arith.constant_int(right)
        if x is not None and y is not None and abs(x * y) < self._largest:
            return x * y
        if 1 in (x, y):
            return right if x == 1 else left
        return self.build(arith.MulI(self.value(left), self.value(right)))

    def minus(self, left: Index, right: Index) -> Index:
        if arith.constant_int(right) == 0:
            return left
        if isinstance(left, int) and isinstance(right, int):
            return left - right
        return self.build(arith.SubI(self.value(left), self.value(right)))

    def are_equal(self, left: Index, right: Index) -> Value | None:
        if left == right or (_proves_at_most([left], [right]) and _proves_at_most([right], [left])):
            return None
        return self.compare(left, Is.EQ, right)

    def is_not_negative(self, index: Index) -> Value | None:
        return None if _proves_at_most([], [index]) else self.compare(index, Is.SGE, 0)

    def is_sound_step(self, step: Index) -> Value | None:
        """Positive, and too small to carry a counter round to the negative numbers."""
        if _proves_at_most([1], [step]) and _proves_at_most([step], [self._largest]):
            return None
        return self.compare(self.minus(step, 1), Is.ULT, self._largest)

    def lies_inside(self, offset: Index, count: Index, step: Index, size: Index) -> Value | None:
        """Whether `count` elements from `offset` on, `step` apart, are among the first `size`."""
        first, number, stride = map(arith.constant_int, (offset, count, step))
        if stride == 1 or number == 1:
            if first == 0 and count == size:
                return None
            if all(_proves_at_most([], [each]) for each in (offset, count)) and _proves_at_most(
                [offset, count], [size]
            ):
                return None
        starts_inside = self.compare(offset, Is.ULT, size)
        if number == 1:
            return starts_inside
        if stride == 1:
            ends_inside = self.compare(count, Is.ULE, self.minus(size, offset))
        else:
            ends_inside = self.compare(self.minus(count, 1), Is.ULE, self._steps_left(offset, step, size))
        return self.unless_any(self.every([starts_inside, ends_inside]), [count], 0)

    def _steps_left(self, offset: Index, step: Index, size: Index) -> Value:
        """With a step of 0 there is no end, but a count must still not be negative."""
        downwards = self.compare(step, Is.SLT, 0)

        def pick(condition: Value, yes: Index, no: Index) -> Value:
            return self.build(arith.Select(condition, self.value(yes), self.value(no)))

        distance = pick(downwards, offset, self.minus(self.minus(size, 1), offset))
        steps = self._quotient(distance, pick(downwards, self.minus(0, step), step))
        return pick(self.compare(step, Is.EQ, 0), self._largest, steps)

    def holds_product(self, room: Index, factors: Sequence[Index]) -> Value | None:
        """Whether the factors, none of them negative, multiply to at most `room`."""
        fixed = math.prod(each for each in factors if isinstance(each, int))
        if fixed == 0:
            return None
        for factor in factors:
            if not isinstance(factor, int):
                room = self._quotient(room, factor)
        return self.unless_any(self.compare(min(fixed, 2**63 - 1), Is.ULE, room), factors, 0)

    def _quotient(self, dividend: Index, divisor: Value) -> Value:
        return self.build(arith.DivUI(self.value(dividend), self.build(arith.MaxUI(divisor, self.value(1)))))

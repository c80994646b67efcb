"""Arithmetic and checks on sizes and indices. What is known at compile time builds no op."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Sequence
from functools import reduce

from irexplorer.dialects import arith, cf, tensor
from irexplorer.dialects.arith import IntegerPredicate
from irexplorer.dialects.interfaces import Index
from irexplorer.dialects.slices import known
from irexplorer.dialects.stablehlo import Kind
from irexplorer.ir import Builder, IntegerAttr, Op, Value, index

# Beyond every real size, yet far from overflowing when an offset is added to it.
_FAR_OUTSIDE = 2**62


class IndexMath:
    """Works on indices that may be numbers or values."""

    def __init__(self, build: Builder) -> None:
        self.build = build

    def add(self, *terms: Index) -> Index:
        return self._chain(arith.AddI, operator.add, terms, neutral=0)

    def multiply(self, *factors: Index) -> Index:
        return self._chain(arith.MulI, operator.mul, factors, neutral=1)

    def subtract(self, lhs: Index, rhs: Index) -> Index:
        return (
            self.add(lhs, -rhs) if isinstance(rhs, int) else self._apply(arith.SubI, operator.sub, lhs, rhs)
        )

    def divide(self, lhs: Index, rhs: Index) -> Index:
        """Both must be positive, or `lhs` zero."""
        return lhs if rhs == 1 else self._apply(arith.DivUI, operator.floordiv, lhs, rhs)

    def at_least(self, value: Index, low: Index) -> Index:
        return self._apply(arith.MaxSI, max, value, low)

    def clamp(self, value: Index, high: Index) -> Index:
        """The nearest index from 0 to `high`."""
        return 0 if high == 0 else self._apply(arith.MinSI, min, self.at_least(value, 0), high)

    def compare(self, lhs: Index, predicate: IntegerPredicate, rhs: Index) -> Value:
        return self.build(arith.CmpI(predicate, *self.values([lhs, rhs])))

    def select(self, condition: Value, if_true: Index, if_false: Index) -> Value:
        return self.build(arith.Select(condition, *self.values([if_true, if_false])))

    def values(self, items: Iterable[Index]) -> list[Value]:
        return [arith.as_value(self.build, item) for item in items]

    def sizes(self, value: Value) -> list[Index]:
        return [self._source_of(size) for size in tensor.sizes_of(self.build, value)]

    def entries(self, vector: Value) -> list[Index]:
        """The elements of a tensor of rank 1, as indices."""
        return [self.read(vector, [position]) for position in range(vector.type.size)]

    def read(self, integers: Value, at: Sequence[Index]) -> Index:
        """One element of a tensor of integers, as an index."""
        element = integers.type.element
        scalar = read(self.build, integers, at)
        if (number := arith.constant_int(scalar)) is not None:
            return max(-_FAR_OUTSIDE, min(number, _FAR_OUTSIDE))
        if Kind.of(element) is Kind.UNSIGNED:
            wide = self.build(arith.IndexCastUI(scalar, index))
            return wide if element.width < 64 else self._apply(arith.MinUI, min, wide, _FAR_OUTSIDE)
        # A size passes through StableHLO as an i32, and perhaps on to an i64.
        size = scalar
        while isinstance(size.owner, arith.ExtSI | arith.IndexCast) and size.type is not index:
            size = size.owner.operand
        return self._source_of(size) if size.type is index else self.build(arith.IndexCast(scalar, index))

    def agree(self, sizes: Sequence[Index], complaint: str = "the operands' sizes differ") -> Index:
        """The one size that all of these must be, as a number if any is."""
        chosen = min(sizes, key=lambda size: isinstance(size, Value))
        for size in dict.fromkeys(sizes):
            if not same_size(size, chosen):
                self.require(self.compare(size, IntegerPredicate.EQ, chosen), complaint)
        return chosen

    def require_ordered(self, low: Index, high: Index, complaint: str) -> None:
        """Stop the program unless `low <= high`."""
        is_size = isinstance(high, Value) and isinstance(high.owner, tensor.Dim)
        least = 0 if is_size else high
        if not (same_size(low, high) or (isinstance(low, int) and isinstance(least, int) and low <= least)):
            self.require(self.compare(low, IntegerPredicate.SLE, high), complaint)

    def require(self, condition: Value, complaint: str) -> None:
        """Stop the program unless the condition holds; or stop compiling, if it is sure not to."""
        op = self.build.origin
        assert op is not None
        verdict = condition.producer and condition.producer.fold()
        if isinstance(verdict, IntegerAttr) and not verdict.value:
            raise op.error(f"{op.name}: {complaint}")
        self.build.add(cf.Assert(condition, f"{op.name}: {complaint}"))

    def _source_of(self, size: Index) -> Index:
        """A size as far up the program as it is known, so that equal sizes look alike."""
        while isinstance(size, Value) and (asked := _asked_axis(size)):
            source, axis = asked
            if axis not in source.type.dynamic_axes:
                return source.type.shape[axis]  # type: ignore[no-any-return]
            if (inherited := tensor.inherited_size(self.build, source, axis)) is None:
                break
            size = inherited
        return known(size)

    def _apply(self, kind: type[Op], fold: Callable[[int, int], int], lhs: Index, rhs: Index) -> Index:
        if isinstance(lhs, int) and isinstance(rhs, int):
            return fold(lhs, rhs)
        return self.build(kind(*self.values([lhs, rhs])))

    def _chain(
        self, kind: type[Op], fold: Callable[[int, int], int], items: Sequence[Index], neutral: int
    ) -> Index:
        number = reduce(fold, (item for item in items if isinstance(item, int)), neutral)
        parts: list[Index] = [item for item in items if isinstance(item, Value)]
        if number != neutral or not parts:
            parts.append(number)
        return reduce(lambda lhs, rhs: self._apply(kind, fold, lhs, rhs), parts)


def same_size(first: Index, second: Index) -> bool:
    """Whether two sizes are sure to be equal."""
    if isinstance(first, Value) and isinstance(second, Value) and (asked := _asked_axis(first)):
        return asked == _asked_axis(second)
    return first == second


def _asked_axis(size: Value) -> tuple[Value, int] | None:
    op = size.owner
    if isinstance(op, tensor.Dim) and (axis := arith.constant_int(op.axis)) is not None:
        return op.source, axis
    return None


def read(build: Builder, source: Value, at: Sequence[Index] = ()) -> Value:
    """One element of a tensor. If it is known already, nothing is read."""
    extract = build.add(tensor.Extract(source, IndexMath(build).values(at)))
    folded = extract.fold()
    if folded is None:
        return extract.result
    extract.erase()
    return folded if isinstance(folded, Value) else build(arith.ConstantOp(folded))

"""The largest value that an index can take, where that follows from how its parts relate.

    %end = affine.min (%i + 8, %n)
    %size = affine.apply (%end - %i)        size = end - i <= (i + 8) - i = 8

Ranges alone cannot see this, since neither `%end` nor `%i` has a limit. So the index is written as a sum of
values, and the value defined last is replaced by what bounds it, until only a number is left. Working from
the last to the first lets a value cancel against its other uses before it is estimated.
Like every affine map, this takes it that index arithmetic does not overflow.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Final

from irexplorer.analysis.index_ranges import bounds, loop_range
from irexplorer.dialects import affine, arith
from irexplorer.dialects.interfaces import Index
from irexplorer.ir import AffineExpr, IndexType, Value
from irexplorer.ir.affine import Variable

# Dividing an unknown index gives a limit too, but one that says only that indices have 64 bits.
_MEANINGFUL: Final = 1 << 40
# Each minimum or maximum doubles the cases. After this many replacements, plain ranges finish the job.
_MOST_REPLACEMENTS: Final = 200


def upper_bound(index: Index) -> int | None:
    """A number that the index never exceeds, if one is known."""
    limit = min(bounds(index)[1], _Search().largest(_Sum.of(index)))
    return limit if limit < _MEANINGFUL else None


def largest_difference(added: Iterable[Index], subtracted: Iterable[Index]) -> int | None:
    """A number that the sum of some indices, less the sum of others, never exceeds, if one is known."""
    total = _Sum()
    for indices, sign in ((added, 1), (subtracted, -1)):
        for index in indices:
            total = total.plus(_Sum.of(index), sign)
    limit = _Search().largest(total)
    return limit if limit < _MEANINGFUL else None


@dataclass(frozen=True)
class _Sum:
    """A constant plus multiples of values."""

    constant: int = 0
    terms: Mapping[Value, int] = field(default_factory=dict)

    @staticmethod
    def of(index: Index) -> _Sum:
        if (number := arith.constant_int(index)) is not None:
            return _Sum(number)
        assert isinstance(index, Value)
        return _Sum(0, {index: 1})

    def plus(self, other: _Sum, times: int = 1) -> _Sum:
        terms = dict(self.terms)
        for value, factor in other.terms.items():
            terms[value] = terms.get(value, 0) + times * factor
        kept = {value: factor for value, factor in terms.items() if factor}
        return _Sum(self.constant + times * other.constant, kept)


_Pick = Callable[[Iterable[int]], int]


class _Search:
    def __init__(self) -> None:
        self.replacements = 0
        self.depths: dict[Value, int] = {}

    def largest(self, total: _Sum) -> int:
        if not total.terms or self.replacements >= _MOST_REPLACEMENTS:
            ends = (max(factor * end for end in bounds(value)) for value, factor in total.terms.items())
            return total.constant + sum(ends)
        self.replacements += 1
        value = max(total.terms, key=self.depth)
        factor = total.terms[value]
        rest = total.plus(_Sum.of(value), -factor)
        pick, cases = _estimates(value, from_above=factor > 0)
        return pick(self.largest(rest.plus(case, factor)) for case in cases)

    def depth(self, value: Value) -> int:
        """More than that of any value that it is computed from."""
        if value not in self.depths:
            sources = loop_range(value) or (value.producer.operands if value.producer else ())
            indices = (each for each in sources if isinstance(each, Value) and _is_index(each))
            self.depths[value] = 1 + max(map(self.depth, indices), default=0)
        return self.depths[value]


def _is_index(value: Value) -> bool:
    return isinstance(value.type, IndexType)


def _estimates(value: Value, from_above: bool) -> tuple[_Pick, list[_Sum]]:
    """What may stand for the value, with `min` if every case is a valid estimate, or `max` if one is."""
    op, by_range = value.owner, _Sum(bounds(value)[from_above])
    if loop := loop_range(value):
        return min, [_last_trip(*loop) if from_above else _Sum.of(loop[0])]
    if isinstance(op, arith.AddI | arith.SubI):
        lhs, rhs = map(_Sum.of, op.operands)
        return min, [lhs.plus(rhs, 1 if isinstance(op, arith.AddI) else -1)]
    if isinstance(op, arith.MulI):
        number, other = sorted(map(_Sum.of, op.operands), key=lambda each: len(each.terms))
        return min, [by_range if number.terms else _Sum().plus(other, number.constant)]
    if isinstance(op, arith.MinSI | arith.MaxSI):
        cases = [_Sum.of(operand) for operand in op.operands]
    elif isinstance(op, affine.MapOp):
        cases = [_linear(result, op, from_above) for result in op.map.results]
    else:
        return min, [by_range]
    return (min if isinstance(op, affine.Min | arith.MinSI) == from_above else max), cases


def _last_trip(lower: Index, upper: Index, step: Index) -> _Sum:
    """If the loop's length and step are known, its counter may stop well short of the upper bound."""
    length, stride = _Sum.of(upper).plus(_Sum.of(lower), -1), arith.constant_int(step)
    is_exact = not length.terms and stride is not None and stride > 0
    return _Sum.of(upper).plus(_Sum(1 + ((length.constant - 1) % (stride or 1) if is_exact else 0)), -1)


def _linear(expression: AffineExpr, op: affine.MapOp, from_above: bool) -> _Sum:
    """The expression as a sum, in which each quotient, remainder or product is replaced by its limit."""
    total, dims = _Sum(expression.constant), op.map.dim_count
    for atom, factor in expression.terms:
        if isinstance(atom, Variable):
            total = total.plus(_Sum.of(op.arguments[atom.position + dims * (atom.kind == "s")]), factor)
        else:
            ranges = [bounds(argument) for argument in op.arguments]
            term = AffineExpr(((atom, factor),))
            total = total.plus(_Sum(term.bounds(ranges[:dims], ranges[dims:])[from_above]))
    return total

"""64-bit arithmetic on pairs of 32-bit words, with the meanings of `dialects.scalars`."""

from __future__ import annotations

import operator
from collections.abc import Callable, Mapping
from functools import partial
from typing import Final, NamedTuple

from irexplorer.dialects import arith, math
from irexplorer.ir import Op, ScalarType, f64, i32
from irexplorer.passes.codegen.functions.floats import power_of_two
from irexplorer.passes.codegen.functions.terms import Term, carry_of, high_product, repeat, where

_WORD = 2.0**32


class Pair(NamedTuple):
    low: Term
    high: Term

    @staticmethod
    def unsigned(word: Term) -> Pair:
        return Pair(word, word.constant(0))

    @staticmethod
    def signed(word: Term) -> Pair:
        return Pair(word, word.apply(arith.ShRSI, 31))

    def is_zero(self) -> Term:
        return (self.low | self.high).equals(0)

    def is_negative(self) -> Term:
        return self.high < 0


def choose(condition: Term, then: Pair, otherwise: Pair) -> Pair:
    return Pair(*map(partial(where, condition), then, otherwise))


def compare(predicate: str, x: Pair, y: Pair) -> Term:
    """The high words decide, unless they are equal. A low word has no sign."""
    of_low = x.low.compare(predicate.replace("s", "u"), y.low)
    return where(x.high.equals(y.high), of_low, x.high.compare(predicate, y.high))


def _extreme(predicate: str, x: Pair, y: Pair) -> Pair:
    return choose(compare(predicate, x, y), x, y)


def _bitwise(combine: Callable[[Term, Term], Term], x: Pair, y: Pair) -> Pair:
    return Pair(*map(combine, x, y))


def _add(x: Pair, y: Pair) -> Pair:
    low = x.low + y.low
    return Pair(low, x.high + y.high + carry_of(low, y.low))


def _subtract(x: Pair, y: Pair) -> Pair:
    return Pair(x.low - y.low, x.high - y.high - carry_of(x.low, y.low))


def _multiply(x: Pair, y: Pair) -> Pair:
    return Pair(x.low * y.low, high_product(x.low, y.low) + x.low * y.high + x.high * y.low)


def _negated_where(condition: Term, x: Pair) -> Pair:
    return choose(condition, _subtract(Pair.unsigned(x.low.constant(0)), x), x)


def _size(x: Pair) -> Pair:
    return _negated_where(x.is_negative(), x)


def _places(amount: Pair) -> Term:
    return where(amount.high.equals(0), amount.low.apply(arith.MinUI, 64), 64)


def _shift_left(x: Pair, amount: Pair) -> Pair:
    """A word that is shifted by 32 or more, or by less than 0, gives 0, so only the right parts count."""
    n = _places(amount)
    return Pair(x.low << n, (x.high << n) | (x.low >> (32 - n)) | (x.low << (n - 32)))


def _shift_right(x: Pair, amount: Pair) -> Pair:
    n = _places(amount)
    return Pair((x.low >> n) | (x.high << (32 - n)) | (x.high >> (n - 32)), x.high >> n)


def _shift_right_signed(x: Pair, amount: Pair) -> Pair:
    sign = x.high.apply(arith.ShRSI, 31)
    low, high = _shift_right(Pair(x.low ^ sign, x.high ^ sign), amount)
    return Pair(low ^ sign, high ^ sign)


def _divide(x: Pair, y: Pair) -> tuple[Pair, Pair]:
    """Quotient and remainder, by long division. The quotient's bits move in as the dividend's move out."""

    def bring_down(low: Term, high: Term, rest_low: Term, rest_high: Term) -> tuple[Term, ...]:
        rest = Pair((rest_low << 1) | (high >> 31), (rest_high << 1) | (rest_low >> 31))
        fits = compare("uge", rest, y)
        moved = (low << 1) | fits.cast(arith.ExtUI, i32), (high << 1) | (low >> 31)
        return *moved, *choose(fits, _subtract(rest, y), rest)

    words = repeat(64, [*x, *Pair.unsigned(x.low.constant(0))], bring_down)
    return Pair(*words[:2]), Pair(*words[2:])


def _divide_signed(x: Pair, y: Pair) -> tuple[Pair, Pair]:
    quotient, rest = _divide(_size(x), _size(y))
    is_negative = (x.is_negative() ^ y.is_negative()) & ~y.is_zero()
    return _negated_where(is_negative, quotient), _negated_where(x.is_negative(), rest)


def _divide_rounding(x: Pair, y: Pair, signed: bool, up: bool) -> Pair:
    quotient, rest = (_divide_signed if signed else _divide)(x, y)
    moves = ~(rest.is_zero() | y.is_zero())
    if signed:
        # Truncation has already rounded up if the signs differ, and down if they agree.
        signs_differ = x.is_negative() ^ y.is_negative()
        moves &= ~signs_differ if up else signs_differ
    return (_add if up else _subtract)(quotient, Pair.unsigned(moves.cast(arith.ExtUI, i32)))


def _leading_zeros(x: Pair) -> Pair:
    return Pair.unsigned(where(x.high.equals(0), x.low.apply(math.CtLz) + 32, x.high.apply(math.CtLz)))


def unsigned_to_float(x: Pair, element: ScalarType) -> Term:
    """Rounds once. For f32 the top 32 bits are enough, if their last says whether any further bit is set."""
    if element is f64:
        return x.high.cast(arith.UIToFP, f64) * _WORD + x.low.cast(arith.UIToFP, f64)
    spare = x.high.apply(math.CtLz)
    dropped = 32 - spare
    sticky = (x.low << spare).apply(arith.MinUI, 1)
    top = (x.high << spare) | (x.low >> dropped) | sticky
    # Each half converts exactly. Given the whole word, some drivers round twice.
    return ((top >> 16).to_float() * 2.0**16 + (top & 0xFFFF).to_float()) * power_of_two(dropped)


def signed_to_float(x: Pair, element: ScalarType) -> Term:
    size = unsigned_to_float(_size(x), element)
    return where(x.is_negative(), -size, size)


def float_to_unsigned(x: Term) -> Pair:
    high = (x * (1 / _WORD)).cast(arith.FPToUI, i32)
    low = (x - high.cast(arith.UIToFP, x.element) * _WORD).cast(arith.FPToUI, i32)
    return Pair(where(x >= _WORD**2, -1, low), high)


def float_to_signed(x: Term) -> Pair:
    size, is_negative = float_to_unsigned(abs(x)), x < 0.0
    sign = is_negative.cast(arith.ExtSI, i32)
    return choose(size.is_negative(), Pair(~sign, sign ^ (2**31 - 1)), _negated_where(is_negative, size))


ARITHMETIC: Final[Mapping[type[Op], Callable[..., Pair]]] = {
    arith.AddI: _add,
    arith.SubI: _subtract,
    arith.MulI: _multiply,
    arith.DivUI: lambda x, y: _divide(x, y)[0],
    arith.RemUI: lambda x, y: _divide(x, y)[1],
    arith.DivSI: lambda x, y: _divide_signed(x, y)[0],
    arith.RemSI: lambda x, y: _divide_signed(x, y)[1],
    arith.FloorDivSI: partial(_divide_rounding, signed=True, up=False),
    arith.CeilDivSI: partial(_divide_rounding, signed=True, up=True),
    arith.CeilDivUI: partial(_divide_rounding, signed=False, up=True),
    arith.AndI: partial(_bitwise, operator.and_),
    arith.OrI: partial(_bitwise, operator.or_),
    arith.XOrI: partial(_bitwise, operator.xor),
    arith.ShLI: _shift_left,
    arith.ShRUI: _shift_right,
    arith.ShRSI: _shift_right_signed,
    arith.MaxSI: partial(_extreme, "sgt"),
    arith.MinSI: partial(_extreme, "slt"),
    arith.MaxUI: partial(_extreme, "ugt"),
    arith.MinUI: partial(_extreme, "ult"),
    arith.Select: choose,
    math.AbsI: _size,
    math.CtPop: lambda x: Pair.unsigned(x.low.apply(math.CtPop) + x.high.apply(math.CtPop)),
    math.CtLz: _leading_zeros,
}
"""The ops that give a pair and need nothing but their operands."""

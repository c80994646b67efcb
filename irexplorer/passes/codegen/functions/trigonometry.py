"""Sine, cosine and tangent, of any angle however large, and their inverses."""

from math import factorial, inf, nan, pi, tan

from irexplorer.dialects import arith, math
from irexplorer.passes.codegen.functions.constants import PI
from irexplorer.passes.codegen.functions.floats import (
    Precise,
    bias,
    by_width,
    fraction_bits,
    leading_digits,
    series,
)
from irexplorer.passes.codegen.functions.terms import Term, carry_of, high_product, where

# `(atan(t) - t) / t^3` in `t^2`, lowest power first. `tools/fit_approximations.py` makes them.
_ATAN_F32 = (-0.3333333, 0.1999954, -0.14263956, 0.10743731, -0.06451928)
_ATAN_F64 = (
    -0.3333333333333333, 0.1999999999999552, -0.14285714284666542, 0.11111111015256361, -0.09090904578123903,
    0.07692183190826087, -0.06664511447381948, 0.0585814891280221, -0.0508544973794026, 0.03923165829558719,
    -0.019176887119062257,
)  # fmt: skip


def sine(x: Term) -> Term:
    quarters, r = _reduce(abs(x))
    return _negated_where(_is_negative(x), _sine_after(quarters, r))


def cosine(x: Term) -> Term:
    quarters, r = _reduce(abs(x))
    return _sine_after(quarters + 1, r)


def tangent(x: Term) -> Term:
    quarters, r = _reduce(abs(x))
    sin, cos = _near_zero(r)
    is_odd = (quarters & 1).equals(1)
    return _negated_where(is_odd ^ _is_negative(x), where(is_odd, cos, sin) / where(is_odd, sin, cos))


def _sine_after(quarters: Term, r: Term) -> Term:
    """The sine of so many quarter turns and `r`."""
    sin, cos = _near_zero(r)
    return _negated_where((quarters & 2).equals(2), where((quarters & 1).equals(1), cos, sin))


def _near_zero(r: Term) -> tuple[Term, Term]:
    """Sine and cosine up to an eighth of a turn, by their Taylor series."""
    z = r * r
    sin = r - r * z * series(z, lambda power: (-1) ** power / factorial(2 * power + 3), (4, 8))
    return sin, series(z, lambda power: (-1) ** power / factorial(2 * power), (6, 9))


def _reduce(size: Term) -> tuple[Term, Term]:
    """An angle as the nearest number of quarter turns (modulo 4), and the rest."""
    high, low = _quarter_turns(size)
    point = size.width - 2
    quarters = (high + (1 << (point - 1))) >> point
    high = high - (quarters << point)
    # Take the size of the fraction first: a small negative one has many leading ones, and they would cancel.
    sign = high.apply(arith.ShRSI, size.width - 1)
    high, low = high ^ sign, low ^ sign
    head = high & -(1 << (point - fraction_bits(size)))
    tail = (high - head).to_float() + low.cast(arith.UIToFP, size.element) * 2.0**-size.width
    r = Precise.sum(head.to_float(), tail).times(Precise.constant(PI / 2 / 2**point, size)).rounded()
    is_small = size < pi / 4
    r = where(size < inf, _negated_where(sign < 0, r), nan)
    return where(is_small, 0, quarters), where(is_small, size, r)


def _quarter_turns(size: Term) -> tuple[Term, Term]:
    """`size * 2 / pi` modulo 4, as two words with the point after the second bit (Payne and Hanek's method).

    The float is an integer times a power of two. The digits of `2 / pi` that this power moves far to the left
    only add whole turns, and those far to the right do not count, so three words of them are enough.
    """
    bits, places = size.bits(), fraction_bits(size)
    integer = (bits & ((1 << places) - 1)) | (1 << places)
    first, second, third = _digits_of_two_over_pi((bits >> places) + (size.width - 2 - bias(size) - places))
    carried = high_product(integer, third)
    low = integer * second + carried
    return integer * first + high_product(integer, second) + carry_of(low, carried), low


def _digits_of_two_over_pi(start: Term) -> list[Term]:
    """Three words, from the bit `start` on, of a table that begins with a word of zeros."""
    width = start.width
    starts = bias(start) // width + 2
    table = [int(2 / PI * 2 ** (width * position)) % 2**width for position in range(starts + 3)]
    words = [start.constant(word) for word in table[:4]]
    for position in range(1, starts):
        is_reached = start >= position * width
        words = [where(is_reached, table[position + offset], word) for offset, word in enumerate(words)]
    shift = start & (width - 1)
    rest = width - shift
    return [(words[offset] << shift) | (words[offset + 1] >> rest) for offset in range(3)]


def atan2(y: Term, x: Term) -> Term:
    """Mirror the point into the first eighth of the circle, and measure from the nearer of its two edges."""
    is_steep = abs(y) > abs(x)
    rise, run = _safe_to_divide(where(is_steep, abs(x), abs(y)), where(is_steep, abs(y), abs(x)))
    is_far = rise > run * tan(pi / 8)
    t = where(is_far, rise - run, rise) / where(is_far, rise + run, run)
    z = t * t
    angle = t + t * z * z.polynomial(by_width(x, _ATAN_F32, _ATAN_F64))
    eighths = where(is_far, 1.0, x.constant(0.0))
    for is_mirrored, mirror in ((is_steep, 2.0), (_is_negative(x), 4.0)):
        eighths, angle = where(is_mirrored, mirror - eighths, eighths), _negated_where(is_mirrored, angle)
    high, low = leading_digits(PI / 4, fraction_bits(x) - 1)
    return where(x.compare("uno", y), nan, (eighths * high + (eighths * low + angle)).with_sign_of(y))


def _safe_to_divide(smaller: Term, larger: Term) -> tuple[Term, Term]:
    """Two numbers in the same ratio, away from the ends of the range, where a GPU's division is undefined."""
    scale = where(larger > 2.0**64, 2.0**-32, where(larger < 2.0**-64, 2.0**32, larger.constant(1.0)))
    is_extreme = larger.equals(0.0) | larger.equals(inf)
    at_extreme = where(smaller.equals(inf), 1.0, smaller.constant(0.0))
    return where(is_extreme, at_extreme, smaller * scale), where(is_extreme, 1.0, larger * scale)


def atan(x: Term) -> Term:
    return x.apply(math.Atan2, 1.0)


def asin(x: Term) -> Term:
    return x.apply(math.Atan2, _other_side(x))


def acos(x: Term) -> Term:
    return _other_side(x).apply(math.Atan2, x)


def _other_side(x: Term) -> Term:
    """Of a right triangle whose hypotenuse is 1."""
    return ((1.0 - x) * (x + 1.0)).apply(math.Sqrt)


def _is_negative(x: Term) -> Term:
    """-0 counts."""
    return x.bits() < 0


def _negated_where(condition: Term, x: Term) -> Term:
    return where(condition, -x, x)

"""Logarithms, and what is made of them: powers and the inverse hyperbolic functions."""

from fractions import Fraction
from math import inf, nan, sqrt

from irexplorer.dialects import math
from irexplorer.passes.codegen.functions.constants import LN2, LN10
from irexplorer.passes.codegen.functions.exponentials import precise_exp
from irexplorer.passes.codegen.functions.floats import Precise, decompose, fraction_bits, series
from irexplorer.passes.codegen.functions.terms import Term, where


def _precise_log(size: Term) -> Precise:
    """For `size = m * 2^n`: `n * ln(2) + 2 * atanh(s)`, where `s = (m - 1) / (m + 1)` is below 0.18."""
    m, n = decompose(size, sqrt(0.5))
    s = _quotient(m - 1.0, Precise.sum(m.constant(2.0), m - 1.0))
    square = s.times(s)
    z = square.rounded()
    rest = z * series(z, lambda power: 2 / (2 * power + 5), (5, 11))
    from_cube = Precise.constant(Fraction(2, 3), m).plus(Precise.of(rest))
    of_mantissa = s.times(Precise.of(m.constant(2.0)).plus(square.times(from_cube)))
    whole, ln2 = n.to_float(), Precise.constant(LN2, m)
    return Precise(whole * ln2.head, whole * ln2.tail).plus(of_mantissa)


def _quotient(above: Term, below: Precise) -> Precise:
    """Divide, then divide what is left over. That also makes up for a GPU's inexact division."""
    first = above / below.head
    back = below.times(Precise.of(first))
    return Precise(first, ((above - back.head) - back.tail) / below.head)


def _log_to_base(x: Term, ln_of_base: Fraction) -> Term:
    result = _precise_log(x).times(Precise.constant(1 / ln_of_base, x)).rounded()
    undefined = where(x.equals(0.0), -inf, x.constant(nan))
    return where(x <= 0.0, undefined, where(x < inf, result, x))


def log2(x: Term) -> Term:
    return _log_to_base(x, LN2)


def log10(x: Term) -> Term:
    return _log_to_base(x, LN10)


def log1p(x: Term) -> Term:
    """The logarithm of `1 + x` as it was rounded, plus the slope there times what the rounding dropped."""
    rounded = x + 1.0
    matters = (rounded > 0.0) & ~_is_huge(x)
    correction = where(matters, (x - (rounded - 1.0)) / rounded, 0.0)
    return where(rounded.equals(1.0), x, rounded.apply(math.Log) + correction)


def power(x: Term, y: Term) -> Term:
    """`e^(y * log|x|)`, with C's rules for signs, zeros and infinities."""
    size = abs(x)
    # So large an exponent takes every base but 1 to 0 or infinity, yet its product cannot overflow.
    limit = 2.0 ** (fraction_bits(x) + 12)
    result = precise_exp(_precise_log(size).times(Precise.of(y.clamp(-limit, limit))))
    is_extreme = size.equals(0.0) | size.equals(inf)
    result = where(is_extreme, where((size < 1.0) ^ (y < 0.0), 0.0, x.constant(inf)), result)
    is_whole = _is_whole(y)
    result = where(is_whole & ~_is_whole(y * 0.5), result.with_sign_of(x), result)
    is_undefined = x.compare("uno", y) | ((x < 0.0) & ~is_extreme & ~is_whole)
    return where(y.equals(0.0) | x.equals(1.0), 1.0, where(is_undefined, nan, result))


def asinh(x: Term) -> Term:
    size = abs(x)
    square = size * size
    return _log_of_sum(size, size + square / ((square + 1.0).apply(math.Sqrt) + 1.0)).with_sign_of(x)


def acosh(x: Term) -> Term:
    t = x - 1.0
    return where(x < 1.0, nan, _log_of_sum(x, t + (t * (t + 2.0)).apply(math.Sqrt)))


def atanh(x: Term) -> Term:
    size = abs(x)
    result = ((size + size) / (1.0 - size)).apply(math.Log1p) * 0.5
    return where(size < 1.0, result, where(size.equals(1.0), inf, x.constant(nan))).with_sign_of(x)


def _log_of_sum(x: Term, sum_less_one: Term) -> Term:
    """`log(x + sqrt(x^2 ± 1))`. Before the square can overflow, that has become `log(x) + ln(2)`."""
    is_huge = _is_huge(x)
    logarithm = where(is_huge, x, sum_less_one).apply(math.Log1p)
    return where(is_huge, logarithm + float(LN2), logarithm)


def _is_huge(x: Term) -> Term:
    """Whether 1 is lost beside it."""
    return x > 2.0 ** (fraction_bits(x) + 2)


def _is_whole(x: Term) -> Term:
    return x.apply(math.Trunc).equals(x)

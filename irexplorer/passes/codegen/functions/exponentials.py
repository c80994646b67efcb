"""Exponentials and hyperbolic functions. Each writes `e^x` as `2^n * (1 + small)`."""

from math import factorial

from irexplorer.dialects import math
from irexplorer.passes.codegen.functions.constants import LN2
from irexplorer.passes.codegen.functions.floats import (
    Precise,
    bias,
    by_width,
    fraction_bits,
    leading_digits,
    power_of_two,
    scaled,
    series,
    upper_half,
)
from irexplorer.passes.codegen.functions.terms import Term, where

# Beyond this, `e^-x` is lost beside 1 even in f64.
_LARGE = 40.0


def _expm1_near_zero(r: Term) -> Term:
    return r + r * r * series(r, lambda power: 1 / factorial(power + 2), (6, 12))


def _split(x: Term, tail: Term | None = None) -> tuple[Term, Term]:
    """The integer `n`, and `small`."""
    n = (x * float(1 / LN2)).apply(math.RoundEven)
    high, low = leading_digits(LN2, by_width(x, 15, 40))  # so few that `n * high` is exact
    rest = n * low if tail is None else n * low - tail
    return n.to_integer(), _expm1_near_zero((x - n * high) - rest)


def _limited(x: Term) -> Term:
    """Beyond these limits, both `2^x` and `e^x` are 0 or infinite."""
    limit = 1.3 * bias(x)
    return x.clamp(-limit, limit)


def precise_exp(x: Precise) -> Term:
    """An error in `x` is a relative error of `e^x`, so `x` needs more digits."""
    head, tail = Precise.sum(*x)
    limited = _limited(head)
    n, small = _split(limited, where(limited.equals(head), tail, 0.0))
    return scaled(small + 1.0, n)


def gaussian(x: Term, factor: Term) -> Term:
    """`factor * e^(-x^2)`, up to where that becomes 0. The square of half of `x`'s digits is exact."""
    head = upper_half(x)
    n, small = _split(-(head * head), (head - x) * (head + x))
    return scaled(factor.fma(small, factor), n)


def exp2(x: Term) -> Term:
    x = _limited(x)
    n = x.apply(math.RoundEven)
    return scaled(_expm1_near_zero((x - n) * float(LN2)) + 1.0, n.to_integer())


def expm1(x: Term) -> Term:
    n, small = _split(x.clamp(-_LARGE, (bias(x) + 1.25) * float(LN2)))
    half = power_of_two(n - 1)  # `2^n` itself may overflow where the result does not
    return where(_is_tiny(x), x, (half * small + (half - 0.5)) * 2.0)


def sinh(x: Term) -> Term:
    """`e^x - e^-x` would cancel near 0, so it is written in terms of `t = e^x - 1`."""
    size = abs(x)
    n, small = _split(_limited(size))
    power = power_of_two(n)
    t = power * small + (power - 1.0)
    result = where(size < _LARGE, (t + t / (t + 1.0)) * 0.5, scaled(small + 1.0, n - 1))
    return where(_is_tiny(x), x, result.with_sign_of(x))


def cosh(x: Term) -> Term:
    n, small = _split(_limited(abs(x)))
    half = scaled(small + 1.0, n - 1)
    return where(x.equals(0.0), 1.0, half + 0.25 / half.at_most(2.0**60))


def _is_tiny(x: Term) -> Term:
    return abs(x) < 2.0 ** -(fraction_bits(x) + 2)

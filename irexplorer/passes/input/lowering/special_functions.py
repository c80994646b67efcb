"""What CHLO's special functions do to one element, in arithmetic, `log`, `pow` and the like.

Every case is computed, and a select keeps the one that applies. That vectorises.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from functools import cache
from math import exp, expm1, factorial, inf, log, nan, pi, sqrt
from typing import Any

import numpy as np

from irexplorer.dialects import arith, chlo, math
from irexplorer.dialects.stablehlo import Kind
from irexplorer.ir import Builder, Op, Value, f32
from irexplorer.passes.codegen.functions.terms import Term, high_product, where
from irexplorer.passes.input.lowering.elements import convert, formula

_BERNOULLI = (1 / 6, -1 / 30, 1 / 42, -1 / 30, 5 / 66, -691 / 2730, 7 / 6, -3617 / 510, 43867 / 798)
"""The Bernoulli numbers B2, B4, ..., from which all the asymptotic series are made."""


def _formula_of(kind: type[Op]) -> Callable[[Callable[..., Term]], Callable[..., Term]]:
    """Register a function of terms. It sees 16-bit floats as f32."""

    def register(function: Callable[..., Term]) -> Callable[..., Term]:
        def compute(op: Op, build: Builder, element: Any, *operands: Value) -> Value:
            wide = f32 if element.width < 32 else element
            result = function(*(Term(convert(build, x, element, wide), build) for x in operands))
            return convert(build, result.value, wide, element)

        formula.register(kind, compute)
        return function

    return register


def _series(x: Term) -> tuple[int, list[tuple[int, float]]]:
    """From where on an asymptotic series is as exact as this type, and the (n, Bn) that it needs there."""
    start, count = (4, 5) if x.width == 32 else (9, 9)
    return start, list(zip(itertools.count(2, 2), _BERNOULLI[:count]))


def _is_whole(x: Term) -> Term:
    return (x - x.apply(math.Floor)).equals(0)


def _is_odd(x: Term) -> Term:
    return ~_is_whole(x * 0.5)


def _angle(x: Term) -> Term:
    """πx less a multiple of π. Taking the whole part off first is exact."""
    return (x - x.apply(math.RoundEven)) * pi


@_formula_of(chlo.Lgamma)
def _lgamma(x: Term) -> Term:
    """Stirling's series, after Γ(z) = Γ(z + 1) / z has made z large. The reflection formula serves x < 0."""
    start, numbers = _series(x)
    z = where(x < 0, 1 - x, x)
    product, is_small = z, z < start
    for step in range(1, start):
        product = product * (z + step)
    z = where(is_small, z + start, z)
    correction = (1 / (z * z)).polynomial([number / (n * (n - 1)) for n, number in numbers]) / z
    stirling = (z - 0.5) * (z.apply(math.Log) - 1) + (correction + (log(2 * pi) - 1) / 2)
    direct = stirling - where(is_small, product, 1).apply(math.Log)
    reflected = log(pi) - abs(_angle(x).apply(math.Sin)).apply(math.Log) - direct
    result = where(x.equals(1) | x.equals(2), 0, where(x < 0, reflected, direct))
    return where(x.equals(-inf) | ((x <= 0) & _is_whole(x)), inf, result)


@_formula_of(chlo.Digamma)
def _digamma(x: Term) -> Term:
    """The derivative of each step of `lgamma`."""
    start, numbers = _series(x)
    z = where(x < 0, 1 - x, x)
    passed = z.constant(0)
    for step in reversed(range(start)):
        passed = passed + 1 / (z + step)
    z = z + start
    square = 1 / (z * z)
    direct = z.apply(math.Log) - 0.5 / z - square * square.polynomial([b / n for n, b in numbers]) - passed
    reflected = direct - pi / _angle(x).apply(math.Tan)
    return where((x <= 0) & _is_whole(x), nan, where(x < 0, reflected, direct))


@_formula_of(chlo.Zeta)
def _zeta(x: Term, q: Term) -> Term:
    """Below zero, the terms from q up are those of the whole negative side, less those that lie below q."""
    fraction, is_negative = q - q.apply(math.Floor), q <= 0
    below = _zeta_sum(x, q.apply(math.Ceil) - q) - _zeta_sum(x, 1 - q)
    total = _zeta_sum(x, where(is_negative, fraction, q))
    total = where(is_negative, total + where(_is_odd(x), -below, below), total)
    total = where(is_negative & _is_whole(q), where(_is_odd(x), nan, x.constant(inf)), total)
    return where(x.equals(1), inf, where((x < 1) | (is_negative & ~_is_whole(x)), nan, total))


def _zeta_sum(x: Term, q: Term) -> Term:
    """For q > 0: a few terms one by one, and the rest by the Euler-Maclaurin formula."""
    start, numbers = _series(x)
    end = q + start
    correction = x.constant(0)
    for n, number in reversed(numbers):
        correction = correction * ((x + (n - 1)) / end) * ((x + n) / end) + number / factorial(n)
    last = end.apply(math.PowF, -x)
    rest = end.apply(math.PowF, 1 - x) / (x - 1)
    total = rest + where(last > 0, last * (correction * x / end + 0.5), 0)
    for step in reversed(range(start)):
        total = total + (q + step).apply(math.PowF, -x)
    return total


@_formula_of(chlo.Polygamma)
def _polygamma(n: Term, x: Term) -> Term:
    """`n! zeta(n + 1, x)`, with alternating signs. It is NaN if n! overflows."""
    n_factorial = _lgamma(n + 1).apply(math.Exp).apply(math.RoundEven)
    size = n_factorial * _zeta(n + 1, x)
    result = where(n.equals(0), _digamma(x), where(_is_odd(n), size, -size))
    return where((n >= 0) & _is_whole(n) & (n_factorial < inf), result, nan)


@_formula_of(chlo.ErfInv)
def _erf_inv(x: Term) -> Term:
    """Divided by x, it is a gentle function of the root of `-log(1 - x²)`, so a few polynomials fit it."""
    root = (-((1 - x) * (x + 1)).apply(math.Log)).at_least(0).apply(math.Sqrt)
    edges = (0, 1.3, 2.5, 4) if x.width == 32 else (0, 1.3, 2.5, 4, 6.1)
    return x * where(abs(x).equals(1), inf, _fitted(_erf_inv_ratio, edges, root))


def _erf_inv_ratio(root: float) -> float:
    from statistics import NormalDist  # Slow to import, and seldom needed.

    square = root * root
    if square < 1e-3:  # Here the quantile would lose digits, and the Taylor series needs few terms.
        powers = (-expm1(-square) * pi / 4) ** np.arange(5)
        return sqrt(pi) / 2 * float(powers @ [1, 1 / 3, 7 / 30, 127 / 630, 4369 / 22680])
    x = sqrt(-expm1(-square))
    return -NormalDist().inv_cdf(exp(-square) / (1 + x) / 2) / sqrt(2) / x


@_formula_of(chlo.BesselI1e)
def _bessel_i1e(x: Term) -> Term:
    """It rises like x and falls like 1 / √x. What is left is a gentle function of `u = 4 / (4 + |x|)`."""
    u = 4 / (abs(x) + 4)
    rise = where(abs(x) > 1e30, x.constant(4).with_sign_of(x), x * u)
    return rise * u.apply(math.Sqrt) * _fitted(_bessel_ratio, (0, 0.2, 0.5, 1), u)


def _bessel_ratio(u: float) -> float:
    """From Poisson's integral, on which the midpoint rule converges exponentially."""
    angles = (np.arange(4096) + 0.5) * pi / 4096
    return float(np.mean(np.exp(-2 * (4 / u - 4) * np.sin(angles / 2) ** 2) * np.sin(angles) ** 2) / u**1.5)


def _fitted(function: Callable[[float], float], edges: Sequence[float], x: Term) -> Term:
    """A polynomial between each two edges. Each element picks its own coefficients."""
    is_below = [x < edge for edge in edges[1:-1]]

    def chosen(numbers: Sequence[float]) -> Term:
        choice = x.constant(numbers[-1])
        for condition, number in zip(is_below[::-1], numbers[-2::-1], strict=True):
            choice = where(condition, number, choice)
        return choice

    pieces = list(itertools.pairwise(edges))
    place = (x - chosen([(a + b) / 2 for a, b in pieces])) * chosen([2 / (b - a) for a, b in pieces])
    fits = [_interpolant(function, *piece, 9 if x.width == 32 else 21) for piece in pieces]
    total, *lower = (chosen(column) for column in reversed(list(zip(*fits, strict=True))))
    for coefficient in lower:
        total = total.fma(place, coefficient)
    return total


@cache
def _interpolant(function: Callable[[float], float], low: float, high: float, degree: int) -> list[float]:
    """Through Chebyshev's points, in powers of a variable that runs from -1 to 1."""
    sampled, interpolate = np.vectorize(cache(function)), np.polynomial.Chebyshev.interpolate
    rough = interpolate(sampled, degree, [low, high])
    # Fitting rounds, by tens of units in the last place of an f64. A fit to what is left over mends that.
    series = rough + interpolate(lambda x: sampled(x) - rough(x), degree, [low, high])
    powers = np.polynomial.chebyshev.cheb2poly(series.coef)
    return [*map(float, powers), *[0.0] * (degree + 1 - len(powers))]


@formula.register
def _is_infinite(op: chlo.InfinityTest, build: Builder, element: Any, operand: Value) -> Value:
    x = Term(operand, build)
    return (
        (abs(x) if isinstance(op, chlo.IsInf) else x)
        .equals(-inf if isinstance(op, chlo.IsNegInf) else inf)
        .value
    )


@formula.register
def _next_after(op: chlo.NextAfter, build: Builder, element: Any, start: Value, goal: Value) -> Value:
    """A float's bits count its distance from zero. They are compared too, as a GPU may flush subnormals."""
    x, y = Term(start, build).bits(), Term(goal, build).bits()
    sign = -(2 ** (x.width - 1))
    size, goal_size = x & ~sign, y & ~sign
    stepped = where(((x ^ y) < 0) | (size > goal_size), x - 1, x + 1)
    from_zero = where(goal_size.equals(0), y, (y & sign) | 1)
    bits = where(x.equals(y), y, where(size.equals(0), from_zero, stepped))
    is_nan = Term(start, build).compare("uno", Term(goal, build))
    return where(is_nan, nan, bits.cast(arith.Bitcast, element)).value


@formula.register
def _multiply_high(op: chlo.MultiplyHigh, build: Builder, element: Any, lhs: Value, rhs: Value) -> Value:
    """Read as unsigned, a negative factor is too large by a whole word, which adds the other factor."""
    x, y = Term(lhs, build), Term(rhs, build)
    high = high_product(x, y)
    return (
        high if Kind.of(element) is Kind.UNSIGNED else high - where(x < 0, y, 0) - where(y < 0, x, 0)
    ).value

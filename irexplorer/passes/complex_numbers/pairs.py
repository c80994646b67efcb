"""Complex arithmetic on a pair of terms: what needs no function beyond a square root.

Nothing here branches. A formula computes each of its cases and selects one, so that it vectorises.
Where the plain formula would overflow or underflow on the way to a result that does not, the parts are
first scaled by a power of two, which is exact. Infinities, NaN and zeros follow annex G of the C standard.
"""

from __future__ import annotations

from math import inf
from typing import NamedTuple

import numpy as np

from irexplorer.dialects import arith, math
from irexplorer.passes.codegen.functions.terms import Term, where


class Pair(NamedTuple):
    """A complex number."""

    re: Term
    im: Term

    def scaled(self, factor: Term | float) -> Pair:
        return Pair(self.re * factor, self.im * factor)

    def times_i(self) -> Pair:
        return Pair(-self.im, self.re)

    def over_i(self) -> Pair:
        return Pair(self.im, -self.re)

    def constant(self, real: float) -> Pair:
        return Pair(self.re.constant(real), self.re.constant(0))

    def largest_part(self) -> Term:
        return abs(self.re).at_least(abs(self.im))

    def is_zero(self) -> Term:
        return self.re.equals(0) & self.im.equals(0)

    def is_infinite(self) -> Term:
        """One infinite part is enough, even if the other is NaN."""
        return is_infinite(self.re) | is_infinite(self.im)

    def is_finite(self) -> Term:
        return is_finite(self.re) & is_finite(self.im)

    def has_nan(self) -> Term:
        return self.re.compare("uno", self.im)


def is_infinite(x: Term) -> Term:
    return abs(x).equals(inf)


def is_finite(x: Term) -> Term:
    return abs(x) < inf


def choose(condition: Term, then: Pair, otherwise: Pair) -> Pair:
    return Pair(where(condition, then.re, otherwise.re), where(condition, then.im, otherwise.im))


def far_exponent(x: Term) -> int:
    """Between 2 to the minus this and 2 to this, a square is far from overflow and from underflow."""
    return int(np.finfo(x.element.dtype).maxexp) * 3 // 8


class Scale:
    """The power of two that brings a number of some size to where it can be squared."""

    def __init__(self, size: Term) -> None:
        self._size, self._far = size, far_exponent(size)
        self._is_large, self._is_small = size > 2.0**self._far, size < 2.0**-self._far

    def exponent_times(self, factor: float) -> Term:
        return self._select(-2 * self._far * factor, 2 * self._far * factor, 0)

    def factor(self, root: int = 1) -> Term:
        """The factor, or its root: -2 gives one over the square root. Square and cube roots are exact."""
        exponent = 2 * self._far // root
        return self._select(2.0**-exponent, 2.0**exponent, 1)

    def _select(self, if_large: float, if_small: float, otherwise: float) -> Term:
        return where(
            self._is_large, if_large, where(self._is_small, if_small, self._size.constant(otherwise))
        )


def in_range(z: Pair) -> tuple[Pair, Scale]:
    """`z`, scaled so that its parts can be squared."""
    scale = Scale(z.largest_part())
    return z.scaled(scale.factor()), scale


def plain_length(z: Pair) -> Term:
    """The distance from 0 of a number that is in range."""
    return where(z.is_infinite(), inf, (z.re * z.re + z.im * z.im).apply(math.Sqrt))


def length(z: Pair) -> Term:
    near, scale = in_range(z)
    return plain_length(near) * scale.factor(-1)


def angle(z: Pair) -> Term:
    return z.im.apply(math.Atan2, z.re)


def add(x: Pair, y: Pair) -> Pair:
    return Pair(x.re + y.re, x.im + y.im)


def subtract(x: Pair, y: Pair) -> Pair:
    return Pair(x.re - y.re, x.im - y.im)


def negate(z: Pair) -> Pair:
    return Pair(-z.re, -z.im)


def conjugate(z: Pair) -> Pair:
    return Pair(z.re, -z.im)


def multiply(x: Pair, y: Pair) -> Pair:
    """As in NumPy and XLA, an infinite factor may give NaN in both parts."""
    # Both parts are sums, so that each may become a fused multiply-add.
    return Pair(-(x.im * y.im) + x.re * y.re, x.re * y.im + x.im * y.re)


def divide(x: Pair, y: Pair) -> Pair:
    """`x * conj(y) / |y|²`, with each operand scaled by itself."""
    (above, up), (below, down) = in_range(x), in_range(y)
    above = choose(x.is_infinite(), _direction(x), above)
    below = choose(y.is_infinite(), _direction(y), below)
    product, squares = multiply(above, conjugate(below)), below.re * below.re + below.im * below.im
    # The two factors together may be out of range, but their square roots are not.
    undo = up.factor(-2) * down.factor(2)
    undo = where(x.is_infinite(), where(y.is_infinite(), np.nan, undo.constant(inf)), undo)
    undo = where(y.is_infinite() & x.is_finite(), 0, undo)
    quotient = Pair(product.re / squares, product.im / squares).scaled(undo).scaled(undo)
    return choose(y.is_zero(), x.scaled(y.re.constant(inf).with_sign_of(y.re)), quotient)


def _direction(z: Pair) -> Pair:
    """An infinite number with 1 for its infinite parts, and 0 for the other."""
    return Pair(*(where(is_infinite(part), 1, part.constant(0)).with_sign_of(part) for part in z))


def sign(z: Pair) -> Pair:
    near, _ = in_range(z)
    size = plain_length(near)
    return choose(z.is_zero(), z, Pair(near.re / size, near.im / size))


def sqrt(z: Pair) -> Pair:
    """The larger part is `sqrt((|x| + |z|) / 2)`, which cancels nothing, and the other follows from it."""
    near, scale = in_range(z)
    larger = ((abs(near.re) + plain_length(near)) * 0.5).apply(math.Sqrt) * scale.factor(-2)
    smaller = where(z.is_zero(), 0, abs(z.im) / (larger + larger))
    root = choose(z.re < 0, Pair(smaller, larger), Pair(larger, smaller))
    re, im = (where(is_infinite(z.im), inf, part) for part in root)
    return Pair(re, im.with_sign_of(z.im))


def rsqrt(z: Pair) -> Pair:
    return divide(z.constant(1), sqrt(z))


def equal(x: Pair, y: Pair) -> Term:
    return x.re.equals(y.re) & x.im.equals(y.im)


def compare(predicate: arith.FloatPredicate, x: Pair, y: Pair) -> Term:
    """The real parts decide, unless they are equal."""
    ties = x.re.equals(y.re)
    return where(ties, x.im, x.re).compare(predicate, where(ties, y.im, y.re))


def maximum(x: Pair, y: Pair) -> Pair:
    return _extreme(arith.FloatPredicate.OGE, x, y)


def minimum(x: Pair, y: Pair) -> Pair:
    return _extreme(arith.FloatPredicate.OLE, x, y)


def _extreme(beats: arith.FloatPredicate, x: Pair, y: Pair) -> Pair:
    """A number with a NaN in it wins."""
    return choose(x.has_nan() | (compare(beats, x, y) & ~y.has_nan()), x, y)

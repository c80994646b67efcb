"""The elementary functions of a complex number, in terms of those of real ones.

Each gives its principal value, and on a branch cut the sign of a zero says which side is meant. `tanh` and
the inverse functions follow W. Kahan, "Branch cuts for complex elementary functions" (1987). The circular
functions are the hyperbolic ones, turned by a quarter.
"""

from math import inf, pi
from math import log as real_log

import numpy as np

from irexplorer.dialects import math
from irexplorer.passes.codegen.functions.terms import Term, where
from irexplorer.passes.complex_numbers import pairs
from irexplorer.passes.complex_numbers.pairs import Pair, Scale, choose, is_finite, is_infinite

_LOG_2 = real_log(2)


def _times(x: Term, y: Term) -> Term:
    """A product in which 0 beats infinity and NaN, for a zero that is exact."""
    zero = x.constant(0).with_sign_of(x) * y.constant(1).with_sign_of(y)
    return where(x.equals(0) | y.equals(0), zero, x * y)


def _unit(angle: Term) -> Pair:
    return Pair(angle.apply(math.Cos), angle.apply(math.Sin))


def _near_overflow(x: Term) -> Term:
    """Where `exp(x)` may overflow, although its product with a sine need not."""
    return x > real_log(np.finfo(x.element.dtype).max) - 1


def _keeping_infinity(is_endless: Term, z: Pair) -> Pair:
    """A number of infinite size is infinite even if its direction is unknown."""
    return Pair(where(is_endless & z.re.is_nan(), inf, z.re), z.im)


def exp(z: Pair) -> Pair:
    in_halves = _near_overflow(z.re)
    size = where(in_halves, z.re * 0.5, z.re).apply(math.Exp)
    rest = where(in_halves, size, 1)
    plain = Pair(*(_times(_times(part, size), rest) for part in _unit(z.im)))
    is_undefined = is_finite(z.re) & ~is_finite(z.im)
    return choose(is_undefined, _unit(z.im), _keeping_infinity(z.re.equals(inf), plain))


def expm1(z: Pair) -> Pair:
    """Near 0, `exp(x) cos(y) - 1` is `expm1(x) cos(y) - 2 sin²(y / 2)`."""
    whole, half_sine = exp(z), (z.im * 0.5).apply(math.Sin)
    near = z.re.apply(math.ExpM1) * z.im.apply(math.Cos) - half_sine * half_sine * 2
    return Pair(where(abs(z.re) < 1, near, whole.re - 1), whole.im)


def _log_length(z: Pair) -> Term:
    """Near the unit circle, `|z|² - 1` is computed without first rounding `|z|²`."""
    near, scale = pairs.in_range(z)
    far = pairs.plain_length(near).apply(math.Log) - scale.exponent_times(_LOG_2)
    larger, smaller = z.largest_part(), abs(z.im).at_most(abs(z.re))
    excess = smaller.fma(smaller, (larger - 1) * (larger + 1))
    return where((larger > 0.5) & (larger < 2), excess.apply(math.Log1p) * 0.5, far)


def log(z: Pair) -> Pair:
    return Pair(_log_length(z), pairs.angle(z))


def log1p(z: Pair) -> Pair:
    plain = log(Pair(z.re + 1, z.im))
    near = z.im.fma(z.im, z.re * (z.re + 2)).apply(math.Log1p) * 0.5
    return Pair(where((abs(z.re) < 0.5) & (abs(z.im) < 1), near, plain.re), plain.im)


def power(x: Pair, y: Pair) -> Pair:
    """`exp(y * log(x))`. As for floats, `x ** 0` and `1 ** y` are always 1."""
    size, angle = log(x)
    product = Pair(_times(y.re, size) - _times(y.im, angle), _times(y.re, angle) + _times(y.im, size))
    one = x.constant(1)
    return choose(y.is_zero() | pairs.equal(x, one), one, exp(product))


def cbrt(z: Pair) -> Pair:
    near, scale = pairs.in_range(z)
    size = pairs.plain_length(near).apply(math.Cbrt) * scale.factor(-3)
    cosine, sine = _unit(pairs.angle(z) / 3)
    return Pair(size * cosine, where(sine.equals(0), sine, size * sine))


def logistic(z: Pair) -> Pair:
    decay = exp(pairs.negate(z))
    return pairs.divide(z.constant(1), Pair(decay.re + 1, decay.im))


def atan2(y: Pair, x: Pair) -> Pair:
    """`-i log((x + i y) / sqrt(x² + y²))`. That is the more exact `atan(y / x)`, and some half turns."""
    principal = atan(pairs.divide(y, x))
    factor = Scale(x.largest_part().at_least(y.largest_part())).factor()
    x, y = x.scaled(factor), y.scaled(factor)
    radius = pairs.sqrt(pairs.add(square(x), square(y)))
    rough = pairs.angle(pairs.multiply(pairs.add(x, y.times_i()), pairs.conjugate(radius)))
    half_turns = ((rough - principal.re) / pi).apply(math.RoundEven)
    return Pair(principal.re + half_turns * pi, principal.im)


def square(z: Pair) -> Pair:
    return pairs.multiply(z, z)


def _hyperbolic(
    z: Pair, of_real: type[math.Sinh | math.Cosh], of_imaginary: type[math.Sinh | math.Cosh]
) -> Pair:
    """`f(x) cos(y) + i g(x) sin(y)`. For a large x, both f and g are `2 f(x / 2) cosh(x / 2)`."""
    in_halves = _near_overflow(abs(z.re))
    x = where(in_halves, z.re * 0.5, z.re)
    rest = where(in_halves, x.apply(math.Cosh) * 2, 1)
    (cosine, sine), size = _unit(z.im), x.apply(of_real)
    plain = Pair(_times(size, cosine) * rest, _times(_times(x.apply(of_imaginary), sine), rest))
    return _keeping_infinity(is_infinite(z.re), plain)


def sinh(z: Pair) -> Pair:
    return _hyperbolic(z, math.Sinh, math.Cosh)


def cosh(z: Pair) -> Pair:
    return _hyperbolic(z, math.Cosh, math.Sinh)


def tanh(z: Pair) -> Pair:
    tangent, s = z.im.apply(math.Tan), z.re.apply(math.Sinh)
    secant_squared = tangent * tangent + 1
    below = secant_squared * s * s + 1
    re = secant_squared * (s * s + 1).apply(math.Sqrt) * s / below
    near = Pair(where(z.re.equals(0), z.re, re), where(z.im.equals(0), z.im, tangent / below))
    # Where the real part has rounded to ±1, the square of `s` would soon overflow.
    decay = (abs(z.re) * -2).apply(math.Exp)
    sine = tangent / secant_squared * 4
    far = Pair(s.constant(1).with_sign_of(z.re), _times(decay, sine))
    is_far = abs(z.re) > np.finfo(s.element.dtype).nmant * _LOG_2 / 2 + 2
    return choose(is_far & (is_finite(z.im) | is_infinite(z.re)), far, near)


def sin(z: Pair) -> Pair:
    return sinh(z.times_i()).over_i()


def cos(z: Pair) -> Pair:
    return cosh(z.times_i())


def tan(z: Pair) -> Pair:
    return tanh(z.times_i()).over_i()


def _is_huge(z: Pair) -> Term:
    """Whether 1 is negligible beside it."""
    limit = 2.0 ** pairs.far_exponent(z.re)
    return (abs(z.re) > limit) | (abs(z.im) > limit)


def _arcs(z: Pair) -> tuple[Term, Term, Term]:
    """The real part of `asin(z)`, that of `acos(z)`, and the imaginary part of `asin(z)`."""
    down, up = pairs.sqrt(Pair(1 - z.re, -z.im)), pairs.sqrt(Pair(z.re + 1, z.im))
    is_huge = _is_huge(z)
    across = where(is_huge, abs(z.im), abs(down.re * up.re - down.im * up.im))
    near = (down.re * up.im - down.im * up.re).apply(math.Asinh)
    height = where(is_huge, _log_length(z) + _LOG_2, near).with_sign_of(z.im)
    # On the imaginary axis the real parts are known even if the height is not.
    across = where(z.re.equals(0), 1, across)
    return z.re.apply(math.Atan2, across), across.apply(math.Atan2, z.re), height


def asin(z: Pair) -> Pair:
    re, _, height = _arcs(z)
    return Pair(re, height)


def acos(z: Pair) -> Pair:
    _, re, height = _arcs(z)
    return Pair(re, -height)


def acosh(z: Pair) -> Pair:
    _, turn, height = _arcs(z)
    return Pair(abs(height), turn.with_sign_of(z.im))


def asinh(z: Pair) -> Pair:
    return asin(z.times_i()).over_i()


def atanh(z: Pair) -> Pair:
    """`(log(1 + z) - log(1 - z)) / 2`, worked out for the right half of the plane."""
    x, y = abs(z.re), z.im
    gap = 1 - x
    re = (x * 4 / (gap * gap + y * y)).apply(math.Log1p) * 0.25
    is_at_pole = gap.equals(0) & (abs(y) < 2.0 ** -pairs.far_exponent(y))  # y² may underflow.
    re = where(is_at_pole, (_LOG_2 - abs(y).apply(math.Log)) * 0.5, where(x.equals(0), 0, re))
    im = (y + y).apply(math.Atan2, gap * (x + 1) - y * y) * 0.5
    size = pairs.length(z)
    far = Pair(
        where(size < inf, x / size / size, 0), where(y.is_nan(), y, y.constant(pi / 2).with_sign_of(y))
    )
    far = Pair(where(size.is_nan(), size, far.re), where(size.is_nan(), size, far.im))
    re, im = choose(_is_huge(z), far, Pair(re, im))
    return Pair(re.with_sign_of(z.re), im)


def atan(z: Pair) -> Pair:
    return atanh(z.times_i()).over_i()

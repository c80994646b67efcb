"""Special functions of one Python float, slowly and to nearly full precision."""

import math
from statistics import NormalDist

import numpy as np

_FAR = 60
"""From here on, three terms of an asymptotic series leave an error near that of an f64."""


def _is_pole(x: float) -> bool:
    return x <= 0 and (x == -math.inf or x.is_integer())


def lgamma(x: float) -> float:
    return math.inf if _is_pole(x) or x > 2.5e305 else math.lgamma(x)


def digamma(x: float) -> float:
    if _is_pole(x):
        return math.nan
    if x < 0:
        return digamma(1 - x) - math.pi / math.tan(math.pi * math.remainder(x, 1))
    z, square = x + _FAR, (x + _FAR) ** -2
    series = math.log(z) - 0.5 / z - square * (1 / 12 - square * (1 / 120 - square / 252))
    return series - math.fsum(1 / (x + step) for step in range(_FAR))


def zeta(x: float, q: float) -> float:
    if x == 1:
        return math.inf
    if not (x > 1 and q > -math.inf) or (q <= 0 and not x.is_integer()):
        return math.nan
    if _is_pole(q):
        return math.nan if x % 2 else math.inf
    if q < 0:
        fraction = q - math.floor(q)
        return zeta(x, fraction) + (-1 if x % 2 else 1) * (zeta(x, math.ceil(q) - q) - zeta(x, 1 - q))
    terms, end = (q + np.arange(_FAR + 1)) ** -x, np.float64(q + _FAR)
    first, second, third, fourth = np.cumprod((x + np.arange(7)) / end)[::2]
    correction = 0.5 + first / 12 - second / 720 + third / 30240 - fourth / 1209600
    return float(terms[:-1].sum() + end ** (1 - x) / (x - 1) + (terms[-1] and terms[-1] * correction))


def polygamma(n: float, x: float) -> float:
    if not (0 <= n <= 170 and n.is_integer()):
        return math.nan
    return (1 if n % 2 else -1) * math.gamma(n + 1) * zeta(n + 1, x) if n else digamma(x)


def erf_inv(x: float) -> float:
    if not abs(x) < 1:
        return x * math.inf if abs(x) == 1 else math.nan
    y = -NormalDist().inv_cdf((1 - abs(x)) / 2) / math.sqrt(2)
    if abs(x) < 0.5:  # Subtracting from 1 lost digits, which a step of Newton's method restores.
        y -= (math.erf(y) - abs(x)) * math.exp(y * y) * math.sqrt(math.pi) / 2
    return math.copysign(y, x)


def bessel_i1e(x: float) -> float:
    size, k = abs(x), np.arange(1, 120)
    if size < _FAR:
        return x / 2 * math.exp(-size) * float(1 + np.cumprod(x * x / 4 / (k * (k + 1))).sum())
    series = 1 + np.cumprod(((2 * k[:20] - 1) ** 2 - 4) / (8 * k[:20]) / size).sum()
    return math.copysign(series / math.sqrt(2 * math.pi) / math.sqrt(size), x)

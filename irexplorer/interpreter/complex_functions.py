"""The functions of complex numbers that NumPy lacks, or that it computes less carefully than C does.

Those of several steps work in complex128, and leave it to the caller to round.
"""

from typing import Any

import numpy as np

Array = Any


def create(real: Array, imaginary: Array) -> Array:
    """`real + 1j * imaginary` would turn an infinite part into NaN, and lose the sign of a zero."""
    made = np.empty(np.broadcast(real, imaginary).shape, np.result_type(real, np.complex64))
    made.real, made.imag = real, imaginary
    return made


def _wide(z: Array) -> Array:
    return np.asarray(z, np.complex128)


def _largest_part(z: Array) -> Array:
    return np.maximum(np.abs(z.real), np.abs(z.imag))


def _scaled(z: Array, exponent: Array) -> Array:
    return create(np.ldexp(z.real, exponent), np.ldexp(z.imag, exponent))


def _direction(z: Array) -> Array:
    """An infinite number with 1 for its infinite parts, and 0 for the other."""
    return create(np.copysign(np.isinf(z.real), z.real), np.copysign(np.isinf(z.imag), z.imag))


def divide(x: Array, y: Array) -> Array:
    """As in C, a number with an infinite part is infinite even if its other part is NaN."""
    x, y = _wide(x), _wide(y)
    above, below = np.frexp(_largest_part(x))[1], np.frexp(_largest_part(y))[1]
    quotient = _scaled(_scaled(x, -above) / _scaled(y, -below), above - below)
    infinity = np.copysign(np.inf, y.real)
    outwards, inwards = _direction(x) * y.conj(), x * _direction(y).conj()
    limits = [
        (y == 0, create(x.real * infinity, x.imag * infinity)),
        (np.isinf(x) & np.isfinite(y), create(outwards.real * np.inf, outwards.imag * np.inf)),
        (np.isfinite(x) & np.isinf(y), create(np.copysign(0, inwards.real), np.copysign(0, inwards.imag))),
    ]
    return np.select([case for case, _ in limits], [limit for _, limit in limits], quotient)


def sign(z: Array) -> Array:
    z = _scaled(_wide(z), -np.frexp(_largest_part(z))[1])
    return np.where(z == 0, z, create(z.real / np.abs(z), z.imag / np.abs(z)))


def rsqrt(z: Array) -> Array:
    return divide(1, np.sqrt(_wide(z)))


def cbrt(z: Array) -> Array:
    """The principal root: a third of the angle."""
    z = _wide(z)
    eighths = 3 * (_largest_part(z) > 1)  # So that the distance from 0 cannot overflow.
    size, angle = np.ldexp(np.cbrt(np.abs(_scaled(z, -eighths))), eighths // 3), np.angle(z) / 3
    return create(size * np.cos(angle), np.where(angle == 0, angle, size * np.sin(angle)))


def expm1(z: Array) -> Array:
    z = _wide(z)
    return np.where(np.abs(z.real) < 1, np.expm1(z), np.exp(z) - 1)


def log1p(z: Array) -> Array:
    x, y = _wide(z).real, _wide(z).imag
    plain = np.log(create(1 + x, y))
    return np.where(np.abs(z) < 0.5, create(np.log1p(x * (2 + x) + y * y) / 2, plain.imag), plain)


def logistic(z: Array) -> Array:
    return divide(1, 1 + np.exp(-_wide(z)))


def power(x: Array, y: Array) -> Array:
    """`exp(y * log(x))`, in which a part that is 0 stays 0 when it is multiplied by an infinity."""

    def times(a: Array, b: Array) -> Array:
        return np.where((a == 0) & np.isinf(b) | (b == 0) & np.isinf(a), 0, a * b)

    log, y = np.log(_wide(x)), _wide(y)
    size = times(y.real, log.real) - times(y.imag, log.imag)
    angle = times(y.real, log.imag) + times(y.imag, log.real)
    return np.where((y == 0) | (x == 1), 1, np.exp(create(size, angle)))


def atan2(y: Array, x: Array) -> Array:
    """The specification's logarithm, which loses digits, only tells how many half turns to add."""
    principal = np.arctan(divide(y, x))
    exponent = np.frexp(np.maximum(_largest_part(x), _largest_part(y)))[1]
    y, x = _scaled(_wide(y), -exponent), _scaled(_wide(x), -exponent)
    rough = np.angle(create(x.real - y.imag, x.imag + y.real) * np.sqrt(x * x + y * y).conj())
    return create(principal.real + np.pi * np.rint((rough - principal.real) / np.pi), principal.imag)

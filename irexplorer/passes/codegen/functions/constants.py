"""Constants to more digits than a float holds."""

from decimal import Context
from fractions import Fraction

# Enough to find the angle of the largest f64.
_DIGITS = 1400


def _arctangent_of_reciprocal(n: int) -> Fraction:
    one = 1 << _DIGITS
    return Fraction(sum((-1) ** (k // 2) * (one // (k * n**k)) for k in range(1, _DIGITS // 2, 2)), one)


PI = 16 * _arctangent_of_reciprocal(5) - 4 * _arctangent_of_reciprocal(239)  # Machin's formula
LN2 = Fraction(Context(prec=40).ln(2))
LN10 = Fraction(Context(prec=40).ln(10))

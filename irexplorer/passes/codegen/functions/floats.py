"""The parts of a float: its exponent and fraction, and a second float for the digits that it drops."""

from __future__ import annotations

from collections.abc import Callable
from fractions import Fraction
from math import frexp, ldexp
from typing import NamedTuple, TypeVar

from irexplorer.dialects import arith
from irexplorer.passes.codegen.functions.terms import Term, where

T = TypeVar("T")


def by_width(x: Term, for_f32: T, for_f64: T) -> T:
    return for_f32 if x.width == 32 else for_f64


def fraction_bits(x: Term) -> int:
    return by_width(x, 23, 52)


def bias(x: Term) -> int:
    return by_width(x, 127, 1023)


def series(x: Term, coefficient: Callable[[int], float], lengths: tuple[int, int]) -> Term:
    """The start of a power series: so many terms for f32, and so many for f64."""
    return x.polynomial([coefficient(power) for power in range(by_width(x, *lengths))])


def power_of_two(exponent: Term) -> Term:
    """It must be the exponent of a normal float."""
    return ((exponent + bias(exponent)) << fraction_bits(exponent)).from_bits()


def scaled(x: Term, exponent: Term) -> Term:
    """`x * 2^exponent`, in two steps, as the power alone may be too large or too small for a float."""
    half = exponent.apply(arith.ShRSI, 1)
    return x * power_of_two(half) * power_of_two(exponent - half)


def decompose(size: Term, lowest: float) -> tuple[Term, Term]:
    """For a positive `size = m * 2^n`, with `m` from `lowest` to twice that: `m`, and the integer `n`."""
    bits, places = size.bits(), fraction_bits(size)
    # A subnormal's bits, read as an integer, are a multiple of it that no GPU flushes to zero.
    is_subnormal = bits < (1 << places)
    bits = where(is_subnormal, bits.to_float().bits(), bits)
    exponent = (bits - size.constant(lowest).bits()).apply(arith.ShRSI, places)
    mantissa = (bits - (exponent << places)).from_bits()
    return mantissa, where(is_subnormal, exponent - (bias(size) + places - 1), exponent)


def leading_digits(number: Fraction, count: int) -> tuple[float, float]:
    """A number's first binary digits, and the rest."""
    exponent = frexp(number)[1] - count
    head = ldexp(round(number / Fraction(2) ** exponent), exponent)
    return head, float(number - Fraction(head))


def upper_half(x: Term) -> Term:
    """`x` with the lower half of its digits cleared. The product of two such numbers is exact."""
    return (x.bits() & -(1 << (fraction_bits(x) // 2 + 1))).from_bits()


class Precise(NamedTuple):
    """The sum of a float and a much smaller one, which has half as many digits again as a float.

    The usual way to find what a product drops is a fused multiply-add, but Vulkan lets a GPU round its
    product. So factors are cut to half their digits, and then their product is exact.
    """

    head: Term
    tail: Term

    @staticmethod
    def of(x: Term) -> Precise:
        return Precise(x, x.constant(0.0))

    @staticmethod
    def constant(number: Fraction, example: Term) -> Precise:
        head, tail = leading_digits(number, (fraction_bits(example) + 1) // 2)
        return Precise(example.constant(head), example.constant(tail))

    @staticmethod
    def sum(larger: Term, smaller: Term) -> Precise:
        """Exact."""
        total = larger + smaller
        return Precise(total, smaller - (total - larger))

    def plus(self, smaller: Precise) -> Precise:
        head, dropped = Precise.sum(self.head, smaller.head)
        return Precise(head, dropped + (self.tail + smaller.tail))

    def times(self, other: Precise) -> Precise:
        x, y = self.shortened(), other.shortened()
        return Precise(x.head * y.head, x.head * y.tail + x.tail * other.rounded())

    def shortened(self) -> Precise:
        """The same number, with half of the head's digits moved to the tail."""
        head = upper_half(self.head)
        return Precise(head, (self.head - head) + self.tail)

    def rounded(self) -> Term:
        return self.head + self.tail

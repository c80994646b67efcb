"""Roots, rounding, remainders and whole powers."""

from math import inf, nan

from irexplorer.dialects import arith, math, vector
from irexplorer.ir import VectorType, index
from irexplorer.passes.codegen.functions.floats import (
    bias,
    by_width,
    decompose,
    fraction_bits,
    power_of_two,
    scaled,
)
from irexplorer.passes.codegen.functions.terms import Term, repeat, where


def rsqrt(x: Term) -> Term:
    return 1.0 / x.apply(math.Sqrt)


def cbrt(x: Term) -> Term:
    """Take a third of the exponent, and find the root of what is left, from 1 to 8, by Newton's method."""
    size = abs(x)
    mantissa, exponent = decompose(size, 1.0)
    third = ((exponent.to_float() + 0.5) * (1 / 3)).apply(math.Floor).to_integer()
    cube = mantissa * power_of_two(exponent - third * 3)
    root = cube * 0.145 + 0.93  # within 8%, and each step squares the error
    for _ in range(by_width(x, 3, 4)):
        root = root - (root - cube / (root * root)) * (1 / 3)
    return where((size > 0.0) & (size < inf), (root * power_of_two(third)).with_sign_of(x), x)


def round_half_away(x: Term) -> Term:
    whole = x.apply(math.Trunc)
    return where(abs(x - whole) >= 0.5, whole + x.constant(1.0).with_sign_of(x), whole)


def truncate(x: Term) -> Term:
    return abs(x).apply(math.Floor).with_sign_of(x)


def round_half_even(x: Term) -> Term:
    size = abs(x)
    below = size.apply(math.Floor)
    is_odd = (below * 0.5).apply(math.Floor) < below * 0.5
    goes_up = where(is_odd, size - below >= 0.5, size - below > 0.5)
    return where(goes_up, below + 1.0, below).with_sign_of(x)


def remainder(x: Term, y: Term) -> Term:
    """Exact, by long division of the mantissas, with a few bits of the gap between the exponents a trip."""
    (dividend, x_exponent), (divisor, y_exponent) = _as_integers(x), _as_integers(y)
    spare_bits = x.width - fraction_bits(x) - 1

    def bring_down(rest: Term, gap: Term) -> tuple[Term, Term]:
        step = gap.at_most(spare_bits)
        return (rest << step).apply(arith.RemUI, divisor), gap - step

    gap = (x_exponent - y_exponent).at_least(0)
    trips = _largest(gap).apply(arith.CeilDivUI, spare_bits).cast(arith.IndexCast, index)
    rest, _ = repeat(trips.value, [dividend.apply(arith.RemUI, divisor), gap], bring_down)
    # The sign comes last: with LLVM 15 and AVX-512, lavapipe miscompiles a choice between `x` and its sign.
    result = where(abs(x) < abs(y), abs(x), scaled(rest.to_float(), y_exponent)).with_sign_of(x)
    return where((abs(x) < inf) & (abs(y) > 0.0), result, nan)


def _as_integers(x: Term) -> tuple[Term, Term]:
    """`m` and `n`, for `|x| = m * 2^n`."""
    bits, places = abs(x).bits(), fraction_bits(x)
    exponent = (bits >> places).at_least(1)
    return bits - ((exponent - 1) << places), exponent - (bias(x) + places)


def _largest(counts: Term) -> Term:
    """The largest element, as a scalar."""
    build, value = counts.build, counts.value
    while isinstance(type_ := value.type, VectorType):
        zeros = arith.constant(
            build, 0, type_.with_shape(type_.shape[:-1]) if type_.rank > 1 else type_.element
        )
        value = build(vector.MultiReduction("maxsi", value, zeros, (type_.rank - 1,)))
    return Term(value, build)


def integer_power(base: Term, exponent: Term) -> Term:
    """Square and multiply. A negative exponent gives 0, unless the base is 1 or -1."""

    def take_bit(power: Term, square: Term, bits: Term) -> tuple[Term, Term, Term]:
        return where((bits & 1).equals(1), power * square, power), square * square, bits >> 1

    power, _, _ = repeat(base.width - 1, [base.constant(1), base, exponent], take_bit)
    return where((exponent >= 0) | abs(base).equals(1), power, 0)

"""Spell out `exp`, `log`, `tanh` and `erf` as arithmetic, which runs on whole vectors.

    %y = math.tanh %x    ==>    %y = clamp(x * P(x * x) / Q(x * x), -1, 1)

Left alone, each would be a call into the C library for every element.
Why it is correct: it is not exact, but close. NaN, infinities and -0 give what C gives, subnormals are
kept, and otherwise the error is bounded, whether or not the CPU fuses `math.fma`: by 1.5 units in the
last place for `exp` and `log`, and by 8 for `tanh` and `erf` (4 for `tanh` of f64).
Runs after: vectorisation, so that earlier passes have one op to handle and not twenty.
Leaves alone: `erf` of f64, which on a CPU keeps the C library's accuracy.
"""

from collections.abc import Callable, Sequence
from math import factorial
from typing import NamedTuple

import numpy as np

from irexplorer.dialects import arith, func, math
from irexplorer.dialects.scalar_ops import Unary
from irexplorer.ir import Builder, Type, element_type, f32, f64
from irexplorer.passes.codegen.functions.terms import Term, where
from irexplorer.rewrite import Declined, Outcome, apply_rules, op_pass, rule

# Near-minimax fits for f32, lowest power first. `tools/fit_approximations.py` makes them.
_EXP = (1.0, 1.0, 0.49999994, 0.1666652, 0.041668396, 0.008368797, 0.0013814433)
_LOG = (-0.5, 0.3333391, -0.25001338, 0.19963063, -0.16577585, 0.14914767, -0.14267488, 0.08700438)
_TANH = (
    (1.0, 0.1338398, 0.003498996, 2.066126e-05, 1.3419819e-08),
    (1.0, 0.467173, 0.025890205, 0.00032910382, 7.804728e-07),
)
_ERF = (
    (1.1283792, 0.1929353, 0.05301948, 0.003856417, 0.00028382413, 1.9898798e-06),
    (1.0, 0.5043173, 0.115096256, 0.015153933, 0.0011787592, 3.7413047e-05),
)

# For f64, Taylor series, which need only a term or two more than a fit would.
_EXP_SERIES = tuple(1 / factorial(power) for power in range(14))
_ATANH_SERIES = tuple(2 / power for power in range(3, 23, 2))

_LN2 = float(np.log(2))


class _Format(NamedTuple):
    """The layout of a type of float, and the constants that depend on it."""

    fraction_bits: int
    bias: int
    sqrt_half_bits: int
    ln2_high: float
    """So few bits of ln(2) that its product with any exponent is exact."""
    ln2_low: float
    exp_range: tuple[float, float]
    exp: Sequence[float]


_FORMATS: dict[Type, _Format] = {
    f32: _Format(23, 127, 0x3F3504F3, 355 / 512, _LN2 - 355 / 512, (-176.0, 89.0), _EXP),
    f64: _Format(
        52,
        1023,
        0x3FE6A09E667F3BCD,
        2977044471 / 2**32,
        1.9082149292705877e-10,
        (-1418.0, 710.0),
        _EXP_SERIES,
    ),
}


@op_pass("iree-codegen-math-transform", func.Func)
def approximate_math(function: func.Func) -> None:
    apply_rules(function, [expand_exp, expand_log, expand_tanh, expand_erf])


@rule
def expand_exp(op: math.Exp, build: Builder) -> Outcome:
    """Write `x = n * ln(2) + r` with a small `r`. Then `exp(x)` is a polynomial in `r`, times `2^n`."""
    return _expand(op, build, {f32: _exp, f64: _exp})


@rule
def expand_log(op: math.Log, build: Builder) -> Outcome:
    """Write `x = 2^n * (1 + f)` with a small `f`. Then `log(x)` is a polynomial in `f`, plus `n * ln(2)`."""
    return _expand(op, build, {f32: _log, f64: _log})


@rule
def expand_tanh(op: math.Tanh, build: Builder) -> Outcome:
    """Up to where it rounds to 1, `tanh` is a quotient: of two polynomials in f32, of exponentials in f64."""
    return _expand(op, build, {f32: lambda x: _s_curve(x, *_TANH, flat_from=10.0), f64: _tanh})


@rule
def expand_erf(op: math.Erf, build: Builder) -> Outcome:
    """`erf` is a quotient of two polynomials, up to where it rounds to 1."""
    return _expand(op, build, {f32: lambda x: _s_curve(x, *_ERF, flat_from=4.5)})


def _expand(op: Unary, build: Builder, formulas: dict[Type, Callable[[Term], Term]]) -> Outcome:
    element = element_type(op.result.type)
    if element not in formulas:
        return Declined("no coefficients have been fitted for {}", element)
    return formulas[element](Term(op.operand, build)).value


def _split(x: Term, offset: int) -> tuple[Term, Term]:
    """For `x = n * ln(2) + r`: an integer with `n + offset` in its low bits, and `r`."""
    format_ = _FORMATS[x.element]
    # Adding this rounds to a whole number, as a float so large has no bits left for a fraction.
    shifter = 1.5 * 2**format_.fraction_bits + offset
    shifted = x.fma(1 / _LN2, shifter)
    n = shifted - shifter
    r = n.fma(-format_.ln2_low, n.fma(-format_.ln2_high, x))
    return shifted.bits(), r


def _exp(x: Term) -> Term:
    format_ = _FORMATS[x.element]
    # At the lower limit the powers of two below are exactly 0, so a masked softmax never underflows,
    # which is slow on many CPUs. At the upper limit the result overflows, as it should.
    bits, r = _split(x.clamp(*format_.exp_range), 2 * format_.bias)
    # `2^n` may be too large or too small for a normal float, so multiply by it in two halves.
    half = (bits >> 1) << format_.fraction_bits
    rest = (bits << format_.fraction_bits) - half
    return r.polynomial(format_.exp) * half.from_bits() * rest.from_bits()


def _log(x: Term) -> Term:
    format_ = _FORMATS[x.element]
    places = format_.fraction_bits
    # A subnormal has no exponent to read, so scale it up first.
    is_subnormal = x < 2.0 ** (1 - format_.bias)
    bits = where(is_subnormal, x * 2.0**places, x).bits()
    # Take out the power of two that leaves a number between sqrt(1/2) and sqrt(2).
    exponent = (bits - format_.sqrt_half_bits).apply(arith.ShRSI, places)
    f = (bits - (exponent << places)).from_bits() - 1.0
    n = exponent - where(is_subnormal, exponent.constant(places), 0)
    result = (_log_by_fit if x.element is f32 else _log_by_series)(n.to_float(), f)
    # Infinity and NaN are their own logarithms.
    result = where(x < np.inf, result, x)
    return where(x <= 0.0, where(x.equals(0.0), x.constant(-np.inf), np.nan), result)


def _log_by_fit(n: Term, f: Term) -> Term:
    return n.fma(_LN2, (f * f).fma(f.polynomial(_LOG), f))


def _log_by_series(n: Term, f: Term) -> Term:
    """`log(1 + f) = 2 * atanh(s)` for `s = f / (2 + f)`. That is `f`, which is exact, less a small part."""
    s = f / (f + 2.0)
    square = s * s
    less = n.fma(-_FORMATS[f.element].ln2_low, s * (f - square * square.polynomial(_ATANH_SERIES)))
    return n.fma(_FORMATS[f.element].ln2_high, f - less)


def _tanh(x: Term) -> Term:
    """`t / (t + 2)` for `t = exp(2 * |x|) - 1`. Without its 1, the series keeps the digits of a small `t`."""
    size = abs(x).at_most(20.0)
    bits, r = _split(size + size, _FORMATS[x.element].bias)
    power = (bits << _FORMATS[x.element].fraction_bits).from_bits()
    t = power.fma((r * r).fma(r.polynomial(_EXP_SERIES[2:]), r), power - 1.0)
    return (t / (t + 2.0)).with_sign_of(x)


def _s_curve(x: Term, numerator: Sequence[float], denominator: Sequence[float], flat_from: float) -> Term:
    """`x * P(x * x) / Q(x * x)`. At `flat_from` that is just over 1, so the last clamp gives exactly 1."""
    x = x.clamp(-flat_from, flat_from)
    square = x * x
    return (x * square.polynomial(numerator) / square.polynomial(denominator)).clamp(-1.0, 1.0)

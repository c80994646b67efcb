"""Spell out `exp`, `log`, `tanh` and `erf` as arithmetic, which runs on whole vectors.

    %y = math.tanh %x    ==>    %y = clamp(x * P(x * x) / Q(x * x), -1, 1)

Left alone, each would be a call into the C library for every element.
Why it is correct: it is not exact, but close. NaN, infinities and -0 give what C gives, subnormals are
kept, and otherwise the error is bounded, whether or not the CPU fuses `math.fma`: by 1.5 units in the
last place for `exp` and `log`, and by 8 for `tanh` and `erf` (4 for `tanh` of f64).
Runs after: vectorisation, so that earlier passes have one op to handle and not twenty.
Leaves alone: `erf` of f64, which keeps the C library's accuracy.
"""

from collections.abc import Callable, Sequence
from math import factorial
from typing import Any, NamedTuple

import numpy as np

from irexplorer.dialects import arith, func, math
from irexplorer.dialects.arith import FloatPredicate
from irexplorer.dialects.scalar_ops import Unary
from irexplorer.ir import Builder, IntegerType, Op, Type, Value, element_type, f32, f64, like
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


_FORMATS = {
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
    return _expand(op, build, {f32: lambda emit, x: _s_curve(emit, x, *_TANH, flat_from=10.0), f64: _tanh})


@rule
def expand_erf(op: math.Erf, build: Builder) -> Outcome:
    """`erf` is a quotient of two polynomials, up to where it rounds to 1."""
    return _expand(op, build, {f32: lambda emit, x: _s_curve(emit, x, *_ERF, flat_from=4.5)})


class _Emitter:
    """Builds ops on values of one shape. A `float` or an `int` operand becomes a constant of their width."""

    def __init__(self, build: Builder, example: Value) -> None:
        self._build = build
        self.element = element_type(example.type)
        self.format = _FORMATS[self.element]
        self.floats, self.integers = example.type, like(example.type, IntegerType(self.element.width))

    def __call__(self, kind: type[Op], *fields: Any) -> Value:
        return self._build(kind(*map(self._field, fields)))

    def _field(self, field: Any) -> Any:
        type_ = {float: self.floats, int: self.integers}.get(type(field))
        return field if type_ is None else arith.constant(self._build, field, type_)

    def where(self, x: Value, predicate: FloatPredicate, bound: float, then: Any, otherwise: Any) -> Value:
        return self(arith.Select, self(arith.CmpF, predicate, x, bound), then, otherwise)

    def clamp(self, x: Value, low: float, high: float) -> Value:
        """NaN passes through. On x86 each select is one instruction, where `maximumf` would be several."""
        x = self.where(x, FloatPredicate.OLT, low, low, x)
        return self.where(x, FloatPredicate.OGT, high, high, x)

    def polynomial(self, x: Value, coefficients: Sequence[float]) -> Value:
        total = self(math.Fma, x, coefficients[-1], coefficients[-2])
        for coefficient in reversed(coefficients[:-2]):
            total = self(math.Fma, total, x, coefficient)
        return total


def _expand(op: Unary, build: Builder, formulas: dict[Type, Callable[[_Emitter, Value], Value]]) -> Outcome:
    element = element_type(op.result.type)
    if element not in formulas:
        return Declined("no coefficients have been fitted for {}", element)
    return formulas[element](_Emitter(build, op.operand), op.operand)


def _split(emit: _Emitter, x: Value, offset: int) -> tuple[Value, Value]:
    """For `x = n * ln(2) + r`: an integer with `n + offset` in its low bits, and `r`."""
    # Adding this rounds to a whole number, as a float so large has no bits left for a fraction.
    shifter = 1.5 * 2**emit.format.fraction_bits + offset
    shifted = emit(math.Fma, x, 1 / _LN2, shifter)
    n = emit(arith.SubF, shifted, shifter)
    r = emit(math.Fma, n, -emit.format.ln2_low, emit(math.Fma, n, -emit.format.ln2_high, x))
    return emit(arith.Bitcast, shifted, emit.integers), r


def _exp(emit: _Emitter, x: Value) -> Value:
    # At the lower limit the powers of two below are exactly 0, so a masked softmax never underflows,
    # which is slow on many CPUs. At the upper limit the result overflows, as it should.
    bits, r = _split(emit, emit.clamp(x, *emit.format.exp_range), 2 * emit.format.bias)
    # `2^n` may be too large or too small for a normal float, so multiply by it in two halves.
    half = emit(arith.ShLI, emit(arith.ShRUI, bits, 1), emit.format.fraction_bits)
    rest = emit(arith.SubI, emit(arith.ShLI, bits, emit.format.fraction_bits), half)
    result = emit.polynomial(r, emit.format.exp)
    for power in (half, rest):
        result = emit(arith.MulF, result, emit(arith.Bitcast, power, emit.floats))
    return result


def _log(emit: _Emitter, x: Value) -> Value:
    # A subnormal has no exponent to read, so scale it up first.
    subnormal = emit(arith.CmpF, FloatPredicate.OLT, x, 2.0 ** (1 - emit.format.bias))
    normal = emit(arith.Select, subnormal, emit(arith.MulF, x, 2.0**emit.format.fraction_bits), x)
    # Take out the power of two that leaves a number between sqrt(1/2) and sqrt(2).
    bits = emit(arith.Bitcast, normal, emit.integers)
    exponent = emit(
        arith.ShRSI, emit(arith.SubI, bits, emit.format.sqrt_half_bits), emit.format.fraction_bits
    )
    mantissa = emit(arith.SubI, bits, emit(arith.ShLI, exponent, emit.format.fraction_bits))
    f = emit(arith.SubF, emit(arith.Bitcast, mantissa, emit.floats), 1.0)
    n = emit(arith.SubI, exponent, emit(arith.Select, subnormal, emit.format.fraction_bits, 0))
    result = (_log_by_fit if emit.element is f32 else _log_by_series)(
        emit, emit(arith.SIToFP, n, emit.floats), f
    )
    # Infinity and NaN are their own logarithms.
    result = emit.where(x, FloatPredicate.OLT, np.inf, result, x)
    undefined = emit.where(x, FloatPredicate.OEQ, 0.0, -np.inf, np.nan)
    return emit.where(x, FloatPredicate.OLE, 0.0, undefined, result)


def _log_by_fit(emit: _Emitter, n: Value, f: Value) -> Value:
    return emit(math.Fma, n, _LN2, emit(math.Fma, emit(arith.MulF, f, f), emit.polynomial(f, _LOG), f))


def _log_by_series(emit: _Emitter, n: Value, f: Value) -> Value:
    """`log(1 + f) = 2 * atanh(s)` for `s = f / (2 + f)`. That is `f`, which is exact, less a small part."""
    s = emit(arith.DivF, f, emit(arith.AddF, f, 2.0))
    square = emit(arith.MulF, s, s)
    tail = emit(arith.MulF, square, emit.polynomial(square, _ATANH_SERIES))
    less = emit(math.Fma, n, -emit.format.ln2_low, emit(arith.MulF, s, emit(arith.SubF, f, tail)))
    return emit(math.Fma, n, emit.format.ln2_high, emit(arith.SubF, f, less))


def _tanh(emit: _Emitter, x: Value) -> Value:
    """`t / (t + 2)` for `t = exp(2 * |x|) - 1`. Without its 1, the series keeps the digits of a small `t`."""
    size = emit(math.AbsF, x)
    size = emit.where(size, FloatPredicate.OGT, 20.0, 20.0, size)
    bits, r = _split(emit, emit(arith.AddF, size, size), emit.format.bias)
    power = emit(arith.Bitcast, emit(arith.ShLI, bits, emit.format.fraction_bits), emit.floats)
    small = emit(math.Fma, emit(arith.MulF, r, r), emit.polynomial(r, _EXP_SERIES[2:]), r)
    t = emit(math.Fma, power, small, emit(arith.SubF, power, 1.0))
    return emit(math.CopySign, emit(arith.DivF, t, emit(arith.AddF, t, 2.0)), x)


def _s_curve(
    emit: _Emitter, x: Value, numerator: Sequence[float], denominator: Sequence[float], flat_from: float
) -> Value:
    """`x * P(x * x) / Q(x * x)`. At `flat_from` that is just over 1, so the last clamp gives exactly 1."""
    x = emit.clamp(x, -flat_from, flat_from)
    square = emit(arith.MulF, x, x)
    above = emit(arith.MulF, x, emit.polynomial(square, numerator))
    return emit.clamp(emit(arith.DivF, above, emit.polynomial(square, denominator)), -1.0, 1.0)

"""Spell out `exp`, `log`, `tanh` and `erf` of f32 as arithmetic, which runs on whole vectors.

    %y = math.tanh %x    ==>    %y = clamp(x * P(x * x) / Q(x * x), -1, 1)

Left alone, each would be a call into the C library for every element.
Why it is correct: it is not exact, but close. NaN, infinities and -0 give what C gives, subnormals are
kept, and otherwise the error is bounded, whether or not the CPU fuses `math.fma`: by 1.5 units in the
last place for `exp` and `log`, and by 8 for `tanh` and `erf`.
Runs after: vectorisation, so that earlier passes have one op to handle and not twenty.
Leaves alone: other types of float, which keep the C library's accuracy.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from irexplorer.dialects import arith, func, math
from irexplorer.dialects.arith import FloatPredicate
from irexplorer.dialects.scalar_ops import Unary
from irexplorer.ir import Builder, Op, Value, element_type, f32, i32, like
from irexplorer.rewrite import Declined, Outcome, apply_rules, op_pass, rule

# Near-minimax fits, lowest power first. `tools/fit_approximations.py` makes them.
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

_FRACTION_BITS = 23
_EXPONENT_BIAS = 127
_LN2 = float(np.log(2))
_LN2_HIGH = 355 / 512  # So few bits that its product with any exponent is exact.
_SQRT_HALF_BITS = 0x3F3504F3


@op_pass("iree-codegen-math-transform", func.Func)
def approximate_math(function: func.Func) -> None:
    apply_rules(function, [expand_exp, expand_log, expand_tanh, expand_erf])


@rule
def expand_exp(op: math.Exp, build: Builder) -> Outcome:
    """Write `x = n * ln(2) + r` with a small `r`. Then `exp(x)` is a polynomial in `r`, times `2^n`."""
    return _expand(op, build, _exp)


@rule
def expand_log(op: math.Log, build: Builder) -> Outcome:
    """Write `x = 2^n * (1 + f)` with a small `f`. Then `log(x)` is a polynomial in `f`, plus `n * ln(2)`."""
    return _expand(op, build, _log)


@rule
def expand_tanh(op: math.Tanh, build: Builder) -> Outcome:
    """`tanh` is a quotient of two polynomials, up to where it rounds to 1."""
    return _expand(op, build, lambda emit, x: _s_curve(emit, x, *_TANH, flat_from=10.0))


@rule
def expand_erf(op: math.Erf, build: Builder) -> Outcome:
    """`erf` is a quotient of two polynomials, up to where it rounds to 1."""
    return _expand(op, build, lambda emit, x: _s_curve(emit, x, *_ERF, flat_from=4.5))


class _Emitter:
    """Builds ops on values of one shape. A `float` operand becomes an f32 constant, and an `int` an i32."""

    def __init__(self, build: Builder, example: Value) -> None:
        self._build = build
        self.floats, self.integers = example.type, like(example.type, i32)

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


def _expand(op: Unary, build: Builder, formula: Callable[[_Emitter, Value], Value]) -> Outcome:
    if element_type(op.result.type) is not f32:
        return Declined("the coefficients are fitted for f32, not for {}", element_type(op.result.type))
    return formula(_Emitter(build, op.operand), op.operand)


def _exp(emit: _Emitter, x: Value) -> Value:
    # At the lower limit the powers of two below are exactly 0, so a masked softmax never underflows,
    # which is slow on many CPUs. At the upper limit the result overflows, as it should.
    x = emit.clamp(x, -176.0, 89.0)
    # Adding this rounds to a whole number `n`, and leaves `n` and two exponent biases in the low bits.
    shifter = 1.5 * 2**_FRACTION_BITS + 2 * _EXPONENT_BIAS
    shifted = emit(math.Fma, x, 1 / _LN2, shifter)
    n = emit(arith.SubF, shifted, shifter)
    r = emit(math.Fma, n, _LN2_HIGH - _LN2, emit(math.Fma, n, -_LN2_HIGH, x))
    # `2^n` may be too large or too small for a normal f32, so multiply by it in two halves.
    bits = emit(arith.Bitcast, shifted, emit.integers)
    half = emit(arith.ShLI, emit(arith.ShRUI, bits, 1), _FRACTION_BITS)
    rest = emit(arith.SubI, emit(arith.ShLI, bits, _FRACTION_BITS), half)
    result = emit.polynomial(r, _EXP)
    for power in (half, rest):
        result = emit(arith.MulF, result, emit(arith.Bitcast, power, emit.floats))
    return result


def _log(emit: _Emitter, x: Value) -> Value:
    # A subnormal has no exponent to read, so scale it up first.
    subnormal = emit(arith.CmpF, FloatPredicate.OLT, x, 2.0 ** (1 - _EXPONENT_BIAS))
    normal = emit(arith.Select, subnormal, emit(arith.MulF, x, 2.0**_FRACTION_BITS), x)
    # Take out the power of two that leaves a number between sqrt(1/2) and sqrt(2).
    bits = emit(arith.Bitcast, normal, emit.integers)
    exponent = emit(arith.ShRSI, emit(arith.SubI, bits, _SQRT_HALF_BITS), _FRACTION_BITS)
    mantissa = emit(arith.SubI, bits, emit(arith.ShLI, exponent, _FRACTION_BITS))
    f = emit(arith.SubF, emit(arith.Bitcast, mantissa, emit.floats), 1.0)
    n = emit(arith.SubI, exponent, emit(arith.Select, subnormal, _FRACTION_BITS, 0))
    small = emit(math.Fma, emit(arith.MulF, f, f), emit.polynomial(f, _LOG), f)
    result = emit(math.Fma, emit(arith.SIToFP, n, emit.floats), _LN2, small)
    # Infinity and NaN are their own logarithms.
    result = emit.where(x, FloatPredicate.OLT, np.inf, result, x)
    undefined = emit.where(x, FloatPredicate.OEQ, 0.0, -np.inf, np.nan)
    return emit.where(x, FloatPredicate.OLE, 0.0, undefined, result)


def _s_curve(
    emit: _Emitter, x: Value, numerator: Sequence[float], denominator: Sequence[float], flat_from: float
) -> Value:
    """`x * P(x * x) / Q(x * x)`. At `flat_from` that is just over 1, so the last clamp gives exactly 1."""
    x = emit.clamp(x, -flat_from, flat_from)
    square = emit(arith.MulF, x, x)
    above = emit(arith.MulF, x, emit.polynomial(square, numerator))
    return emit.clamp(emit(arith.DivF, above, emit.polynomial(square, denominator)), -1.0, 1.0)

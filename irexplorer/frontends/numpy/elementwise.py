"""What each element-wise function computes. A ufunc's operands arrive already promoted.

Most are one StableHLO op. The rest are written in NumPy, and so are traced in their turn.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from irexplorer.dialects import chlo, stablehlo
from irexplorer.dialects.stablehlo import Kind
from irexplorer.errors import Error
from irexplorer.frontends.builder import splat_of
from irexplorer.frontends.compound.formulas import COMPARISONS
from irexplorer.frontends.numpy.array import Tracer
from irexplorer.frontends.numpy.table import TRANSLATIONS, Translation, translates
from irexplorer.ir import IntegerType, Op

Formula = Callable[..., Any]

_ONE_OP: dict[np.ufunc, type[Op]] = {
    np.add: stablehlo.Add,
    np.subtract: stablehlo.Subtract,
    np.multiply: stablehlo.Multiply,
    np.divide: stablehlo.Divide,
    np.negative: stablehlo.Negate,
    np.maximum: stablehlo.Maximum,
    np.minimum: stablehlo.Minimum,
    np.bitwise_and: stablehlo.And,
    np.bitwise_or: stablehlo.Or,
    np.bitwise_xor: stablehlo.Xor,
    np.invert: stablehlo.Not,
    np.left_shift: stablehlo.ShiftLeft,
    np.fabs: stablehlo.Abs,
    np.sqrt: stablehlo.Sqrt,
    np.cbrt: stablehlo.Cbrt,
    np.exp: stablehlo.Exponential,
    np.expm1: stablehlo.ExponentialMinusOne,
    np.log: stablehlo.Log,
    np.log1p: stablehlo.LogPlusOne,
    np.sin: stablehlo.Sine,
    np.cos: stablehlo.Cosine,
    np.tan: stablehlo.Tan,
    np.tanh: stablehlo.Tanh,
    np.arctan2: stablehlo.Atan2,
    np.arcsin: chlo.Asin,
    np.arccos: chlo.Acos,
    np.arctan: chlo.Atan,
    np.sinh: chlo.Sinh,
    np.cosh: chlo.Cosh,
    np.arcsinh: chlo.Asinh,
    np.arccosh: chlo.Acosh,
    np.arctanh: chlo.Atanh,
    np.nextafter: chlo.NextAfter,
}


def _apply(kind: type[Op], *operands: Any) -> Any:
    tracer = operands[0].tracer
    return tracer.array(tracer.elementwise(kind, *(each.value for each in operands)))


def _is(kind: Kind, x: Any) -> bool:
    return Kind.of(x.value.type.element) in kind


def _one_op(kind: type[Op]) -> Translation:
    return lambda tracer, *operands: _apply(kind, *operands)


def _comparison(ufunc: np.ufunc) -> Translation:
    def compare(tracer: Tracer, x: Any, y: Any) -> Any:
        if x.dtype == y.dtype:
            return tracer.compare(COMPARISONS[ufunc], x.value, y.value)
        # No dtype holds both int64 and uint64. If the signed one is negative, the signs decide.
        by_sign = ufunc(-1, 0) if _is(Kind.SIGNED, x) else ufunc(0, -1)
        signed = x if _is(Kind.SIGNED, x) else y
        return np.where(signed < 0, by_sign, ufunc(x.astype(np.uint64), y.astype(np.uint64)))

    return compare


def _in_steps(formula: Formula) -> Translation:
    """A formula of several steps. Like NumPy, it takes 16-bit floats through float32, to round only once."""

    def widened(x: Any) -> Any:
        return x.astype(np.float32) if _is(Kind.FLOAT, x) and x.itemsize == 2 else x

    return lambda tracer, *operands: formula(*map(widened, operands))


def _fmod(x: Any, y: Any) -> Any:
    rest = _apply(stablehlo.Remainder, x, y)
    return rest if _is(Kind.FLOAT, x) else _zero_where_dividing_by_zero(rest, y)


def _zero_where_dividing_by_zero(result: Any, divisor: Any) -> Any:
    return result if splat_of(divisor.value) else np.where(divisor == 0, 0, result)


def _was_rounded_up(rest: Any, divisor: Any) -> Any:
    """StableHLO divides towards zero, and Python downwards. This is where they differ."""
    return (rest != 0) & ((rest < 0) != (divisor < 0))


def _remainder(x: Any, y: Any) -> Any:
    rest = _fmod(x, y)
    rest = np.where(_was_rounded_up(rest, y), rest + y, rest)
    return np.copysign(rest, y) if _is(Kind.FLOAT, x) else rest


def _floor_divide(x: Any, y: Any) -> Any:
    rest = _fmod(x, y)
    if not _is(Kind.FLOAT, x):
        return _zero_where_dividing_by_zero(_apply(stablehlo.Divide, x, y) - _was_rounded_up(rest, y), y)
    # `floor(x / y)` is one too large where the quotient rounds up to a whole number, as in 1 // 0.1.
    nearly_whole = (x - rest) / y - _was_rounded_up(rest, y)
    whole = np.floor(nearly_whole)
    return np.where(y == 0, x / y, np.copysign(whole + (nearly_whole - whole > 0.5), x / y))


def _power(x: Any, y: Any) -> Any:
    exponent = None if y.ndim else splat_of(y.value)
    if exponent is not None and exponent.item() in _POWERS:
        return _POWERS[exponent.item()](x)
    if _is(Kind.SIGNED, y):
        message = "integers to negative integer powers are not allowed"
        if exponent is None:
            y.tracer.require((y >= 0).value, message)
        elif exponent < 0:
            raise Error(message, remedy="make the base or the exponent a float")
    return _apply(stablehlo.Power, x, y)


# `pow` is a call into the C library for each element, whereas these are vectorised.
_POWERS: dict[float, Formula] = {
    0.5: np.sqrt,
    1: np.positive,
    2: np.square,
    3: lambda x: x * x * x,
    4: lambda x: np.square(x * x),
}


def _signbit(x: Any) -> Any:
    bits = x.value.type.with_element(IntegerType(8 * x.itemsize))
    return x.tracer.array(x.tracer(stablehlo.BitcastConvert(operand=x.value, result=bits), x.sizes)) < 0


def _hypot(x: Any, y: Any) -> Any:
    """Scaled by the larger side, whose square might overflow."""
    large, small = np.maximum(abs(x), abs(y)), np.minimum(abs(x), abs(y))
    length = np.where(large == 0, 0, large * np.sqrt(1 + np.square(small / large)))
    return np.where(np.isinf(x) | np.isinf(y), math.inf, length)


def _logaddexp(x: Any, y: Any) -> Any:
    gap = np.where(x == y, 0, abs(x - y))  # Equal infinities are no distance apart.
    return np.maximum(x, y) + np.log1p(np.exp(-gap))


def _rint(x: Any) -> Any:
    if _is(Kind.COMPLEX, x):
        return _apply(stablehlo.Complex, np.rint(x.real), np.rint(x.imag))
    return _apply(stablehlo.RoundNearestEven, x)


def _isinf(x: Any) -> Any:
    return np.isinf(x.real) | np.isinf(x.imag) if _is(Kind.COMPLEX, x) else abs(x) == math.inf


def _isfinite(x: Any) -> Any:
    return np.isfinite(x.real) & np.isfinite(x.imag) if _is(Kind.COMPLEX, x) else abs(x) < math.inf


def _truth(x: Any) -> Any:
    return x.astype(bool)


_FORMULAS: dict[np.ufunc, Formula] = {
    np.positive: lambda x: x,
    np.conjugate: lambda x: _apply(chlo.Conj, x) if _is(Kind.COMPLEX, x) else x,
    np.square: lambda x: x * x,
    np.reciprocal: lambda x: _apply(stablehlo.Divide, np.ones_like(x), x),
    np.absolute: lambda x: _apply(stablehlo.Abs, x) if _is(Kind.SIGNED | Kind.INEXACT, x) else x,
    np.sign: lambda x: np.where(x == 0, 0, _apply(stablehlo.Sign, x)) if x.dtype.kind != "u" else x > 0,
    np.floor: lambda x: _apply(stablehlo.Floor, x) if _is(Kind.FLOAT, x) else x,
    np.ceil: lambda x: _apply(stablehlo.Ceil, x) if _is(Kind.FLOAT, x) else x,
    np.trunc: lambda x: np.where(x < 0, np.ceil(x), np.floor(x)),
    np.fmax: lambda x, y: np.where((x >= y) | np.isnan(y), x, y),
    np.fmin: lambda x, y: np.where((x <= y) | np.isnan(y), x, y),
    np.isnan: lambda x: x != x,
    np.isinf: _isinf,
    np.isfinite: _isfinite,
    np.signbit: _signbit,
    np.copysign: lambda x, y: np.where(np.signbit(y), -abs(x), abs(x)),
    np.logical_and: lambda x, y: _truth(x) & _truth(y),
    np.logical_or: lambda x, y: _truth(x) | _truth(y),
    np.logical_xor: lambda x, y: _truth(x) ^ _truth(y),
    np.logical_not: lambda x: ~_truth(x),
    np.right_shift: lambda x, y: _apply(
        stablehlo.ShiftRightArithmetic if _is(Kind.SIGNED, x) else stablehlo.ShiftRightLogical, x, y
    ),
    np.fmod: _fmod,
    np.remainder: _remainder,
    np.floor_divide: _floor_divide,
    np.power: _power,
    np.float_power: _power,
    np.exp2: lambda x: 2**x,
    np.log2: lambda x: np.log(x) / math.log(2),
    np.log10: lambda x: np.log(x) / math.log(10),
    np.logaddexp: _logaddexp,
    np.logaddexp2: lambda x, y: np.logaddexp(x * math.log(2), y * math.log(2)) / math.log(2),
    np.heaviside: lambda x, y: np.where(x == 0, y, np.sign(np.maximum(x, 0))),
    np.bitwise_count: lambda x: _apply(stablehlo.Popcnt, abs(x)),
    np.hypot: _hypot,
    np.deg2rad: lambda x: x * (math.pi / 180),
    np.radians: np.deg2rad,
    np.rad2deg: lambda x: x * (180 / math.pi),
    np.degrees: np.rad2deg,
}

TRANSLATIONS.update({ufunc: _one_op(kind) for ufunc, kind in _ONE_OP.items()})
TRANSLATIONS[np.rint] = lambda tracer, x: _rint(x)
TRANSLATIONS.update({ufunc: _comparison(ufunc) for ufunc in COMPARISONS})
TRANSLATIONS.update({ufunc: _in_steps(formula) for ufunc, formula in _FORMULAS.items()})


@translates(np.modf)
def _modf(tracer: Tracer, x: Any) -> Any:
    return np.copysign(np.where(np.isinf(x), 0, x - np.trunc(x)), x), np.trunc(x)


@translates(np.divmod)
def _divmod(tracer: Tracer, x: Any, y: Any) -> Any:
    return x // y, x % y


@translates(np.round, np.around)
def _round(tracer: Tracer, a: Any, decimals: int = 0) -> Any:
    np.round(np.zeros(1, a.dtype), decimals)  # NumPy checks the arguments.
    if a.dtype.kind in "iu" and decimals >= 0:
        return a.copy()
    if decimals == 0:
        return np.rint(a)
    scale = 10.0 ** abs(decimals)
    return (np.rint(a * scale) / scale if decimals > 0 else np.rint(a / scale) * scale).astype(a.dtype)

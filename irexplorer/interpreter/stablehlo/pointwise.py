"""Element-wise ops. Where the specification leaves a result open, it is XLA's."""

from collections.abc import Callable
from typing import Any

import numpy as np

from irexplorer.dialects import stablehlo
from irexplorer.dialects.stablehlo import Direction
from irexplorer.interpreter import Frame, complex_functions, meaning
from irexplorer.interpreter.stablehlo.operands import Array, operands_of
from irexplorer.ir import Op
from irexplorer.ir.types import is_complex


def _is_float(x: Array) -> bool:
    return x.dtype.kind not in "biu"


def _bits(x: Array, sign: str) -> Array:
    """The same bits as a signed (`i`) or an unsigned (`u`) integer."""
    return x.view(f"{sign}{x.itemsize}")


def total_order(x: Array) -> Array:
    """Integers that are ordered as the elements are, with -0 below +0 and NaNs at the two ends."""
    if not _is_float(x):
        return x
    signed = _bits(x, "i")
    return np.where(signed < 0, signed ^ np.iinfo(signed.dtype).max, signed)


def _extreme(pick: Callable[..., Array], beats: Callable[..., Array]) -> Callable[..., Array]:
    """NumPy lets NaN win, but does not tell the zeros apart."""
    return lambda x, y: np.where(
        (x == y) & beats(total_order(x), total_order(y)), x, np.where(x == y, y, pick(x, y))
    )


_maximum, _minimum = _extreme(np.maximum, np.greater), _extreme(np.minimum, np.less)


def _divide(x: Array, y: Array) -> Array:
    if _is_float(x):
        return x / y
    rounded_down, remainder = np.divmod(x, y)
    return np.where(y == 0, ~np.zeros_like(x), rounded_down + ((remainder != 0) & ((x < 0) != (y < 0))))


def _remainder(x: Array, y: Array) -> Array:
    return np.fmod(x, y) if _is_float(x) else x - _divide(x, y) * y


def _power(x: Array, y: Array) -> Array:
    if x.dtype.kind != "i":
        return np.power(x, y)
    # With a negative exponent, only 1 and -1 have a whole power.
    return np.where((y >= 0) | (np.abs(x) == 1), np.power(_bits(x, "u"), _bits(y, "u")).view(x.dtype), 0)


def _leading_zeros(x: Array) -> Array:
    return sum((_bits(x, "u") >> shift) == 0 for shift in range(8 * x.itemsize))


def _round_away(x: Array) -> Array:
    fraction, whole = np.modf(x.astype(np.float64))
    return np.copysign(np.abs(whole) + (np.abs(fraction) >= 0.5), whole)


def _in_f64(function: Callable[..., Array]) -> Callable[..., Array]:
    """For a formula of several steps, which should round only once."""
    return lambda x: function(x.astype(np.float64))


_FUNCTIONS: dict[type[Op], Callable[..., Array]] = {
    stablehlo.Add: np.add,
    stablehlo.Subtract: np.subtract,
    stablehlo.Multiply: np.multiply,
    stablehlo.Divide: _divide,
    stablehlo.Remainder: _remainder,
    stablehlo.Maximum: _maximum,
    stablehlo.Minimum: _minimum,
    stablehlo.Clamp: lambda low, x, high: _minimum(_maximum(x, low), high),
    stablehlo.Select: np.where,
    stablehlo.Power: _power,
    stablehlo.Atan2: np.arctan2,
    stablehlo.And: np.bitwise_and,
    stablehlo.Or: np.bitwise_or,
    stablehlo.Xor: np.bitwise_xor,
    stablehlo.Not: np.invert,
    stablehlo.ShiftLeft: lambda x, y: _bits(x, "u") << _bits(y, "u"),
    stablehlo.ShiftRightLogical: lambda x, y: _bits(x, "u") >> _bits(y, "u"),
    stablehlo.ShiftRightArithmetic: lambda x, y: _bits(x, "i") >> _bits(y, "i"),
    stablehlo.Popcnt: lambda x: np.bitwise_count(_bits(x, "u")),
    stablehlo.CountLeadingZeros: _leading_zeros,
    stablehlo.Negate: np.negative,
    stablehlo.Abs: np.abs,
    stablehlo.Sign: lambda x: np.where(x == 0, x, np.sign(x)),
    stablehlo.IsFinite: np.isfinite,
    stablehlo.Floor: np.floor,
    stablehlo.Ceil: np.ceil,
    stablehlo.RoundNearestAfz: _round_away,
    stablehlo.RoundNearestEven: np.rint,
    stablehlo.Sqrt: np.sqrt,
    stablehlo.Rsqrt: _in_f64(lambda x: 1 / np.sqrt(x)),
    stablehlo.Cbrt: np.cbrt,
    stablehlo.Exponential: np.exp,
    stablehlo.ExponentialMinusOne: np.expm1,
    stablehlo.Log: np.log,
    stablehlo.LogPlusOne: np.log1p,
    stablehlo.Logistic: _in_f64(lambda x: 1 / (1 + np.exp(-x))),
    stablehlo.Sine: np.sin,
    stablehlo.Cosine: np.cos,
    stablehlo.Tan: np.tan,
    stablehlo.Tanh: np.tanh,
    stablehlo.Complex: complex_functions.create,
    stablehlo.Real: np.real,
    stablehlo.Imag: np.imag,
}

_COMPLEX_FUNCTIONS: dict[type[Op], Callable[..., Array]] = {
    **_FUNCTIONS,
    stablehlo.Divide: complex_functions.divide,
    stablehlo.Maximum: np.maximum,
    stablehlo.Minimum: np.minimum,
    stablehlo.Clamp: lambda low, x, high: np.minimum(np.maximum(x, low), high),
    stablehlo.Power: complex_functions.power,
    stablehlo.Atan2: complex_functions.atan2,
    stablehlo.Sign: complex_functions.sign,
    stablehlo.Rsqrt: complex_functions.rsqrt,
    stablehlo.Cbrt: complex_functions.cbrt,
    stablehlo.ExponentialMinusOne: complex_functions.expm1,
    stablehlo.LogPlusOne: complex_functions.log1p,
    stablehlo.Logistic: complex_functions.logistic,
}


@meaning
def apply(op: stablehlo.Pointwise, frame: Frame) -> Array:
    functions = _COMPLEX_FUNCTIONS if is_complex(op.operands[-1].type) else _FUNCTIONS
    if type(op) not in functions:
        raise op.error(f"the interpreter cannot run {op.name}", cause="the op has no meaning")
    return np.asarray(functions[type(op)](*operands_of(op, frame))).astype(
        op.result.type.element.dtype, copy=False
    )


_RELATIONS: dict[Direction, Callable[..., Array]] = {
    Direction.EQ: np.equal,
    Direction.NE: np.not_equal,
    Direction.GE: np.greater_equal,
    Direction.GT: np.greater,
    Direction.LE: np.less_equal,
    Direction.LT: np.less,
}


@meaning
def compare(op: stablehlo.Compare, frame: Frame) -> Array:
    operands = operands_of(op, frame)
    if is_complex(op.lhs.type) and op.direction not in (Direction.EQ, Direction.NE):
        x, y = operands
        operands = [np.where(x.real == y.real, z.imag, z.real) for z in operands]
    is_total = op.ordering is stablehlo.Ordering.TOTALORDER
    return _RELATIONS[op.direction](*map(total_order, operands) if is_total else operands)


@meaning
def convert(op: stablehlo.Convert, frame: Frame) -> Array:
    return converted(operands_of(op, frame)[0], op.result.type.element.dtype)


def converted(x: Array, dtype: Any) -> Array:
    if np.dtype(dtype).kind != "c":
        x = x.real
    if not _is_float(x) or np.dtype(dtype).kind not in "iu":
        return x.astype(dtype, copy=False)
    limits, whole = np.iinfo(dtype), np.trunc(x.astype(np.float64))
    too_low, too_high = whole < limits.min, whole >= float(limits.max + 1)
    fitting = np.where(too_low | too_high | np.isnan(whole), 0, whole).astype(dtype)
    return np.where(too_low, limits.min, np.where(too_high, limits.max, fitting))


@meaning
def bitcast_convert(op: stablehlo.BitcastConvert, frame: Frame) -> Array:
    (x,), (source, target) = operands_of(op, frame), op.widths
    shape = x.shape[:-1] if source < target else (*x.shape, source // target) if source > target else x.shape
    return np.ascontiguousarray(x).reshape(-1).view(op.result.type.element.dtype).reshape(shape)


@meaning
def reduce_precision(op: stablehlo.ReducePrecision, frame: Frame) -> Array:
    (x,) = operands_of(op, frame)
    own, wide = op.own_format, x.astype(np.float64)
    exponent = np.maximum(np.frexp(wide)[1] - 1, own.minexp)
    last_place = exponent - min(op.mantissa_bits.value, own.nmant)
    scaled = np.ldexp(wide, -last_place)
    # With no mantissa left, a tie goes to the even exponent field instead.
    rounds_down = (op.mantissa_bits.value == 0) & (np.abs(scaled) == 1.5) & (exponent % 2 == 1)
    rounded = np.ldexp(np.where(rounds_down, np.trunc(scaled), np.rint(scaled)), last_place)
    if op.exponent_bits.value < own.nexp:
        bias, size = 2 ** (op.exponent_bits.value - 1) - 1, np.abs(rounded)
        size = np.where(size >= 2.0 ** (bias + 1), np.inf, np.where(size < 2.0 ** (1 - bias), 0, size))
        rounded = np.copysign(size, wide)
    return rounded.astype(x.dtype)

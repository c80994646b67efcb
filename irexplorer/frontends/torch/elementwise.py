"""Arithmetic, comparisons, logic and activations.

PyTorch has inferred the dtype of each result by its rules of promotion, so operands are simply converted to
that. Only comparisons, whose results are boolean, have to ask.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from irexplorer import ir
from irexplorer.dialects import chlo, stablehlo
from irexplorer.dialects.stablehlo import Add, Direction, Divide, Kind, Multiply, Subtract
from irexplorer.frontends.builder import splat_of
from irexplorer.frontends.compound import activations
from irexplorer.frontends.torch.building import AtenBuilder, Operand, is_kind
from irexplorer.frontends.torch.table import Translation, translates
from irexplorer.ir import Op, Value

_ONE_OP: dict[str, type[Op]] = {
    "mul prims.mul": Multiply,
    "true_divide prims.div": Divide,
    "neg prims.neg": stablehlo.Negate,
    "maximum max.other prims.maximum": stablehlo.Maximum,
    "minimum min.other prims.minimum": stablehlo.Minimum,
    "prims.fmod": stablehlo.Remainder,
    "bitwise_and __and__ logical_and": stablehlo.And,
    "bitwise_or __or__ logical_or": stablehlo.Or,
    "bitwise_xor __xor__ logical_xor": stablehlo.Xor,
    "bitwise_not logical_not": stablehlo.Not,
    "bitwise_left_shift __lshift__": stablehlo.ShiftLeft,
    "sqrt": stablehlo.Sqrt,
    "rsqrt": stablehlo.Rsqrt,
    "exp": stablehlo.Exponential,
    "expm1": stablehlo.ExponentialMinusOne,
    "log": stablehlo.Log,
    "log1p": stablehlo.LogPlusOne,
    "sigmoid": stablehlo.Logistic,
    "sin": stablehlo.Sine,
    "cos": stablehlo.Cosine,
    "tan": stablehlo.Tan,
    "tanh": stablehlo.Tanh,
    "atan2": stablehlo.Atan2,
    "asin": chlo.Asin,
    "acos": chlo.Acos,
    "atan": chlo.Atan,
    "sinh": chlo.Sinh,
    "cosh": chlo.Cosh,
    "asinh": chlo.Asinh,
    "acosh": chlo.Acosh,
    "atanh": chlo.Atanh,
    "erf": chlo.Erf,
    "erfc": chlo.Erfc,
    "erfinv": chlo.ErfInv,
    "lgamma": chlo.Lgamma,
    "digamma": chlo.Digamma,
    "special_zeta": chlo.Zeta,
    "special_i1e": chlo.BesselI1e,
}
_ROUNDINGS: dict[str, type[Op]] = {
    "floor": stablehlo.Floor,
    "ceil": stablehlo.Ceil,
    "round.default prims.round": stablehlo.RoundNearestEven,
}
_ACTIVATIONS: dict[str, Callable[..., Value]] = {
    "relu": activations.relu,
    "leaky_relu": activations.leaky_relu,
    "elu": activations.elu,
    "silu": activations.silu,
    "mish": activations.mish,
    "softplus": activations.softplus,
    "hardsigmoid": activations.hard_sigmoid,
    "hardswish": activations.hard_swish,
    "log_sigmoid": activations.log_sigmoid,
}


def _one_op(kind: type[Op]) -> Translation:
    return lambda build, *operands: build.apply(kind, *map(build.working, operands))


def _rounding(kind: type[Op]) -> Translation:
    return lambda build, x: build.apply(kind, x) if is_kind(Kind.FLOAT, x) else x


def _comparison(direction: Direction) -> Translation:
    def compare(build: AtenBuilder, x: Operand, y: Operand) -> Value:
        element = build.promoted_element(x, y)
        return build.compare(direction, build.tensor(x, element), build.tensor(y, element))

    return compare


for _names, _kind in _ONE_OP.items():
    translates(_names)(_one_op(_kind))
for _names, _kind in _ROUNDINGS.items():
    translates(_names)(_rounding(_kind))
for _names, _activation in _ACTIVATIONS.items():
    translates(_names)(_activation)
for _direction in Direction:
    translates(_direction.lower())(_comparison(_direction))


# Arithmetic.


@translates("add.Tensor add.Scalar prims.add")
def _add(build: AtenBuilder, x: Operand, y: Operand, alpha: Operand = 1) -> Value:
    return build.apply(Add, build.working(x), build.scaled(build.working(y), alpha))


@translates("sub.Tensor sub.Scalar prims.sub")
def _subtract(build: AtenBuilder, x: Operand, y: Operand, alpha: Operand = 1) -> Value:
    return build.apply(Subtract, build.working(x), build.scaled(build.working(y), alpha))


@translates("rsub")
def _subtract_from(build: AtenBuilder, x: Operand, y: Operand, alpha: Operand = 1) -> Value:
    return _subtract(build, y, x, alpha)


@translates("div")
def _divide(build: AtenBuilder, x: Operand, y: Operand, rounding_mode: str | None = None) -> Value:
    if rounding_mode == "floor":
        return _floor_divide(build, x, y)
    quotient = build.apply(Divide, build.working(x), _divisor(build, y))
    return _truncate(build, quotient) if rounding_mode else quotient


@translates("floor_divide")
def _floor_divide(build: AtenBuilder, x: Operand, y: Operand) -> Value:
    x, y = build.working(x), _divisor(build, y)
    rest, quotient = build.apply(stablehlo.Remainder, x, y), build.apply(Divide, x, y)
    excess = build.working(_was_rounded_up(build, rest, y))
    if not is_kind(Kind.FLOAT, x):
        return build.apply(Subtract, quotient, excess)
    # `floor(x / y)` is one too large where the quotient rounds up to a whole number, as in 1 // 0.1.
    nearly_whole = build.apply(Subtract, build.apply(Divide, build.apply(Subtract, x, rest), y), excess)
    whole = build.apply(stablehlo.RoundNearestEven, nearly_whole)
    return build.where(build.test(y, Direction.EQ, 0), quotient, whole)


@translates("remainder")
def _remainder(build: AtenBuilder, x: Operand, y: Operand) -> Value:
    y = _divisor(build, y)
    rest = build.apply(stablehlo.Remainder, build.working(x), y)
    return build.where(_was_rounded_up(build, rest, y), build.apply(Add, rest, y), rest)


@translates("fmod")
def _truncated_remainder(build: AtenBuilder, x: Operand, y: Operand) -> Value:
    return build.apply(stablehlo.Remainder, build.working(x), _divisor(build, y))


def _divisor(build: AtenBuilder, y: Operand) -> Value:
    y = build.working(y)
    if is_kind(Kind.INTEGER, y) and not splat_of(y):
        build.require(build.test(y, Direction.NE, 0), "an integer is divided by zero")
    return y


def _was_rounded_up(build: AtenBuilder, rest: Value, divisor: Value) -> Value:
    """StableHLO divides towards zero, and Python downwards. This is where they differ."""
    signs_differ = build.apply(
        stablehlo.Xor, *(build.test(each, Direction.LT, 0) for each in (rest, divisor))
    )
    return build.apply(stablehlo.And, build.test(rest, Direction.NE, 0), signs_differ)


@translates("reciprocal")
def _reciprocal(build: AtenBuilder, x: Value) -> Value:
    return build.apply(Divide, 1, build.working(x))


@translates("pow")
def _power(build: AtenBuilder, x: Operand, y: Operand) -> Value:
    """Like PyTorch, this multiplies or takes a root for the usual exponents."""
    x = build.working(x)
    match y:
        case 1:
            return x
        case 2 | 3:
            square = build.apply(Multiply, x, x)
            return square if y == 2 else build.apply(Multiply, square, x)
        case 0.5 | -0.5:
            return build.apply(stablehlo.Sqrt if y == 0.5 else stablehlo.Rsqrt, x)
        case -1 | -2 if is_kind(Kind.FLOAT, x):
            return build.apply(Divide, 1, x if y == -1 else build.apply(Multiply, x, x))
    return build.apply(stablehlo.Power, x, build.working(y))


@translates("exp2")
def _power_of_two(build: AtenBuilder, x: Value) -> Value:
    return build.apply(stablehlo.Power, 2, build.working(x))


def _logarithm(base: int) -> Translation:
    return lambda build, x: build.apply(Divide, build.apply(stablehlo.Log, build.working(x)), math.log(base))


translates("log2")(_logarithm(2))
translates("log10")(_logarithm(10))


@translates("abs")
def _absolute(build: AtenBuilder, x: Value) -> Value:
    return build.apply(stablehlo.Abs, x) if is_kind(Kind.SIGNED | Kind.FLOAT | Kind.COMPLEX, x) else x


@translates("sign")
def _sign(build: AtenBuilder, x: Value) -> Value:
    """Unlike StableHLO's, it is 0 for NaN."""
    if x.type.element is ir.i1:
        return x
    above, below = (build.as_result(build.test(x, side, 0)) for side in (Direction.GT, Direction.LT))
    return build.apply(Subtract, above, below)


@translates("trunc")
def _truncate(build: AtenBuilder, x: Value) -> Value:
    if not is_kind(Kind.FLOAT, x):
        return x
    upwards, downwards = build.apply(stablehlo.Ceil, x), build.apply(stablehlo.Floor, x)
    return build.where(build.test(x, Direction.LT, 0), upwards, downwards)


@translates("bitwise_right_shift __rshift__")
def _shift_right(build: AtenBuilder, x: Operand, y: Operand) -> Value:
    x = build.working(x)
    kind = stablehlo.ShiftRightArithmetic if is_kind(Kind.SIGNED, x) else stablehlo.ShiftRightLogical
    return build.apply(kind, x, build.working(y))


@translates("nextafter")
def _next_after(build: AtenBuilder, x: Value, y: Value) -> Value:
    return build.apply(chlo.NextAfter, build.as_result(x), build.as_result(y))


@translates("polygamma")
def _polygamma(build: AtenBuilder, order: int, x: Value) -> Value:
    return build.apply(chlo.Polygamma, order, build.working(x))


@translates("hypot")
def _hypotenuse(build: AtenBuilder, x: Value, y: Value) -> Value:
    return build.apply(stablehlo.Abs, build.apply(stablehlo.Complex, build.working(x), build.working(y)))


# Tests and choices.


@translates("isnan")
def _is_nan(build: AtenBuilder, x: Value) -> Value:
    return build.test(x, Direction.NE, x)


@translates("isinf")
def _is_infinite(build: AtenBuilder, x: Value) -> Value:
    if is_kind(Kind.COMPLEX, x):
        parts = (build.apply(part, x) for part in (stablehlo.Real, stablehlo.Imag))
        return build.apply(stablehlo.Or, *(_is_infinite(build, part) for part in parts))
    return build.apply(chlo.IsInf, x) if is_kind(Kind.FLOAT, x) else build.full(build.shape(x), False, ir.i1)


@translates("signbit")
def _sign_bit(build: AtenBuilder, x: Value) -> Value:
    if is_kind(Kind.FLOAT, x):
        x = build(
            stablehlo.BitcastConvert(
                operand=x, result=x.type.with_element(ir.IntegerType(8 * x.type.element.bytes))
            )
        )
    return build.test(x, Direction.LT, 0)


@translates("copysign")
def _copy_sign(build: AtenBuilder, x: Value, y: Operand) -> Value:
    size = build.apply(stablehlo.Abs, build.working(x))
    return build.where(_sign_bit(build, build.working(y)), build.apply(stablehlo.Negate, size), size)


def _ignoring_nan(kind: type[Op]) -> Translation:
    def extreme(build: AtenBuilder, x: Value, y: Value) -> Value:
        x, y = build.as_result(x), build.as_result(y)
        return build.apply(kind, build.where(_is_nan(build, x), y, x), build.where(_is_nan(build, y), x, y))

    return extreme


translates("fmax")(_ignoring_nan(stablehlo.Maximum))
translates("fmin")(_ignoring_nan(stablehlo.Minimum))


@translates("where.self where.ScalarSelf where.ScalarOther where.Scalar")
def _where(build: AtenBuilder, condition: Value, x: Operand, y: Operand) -> Value:
    return build.where(build.tensor(condition, ir.i1), build.as_result(x), build.as_result(y))


@translates("masked_fill")
def _masked_fill(build: AtenBuilder, x: Value, mask: Value, value: Operand) -> Value:
    return _where(build, mask, value, x)


@translates("clamp clamp_min hardtanh")
def _clamp(build: AtenBuilder, x: Value, low: Operand | None, high: Operand | None = None) -> Value:
    x = build.as_result(x)
    x = x if low is None else build.apply(stablehlo.Maximum, x, low)
    return x if high is None else build.apply(stablehlo.Minimum, x, high)


@translates("clamp_max")
def _clamp_above(build: AtenBuilder, x: Value, high: Operand) -> Value:
    return _clamp(build, x, None, high)


@translates("gelu")
def _gelu(build: AtenBuilder, x: Value, approximate: Any = "none") -> Value:
    return activations.gelu(build, x, approximate=approximate == "tanh")

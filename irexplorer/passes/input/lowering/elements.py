"""What each element-wise op does to one element, in `arith` and `math`.

StableHLO reads an integer's sign from its type, and `arith` from the op. So the choice of op is made
here, from the types that the StableHLO op has.
"""

from __future__ import annotations

from functools import singledispatch
from typing import Any, NamedTuple

from irexplorer.dialects import arith, chlo, math, stablehlo
from irexplorer.dialects.arith import FloatPredicate, IntegerPredicate
from irexplorer.dialects.stablehlo import Direction, Kind
from irexplorer.ir import Builder, IntegerType, Op, Value, f32, i1, i64, index
from irexplorer.ir.types import is_complex


class ByKind(NamedTuple):
    """The op for each kind of element. One that is left out is the same as the one before it."""

    float: type[Op] | None
    signed: type[Op] | None = None
    unsigned: type[Op] | None = None
    boolean: type[Op] | None = None

    def __call__(self, build: Builder, element: Any, *operands: Value) -> Value:
        last = [Kind.FLOAT, Kind.SIGNED, Kind.UNSIGNED, Kind.BOOL].index(Kind.of(element))
        return build(next(kind for kind in self[last::-1] if kind)(*operands))


ADD = ByKind(arith.AddF, arith.AddI, boolean=arith.OrI)
MULTIPLY = ByKind(arith.MulF, arith.MulI, boolean=arith.AndI)
_MAXIMUM = ByKind(arith.MaximumF, arith.MaxSI, arith.MaxUI, arith.OrI)
_MINIMUM = ByKind(arith.MinimumF, arith.MinSI, arith.MinUI, arith.AndI)

_ONE_FOR_ONE: dict[type[Op], ByKind] = {
    stablehlo.Add: ADD,
    stablehlo.Subtract: ByKind(arith.SubF, arith.SubI),
    stablehlo.Multiply: MULTIPLY,
    stablehlo.Divide: ByKind(arith.DivF, arith.DivSI, arith.DivUI),
    stablehlo.Remainder: ByKind(arith.RemF, arith.RemSI, arith.RemUI),
    stablehlo.Maximum: _MAXIMUM,
    stablehlo.Minimum: _MINIMUM,
    stablehlo.Abs: ByKind(math.AbsF, math.AbsI),
    stablehlo.Select: ByKind(arith.Select),
    stablehlo.And: ByKind(None, arith.AndI),
    stablehlo.Or: ByKind(None, arith.OrI),
    stablehlo.Xor: ByKind(None, arith.XOrI),
    stablehlo.ShiftLeft: ByKind(None, arith.ShLI),
    stablehlo.ShiftRightLogical: ByKind(None, arith.ShRUI),
    stablehlo.ShiftRightArithmetic: ByKind(None, arith.ShRSI),
    stablehlo.Popcnt: ByKind(None, math.CtPop),
    stablehlo.CountLeadingZeros: ByKind(None, math.CtLz),
    stablehlo.Floor: ByKind(math.Floor),
    stablehlo.Ceil: ByKind(math.Ceil),
    stablehlo.RoundNearestAfz: ByKind(math.Round),
    stablehlo.RoundNearestEven: ByKind(math.RoundEven),
    stablehlo.Sqrt: ByKind(math.Sqrt),
    stablehlo.Rsqrt: ByKind(math.Rsqrt),
    stablehlo.Cbrt: ByKind(math.Cbrt),
    stablehlo.Exponential: ByKind(math.Exp),
    stablehlo.ExponentialMinusOne: ByKind(math.ExpM1),
    stablehlo.Log: ByKind(math.Log),
    stablehlo.LogPlusOne: ByKind(math.Log1p),
    stablehlo.Sine: ByKind(math.Sin),
    stablehlo.Cosine: ByKind(math.Cos),
    stablehlo.Tan: ByKind(math.Tan),
    stablehlo.Tanh: ByKind(math.Tanh),
    stablehlo.Atan2: ByKind(math.Atan2),
    chlo.Erf: ByKind(math.Erf),
    chlo.Erfc: ByKind(math.Erfc),
    chlo.Tan: ByKind(math.Tan),
    chlo.Asin: ByKind(math.Asin),
    chlo.Acos: ByKind(math.Acos),
    chlo.Atan: ByKind(math.Atan),
    chlo.Sinh: ByKind(math.Sinh),
    chlo.Cosh: ByKind(math.Cosh),
    chlo.Asinh: ByKind(math.Asinh),
    chlo.Acosh: ByKind(math.Acosh),
    chlo.Atanh: ByKind(math.Atanh),
}


def compute_element(build: Builder, op: Op, *operands: Value) -> Value:
    """One element of the result of an element-wise op, from one element of each operand."""
    if is_complex(op.operands[-1].type) or is_complex(op.result.type):
        from irexplorer.passes.complex_numbers.elements import compute_complex_element

        return compute_complex_element(build, op, *operands)
    return formula(op, build, op.operands[-1].type.element, *operands)


def convert(build: Builder, x: Value, source: Any, target: Any) -> Value:
    """A scalar as another element type."""
    kinds = Kind.of(source), Kind.of(target)
    unsigned = kinds[0] in Kind.UNSIGNED | Kind.BOOL
    if source is target:
        return x
    if Kind.COMPLEX in kinds:
        from irexplorer.passes.complex_numbers.elements import convert_complex

        return convert_complex(build, x, source, target)
    if target is i1:
        return compare(build, Direction.NE, source, x, arith.constant(build, 0, source))
    if index in (source, target):
        if Kind.FLOAT in kinds[0] | kinds[1]:
            return convert(build, convert(build, x, source, i64), i64, target)
        return build((arith.IndexCastUI if unsigned else arith.IndexCast)(x, target))
    match kinds:
        case Kind.FLOAT, Kind.FLOAT if source.width == target.width:
            return build(arith.TruncF(build(arith.ExtF(x, f32)), target))
        case Kind.FLOAT, Kind.FLOAT:
            return build((arith.ExtF if source.width < target.width else arith.TruncF)(x, target))
        case Kind.FLOAT, _:
            return build((arith.FPToUI if kinds[1] is Kind.UNSIGNED else arith.FPToSI)(x, target))
        case _, Kind.FLOAT:
            return build((arith.UIToFP if unsigned else arith.SIToFP)(x, target))
    if source.width < target.width:
        return build((arith.ExtUI if unsigned else arith.ExtSI)(x, target))
    return x if source.width == target.width else build(arith.TruncI(x, target))


def bitcast(build: Builder, x: Value, target: Any) -> Value:
    """The same bits as another type. Between integers there is nothing to do, as their signs will go."""
    same = x.type is target or Kind.FLOAT not in Kind.of(x.type) | Kind.of(target)
    return x if same else build(arith.Bitcast(x, target))


def compare(build: Builder, direction: Direction, element: Any, x: Value, y: Value) -> Value:
    relation, kind = direction.lower(), Kind.of(element)
    if kind is Kind.FLOAT:
        return build(arith.CmpF(FloatPredicate("une" if relation == "ne" else f"o{relation}"), x, y))
    sign = "" if relation in ("eq", "ne") else "s" if kind is Kind.SIGNED else "u"
    return build(arith.CmpI(IntegerPredicate(sign + relation), x, y))


def compare_totally(build: Builder, direction: Direction, element: Any, x: Value, y: Value) -> Value:
    """A float's bits grow with its size. Flip those of a negative one, and they order like integers."""
    if Kind.of(element) is not Kind.FLOAT:
        return compare(build, direction, element, x, y)
    integer = IntegerType(element.width)

    def key(value: Value) -> Value:
        bits = bitcast(build, value, integer)
        sign_everywhere = _with(build, arith.ShRSI, bits, element.width - 1)
        return build(arith.XOrI(bits, _with(build, arith.ShRUI, sign_everywhere, 1)))

    return compare(build, direction, integer, key(x), key(y))


def _with(build: Builder, kind: type[Op], x: Value, number: float) -> Value:
    """A binary op whose right operand is a number."""
    return build(kind(x, arith.constant(build, number, x.type)))


@singledispatch
def formula(op: Op, build: Builder, element: Any, *operands: Value) -> Value:
    """Builds one element of `op`, whose operands hold `element`. `formula.register` adds an op."""
    if type(op) not in _ONE_FOR_ONE:
        raise op.error(f"{op.name} cannot be compiled", cause="nothing says what it does to one element")
    return _ONE_FOR_ONE[type(op)](build, element, *operands)


@formula.register
def _compare(op: stablehlo.Compare, build: Builder, element: Any, x: Value, y: Value) -> Value:
    is_total = op.ordering is stablehlo.Ordering.TOTALORDER
    return (compare_totally if is_total else compare)(build, op.direction, element, x, y)


@formula.register
def _convert(op: stablehlo.Convert, build: Builder, element: Any, x: Value) -> Value:
    return convert(build, x, element, op.result.type.element)


@formula.register
def _bitcast(op: stablehlo.BitcastConvert, build: Builder, element: Any, x: Value) -> Value:
    return bitcast(build, x, op.result.type.element)


@formula.register
def _clamp(op: stablehlo.Clamp, build: Builder, element: Any, low: Value, x: Value, high: Value) -> Value:
    return _MINIMUM(build, element, _MAXIMUM(build, element, x, low), high)


@formula.register
def _real(op: stablehlo.Real | chlo.Conj, build: Builder, element: Any, x: Value) -> Value:
    return x


@formula.register
def _imag(op: stablehlo.Imag, build: Builder, element: Any, x: Value) -> Value:
    return arith.constant(build, 0, element)


@formula.register
def _not(op: stablehlo.Not, build: Builder, element: Any, x: Value) -> Value:
    return _with(build, arith.XOrI, x, -1)


@formula.register
def _negate(op: stablehlo.Negate, build: Builder, element: Any, x: Value) -> Value:
    is_float = Kind.of(element) is Kind.FLOAT
    return build(arith.NegF(x) if is_float else arith.SubI(arith.constant(build, 0, element), x))


@formula.register
def _square(op: chlo.Square, build: Builder, element: Any, x: Value) -> Value:
    return MULTIPLY(build, element, x, x)


@formula.register
def _sign(op: stablehlo.Sign, build: Builder, element: Any, x: Value) -> Value:
    if Kind.of(element) is Kind.SIGNED:
        return _with(build, arith.MaxSI, _with(build, arith.MinSI, x, 1), -1)
    is_nonzero_number = build(arith.CmpF(FloatPredicate.ONE, x, arith.constant(build, 0, element)))
    return build(
        arith.Select(is_nonzero_number, build(math.CopySign(arith.constant(build, 1, element), x)), x)
    )


@formula.register
def _is_finite(op: stablehlo.IsFinite, build: Builder, element: Any, x: Value) -> Value:
    infinity = arith.constant(build, float("inf"), element)
    return compare(build, Direction.LT, element, build(math.AbsF(x)), infinity)


@formula.register
def _logistic(op: stablehlo.Logistic, build: Builder, element: Any, x: Value) -> Value:
    # In f16, exp(12) overflows although the result would still be a number.
    wide = f32 if element.width < 32 else element
    decay = build(math.Exp(build(arith.NegF(convert(build, x, element, wide)))))
    quotient = build(arith.DivF(arith.constant(build, 1, wide), _with(build, arith.AddF, decay, 1)))
    return convert(build, quotient, wide, element)


@formula.register
def _power(op: stablehlo.Power, build: Builder, element: Any, x: Value, y: Value) -> Value:
    if Kind.of(element) is not Kind.UNSIGNED:
        return ByKind(math.PowF, math.IPowI)(build, element, x, y)
    # `ipowi` would take a large exponent for a negative one. Half of it is never that large.
    root = build(math.IPowI(x, _with(build, arith.ShRUI, y, 1)))
    rest = build(math.IPowI(x, _with(build, arith.AndI, y, 1)))
    return build(arith.MulI(build(arith.MulI(root, root)), rest))


@formula.register
def _reduce_precision(op: stablehlo.ReducePrecision, build: Builder, element: Any, x: Value) -> Value:
    own, rounded = op.own_format, x
    if (dropped := own.nmant - op.mantissa_bits.value) > 0:
        rounded = bitcast(
            build, _round_off(build, bitcast(build, x, IntegerType(element.width)), dropped), element
        )
    if op.exponent_bits.value < own.nexp:
        largest_exponent, size = 2 ** (op.exponent_bits.value - 1) - 1, build(math.AbsF(rounded))
        limits = ((Direction.GE, largest_exponent + 1, float("inf")), (Direction.LT, 1 - largest_exponent, 0))
        for direction, exponent, instead in limits:
            beyond = compare(build, direction, element, size, arith.constant(build, 2.0**exponent, element))
            signed = build(math.CopySign(arith.constant(build, instead, element), x))
            rounded = build(arith.Select(beyond, signed, rounded))
    return build(arith.Select(compare(build, Direction.NE, element, x, x), x, rounded))


def _round_off(build: Builder, bits: Value, dropped: int) -> Value:
    """Round to a multiple of `2 ** dropped`, halves to the even one. A carry moves on into the exponent."""
    is_odd = _with(build, arith.AndI, _with(build, arith.ShRUI, bits, dropped), 1)
    raised = build(arith.AddI(bits, _with(build, arith.AddI, is_odd, 2 ** (dropped - 1) - 1)))
    return _with(build, arith.AndI, raised, -(2**dropped))

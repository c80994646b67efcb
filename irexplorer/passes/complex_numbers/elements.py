"""What StableHLO's element-wise ops do to one complex element.

An op that the `complex` dialect has too stays one op, so that loop nests are short until they have fused.
"""

from typing import Any

from irexplorer.dialects import arith, chlo, stablehlo
from irexplorer.dialects import complex as complex_ops
from irexplorer.dialects.stablehlo import Direction
from irexplorer.ir import Builder, ComplexType, Op, Value
from irexplorer.passes.complex_numbers import functions, pairs
from irexplorer.passes.complex_numbers.parts import Formula, evaluate, parts_of
from irexplorer.passes.input.lowering.elements import convert

_ONE_FOR_ONE: dict[type[Op], type[Op]] = {
    stablehlo.Complex: complex_ops.Create,
    stablehlo.Real: complex_ops.Re,
    stablehlo.Imag: complex_ops.Im,
    stablehlo.Select: arith.Select,
    stablehlo.Add: complex_ops.Add,
    stablehlo.Subtract: complex_ops.Sub,
    stablehlo.Multiply: complex_ops.Mul,
    stablehlo.Divide: complex_ops.Div,
    stablehlo.Power: complex_ops.Pow,
    stablehlo.Atan2: complex_ops.Atan2,
    stablehlo.Negate: complex_ops.Neg,
    stablehlo.Abs: complex_ops.Abs,
    stablehlo.Sign: complex_ops.Sign,
    stablehlo.Sqrt: complex_ops.Sqrt,
    stablehlo.Rsqrt: complex_ops.Rsqrt,
    stablehlo.Exponential: complex_ops.Exp,
    stablehlo.ExponentialMinusOne: complex_ops.ExpM1,
    stablehlo.Log: complex_ops.Log,
    stablehlo.LogPlusOne: complex_ops.Log1p,
    stablehlo.Sine: complex_ops.Sin,
    stablehlo.Cosine: complex_ops.Cos,
    stablehlo.Tan: complex_ops.Tan,
    stablehlo.Tanh: complex_ops.Tanh,
    chlo.Tan: complex_ops.Tan,
    chlo.Conj: complex_ops.Conj,
}

_FORMULAS: dict[type[Op], Formula] = {
    stablehlo.Maximum: pairs.maximum,
    stablehlo.Minimum: pairs.minimum,
    stablehlo.Clamp: lambda low, z, high: pairs.minimum(pairs.maximum(z, low), high),
    stablehlo.Cbrt: functions.cbrt,
    stablehlo.Logistic: functions.logistic,
    chlo.Square: functions.square,
    chlo.Sinh: functions.sinh,
    chlo.Cosh: functions.cosh,
    chlo.Asin: functions.asin,
    chlo.Acos: functions.acos,
    chlo.Atan: functions.atan,
    chlo.Asinh: functions.asinh,
    chlo.Acosh: functions.acosh,
    chlo.Atanh: functions.atanh,
}


def compute_complex_element(build: Builder, op: Op, *operands: Value) -> Value:
    if isinstance(op, stablehlo.Compare):
        return _compare(build, op.direction, *operands)
    if isinstance(op, stablehlo.Convert | stablehlo.BitcastConvert):
        return convert(build, operands[0], op.operand.type.element, op.result.type.element)
    if type(op) in _ONE_FOR_ONE:
        return build(_ONE_FOR_ONE[type(op)](*operands))
    if type(op) not in _FORMULAS:
        raise op.error(f"{op.name} cannot be compiled", cause="nothing says what it does to a complex number")
    return evaluate(build, _FORMULAS[type(op)], *operands)


def _compare(build: Builder, direction: Direction, x: Value, y: Value) -> Value:
    if direction in (Direction.EQ, Direction.NE):
        return build((complex_ops.Equal if direction is Direction.EQ else complex_ops.NotEqual)(x, y))
    predicate = arith.FloatPredicate(f"o{direction.lower()}")
    return evaluate(build, lambda a, b: pairs.compare(predicate, a, b), x, y)


def convert_complex(build: Builder, x: Value, source: Any, target: Any) -> Value:
    """A scalar as another element type, where one or both types are complex."""
    if not isinstance(target, ComplexType):
        return convert(build, build(complex_ops.Re(x)), source.part, target)
    if isinstance(source, ComplexType):
        re, im = (convert(build, part, source.part, target.part) for part in parts_of(build, x))
    else:
        re, im = convert(build, x, source, target.part), arith.constant(build, 0, target.part)
    return build(complex_ops.Create(re, im))

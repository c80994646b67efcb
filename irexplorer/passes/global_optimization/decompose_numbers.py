"""Rules of `decompose` for the arithmetic that other arithmetic can spell out, so that no back end has to."""

import numpy as np

from irexplorer.analysis.loop_nests import combiner
from irexplorer.dialects import arith, linalg, math
from irexplorer.dialects.arith import FloatPredicate, IntegerPredicate
from irexplorer.ir import Builder, FloatType, ScalarType, Value, bf16, f16, f32, f64
from irexplorer.rewrite import Declined, Outcome, rule

_ON_TENSORS = Declined("it becomes a loop nest first")


@rule
def power_by_float(op: math.FPowI, build: Builder) -> Outcome:
    """The power of the base's size needs the exponent only roughly. Its sign needs the last bit exactly."""
    if not isinstance(op.result.type, FloatType):
        return _ON_TENSORS
    wide, one = f64 if op.result.type is f64 else f32, arith.constant(build, 1, op.exponent.type)
    base, exponent = (linalg.convert(build, each, wide) for each in op.operands)
    size = build(math.PowF(build(math.AbsF(base)), exponent))
    is_odd = build(arith.CmpI(IntegerPredicate.EQ, build(arith.AndI(op.exponent, one)), one))
    power = build(arith.Select(is_odd, build(math.CopySign(size, base)), size))
    return linalg.convert(build, power, op.result.type)


@rule
def clamp_by_extremes(op: math.ClampF, build: Builder) -> Outcome:
    """Clamping is a minimum, then a maximum."""
    return build(arith.MaximumF(build(arith.MinimumF(op.operand, op.high)), op.low))


@rule
def count_bits_below_lowest(op: math.CtTz, build: Builder) -> Outcome:
    """Subtracting 1 sets exactly the trailing zeros, among the bits that were clear."""
    if not isinstance(type_ := op.result.type, ScalarType):
        return _ON_TENSORS
    ones = arith.constant(build, -1, type_)
    less, inverse = build(arith.AddI(op.operand, ones)), build(arith.XOrI(op.operand, ones))
    return build(math.CtPop(build(arith.AndI(less, inverse))))


@rule
def classify_by_comparing(op: math.Classification, build: Builder) -> Outcome:
    """A float's class follows from how its size compares with infinity."""
    if not isinstance(type_ := op.operand.type, FloatType):
        return _ON_TENSORS
    size = build(math.AbsF(op.operand))

    def compare(predicate: FloatPredicate, number: float) -> Value:
        return build(arith.CmpF(predicate, size, arith.constant(build, number, type_)))

    if isinstance(op, math.IsNaN | math.IsInf):
        return compare(FloatPredicate.UNO if isinstance(op, math.IsNaN) else FloatPredicate.OEQ, np.inf)
    return compare(FloatPredicate.OLT, np.inf)


@rule
def sum_in_float32(op: linalg.Generic, build: Builder) -> Outcome:
    """Add up 16-bit floats in float32 and round once, or the result would hang on how the sum is regrouped.

    A sum of products keeps the type that its author chose: those are added in order, in registers.
    """
    if not op.reduction_loops or not op.results or op.results[0].type.element not in (f16, bf16):
        return Declined("it is no reduction of 16-bit floats")
    add, total = combiner(op), op.outputs[0]
    if not isinstance(add, arith.AddF) or len(op.inputs) != 1 or len(op.scalar_body.ops) != 2:
        return Declined("it is not a plain sum")
    if op.body.arguments[0] not in add.operands:
        return Declined("it does not add up its input")
    start = build(arith.ExtF(total, total.type.with_element(f32)))
    wide = linalg.generic(
        build, op.inputs, [start], op.maps, lambda b, x, sum_: b(arith.AddF(sum_, b(arith.ExtF(x, f32))))
    )
    return build(arith.TruncF(wide.result, total.type))


RULES = [power_by_float, clamp_by_extremes, count_bits_below_lowest, classify_by_comparing, sum_in_float32]

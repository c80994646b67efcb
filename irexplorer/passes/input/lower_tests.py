"""Spell out the ops that only tests use: expectations, and constants that hide their sizes.

    check.expect_eq(%x, %y)    ==>    %same = generic(%x, %y) { all elements are equal }
                                      cf.assert %same

So a test compiles like any other program, and a call of it fails at the first expectation that does not hold.
`irx check` takes the expectations out beforehand, since it compares on the host in order to say more.
"""

from irexplorer.dialects import arith, cf, check, flow, linalg, math, tensor, util
from irexplorer.dialects.arith import FloatPredicate, IntegerPredicate
from irexplorer.ir import (
    AffineMap,
    Builder,
    ComplexType,
    FloatType,
    IntegerType,
    Module,
    TensorType,
    Value,
    f32,
    f64,
    i1,
)
from irexplorer.rewrite import Outcome, apply_rules, module_pass, rule


@module_pass("irexplorer-input-lower-tests")
def lower_tests(module: Module) -> None:
    if any(isinstance(op, check.Expectation | flow.TensorDynamicConstant) for op in module.walk()):
        apply_rules(module, [expectation_to_assertion, hide_sizes_behind_barrier])


@rule
def hide_sizes_behind_barrier(op: flow.TensorDynamicConstant, build: Builder) -> Outcome:
    """A cast forgets the sizes, and a barrier keeps every pass from finding them again."""
    forgetful = tensor.cast(build, build(arith.ConstantOp(op.value)), op.result.type)
    return build(util.OptimizationBarrier([forgetful]))


@rule
def expectation_to_assertion(op: check.Expectation, build: Builder) -> Outcome:
    """Compare on the device, and stop the program if that finds a difference."""
    build.add(cf.Assert(holds(build, op), f"{op.name} does not hold"))
    return ()


def holds(build: Builder, op: check.Expectation) -> Value:
    """Build an `i1` that tells whether an expectation is met. Tensors of different sizes stop the program."""
    constants = [build(arith.ConstantOp(op.value))] if isinstance(op, check.WithConstant) else []
    operands = [*op.operands, *constants]
    if not isinstance(operands[0].type, TensorType):
        return _element_holds(build, op, *operands)

    def body(inside: Builder, *elements: Value) -> Value:
        return inside(arith.AndI(elements[-1], _element_holds(inside, op, *elements[:-1])))

    rank = operands[0].type.rank
    start = linalg.fill(build, arith.constant(build, True, i1), tensor.empty(build, [], i1))
    maps = [*[AffineMap.identity(rank)] * len(operands), AffineMap(rank, ())]
    return build(tensor.Extract(linalg.generic(build, operands, [start], maps, body).result))


def _element_holds(build: Builder, op: check.Expectation, actual: Value, *expected: Value) -> Value:
    type_ = actual.type
    if isinstance(op, check.Truth):
        predicate = IntegerPredicate.NE if op.wanted else IntegerPredicate.EQ
        return build(arith.CmpI(predicate, actual, arith.constant(build, 0, type_)))
    if isinstance(type_, ComplexType):
        raise op.error("this comparison cannot be compiled", remedy="compare the two parts separately")
    if not isinstance(type_, FloatType):
        return build(arith.CmpI(IntegerPredicate.EQ, actual, *expected))
    pair = actual, *expected
    if isinstance(op, check.Approximate):
        wide = [linalg.convert(build, each, f64 if type_ is f64 else f32) for each in pair]
        agree = _are_close(build, wide[0], wide[1], *op.tolerances)
    else:
        bits = [build(arith.Bitcast(each, IntegerType(type_.width))) for each in pair]
        agree = build(arith.CmpI(IntegerPredicate.EQ, *bits))
    are_nans = [build(arith.CmpF(FloatPredicate.UNO, each, each)) for each in pair]
    return build(arith.OrI(agree, build(arith.AndI(*are_nans))))


def _are_close(build: Builder, actual: Value, expected: Value, absolute: float, relative: float) -> Value:
    def number(value: float) -> Value:
        return arith.constant(build, value, actual.type)

    size, error = build(math.AbsF(expected)), build(math.AbsF(build(arith.SubF(actual, expected))))
    allowed = build(arith.AddF(number(absolute), build(arith.MulF(number(relative), size))))
    is_finite = build(arith.CmpF(FloatPredicate.OLT, size, number(float("inf"))))
    is_near = build(arith.AndI(is_finite, build(arith.CmpF(FloatPredicate.OLE, error, allowed))))
    return build(arith.OrI(is_near, build(arith.CmpF(FloatPredicate.OEQ, actual, expected))))

"""Do arithmetic on 16-bit floats in 32 bits, which is all that most processors have.

    %s = addf %a, %b : bf16    ==>    %s = truncf(addf(extf %a, extf %b))

Each result is rounded back at once, so the numbers are those of true 16-bit arithmetic. A bfloat16 is the top
half of a float32, so its conversions become integer ops, and the back end only ever has to move one.
"""

from irexplorer.dialects import arith, vector
from irexplorer.dialects.scalar_ops import ScalarOp
from irexplorer.ir import (
    Builder,
    Op,
    ScalarType,
    TensorType,
    Value,
    bf16,
    clone,
    element_type,
    f16,
    f32,
    i16,
    i32,
    like,
)
from irexplorer.rewrite import Declined, Outcome, apply_rules, module_pass, rule

_QUIET_NAN_BIT = 0x40


@module_pass("arith-emulate-unsupported-floats")
def emulate_narrow_floats(root: Op) -> None:
    apply_rules(root, [compute_in_float32, widen_bfloat16, round_to_bfloat16], erase_dead=False)


def _is_narrow(value: Value) -> bool:
    return element_type(value.type) in (f16, bf16) and not isinstance(value.type, TensorType)


def _cast(build: Builder, kind: type[Op], value: Value, element: ScalarType) -> Value:
    return build(kind(value, like(value.type, element)))


@rule
def compute_in_float32(op: ScalarOp | vector.MultiReduction, build: Builder) -> Outcome:
    """Widen the operands, compute in float32, and round the result back."""
    values = (*op.operands, op.result)
    if not any(map(_is_narrow, values)) or isinstance(op, arith.Bitcast | arith.Select):
        return Declined("it does no arithmetic on 16-bit floats")
    if isinstance(op, arith.Cast) and any(element_type(value.type) is f32 for value in values):
        return Declined("it converts to or from float32")
    wide = {value: _cast(build, arith.ExtF, value, f32) for value in op.operands if _is_narrow(value)}
    if not _is_narrow(op.result):
        return build.clone(op, wide)
    return _cast(
        build, arith.TruncF, build(clone(op, wide, [like(op.result.type, f32)])), element_type(op.result.type)
    )


@rule
def widen_bfloat16(op: arith.ExtF, build: Builder) -> Outcome:
    """A bfloat16 is a float32 with its low 16 bits left off, so put zeros there."""
    if element_type(op.operand.type) is not bf16 or not _is_narrow(op.operand):
        return Declined("its operand is not a bfloat16")
    bits = _cast(build, arith.ExtUI, _cast(build, arith.Bitcast, op.operand, i16), i32)
    return _cast(build, arith.Bitcast, build(arith.ShLI(bits, arith.constant(build, 16, bits.type))), f32)


@rule
def round_to_bfloat16(op: arith.TruncF, build: Builder) -> Outcome:
    """Add just under half of the last kept bit (exactly half if it is odd), and drop the low 16 bits."""
    if element_type(op.result.type) is not bf16 or not _is_narrow(op.result):
        return Declined("its result is not a bfloat16")
    bits = _cast(build, arith.Bitcast, op.operand, i32)

    def apply(kind: type[Op], value: Value, number: int) -> Value:
        return build(kind(value, arith.constant(build, number, bits.type)))

    top = apply(arith.ShRUI, bits, 16)
    half = apply(arith.AddI, apply(arith.AndI, top, 1), 0x7FFF)
    rounded = apply(arith.ShRUI, build(arith.AddI(bits, half)), 16)
    # Rounding could carry a NaN's bits over into an infinity.
    is_nan = build(arith.CmpF(arith.FloatPredicate.UNO, op.operand, op.operand))
    chosen = build(arith.Select(is_nan, apply(arith.OrI, top, _QUIET_NAN_BIT), rounded))
    return _cast(build, arith.Bitcast, _cast(build, arith.TruncI, chosen, i16), bf16)

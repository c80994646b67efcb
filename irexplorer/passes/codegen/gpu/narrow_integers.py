"""Do arithmetic on i8 and i16 in 32 bits, on a GPU that lacks them.

    %q = divsi %a, %b : i8    ==>    %q = trunci(divsi(extsi %a, extsi %b))

Why it is correct: each operand is widened as the op reads it, signed or unsigned, so it is the same number,
and dropping the high bits of the result wraps around just as the narrow op would.
Leaves alone: ops that only move or resize a value. The back end holds it in the low bits of a word.
"""

from irexplorer.dialects import arith, func, math, vector
from irexplorer.dialects.scalar_ops import ScalarOp
from irexplorer.ir import Builder, Op, Value, clone, element_type, i8, i16, i32, like
from irexplorer.passes.codegen.functions.terms import Term
from irexplorer.passes.codegen.gpu.shared_memory import target_of
from irexplorer.rewrite import Declined, Outcome, apply_rules, op_pass, rule

_MOVES = (arith.Select, arith.Bitcast, arith.ExtSI, arith.ExtUI, arith.TruncI)
_UNSIGNED = (
    *(arith.DivUI, arith.CeilDivUI, arith.RemUI, arith.ShRUI),
    *(arith.UIToFP, arith.IndexCastUI, math.CtPop, math.CtLz),
)
"""Comparisons, `maxui` and `minui` need not be here: copying the sign bit keeps the unsigned order too."""


@op_pass("arith-emulate-narrow-int", func.Func)
def emulate_narrow_integers(function: func.Func) -> None:
    gpu = target_of(function)
    if not (gpu.int8 and gpu.int16):
        apply_rules(function, [compute_in_32_bits])


@rule
def compute_in_32_bits(op: ScalarOp | vector.MultiReduction, build: Builder) -> Outcome:
    """Widen the operands, compute in i32, and keep the low bits of the result."""
    gpu = target_of(op)
    lacking = [type_ for type_, has in ((i8, gpu.int8), (i16, gpu.int16)) if not has]

    def is_lacking(value: Value) -> bool:
        return element_type(value.type) in lacking

    if isinstance(op, _MOVES) or not any(map(is_lacking, (*op.operands, op.result))):
        return Declined("it does no arithmetic on a type that this GPU lacks")
    extend = arith.ExtUI if isinstance(op, _UNSIGNED) else arith.ExtSI
    wide = {value: Term(value, build).cast(extend, i32).value for value in filter(is_lacking, op.operands)}
    if not is_lacking(op.result):
        return build.clone(op, wide)
    narrow = element_type(op.result.type)
    result = Term(build(clone(op, wide, [like(op.result.type, i32)])), build)
    return _as_for_width(op, result, narrow.width).cast(arith.TruncI, narrow).value


def _as_for_width(op: Op, result: Term, width: int) -> Term:
    """A few results depend on the width in more than their wrapping."""
    match op:
        case math.CtLz():
            return result - (32 - width)
        case arith.FPToSI():
            return result.clamp(-(1 << (width - 1)), (1 << (width - 1)) - 1)
        case arith.FPToUI():
            return result.apply(arith.MinUI, (1 << width) - 1)
    return result

"""Keep a driver's compiler from seeing that an operand is zero.

    %y = mulf %x, 0.0    ==>    %zero = select (workgroup count == 0), nan, 0.0
                                %y = mulf %x, %zero

`x * 0` is NaN for an infinite `x`, and `x + 0` turns -0 into +0. Some drivers, such as Mesa's lavapipe, fold
both away even in a shader that asks them to keep NaN and the sign of zero.
Why it is correct: a kernel only runs if it has a workgroup, but the driver compiles it without knowing that.
"""

import numpy as np

from irexplorer.dialects import arith, func, hal, math, scf
from irexplorer.ir import Builder, MemRefType, Value
from irexplorer.rewrite import Declined, Outcome, apply_rules, op_pass, rule

_LONGEST_FORMULA = 32


@op_pass("irexplorer-gpu-hide-zeros", func.Func)
def hide_zeros(function: func.Func) -> None:
    apply_rules(function, [hide_zero])


@rule
def hide_zero(op: arith.AddF | arith.SubF | arith.MulF | arith.DivF | math.Fma, build: Builder) -> Outcome:
    """Choose the zero at run time, so that the driver does the arithmetic instead of guessing its result."""
    if not any(map(_may_show_zero, op.operands)):
        return Declined("the driver can see no zero among the operands")
    count = build(hal.InterfaceWorkgroupCount(0))
    never = build(arith.CmpI(arith.IntegerPredicate.EQ, count, arith.constant(build, 0)))
    nan = arith.constant(build, np.nan, op.result.type)
    op.set_operands([build(arith.Select(never, nan, x)) if _may_show_zero(x) else x for x in op.operands])
    return op


def _may_show_zero(value: Value) -> bool:
    while isinstance(value.owner, arith.ExtF):
        value = value.owner.operands[0]
    return _is_foreseeable(value) if value.constant is None else bool(np.any(value.constant.array == 0))


def _is_foreseeable(value: Value) -> bool:
    """Whether it comes of constants and counters alone, as an iota does. A driver may unroll the loops."""
    seen, waiting = {value}, [value]
    while waiting:
        each = waiting.pop()
        op, holder = each.producer, each.block.parent
        if each.constant is not None or (op is None and isinstance(holder, scf.For) and each.index == 0):
            continue
        is_formula = op and op.operands and not op.regions and not isinstance(each.type, MemRefType)
        if op is None or not is_formula or len(seen) > _LONGEST_FORMULA:
            return False
        waiting += set(op.operands) - seen
        seen.update(op.operands)
    return True

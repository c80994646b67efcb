"""Keep a driver's compiler from seeing that an operand is zero.

    %y = mulf %x, 0.0    ==>    %zero = select (workgroup count == 0), nan, 0.0
                                %y = mulf %x, %zero

`x * 0` is NaN for an infinite `x`, and `x + 0` turns -0 into +0. Some drivers, such as Mesa's lavapipe, fold
both away even in a shader that asks them to keep NaN and the sign of zero.
Why it is correct: a kernel only runs if it has a workgroup, but the driver compiles it without knowing that.
"""

import numpy as np

from irexplorer.dialects import arith, func, hal, math
from irexplorer.ir import Builder, Value
from irexplorer.rewrite import Declined, Outcome, apply_rules, op_pass, rule


@op_pass("irexplorer-gpu-hide-zeros", func.Func)
def hide_zeros(function: func.Func) -> None:
    apply_rules(function, [hide_zero])


@rule
def hide_zero(op: arith.AddF | arith.SubF | arith.MulF | arith.DivF | math.Fma, build: Builder) -> Outcome:
    """Choose the zero at run time, so that the driver does the arithmetic instead of guessing its result."""
    if not any(map(_has_zero, op.operands)):
        return Declined("no operand is a constant zero")
    count = build(hal.InterfaceWorkgroupCount(0))
    never = build(arith.CmpI(arith.IntegerPredicate.EQ, count, arith.constant(build, 0)))
    nan = arith.constant(build, np.nan, op.result.type)
    op.set_operands([build(arith.Select(never, nan, x)) if _has_zero(x) else x for x in op.operands])
    return op


def _has_zero(value: Value) -> bool:
    return value.constant is not None and bool(np.any(value.constant.array == 0))

"""Spell out the rarer math functions of f32 as arithmetic, so that they too run on whole vectors.

    %y = math.log1p %x    ==>    %u = 1 + %x
                                 %y = log(%u) + (%x - (%u - 1)) / %u

The C library takes one number at a time. The formulas are those of a GPU: they are longer than the library's
code, as they never branch, but each instruction serves a whole vector.
Why it is correct: NaN, infinities and -0 give what C gives, and otherwise the error is a few units in the
last place (docs/numbers.md). Scalars are expanded too, so a result does not depend on its place in a tile.
Leaves alone: f64, where the series are twice as long and the vectors half as wide.
"""

import functools
from math import inf

from irexplorer.dialects import func, math
from irexplorer.dialects.scalar_ops import splat_value
from irexplorer.ir import Builder, Op, element_type, f32
from irexplorer.passes.codegen.functions.approximate_math import expand_log
from irexplorer.passes.codegen.functions.rules import TRANSCENDENTAL, multiply_out_power
from irexplorer.passes.codegen.functions.terms import Term, where
from irexplorer.rewrite import Declined, Outcome, Rule, apply_rules, op_pass, rule


@op_pass("irexplorer-cpu-expand-math", func.Func)
def expand_cpu_math(function: func.Func) -> None:
    if any(isinstance(op, each.matches) for op in function.walk() if op.dialect == "math" for each in _RULES):
        apply_rules(function, [multiply_out_power, power_by_root, *_RULES, expand_log])


@rule
def power_by_root(op: math.PowF, build: Builder) -> Outcome:
    """A CPU has instructions for a square root and a quotient, and they round correctly."""
    exponent, x = splat_value(op.rhs), Term(op.lhs, build)
    if exponent not in (0.5, -0.5, -1):
        return Declined("the exponent is not known to be 1/2, -1/2 or -1")
    # Unlike a square root, a power of -0 or of minus infinity is positive.
    base = x if exponent == -1 else where(x.equals(-inf), inf, abs(x.apply(math.Sqrt)))
    return (base if exponent == 0.5 else 1.0 / base).value


def _only_for_f32(expansion: Rule) -> Rule:
    @functools.wraps(expansion.function)
    def expand(op: Op, build: Builder) -> Outcome:
        if (element := element_type(op.result.type)) is not f32:
            return Declined("for {}, the C library is about as quick, and more accurate", element)
        return expansion(op, build)

    return rule(expand)


_RULES = [_only_for_f32(each) for each in TRANSCENDENTAL]

"""Spell out the math functions for which a GPU has no accurate instruction.

    %y = math.log1p %x    ==>    %u = 1 + %x
                                 %y = log(%u) + (%x - (%u - 1)) / %u

A shader has no C library to call. Vulkan has instructions such as `Sin` and `Pow`, but its sine may be off by
1/2048, and only between -pi and pi, and its power of a negative number is undefined.
Why it is correct: NaN, infinities and -0 give what C gives, and otherwise the error is a few units in the
last place (docs/numbers.md), even if the GPU rounds the product in `math.fma` and divides inexactly.
Runs after: 16-bit floats are widened, since the formulas are for f32 and f64.
"""

from irexplorer.dialects import arith, func, math
from irexplorer.ir import Builder, element_type, f64
from irexplorer.passes.codegen.functions import algebraic
from irexplorer.passes.codegen.functions.approximate_math import expand_log
from irexplorer.passes.codegen.functions.rules import TRANSCENDENTAL, expand, multiply_out_power
from irexplorer.passes.codegen.functions.terms import terms
from irexplorer.rewrite import Declined, Outcome, apply_rules, op_pass, rule


@op_pass("irexplorer-gpu-expand-math", func.Func)
def expand_math(function: func.Func) -> None:
    exact = [expand_integer_power, expand_round, round_f64_by_floor, expand_remainder]
    apply_rules(function, [multiply_out_power, *TRANSCENDENTAL, expand_log, *exact])


@rule
def expand_integer_power(op: math.IPowI, build: Builder) -> Outcome:
    """Square the base again and again, and multiply together the squares that the exponent's bits select."""
    return algebraic.integer_power(*terms(op, build)).value


@rule
def expand_round(op: math.Round, build: Builder) -> Outcome:
    """A GPU may round a half either way, so cut off the fraction, and step outwards if it was large."""
    return expand(op, build)


@rule
def round_f64_by_floor(op: math.Trunc | math.RoundEven, build: Builder) -> Outcome:
    """Drivers often emulate these for f64, and some get them wrong. Rounding down is dependable."""
    if element_type(op.result.type) is not f64:
        return Declined("every GPU has an instruction for it")
    return expand(op, build)


@rule
def expand_remainder(op: arith.RemF, build: Builder) -> Outcome:
    """`x - y * trunc(x / y)` is far off when the quotient is large, so do long division in integers."""
    return expand(op, build)

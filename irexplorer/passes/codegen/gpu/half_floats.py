"""Convert between f16 and f32 with integer ops.

    %y = extf %x : f16 to f32    ==>    %y = bitcast(sign | (exponent + 112) << 23 | fraction << 13)

Vulkan lets a GPU's own conversion round towards zero and flush subnormals, which for f16 begin at 0.00006.
These ops give the CPU's bits on every GPU, including one that has no f16 at all.
Runs after: `arith-emulate-unsupported-floats`, which leaves no other arithmetic on f16.
"""

from irexplorer.dialects import arith, func, math
from irexplorer.ir import Builder, element_type, f16, f32, i16, i32
from irexplorer.passes.codegen.functions.terms import Term, where
from irexplorer.rewrite import Declined, Outcome, apply_rules, op_pass, rule

_EXTRA_BITS = 23 - 10
_EXTRA_BIAS = (127 - 15) << 23
_SIGN, _INFINITY, _NAN, _SMALLEST_NORMAL = 0x8000, 0x7C00, 0x7E00, 0x0400
_SUBNORMAL_STEP = 2.0**-24


@op_pass("irexplorer-gpu-convert-half-floats", func.Func)
def convert_half_floats(function: func.Func) -> None:
    apply_rules(function, [widen_float16, round_to_float16])


@rule
def widen_float16(op: arith.ExtF, build: Builder) -> Outcome:
    """Move the fields to their places in an f32. A subnormal is its bits times 2^-24."""
    if (element_type(op.operand.type), element_type(op.result.type)) != (f16, f32):
        return Declined("it does not turn f16 into f32")
    bits = Term(op.operand, build).bits().cast(arith.ExtUI, i32)
    size = bits & (_SIGN - 1)
    normal = (size << _EXTRA_BITS) + where(size >= _INFINITY, 2 * _EXTRA_BIAS, size.constant(_EXTRA_BIAS))
    widened = where(size < _SMALLEST_NORMAL, (size.to_float() * _SUBNORMAL_STEP).bits(), normal)
    return (widened | ((bits & _SIGN) << 16)).from_bits().value


@rule
def round_to_float16(op: arith.TruncF, build: Builder) -> Outcome:
    """Add just under half of the last kept bit (exactly half if it is odd), and drop the low 13 bits."""
    if (element_type(op.operand.type), element_type(op.result.type)) != (f32, f16):
        return Declined("it does not turn f32 into f16")
    x = Term(op.operand, build)
    size = abs(x)
    bits = size.bits() - _EXTRA_BIAS
    half = ((bits >> _EXTRA_BITS) & 1) + ((1 << (_EXTRA_BITS - 1)) - 1)
    normal = ((bits + half) >> _EXTRA_BITS).at_most(_INFINITY)
    subnormal = (size * (1 / _SUBNORMAL_STEP)).apply(math.RoundEven).to_integer()
    rounded = where(x.is_nan(), _NAN, where(size < _SMALLEST_NORMAL * _SUBNORMAL_STEP, subnormal, normal))
    return (rounded | ((x.bits() >> 16) & _SIGN)).cast(arith.TruncI, i16).from_bits().value

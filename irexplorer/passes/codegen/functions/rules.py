"""The rules that put a formula in the place of a function. Each target takes those that it gains from."""

from collections.abc import Callable, Mapping
from typing import Final

from irexplorer.dialects import arith, math
from irexplorer.dialects.scalar_ops import splat_value
from irexplorer.ir import Builder, Op, element_type, f32, f64
from irexplorer.passes.codegen.functions import (
    algebraic,
    error_function,
    exponentials,
    logarithms,
    trigonometry,
)
from irexplorer.passes.codegen.functions.terms import Term, terms
from irexplorer.rewrite import Declined, Outcome, rule

_FORMULAS: Final[Mapping[type[Op], Callable[..., Term]]] = {
    math.Exp2: exponentials.exp2,
    math.ExpM1: exponentials.expm1,
    math.Sinh: exponentials.sinh,
    math.Cosh: exponentials.cosh,
    math.Log2: logarithms.log2,
    math.Log10: logarithms.log10,
    math.Log1p: logarithms.log1p,
    math.PowF: logarithms.power,
    math.Asinh: logarithms.asinh,
    math.Acosh: logarithms.acosh,
    math.Atanh: logarithms.atanh,
    math.Sin: trigonometry.sine,
    math.Cos: trigonometry.cosine,
    math.Tan: trigonometry.tangent,
    math.Asin: trigonometry.asin,
    math.Acos: trigonometry.acos,
    math.Atan: trigonometry.atan,
    math.Atan2: trigonometry.atan2,
    math.Erf: error_function.erf,
    math.Erfc: error_function.erfc,
    math.Rsqrt: algebraic.rsqrt,
    math.Cbrt: algebraic.cbrt,
    math.Round: algebraic.round_half_away,
    math.Trunc: algebraic.truncate,
    math.RoundEven: algebraic.round_half_even,
    arith.RemF: algebraic.remainder,
}


def expand(op: Op, build: Builder) -> Outcome:
    element = element_type(op.result.type)
    if element not in (f32, f64):
        return Declined("there is no formula for {}", element)
    return _FORMULAS[type(op)](*terms(op, build)).value


@rule
def multiply_out_power(op: math.PowF, build: Builder) -> Outcome:
    """A square or a cube is a product, which spares a logarithm and an exponential."""
    exponent = splat_value(op.rhs)
    if exponent not in (2, 3):
        return Declined("the exponent is not known to be 2 or 3")
    x = Term(op.lhs, build)
    return (x * x if exponent == 2 else x * x * x).value


@rule
def expand_power(op: math.PowF, build: Builder) -> Outcome:
    """`x^y` is `e^(y * log(x))`. That magnifies the logarithm's error, so it is carried in two floats."""
    return expand(op, build)


@rule
def expand_exponential(op: math.Exp2 | math.ExpM1 | math.Sinh | math.Cosh, build: Builder) -> Outcome:
    """Write the exponential as `2^n * (1 + small)`, with a series for `small`, and build on those parts."""
    return expand(op, build)


@rule
def expand_logarithm(op: math.Log2 | math.Log10, build: Builder) -> Outcome:
    """Scale a natural logarithm that has digits to spare, so that a power of the base comes out whole."""
    return expand(op, build)


@rule
def expand_through_logarithm(
    op: math.Log1p | math.Asinh | math.Acosh | math.Atanh, build: Builder
) -> Outcome:
    """This is a logarithm, arranged so that nothing cancels near 0 and nothing overflows far from it."""
    return expand(op, build)


@rule
def expand_trigonometry(op: math.Sin | math.Cos | math.Tan, build: Builder) -> Outcome:
    """Take out the quarter turns, in integers and with the digits of `2 / pi`. A series does the rest."""
    return expand(op, build)


@rule
def expand_through_atan2(op: math.Asin | math.Acos | math.Atan, build: Builder) -> Outcome:
    """This is an angle of a right triangle, which `atan2` finds from the two short sides."""
    return expand(op, build)


@rule
def expand_atan2(op: math.Atan2, build: Builder) -> Outcome:
    """The angle is a number of eighths of a turn, give or take a polynomial in a small slope."""
    return expand(op, build)


@rule
def expand_error_function(op: math.Erf | math.Erfc, build: Builder) -> Outcome:
    """Near 0, `erf` is its series. Further out, `erfc` is `e^(-x^2)` times a slowly changing factor."""
    return expand(op, build)


@rule
def expand_root(op: math.Rsqrt | math.Cbrt, build: Builder) -> Outcome:
    """A square root is an instruction. A cube root takes a few steps of Newton's method."""
    return expand(op, build)


TRANSCENDENTAL: Final = (
    expand_power,
    expand_exponential,
    expand_logarithm,
    expand_through_logarithm,
    expand_trigonometry,
    expand_through_atan2,
    expand_atan2,
    expand_error_function,
    expand_root,
)

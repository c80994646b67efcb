"""`erf` and `erfc`. Near 0 the first is computed, and elsewhere the second, which is then the smaller."""

from math import factorial, pi, sqrt

from irexplorer.passes.codegen.functions.exponentials import gaussian
from irexplorer.passes.codegen.functions.floats import by_width, series
from irexplorer.passes.codegen.functions.terms import Term, where

# `(x + 1/2) * e^(x^2) * erfc(x)` in `(x - 3) / (x + 3)`, lowest power first. `tools/fit_approximations.py`
# makes them.
_TAIL_F32 = (
    0.626504, -0.06781053, -0.023781085, 0.06482138, -0.059638035, 0.034167875, -0.0118754245, 0.0012020761,
    0.0009072297, -0.00027645298,
)  # fmt: skip
_TAIL_F64 = (
    0.6265040291348648, -0.0678105530622906, -0.023781147176725363, 0.06482257935138093, -0.05963683170765468,
    0.034154013671976, -0.011885257459301763, 0.0012646959080886322, 0.0009443451786770282,
    -0.0003899161348685954, -5.257988401533016e-05, 6.254965801102712e-05, 2.474606451361278e-06,
    -1.0050164423570034e-05, -3.6509749448683634e-07, 1.735747846532518e-06, 1.7649936796317208e-07,
    -3.072229926570522e-07, -6.737020833363041e-08, 4.9305283978234325e-08, 1.727878161713866e-08,
    -5.299450417183959e-09, -2.217596550658445e-09,
)  # fmt: skip

_NEAR_ZERO = 0.5


def erf(x: Term) -> Term:
    return where(abs(x) < _NEAR_ZERO, _erf_near_zero(x), (1.0 - _tail(abs(x))).with_sign_of(x))


def erfc(x: Term) -> Term:
    tail = _tail(abs(x))
    return where(abs(x) < _NEAR_ZERO, 1.0 - _erf_near_zero(x), where(x < 0.0, 2.0 - tail, tail))


def _erf_near_zero(x: Term) -> Term:
    return x * series(x * x, lambda n: 2 / sqrt(pi) * (-1) ** n / (factorial(n) * (2 * n + 1)), (7, 13))


def _tail(size: Term) -> Term:
    """`erfc` falls like `e^(-x^2) / x`. What is left of it is nearly constant, and easy to fit."""
    x = size.at_most(by_width(size, 10.5, 27.5))  # where the result has become 0
    rest = ((x - 3.0) / (x + 3.0)).polynomial(by_width(x, _TAIL_F32, _TAIL_F64))
    return gaussian(x, rest / (x + 0.5))

"""Python's arithmetic on the size of a dynamic axis, as `x.shape[0]` gives it.

Whatever gives another size stays an expression, which a reshape or a slice can use. For anything else, such
as a true division or a comparison that cannot be decided now, the size is a traced Python integer.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np

from irexplorer.errors import Error
from irexplorer.frontends.numpy.operators import Operators
from irexplorer.frontends.sizes import Size, at_most


class SizeArithmetic(Operators):
    known: Size
    tracer: Any

    def __neg__(self) -> Any:
        return self.tracer.number(-self.known)

    def __pow__(self, exponent: Any) -> Any:
        if type(exponent) is int and exponent >= 0:
            return math.prod([self] * exponent)
        return super().__pow__(float(exponent) if type(exponent) is int else exponent)

    def __bool__(self) -> Any:
        return bool(self.known)

    def __repr__(self) -> str:
        return str(self.known)

    def __index__(self) -> NoReturn:
        raise Error(
            f"Python needs a number here, but the size {self.known} is known only at run time",
            cause="one compiled program serves every size of a dynamic axis",
            remedy="write x.shape[0] for len(x), np.arange(n, like=x) for range(n), and "
            "np.zeros_like(x, shape=...) for np.zeros(...); or do not declare this axis dynamic",
        )

    __int__ = __float__ = __complex__ = __index__


def _size_of(x: object) -> Size | None:
    if isinstance(x, SizeArithmetic):
        return x.known
    return int(x) if isinstance(x, int | np.signedinteger) else None


def _symbolic(name: str, compute: Callable[[Any, Any], Any]) -> None:
    """`compute` gives a size, a truth, or `None` if the answer must be traced."""

    def method(self: SizeArithmetic, other: object) -> Any:
        size = _size_of(other)
        answer = None if size is None else compute(*self.tracer.simplified([self.known, size]))
        return getattr(Operators, name)(self, other) if answer is None else self.tracer.number(answer)

    setattr(SizeArithmetic, name, method)


def _is_at_most(a: Size, b: Size) -> bool | None:
    return True if at_most(a, b) else False if at_most(b + 1, a) else None


def _is_equal(a: Size, b: Size) -> bool | None:
    return True if a == b else False if at_most(a + 1, b) or at_most(b + 1, a) else None


def _swapped(compute: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    return lambda a, b: compute(b, a)


for _name in ("add", "sub", "mul", "floordiv", "mod"):
    _symbolic(f"__{_name}__", getattr(operator, _name))
    _symbolic(f"__i{_name}__", getattr(operator, _name))
    _symbolic(f"__r{_name}__", _swapped(getattr(operator, _name)))
_symbolic("__le__", _is_at_most)
_symbolic("__ge__", _swapped(_is_at_most))
_symbolic("__lt__", lambda a, b: _is_at_most(a + 1, b))
_symbolic("__gt__", lambda a, b: _is_at_most(b + 1, a))
_symbolic("__eq__", _is_equal)
_symbolic("__ne__", lambda a, b: None if (is_equal := _is_equal(a, b)) is None else not is_equal)

"""Python's operators on a traced array, which may also stand for a NumPy scalar or a Python number.

Each calls its ufunc, as on any array. But `total += 1` makes a new scalar and leaves the old one alone, and
arithmetic on Python numbers gives another Python number, which is still weak.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

_ARITHMETIC = ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "neg", "pos", "abs")
_ON_BITS = ("lshift", "rshift", "invert")
_LOGIC = ("and", "or", "xor", "eq", "ne", "lt", "le", "gt", "ge")


class Operators(NDArrayOperatorsMixin):
    weak = False
    """Whether it stands for a Python number."""

    def __pow__(self, exponent: Any) -> Any:
        # NumPy's arrays take this short cut too, and for booleans it gives another dtype.
        array: Any = self
        is_square = type(exponent) is int and exponent == 2 and not array.is_scalar
        return np.square(array) if is_square else super().__pow__(exponent)


def is_python_number(x: object) -> bool:
    return type(x) in (int, float, complex)


def is_weak(x: object) -> bool:
    """Whether `x` takes on the dtype of the array that it meets, as Python's numbers do in NumPy 2."""
    return x.weak if isinstance(x, Operators) else is_python_number(x) or type(x) is bool


def _keeping_weakness(operator: Callable[..., Any], counts_truths: bool) -> Callable[..., Any]:
    def apply(first: Any, *rest: Any) -> Any:
        if not all(map(is_weak, (first, *rest))):
            return operator(first, *rest)
        if counts_truths and first.dtype == bool:  # In Python, True + True is 2.
            first = first.astype(int)
        result = operator(first, *rest)
        result.weak = True
        return result

    return apply


def _sparing_scalars(in_place: Callable[..., Any], anew: Callable[..., Any]) -> Callable[..., Any]:
    return lambda x, y: (anew if x.is_scalar else in_place)(x, y)


def _adapt(name: str) -> None:
    for method in (f"__{name}__", f"__r{name}__"):
        if operator := getattr(Operators, method, None):
            setattr(Operators, method, _keeping_weakness(operator, counts_truths=name not in _LOGIC))
    if in_place := getattr(Operators, f"__i{name}__", None):
        setattr(Operators, f"__i{name}__", _sparing_scalars(in_place, getattr(Operators, f"__{name}__")))


for _name in (*_ARITHMETIC, *_ON_BITS, *_LOGIC):
    _adapt(_name)

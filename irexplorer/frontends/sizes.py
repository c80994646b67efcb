"""The size of an axis, which is a number or an expression such as `batch * ((length + 1) // 2)`.

An expression is a polynomial. Its unknowns are symbols, and the quotients, minima and maxima that do not
simplify. It is kept in one normal form, so `==` says that two sizes are equal whatever the symbols stand for.
A result that depends on no symbol is a plain `int`, so code written for numbers serves both.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import SupportsIndex, TypeAlias

from irexplorer.analysis.polynomials import Monomial, Polynomial
from irexplorer.errors import Error

Size: TypeAlias = "int | Symbolic"
Shape: TypeAlias = "tuple[Size, ...]"

LONGEST_AXIS = 2**31 - 1
"""StableHLO holds a size in an `i32`."""

# A proof takes each quotient, minimum and maximum apart, which may double the work.
_DEEPEST_PROOF = 6


@dataclass(frozen=True, order=True)
class Factor:
    """A symbol, or an `operation` on two sizes that no polynomial can spell."""

    operation: str
    text: str
    least: int = field(compare=False)
    most: int = field(compare=False)
    operands: tuple[Size, ...] = field(default=(), compare=False)


@dataclass(frozen=True, repr=False)
class Symbolic:
    """A size that is known only at run time. A comparison that cannot be decided now raises an `Error`."""

    polynomial: Polynomial

    def __add__(self, other: Size) -> Size:
        return _arithmetic(Polynomial.__add__, self, other)

    def __sub__(self, other: Size) -> Size:
        return _arithmetic(Polynomial.__sub__, self, other)

    def __rsub__(self, other: Size) -> Size:
        return _arithmetic(Polynomial.__sub__, other, self)

    def __mul__(self, other: Size) -> Size:
        return _arithmetic(Polynomial.__mul__, self, other)

    __radd__, __rmul__ = __add__, __mul__

    def __neg__(self) -> Size:
        return self * -1

    def __floordiv__(self, other: Size) -> Size:
        return _quotient(self, other) if _is_size(other) else NotImplemented

    def __rfloordiv__(self, other: Size) -> Size:
        return _quotient(other, self) if _is_size(other) else NotImplemented

    def __mod__(self, other: Size) -> Size:
        return self - self // other * other

    def __rmod__(self, other: Size) -> Size:
        return other - other // self * self

    def __le__(self, other: Size) -> bool:
        return _decide(at_most(self, other), at_most(other + 1, self), f"{self} <= {other}")

    def __lt__(self, other: Size) -> bool:
        return _decide(at_most(self + 1, other), at_most(other, self), f"{self} < {other}")

    def __ge__(self, other: Size) -> bool:
        return not self < other

    def __gt__(self, other: Size) -> bool:
        return not self <= other

    def __bool__(self) -> bool:
        return _decide(at_most(1, self) or at_most(self, -1), False, f"{self} != 0")

    def __index__(self) -> int:
        raise Error(
            f"a fixed size is needed here, but {self} is known only at run time",
            remedy="do not declare this axis dynamic",
        )

    def __repr__(self) -> str:
        terms = sorted(self.polynomial.terms, key=lambda term: (term[1] < 0, not term[0], term[0]))
        if len(terms) == 1 and terms[0][1] == 1 and len(terms[0][0]) == 1:
            return str(terms[0][0][0].text)
        return " + ".join(_spell_term(*term) for term in terms).replace("+ -", "- ")


def symbol(name: str, least: int = 0, most: int | None = None) -> Size:
    """Symbols of the same name are the same size."""
    return size_of_factor(Factor("", name, least, LONGEST_AXIS if most is None else most))


def is_static(shape: Sequence[Size]) -> bool:
    return Symbolic not in map(type, shape)


def minimum(a: Size, b: Size) -> Size:
    return a if at_most(a, b) else b if at_most(b, a) else _extreme(min, a, b)


def maximum(a: Size, b: Size) -> Size:
    return b if at_most(a, b) else a if at_most(b, a) else _extreme(max, a, b)


def ceil_divide(a: Size, b: Size) -> Size:
    """For a positive `b`."""
    return (a + b - 1) // b


def at_most(a: Size, b: Size) -> bool:
    """Whether `a <= b` can be proved."""
    return _is_never_negative(b - a, _DEEPEST_PROOF)


def bounds(size: Size) -> tuple[int, int]:
    """A least and a greatest value, between which the size lies."""
    least = most = 0
    for monomial, coefficient in polynomial_of(size).terms:
        ends = [coefficient]
        for factor in monomial:
            ends = [end * bound for end in (min(ends), max(ends)) for bound in (factor.least, factor.most)]
        least, most = least + min(ends), most + max(ends)
    return least, most


def factors_in(size: Size) -> Iterator[Factor]:
    """At any depth."""
    for factor in sorted(set(polynomial_of(size).unknowns)):
        yield factor
        for operand in factor.operands:
            yield from factors_in(operand)


def substitute(size: Size, values: Mapping[Factor, Size]) -> Size:
    """The size with some factors replaced, and simplified again."""
    if not isinstance(size, Symbolic) or not any(factor in values for factor in factors_in(size)):
        return size

    def replaced(factor: Factor) -> Size:
        if factor in values:
            return substitute(values[factor], values)
        operands = tuple(substitute(each, values) for each in factor.operands)
        if operands == factor.operands:
            return size_of_factor(factor)
        return substitute(_OPERATIONS[factor.operation](*operands), values)

    return sum(math.prod(map(replaced, monomial), start=times) for monomial, times in size.polynomial.terms)


def polynomial_of(size: Size) -> Polynomial:
    return size.polynomial if isinstance(size, Symbolic) else Polynomial.constant(int(size))


def size_of(polynomial: Polynomial) -> Size:
    number = polynomial.as_number
    return Symbolic(polynomial) if number is None else number


def size_of_factor(factor: Factor) -> Size:
    return factor.least if factor.least == factor.most else Symbolic(Polynomial.unknown(factor))


def _is_size(anything: object) -> bool:
    """An array has `__index__` too, but does its own arithmetic, element by element."""
    return isinstance(anything, SupportsIndex) and not hasattr(anything, "__len__")


def _arithmetic(operation: Callable[[Polynomial, Polynomial], Polynomial], a: Size, b: Size) -> Size:
    if not (_is_size(a) and _is_size(b)):
        return NotImplemented  # type: ignore[no-any-return]
    return size_of(operation(polynomial_of(a), polynomial_of(b)))


def _decide(is_true: bool, is_false: bool, question: str) -> bool:
    if not (is_true or is_false):
        raise Error(
            f"whether {question} is known only at run time",
            cause="one compiled program serves every size of a dynamic axis",
            remedy="do not declare this axis dynamic",
        )
    return is_true


def _extreme(choose: Callable[..., int], a: Size, b: Size) -> Size:
    a, b = sorted((a, b), key=str, reverse=True)
    least, most = map(choose, bounds(a), bounds(b))
    return size_of_factor(Factor(choose.__name__, f"{choose.__name__}({a}, {b})", least, most, (a, b)))


def _quotient(a: Size, b: Size) -> Size:
    """Rounded down, as in Python."""
    if b == 0:
        raise Error(f"the size {a} is divided by 0")
    if (exact := polynomial_of(a).divided_by(polynomial_of(b))) is not None:
        return size_of(exact)
    if isinstance(b, Symbolic):
        largest = max(map(abs, bounds(a)))
        return _opaque_quotient(a, b, 0 if at_most(0, a) and at_most(0, b) else -largest, largest)
    if b < 0:
        return _quotient(-a, -b)
    terms = polynomial_of(a).terms
    whole = size_of(Polynomial.of((monomial, times // b) for monomial, times in terms))
    return whole + _proper_quotient(Polynomial.of((monomial, times % b) for monomial, times in terms), int(b))


def _proper_quotient(a: Polynomial, divisor: int) -> Size:
    """Each coefficient is less than the divisor."""
    if not a.unknowns:
        return 0
    shared = math.gcd(divisor, *(times for monomial, times in a.terms if monomial))
    a, divisor = Polynomial.of((monomial, times // shared) for monomial, times in a.terms), divisor // shared
    for factor in sorted(a.unknowns):
        # (x // 2 + y) // 3 is (x + 2 * y) // 6, so a chain of strided windows stays one quotient.
        if factor.operation == "//" and is_static(factor.operands[1:]) and ((factor,), 1) in a.terms:
            (x, inner), rest = factor.operands, size_of(a - Polynomial.unknown(factor))
            return _quotient(x + inner * rest, inner * divisor)
    least, most = bounds(size_of(a))
    return _opaque_quotient(size_of(a), divisor, least // divisor, most // divisor)


def _opaque_quotient(a: Size, b: Size, least: int, most: int) -> Size:
    text = " // ".join(f"({each})" if " " in str(each) else str(each) for each in (a, b))
    return size_of_factor(Factor("//", text, least, most, (a, b)))


_OPERATIONS: dict[str, Callable[[Size, Size], Size]] = {"//": _quotient, "min": minimum, "max": maximum}


def _is_never_negative(size: Size, depth: int) -> bool:
    if not isinstance(size, Symbolic):
        return size >= 0
    least, most = bounds(size)
    if least >= 0 or most < 0 or not depth:
        return least >= 0
    # The outermost factor goes first, since its operands may cancel against the rest.
    terms = [(each[0], times) for each, times in size.polynomial.terms if len(each) == 1 and each[0].operands]
    if not terms:
        return False
    factor, times = max(terms, key=lambda term: (len(term[0].text), term[0]))
    rest, (a, b) = size - times * size_of_factor(factor), factor.operands
    if factor.operation == "//":  # b * (a // b) lies between a - b + 1 and a.
        nearest = a - b + 1 if times > 0 else a
        return isinstance(b, int) and _is_never_negative(b * rest + times * nearest + b - 1, depth - 1)
    either_suffices = (factor.operation == "max") == (times > 0)
    return (any if either_suffices else all)(_is_never_negative(rest + times * x, depth - 1) for x in (a, b))


def _spell_term(monomial: Monomial, times: int) -> str:
    texts = [f"({each.text})" if each.operation == "//" else each.text for each in monomial]
    if texts and abs(times) == 1:
        return "-" * (times < 0) + " * ".join(texts)
    return " * ".join([str(times), *texts])

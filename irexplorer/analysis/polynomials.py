"""Polynomials with whole coefficients, such as `2 * batch * length + 1`, in unknowns that are numbered."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

Monomial = tuple[int, ...]
"""A product of unknowns, in ascending order. The empty one is 1."""


@dataclass(frozen=True)
class Polynomial:
    """Two that are equal for all values of their unknowns compare equal."""

    terms: frozenset[tuple[Monomial, int]]

    @staticmethod
    def of(terms: Iterable[tuple[Monomial, int]]) -> Polynomial:
        sums = Counter[Monomial]()
        for monomial, coefficient in terms:
            sums[monomial] += coefficient
        return Polynomial(frozenset(term for term in sums.items() if term[1]))

    @staticmethod
    def constant(number: int) -> Polynomial:
        return Polynomial.of([((), number)])

    @staticmethod
    def unknown(number: int) -> Polynomial:
        return Polynomial.of([((number,), 1)])

    @property
    def unknowns(self) -> list[int]:
        """Each as often as it occurs."""
        return [unknown for monomial, _ in self.terms for unknown in monomial]

    @property
    def as_number(self) -> int | None:
        return None if self.unknowns else sum(coefficient for _, coefficient in self.terms)

    def __add__(self, other: Polynomial) -> Polynomial:
        return Polynomial.of([*self.terms, *other.terms])

    def __sub__(self, other: Polynomial) -> Polynomial:
        return self + other * Polynomial.constant(-1)

    def __mul__(self, other: Polynomial) -> Polynomial:
        return Polynomial.of(
            (tuple(sorted(left + right)), a * b) for left, a in self.terms for right, b in other.terms
        )

    def with_value(self, unknown: int, value: Polynomial) -> Polynomial:
        """This polynomial, with another in the place of one unknown."""
        terms: list[tuple[Monomial, int]] = []
        for monomial, coefficient in self.terms:
            term = Polynomial.of([(tuple(each for each in monomial if each != unknown), coefficient)])
            for _ in range(monomial.count(unknown)):
                term *= value
            terms += term.terms
        return Polynomial.of(terms)

    def solved_for(self, unknown: int) -> Polynomial | None:
        """The value of an unknown that makes this polynomial 0, if that is a polynomial too."""
        rest = dict(self.terms)
        factor = rest.pop((unknown,), 0)
        if not factor or self.unknowns.count(unknown) > 1 or any(each % factor for each in rest.values()):
            return None
        return Polynomial.of((monomial, -coefficient // factor) for monomial, coefficient in rest.items())

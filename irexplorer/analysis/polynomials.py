"""Polynomials with whole coefficients, such as `2 * batch * length + 1`."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

Unknown = Any
"""Anything that can be hashed and sorted, such as a number."""

Monomial = tuple[Unknown, ...]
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
    def unknown(name: Unknown) -> Polynomial:
        return Polynomial.of([((name,), 1)])

    @property
    def unknowns(self) -> list[Unknown]:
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

    def divided_by(self, divisor: Polynomial) -> Polynomial | None:
        """The quotient, if long division leaves no remainder. The divisor is not 0."""
        quotient, rest, (by_monomial, by) = Polynomial.constant(0), self, divisor._leading_term
        while rest.terms:
            monomial, coefficient = rest._leading_term
            if coefficient % by or not Counter(by_monomial) <= Counter(monomial):
                return None
            left = sorted((Counter(monomial) - Counter(by_monomial)).elements())
            step = Polynomial.of([(tuple(left), coefficient // by)])
            quotient, rest = quotient + step, rest - step * divisor
        return quotient

    @property
    def _leading_term(self) -> tuple[Monomial, int]:
        return max(self.terms, key=lambda term: (len(term[0]), term[0]))

    def with_value(self, unknown: Unknown, value: Polynomial) -> Polynomial:
        """This polynomial, with another in the place of one unknown."""
        terms: list[tuple[Monomial, int]] = []
        for monomial, coefficient in self.terms:
            term = Polynomial.of([(tuple(each for each in monomial if each != unknown), coefficient)])
            for _ in range(monomial.count(unknown)):
                term *= value
            terms += term.terms
        return Polynomial.of(terms)

    def solved_for(self, unknown: Unknown) -> Polynomial | None:
        """The value of an unknown that makes this polynomial 0, if that is a polynomial too."""
        rest = dict(self.terms)
        factor = rest.pop((unknown,), 0)
        if not factor or self.unknowns.count(unknown) > 1 or any(each % factor for each in rest.values()):
            return None
        return Polynomial.of((monomial, -coefficient // factor) for monomial, coefficient in rest.items())

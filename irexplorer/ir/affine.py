"""Affine expressions and maps: how a loop nest's indices pick an element of each operand.

An expression is kept as a sum of multiples of atoms plus a constant, so two expressions that
differ only by algebra compare equal, and "how far does this move when `d1` steps?" is a lookup.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cache, cached_property, lru_cache
from typing import Any, Literal, NamedTuple

from irexplorer.ir.attributes import Attribute, Show
from irexplorer.ir.records import record

Operator = Literal["floordiv", "ceildiv", "mod", "*"]
Range = tuple[int, int]
"""The least and the greatest value, both included."""
UNBOUNDED: Range = (-(2**63), 2**63)


class Variable(NamedTuple):
    """A dimension (`d0`) or a symbol (`s0`)."""

    kind: Literal["d", "s"]
    position: int

    def __str__(self) -> str:
        return f"{self.kind}{self.position}"


class Compound(NamedTuple):
    """A quotient, remainder or product that does not reduce to a sum."""

    operator: Operator
    lhs: AffineExpr
    rhs: AffineExpr

    def __str__(self) -> str:
        return f"{self.lhs.as_factor()} {self.operator} {self.rhs.as_factor()}"


Atom = Variable | Compound


@record
class AffineExpr:
    """`coefficient * atom + ... + constant`. Build one with `dim`, `symbol` and arithmetic."""

    terms: tuple[tuple[Atom, int], ...] = ()
    constant: int = 0

    @staticmethod
    def of(value: AffineExpr | int) -> AffineExpr:
        return value if isinstance(value, AffineExpr) else AffineExpr((), value)

    @cached_property
    def as_dim(self) -> int | None:
        """`n` if this is exactly `dn`."""
        match self.terms, self.constant:
            case ((Variable("d", position), 1),), 0:
                return position
        return None

    @cached_property
    def variables(self) -> frozenset[Variable]:
        found: set[Variable] = set()
        for atom, _ in self.terms:
            found |= {atom} if isinstance(atom, Variable) else atom.lhs.variables | atom.rhs.variables
        return frozenset(found)

    @cached_property
    def length(self) -> int:
        """About how many variables and numbers it has, written out."""
        return 1 + sum(
            1 if isinstance(atom, Variable) else atom.lhs.length + atom.rhs.length for atom, _ in self.terms
        )

    @cached_property
    def fits_in_words(self) -> bool:
        """Whether all its numbers are 64-bit integers."""
        return not abs(self.constant) >> 63 and all(
            not abs(coefficient) >> 63
            and (isinstance(atom, Variable) or (atom.lhs.fits_in_words and atom.rhs.fits_in_words))
            for atom, coefficient in self.terms
        )

    @cached_property
    def depth(self) -> int:
        """How deeply its quotients, remainders and products nest."""
        compounds = [atom for atom, _ in self.terms if isinstance(atom, Compound)]
        return max((1 + max(each.lhs.depth, each.rhs.depth) for each in compounds), default=0)

    @cached_property
    def dims(self) -> frozenset[int]:
        """The positions of the dimensions that this depends on."""
        return frozenset(variable.position for variable in self.variables if variable.kind == "d")

    @cached_property
    def strides(self) -> dict[int, int] | None:
        """The coefficient of each dimension, if this is a sum of positive multiples of dimensions."""
        strides = {}
        for atom, coefficient in self.terms:
            if not isinstance(atom, Variable) or atom.kind != "d" or coefficient < 0:
                return None
            strides[atom.position] = coefficient
        return strides

    def evaluate(self, dims: Sequence[Any], symbols: Sequence[Any] = ()) -> Any:
        """The value for the given integers, arrays of integers, or other expressions."""
        total: Any = self.constant
        for atom, coefficient in self.terms:
            if isinstance(atom, Variable):
                value = (dims if atom.kind == "d" else symbols)[atom.position]
            else:
                lhs, rhs = atom.lhs.evaluate(dims, symbols), atom.rhs.evaluate(dims, symbols)
                value = apply_operator(atom.operator, lhs, rhs)
            total = (value if coefficient == 1 else value * coefficient) + total
        return total

    def bounds(self, dims: Sequence[Range], symbols: Sequence[Range] = ()) -> Range:
        """Limits that the value stays within while each variable stays within its own."""
        low = high = self.constant
        for atom, coefficient in self.terms:
            if isinstance(atom, Variable):
                ends = (dims if atom.kind == "d" else symbols)[atom.position]
            else:
                ends = _compound_bounds(
                    atom.operator, atom.lhs.bounds(dims, symbols), atom.rhs.bounds(dims, symbols)
                )
            least, greatest = sorted(end * coefficient for end in ends)
            low, high = low + least, high + greatest
        return low, high

    def substitute(
        self, dims: Sequence[AffineExpr | int], symbols: Sequence[AffineExpr | int] = ()
    ) -> AffineExpr:
        if self.as_dim is not None:
            return AffineExpr.of(dims[self.as_dim])
        return AffineExpr.of(self.evaluate(dims, symbols))

    def __add__(self, other: AffineExpr | int) -> AffineExpr:
        if not isinstance(other, AffineExpr):
            return AffineExpr(self.terms, self.constant + other) if other else self
        if not (self.terms and other.terms):
            return AffineExpr(self.terms or other.terms, self.constant + other.constant)
        merged = dict(self.terms)
        for atom, coefficient in other.terms:
            merged[atom] = merged.get(atom, 0) + coefficient
        terms = sorted((term for term in merged.items() if term[1]), key=_term_order)
        return AffineExpr(tuple(terms), self.constant + other.constant)

    def __mul__(self, other: AffineExpr | int) -> AffineExpr:
        other = AffineExpr.of(other)
        if other.terms:
            return _atom(Compound("*", self, other)) if self.terms else other * self.constant
        factor = other.constant
        terms = tuple((atom, coefficient * factor) for atom, coefficient in self.terms) if factor else ()
        return AffineExpr(terms, self.constant * factor)

    def __neg__(self) -> AffineExpr:
        return self * -1

    def __sub__(self, other: AffineExpr | int) -> AffineExpr:
        return self + -other

    def __rsub__(self, other: int) -> AffineExpr:
        return -self + other

    def __floordiv__(self, other: AffineExpr | int) -> AffineExpr:
        return self._divide("floordiv", AffineExpr.of(other))

    def __mod__(self, other: AffineExpr | int) -> AffineExpr:
        return self._divide("mod", AffineExpr.of(other))

    def ceildiv(self, other: AffineExpr | int) -> AffineExpr:
        return self._divide("ceildiv", AffineExpr.of(other))

    __radd__ = __add__
    __rmul__ = __mul__

    def _divide(self, operator: Operator, divisor: AffineExpr) -> AffineExpr:
        by = divisor.constant
        if divisor.terms or by <= 0:
            return _atom(Compound(operator, self, divisor))
        # Multiples of the divisor pass through the division whole.
        whole = AffineExpr(tuple((atom, c // by) for atom, c in self.terms if c % by == 0))
        rest = AffineExpr(tuple((atom, c) for atom, c in self.terms if c % by), self.constant)
        if rest.terms:
            part = _atom(Compound(operator, rest, divisor))
        else:
            part = AffineExpr.of(apply_operator(operator, rest.constant, by))
        return part if operator == "mod" else whole + part

    def as_factor(self) -> str:
        """The text, in parentheses unless it is a lone variable or number."""
        text = str(self)
        return text if text.isalnum() else f"({text})"

    def __str__(self) -> str:
        pieces = []
        for atom, coefficient in self.terms:
            text = str(atom) if coefficient == 1 or isinstance(atom, Variable) else f"({atom})"
            pieces.append(
                (coefficient < 0, text if abs(coefficient) == 1 else f"{text} * {abs(coefficient)}")
            )
        if self.constant or not pieces:
            pieces.append((self.constant < 0, str(abs(self.constant))))
        joined = "".join((" - " if negative else " + ") + text for negative, text in pieces)
        return ("-" if pieces[0][0] else "") + joined[3:]


def apply_operator(operator: Operator, lhs: Any, rhs: Any) -> Any:
    """`lhs operator rhs`, for integers, arrays of integers or expressions."""
    if isinstance(rhs, AffineExpr):
        lhs = AffineExpr.of(lhs)
    match operator:
        case "*":
            return lhs * rhs
        case "floordiv":
            return lhs // rhs
        case "mod":
            return lhs % rhs
        case "ceildiv":
            return lhs.ceildiv(rhs) if isinstance(lhs, AffineExpr) else -(-lhs // rhs)


def _compound_bounds(operator: Operator, lhs: Range, rhs: Range) -> Range:
    if operator != "*" and rhs[0] <= 0:
        return UNBOUNDED
    if operator == "mod":
        return lhs if lhs[0] >= 0 and lhs[1] < rhs[0] else (0, rhs[1] - 1)
    corners = [apply_operator(operator, x, y) for x in lhs for y in rhs]
    return min(corners), max(corners)


def _atom(atom: Atom) -> AffineExpr:
    return AffineExpr(((atom, 1),))


def _term_order(term: tuple[Atom, int]) -> tuple[str, int]:
    return term[0] if isinstance(term[0], Variable) else (f"~{term[0]}", 0)


@cache
def dim(position: int) -> AffineExpr:
    return _atom(Variable("d", position))


@cache
def symbol(position: int) -> AffineExpr:
    return _atom(Variable("s", position))


@record
class AffineMap(Attribute):
    """A function from dimensions (and symbols) to a tuple of indices, such as `(d0, d1) -> (d1, d0)`."""

    dim_count: int
    results: tuple[AffineExpr, ...]
    symbol_count: int = 0

    @staticmethod
    def of(dim_count: int, results: Iterable[AffineExpr | int]) -> AffineMap:
        return AffineMap(dim_count, tuple(map(AffineExpr.of, results)))

    @staticmethod
    def selecting(dim_count: int, positions: Iterable[int]) -> AffineMap:
        """The map that picks these dimensions, in this order."""
        return _selection(dim_count, tuple(positions))

    @staticmethod
    def identity(rank: int) -> AffineMap:
        return AffineMap.selecting(rank, range(rank))

    @cached_property
    def selected(self) -> tuple[int, ...] | None:
        """The dimensions picked, if each result is a different plain dimension."""
        positions = tuple(result.as_dim for result in self.results if result.as_dim is not None)
        return positions if len(set(positions)) == len(self.results) else None

    @cached_property
    def dims(self) -> frozenset[int]:
        """The positions of the dimensions that any result depends on."""
        return frozenset().union(*(result.dims for result in self.results))

    @property
    def is_permutation(self) -> bool:
        return self.selected is not None and len(self.results) == self.dim_count

    @property
    def is_identity(self) -> bool:
        return self.selected == tuple(range(self.dim_count))

    def inverse(self) -> AffineMap:
        """The map that undoes this permutation."""
        assert self.selected is not None
        return AffineMap.selecting(self.dim_count, map(self.selected.index, range(self.dim_count)))

    def compose(self, inner: AffineMap) -> AffineMap:
        """The map that applies `inner` first and this one to its results."""
        if self.selected is not None and inner.selected is not None:
            return _selection(inner.dim_count, tuple(map(inner.selected.__getitem__, self.selected)))
        return AffineMap(inner.dim_count, tuple(result.substitute(inner.results) for result in self.results))

    def evaluate(self, dims: Sequence[Any], symbols: Sequence[Any] = ()) -> list[Any]:
        return [result.evaluate(dims, symbols) for result in self.results]

    def format(self, show: Show) -> str:
        return self._text

    def __hash__(self) -> int:
        return self._hash

    @cached_property
    def _hash(self) -> int:
        return hash((self.dim_count, self.results))

    @cached_property
    def _text(self) -> str:
        dims = ", ".join(f"d{position}" for position in range(self.dim_count))
        symbols = ", ".join(f"s{position}" for position in range(self.symbol_count))
        results = ", ".join(map(str, self.results))
        return f"affine_map<({dims}){f'[{symbols}]' if symbols else ''} -> ({results})>"


@lru_cache(maxsize=4096)
def _selection(dim_count: int, positions: tuple[int, ...]) -> AffineMap:
    """Most maps are one of a few selections. Shared, each works out its properties only once."""
    return AffineMap(dim_count, tuple(map(dim, positions)))

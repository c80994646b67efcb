"""The pieces from which formulas are put together: numbers, calls, subscripts and operators."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from enum import IntEnum, auto
from typing import Any, Final, NamedTuple

import numpy as np

from irexplorer.ir import DenseElements, SymbolRef, TypedAttr
from irexplorer.views.text.highlight import Token, shorten

WIDTH: Final = 44
"""How many characters a formula should keep within."""
LONGEST_NAME: Final = 32
_LONGEST_LITERAL: Final = 4


class Precedence(IntEnum):
    """How tightly a formula's outermost operator binds."""

    LOOSE = auto()
    """Comparisons and bitwise operators, whose order few people remember. They always get brackets."""
    SUM = auto()
    PRODUCT = auto()
    ATOM = auto()


class Formula(NamedTuple):
    tokens: tuple[Token, ...]
    precedence: Precedence = Precedence.ATOM

    @property
    def width(self) -> int:
        return sum(len(token.text) for token in self.tokens)

    @property
    def is_abridged(self) -> bool:
        """Whether a part was left out for want of room."""
        return ELLIPSIS.tokens[0] in self.tokens


def word(text: str, style: str = "") -> Formula:
    return Formula((Token(text, style),))


ELLIPSIS: Final = word("…", "irx-comment")


def joined(*parts: Formula | str, precedence: Precedence = Precedence.ATOM) -> Formula:
    tokens: tuple[Token, ...] = ()
    for part in parts:
        tokens += (Token(part),) if isinstance(part, str) else part.tokens
    return Formula(tokens, precedence)


def listed(items: Iterable[Formula], room: int = WIDTH) -> Formula:
    """The items with commas between them, as far as there is room. The first two are always given."""
    so_far = joined()
    for count, item in enumerate(items):
        if count >= 2 and so_far.width + item.width > room:
            return joined(so_far, ", ", ELLIPSIS)
        so_far = joined(so_far, ", ", item) if count else item
    return so_far


def call(name: Formula | str, arguments: Iterable[Formula]) -> Formula:
    head = joined(name)
    return joined(head, "(", listed(arguments, WIDTH - head.width), ")")


def subscript(base: Formula, indices: Sequence[Formula]) -> Formula:
    return joined(base, "[", listed(indices, WIDTH - base.width) if indices else "()", "]")


def infix(sign: str, precedence: Precedence, left: Formula, right: Formula) -> Formula:
    # Float arithmetic is not associative, so `a + (b + c)` keeps its brackets.
    left = bracketed(left, max(precedence, Precedence.SUM))
    return joined(left, f" {sign} ", bracketed(right, precedence + 1), precedence=precedence)


def bracketed(formula: Formula, loosest: int) -> Formula:
    return formula if formula.precedence >= loosest else joined("(", formula, ")")


def symbol(reference: SymbolRef, limit: int = LONGEST_NAME) -> Formula:
    """The last part of a reference, which is the one that tells symbols apart."""
    return word(shorten(str(SymbolRef.to(reference.path[-1])), limit), "irx-symbol")


def number(scalar: Any) -> Formula:
    value = np.asarray(scalar).item()
    text = str(value) if isinstance(value, int) else f"{value:.4g}"
    return word(f"({text})" if isinstance(value, complex) else text, "irx-literal")


def literal(constant: TypedAttr) -> Formula:
    """A constant's one value, its few values, or a sign that it has many."""
    if not isinstance(constant, DenseElements):
        return number(constant.array)
    if constant.splat is not None:
        return number(constant.splat)
    is_short = constant.type.rank == 1 and constant.type.size <= _LONGEST_LITERAL
    return joined("[", listed(map(number, constant.array)) if is_short else "…", "]")


def byte_count(count: int) -> str:
    """Exact, and short where it can be: `384 KiB` for 393,216."""
    for prefix, size in ("G", 1 << 30), ("M", 1 << 20), ("K", 1 << 10):
        if count and count % size == 0:
            return f"{count // size} {prefix}iB"
    return f"{count:,} B"

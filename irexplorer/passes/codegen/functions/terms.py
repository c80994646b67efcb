"""Write arithmetic on IR values as Python arithmetic: `x * x + 1` builds a `mulf`, a constant and an `addf`.

A term is a scalar or a vector, and a number beside it becomes a constant of its type. On integers, `<` and
its kin compare as signed, and `>>` brings in zeros. On floats, a comparison with NaN is false.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from irexplorer.dialects import arith, math, scf
from irexplorer.dialects.arith import FloatPredicate, IntegerPredicate
from irexplorer.dialects.interfaces import Index
from irexplorer.ir import Builder, FloatType, IntegerType, Op, ScalarType, Value, element_type, like


@dataclass(frozen=True, eq=False)
class Term:
    """A value, with the place where the ops on it go."""

    value: Value
    build: Builder

    @property
    def element(self) -> ScalarType:
        element: ScalarType = element_type(self.value.type)
        return element

    @property
    def width(self) -> int:
        width: int = element_type(self.value.type).width
        return width

    @property
    def is_float(self) -> bool:
        return isinstance(self.element, FloatType)

    def constant(self, number: float, element: ScalarType | None = None) -> Term:
        """A constant of this term's shape."""
        type_ = like(self.value.type, element or self.element)
        return Term(arith.constant(self.build, number, type_), self.build)

    def lift(self, other: Term | float) -> Term:
        return other if isinstance(other, Term) else self.constant(other)

    def apply(self, kind: type[Op], *others: Term | float) -> Term:
        """The op whose first operand is this term."""
        return Term(self.build(kind(self.value, *(self.lift(each).value for each in others))), self.build)

    def cast(self, kind: type[Op], element: ScalarType) -> Term:
        return Term(self.build(kind(self.value, like(self.value.type, element))), self.build)

    def bits(self) -> Term:
        return self.cast(arith.Bitcast, IntegerType(self.width))

    def from_bits(self) -> Term:
        return self.cast(arith.Bitcast, FloatType(f"f{self.width}"))

    def to_float(self) -> Term:
        return self.cast(arith.SIToFP, FloatType(f"f{self.width}"))

    def to_integer(self) -> Term:
        return self.cast(arith.FPToSI, IntegerType(self.width))

    def compare(self, predicate: str, other: Term | float) -> Term:
        operands = self.value, self.lift(other).value
        if self.is_float:
            return Term(self.build(arith.CmpF(FloatPredicate(predicate), *operands)), self.build)
        return Term(self.build(arith.CmpI(IntegerPredicate(predicate), *operands)), self.build)

    def equals(self, other: Term | float) -> Term:
        return self.compare("oeq" if self.is_float else "eq", other)

    def is_nan(self) -> Term:
        return self.compare("uno", self)

    def clamp(self, low: float, high: float) -> Term:
        return self.at_least(low).at_most(high)

    def at_most(self, limit: Term | float) -> Term:
        """NaN passes through. On x86 the select is one instruction, where `minimumf` would be several."""
        return where(self > limit, limit, self) if self.is_float else self.apply(arith.MinSI, limit)

    def at_least(self, limit: Term | float) -> Term:
        return where(self < limit, limit, self) if self.is_float else self.apply(arith.MaxSI, limit)

    def with_sign_of(self, other: Term) -> Term:
        return self.apply(math.CopySign, other)

    def fma(self, factor: Term | float, addend: Term | float) -> Term:
        return self.apply(math.Fma, factor, addend)

    def polynomial(self, coefficients: Sequence[float]) -> Term:
        """By Horner's rule. The lowest power comes first."""
        total = self.fma(coefficients[-1], coefficients[-2])
        for coefficient in reversed(coefficients[:-2]):
            total = total.fma(self, coefficient)
        return total

    def __add__(self, other: Term | float) -> Term:
        return self.apply(arith.AddF if self.is_float else arith.AddI, other)

    def __sub__(self, other: Term | float) -> Term:
        return self.apply(arith.SubF if self.is_float else arith.SubI, other)

    def __rsub__(self, other: float) -> Term:
        return self.constant(other) - self

    def __mul__(self, other: Term | float) -> Term:
        return self.apply(arith.MulF if self.is_float else arith.MulI, other)

    def __truediv__(self, other: Term | float) -> Term:
        return self.apply(arith.DivF, other)

    def __rtruediv__(self, other: float) -> Term:
        return self.constant(other) / self

    def __neg__(self) -> Term:
        return self.apply(arith.NegF) if self.is_float else 0 - self

    def __abs__(self) -> Term:
        return self.apply(math.AbsF if self.is_float else math.AbsI)

    def __and__(self, other: Term | int) -> Term:
        return self.apply(arith.AndI, other)

    def __or__(self, other: Term | int) -> Term:
        return self.apply(arith.OrI, other)

    def __xor__(self, other: Term | int) -> Term:
        return self.apply(arith.XOrI, other)

    def __invert__(self) -> Term:
        return self ^ -1

    def __lshift__(self, other: Term | int) -> Term:
        return self.apply(arith.ShLI, other)

    def __rshift__(self, other: Term | int) -> Term:
        return self.apply(arith.ShRUI, other)

    def __lt__(self, other: Term | float) -> Term:
        return self.compare("olt" if self.is_float else "slt", other)

    def __le__(self, other: Term | float) -> Term:
        return self.compare("ole" if self.is_float else "sle", other)

    def __gt__(self, other: Term | float) -> Term:
        return self.compare("ogt" if self.is_float else "sgt", other)

    def __ge__(self, other: Term | float) -> Term:
        return self.compare("oge" if self.is_float else "sge", other)

    def __bool__(self) -> bool:
        raise TypeError("a term has no value until run time: choose with `where`")


def terms(op: Op, build: Builder) -> list[Term]:
    """An op's operands."""
    return [Term(operand, build) for operand in op.operands]


def where(condition: Term, then: Term | float, otherwise: Term | float) -> Term:
    """At least one of the choices must be a term, to give the type."""
    example = then if isinstance(then, Term) else otherwise
    assert isinstance(example, Term)
    return condition.apply(arith.Select, example.lift(then), example.lift(otherwise))


def repeat(trips: Index, state: Sequence[Term], step: Callable[..., Sequence[Term]]) -> list[Term]:
    """A loop of `state = step(*state)`. In `step`, a term from outside must not be an op's first operand."""

    def body(inside: Builder, _: Value, *carried: Value) -> list[Value]:
        return [term.value for term in step(*(Term(value, inside) for value in carried))]

    build = state[0].build
    loop = scf.for_loop(build, 0, trips, 1, [term.value for term in state], body)
    return [Term(result, build) for result in loop.results]


def carry_of(total: Term, addend: Term) -> Term:
    """1 where the unsigned sum that gave `total` wrapped around, and otherwise 0."""
    return total.compare("ult", addend).cast(arith.ExtUI, total.element)


def high_product(x: Term, y: Term) -> Term:
    """The upper word of an unsigned product, by long multiplication of half words."""
    half = x.width // 2
    mask = (1 << half) - 1
    x_low, x_high, y_low, y_high = x & mask, x >> half, y & mask, y >> half
    first = x_high * y_low + ((x_low * y_low) >> half)
    second = x_low * y_high + (first & mask)
    return x_high * y_high + (first >> half) + (second >> half)

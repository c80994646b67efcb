"""`affine`: index arithmetic as affine maps, a form that passes can reason about."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from irexplorer.dialects.arith import as_value, constant_int
from irexplorer.dialects.interfaces import Index
from irexplorer.ir import (
    AffineExpr,
    AffineMap,
    Attr,
    Builder,
    Dialect,
    IndexType,
    Op,
    Operands,
    Parser,
    Printer,
    Pure,
    Result,
    Type,
    Value,
    index,
)
from irexplorer.ir.affine import symbol
from irexplorer.rewrite import Declined, Outcome, canonical

affine = Dialect("affine")

# Composing a chain of maps can double an expression at each link, so it stops short of the text's limits.
_LONGEST_COMPOSED = 96
_MOST_LINKS = 16


class MapOp(Op):
    """Evaluates a map. The operands are its dimensions, then its symbols."""

    traits = frozenset({Pure})
    map: Attr[AffineMap]
    arguments: Operands[IndexType]
    result: Result[IndexType]

    def infer_type(self) -> Type:
        return index

    def evaluate(self, arguments: Sequence[Any]) -> list[Any]:
        return self.map.evaluate(arguments[: self.map.dim_count], arguments[self.map.dim_count :])

    def verify(self) -> None:
        if len(self.arguments) != self.map.dim_count + self.map.symbol_count:
            raise self.error("there must be one operand for each dimension and symbol of the map")
        if not self.map.results or (isinstance(self, Apply) and len(self.map.results) > 1):
            raise self.error(f"the map of {self.name} cannot have {len(self.map.results)} results")

    @classmethod
    def parse(cls, parser: Parser) -> Op:
        map_ = parser.checked(parser.attribute, AffineMap, "an affine map")
        arguments = parser.enclosed("()", parser.operand)
        arguments += parser.enclosed("[]", parser.operand) if parser.peek("[") else []
        return cls(map_, arguments, attributes=parser.attr_dict())

    def print(self, out: Printer) -> None:
        dims, symbols = self.arguments[: self.map.dim_count], self.arguments[self.map.dim_count :]
        out.write(f" {self.map}({out.values(dims)})", f"[{out.values(symbols)}]" if symbols else "")
        out.attr_dict(self, ["map"])


@affine.op("apply")
class Apply(MapOp):
    """The one result of an affine map."""


@affine.op("min")
class Min(MapOp):
    """The least of an affine map's results. Tiling uses it to cut the last tile short."""


@affine.op("max")
class Max(MapOp):
    """The greatest of an affine map's results."""


class Algebra:
    """Arithmetic on indices that builds no op until `build` is asked, and then at most one.

    algebra = Algebra()
    end = algebra.build(build, algebra[offset] + algebra[size] * 2)
    """

    def __init__(self) -> None:
        self.values: dict[Value, int] = {}
        self._composed: dict[Value, AffineExpr] = {}
        self._links = 0

    def __getitem__(self, item: Index) -> AffineExpr:
        """An index as an expression, looking through constants and `affine.apply`."""
        if (number := constant_int(item)) is not None:
            return AffineExpr.of(number)
        assert isinstance(item, Value)
        op = item.owner
        if isinstance(op, Apply) and item not in self._composed and self._has_room_for(op):
            self._links += 1
            (composed,) = self.results_of(op)
            self._links -= 1
            self._composed[item] = composed if _is_manageable(composed) else self._symbol(item)
        return self._composed.get(item) or self._symbol(item)

    def is_opaque(self, value: Value) -> bool:
        """Whether it stands for itself, and not for what it was computed from."""
        return value in self.values and self[value] == self._symbol(value)

    def _has_room_for(self, op: Apply) -> bool:
        return self._links < _MOST_LINKS and 2 * op.map.results[0].length <= _LONGEST_COMPOSED

    def _symbol(self, value: Value) -> AffineExpr:
        return symbol(self.values.setdefault(value, len(self.values)))

    def results_of(self, op: MapOp) -> list[AffineExpr]:
        return [AffineExpr.of(result) for result in op.evaluate([self[each] for each in op.arguments])]

    def as_map(self, expressions: Sequence[AffineExpr]) -> tuple[AffineMap, list[Value]]:
        """A map with these results and no unused symbol, and its operands."""
        used = sorted({variable.position for each in expressions for variable in each.variables})
        renamed = [symbol(used.index(old)) if old in used else 0 for old in range(len(self.values))]
        values = list(self.values)
        results = tuple(each.substitute((), renamed) for each in expressions)
        return AffineMap(0, results, len(used)), [values[position] for position in used]

    def build(self, build: Builder, *expressions: AffineExpr | int, kind: type[MapOp] = Min) -> Index:
        """The value of an expression, or the least (or greatest) of several."""
        results = list(dict.fromkeys(map(AffineExpr.of, expressions)))
        if not any(each.terms for each in results):
            return (max if kind is Max else min)(each.constant for each in results)
        map_, operands = self.as_map(results)
        if map_.results == (symbol(0),):
            return operands[0]
        return build((Apply if len(results) == 1 else kind)(map_, operands))


def _is_manageable(expression: AffineExpr) -> bool:
    return not expression.terms or (expression.length <= _LONGEST_COMPOSED and expression.fits_in_words)


def apply(build: Builder, expression: AffineExpr, dims: Sequence[Index]) -> Index:
    """An expression of dimensions at the given indices, folded as far as it goes."""
    if expression.as_dim is not None:
        return dims[expression.as_dim]
    algebra = Algebra()
    return algebra.build(build, expression.evaluate([algebra[each] for each in dims]))


@canonical
def compose_affine_maps(op: MapOp, build: Builder) -> Outcome:
    """Fold constants, and the maps that compute a map's operands, into that map."""
    if op.arguments and not any(each.constant or isinstance(each.owner, Apply) for each in op.arguments):
        return Declined("no operand is a constant or another map's result")
    algebra = Algebra()
    results = algebra.results_of(op)
    unchanged = op.arguments and all(algebra.is_opaque(each) for each in op.arguments)
    if unchanged or not all(map(_is_manageable, results)):
        return Declined("the composed map would be too large")
    return as_value(build, algebra.build(build, *results, kind=type(op)))

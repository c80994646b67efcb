"""`vector`: small blocks of numbers held in registers.

The last axis of a vector lies along the hardware's lanes. A `vector<6x16xf32>` is six rows of sixteen
floats, and the back end repeats each instruction for every row.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from irexplorer.dialects import arith
from irexplorer.dialects.interfaces import DestinationStyle
from irexplorer.dialects.scalar_ops import Binary, splat_value, typed_attr
from irexplorer.dialects.tensor import check_indices
from irexplorer.ir import (
    AffineMap,
    Attr,
    Builder,
    Dialect,
    IndexType,
    MayTrap,
    MemRefType,
    Op,
    Operand,
    Operands,
    Parser,
    Pure,
    Reads,
    Result,
    Results,
    ScalarType,
    TensorType,
    Type,
    TypedAttr,
    Value,
    VectorType,
    check_types,
    directive,
)
from irexplorer.ir.traits import Trait

vector = Dialect("vector")


@vector.op("broadcast", traits=[Pure])
class Broadcast(Op):
    """A vector with the same scalar in every element."""

    source: Operand[ScalarType]
    result: Result[VectorType]
    syntax = "$source : type($source) to type($result)"

    def verify(self) -> None:
        check_types(self, [self.source], [self.result.type.element], "the scalar")

    def fold(self) -> TypedAttr | None:
        value = splat_value(self.source)
        return None if value is None else typed_attr(value, self.result.type)


class Transfer(Op):
    """Moves a vector to or from a tensor or memref, starting at `indices`.

    For each axis of the vector, `permutation_map` names the axis that it runs along, or is 0 to repeat one
    element.
    """

    permutation_map: Attr[AffineMap]
    in_bounds: Attr[tuple[Any, ...]]

    def check_transfer(self, vector_type: VectorType, base: Value, indices: Sequence[Value]) -> None:
        check_indices(self, base.type, indices)
        map_ = self.permutation_map
        axes = [result.as_dim for result in map_.results if result.terms or result.constant]
        fits = (map_.dim_count, len(map_.results), base.type.element) == (
            base.type.rank,
            vector_type.rank,
            vector_type.element,
        )
        if not fits or None in axes or len(set(axes)) != len(axes):
            raise self.error(f"{map_} does not lay a {vector_type} along axes of {base.type}")
        if self.in_bounds != (True,) * vector_type.rank:
            raise self.error(
                "a transfer that may be out of bounds is not supported", remedy="peel the loop around it"
            )

    def effects(self) -> frozenset[Trait]:
        on_tensor = any(isinstance(operand.type, TensorType) for operand in self.operands)
        return frozenset({Pure}) if on_tensor else self.traits


@vector.op("transfer_read", traits=[Reads, MayTrap])
class TransferRead(Transfer):
    """Load a vector. `padding` would fill what lies out of bounds."""

    source: Operand[TensorType | MemRefType]
    indices: Operands[IndexType]
    padding: Operand[ScalarType]
    result: Result[VectorType]
    syntax = "$source[$indices], $padding : type($source), type($result)"

    def verify(self) -> None:
        self.check_transfer(self.result.type, self.source, self.indices)


@vector.op("transfer_write", traits=[MayTrap])
class TransferWrite(Transfer, DestinationStyle):
    """Store a vector; on a tensor, give the updated tensor."""

    value: Operand[VectorType]
    dest: Operand[TensorType | MemRefType]
    indices: Operands[IndexType]
    updated: Results[TensorType]
    syntax = "$value, $dest[$indices] : type($value), type($dest)"

    @property
    def destination_positions(self) -> Sequence[int]:
        return [1]

    def infer_type(self) -> list[Type]:
        return [self.dest.type] if isinstance(self.dest.type, TensorType) else []

    def verify(self) -> None:
        self.check_transfer(self.value.type, self.dest, self.indices)
        if self.permutation_map.selected is None:
            raise self.error("each axis of a stored vector must run along an axis of the destination")


def read(
    build: Builder, source: Value, indices: Sequence[Value], map_: AffineMap, shape: Sequence[int]
) -> Value:
    element = source.type.element
    padding = arith.constant(build, 0, element)
    return build(
        TransferRead(map_, (True,) * len(shape), source, indices, padding, VectorType(tuple(shape), element))
    )


def write(build: Builder, value: Value, dest: Value, indices: Sequence[Value], map_: AffineMap) -> Op:
    return build.add(TransferWrite(map_, (True,) * value.type.rank, value, dest, indices))


COMBINERS: Mapping[type[Binary], str] = {
    arith.AddF: "add",
    arith.AddI: "add",
    arith.MulF: "mul",
    arith.MulI: "mul",
    arith.AndI: "and",
    arith.OrI: "or",
    arith.XOrI: "xor",
    arith.MaximumF: "maximumf",
    arith.MinimumF: "minimumf",
    arith.MaxNumF: "maxnumf",
    arith.MinNumF: "minnumf",
    arith.MaxSI: "maxsi",
    arith.MinSI: "minsi",
    arith.MaxUI: "maxui",
    arith.MinUI: "minui",
}
"""The ops with which a reduction may be done in any order, and their names in `vector.multi_reduction`."""


def combiner_named(kind: str, element: Type) -> type[Binary] | None:
    return next(
        (op for op, name in COMBINERS.items() if name == kind and isinstance(element, op.accepts)), None
    )


def _parse_kind(parser: Parser) -> tuple[str]:
    parser.expect("<")
    kind = parser.word()
    parser.expect(">")
    return (kind,)


directive("kind", _parse_kind, lambda out, kind: out.write(f"<{kind}>"))


@vector.op("multi_reduction", traits=[Pure])
class MultiReduction(Op):
    """Combine the lanes of each row into one number, and that with the row's element of `accumulator`."""

    kind: Attr[str]
    source: Operand[VectorType]
    accumulator: Operand
    reduction_dims: Attr[tuple[int, ...]]
    result: Result
    syntax = (
        " custom<kind>($kind), $source, $accumulator attr-dict $reduction_dims"
        " : type($source) to type($accumulator, $result)"
    )

    @property
    def combiner(self) -> type[Binary] | None:
        return combiner_named(self.kind, self.source.type.element)

    def infer_type(self) -> Type:
        source = self.source.type
        return source.with_shape(source.shape[:-1]) if source.rank > 1 else source.element

    def verify(self) -> None:
        if self.combiner is None or self.reduction_dims != (self.source.type.rank - 1,):
            raise self.error(
                f"only the last axis can be reduced, by one of {', '.join(sorted(set(COMBINERS.values())))}"
            )
        check_types(self, [self.accumulator], [self.result], "the accumulator")

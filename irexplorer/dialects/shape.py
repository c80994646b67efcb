"""`shape`: the ops with which TensorFlow's and PyTorch's exporters compute shapes. A shape is a tensor here.

A constraint gives a witness, and what relies on it stands in a region that takes the witness. That only keeps
the two in order, so a constraint that does not hold fails where it stands.
"""

from __future__ import annotations

from irexplorer.dialects.interfaces import Yielding
from irexplorer.dialects.stablehlo import Derived
from irexplorer.ir import (
    Attr,
    Body,
    Dialect,
    IndexType,
    Op,
    Operand,
    Operands,
    Parser,
    Printer,
    Pure,
    RegionEffects,
    Result,
    Results,
    TensorType,
    Type,
    Value,
    check_types,
    index,
    single_block,
)
from irexplorer.ir.records import unique_record
from irexplorer.ir.types import format_types

shape = Dialect("shape")


@shape.type("witness")
@unique_record
class WitnessType(Type):
    """The evidence that a constraint has been checked."""


def _check_shape(op: Op, value: Value, rank: int | None = None) -> None:
    type_ = value.type
    if (
        not isinstance(type_, TensorType)
        or type_.rank != 1
        or type_.element is not index
        or not type_.is_static
    ):
        raise op.error(
            f"{op.name} needs a shape such as tensor<2xindex>, not {type_}", cause="ranks must be known"
        )
    if rank not in (None, type_.size):
        raise op.error(f"the shape that {op.name} gives has {rank} axes, so it is no {type_}")


@shape.op("shape_of", traits=[Pure])
class ShapeOf(Derived):
    """The sizes of a tensor."""

    operand: Operand[TensorType]
    result: Result[TensorType]
    syntax = "$operand : type($operand) -> type($result)"

    def verify(self) -> None:
        _check_shape(self, self.result, self.operand.type.rank)


@shape.op("const_shape", traits=[Pure])
class ConstShape(Derived):
    """A shape that is known at compile time."""

    sizes: Attr[tuple[int, ...]]
    result: Result[TensorType]
    syntax = "$sizes : type($result)"

    def verify(self) -> None:
        _check_shape(self, self.result, len(self.sizes))


class OnShapes(Derived):
    shapes: Operands

    @property
    def rank(self) -> int:
        return max(int(each.type.size) for each in self.shapes)

    def verify(self) -> None:
        if not self.shapes:
            raise self.error(f"{self.name} needs at least one shape")
        for each in self.shapes:
            _check_shape(self, each)


@shape.op("broadcast", traits=[Pure])
class Broadcast(OnShapes):
    """The shape to which NumPy would broadcast these. Of sizes that do not fit, the last counts."""

    result: Result[TensorType]
    syntax = "$shapes : type($shapes) -> type($result)"

    def verify(self) -> None:
        super().verify()
        _check_shape(self, self.result, self.rank)


@shape.op("num_elements", traits=[Pure])
class NumElements(Derived):
    """The product of a shape's sizes."""

    operand: Operand
    result: Result[IndexType]
    syntax = "$operand : type($operand) -> type($result)"

    def verify(self) -> None:
        _check_shape(self, self.operand)


class Witnessing(Derived):
    result: Result[WitnessType]

    def infer_type(self) -> Type:
        return WitnessType()


@shape.op("cstr_broadcastable")
class CstrBroadcastable(OnShapes, Witnessing):
    """Stop the program unless the shapes can be broadcast to one."""

    syntax = "$shapes : type($shapes)"


@shape.op("cstr_eq")
class CstrEq(OnShapes, Witnessing):
    """Stop the program unless the shapes are the same."""

    syntax = "$shapes : type($shapes)"

    def verify(self) -> None:
        super().verify()
        check_types(self, self.shapes, [self.shapes[0].type] * len(self.shapes), "the shapes")


@shape.op("assuming_all", traits=[Pure])
class AssumingAll(Witnessing):
    """One witness for several."""

    witnesses: Operands[WitnessType]
    syntax = "$witnesses"


@shape.op("assuming_yield")
class AssumingYield(Yielding):
    """End a `shape.assuming`, with the operands as its results."""


@shape.op("assuming", traits=[RegionEffects])
class Assuming(Derived):
    """Run the region, whose ops rely on a constraint."""

    witness: Operand[WitnessType]
    body: Body
    outputs: Results

    def verify(self) -> None:
        block = single_block(self, self.body, AssumingYield)
        check_types(self, block.arguments, [], "the region's arguments")
        check_types(block.terminator, block.terminator.operands, self.result_types, "the yielded values")

    @classmethod
    def parse(cls, parser: Parser) -> Op:
        witness = parser.operand()
        types = parser.result_types() if parser.accept("->") else []
        return cls(witness, parser.region(), types, attributes=parser.attr_dict())

    def print(self, out: Printer) -> None:
        out.write(f" {out.value(self.witness)} -> ({format_types(self.result_types)}) ")
        out.region(self.body)
        out.attr_dict(self)

"""StableHLO's ops that make tensors, or give their elements another shape or order."""

from __future__ import annotations

from collections.abc import Sequence

from irexplorer.dialects.stablehlo.base import (
    Axes,
    DynamicallyShaped,
    Kind,
    TensorOp,
    check_axes,
    check_index_vector,
    check_length,
    format_signature,
    parse_signature,
    stablehlo,
)
from irexplorer.ir import (
    DYNAMIC,
    Attr,
    Constant,
    DenseElements,
    Diagnostic,
    IntegerType,
    Location,
    Op,
    Operand,
    Parser,
    Printer,
    Result,
    TensorType,
    Value,
    attribute,
    i32,
)


@stablehlo.op("constant", traits=[Constant])
class ConstantOp(TensorOp):
    """A tensor that is known at compile time."""

    value: Attr[DenseElements]
    result: Result[TensorType]
    syntax = "attr-dict $value"

    def infer_type(self) -> TensorType:
        return self.value.type  # type: ignore[return-value]

    def verify(self) -> None:
        # Narrow integers can be read and printed, though the ops that would compute with them are refused.
        if not isinstance(self.result.type.element, IntegerType):
            super().verify()

    def result_name(self) -> str:
        return "cst" if Kind.of(self.result.type.element) in Kind.INEXACT else "c"


class Counting(TensorOp):
    dimension: Attr[int] = attribute(key="iota_dimension")
    result: Result[TensorType]

    def verify(self) -> None:
        super().verify()
        check_axes([self.dimension], self.result.type.rank, self.span("dimension"))
        if Kind.of(self.result.type.element) is Kind.BOOL:
            raise self.error(f"{self.name} cannot count in booleans")


@stablehlo.op("iota")
class Iota(Counting):
    """A tensor that counts 0, 1, 2, ... along one axis."""

    syntax = "dim = $dimension : type($result)"


@stablehlo.op("dynamic_iota")
class DynamicIota(Counting, DynamicallyShaped):
    """An iota whose shape is an operand."""

    output_shape: Operand[TensorType]
    syntax = "$output_shape, dim = $dimension : functional-type"

    def verify(self) -> None:
        super().verify()
        check_index_vector(self, "output_shape", self.result.type.rank)


@stablehlo.op("get_dimension_size")
class GetDimensionSize(TensorOp):
    """The size of one axis, as a value."""

    operand: Operand[TensorType]
    dimension: Attr[int]
    result: Result[TensorType]
    syntax = "$operand, dim = $dimension : functional-type"

    def infer_type(self) -> TensorType:
        check_axes([self.dimension], self.operand.type.rank, self.span("dimension"))
        return TensorType((), i32)


class Rearranging(TensorOp):
    """An op whose result is made of its operand's elements."""

    operand: Operand[TensorType]
    result: Result[TensorType]

    def infer_type(self) -> TensorType:
        return self.result.type.with_element(self.operand.type.element)


class Broadcasting(Rearranging):
    dimensions: Attr[Axes] = attribute(key="broadcast_dimensions")

    def verify(self) -> None:
        super().verify()
        source, target = self.operand.type, self.result.type
        check_length(self, "dimensions", source.rank)
        check_axes(self.dimensions, target.rank, self.span("dimensions"))
        for axis, (size, place) in enumerate(zip(source.shape, self.dimensions, strict=True)):
            if size not in (1, DYNAMIC) and target.shape[place] not in (size, DYNAMIC):
                raise Diagnostic(
                    self.span("dimensions"),
                    f"axis {axis} of {source} cannot become axis {place} of {target}",
                    cause="a broadcast repeats an axis of size 1; any other must keep its size",
                    remedy="list, for each axis of the operand, the axis of the result that it becomes",
                )


@stablehlo.op("broadcast_in_dim")
class BroadcastInDim(Broadcasting):
    """Repeat a tensor: its axis `i` becomes axis `dims[i]` of the result, repeated if its size is 1."""

    syntax = "$operand, dims = $dimensions : functional-type"

    def fold(self) -> Value | None:
        unchanged = self.operand.type is self.result.type and list(self.dimensions) == sorted(self.dimensions)
        return self.operand if unchanged else None


@stablehlo.op("dynamic_broadcast_in_dim")
class DynamicBroadcastInDim(Broadcasting, DynamicallyShaped):
    """A broadcast whose result's shape is an operand."""

    output_shape: Operand[TensorType]
    known_expanding_dimensions: Attr[Axes | None]
    known_nonexpanding_dimensions: Attr[Axes | None]
    syntax = "$operand, $output_shape, dims = $dimensions : functional-type"

    def verify(self) -> None:
        super().verify()
        check_index_vector(self, "output_shape", self.result.type.rank)
        check_axes(self.known_nonexpanding_dimensions or (), self.operand.type.rank, self.location)


class Reshaping(Rearranging):
    def verify(self) -> None:
        super().verify()
        source, target = self.operand.type, self.result.type
        if source.is_static and target.is_static and source.size != target.size:
            raise self.error(
                f"{source} has {source.size} elements, but {target} has {target.size}",
                cause="a reshape keeps every element, in row-major order",
                remedy="choose sizes with the same product, or use a slice or a broadcast",
            )


@stablehlo.op("reshape")
class Reshape(Reshaping):
    """The same elements, in row-major order, under another shape."""

    syntax = "$operand : functional-type"

    def fold(self) -> Value | None:
        return self.operand if self.operand.type is self.result.type else None


@stablehlo.op("dynamic_reshape")
class DynamicReshape(Reshaping, DynamicallyShaped):
    """A reshape whose result's shape is an operand."""

    output_shape: Operand[TensorType]
    syntax = "$operand, $output_shape : functional-type"

    def verify(self) -> None:
        super().verify()
        check_index_vector(self, "output_shape", self.result.type.rank)


@stablehlo.op("transpose")
class Transpose(Rearranging):
    """Reorder axes: axis `i` of the result is axis `permutation[i]` of the operand."""

    permutation: Attr[Axes]
    syntax = "$operand, dims = $permutation : functional-type"

    def infer_type(self) -> TensorType:
        source = self.operand.type
        _check_permutation(self.permutation, source.rank, self.span("permutation"))
        return source.with_shape(source.shape[axis] for axis in self.permutation)

    def fold(self) -> Value | None:
        unchanged = self.operand.type is self.result.type and list(self.permutation) == sorted(
            self.permutation
        )
        return self.operand if unchanged else None


@stablehlo.op("reverse")
class Reverse(Rearranging):
    """Reverse the order of the elements along some axes."""

    dimensions: Attr[Axes]

    def infer_type(self) -> TensorType:
        check_axes(self.dimensions, self.operand.type.rank, self.span("dimensions"))
        return self.operand.type

    @classmethod
    def parse(cls, parser: Parser) -> Op:
        operand = parser.operand()
        parser.expect(",", "dims", "=")
        dimensions, attributes = parser.integers(), parser.attr_dict()
        parser.expect(":")
        start, signature = parser.position, parse_signature(parser, 1)
        parser.check_types([operand], signature.inputs, start)
        return cls.assemble([operand], signature.results, {"dimensions": dimensions, **attributes})

    def print(self, out: Printer) -> None:
        out.write(f" {out.value(self.operand)}, dims = {list(self.dimensions)}")
        out.attr_dict(self, ["dimensions"])
        out.write(" : ", format_signature(self))


def _check_permutation(axes: Sequence[int], rank: int, at: Location) -> None:
    if sorted(axes) != list(range(rank)):
        raise Diagnostic(
            at,
            f"{list(axes)} is not an ordering of {rank} axes",
            cause="a transpose moves axes around; it cannot drop or repeat one",
            remedy=f"name each of {list(range(rank))} exactly once",
        )


def open_size_error(op: Op, axis: int) -> Diagnostic:
    """For an iota, broadcast or reshape with a `?` in its result, and nothing that tells how large it is."""
    return op.error(
        f"nothing says how large axis {axis} of {op.result.type} is",
        cause=f"{op.name} has no shape operand, and its result meets no earlier tensor with that axis",
        remedy=f"use {op.name.replace('.', '.dynamic_')}, which takes the shape as an operand",
    )

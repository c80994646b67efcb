"""StableHLO's ops that cut a tensor apart, or put one together."""

from __future__ import annotations

from collections.abc import Sequence

from irexplorer.dialects.stablehlo.base import (
    DynamicallyShaped,
    Kind,
    Shape,
    TensorOp,
    check_axes,
    check_index_vector,
    check_length,
    check_same_element,
    common_shape,
    format_shape,
    scalar_tensor,
    stablehlo,
)
from irexplorer.ir import (
    DYNAMIC,
    Attr,
    Diagnostic,
    Op,
    Operand,
    Operands,
    Parser,
    Printer,
    Result,
    TensorType,
    Value,
    attribute,
    check_types,
    directive,
)
from irexplorer.ir.types import format_size


def _parse_ranges(parser: Parser) -> list[tuple[int, ...]]:
    def one_range() -> tuple[int, int, int]:
        start = parser.integer()
        parser.expect(":")
        return start, parser.integer(), parser.integer() if parser.accept(":") else 1

    ranges = parser.enclosed("[]", one_range)
    return [tuple(each[part] for each in ranges) for part in range(3)]


def _print_ranges(out: Printer, *parts: Sequence[int]) -> None:
    ranges = (
        f"{start}:{limit}:{stride}".removesuffix(":1") for start, limit, stride in zip(*parts, strict=True)
    )
    out.write(f"[{', '.join(ranges)}]")


directive("ranges", _parse_ranges, _print_ranges)


@stablehlo.op("slice")
class Slice(TensorOp):
    """Part of a tensor, written as in Python: `start:limit:stride` for each axis."""

    operand: Operand[TensorType]
    start_indices: Attr[tuple[int, ...]]
    limit_indices: Attr[tuple[int, ...]]
    strides: Attr[tuple[int, ...]]
    result: Result[TensorType]
    syntax = "$operand custom<ranges>($start_indices, $limit_indices, $strides) : functional-type"

    @property
    def ranges(self) -> list[range]:
        return list(map(range, self.start_indices, self.limit_indices, self.strides))

    def infer_type(self) -> TensorType:
        source = self.operand.type
        for field in ("start_indices", "limit_indices", "strides"):
            check_length(self, field, source.rank)
        if min(self.strides, default=1) < 1:
            raise self.error(
                "the strides of a slice must be positive", remedy="use stablehlo.reverse to go back"
            )
        for axis, (size, taken) in enumerate(zip(source.shape, self.ranges, strict=True)):
            if not 0 <= taken.start <= taken.stop or DYNAMIC != size < taken.stop:
                raise self.error(
                    f"{taken.start}:{taken.stop} does not lie within axis {axis} of {source}",
                    cause="unlike Python's, these bounds neither count from the end nor are cut short",
                    remedy=f"keep 0 <= start <= limit <= {format_size(size)}",
                )
        return source.with_shape(-((taken.start - taken.stop) // taken.step) for taken in self.ranges)

    def fold(self) -> Value | None:
        return self.operand if self.operand.type is self.result.type and self.result.type.is_static else None


@stablehlo.op("real_dynamic_slice")
class RealDynamicSlice(DynamicallyShaped):
    """A slice whose starts, limits and strides are operands."""

    operand: Operand[TensorType]
    start_indices: Operand[TensorType]
    limit_indices: Operand[TensorType]
    strides: Operand[TensorType]
    result: Result[TensorType]
    syntax = "$operand, $start_indices, $limit_indices, $strides : functional-type"

    @property
    def shape_operands(self) -> Sequence[Value[TensorType]]:
        return self.operands[1:]

    def infer_type(self) -> TensorType:
        source = self.operand.type
        for field in ("start_indices", "limit_indices", "strides"):
            check_index_vector(self, field, source.rank)
        return source.with_shape([DYNAMIC] * source.rank)


@stablehlo.op("dynamic_slice")
class DynamicSlice(TensorOp):
    """A slice of fixed size at a place known only at run time. The start is clamped so that it fits."""

    operand: Operand[TensorType]
    start_indices: Operands[TensorType]
    sizes: Attr[Shape] = attribute(key="slice_sizes")
    result: Result[TensorType]
    syntax = "$operand, {?$start_indices, ?}sizes = $sizes : functional-type"

    def infer_type(self) -> TensorType:
        _check_starts(self)
        check_slice_sizes(self, "sizes", self.operand.type)
        return self.operand.type.with_shape(self.sizes)


@stablehlo.op("dynamic_update_slice")
class DynamicUpdateSlice(TensorOp):
    """The operand with one block replaced by `update`. The start is clamped so that the block fits."""

    operand: Operand[TensorType]
    update: Operand[TensorType]
    start_indices: Operands[TensorType]
    result: Result[TensorType]
    syntax = "$operand, $update{?, $start_indices?} : functional-type"

    def infer_type(self) -> TensorType:
        _check_starts(self)
        check_same_element(self, [self.operand, self.update])
        check_fits(self, self.update.type.shape, self.operand.type)
        return self.operand.type


def _check_starts(op: DynamicSlice | DynamicUpdateSlice) -> None:
    check_length(op, "start_indices", op.operand.type.rank)
    for start in op.start_indices:
        if start.type.rank or Kind.of(start.type.element) not in Kind.INTEGER:
            message = f"a start index must be one integer, such as tensor<i32>, not {start.type}"
            raise Diagnostic(op.span("start_indices"), message)


def check_slice_sizes(op: Op, field: str, whole: TensorType) -> None:
    check_length(op, field, whole.rank)
    if min(getattr(op, field), default=0) < 0:
        raise Diagnostic(op.span(field), "the sizes of a slice cannot be negative")
    check_fits(op, getattr(op, field), whole)


def check_fits(op: Op, sizes: Shape, whole: TensorType) -> None:
    if len(sizes) != whole.rank or any(
        DYNAMIC != room < size for size, room in zip(sizes, whole.shape, strict=True)
    ):
        raise op.error(f"a block of shape {format_shape(sizes)} does not fit in {whole}")


@stablehlo.op("concatenate")
class Concatenate(TensorOp):
    """Join tensors end to end along one axis."""

    inputs: Operands[TensorType]
    dimension: Attr[int]
    result: Result[TensorType]
    syntax = "$inputs, dim = $dimension : functional-type"

    def infer_type(self) -> TensorType:
        if not self.inputs:
            raise self.error(f"{self.name} needs at least one operand")
        check_same_element(self, self.inputs)
        axis, shapes = self.dimension, [each.type.shape for each in self.inputs]
        check_axes([axis], min(map(len, shapes)), self.span("dimension"))
        shape = list(common_shape(self, [each[:axis] + each[axis + 1 :] for each in shapes], "other axes"))
        lengths = [each[axis] for each in shapes]
        shape.insert(axis, DYNAMIC if DYNAMIC in lengths else sum(lengths))
        return self.inputs[0].type.with_shape(shape)


@stablehlo.op("pad")
class Pad(TensorOp):
    """Put copies of a value before, after and between the elements. A negative edge cuts elements off."""

    operand: Operand[TensorType]
    padding_value: Operand[TensorType]
    low: Attr[tuple[int, ...]] = attribute(key="edge_padding_low")
    high: Attr[tuple[int, ...]] = attribute(key="edge_padding_high")
    interior: Attr[tuple[int, ...]] = attribute(key="interior_padding")
    result: Result[TensorType]
    syntax = "$operand, $padding_value, low = $low, high = $high, interior = $interior : functional-type"

    def infer_type(self) -> TensorType:
        source = self.operand.type
        check_types(self, [self.padding_value], [scalar_tensor(source.element)], "the padding value")
        for field in ("low", "high", "interior"):
            check_length(self, field, source.rank)
        if min(self.interior, default=0) < 0:
            raise Diagnostic(self.span("interior"), "interior padding cannot be negative")
        shape = list(map(padded_size, source.shape, self.low, self.high, self.interior))
        if any(DYNAMIC != size < 0 for size in shape):
            raise self.error(f"this padding cuts more off {source} than it has")
        return source.with_shape(shape)


def padded_size(size: int, low: int, high: int, interior: int) -> int:
    return DYNAMIC if size == DYNAMIC else low + size + max(size - 1, 0) * interior + high

"""CHLO's ops that StableHLO can spell out: implicit broadcasts, constants, ragged products and scans."""

from __future__ import annotations

from typing import Any, ClassVar

from irexplorer.dialects import stablehlo
from irexplorer.dialects.chlo import functions
from irexplorer.dialects.chlo.functions import chlo
from irexplorer.dialects.stablehlo import Axes, Derived, Direction, Kind, Ordering, TensorOp
from irexplorer.dialects.stablehlo.attributes import DotAxes, Record
from irexplorer.dialects.stablehlo.base import Shape, check_axes, check_length, check_region, common_shape
from irexplorer.ir import (
    DYNAMIC,
    Attr,
    Block,
    Body,
    DenseElements,
    Op,
    Operand,
    Operands,
    RegionEffects,
    Result,
    Results,
    TensorType,
    TypedAttr,
    attribute,
)
from irexplorer.ir.observer import observed_by
from irexplorer.ir.records import record


@chlo.op("constant")
class ConstantOp(TensorOp, Derived):
    """A tensor that is known at compile time."""

    value: Attr[DenseElements]
    result: Result[TensorType]
    syntax = "attr-dict $value"

    def infer_type(self) -> TensorType:
        return self.value.type  # type: ignore[return-value]


@chlo.op("constant_like")
class ConstantLike(TensorOp, Derived):
    """One number everywhere, in the shape of the operand."""

    operand: Operand[TensorType]
    value: Attr[TypedAttr]
    result: Result[TensorType]

    def infer_type(self) -> TensorType:
        if isinstance(self.value, DenseElements):
            raise self.error(f"the value of {self.name} must be one number, such as 1.0 : f32")
        return self.operand.type.with_element(self.value.type)


class Broadcasting(TensorOp, Derived):
    """An element-wise op whose operands are first broadcast together, as in NumPy."""

    plain: ClassVar[Any]
    """The op to apply afterwards."""
    dimensions: Attr[Axes | None] = attribute(key="broadcast_dimensions")
    result: Result[TensorType]

    @property
    def placements(self) -> list[Axes]:
        """For each operand, the axes of the result that its own become."""
        ranks = [each.type.rank for each in self.operands]
        return [
            self.dimensions
            if self.dimensions and 0 < rank < max(ranks)
            else tuple(range(max(ranks) - rank, max(ranks)))
            for rank in ranks
        ]

    @property
    def plain_attributes(self) -> dict[str, Any]:
        return {key: value for key, value in self.attributes.items() if key in self.plain.schema.attributes}

    def infer_type(self) -> TensorType:
        sizes: list[set[int]] = [set() for _ in range(max(each.type.rank for each in self.operands))]
        for operand, axes in zip(self.operands, self.placements, strict=True):
            if len(axes) != operand.type.rank:
                check_length(self, "dimensions", operand.type.rank, "axis of the operand of lower rank")
            check_axes(axes, len(sizes), self.location)
            for axis, size in zip(axes, operand.type.shape, strict=True):
                sizes[axis].add(size)
        if any(len(each - {1, DYNAMIC}) > 1 for each in sizes):
            raise self.error(
                f"{' and '.join(str(each.type) for each in self.operands)} cannot be broadcast together",
                cause="along each axis the sizes must be equal, or 1",
            )
        return TensorType(tuple(max(each - {1}, default=1) for each in sizes), self._plain_element())

    def _plain_element(self) -> Any:
        """Let the plain op check the element types, and say which it gives."""
        with observed_by(None):
            scalars = Block(each.type.with_shape(()) for each in self.operands).arguments
            probe = self.plain.assemble(scalars, [], self.plain_attributes, location=self.location)
            return probe.infer_type().element


class BroadcastingBinary(Broadcasting):
    lhs: Operand[TensorType]
    rhs: Operand[TensorType]
    syntax = "$lhs, $rhs : functional-type"


@chlo.op("broadcast_compare")
class BroadcastCompare(BroadcastingBinary):
    """`stablehlo.compare`, on operands that are first broadcast together."""

    direction: Attr[Direction] = attribute(key="comparison_direction")
    ordering: Attr[Ordering | None] = attribute(key="compare_type")
    plain = stablehlo.Compare


@chlo.op("broadcast_select")
class BroadcastSelect(Broadcasting):
    """`stablehlo.select`, on operands that are first broadcast together."""

    pred: Operand[TensorType]
    on_true: Operand[TensorType]
    on_false: Operand[TensorType]
    plain = stablehlo.Select
    syntax = "$pred, $on_true, $on_false : functional-type"


def _declare_broadcasting(*kinds: type[Op]) -> None:
    for plain in kinds:
        members = {
            "plain": plain,
            "__doc__": f"`{plain.name}`, on operands that are first broadcast together.",
        }
        declared = type(
            f"Broadcast{plain.__name__}", (BroadcastingBinary,), members | {"__module__": __name__}
        )
        chlo.op(f"broadcast_{plain.name.partition('.')[2]}")(declared)


_declare_broadcasting(stablehlo.Add, stablehlo.Subtract, stablehlo.Multiply, stablehlo.Divide)
_declare_broadcasting(stablehlo.Remainder, stablehlo.Power, stablehlo.Maximum, stablehlo.Minimum)
_declare_broadcasting(stablehlo.Atan2, stablehlo.Complex, stablehlo.And, stablehlo.Or, stablehlo.Xor)
_declare_broadcasting(stablehlo.ShiftLeft, stablehlo.ShiftRightArithmetic, stablehlo.ShiftRightLogical)
_declare_broadcasting(functions.NextAfter, functions.Polygamma, functions.Zeta)


@chlo.attribute("ragged_dot")
@record
class RaggedAxes(Record):
    """The axes of a product, with the one that is cut into groups and the one that counts them."""

    lhs_batching_dimensions: Axes = ()
    rhs_batching_dimensions: Axes = ()
    lhs_contracting_dimensions: Axes = ()
    rhs_contracting_dimensions: Axes = ()
    lhs_ragged_dimensions: Axes = ()
    rhs_group_dimensions: Axes = ()


@chlo.op("ragged_dot")
class RaggedDot(stablehlo.Product, Derived):
    """A product in which one axis of `lhs` is cut into runs of the given sizes.

    Runs of rows each meet their own `rhs`. Runs of a contracting axis each give their own result.
    """

    group_sizes: Operand[TensorType]
    numbers: Attr[RaggedAxes] = attribute(key="ragged_dot_dimension_numbers")

    @property
    def axes(self) -> DotAxes:
        return DotAxes(*list(vars(self.numbers).values())[:4])

    @property
    def free_axes(self) -> tuple[Axes, Axes]:
        rows, columns = super().free_axes
        return rows, tuple(axis for axis in columns if axis not in self.numbers.rhs_group_dimensions)

    @property
    def ragged_axis(self) -> int:
        return self.numbers.lhs_ragged_dimensions[0]

    @property
    def outer_axes(self) -> Axes:
        """The axes of `lhs` along which the sizes of the groups may vary."""
        axes, is_summed = self.axes, self.ragged_axis in self.axes.lhs_contracting_dimensions
        order = axes.lhs_batching_dimensions + (
            axes.lhs_contracting_dimensions if is_summed else self.free_axes[0]
        )
        return order[: order.index(self.ragged_axis)] if self.group_sizes.type.rank > 1 else ()

    def infer_type(self) -> TensorType:
        product, numbers, sizes = super().infer_type(), self.numbers, self.group_sizes.type
        if (
            len(numbers.lhs_ragged_dimensions) != 1
            or not sizes.rank
            or Kind.of(sizes.element) not in Kind.INTEGER
        ):
            raise self.error(f"{self.name} needs one ragged axis, and a list of integers that cuts it")
        check_axes(numbers.lhs_ragged_dimensions, self.lhs.type.rank, self.location)
        paired = numbers.rhs_batching_dimensions + numbers.rhs_contracting_dimensions
        check_axes(paired + numbers.rhs_group_dimensions, self.rhs.type.rank, self.location)
        if len(numbers.rhs_group_dimensions) != (self.ragged_axis in self.free_axes[0]):
            raise self.error(
                "rhs must have one group axis if the ragged axis is a row of lhs, and otherwise none"
            )
        groups = [self.rhs.type.shape[axis] for axis in numbers.rhs_group_dimensions] or [DYNAMIC]
        outer = [self.lhs.type.shape[axis] for axis in self.outer_axes]
        common_shape(self, [sizes.shape, (*outer, *groups)], "groups")
        is_summed = self.ragged_axis in numbers.lhs_contracting_dimensions
        return product.with_shape(sizes.shape[-1:] * is_summed + product.shape)


@chlo.op("scan", traits=[RegionEffects])
class Scan(Derived):
    """Go along one axis with a state. The region turns a slice of each input and the state into the same.

    The results are the region's slices, stacked, and then the last state.
    """

    inputs: Operands[TensorType]
    inits: Operands[TensorType]
    body: Body
    dimension: Attr[int]
    is_reverse: Attr[bool] = attribute(False)
    outputs: Results[TensorType]
    syntax = "($inputs) inits ($inits) dimension=$dimension attr-dict-with-keyword $body : functional-type"

    @property
    def stacked_types(self) -> list[TensorType]:
        return self.result_types[: len(self.results) - len(self.inits)]

    def verify(self) -> None:
        sliced, axis = [each.type for each in self.inputs] + self.stacked_types, self.dimension
        state = [each.type for each in self.inits]
        if not sliced or self.result_types[len(self.stacked_types) :] != state:
            raise self.error(
                f"{self.name} needs something to go along, and its last results must be its state"
            )
        check_axes([axis], min(each.rank for each in sliced), self.location)
        length: Shape = common_shape(self, [each.shape[axis : axis + 1] for each in sliced], "scanned axes")
        slices = [each.with_shape(each.shape[:axis] + each.shape[axis + 1 :]) for each in sliced]
        if not all(each.is_static for each in slices) or (length == (DYNAMIC,) and not self.inputs):
            raise self.error(f"only the scanned axis of {self.name} may have the size `?`, given by an input")
        check_region(self, self.body, slices[: len(self.inputs)] + state, slices[len(self.inputs) :] + state)

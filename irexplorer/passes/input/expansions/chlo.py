"""CHLO's implicit broadcasts, constants, ragged products and scans."""

from functools import reduce

from irexplorer.dialects import chlo, stablehlo
from irexplorer.dialects.stablehlo.attributes import DotAxes
from irexplorer.ir import Builder, i32
from irexplorer.passes.input.expansions.tensors import (
    Size,
    Tensor,
    constant,
    expansion,
    repeat,
    tensors,
    where,
)


@expansion
def expand_constant(op: chlo.ConstantOp, build: Builder) -> Tensor:
    """StableHLO's constant holds the same data."""
    return Tensor(build(stablehlo.ConstantOp(op.value)), build)


@expansion
def expand_constant_like(op: chlo.ConstantLike, build: Builder) -> Tensor:
    """Broadcast the number to the operand's sizes."""
    (x,) = tensors(op, build)
    return x.full(x.constant(op.value.array, op.result.type.element))


@expansion
def expand_broadcasting(op: chlo.Broadcasting, build: Builder) -> Tensor:
    """Broadcast each operand to the common shape, and apply the plain op."""
    placed = list(zip(tensors(op, build), op.placements, strict=True))
    sizes = [
        reduce(_common_size, [x.size(axes.index(axis)) for x, axes in placed if axis in axes])
        for axis in range(op.result.type.rank)
    ]
    operands = [x.broadcast(sizes, axes).value for x, axes in placed]
    type_ = operands[0].type.with_element(op.result.type.element)
    return Tensor(build(op.plain.assemble(operands, [type_], op.plain_attributes)), build)


def _common_size(first: Size, second: Size) -> Size:
    """The one that is not 1. If neither is and they differ, the broadcast will say so."""
    if isinstance(first, int):
        return second if first == 1 else first
    if isinstance(second, int):
        return first if second == 1 else second
    return where(first.equals(1), second, first)


@expansion
def expand_ragged_dot(op: chlo.RaggedDot, build: Builder) -> Tensor:
    """Give `lhs` a last axis that counts the groups, with zeros outside each, and multiply as usual."""
    (lhs, rhs, sizes), axes = tensors(op, build), op.axes
    lhs, rhs = lhs.convert(op.result.type.element), rhs.convert(op.result.type.element)
    if op.ragged_axis in axes.lhs_batching_dimensions:
        return lhs.dot(rhs, axes)
    group = lhs.rank
    copies = lhs.broadcast([*lhs.sizes, sizes.size(-1)], range(group))
    ends = _running_sums(sizes := sizes.convert(i32))
    start, end = (each.broadcast(copies.sizes, [*op.outer_axes, group]) for each in (ends - sizes, ends))
    place = copies.iota(op.ragged_axis)
    masked = where((place >= start) & (place < end), copies, 0)
    if counted := op.numbers.rhs_group_dimensions:
        summed = (*axes.lhs_contracting_dimensions, group), axes.rhs_contracting_dimensions + counted
        return masked.dot(rhs, DotAxes(axes.lhs_batching_dimensions, axes.rhs_batching_dimensions, *summed))
    product, last_row = masked.dot(rhs, axes), group - len(axes.lhs_contracting_dimensions)
    return product.transpose([last_row, *stablehlo.other_axes(product.rank, [last_row])])


def _running_sums(x: Tensor) -> Tensor:
    square = x.broadcast([*x.sizes, x.size(-1)], range(x.rank))
    return where(square.iota(-1) >= square.iota(-2), square, 0).sum([x.rank - 1])


@expansion
def expand_scan(op: chlo.Scan, build: Builder) -> list[Tensor]:
    """A loop that reads a slice of each input, runs the region, and writes a slice of each output."""
    axis, count, operands = op.dimension, len(op.stacked_types), tensors(op, build)
    inputs, state = operands[: len(op.inputs)], operands[len(op.inputs) :]
    length = inputs[0].size(axis) if inputs else op.stacked_types[0].shape[axis]
    outputs = [
        constant(build, 0, each.element).broadcast([*each.shape[:axis], length, *each.shape[axis + 1 :]])
        for each in op.stacked_types
    ]

    def step(trip: Tensor, *held: Tensor) -> list[Tensor]:
        place = trip.index(length) - 1 - trip if op.is_reverse else trip
        slices = [x.take(axis, place).reshape(x.type.shape[:axis] + x.type.shape[axis + 1 :]) for x in inputs]
        arguments = [each.value for each in (*slices, *held[count:])]
        made = [Tensor(value, build) for value in build.clone_body(op.body.entry, arguments)]
        parts = [x.reshape([*x.sizes[:axis], 1, *x.sizes[axis:]]) for x in made[:count]]
        return [whole.put(axis, place, part) for whole, part in zip(held, parts, strict=False)] + made[count:]

    return repeat(length, outputs + state, step) if op.results else []

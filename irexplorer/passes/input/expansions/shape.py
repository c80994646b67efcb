"""The `shape` dialect, as arithmetic on the sizes that StableHLO can ask for."""

from collections.abc import Sequence

from irexplorer.dialects import arith, shape, tensor
from irexplorer.ir import Builder, Op, Value, i32, index
from irexplorer.passes.input.expansions.dynamic_shapes import entries, require
from irexplorer.passes.input.expansions.tensors import (
    EXPANSIONS,
    Size,
    Tensor,
    constant,
    expansion,
    product,
    tensors,
    where,
)
from irexplorer.rewrite import Declined, Outcome, rule


@expansion
def expand_shape_of(op: shape.ShapeOf | shape.ConstShape, build: Builder) -> Tensor:
    """Put the sizes side by side."""
    return _shape(build, op.sizes if isinstance(op, shape.ConstShape) else Tensor(op.operand, build).sizes)


@expansion
def expand_broadcast_of_shapes(op: shape.Broadcast, build: Builder) -> Tensor:
    """Along each axis, take the size that is not 1."""
    return _shape(build, [_merged(sizes) for sizes in _by_axis(op, build)])


@rule
def expand_num_elements(op: shape.NumElements, build: Builder) -> Value:
    """Multiply the sizes."""
    count = constant(build, 1, i32).index(product(entries(Tensor(op.operand, build))))
    return build(arith.IndexCast(build(tensor.Extract(count.value, [])), index))


@rule
def check_constraint(op: shape.CstrBroadcastable | shape.CstrEq, build: Builder) -> Op:
    """A constraint is an assertion for each size. Its witness then says nothing."""
    for sizes in _by_axis(op, build):
        for size in sizes:
            if isinstance(op, shape.CstrEq):
                require(size.equals(sizes[0]), "the shapes differ")
            else:
                require(size.equals(1) | size.equals(_merged(sizes)), "the shapes cannot be broadcast to one")
    return build.add(shape.AssumingAll([]))


@rule
def inline_assuming(op: shape.Assuming, build: Builder) -> Outcome:
    """The checks stand before the region, and assertions keep their place."""
    if op.witness.producer is None:
        return Declined("its witness comes from outside")
    return build.move_body(op.body.entry, [])


EXPANSIONS += [expand_num_elements, check_constraint, inline_assuming]


def _by_axis(op: shape.OnShapes, build: Builder) -> list[list[Tensor]]:
    """The sizes that the shapes have along each axis, when they are aligned at their ends."""
    shapes = [entries(each) for each in tensors(op, build)]
    return [[each[axis] for each in shapes if -axis <= len(each)] for axis in range(-op.rank, 0)]


def _merged(sizes: Sequence[Tensor]) -> Tensor:
    merged = sizes[0]
    for size in sizes[1:]:
        merged = where(size.equals(1), merged, size)
    return merged


def _shape(build: Builder, sizes: Sequence[Size]) -> Tensor:
    zero = constant(build, 0, i32)
    return Tensor(zero.vector(sizes), build) if sizes else zero.broadcast([0])

"""Rules of `decompose` for the ops that only move elements: packing, unpacking, gathering and bit casts.

    pack %x : 10x8 -> 3x2x4x4    ==>    pad to 12x8, split into 3x4x2x4, transpose

The pad, the reshape and the slice check their own sizes at run time, so these rules add few checks.
"""

import itertools
import math

from irexplorer.dialects import affine, arith, cf, linalg, tensor
from irexplorer.dialects.interfaces import Index
from irexplorer.dialects.linalg.packing import Pack, Relayout, Unpack
from irexplorer.dialects.slices import Groups, Slice, collapsed_shape, static_part
from irexplorer.ir import AffineMap, Builder, Value, index
from irexplorer.rewrite import Outcome, rule


@rule
def pack_to_transpose(op: Pack, build: Builder) -> Outcome:
    """Pad to whole tiles, split each tiled axis in two, and move the inner halves to the end."""
    sizes, groups, order = _split_form(build, op)
    source, algebra = op.source, affine.Algebra()
    if op.padding_value is not None:
        extra = [
            algebra.build(build, math.prod(algebra[sizes[each]] for each in group) - algebra[size])
            if op.may_be_ragged(axis)
            else 0
            for axis, (size, group) in enumerate(zip(tensor.sizes_of(build, source), groups, strict=True))
        ]
        if any(amount != 0 for amount in extra):
            source = tensor.pad(build, source, [0] * len(extra), extra, op.padding_value)
    source = tensor.cast(build, source, source.type.with_shape(collapsed_shape(static_part(sizes), groups)))
    return linalg.copy(build, tensor.expand(build, source, groups, sizes), op.dest, order)


@rule
def unpack_to_transpose(op: Unpack, build: Builder) -> Outcome:
    """Move each inner axis next to its outer one, merge the two, and cut off the padding."""
    sizes, groups, order = _split_form(build, op)
    split = linalg.copy(build, op.source, tensor.empty(build, sizes, op.dest.type.element), order.inverse())
    padded, wanted = tensor.collapse(build, split, groups), tensor.sizes_of(build, op.dest)
    for axis, size in enumerate(wanted):
        if not op.may_be_ragged(axis):
            message = f"axis {axis} has no tiles, so both tensors must have the same size there"
            _require_equal(build, size, tensor.size_of(build, padded, axis), message)
    return tensor.cast(build, tensor.extract_slice(build, padded, Slice.whole(wanted)), op.result.type)


def _split_form(build: Builder, op: Relayout) -> tuple[list[Index], Groups, AffineMap]:
    """The tensor halfway between plain and packed: its sizes, its axes by plain axis, and its map."""
    plain, packed = op.plain_and_packed
    sizes, axes = tensor.sizes_of(build, packed), op.packed_axes
    for tile, size in zip(op.tiles, sizes[plain.type.rank :], strict=True):
        _require_equal(build, tile, size, "a tile's size is not that of its axis in the packed tensor")
    order, numbers = [axis for group in axes for axis in group], itertools.count()
    groups = tuple(tuple(next(numbers) for _ in group) for group in axes)
    return [sizes[axis] for axis in order], groups, AffineMap.selecting(len(order), order)


def _require_equal(build: Builder, left: Index, right: Index, message: str) -> None:
    if left != right:
        sides = arith.as_value(build, left), arith.as_value(build, right)
        build.add(cf.Assert(build(arith.CmpI(arith.IntegerPredicate.EQ, *sides)), message))


@rule
def bitcast_to_arithmetic(op: tensor.Bitcast, build: Builder) -> Outcome:
    """Casting a tensor's bits is casting each element's."""
    value, type_ = op.source, op.source.type.with_element(op.result.type.element)
    return tensor.cast(
        build, value if value.type is type_ else build(arith.Bitcast(value, type_)), op.result.type
    )


@rule
def gather_to_generic(op: tensor.Gather, build: Builder) -> Outcome:
    """Each element of the result reads its indices, and then the element that they name."""
    rows = tensor.sizes_of(build, op.indices)[:-1]
    kept = [axis for axis in range(op.source.type.rank) if op.keeps_axes or axis not in op.gather_dims]
    sizes = [
        *rows,
        *(1 if axis in op.gather_dims else tensor.size_of(build, op.source, axis) for axis in kept),
    ]

    def body(inside: Builder, _: Value) -> Value:
        counters = [inside(linalg.LoopIndex(loop)) for loop in range(len(sizes))]
        position = dict(zip(kept, counters[len(rows) :], strict=True))
        for column, axis in enumerate(op.gather_dims):
            given = inside(
                tensor.Extract(op.indices, [*counters[: len(rows)], arith.constant(inside, column)])
            )
            position[axis] = linalg.convert(inside, given, index)
        return inside(tensor.Extract(op.source, [position[axis] for axis in sorted(position)]))

    dest = tensor.empty(build, sizes, op.result.type.element)
    return linalg.generic(build, [], [dest], [AffineMap.identity(len(sizes))], body)


RULES = [pack_to_transpose, unpack_to_transpose, bitcast_to_arithmetic, gather_to_generic]

"""Reading and writing the elements that tensors of indices name.

StableHLO clamps an index that is out of bounds, or drops its update, which would be a wrong answer in
silence. So indices are `checked` first, unless a caller that made them itself passes `check=False`.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from irexplorer import ir
from irexplorer.dialects import stablehlo
from irexplorer.dialects.stablehlo import Direction, Kind
from irexplorer.errors import Error
from irexplorer.frontends.builder import FunctionBuilder
from irexplorer.frontends.compound.axes import from_the_front, piece, with_size
from irexplorer.frontends.sizes import Shape, Size, maximum, minimum
from irexplorer.ir import Op, Value

Combiner = type[Op] | None
"""The op that joins an update to the element that is there, or `None` if the update replaces it."""


def checked(build: FunctionBuilder, indices: Value, size: Size, *, negative: bool = True) -> Value:
    """Indices as `i64`, counted from the start. The program stops if one is out of bounds."""
    if Kind.of(indices.type.element) not in Kind.INTEGER:
        raise Error(f"an index must be an integer, not {indices.type.element}", remedy="convert it first")
    if isinstance(indices.constant, ir.DenseElements) and isinstance(size, int):
        known = indices.constant.array.astype(np.int64)
        if np.all((known >= -size * negative) & (known < size)):
            return build.constant(np.asarray(np.where(known < 0, known + size, known)))
    place = build.cast(indices, ir.i64)
    if negative:
        place = build.select(build.compare(Direction.LT, place, 0), build.add_up(place, size), place)
    limits = build.compare(Direction.GE, place, 0), build.compare(Direction.LT, place, size)
    message = f"an index is out of bounds for an axis of size {size}"
    build.require(build.elementwise(stablehlo.And, *limits), message)
    return place


def take(build: FunctionBuilder, x: Value, indices: Value, axis: int, *, check: bool = True) -> Value:
    """The axes of `indices` take the place of one of `x`. Along axis 0, this looks up rows in a table."""
    return index(build, x, [*[None] * from_the_front(axis, x.type.rank), indices], check=check)


def index(build: FunctionBuilder, x: Value, indices: Sequence[Value | None], *, check: bool = True) -> Value:
    """`x[i, :, j]`, with `None` for the colon. The tensors of indices broadcast together."""
    by_axis, position, shape = _selection(build, x, indices, check)
    if 0 in shape or 0 in build.shape(x):
        return build.full(shape, 0, x.type.element)
    return build.gather(x, by_axis, position) if by_axis else x


def index_put(
    build: FunctionBuilder,
    x: Value,
    indices: Sequence[Value | None],
    updates: Value,
    combine: Combiner = None,
    *,
    check: bool = True,
) -> Value:
    """What `x` holds after `x[i, :, j] = updates`. One mask may stand for the indices of several axes."""
    given = [(axis, each) for axis, each in enumerate(indices) if each is not None]
    if len(given) == 1 and given[0][1].type.element is ir.i1:
        return _put_where(build, x, *given[0], updates, combine)
    by_axis, position, shape = _selection(build, x, indices, check)
    updates = stretched(build, updates, shape)
    if 0 in shape or 0 in build.shape(x):
        return x
    if not by_axis:
        return build.elementwise(combine, x, updates) if combine else updates
    return build.scatter(x, by_axis, position, updates, combine)


def stretched(build: FunctionBuilder, updates: Value, shape: Shape) -> Value:
    """Broadcast as an assignment does, which also drops leading axes of size 1."""
    given = own = build.shape(updates)
    while len(own) > len(shape) and own[0] == 1:
        own = own[1:]
    common = build.common_shape(own, shape)
    if len(own) > len(shape) or any(size == 1 != other for size, other in zip(shape, common, strict=True)):
        raise Error(f"an array of shape {given} cannot be assigned to a part of shape {shape}")
    return build.broadcast(build.reshape(updates, own), shape)


def _put_where(
    build: FunctionBuilder, x: Value, first: int, mask: Value, updates: Value, combine: Combiner
) -> Value:
    shape, end = build.shape(x), first + mask.type.rank
    if end > len(shape):
        raise Error(f"a mask of shape {build.shape(mask)} cannot index an array of shape {shape}")
    for own, size in zip(build.shape(mask), shape[first:end], strict=True):
        if isinstance(own, int) and isinstance(size, int) and own != size:
            raise Error(f"a mask of shape {build.shape(mask)} cannot index an array of shape {shape}")
        build.same_size(own, size, "the sizes of a mask and of the array that it indexes")
    counted = updates.type.rank - (len(shape) - end) - 1  # The axis that runs over the picked elements.
    if counted >= 0 and build.shape(updates)[counted] != 1:
        raise Error(
            "the elements that a mask picks cannot each be given a value of their own",
            cause="how many there are depends on the data, and the size of a compiled array does not",
            remedy="choose between two arrays of the whole shape, with `where`",
        )
    updates = stretched(build, updates, (*shape[:first], 1, *shape[end:]))
    updates = build.reshape(updates, (*shape[:first], *[1] * mask.type.rank, *shape[end:]))
    new = build.elementwise(combine, x, updates) if combine else updates
    return build.select(build.broadcast(mask, shape, range(first, end)), new, x)


def _selection(
    build: FunctionBuilder, x: Value, indices: Sequence[Value | None], check: bool
) -> tuple[dict[int, Value], int, Shape]:
    """The indices of each axis, where their own axes go, and the shape of what they pick."""
    shape = build.shape(x)
    if len(indices) > len(shape):
        raise Error(f"{len(indices)} indices are too many for a tensor of rank {len(shape)}")
    by_axis = {
        axis: _places(build, each, shape[axis], check)
        for axis, each in enumerate(indices)
        if each is not None
    }
    # Indices that stand side by side put their axes where they stand. Otherwise those come first.
    position = min(by_axis) if by_axis and max(by_axis) - min(by_axis) < len(by_axis) else 0
    rest = [size for axis, size in enumerate(shape) if axis not in by_axis]
    own = build.common_shape(*map(build.shape, by_axis.values()))
    return by_axis, position, (*rest[:position], *own, *rest[position:])


def _places(build: FunctionBuilder, indices: Value, size: Size, check: bool) -> Value:
    if indices.type.element is ir.i1:
        raise Error(
            "a mask cannot pick elements",
            cause="the size of the result would depend on the data, and that of a compiled array does not",
            remedy="keep the shape, and choose the elements with `where`",
        )
    return checked(build, indices, size) if check else build.cast(indices, ir.i64)


# One index for each element.


def take_along_axis(
    build: FunctionBuilder, x: Value, indices: Value, axis: int, *, check: bool = True
) -> Value:
    """For axis 1, `result[i, j] = x[i, indices[i, j]]`."""
    axis, shape = from_the_front(axis, x.type.rank), build.shape(indices)
    indices = _places(build, indices, build.shape(x)[axis], check)
    x = _corner(build, x, with_size(shape, axis, build.shape(x)[axis]))
    if 0 in shape or 0 in build.shape(x):
        return build.full(shape, 0, x.type.element)
    axes = _along(axis, len(shape))
    return build(stablehlo.Gather(x, indices, dimension_numbers=axes, slice_sizes=(1,) * len(shape)), shape)


def put_along_axis(
    build: FunctionBuilder,
    x: Value,
    indices: Value,
    updates: Value,
    axis: int,
    combine: Combiner = None,
    *,
    check: bool = True,
) -> Value:
    """For axis 1, what `x` holds after `x[i, indices[i, j]] = updates[i, j]`."""
    axis, shape = from_the_front(axis, x.type.rank), build.shape(indices)
    if len(shape) != x.type.rank:
        raise Error(f"indices of rank {len(shape)} cannot go along an axis of a tensor of rank {x.type.rank}")
    if updates.type.rank == len(shape):
        pairs = zip(build.shape(updates), shape, strict=True)
        updates = _corner(build, updates, tuple(1 if own == 1 else size for own, size in pairs))
    for each, size in enumerate(shape):
        if each != axis:
            build.require_at_most(size, build.shape(x)[each], _TOO_MANY)
    places = [build.broadcast(build.iota((size,), 0), shape, [each]) for each, size in enumerate(shape)]
    places[axis] = _places(build, indices, build.shape(x)[axis], check)
    return index_put(build, x, places, updates, combine, check=False)


_TOO_MANY = "the indices have a longer axis than the tensor that goes with them"


def _along(axis: int, rank: int) -> stablehlo.GatherAxes:
    others = stablehlo.other_axes(rank, [axis])
    return stablehlo.GatherAxes((), (axis,), others, others, (axis,), index_vector_dim=rank)


def _corner(build: FunctionBuilder, x: Value, shape: Shape) -> Value:
    """The first so many elements along each axis."""
    if len(shape) != x.type.rank:
        raise Error(f"indices of rank {len(shape)} cannot go along an axis of a tensor of rank {x.type.rank}")
    for axis, size in enumerate(shape):
        if size != build.shape(x)[axis]:
            build.require_at_most(size, build.shape(x)[axis], _TOO_MANY)
            x = piece(build, x, axis, 0, size)
    return x


# Indices whose last axis holds a place along several axes.


def gather_nd(
    build: FunctionBuilder, x: Value, indices: Value, batch_rank: int = 0, *, check: bool = True
) -> Value:
    """`result[b, i] = x[b, *indices[b, i]]`, where `b` stands for the first `batch_rank` axes."""
    shape = build.shape(indices)[:-1]
    for own, size in zip(shape[:batch_rank], build.shape(x), strict=False):
        build.same_size(own, size, "the batch sizes of a tensor and of its indices")
    batches = [build.iota(shape, axis) for axis in range(batch_rank)]
    return index(build, x, [*batches, *_columns(build, x, indices, batch_rank, check)], check=False)


def scatter_nd(
    build: FunctionBuilder,
    x: Value,
    indices: Value,
    updates: Value,
    combine: Combiner = None,
    *,
    check: bool = True,
) -> Value:
    """What `x` holds after `x[*indices[i]] = updates[i]`."""
    return index_put(build, x, _columns(build, x, indices, 0, check), updates, combine, check=False)


def _columns(build: FunctionBuilder, x: Value, indices: Value, first: int, check: bool) -> list[Value]:
    *shape, count = build.shape(indices)
    if not isinstance(count, int) or not 0 < count <= x.type.rank - first:
        raise Error(f"an index with {count} entries cannot name a place in a tensor of rank {x.type.rank}")
    columns = (build.slice_axis(indices, len(shape), each, each + 1) for each in range(count))
    return [
        _places(build, build.squeeze(column, [len(shape)]), size, check)
        for column, size in zip(columns, build.shape(x)[first:], strict=False)
    ]


# Indices that follow a pattern.


def one_hot(build: FunctionBuilder, indices: Value, depth: Size, axis: int = -1) -> Value:
    """Booleans, with a new axis that is true at the index. One out of bounds makes nothing true."""
    axis = from_the_front(axis, indices.type.rank + 1)
    given = build.shape(indices)
    shape = (*given[:axis], depth, *given[axis:])
    spread = build.broadcast(build.cast(indices, ir.i64), shape, stablehlo.other_axes(len(shape), [axis]))
    return build.compare(Direction.EQ, spread, build.iota(shape, axis))


def diagonal(build: FunctionBuilder, x: Value, offset: int, first_axis: int, second_axis: int) -> Value:
    """The elements `x[i, i + offset]` of two axes, which give way to one new axis at the end."""
    axes = [from_the_front(axis, x.type.rank) for axis in (first_axis, second_axis)]
    if axes[0] == axes[1]:
        raise Error("a diagonal needs two different axes")
    x = build.transpose(x, [*stablehlo.other_axes(x.type.rank, axes), *axes])
    *others, rows, columns = build.shape(x)
    starts = max(-offset, 0), max(offset, 0)
    steps = build.iota((maximum(minimum(rows - starts[0], columns - starts[1]), 0),), 0)
    places = [build.add_up(steps, at) if at else steps for at in starts]
    return index(build, x, [*[None] * len(others), *places], check=False)

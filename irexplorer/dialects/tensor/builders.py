"""Short ways to build tensor ops from sizes that may be numbers or values."""

from collections.abc import Sequence

from irexplorer.dialects.arith import as_value
from irexplorer.dialects.interfaces import Index
from irexplorer.dialects.slices import Groups, Slice, dynamic_part, static_part
from irexplorer.dialects.tensor.base import Cast, size_of
from irexplorer.dialects.tensor.making import Empty, Pad, Yield
from irexplorer.dialects.tensor.parts import ExtractSlice, InsertSlice
from irexplorer.dialects.tensor.reshapes import CollapseShape, ExpandShape
from irexplorer.ir import DYNAMIC, Block, Builder, ScalarType, TensorType, Value, index
from irexplorer.ir.types import static_product


def sizes_of(build: Builder, value: Value) -> list[Index]:
    """A value for each `?`, even if its size is known, so that a tensor of these sizes has the same type."""
    return [
        as_value(build, size_of(build, value, axis)) if size == DYNAMIC else size
        for axis, size in enumerate(value.type.shape)
    ]


def empty(build: Builder, sizes: Sequence[Index], element: ScalarType) -> Value:
    return build(Empty(dynamic_part(sizes), TensorType(static_part(sizes), element)))


def cast(build: Builder, value: Value, type_: TensorType) -> Value:
    return value if value.type is type_ else build(Cast(value, type_))


def extract_slice(build: Builder, source: Value, slice_: Slice, kept: Sequence[int] | None = None) -> Value:
    """`kept` lists the axes that the result has; the others must have size 1."""
    sizes = slice_.sizes if kept is None else [slice_.sizes[axis] for axis in kept]
    return build(ExtractSlice(source, result=source.type.with_shape(static_part(sizes)), **slice_.fields()))


def insert_slice(build: Builder, source: Value, dest: Value, slice_: Slice) -> Value:
    """An inserted tensor must know the same sizes as its slice, so it may be cast."""
    if source.type.rank == len(slice_.sizes):
        source = cast(build, source, source.type.with_shape(static_part(slice_.sizes)))
    return build(InsertSlice(source, dest, **slice_.fields()))


def collapse(build: Builder, source: Value, groups: Groups) -> Value:
    return source if len(groups) == source.type.rank else build(CollapseShape(source, groups))


def expand(build: Builder, source: Value, groups: Groups, sizes: Sequence[Index]) -> Value:
    if len(sizes) == source.type.rank:
        return source
    return build(
        ExpandShape(source, groups, output_shape=dynamic_part(sizes), static_output_shape=static_part(sizes))
    )


def reshape(build: Builder, source: Value, sizes: Sequence[Index]) -> Value:
    """Any reshape: merge all the axes, then split them anew."""
    rank = source.type.rank
    flat = collapse(build, source, (tuple(range(rank)),)) if rank else expand(build, source, (), [1])
    flat = cast(build, flat, flat.type.with_shape([static_product(static_part(sizes))]))
    return expand(build, flat, (tuple(range(len(sizes))),), sizes) if sizes else collapse(build, flat, ())


def pad(build: Builder, source: Value, low: Sequence[Index], high: Sequence[Index], scalar: Value) -> Value:
    body = Block([index] * source.type.rank)
    build.inside(body).add(Yield([scalar]))
    return build(
        Pad(source, dynamic_part(low), dynamic_part(high), static_part(low), static_part(high), body)
    )


def groups_around(rank: int, kept: Sequence[int]) -> Groups:
    """Groups in which each kept axis takes in the unit axes before it, and the last also those after it."""
    ends = [*(axis + 1 for axis in kept[:-1]), rank] if kept else []
    return tuple(tuple(range(start, end)) for start, end in zip([0, *ends], ends, strict=False))


def groups_between(larger: Sequence[int], smaller: Sequence[int]) -> Groups | None:
    """The groups that collapse one shape into another with as many elements, if their sizes alone tell."""
    if larger.count(DYNAMIC) > 1 or 0 in larger:
        return None
    ends, axis = [], 0
    for size in smaller:
        start = axis
        while axis < len(larger) and (axis == start or static_product(larger[start:axis]) != size):
            axis += 1
        if axis == start or static_product(larger[start:axis]) != size:
            return None
        ends.append(axis - 1)
    return groups_around(len(larger), ends) if set(larger[axis:]) <= {1} else None

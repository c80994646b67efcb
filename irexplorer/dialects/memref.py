"""`memref`: mutable memory, and views into it."""

from __future__ import annotations

from collections.abc import Sequence

from irexplorer.dialects import arith
from irexplorer.dialects.interfaces import Index
from irexplorer.dialects.slices import (
    SLICE_SYNTAX,
    Expanding,
    Groups,
    Slice,
    Sliced,
    check_groups,
    check_mixed,
    dynamic_part,
    kept_axes,
    static_part,
)
from irexplorer.dialects.tensor import check_indices
from irexplorer.ir import (
    DYNAMIC,
    Attr,
    Builder,
    Dialect,
    IndexType,
    MemRefType,
    Op,
    Operand,
    Operands,
    Pure,
    Reads,
    Result,
    ScalarType,
    Type,
    Value,
    check_types,
    index,
)
from irexplorer.ir.types import shapes_may_agree, static_product

memref = Dialect("memref")


class Allocation(Op):
    traits = frozenset({Reads})
    sizes: Operands[IndexType]
    result: Result[MemRefType]
    alignment: Attr[int | None]
    syntax = "($sizes) : type($result)"

    def result_name(self) -> str:
        return "buffer"

    def verify(self) -> None:
        check_mixed(self, self.result.type.shape, self.sizes, "size")


@memref.op("alloc")
class Alloc(Allocation):
    """Fresh memory from the heap, which lives until `memref.dealloc`."""


@memref.op("alloca")
class Alloca(Allocation):
    """Fresh memory that belongs to this run of the kernel, and goes away by itself."""


@memref.op("dealloc")
class Dealloc(Op):
    """Give back memory from `memref.alloc`."""

    buffer: Operand[MemRefType]
    syntax = "$buffer : type($buffer)"


@memref.op("load", traits=[Reads])
class Load(Op):
    """Read one element."""

    source: Operand[MemRefType]
    indices: Operands[IndexType]
    result: Result[ScalarType]
    syntax = "$source[$indices] : type($source)"

    def infer_type(self) -> Type:
        return self.source.type.element

    def verify(self) -> None:
        check_indices(self, self.source.type, self.indices)


@memref.op("store")
class Store(Op):
    """Write one element."""

    scalar: Operand[ScalarType]
    dest: Operand[MemRefType]
    indices: Operands[IndexType]
    syntax = "$scalar, $dest[$indices] : type($dest)"

    def verify(self) -> None:
        check_indices(self, self.dest.type, self.indices)
        check_types(self, [self.scalar], [self.dest.type.element], "the scalar")


@memref.op("prefetch")
class Prefetch(Op):
    """Start to bring an element into the cache. It is only a hint, so the indices may be out of bounds."""

    source: Operand[MemRefType]
    indices: Operands[IndexType]
    syntax = "$source[$indices], read, locality<3>, data : type($source)"

    def verify(self) -> None:
        check_indices(self, self.source.type, self.indices)


@memref.op("copy")
class Copy(Op):
    """Copy every element of one view to another, which must not overlap it."""

    source: Operand[MemRefType]
    dest: Operand[MemRefType]
    syntax = "$source, $dest : type($source) to type($dest)"

    def verify(self) -> None:
        _check_alike(self, self.source.type, self.dest.type)


def _check_alike(op: Op, first: MemRefType, second: MemRefType) -> None:
    if first.element is not second.element or not shapes_may_agree(first.shape, second.shape):
        raise op.error(f"{first} and {second} differ in shape or element type")


@memref.op("dim", traits=[Pure])
class Dim(Op):
    """The size of one axis."""

    source: Operand[MemRefType]
    axis: Operand[IndexType]
    result: Result[IndexType]
    syntax = "$source, $axis : type($source)"

    def infer_type(self) -> Type:
        return index


class View(Op):
    """Another way to look at the memory of `source`. Nothing is copied."""

    traits = frozenset({Pure})
    source: Operand[MemRefType]
    result: Result[MemRefType]


@memref.op("cast")
class Cast(View):
    """The same view, with more or less of its shape and layout known."""

    syntax = "$source : type($source) to type($result)"

    def verify(self) -> None:
        _check_alike(self, self.source.type, self.result.type)


@memref.op("subview")
class SubView(Sliced, View):
    """A rectangular part of a view: offsets, sizes and strides. Axes of size 1 may be dropped."""

    syntax = f"$source{SLICE_SYNTAX} : type($source) to type($result)"

    @property
    def kept_axes(self) -> list[int]:
        return kept_axes(self.static_sizes, self.result.type.shape) or []

    def result_name(self) -> str:
        return "view"

    def verify(self) -> None:
        self.check_slice(self.source.type, self.result.type)


@memref.op("collapse_shape")
class CollapseShape(View):
    """Merge each group of axes, which must lie back to back in memory, into one."""

    reassociation: Attr[Groups]
    syntax = "$source $reassociation : type($source) into type($result)"

    def verify(self) -> None:
        check_groups(self, self.source.type, self.result.type, self.reassociation)


@memref.op("expand_shape")
class ExpandShape(Expanding, View):
    """Split each axis into a group of axes."""


def subview(build: Builder, source: Value, slice_: Slice, kept: Sequence[int] | None = None) -> Value:
    """`kept` lists the axes that the result has; the others must have size 1."""
    whole: MemRefType = source.type
    offsets, sizes, steps = map(static_part, slice_)
    kept = range(whole.rank) if kept is None else kept
    moves = [
        whole.offset,
        *(static_product(pair) for pair in zip(offsets, whole.strides, strict=True) if pair[0]),
    ]
    strides = tuple(static_product([whole.strides[axis], steps[axis]]) for axis in kept)
    layout = strides, DYNAMIC if DYNAMIC in moves else sum(moves)
    type_ = MemRefType(tuple(sizes[axis] for axis in kept), whole.element, layout, whole.space)
    return build(SubView(source, type_, **slice_.fields()))


def expand(build: Builder, source: Value, groups: Groups, sizes: Sequence[Index]) -> Value:
    old: MemRefType = source.type
    shape = static_part(sizes)
    strides = [
        static_product([stride, *shape[axis + 1 : group[-1] + 1]])
        for stride, group in zip(old.strides, groups, strict=True)
        for axis in group
    ]
    layout = old.layout and (tuple(strides) or (1,) * len(shape), old.offset)
    type_ = MemRefType(shape, old.element, layout, old.space)
    return build(ExpandShape(source, type_, groups, dynamic_part(sizes), shape))


def innermost_axis(shape: Sequence[int], group: Sequence[int]) -> int:
    """The axis of a group whose stride the merged axis has."""
    return next((axis for axis in reversed(group) if shape[axis] != 1), group[-1])


def sizes_of(build: Builder, source: Value) -> list[Index]:
    shape = enumerate(source.type.shape)
    return [
        build(Dim(source, arith.constant(build, axis))) if size == DYNAMIC else size for axis, size in shape
    ]

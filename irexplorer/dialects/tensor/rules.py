"""Simplifications of tensor ops."""

from irexplorer.dialects import affine, arith
from irexplorer.dialects.interfaces import Index
from irexplorer.dialects.slices import Slice, Sliced, kept_axes
from irexplorer.dialects.tensor import builders
from irexplorer.dialects.tensor.base import Dim, inherited_size
from irexplorer.dialects.tensor.making import Empty
from irexplorer.dialects.tensor.parts import ExtractSlice, InsertSlice
from irexplorer.dialects.tensor.reshapes import CollapseShape, ExpandShape, Reshape
from irexplorer.ir import DYNAMIC, Builder
from irexplorer.rewrite import Declined, Outcome, canonical


@canonical
def trace_size_to_its_source(op: Dim, build: Builder) -> Outcome:
    """A tensor's size follows from what it is made of, so the size can be had without making the tensor."""
    axis = arith.constant_int(op.axis)
    if axis is None:
        return Declined("the axis is not known until run time")
    size: Index | None = op.source.type.shape[axis]
    if size == DYNAMIC:
        size = inherited_size(build, op.source, axis)
    return Declined("the size is not known any earlier") if size is None else arith.as_value(build, size)


@canonical
def reshape_nothing(op: ExtractSlice | Reshape, build: Builder) -> Outcome:
    """A slice or reshape of a tensor with no contents is a tensor with no contents."""
    if not isinstance(op.source.owner, Empty):
        return Declined("the source has contents")
    return builders.empty(build, builders.sizes_of(build, op.result), op.result.type.element)


@canonical
def merge_slices(op: ExtractSlice, build: Builder) -> Outcome:
    """A slice of a slice is one slice of the original."""
    inner = op.source.owner
    if not isinstance(inner, ExtractSlice) or list(op.source.users) != [op]:
        return Declined("the source is not a slice that only this op uses")
    algebra, kept = affine.Algebra(), inner.kept_axes
    offsets, sizes, strides = map(list, inner.slice)
    for axis, offset, size, stride in zip(kept, *op.slice, strict=True):
        step = algebra[strides[axis]]
        offsets[axis] = algebra.build(build, algebra[offsets[axis]] + algebra[offset] * step)
        sizes[axis], strides[axis] = size, algebra.build(build, algebra[stride] * step)
    kept = [kept[axis] for axis in op.kept_axes]
    return builders.extract_slice(build, inner.source, Slice.of(offsets, sizes, strides), kept)


def _can_have_shape(op: Sliced, shape: tuple[int, ...]) -> bool:
    return kept_axes(op.static_sizes, shape) is not None


@canonical
def drop_unit_axes_in_slice(op: CollapseShape, build: Builder) -> Outcome:
    """A slice can drop axes of size 1 by itself."""
    inner = op.source.owner
    if not isinstance(inner, ExtractSlice) or not _can_have_shape(inner, op.result.type.shape):
        return Declined("this does more than drop unit axes of a slice")
    return build(ExtractSlice(inner.source, result=op.result.type, **inner.slice.fields()))


@canonical
def add_unit_axes_in_insert(op: InsertSlice, build: Builder) -> Outcome:
    """An insertion can add axes of size 1 by itself."""
    inner = op.source.owner
    if not isinstance(inner, ExpandShape) or not _can_have_shape(op, inner.source.type.shape):
        return Declined("the source is not just given more unit axes")
    op.source = inner.source
    return op


@canonical
def merge_reshapes(op: Reshape, build: Builder) -> Outcome:
    """Two reshapes in a row are one, if the first and last shapes differ only by merged or split axes."""
    inner = op.source.owner
    if not isinstance(inner, Reshape):
        return Declined("the source is not a reshape")
    source, target = inner.source.type, op.result.type
    larger, smaller = (source, target) if source.rank > target.rank else (target, source)
    groups = builders.groups_between(larger.shape, smaller.shape)
    if groups is None or source.rank == target.rank:
        return Declined("{} cannot become {} in one step", source, target)
    if larger is source:
        return builders.collapse(build, inner.source, groups)
    return builders.expand(build, inner.source, groups, builders.sizes_of(build, op.result))

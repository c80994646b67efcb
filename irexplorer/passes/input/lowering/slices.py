"""Slices, updates, concatenation and padding. They become slices of tensors, which often need no copy."""

from collections.abc import Sequence

from irexplorer.dialects import stablehlo, tensor
from irexplorer.dialects.interfaces import Index
from irexplorer.dialects.slices import Slice
from irexplorer.ir import Builder, Value
from irexplorer.passes.input.lowering.indices import IndexMath, read
from irexplorer.passes.input.lowering.nests import filled, lowering

DOES_NOT_FIT = "the slice does not fit in the operand"


@lowering
def lower_slice(op: stablehlo.Slice, build: Builder) -> Value:
    """The same slice, given by its sizes instead of its limits."""
    return _strided_slice(build, op.operand, op.start_indices, op.limit_indices, op.strides)


@lowering
def lower_real_dynamic_slice(op: stablehlo.RealDynamicSlice, build: Builder) -> Value:
    """The same slice, with its bounds read out of their tensors."""
    return _strided_slice(build, op.operand, *map(IndexMath(build).entries, op.shape_operands))


def _strided_slice(
    build: Builder, source: Value, starts: Sequence[Index], limits: Sequence[Index], strides: Sequence[Index]
) -> Value:
    math, sizes = IndexMath(build), []
    for start, limit, stride, room in zip(starts, limits, strides, math.sizes(source), strict=True):
        for low, high in ((0, start), (start, limit), (limit, room), (1, stride)):
            math.require_ordered(low, high, DOES_NOT_FIT)
        sizes.append(math.divide(math.add(math.subtract(limit, start), stride, -1), stride))
    return take_slice(build, source, Slice.of(starts, sizes, strides))


@lowering
def lower_dynamic_slice(op: stablehlo.DynamicSlice, build: Builder) -> Value:
    """Clamp each start so that the slice fits, since `tensor.extract_slice` trusts its offsets."""
    return take_slice(build, op.operand, _clamped_slice(op, build, op.sizes))


@lowering
def lower_dynamic_update_slice(op: stablehlo.DynamicUpdateSlice, build: Builder) -> Value:
    """Clamp each start so that the update fits. Later, the insertion can become a write in place."""
    slice_ = _clamped_slice(op, build, tensor.sizes_of(build, op.update))
    if 0 in slice_.sizes:
        return op.operand
    return tensor.insert_slice(build, op.update, op.operand, slice_)


def _clamped_slice(
    op: stablehlo.DynamicSlice | stablehlo.DynamicUpdateSlice, build: Builder, sizes: Sequence[Index]
) -> Slice:
    math, offsets = IndexMath(build), []
    for start, size, room in zip(op.start_indices, sizes, math.sizes(op.operand), strict=True):
        math.require_ordered(size, room, DOES_NOT_FIT)
        offsets.append(math.clamp(math.read(start, []), math.subtract(room, size)))
    return Slice.of(offsets, sizes)


@lowering
def lower_concatenate(op: stablehlo.Concatenate, build: Builder) -> Value:
    """Insert each operand at its place in a new tensor."""
    math, joined = IndexMath(build), op.dimension
    columns = list(zip(*map(math.sizes, op.inputs), strict=True))
    sizes = [math.add(*each) if axis == joined else math.agree(each) for axis, each in enumerate(columns)]
    result = tensor.empty(build, sizes, op.result.type.element)
    offsets: list[Index] = [0] * len(sizes)
    for part, length in zip(op.inputs, columns[joined], strict=True):
        slice_ = Slice.of(offsets, [*sizes[:joined], length, *sizes[joined + 1 :]])
        if 0 not in slice_.sizes:
            result = tensor.insert_slice(build, part, result, slice_)
        offsets[joined] = math.add(offsets[joined], length)
    return result


@lowering
def lower_pad(op: stablehlo.Pad, build: Builder) -> Value:
    """Add the positive edges and the interior, then slice off the negative edges."""
    return pad(build, op.operand, read(build, op.padding_value), op.low, op.high, op.interior)


@lowering
def lower_dynamic_pad(op: stablehlo.DynamicPad, build: Builder) -> Value:
    """The same pad, with its amounts read out of their tensors."""
    math = IndexMath(build)
    low, high, interior = map(math.entries, op.shape_operands)
    for gap in interior:
        math.require_ordered(0, gap, "interior padding cannot be negative")
    return pad(build, op.operand, read(build, op.padding_value), low, high, interior)


def pad(
    build: Builder,
    source: Value,
    scalar: Value,
    low: Sequence[Index],
    high: Sequence[Index],
    interior: Sequence[Index],
) -> Value:
    math = IndexMath(build)
    before, after = ([math.at_least(edge, 0) for edge in edges] for edges in (low, high))
    own_sizes = math.sizes(source)
    spread = [spread_size(math, size, gap) for size, gap in zip(own_sizes, interior, strict=True)]
    if 0 in own_sizes:
        source = filled(build, list(map(math.add, spread, before, after)), scalar)
    elif any(gap != 0 for gap in interior):
        places = Slice.of(before, own_sizes, [math.add(gap, 1) for gap in interior])
        background = filled(build, list(map(math.add, spread, before, after)), scalar)
        source = tensor.insert_slice(build, source, background, places)
    elif any(edge != 0 for edge in before + after):
        source = tensor.pad(build, source, before, after, scalar)
    if before + after == [*low, *high]:
        return source
    sizes = list(map(math.add, spread, low, high))
    for size in sizes:
        math.require_ordered(0, size, "the padding cuts off more than there is")
    return take_slice(build, source, Slice.of(map(math.subtract, before, low), sizes))


def take_slice(build: Builder, source: Value, slice_: Slice) -> Value:
    """An empty slice may start at the very end, where `tensor.extract_slice` may not."""
    if 0 in slice_.sizes:
        return tensor.empty(build, slice_.sizes, source.type.element)
    return tensor.extract_slice(build, source, slice_)


def spread_size(math: IndexMath, size: Index, gap: Index) -> Index:
    """The room that so many elements take with a gap between each two."""
    if gap == 0:
        return size
    return math.at_least(math.subtract(math.multiply(size, math.add(gap, 1)), gap), 0)

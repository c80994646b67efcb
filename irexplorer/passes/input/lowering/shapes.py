"""Broadcasts, transposes, reshapes and iotas."""

import operator
from collections.abc import Sequence
from itertools import accumulate, pairwise
from math import prod

from irexplorer.dialects import arith, linalg, stablehlo, tensor
from irexplorer.dialects.arith import IntegerPredicate
from irexplorer.dialects.interfaces import Index
from irexplorer.dialects.slices import static_part
from irexplorer.ir import DYNAMIC, AffineMap, Builder, Value, i32, index
from irexplorer.ir.affine import dim
from irexplorer.ir.types import static_product
from irexplorer.passes.input.lowering.elements import convert
from irexplorer.passes.input.lowering.indices import IndexMath, read, same_size
from irexplorer.passes.input.lowering.nests import loop_indices, lowering, tabulate


def _result_sizes(op: stablehlo.TensorOp, build: Builder) -> list[Index]:
    """The sizes in the result's type, and those that a shape operand gives."""
    declared, math = op.result.type.shape, IndexMath(build)
    if not isinstance(op, stablehlo.DynamicallyShaped):
        return list(declared)
    sizes = []
    for given, stated in zip(math.entries(op.shape_operands[0]), declared, strict=True):
        math.require_ordered(0, given, "a size is negative")
        sizes.append(
            given if stated == DYNAMIC else math.agree([given, stated], "the shape does not fit the type")
        )
    return sizes


@lowering
def lower_dimension_size(op: stablehlo.GetDimensionSize, build: Builder) -> Value:
    """Ask the tensor for its size, and wrap that in a tensor."""
    size = arith.as_value(build, tensor.size_of(build, op.operand, op.dimension))
    return build(tensor.FromElements([build(arith.IndexCast(size, i32))], op.result.type))


@lowering
def lower_iota(op: stablehlo.Counting, build: Builder) -> Value:
    """A loop nest with no inputs, whose body gives the index of one of its loops."""
    element = op.result.type.element

    def count(at: Builder) -> Value:
        return convert(at, at(linalg.LoopIndex(op.dimension)), index, element)

    return tabulate(build, _result_sizes(op, build), [element], [], count)[0]


@lowering
def lower_transpose(op: stablehlo.Transpose, build: Builder) -> Value:
    """A copy whose input map names the loops in another order."""
    sizes = IndexMath(build).sizes(op.operand)
    result = tensor.empty(build, [sizes[axis] for axis in op.permutation], op.result.type.element)
    return linalg.copy(build, op.operand, result, AffineMap.selecting(len(sizes), op.permutation).inverse())


@lowering
def lower_broadcast(op: stablehlo.Broadcasting, build: Builder) -> Value:
    """A copy whose input map ignores the loops along which the operand is repeated."""
    sizes, own_sizes = _result_sizes(op, build), IndexMath(build).sizes(op.operand)
    if isinstance(op, stablehlo.DynamicBroadcastInDim):
        for axis in op.known_nonexpanding_dimensions or ():
            loop = op.dimensions[axis]
            own_sizes[axis] = sizes[loop] = IndexMath(build).agree([own_sizes[axis], sizes[loop]])
    pairs = list(zip(own_sizes, op.dimensions, strict=True))
    if any(isinstance(own, Value) and not same_size(own, sizes[loop]) for own, loop in pairs):
        return _broadcast_at_run_time(op, build, sizes, pairs)
    for own, loop in pairs:
        if isinstance(own, int) and own != 1:
            sizes[loop] = IndexMath(build).agree([own, sizes[loop]], _NOT_BROADCASTABLE)
    indices = [dim(loop) if same_size(own, sizes[loop]) else 0 for own, loop in pairs]
    result = tensor.empty(build, sizes, op.result.type.element)
    return linalg.copy(build, op.operand, result, AffineMap.of(len(sizes), indices))


_NOT_BROADCASTABLE = "an axis can be repeated only if its size is 1"


def _broadcast_at_run_time(
    op: stablehlo.Broadcasting, build: Builder, sizes: Sequence[Index], pairs: Sequence[tuple[Index, int]]
) -> Value:
    """No map can say "this loop, unless the size is 1", so the body works out where to read."""
    math, steps = IndexMath(build), []
    for own, loop in pairs:
        repeated, kept = (math.compare(own, IntegerPredicate.EQ, size) for size in (1, sizes[loop]))
        math.require(build(arith.OrI(repeated, kept)), _NOT_BROADCASTABLE)
        steps.append(math.select(repeated, 0, 1))

    def element(at: Builder) -> Value:
        place = [at(linalg.LoopIndex(loop)) for loop in op.dimensions]
        return read(at, op.operand, list(map(IndexMath(at).multiply, place, steps)))

    return tabulate(build, sizes, [op.result.type.element], [], element)[0]


@lowering
def lower_reverse(op: stablehlo.Reverse, build: Builder) -> Value:
    """Each element is read from as far before the end as it stands after the start."""
    return reverse(build, op.operand, op.dimensions)


def reverse(build: Builder, source: Value, axes: Sequence[int]) -> Value:
    sizes = IndexMath(build).sizes(source)

    def mirrored(at: Builder) -> Value:
        math, place = IndexMath(at), loop_indices(at, len(sizes))
        for axis in axes:
            place[axis] = math.subtract(math.add(sizes[axis], -1), place[axis])
        return read(at, source, place)

    return tabulate(build, sizes, [source.type.element], [], mirrored)[0] if axes else source


@lowering
def lower_reshape(op: stablehlo.Reshaping, build: Builder) -> Value:
    """Merge neighbouring axes, then split them anew. No element moves."""
    sizes, source = _result_sizes(op, build), op.operand
    shape = static_part(sizes)
    if source.type.is_static and static_product(shape) not in (source.type.size, DYNAMIC):
        raise op.error(
            f"the {source.type.size} elements of {source.type} do not fill the shape {list(shape)}"
        )
    if DYNAMIC in source.type.shape + shape or 0 in shape:
        return _reshape_at_run_time(build, source, sizes)
    return _regroup(build, source, shape) or _regroup_twice(build, source, shape)


def _regroup(build: Builder, source: Value, shape: Sequence[int]) -> Value | None:
    """The reshape, if it only merges axes or only splits them."""
    if (groups := tensor.groups_between(source.type.shape, shape)) is not None:
        return tensor.collapse(build, source, groups)
    if (groups := tensor.groups_between(shape, source.type.shape)) is not None:
        return tensor.expand(build, source, groups, shape)
    return None


def _regroup_twice(build: Builder, source: Value, shape: Sequence[int]) -> Value:
    """Go by way of the shape that keeps just the boundaries between axes that both shapes have."""
    before, after = (set(accumulate(each, operator.mul, initial=1)) for each in (source.type.shape, shape))
    merged = _regroup(build, source, [end // start for start, end in pairwise(sorted(before & after))])
    result = merged and _regroup(build, merged, shape)
    assert result is not None
    return result


def _reshape_at_run_time(build: Builder, source: Value, sizes: Sequence[Index]) -> Value:
    """Axes that both shapes share stay as they are, so that `? x 1` and `?` hardly differ."""
    math = IndexMath(build)
    own = math.sizes(source)
    if not own or not sizes or 0 in own or 0 in sizes:
        math.agree([math.multiply(*own), math.multiply(*sizes)], _COUNT_CHANGES)
        return tensor.reshape(build, source, sizes)
    merging, splitting = (
        tuple(tuple(range(start, end)) for start, end in pairwise(boundaries))
        for boundaries in zip(*_shared_boundaries(own, sizes), strict=True)
    )
    shape = []
    for old, new in zip(merging, splitting, strict=True):
        before, after = [own[axis] for axis in old], [sizes[axis] for axis in new]
        shape.append(static_product(static_part(after)))
        if not _same_product(before, after):
            math.agree([math.multiply(*before), math.multiply(*after)], _COUNT_CHANGES)
    merged = tensor.collapse(build, source, merging)
    return tensor.expand(build, tensor.cast(build, merged, merged.type.with_shape(shape)), splitting, sizes)


_COUNT_CHANGES = "the number of elements changes"


def _shared_boundaries(first: Sequence[Index], second: Sequence[Index]) -> list[tuple[int, int]]:
    """Places in two shapes, ascending, that cut both into parts with as many elements."""

    def is_shared(left: int, right: int) -> bool:
        heads, tails = (first[:left], second[:right]), (first[left:], second[right:])
        # If the parts on one side have no elements, those on the other may differ. So they must not be `?`.
        known = [_same_product(*parts) for parts in (heads, tails)]
        static = [DYNAMIC not in static_part(parts[0]) for parts in (heads, tails)]
        return all(known) or any(map(operator.and_, known, static))

    found = [(0, 0)]
    for left in range(1, len(first)):
        found += [(left, right) for right in range(found[-1][1] + 1, len(second)) if is_shared(left, right)][
            :1
        ]
    return [*found, (len(first), len(second))]


def _same_product(first: Sequence[Index], second: Sequence[Index]) -> bool:
    numbers = (prod(size for size in each if isinstance(size, int)) for each in (first, second))
    left, right = ([size for size in each if isinstance(size, Value)] for each in (first, second))
    return len(set(numbers)) == 1 and len(left) == len(right) and all(map(same_size, left, right))

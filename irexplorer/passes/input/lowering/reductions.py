"""Reductions, over whole axes or under a sliding window."""

from collections.abc import Sequence

from irexplorer.dialects import stablehlo, tensor
from irexplorer.dialects.interfaces import Index
from irexplorer.ir import AffineMap, Builder, Value, i1
from irexplorer.ir.affine import dim
from irexplorer.passes.input.lowering.elements import convert
from irexplorer.passes.input.lowering.indices import IndexMath, read
from irexplorer.passes.input.lowering.nests import Read, accumulate, loop_sizes, lowering
from irexplorer.passes.input.lowering.regions import apply_region
from irexplorer.passes.input.lowering.windows import count_positions, pad_for_window, window_index


@lowering
def lower_reduce(op: stablehlo.Reduce, build: Builder) -> Sequence[Value]:
    """Fill the result with the initial value. The axes that stay get parallel loops; the others reduce."""
    rank = op.inputs[0].type.rank
    kept = stablehlo.other_axes(rank, op.dimensions)
    map_ = AffineMap.selecting(rank, [*kept, *sorted(op.dimensions)]).inverse()
    reads = [(each, map_) for each in op.inputs]
    return _combine(op, build, list(loop_sizes(build, reads).values())[: len(kept)], reads)


@lowering
def lower_reduce_window(op: stablehlo.ReduceWindow, build: Builder) -> Sequence[Value]:
    """Pad with the initial value, and reduce over the window.

    A loop takes its size from an operand, so an empty tensor of the window's shape comes along.
    """
    math, window = IndexMath(build), dict(enumerate(op.window))
    padded = [
        pad_for_window(build, x, read(build, y), window)
        for x, y in zip(op.inputs, op.init_values, strict=True)
    ]
    lengths = map(math.agree, zip(*map(math.sizes, padded), strict=True))
    sizes = [count_positions(math, each, each.size, n) for each, n in zip(op.window, lengths, strict=True)]
    wide_axes = [axis for axis in window if window[axis].size > 1]
    loop_of = {axis: loop for loop, axis in enumerate(wide_axes, len(window))}
    indices = [
        window_index(each, axis, loop_of[axis]) if axis in loop_of else dim(axis) * each.stride
        for axis, each in window.items()
    ]
    loop_count = len(window) + len(wide_axes)
    reads = [(each, AffineMap.of(loop_count, indices)) for each in padded]
    shape = tensor.empty(build, [window[axis].size for axis in wide_axes], i1)
    return _combine(op, build, sizes, [*reads, (shape, AffineMap.selecting(loop_count, loop_of.values()))])


def _combine(
    op: stablehlo.Reducing, build: Builder, sizes: Sequence[Index], reads: Sequence[Read]
) -> Sequence[Value]:
    def as_totals(at: Builder, scalars: Sequence[Value]) -> list[Value]:
        return [
            convert(at, scalar, input_.type.element, result.type.element)
            for scalar, input_, result in zip(scalars, op.inputs, op.results, strict=False)
        ]

    def step(at: Builder, *elements: Value) -> list[Value]:
        return apply_region(at, op.body, [*elements[len(reads) :], *as_totals(at, elements)])

    return accumulate(
        build, sizes, as_totals(build, [read(build, each) for each in op.init_values]), reads, step
    )

"""Matrix products and convolutions. They have the same body, and differ only in their indexing maps."""

from collections.abc import Sequence

from irexplorer.dialects import arith, stablehlo, tensor
from irexplorer.dialects.interfaces import Index
from irexplorer.dialects.slices import Groups
from irexplorer.dialects.stablehlo import Axes
from irexplorer.ir import AffineExpr, AffineMap, Builder, Value, bf16, f16, f32
from irexplorer.ir.affine import dim
from irexplorer.passes.input.lowering.elements import ADD, MULTIPLY, convert
from irexplorer.passes.input.lowering.indices import IndexMath
from irexplorer.passes.input.lowering.nests import Read, accumulate, loop_sizes, lowering
from irexplorer.passes.input.lowering.pointwise import converted
from irexplorer.passes.input.lowering.shapes import reverse
from irexplorer.passes.input.lowering.windows import count_positions, pad_for_window, window_index


@lowering
def lower_product(op: stablehlo.Product, build: Builder) -> Value:
    """A parallel loop for each axis of the result, and a reduction loop for each pair of contracting axes."""
    axes, (rows, columns), rank = op.axes, op.free_axes, op.result.type.rank
    loops = range(rank + len(axes.lhs_contracting_dimensions))
    first_row, first_column = len(axes.lhs_batching_dimensions), rank - len(columns)

    def reading(operand: Value, batch: Axes, free: Axes, summed: Axes, free_loops: range) -> Read:
        loop_of = dict(
            zip(batch + free + summed, [*loops[:first_row], *free_loops, *loops[rank:]], strict=True)
        )
        return operand, AffineMap.selecting(len(loops), [loop_of[axis] for axis in sorted(loop_of)])

    row_loops, column_loops = loops[first_row:first_column], loops[first_column:rank]
    reads = [
        reading(op.lhs, axes.lhs_batching_dimensions, rows, axes.lhs_contracting_dimensions, row_loops),
        reading(op.rhs, axes.rhs_batching_dimensions, columns, axes.rhs_contracting_dimensions, column_loops),
    ]
    return _sum_of_products(op, build, list(loop_sizes(build, reads).values())[:rank], reads)


def _sum_of_products(
    op: stablehlo.Contraction, build: Builder, sizes: Sequence[Index], reads: Sequence[Read]
) -> Value:
    element = op.result.type.element
    wide = f32 if element in (f16, bf16) else element

    def multiply_add(at: Builder, a: Value, b: Value, total: Value) -> Value:
        factors = convert(at, a, op.lhs.type.element, wide), convert(at, b, op.rhs.type.element, wide)
        return ADD(at, wide, total, MULTIPLY(at, wide, *factors))

    (sums,) = accumulate(build, sizes, [arith.constant(build, 0, wide)], reads, multiply_add)
    return converted(build, sums, element)


@lowering
def lower_convolution(op: stablehlo.Convolution, build: Builder) -> Value:
    """Pad the input; then the window is a sum in its map, `position * stride + offset * dilation`.

    Groups are split off into an axis of their own, which all three tensors share as they would a batch.
    """
    layouts, math = op.layouts, IndexMath(build)
    zero = arith.constant(build, 0, op.lhs.type.element)
    image = pad_for_window(build, op.lhs, zero, dict(zip(layouts.input.spatial, op.window, strict=True)))
    kernel = reverse(build, op.rhs, op.reversed_axes)
    image_sizes, kernel_sizes = math.sizes(image), math.sizes(kernel)
    loops = _ConvolutionLoops(op)
    reads = [
        _split_groups(build, image, loops.grouped_input_axis, loops, loops.image_indices()),
        _split_groups(build, kernel, layouts.kernel.outer, loops, loops.kernel_indices()),
    ]
    sizes = loop_sizes(build, reads)
    for axis, window in enumerate(op.window):
        size, length = kernel_sizes[layouts.kernel.spatial[axis]], image_sizes[layouts.input.spatial[axis]]
        sizes[loops.positions[axis]] = count_positions(math, window, size, length)
    sums = _sum_of_products(op, build, [sizes[loop] for loop in range(loops.parallel_count)], reads)
    if loops.groups == 1:
        return sums
    return tensor.collapse(build, sums, _pair_at(layouts.output.feature, op.result.type.rank))


class _ConvolutionLoops:
    """Numbers the loops: the result's axes, with the group just before the feature, and then the kernel's."""

    def __init__(self, op: stablehlo.Convolution) -> None:
        self._op = op
        input_, kernel, output = op.layouts.input, op.layouts.kernel, op.layouts.output
        self.groups = op.feature_group_count * op.batch_group_count
        self.grouped_input_axis = input_.outer if op.batch_group_count > 1 else input_.feature
        extra = int(self.groups > 1)
        self.group = output.feature
        self.batch, self.output_feature, *self.positions = (
            axis + extra * (axis >= self.group) for axis in output.axes
        )
        self.parallel_count = len(output.axes) + extra
        summed = kernel.axes[1:]
        self.input_feature, *self.offsets = (
            self.parallel_count + sorted(summed).index(axis) for axis in summed
        )
        self.count = self.parallel_count + len(summed)

    def image_indices(self) -> list[AffineExpr]:
        spatial = list(map(window_index, self._op.window, self.positions, self.offsets))
        return self._op.layouts.input.arrange(dim(self.batch), dim(self.input_feature), spatial)

    def kernel_indices(self) -> list[AffineExpr]:
        loops = self._op.layouts.kernel.arrange(self.output_feature, self.input_feature, self.offsets)
        return list(map(dim, loops))


def _split_groups(
    build: Builder, source: Value, axis: int, loops: _ConvolutionLoops, indices: list[AffineExpr]
) -> Read:
    if loops.groups > 1:
        math, sizes = IndexMath(build), tensor.sizes_of(build, source)
        share = math.divide(sizes[axis], loops.groups)
        math.agree(
            [sizes[axis], math.multiply(share, loops.groups)], "an axis does not split into the groups"
        )
        sizes[axis : axis + 1] = loops.groups, share
        source = tensor.expand(build, source, _pair_at(axis, source.type.rank), sizes)
        indices.insert(axis, dim(loops.group))
    return source, AffineMap.of(loops.count, indices)


def _pair_at(axis: int, rank: int) -> Groups:
    """The groups of a reshape in which one axis of `rank` stands for two."""
    return tuple((a, a + 1) if a == axis else (a + (a > axis),) for a in range(rank))

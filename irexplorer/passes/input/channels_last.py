"""Give convolutions their channels last, and keep that order through the ops between them.

    %c = convolution(%x) : NCHW    ==>    %c = convolution(transpose(%x)) : NHWC
    %r = relu(%c)                         %r = relu(%c)
    %d = convolution(%r) : NCHW           %d = transpose(convolution(%r))

A kernel's vectors run along its result's last axis. Channels suit that: they come in round numbers, and no
stride or edge of a window falls between them. PyTorch and ONNX put them first. So each convolution that
gains is turned, and followed by a transpose that turns its result back. One sweep then sinks those
transposes through their users, until the next convolution takes them in or the model ends.
Why it is correct: an op gives the same elements if its operands' axes and its own lists are permuted alike.
Leaves alone: the program's own transposes. Those made here of weights and broadcasts move no data, since
fusion folds them into indexing maps.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

from irexplorer.dialects import stablehlo
from irexplorer.dialects.scalar_ops import typed_attr
from irexplorer.dialects.stablehlo import Axes
from irexplorer.dialects.stablehlo.attributes import ConvolutionAxes, Layout
from irexplorer.ir import Block, Builder, DenseElements, Module, Op, Value, clone, is_dead
from irexplorer.passes.common.carried_attributes import carrying_attributes
from irexplorer.rewrite import Declined, module_pass, rewriting

# Fewer channels than this would leave most lanes of a vector idle.
_FEWEST_CHANNELS = 8
# Beside a sum of so many products for each element, transposing that element costs little.
_LONG_SUM = 128

# The ops that a transpose sinks through, with their attributes that have an item for each axis.
_BY_AXIS: dict[type[Op], tuple[str, ...]] = {
    stablehlo.Pointwise: (),
    stablehlo.Concatenate: (),
    stablehlo.Reduce: (),
    stablehlo.Pad: ("low", "high", "interior"),
    stablehlo.Slice: ("start_indices", "limit_indices", "strides"),
    stablehlo.ReduceWindow: (
        "window_dimensions",
        "window_strides",
        "base_dilations",
        "window_dilations",
        "padding",
    ),
}


@module_pass("iree-preprocessing-convert-conv-to-channels-last")
def convert_to_channels_last(module: Module) -> None:
    convolutions = [op for op in module.walk(stablehlo.Convolution) if not _has_channels_last(op)]
    for block in dict.fromkeys(op.block for op in convolutions):
        with carrying_attributes():
            _sweep(block)


def _sweep(block: Block) -> None:
    turned = _Turned()
    for op in block.ops:
        if isinstance(op, stablehlo.Convolution) and not _has_channels_last(op):
            if obstacle := _why_no_gain(op, turned):
                obstacle.report(turn_convolution, op)
            else:
                turned.rewrite(turn_convolution, op)
        elif any(operand in turned.orders for operand in op.operands):
            if _lets_transpose_through(op):
                turned.rewrite(sink_transpose, op)
            else:
                Declined("{} needs the axes in their first order", op).report(sink_transpose, op)


class _Turned:
    """The values that exist in another order, each of them now a transpose of that."""

    def __init__(self) -> None:
        self.orders: dict[Value, Axes] = {}

    def rewrite(self, function: Callable[[Any, Builder, "_Turned"], Sequence[Value]], op: Op) -> None:
        transposes = dict.fromkeys(each.producer for each in op.operands if each in self.orders)
        with rewriting(function, op):
            op.replace_with(function(op, Builder.before(op), self))
            for transpose in transposes:
                if transpose and is_dead(transpose):
                    transpose.erase()

    def into(self, build: Builder, value: Value, order: Axes) -> Value:
        """The value with its axes in this order."""
        if value in self.orders and isinstance(transpose := value.owner, stablehlo.Transpose):
            value, order = transpose.operand, _permuted(transpose.permutation, order)
        return _transpose(build, value, order)

    def back(self, build: Builder, value: Value, order: Axes) -> Value:
        """What `value` was before its axes were put in this order."""
        restored = _transpose(build, value, tuple(map(order.index, range(len(order)))))
        if restored is not value:
            self.orders[restored] = order
        return restored


def _permuted(items: Sequence[Any], order: Axes) -> tuple[Any, ...]:
    return tuple(items[axis] for axis in order)


def _transpose(build: Builder, value: Value, order: Axes) -> Value:
    return value if list(order) == sorted(order) else build(stablehlo.Transpose(value, permutation=order))


def _has_channels_last(op: stablehlo.Convolution) -> bool:
    return op.layouts.output.feature == op.result.type.rank - 1


def _lets_transpose_through(op: Op) -> bool:
    if isinstance(op, stablehlo.BitcastConvert):
        return op.operand.type.rank == op.result.type.rank
    return isinstance(op, tuple(_BY_AXIS))


def _why_no_gain(op: stablehlo.Convolution, turned: _Turned) -> Declined | None:
    kernel, groups = op.rhs.type, op.feature_group_count * op.batch_group_count
    if not kernel.is_static:
        return Declined("the size of its kernel is not known until run time")
    channels, *summed = _permuted(kernel.shape, op.layouts.kernel.axes)
    # The lanes run within a group, unless each has one channel, as in a depthwise convolution.
    lanes = groups if channels == groups else channels // groups
    if lanes < _FEWEST_CHANNELS:
        return Declined("{} channels would not fill a vector", lanes)
    if op.lhs in turned.orders or math.prod(summed) >= _LONG_SUM or _feeds_convolution(op):
        return None
    return Declined("it does too little work to repay a transpose before it and another after")


def _feeds_convolution(op: Op) -> bool:
    waiting, seen = [op], {op}
    while waiting:
        for user in (user for result in waiting.pop().results for user in result.users):
            if isinstance(user, stablehlo.Convolution):
                return True
            if user not in seen and _lets_transpose_through(user):
                seen.add(user)
                waiting.append(user)
    return False


def turn_convolution(op: stablehlo.Convolution, build: Builder, turned: _Turned) -> Sequence[Value]:
    """Convolve with the channels last, where they fill the vectors, and transpose the result back."""
    image, kernel, output = op.layouts.input, op.layouts.kernel, op.layouts.output
    last, order = len(image.axes) - 1, (output.outer, *output.spatial, output.feature)
    operands = [
        turned.into(build, op.lhs, (image.outer, *image.spatial, image.feature)),
        turned.into(build, op.rhs, (*kernel.spatial, kernel.feature, kernel.outer)),
    ]
    moved = _with_operands(op, operands, order)
    channels_last = Layout(0, last, tuple(range(1, last)))
    moved.layouts = ConvolutionAxes(
        channels_last, Layout(last, last - 1, tuple(range(last - 1))), channels_last
    )
    return [turned.back(build, build(moved), order)]


def sink_transpose(op: Op, build: Builder, turned: _Turned) -> Sequence[Value]:
    """Work on the tensor as it was before the transpose, and transpose the result instead."""
    order = result_order = next(turned.orders[each] for each in op.operands if each in turned.orders)
    operands = [turned.into(build, each, order) if each.type.rank else each for each in op.operands]
    if isinstance(op, stablehlo.Reduce):
        kept = stablehlo.other_axes(len(order), op.dimensions)
        result_order = tuple(kept.index(axis) for axis in order if axis in kept)
    moved = _with_operands(op, operands, result_order)
    if isinstance(moved, stablehlo.Reduce):
        moved.dimensions = tuple(sorted(map(order.index, moved.dimensions)))
    elif isinstance(moved, stablehlo.Concatenate):
        moved.dimension = order.index(moved.dimension)
    for field in next(fields for kind, fields in _BY_AXIS.items() if isinstance(op, kind)):
        if isinstance(items := getattr(op, field), DenseElements):
            setattr(moved, field, typed_attr(items.array[list(order)], items.type))
        elif items is not None:
            setattr(moved, field, _permuted(items, order))
    return [turned.back(build, result, result_order) for result in build.add(moved).results]


def _with_operands(op: Op, operands: Sequence[Value], order: Axes) -> Any:
    """A copy of the op whose results have their axes in this order."""
    moved = clone(op, {}, [each.with_shape(_permuted(each.shape, order)) for each in op.result_types])
    moved.set_operands(operands)
    return moved

"""Replace a long sliding window by a few short ones.

    cumsum(%x) : 4096    ==>    %near = cumsum of each row of (%x as 256x16)
                                %far = cumsum of the rows' totals, one row late
                                %near + %far

StableHLO has no scan. JAX writes a cumulative sum, product, maximum or minimum as a window as long as the
axis, with as much padding, and taken at its word that is quadratic. Blocks make it linear. Any other long
window, such as a moving average's, becomes a short window over the results of a shorter one.
Why it is correct: the body is associative, floats aside (docs/numbers.md), and the initial value changes
nothing however often it is taken in.
Runs after: `preprocessing` has settled how wide each sum is.
"""

from collections.abc import Sequence

import numpy as np

from irexplorer.dialects import stablehlo
from irexplorer.dialects.scalar_ops import splat_value, typed_attr
from irexplorer.dialects.stablehlo import WindowAxis, scalar_tensor
from irexplorer.ir import Builder, Module, Op, TensorType, Value, i64
from irexplorer.passes.common.carried_attributes import carrying_attributes
from irexplorer.rewrite import Declined, Outcome, apply_rules, module_pass, rule

_BLOCK = 16
# Up to this length, a window costs less than another pass over memory would.
_LONGEST_WINDOW = 48

_STILL = WindowAxis(size=1, stride=1, dilation=1, low=0, high=0, spacing=1)
_NEUTRAL: dict[type[Op], int] = {stablehlo.Add: 0, stablehlo.Multiply: 1, stablehlo.Xor: 0}
_IDEMPOTENT = (stablehlo.Maximum, stablehlo.Minimum, stablehlo.And, stablehlo.Or)


@module_pass("irexplorer-shorten-windows")
def shorten_windows(module: Module) -> None:
    if module.walk(stablehlo.ReduceWindow):
        with carrying_attributes():
            apply_rules(module, [scan_in_blocks, chain_windows], erase_dead=False)


@rule
def scan_in_blocks(op: stablehlo.ReduceWindow, build: Builder) -> Outcome:
    """Scan each short block by itself, scan the blocks' totals, and give each block what came before it."""
    axis = _long_axis(op)
    if isinstance(axis, Declined):
        return axis
    shape = op.inputs[0].type.shape
    length, backwards = shape[axis], op.window[axis].low == 0
    if op.window != _only_along(axis, len(shape), _prefix(length, backwards)):
        return Declined("its window does not reach from each element to the end of one axis")
    windows, count = _Windows(op, build), -(-length // _BLOCK)
    padded = windows.pad(windows.input, axis, 0, count * _BLOCK - length)
    blocks = windows.reshape(padded, [*shape[:axis], count, _BLOCK, *shape[axis + 1 :]])
    near = windows.along(blocks, axis + 1, _prefix(_BLOCK, backwards))
    totals = windows.slice(near, axis + 1, 0 if backwards else _BLOCK - 1, 1)
    totals = windows.reshape(totals, [*shape[:axis], count, *shape[axis + 1 :]])
    # A block needs the totals of the others only, so they move along by one.
    totals = windows.pad(totals, axis, *((-1, 1) if backwards else (1, -1)))
    far = windows.along(totals, axis, _prefix(count, backwards))
    far = build(stablehlo.BroadcastInDim(far, near.type, stablehlo.other_axes(near.type.rank, [axis + 1])))
    both = build(windows.combiner.assemble([far, near], [near.type], {}))
    return windows.slice(windows.reshape(both, padded.type.shape), axis, 0, length)


@rule
def chain_windows(op: stablehlo.ReduceWindow, build: Builder) -> Outcome:
    """A window of `a * b` elements is `b` windows of `a`, side by side, and its neighbours share them."""
    axis = _long_axis(op)
    if isinstance(axis, Declined):
        return axis
    long, rank = op.window[axis], len(op.window)
    if op.result.type.shape[axis] < _BLOCK * long.dilation or long.stride > 1:
        return Declined("its windows overlap too little to share any work")
    windows = _Windows(op, build)
    short = next((size for size in range(_BLOCK, _BLOCK // 2, -1) if long.size % size == 0), _BLOCK)
    count, left_over = divmod(long.size, short)
    others = [_STILL if each == axis else window for each, window in enumerate(op.window)]
    near = windows.along(windows.input, axis, long._replace(size=short))
    whole = windows.along(near, axis, _STILL._replace(size=count, dilation=short * long.dilation))
    if left_over:
        last = long._replace(size=left_over, low=long.low - count * short * long.dilation)
        rest = windows.along(windows.input, axis, last)
        whole = windows.slice(whole, axis, 0, rest.type.shape[axis])
        whole = build(windows.combiner.assemble([whole, rest], [rest.type], {}))
    return whole if others == [_STILL] * rank else windows.slide(whole, others)


def _long_axis(op: stablehlo.ReduceWindow) -> int | Declined:
    sizes = op.window_dimensions
    if max(sizes, default=0) <= _LONGEST_WINDOW:
        return Declined("its window is short")
    if not all(each.type.is_static and each.type.size for each in (*op.inputs, *op.results)):
        return Declined("it is empty, or its size is not known until run time")
    combiner, initial = stablehlo.applied_op(op.body), splat_value(op.init_values[0])
    if combiner is None or not isinstance(combiner, (*_NEUTRAL, *_IDEMPOTENT)):
        return Declined("its body is not known to be associative")
    if not isinstance(combiner, _IDEMPOTENT) and initial != _NEUTRAL[type(combiner)]:
        return Declined("it matters how often its initial value is taken in")
    return sizes.index(max(sizes))


def _prefix(length: int, backwards: bool) -> WindowAxis:
    """The window from each element to the first, or to the last."""
    return _STILL._replace(
        size=length, low=0 if backwards else length - 1, high=length - 1 if backwards else 0
    )


def _only_along(axis: int, rank: int, window: WindowAxis) -> list[WindowAxis]:
    return [window if each == axis else _STILL for each in range(rank)]


class _Windows:
    """Builds ops with the body and the initial value of one `reduce_window`, in the type of its result."""

    def __init__(self, op: stablehlo.ReduceWindow, build: Builder) -> None:
        combiner = stablehlo.applied_op(op.body)
        assert combiner is not None
        self.combiner, self._build, self._location = type(combiner), build, op.location
        self.input, self._initial = op.inputs[0], op.init_values[0]
        element = op.result.type.element
        if self.input.type.element is not element:
            self.input = build(
                stablehlo.Convert(operand=self.input, result=self.input.type.with_element(element))
            )
            self._initial = build(
                stablehlo.ConstantOp(typed_attr(_NEUTRAL[self.combiner], scalar_tensor(element)))
                if self.combiner in _NEUTRAL
                else stablehlo.Convert(operand=self._initial, result=scalar_tensor(element))
            )

    def slide(self, source: Value, window: Sequence[WindowAxis]) -> Value:
        sizes, strides, dilations, lows, highs, spacings = zip(*window, strict=True)
        reduction = stablehlo.ReduceWindow(
            arguments=[source, self._initial],
            body=stablehlo.applying(self.combiner, self._initial.type, self._location),
            window_dimensions=sizes,
            window_strides=strides,
            window_dilations=dilations,
            base_dilations=spacings,
            padding=typed_attr(np.transpose([lows, highs]), TensorType((len(window), 2), i64)),
        )
        return self._build(reduction)

    def along(self, source: Value, axis: int, window: WindowAxis) -> Value:
        return self.slide(source, _only_along(axis, source.type.rank, window))

    def pad(self, source: Value, axis: int, low: int, high: int) -> Value:
        if low == high == 0:
            return source
        edges = [(low, high, 0) if each == axis else (0, 0, 0) for each in range(source.type.rank)]
        lows, highs, gaps = zip(*edges, strict=True)
        return self._build(stablehlo.Pad(source, self._initial, low=lows, high=highs, interior=gaps))

    def slice(self, source: Value, axis: int, start: int, length: int) -> Value:
        shape = source.type.shape
        if length == shape[axis]:
            return source
        ranges = [
            (start, start + length, 1) if each == axis else (0, size, 1) for each, size in enumerate(shape)
        ]
        starts, limits, strides = zip(*ranges, strict=True)
        return self._build(
            stablehlo.Slice(source, start_indices=starts, limit_indices=limits, strides=strides)
        )

    def reshape(self, source: Value, shape: Sequence[int]) -> Value:
        return self._build(stablehlo.Reshape(source, source.type.with_shape(shape)))

"""Ops that take a block out of a tensor, or put a border round it."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import Any

from irexplorer import ir
from irexplorer.dialects import stablehlo
from irexplorer.errors import Error
from irexplorer.frontends.builder import Span
from irexplorer.frontends.compound import indexing, padding
from irexplorer.frontends.onnx.node import Integers, Node, one_of
from irexplorer.frontends.onnx.shapes import chosen_axes, lengths
from irexplorer.frontends.onnx.table import translates
from irexplorer.frontends.onnx.terms import Term
from irexplorer.frontends.sizes import LONGEST_AXIS, Size, ceil_divide, maximum, minimum
from irexplorer.ir import Value

_ENDLESS = LONGEST_AXIS
"""Exporters write "to the end" as the greatest integer of 32 or 64 bits. No axis is longer."""


@translates("Slice")
def slice_(
    node: Node, x: Value, starts: Integers, ends: Integers, axes: Any = None, steps: Value | None = None
) -> Value:
    if not all(node.is_known(each) for each in (axes, steps) if each is not None):
        return _slice_by_gathering(node, x, starts, ends, axes, steps)
    firsts, lasts, shape = node.sizes(starts), node.sizes(ends), node.shape(x)
    named = node.axes(range(len(firsts)) if axes is None else axes, len(shape))
    strides = [1] * len(firsts) if steps is None else node.numbers(steps, "steps")
    if len({len(each) for each in (firsts, lasts, named, strides)}) > 1 or 0 in strides:
        raise Error("each axis needs one start, one end and one step other than 0")
    parts = [slice(None)] * len(shape)
    for axis, first, last, stride in zip(named, firsts, lasts, strides, strict=True):
        if isinstance(first, int) and isinstance(size := shape[axis], int):
            first = max(first, -size)  # Python would find nothing there, going backwards.
        parts[axis] = slice(_bound(first, -stride), _bound(last, stride), stride)
    return node.build.slice(x, [node.build.span(size, part) for size, part in zip(shape, parts, strict=True)])


def _bound(bound: Size, direction: int) -> Size | None:
    """`None` for a bound that lies beyond the end of any axis, in a direction."""
    return None if isinstance(bound, int) and (bound if direction > 0 else -bound) >= _ENDLESS else bound


def _slice_by_gathering(node: Node, x: Value, starts: Any, ends: Any, axes: Any, steps: Any) -> Value:
    """Only the running program knows the axes or the steps, so every axis gets a list of places."""
    build, rank = node.build, x.type.rank
    if axes is None:
        axes = build.iota(node.shape(starts, 1), 0)
    if steps is None:
        steps = build.full(node.shape(starts, 1), 1, ir.i64)
    build.require(node.term(steps).differs(0).value, "Slice cannot take steps of 0")
    chosen_axes(node, axes, rank)
    for axis, size in enumerate(node.shape(x)):
        step, first, last = (
            _entry_for(node, axis, rank, axes, *each) for each in ((steps, 1), (starts, 0), (ends, _ENDLESS))
        )
        is_backwards = (step < 0).cast(ir.i64)
        first = first.replaced(first < 0, first + size).clip(0, size - is_backwards)
        last = last.replaced(last < 0, last + size).clip(0 - is_backwards, size - is_backwards)
        count = (last - first + step - step.apply(stablehlo.Sign)) / step
        places = node.term(build.iota((minimum(maximum(node.size(count.value), 0), size),), 0)) * step + first
        x = indexing.take(build, x, places.value, axis, check=False)
    return x


def _entry_for(node: Node, axis: int, rank: int, axes: Value, entries: Value, default: int) -> Term:
    """The entry that stands where `axes` names an axis, or else the default."""
    is_named = node.term(axes).equals(axis) | node.term(axes).equals(axis - rank)
    change = node.term(entries).cast(ir.i64).clip(-_ENDLESS, _ENDLESS) - default
    return node.term(node.build.reduce(stablehlo.Add, change.where(is_named, 0).value, [0])) + default


@translates("Split")
def split(
    node: Node, x: Value, split: Integers | None = None, *, axis: int = 0, num_outputs: int | None = None
) -> tuple[Value, ...]:
    axis, count = node.axis(axis, x.type.rank), len(node.outputs)
    size = node.shape(x)[axis]
    if split is not None:
        sizes = lengths(node, split)
    elif num_outputs is None:
        sizes = [size // max(count, 1)] * count
    else:
        each = ceil_divide(size, max(num_outputs, 1))
        sizes = [minimum(each, maximum(size - each * part, 0)) for part in range(num_outputs)]
    if len(sizes) != count:
        raise Error(f"the node has {count} outputs for {len(sizes)} parts")
    return tuple(cut(node, x, sizes, axis))


def cut(node: Node, x: Value, sizes: Sequence[Size], axis: int) -> list[Value]:
    """Parts of these sizes, which must add up to the whole axis."""
    node.build.same_size(sum(sizes), node.shape(x)[axis], "the parts together, and the axis that is split")
    whole = [Span(0, size) for size in node.shape(x)]
    return [
        node.build.slice(x, [*whole[:axis], Span(start, stop), *whole[axis + 1 :]])
        for start, stop in itertools.pairwise([0, *itertools.accumulate(sizes)])
    ]


@translates("Pad")
def pad(
    node: Node,
    x: Value,
    pads: Integers,
    constant_value: Value | None = None,
    axes: Value | None = None,
    *,
    mode: str = "constant",
    value: float = 0,
) -> Value:
    build, rank = node.build, x.type.rank
    one_of("mode", mode, dict.fromkeys(("constant", "edge", "reflect", "wrap")))
    if axes is not None and not node.is_known(axes) and isinstance(pads, Value):
        chosen_axes(node, axes, rank)
        count = node.shape(axes, 1)[0]
        halves = cut(node, pads, [count, count], 0)
        amounts = [
            node.size(_entry_for(node, axis, rank, axes, half, 0).value)
            for half in halves
            for axis in range(rank)
        ]
        named = list(range(rank))
    else:
        amounts, named = node.sizes(pads), node.axes(range(rank) if axes is None else axes, rank)
    if len(amounts) != 2 * len(named):
        raise Error(f"{len(named)} axes need {2 * len(named)} pads, not {len(amounts)}")
    widths = {axis: (amounts[entry], amounts[entry + len(named)]) for entry, axis in enumerate(named)}
    filler = build.scalar(value, x) if constant_value is None else node.scalar(constant_value)
    return padding.pad(build, x, [widths.get(axis, (0, 0)) for axis in range(rank)], mode, filler)


@translates("Trilu")
def triangle(node: Node, x: Value, k: Value | None = None, *, upper: int = 1) -> Value:
    return padding.triangle(node.build, x, 0 if k is None else node.scalar(k), upper=bool(upper))

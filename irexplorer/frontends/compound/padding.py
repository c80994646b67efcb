"""Padding, repeating and rotating: new tensors whose elements are copies of old ones, in a fixed pattern."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from irexplorer import ir
from irexplorer.dialects import stablehlo
from irexplorer.dialects.stablehlo import Direction
from irexplorer.errors import Error
from irexplorer.frontends.builder import FunctionBuilder
from irexplorer.frontends.compound import indexing
from irexplorer.frontends.compound.axes import from_the_front, piece, with_size
from irexplorer.frontends.sizes import Size, at_most, maximum, minimum
from irexplorer.ir import Value

MODES = ("constant", "edge", "reflect", "symmetric", "wrap")


def pad(
    build: FunctionBuilder,
    x: Value,
    widths: Sequence[tuple[Size, Size]],
    mode: str = "constant",
    value: Value | None = None,
) -> Value:
    """Add elements before and after each axis. A negative width cuts some off.

    With a width of 2, `a b c` is followed by `c c` for "edge", `b a` for "reflect", `c b` for "symmetric",
    and `a b` for "wrap".
    """
    if mode not in MODES:
        raise Error(f"there is no padding of mode {mode!r}", remedy=f"choose from: {', '.join(MODES)}")
    if all(width == 0 for pair in widths for width in pair):
        return x
    zero = build.scalar(0, x)
    if mode == "constant":
        return build.pad(x, zero if value is None else build.reshape(value, ()), *zip(*widths, strict=True))
    cuts = [(minimum(low, 0), minimum(high, 0)) for low, high in widths]
    x = pad(build, x, cuts)
    for axis, (low, high) in enumerate(widths):
        if (maximum(low, 0), maximum(high, 0)) != (0, 0):
            x = _extended(build, x, axis, maximum(low, 0), maximum(high, 0), mode)
    return x


def _extended(build: FunctionBuilder, x: Value, axis: int, low: Size, high: Size, mode: str) -> Value:
    """Borders that are pieces of `x` are joined to it, as copies are quick. Wider ones take a gather."""
    shape = build.shape(x)
    size, skipped = shape[axis], int(mode == "reflect")
    build.require_at_most(1, size, f"an empty axis has no elements for a padding of mode '{mode}'")
    part = partial(piece, build, x, axis)
    if mode == "edge":
        before = build.broadcast(part(0, 1), with_size(shape, axis, low))
        after = build.broadcast(part(size - 1, 1), with_size(shape, axis, high))
    elif not (at_most(low + skipped, size) and at_most(high + skipped, size)):
        return indexing.take(build, x, _sources(build, size, low, high, mode), axis, check=False)
    elif mode == "wrap":
        before, after = part(size - low, low), part(0, high)
    else:
        before = build.reverse(part(skipped, low), [axis])
        after = build.reverse(part(size - skipped - high, high), [axis])
    return build.concatenate([each for each in (before, x, after) if build.shape(each)[axis] != 0], axis)


def _sources(build: FunctionBuilder, size: Size, low: Size, high: Size, mode: str) -> Value:
    """For each place of the padded axis, the place that it copies. The pattern repeats with some period."""
    period = {"wrap": size, "symmetric": 2 * size, "reflect": 2 * size - 2}[mode]
    period = maximum(period, 1)
    places = build.iota((low + size + high,), 0)
    phase = build.elementwise(stablehlo.Remainder, build.add_up(places, -low % period), period)
    if mode == "wrap":
        return phase
    turn = period - int(mode == "symmetric")
    return build.elementwise(stablehlo.Minimum, phase, build.subtract(turn, phase))


def tile(build: FunctionBuilder, x: Value, counts: Sequence[Size]) -> Value:
    """Repeat each axis as a whole."""
    return _repeated(build, x, counts, [1] * x.type.rank)


def repeat(build: FunctionBuilder, x: Value, count: Size, axis: int) -> Value:
    """Repeat each element where it stands."""
    ones = (1,) * x.type.rank
    return _repeated(build, x, ones, with_size(ones, from_the_front(axis, x.type.rank), count))


def _repeated(build: FunctionBuilder, x: Value, outer: Sequence[Size], inner: Sequence[Size]) -> Value:
    """A broadcast to new axes on either side of each old one, which a reshape then merges with it."""
    for count in (*outer, *inner):
        build.require_at_most(0, count, "nothing can be repeated a negative number of times")
    triples = list(zip(outer, build.shape(x), inner, strict=True))
    shape = tuple(before * size * after for before, size, after in triples)
    if 0 in shape:
        return build.full(shape, 0, x.type.element)
    wide = [(size, at == 1) for triple in triples for at, size in enumerate(triple) if at == 1 or size != 1]
    own = [axis for axis, (_, is_own) in enumerate(wide) if is_own]
    return build.reshape(build.broadcast(x, tuple(size for size, _ in wide), own), shape)


def roll(build: FunctionBuilder, x: Value, shift: Size, axis: int) -> Value:
    """Move the elements towards the end of an axis. Those that fall off come in at the start."""
    axis, shape = from_the_front(axis, x.type.rank), build.shape(x)
    cut = -shift % maximum(shape[axis], 1)
    if cut == 0:
        return x
    if isinstance(shape[axis], int) and isinstance(cut, int):
        return build.concatenate([build.slice_axis(x, axis, cut), build.slice_axis(x, axis, 0, cut)], axis)
    return indexing.take(build, x, _sources(build, shape[axis], shift, -shift, "wrap"), axis, check=False)


def triangle(build: FunctionBuilder, x: Value, offset: Size | Value = 0, *, upper: bool) -> Value:
    """Each matrix, with zeros on one side of a diagonal. That is number 0 or, if positive, above it."""
    if x.type.rank < 2:
        raise Error(f"a tensor of rank {x.type.rank} has no triangles")
    rows, columns = (build.iota(build.shape(x)[-2:], axis) for axis in (0, 1))
    edge = build.cast(offset, ir.i64) if isinstance(offset, Value) else offset
    numbers = build.subtract(columns, rows)
    is_kept = build.compare(Direction.GE if upper else Direction.LE, numbers, edge)
    return build.select(is_kept, x, 0)

"""Ops that make tensors, or give the same elements another shape."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from irexplorer import ir
from irexplorer.dialects import stablehlo
from irexplorer.dialects.stablehlo import Kind
from irexplorer.errors import Error
from irexplorer.frontends.builder import element_of
from irexplorer.frontends.compound import formulas, padding, scans
from irexplorer.frontends.onnx.files import Array, dtype_of
from irexplorer.frontends.onnx.node import Integers, Item, Node, one_of
from irexplorer.frontends.onnx.table import translates
from irexplorer.frontends.onnx.terms import Term
from irexplorer.frontends.sizes import Size, at_most, ceil_divide, maximum
from irexplorer.ir import Value


@translates("Identity")
def identity(node: Node, x: Item) -> Item:
    return x


@translates("Constant")
def constant(node: Node, **attributes: Any) -> Array:
    if len(attributes) != 1:
        raise Error(f"a constant needs one value, and has {len(attributes)}")
    [(name, value)] = attributes.items()
    if "string" in name:
        raise Error("the element type string is not supported")
    return np.asarray(value, np.float32 if "float" in name else np.int64 if "int" in name else None)


@translates("ConstantOfShape")
def constant_of_shape(node: Node, shape: Value, *, value: Array | None = None) -> Value:
    number = node.scalar(node.build.constant(np.zeros((), np.float32) if value is None else value))
    return node.build.broadcast(number, tuple(lengths(node, shape)))


def lengths(node: Node, given: Integers) -> list[Size]:
    """Sizes that may not be negative."""
    sizes = node.sizes(given, least=0)
    for size in sizes:
        node.build.require_at_most(0, size, f"{node.kind} was given a negative size")
    return [maximum(size, 0) for size in sizes]


@translates("Range")
def range_(node: Node, start: Value, limit: Value, delta: Value, *, stash_type: int = 1) -> Term:
    build, element = node.build, start.type.element
    first, last, step = (node.term(formulas.widened(build, node.scalar(x))) for x in (start, limit, delta))
    build.require(step.differs(0).value, "Range cannot take steps of 0")
    if Kind.of(element) is not Kind.FLOAT and node.is_known(delta) and (stride := node.number(delta, "step")):
        distance = node.size(limit) - node.size(start)
        count = ceil_divide(distance if stride > 0 else -distance, abs(stride))
    else:
        steps = (
            (last.cast(ir.f64) - first.cast(ir.f64)) if Kind.of(element) is not Kind.FLOAT else last - first
        )
        count = node.size((steps / step.cast(steps.value.type.element)).apply(stablehlo.Ceil).value)
    places = node.term(build.iota((maximum(count, 0),), 0, step.value.type.element))
    return (places * step + first).cast(element)


@translates("EyeLike")
def eye_like(node: Node, x: Value, *, dtype: int = 0, k: int = 0) -> Term:
    rows, columns = (node.term(node.build.iota(node.shape(x, 2), axis)) for axis in (0, 1))
    return (rows + k).equals(columns).cast(element_of(dtype_of(dtype)) if dtype else x.type.element)


@translates("Shape")
def shape_of(node: Node, x: Value, *, start: int = 0, end: int | None = None) -> Value:
    return node.tensor(node.shape(x)[start:end])


@translates("Size")
def size_of(node: Node, x: Value) -> Value:
    return node.tensor(math.prod(node.shape(x)))


@translates("Reshape")
def reshape(node: Node, x: Value, shape: Value, *, allowzero: int = 0) -> Value:
    """A size of -1 takes what is left. A size of 0 is that of the same axis of `x`, unless `allowzero`."""
    old, new = node.shape(x), node.sizes(shape)
    if not allowzero:
        new = [old[axis] if size == 0 and axis < len(old) else size for axis, size in enumerate(new)]
    entries = {axis: node.term(node.tensor(size)) for axis, size in enumerate(new) if _may_be_a_code(size)}
    if not allowzero:
        entries |= {
            axis: x.replaced(x.equals(0), old[axis]) for axis, x in entries.items() if axis < len(old)
        }
    product = math.prod([entries.get(axis, size) for axis, size in enumerate(new)])
    for axis, entry in entries.items():
        rest = math.prod(old) / entry.like(product).apply(stablehlo.Abs).apply(stablehlo.Maximum, 1)
        new[axis] = node.build.size_from(entry.replaced(entry.equals(-1), rest).value, 0)
    return node.build.reshape(x, new)


def _may_be_a_code(size: Size) -> bool:
    """Whether only the running program can tell a size from 0 or -1."""
    return not isinstance(size, int) and not at_most(0, size)


def chosen_axes(node: Node, axes: Value, rank: int) -> Term:
    """For each axis, whether it is among `axes`, which only the running program knows."""
    build = node.build
    given = node.term(build.reshape(axes, (-1, 1))).cast(ir.i64)
    is_named = given.replaced(given < 0, given + rank).equals(build.iota((1, rank), 1))
    chosen = node.term(build.reduce(stablehlo.Or, is_named.value, [0]))
    count = node.term(build.reduce(stablehlo.Add, chosen.cast(ir.i64).value, [0]))
    message = f"{node.kind} needs different axes from {-rank} to {rank - 1}"
    build.require(count.equals(axes.type.size).value, message)
    return chosen


def _correspondence(node: Node, chosen: Term, count: int) -> Term:
    """A matrix that has a 1 at (i, j) if axis i is the j-th of the `count` that are not chosen."""
    is_kept = node.term(node.build.expand_dims(chosen.value, [1])).equals(False)
    places = scans.cumulative(node.build, stablehlo.Add, is_kept.cast(ir.i64).value, 0, exclusive=True)
    return (is_kept & node.term(places).equals(node.build.iota((1, count), 1))).cast(ir.i64)


def without_axes(node: Node, shape: Sequence[Size], chosen: Term, count: int) -> list[Size]:
    """The sizes of the axes that are not chosen, of which there are all but `count`."""
    if count >= len(shape):
        return []
    sizes = _correspondence(node, chosen, len(shape) - count) * node.build.expand_dims(
        node.tensor(shape), [1]
    )
    return lengths(node, node.build.reduce(stablehlo.Add, sizes.value, [0]))


@translates("Squeeze")
def squeeze(node: Node, x: Value, axes: Integers | None = None) -> Value:
    shape = node.shape(x)
    if isinstance(axes, Value) and not node.is_known(axes) and axes.type.is_static:
        kept = without_axes(node, shape, chosen_axes(node, axes, len(shape)), axes.type.size)
        return node.build.reshape(x, kept)
    if axes is not None:
        return node.build.squeeze(x, node.axes(axes, len(shape)))
    for size in shape:
        if not isinstance(size, int):
            stays = node.term(node.tensor(size)).differs(1).value
            node.build.require(stays, f"a Squeeze without axes would drop {size} when it is 1: name its axes")
    return node.build.reshape(x, [size for size in shape if size != 1])


@translates("Unsqueeze")
def unsqueeze(node: Node, x: Value, axes: Integers) -> Value:
    shape = node.shape(x)
    if not isinstance(axes, Value) or node.is_known(axes) or not axes.type.is_static:
        numbers = node.numbers(axes, "axes")
        return node.build.expand_dims(x, node.axes(numbers, len(shape) + len(numbers)))
    chosen = chosen_axes(node, axes, len(shape) + axes.type.size)
    moved = _correspondence(node, chosen, len(shape)) * node.tensor(shape)
    sizes = node.term(node.build.reduce(stablehlo.Add, moved.value, [1])).replaced(chosen, 1)
    return node.build.reshape(x, lengths(node, sizes.value))


@translates("Flatten")
def flatten(node: Node, x: Value, *, axis: int = 1) -> Value:
    shape = node.shape(x)
    cut = axis if axis == len(shape) else node.axis(axis, len(shape))
    return node.build.reshape(x, (math.prod(shape[:cut]), math.prod(shape[cut:])))


@translates("Transpose")
def transpose(node: Node, x: Value, *, perm: Sequence[int] | None = None) -> Value:
    return node.build.transpose(x, range(x.type.rank)[::-1] if perm is None else perm)


@translates("Expand")
def expand(node: Node, x: Value, shape: Value) -> Value:
    """Unlike other libraries' broadcasts, this one lets a 1 in `shape` stand for the size that `x` has."""
    own, wanted = node.shape(x), lengths(node, shape)
    for axis in range(-min(len(own), len(wanted)), 0):
        size = wanted[axis]
        if own[axis] not in (1, size) and not isinstance(size, int) and node.known(shape) is None:
            given = node.term(node.tensor(size))
            node.build.require(
                (given.equals(1) | given.equals(own[axis])).value, f"Expand cannot change {own}"
            )
            wanted[axis] = own[axis]
    return node.build.broadcast(x, node.build.common_shape(own, tuple(wanted)))


@translates("Tile")
def tile(node: Node, x: Value, repeats: Value) -> Value:
    counts = lengths(node, repeats)
    node.shape(x, len(counts))
    return padding.tile(node.build, x, counts)


@translates("Concat")
def concatenate(node: Node, *parts: Value, axis: int) -> Value:
    """Exporters begin a growing tensor with an empty list, whatever its rank."""
    filled = [part for part in parts if part.type.shape != (0,)] or parts[:1]
    return node.build.concatenate(filled, node.axis(axis, filled[0].type.rank))


@translates("DepthToSpace")
def depth_to_space(node: Node, x: Value, *, blocksize: int, mode: str = "DCR") -> Value:
    (batch, channels, height, width), side = node.shape(x, 4), _side(blocksize)
    depth = channels // side**2
    split, order = one_of(
        "mode",
        mode,
        {"DCR": ((side, side, depth), (0, 3, 4, 1, 5, 2)), "CRD": ((depth, side, side), (0, 1, 4, 2, 5, 3))},
    )
    blocks = node.build.transpose(node.build.reshape(x, (batch, *split, height, width)), order)
    return node.build.reshape(blocks, (batch, depth, height * side, width * side))


@translates("SpaceToDepth")
def space_to_depth(node: Node, x: Value, *, blocksize: int, mode: str = "DCR") -> Value:
    (batch, channels, height, width), side = node.shape(x, 4), _side(blocksize)
    order = one_of("mode", mode, {"DCR": (0, 3, 5, 1, 2, 4), "CRD": (0, 1, 3, 5, 2, 4)})
    blocks = node.build.reshape(x, (batch, channels, height // side, side, width // side, side))
    shape = (batch, channels * side**2, height // side, width // side)
    return node.build.reshape(node.build.transpose(blocks, order), shape)


def _side(blocksize: int) -> int:
    if blocksize < 1:
        raise Error(f"the blocksize must be positive, and is {blocksize}")
    return blocksize

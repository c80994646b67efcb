"""Reductions, windows, products and convolutions."""

import math
from collections.abc import Sequence

import numpy as np

from tools.random_programs.program import COMPLEX, DTYPES, FLOATS, Block, Value
from tools.random_programs.recipes.table import recipe
from tools.random_programs.scope import Scope, lists, replaced, require

_WIDER = {"i8": "i32", "i16": "i32", "f16": "f32", "bf16": "f32"}


def some_combiner(scope: Scope, element: str) -> str:
    """An op whose result does not depend on the order of its steps, but for the rounding of a sum."""
    if element == "i1":
        return scope.random.choice(["and", "or", "xor"])
    if element in COMPLEX:
        return "add"
    exact = ["multiply", "and", "or", "xor"] * (element not in FLOATS)
    return scope.random.choice(["add", "add", "add", "maximum", "minimum", *exact])


def combining(scope: Scope, name: str, element: str) -> Block:
    return scope.region([((), element)] * 2, lambda inner, *pair: [inner.emit(name, *inner.shuffled(pair))])


def neutral(scope: Scope, name: str, element: str) -> Value:
    """The specification lets an initial value be used any number of times, so no other will do."""
    dtype = DTYPES[element]
    if name in ("maximum", "minimum"):
        ends = (-math.inf, math.inf) if element in FLOATS else (np.iinfo(dtype).min, np.iinfo(dtype).max)
        number = ends[name == "minimum"]
    else:
        number = ~np.zeros((), dtype) if name == "and" else int(name == "multiply")
    return scope.given(np.array(number, dtype), element, constant=0.9)


def reduction(scope: Scope, x: Value, axes: Sequence[int], name: str) -> Value:
    shape = [size for axis, size in enumerate(x.shape) if axis not in axes]
    start, body = neutral(scope, name, x.element), combining(scope, name, x.element)
    return scope.emit("reduce", x, start, shape=shape, attributes=lists(dimensions=axes), regions=[body])


@recipe(7)
def reduce(scope: Scope, x: Value) -> Value:
    axes = {scope.some_axis(x) for _ in range(scope.random.choice([1, 1, 2, 4]))}
    return reduction(scope, x, scope.shuffled(sorted(axes)), some_combiner(scope, x.element))


@recipe(1)
def argmax(scope: Scope, x: Value) -> Value:
    """As JAX writes it: NaN wins, and of equals the first."""

    def better(inner: Scope, a: Value, i: Value, b: Value, j: Value) -> list[Value]:
        a_is_nan, b_is_nan = inner.compare("NE", a, a), inner.compare("NE", b, b)
        wins = inner.emit(
            "or", inner.compare("GT", a, b), inner.emit("and", a_is_nan, inner.emit("not", b_is_nan))
        )
        ties = inner.emit("or", inner.compare("EQ", a, b), inner.emit("and", a_is_nan, b_is_nan))
        first = inner.emit("or", wins, inner.emit("and", ties, inner.compare("LT", i, j)))
        return [inner.emit("select", first, a, b), inner.emit("select", first, i, j)]

    require(x.element != "i1" and x.element not in COMPLEX)
    axis = scope.some_axis(x)
    places = scope.emit("iota", shape=x.shape, element="i32", attributes=f"iota_dimension = {axis}")
    operands = [x, places, neutral(scope, "maximum", x.element), neutral(scope, "minimum", "i32")]
    shape = x.shape[:axis] + x.shape[axis + 1 :]
    body = scope.region([((), x.element), ((), "i32")] * 2, better)
    types = [(shape, x.element), (shape, "i32")]
    return scope.random.choice(scope.emit_many("reduce", operands, types, lists(dimensions=[axis]), [body]))


def positions(size: int, window: int, stride: int, edges: Sequence[int], spread: int, dilation: int) -> int:
    """How many places a window has along one axis."""
    padded = max(0, (size - 1) * spread + 1) + sum(edges)
    require(padded >= 0)
    return max(0, (padded - (window - 1) * dilation - 1) // stride + 1)


def padding(edges: Sequence[Sequence[int]]) -> str:
    return f"padding = dense<{[list(pair) for pair in edges]}> : tensor<{len(edges)}x2xi64>"


def windowed(scope: Scope, x: Value, name: str, axes: Sequence[tuple]) -> Value:
    """Each of `axes` holds the arguments of `positions` after the size."""
    shape = [positions(size, *axis) for size, axis in zip(x.shape, axes, strict=True)]
    windows, strides, edges, spreads, dilations = zip(*axes, strict=True)
    require(math.prod(shape) * math.prod(windows) <= 300 * scope.plan.most_elements)
    attributes = lists(
        window_dimensions=windows, window_strides=strides, base_dilations=spreads, window_dilations=dilations
    )
    start, body = neutral(scope, name, x.element), combining(scope, name, x.element)
    attributes += f", {padding(edges)}"
    return scope.emit("reduce_window", x, start, shape=shape, attributes=attributes, regions=[body])


STILL = (1, 1, (0, 0), 1, 1)


def some_window(scope: Scope) -> tuple:
    choice = scope.random.choice
    edges = choice([0, 0, 1, 1, 2, -1]), choice([0, 0, 1, 1, 2])
    return choice([1, 2, 3, 3]), choice([1, 1, 2, 3]), edges, choice([1] * 7 + [2]), choice([1] * 5 + [2])


@recipe(2)
def pool(scope: Scope, x: Value) -> Value:
    moving = {scope.some_axis(x), scope.some_axis(x)}
    axes = [some_window(scope) if axis in moving else STILL for axis in range(x.rank)]
    return windowed(scope, x, some_combiner(scope, x.element), axes)


@recipe(2)
def long_window(scope: Scope, x: Value) -> Value:
    """A cumulative sum or the like, from either end, or a long moving one."""
    axis = scope.some_axis(x)
    size = x.shape[axis]
    require(1 < size <= 600)
    length = scope.random.choice([size, size, scope.random.randint(2, size + 2)])
    edges = scope.random.choice([(length - 1, 0), (0, length - 1), (length // 2, length // 3), (0, 0)])
    axes = replaced([STILL] * x.rank, axis, (length, 1, edges, 1, 1))
    return windowed(scope, x, some_combiner(scope, x.element), axes)


def product(scope: Scope, lhs: Value, rhs: Value, spec: str, element: str | None = None) -> Value:
    """`spec` names the axes, as in "bik,bkj". Of those that both have, the capitals are batch axes."""
    left, right = spec.split(",")
    sizes = dict(zip(left + right, lhs.shape + rhs.shape, strict=True))
    require(math.prod(sizes.values()) <= 100 * scope.plan.most_elements)
    batch = [axis for axis in left if axis in right and axis.isupper()]
    summed = scope.shuffled(axis for axis in left if axis in right and axis.islower())
    free = [axis for axis in left + right if axis not in batch + summed]
    numbers = ", ".join(
        f"{side}_{role}_dimensions = {[axes.index(axis) for axis in chosen]}"
        for role, chosen in (("batching", batch), ("contracting", summed))
        for side, axes in (("lhs", left), ("rhs", right))
    )
    shape, attributes = (
        [sizes[axis] for axis in batch + free],
        f"dot_dimension_numbers = #stablehlo.dot<{numbers}>",
    )
    return scope.emit("dot_general", lhs, rhs, shape=shape, element=element, attributes=attributes)


@recipe(5)
def dot(scope: Scope, x: Value) -> Value:
    own = [scope.random.choice([letter, letter, letter.upper()]) for letter in "abcde"[: x.rank]]
    summed = {scope.some_axis(x) for _ in range(scope.random.choice([1, 1, 1, 1, 2, 0]))}
    own = [letter.lower() if axis in summed else letter for axis, letter in enumerate(own)]
    sizes = {own[axis]: size for axis, size in enumerate(x.shape) if axis in summed or own[axis].isupper()}
    sizes |= {letter: scope.some_size() for letter in "yz"[: scope.random.choice([0, 1, 1, 1, 1, 2])]}
    others = scope.shuffled(sizes)
    y = scope.operand([sizes[letter] for letter in others], x.element)
    (lhs, left), (rhs, right) = scope.shuffled([(x, "".join(own)), (y, "".join(others))])
    return product(scope, lhs, rhs, f"{left},{right}", _WIDER.get(x.element) if scope.chance(0.4) else None)


def convolved(scope: Scope, x: Value, layout: Sequence[str], result_layout: Sequence[str]) -> Value:
    """A layout labels each axis: b for the batch, f for the features, and a digit for each other one."""
    require(x.element != "i1")
    choice, sizes = scope.random.choice, dict(zip(layout, x.shape, strict=True))
    require(sizes["f"] and sizes["b"])
    spatial = sorted(label for label in layout if label.isdigit())
    groups = choice([1, 1, 1, sizes["f"], 2 - sizes["f"] % 2])
    batch_groups = 2 if groups == 1 and sizes["b"] % 2 == 0 and scope.chance(0.15) else 1
    outputs = (choice([1, 1, 2]) if groups > 2 else choice([1, 3, 8, 9, 16, 20])) * groups * batch_groups
    axes = [some_window(scope) for _ in spatial]
    windows, strides, edges, spreads, dilations = zip(*axes, strict=True)
    kernel = {"i": sizes["f"] // groups, "o": outputs, **dict(zip(spatial, windows, strict=True))}
    kernel_layout = choice([["o", "i", *spatial], [*spatial, "i", "o"], scope.shuffled(kernel)])
    weights = scope.leaf([kernel[label] for label in kernel_layout], x.element, constant=0.5)
    result = {label: positions(sizes[label], *axis) for label, axis in zip(spatial, axes, strict=True)}
    result |= {"b": sizes["b"] // batch_groups, "f": outputs}
    require(math.prod(result.values()) * weights.size // outputs <= 100 * scope.plan.most_elements)
    image, filter_, output = (", ".join(each) for each in (layout, kernel_layout, result_layout))
    attributes = (
        f"dimension_numbers = #stablehlo.conv<[{image}]x[{filter_}]->[{output}]>, "
        f"feature_group_count = {groups}, batch_group_count = {batch_groups}, {padding(edges)}, "
        + lists(window_strides=strides, lhs_dilation=spreads, rhs_dilation=dilations)
    )
    shape = [result[label] for label in result_layout]
    return scope.emit("convolution", x, weights, shape=shape, attributes=attributes)


@recipe(3)
def convolution(scope: Scope, x: Value) -> Value:
    require(x.rank >= 3)
    spatial = [str(axis) for axis in range(x.rank - 2)]
    layout = scope.random.choice(
        [["b", "f", *spatial], ["b", *spatial, "f"], scope.shuffled(["b", "f", *spatial])]
    )
    return convolved(scope, x, layout, layout if scope.chance(0.8) else scope.shuffled(layout))

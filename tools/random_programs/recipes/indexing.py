"""Ops whose data says where elements go: gather, scatter and sort."""

import numpy as np

from tools.random_programs.program import COMPLEX, FLOATS, INTEGERS, Value
from tools.random_programs.recipes.sums import STILL, combining, neutral, padding, positions, some_combiner
from tools.random_programs.recipes.table import recipe
from tools.random_programs.scope import Scope, lists, replaced, require


def _layout(scope: Scope, x: Value) -> tuple[list[int], list[int], list[int], list[int]]:
    """The axes that indices name, those that slices keep, those that they drop, and the slices' sizes."""
    indexed = scope.shuffled(sorted({scope.some_axis(x), scope.some_axis(x)}))
    dropped = sorted(axis for axis in indexed if scope.chance(0.7))
    kept = [axis for axis in range(x.rank) if axis not in dropped]
    require(x.size and len(indexed) != scope.plan.hidden_size)
    sizes = [1 if axis in dropped else size for axis, size in enumerate(x.shape)]
    for axis in kept:
        if axis in indexed or scope.chance(0.2):
            sizes[axis] = scope.random.randint(1, sizes[axis])
    return indexed, kept, dropped, sizes


def _slices(scope: Scope, batch: tuple[int, ...], sizes: list[int]) -> tuple[list[int], list[int]]:
    """The shape of all the slices together, and which of its axes lie within a slice."""
    rank, shape = len(batch) + len(sizes), list(batch)
    within = (
        sorted(scope.random.sample(range(rank), len(sizes))) if scope.chance(0.4) else range(len(batch), rank)
    )
    for axis, size in zip(within, sizes, strict=True):
        shape.insert(axis, size)
    return shape, list(within)


def _indices(scope: Scope, batch: tuple[int, ...], least: list[int], most: list[int]) -> Value:
    numbers = np.random.default_rng(scope.random.getrandbits(32))
    element = scope.random.choice(["i32", "i32", "i64", "ui32", "i16" if max(most) < 1 << 15 else "ui64"])
    return scope.given(numbers.integers(least, most, (*batch, len(most)), endpoint=True), element)


@recipe(3)
def gather(scope: Scope, x: Value) -> Value:
    indexed, kept, dropped, sizes = _layout(scope, x)
    batch = scope.some_shape(scope.random.randint(0, 2))
    if scope.chance(0.3):
        indices = scope.operand((*batch, len(indexed)), scope.random.choice(list(INTEGERS)))
    else:
        indices = _indices(scope, batch, [-1] * len(indexed), [x.shape[axis] for axis in indexed])
    shape, within = _slices(scope, batch, [sizes[axis] for axis in kept])
    attributes = (
        f"dimension_numbers = #stablehlo.gather<offset_dims = {within}, collapsed_slice_dims = {dropped}, "
        f"start_index_map = {indexed}, index_vector_dim = {len(batch)}>, {lists(slice_sizes=sizes)}"
    )
    return scope.emit("gather", x, indices, shape=shape, element=x.element, attributes=attributes)


@recipe(2)
def scatter(scope: Scope, x: Value) -> Value:
    """A window is wholly inside or wholly outside, since XLA departs from the specification in between."""
    indexed, kept, dropped, sizes = _layout(scope, x)
    batch = scope.some_shape(scope.random.randint(0, 2))
    beyond = [int(sizes[axis] == 1) for axis in indexed]
    most = [x.shape[axis] - sizes[axis] + extra for axis, extra in zip(indexed, beyond, strict=True)]
    indices = _indices(scope, batch, [-extra for extra in beyond], most)
    shape, within = _slices(scope, batch, [sizes[axis] for axis in kept])
    updates = scope.operand(shape, x.element)
    require(updates.size <= 2000)
    if batch or scope.chance(0.3):
        body = combining(scope, some_combiner(scope, x.element), x.element)
    else:  # With one index there are no duplicates, whose order is open.
        body = scope.region([((), x.element)] * 2, lambda _inner, _old, new: [new])
    attributes = (
        f"scatter_dimension_numbers = #stablehlo.scatter<update_window_dims = {within}, "
        f"inserted_window_dims = {dropped}, scatter_dims_to_operand_dims = {indexed}, "
        f"index_vector_dim = {len(batch)}>"
    )
    return scope.emit("scatter", x, indices, updates, shape=x.shape, attributes=attributes, regions=[body])


@recipe(0.7)
def sort(scope: Scope, x: Value) -> Value:
    axis, direction = scope.some_axis(x), scope.random.choice(["LT", "GT"])
    require(x.element not in COMPLEX and x.size <= 2000)
    operands = [x, *(scope.operand(x.shape, scope.some_element()) for _ in range(scope.random.randint(0, 1)))]
    body = scope.region(
        [((), each.element) for each in operands for _ in range(2)],
        lambda inner, a, b, *_: [inner.compare(direction, a, b, total=x.element in FLOATS)],
    )
    types = [(each.shape, each.element) for each in operands]
    return scope.emit_many("sort", operands, types, f"dimension = {axis}, is_stable = true", [body])[-1]


@recipe(0.3)
def top_k(scope: Scope, x: Value) -> Value:
    require(x.rank and 0 < x.size <= 2000 and (x.element in FLOATS or x.element in INTEGERS))
    count = scope.random.randint(1, x.shape[-1])
    shape = replaced(x.shape, x.rank - 1, count)
    return scope.random.choice(
        scope.emit_many("chlo.top_k", [x], [(shape, x.element), (shape, "i32")], f"k = {count}")
    )


@recipe(0.4)
def select_and_scatter(scope: Scope, x: Value) -> Value:
    require(0 < x.size <= 2000 and x.element != "i1" and x.element not in COMPLEX)
    moving = {scope.some_axis(x), scope.some_axis(x)}
    choice = scope.random.choice
    axes = [
        (choice([2, 3]), choice([1, 2]), (choice([0, 1]), choice([0, 1])), 1, 1) if axis in moving else STILL
        for axis in range(x.rank)
    ]
    shape = [positions(size, *axis) for size, axis in zip(x.shape, axes, strict=True)]
    windows, strides, edges, _, _ = zip(*axes, strict=True)
    total = x.element in FLOATS
    choose = scope.region([((), x.element)] * 2, lambda inner, a, b: [inner.compare("GE", a, b, total=total)])
    operands = [x, scope.operand(shape, x.element), neutral(scope, "add", x.element)]
    attributes = f"{lists(window_dimensions=windows, window_strides=strides)}, {padding(edges)}"
    regions = [choose, combining(scope, "add", x.element)]
    return scope.emit("select_and_scatter", *operands, shape=x.shape, attributes=attributes, regions=regions)

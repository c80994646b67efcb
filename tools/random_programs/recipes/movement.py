"""Ops that only move elements: layouts, slices, pads and updates."""

from tools.random_programs.program import INTEGERS, Value
from tools.random_programs.recipes.pointwise import arithmetic
from tools.random_programs.recipes.table import recipe
from tools.random_programs.scope import Scope, lists, replaced, require


@recipe(6)
def transpose(scope: Scope, x: Value) -> Value:
    require(x.rank > 1)
    return scope.transpose(x, scope.shuffled(range(x.rank)))


@recipe(2.5)
def reverse(scope: Scope, x: Value) -> Value:
    axes = {scope.some_axis(x), scope.some_axis(x)}
    return scope.emit("reverse", x, attributes=lists(dimensions=sorted(axes)))


@recipe(4)
def broadcast(scope: Scope, x: Value) -> Value:
    rank = scope.random.randint(min(x.rank, 4), 4)
    require(rank >= x.rank)
    axes, shape = scope.random.sample(range(rank), x.rank), list(scope.some_shape(rank))
    if scope.chance(0.7):
        axes.sort()
    for axis, size in zip(axes, x.shape, strict=True):
        shape[axis] = shape[axis] if size == 1 else size
    wide = scope.broadcast(x, shape, axes)
    return arithmetic(scope, wide) if scope.chance(0.5) else wide


@recipe(5)
def reshape(scope: Scope, x: Value) -> Value:
    factors = [factor for size in x.shape for factor in _factors(size)]
    if scope.chance(0.3):
        scope.random.shuffle(factors)
    shape = [1] * scope.random.randint(bool(factors), 4)
    places = sorted(scope.random.randrange(len(shape)) for _ in factors)
    for place, factor in zip(places, factors, strict=True):
        shape[place] *= factor
    require(tuple(shape) != x.shape)
    return scope.reshape(x, shape)


def _factors(size: int) -> list[int]:
    least = next((each for each in (2, 3, 5, 7) if size > each and size % each == 0), None)
    return [least, *_factors(size // least)] if least else [size] * (size != 1)


def _part_of(scope: Scope, size: int) -> int:
    choices = [size, size, size - 1, size // 2, 1, scope.some_size(), scope.random.randint(0, size)]
    return max(0, min(size, scope.random.choice(choices)))


@recipe(6)
def static_slice(scope: Scope, x: Value) -> Value:
    require(x.rank)
    lengths = [_part_of(scope, size) for size in x.shape]
    starts = [scope.random.randint(0, size - length) for size, length in zip(x.shape, lengths, strict=True)]
    ends = [start + length for start, length in zip(starts, lengths, strict=True)]
    return scope.slice(x, starts, ends, scope.random.choices([1, 2, 3], [6, 1, 1], k=x.rank))


@recipe(5)
def pad(scope: Scope, x: Value) -> Value:
    require(x.rank)
    low, high = (scope.random.choices([0, 1, 2, 5, -1, -2], [6, 4, 2, 1, 1, 1], k=x.rank) for _ in range(2))
    gaps = scope.random.choices([0, 1, 2], [10, 1, 1], k=x.rank)
    return scope.pad(x, scope.operand((), x.element), low, high, gaps)


@recipe(4)
def concatenate(scope: Scope, x: Value) -> Value:
    axis = scope.some_axis(x)
    lengths = scope.random.choices([x.shape[axis], scope.some_size(), 1], k=scope.random.randint(1, 2))
    parts = [x, *(scope.operand(replaced(x.shape, axis, length), x.element) for length in lengths)]
    shape = replaced(x.shape, axis, x.shape[axis] + sum(lengths))
    return scope.emit("concatenate", *scope.shuffled(parts), shape=shape, attributes=f"dimension = {axis}")


def _starts(scope: Scope, rank: int) -> list[Value]:
    """Scalars that are at hand, such as a loop's counter, or new ones. Some are out of range."""
    scalars = [each for each in scope.values if each.rank == 0 and each.element in INTEGERS]
    element = scope.random.choice([each.element for each in scalars[-3:]] or ["i32", *INTEGERS])
    return [scope.operand((), element) for _ in range(rank)]


@recipe(3)
def dynamic_slice(scope: Scope, x: Value) -> Value:
    require(x.rank)
    shape = [_part_of(scope, size) for size in x.shape]
    operands, sizes = [x, *_starts(scope, x.rank)], lists(slice_sizes=shape)
    return scope.emit("dynamic_slice", *operands, shape=shape, element=x.element, attributes=sizes)


def _update(scope: Scope, whole: Value, part: Value) -> Value:
    operands = [whole, part, *_starts(scope, whole.rank)]
    return scope.emit("dynamic_update_slice", *operands, shape=whole.shape, element=whole.element)


@recipe(2)
def update(scope: Scope, x: Value) -> Value:
    require(x.rank)
    if scope.chance(0.5):
        return _update(scope, x, scope.operand([_part_of(scope, size) for size in x.shape], x.element))
    return _update(
        scope, scope.operand([size + scope.random.randint(0, 2) for size in x.shape], x.element), x
    )


@recipe(3)
def update_from_itself(scope: Scope, x: Value) -> Value:
    """What is read may overlap what is written, so doing this in place can go wrong."""
    part = scope.random.choice([dynamic_slice, static_slice])(scope, x)
    change = scope.random.choice([None, arithmetic, arithmetic, reverse])
    return _update(scope, x, change(scope, part) if change else part)


@recipe(1.5)
def roll(scope: Scope, x: Value) -> Value:
    axis, zeros, ones = scope.some_axis(x), [0] * x.rank, [1] * x.rank
    cut = scope.random.randint(0, x.shape[axis])
    head = scope.slice(x, zeros, replaced(x.shape, axis, cut), ones)
    tail = scope.slice(x, replaced(zeros, axis, cut), x.shape, ones)
    return scope.emit("concatenate", tail, head, shape=x.shape, attributes=f"dimension = {axis}")

"""Pieces of neural networks. The compiler has passes for these, and chance alone would seldom spell one."""

from collections.abc import Sequence

from tools.random_programs.program import COMPLEX, FLOATS, Value
from tools.random_programs.recipes import movement
from tools.random_programs.recipes.control import repeated
from tools.random_programs.recipes.pointwise import arithmetic, select
from tools.random_programs.recipes.sums import convolved, pool, product, reduce, reduction, some_combiner
from tools.random_programs.recipes.table import recipe
from tools.random_programs.scope import Scope, require


def _against_its_rows(scope: Scope, x: Value, combiner: str, op: str, axis: int) -> Value:
    others = [each for each in range(x.rank) if each != axis]
    return scope.emit(op, x, scope.broadcast(reduction(scope, x, [axis], combiner), x.shape, others))


@recipe(3)
def row_wise(scope: Scope, x: Value) -> Value:
    """A softmax, or ops of the same build that are exact."""
    require(x.rank and x.element != "i1" and x.element not in COMPLEX)
    axis = x.rank - 1 if scope.chance(0.8) else scope.some_axis(x)
    if x.element in FLOATS and scope.chance(0.3):
        powers = scope.emit("exponential", _against_its_rows(scope, x, "maximum", "subtract", axis))
        return _against_its_rows(scope, powers, "add", "divide", axis)
    for _ in range(scope.random.randint(1, 2)):
        op = scope.random.choice(["subtract", "add", "maximum"])
        x = _against_its_rows(scope, x, some_combiner(scope, x.element), op, axis)
    return x


def _layer(scope: Scope, x: Value, width: int, batched: bool) -> Value:
    """Multiply the last axis by weights, which may be stored either way round."""
    require(x.rank in (2, 3))
    own = "mk" if x.rank == 2 else "Bmk" if batched else "bmk"
    others = "B" * (own[0] == "B") + scope.random.choice(["kn", "nk"])
    sizes = {"B": x.shape[0], "k": x.shape[-1], "n": width}
    return product(scope, x, scope.leaf([sizes[axis] for axis in others], x.element, 0.5), f"{own},{others}")


@recipe(2)
def dense(scope: Scope, x: Value) -> Value:
    return arithmetic(scope, _layer(scope, x, scope.some_size(), batched=False))


@recipe(1.5)
def attention(scope: Scope, x: Value) -> Value:
    """Two products, of which the first widens the rows and the second narrows them."""
    require(x.rank and 1 < x.shape[-1] <= 40)
    batched, width = scope.chance(0.7), 2 * x.shape[-1] + scope.random.choice([0, 1, 6, 16])
    scores = _layer(scope, x, width, batched)
    for step in scope.random.sample([row_wise, row_wise, arithmetic, select], scope.random.randint(0, 2)):
        scores = step(scope, scores)
    return _layer(scope, scope.convert(scores, x.element), scope.random.randint(2, width // 2), batched)


@recipe(1)
def recurrence(scope: Scope, x: Value) -> Value:
    def step(inner: Scope, carried: Sequence[Value]) -> list[Value]:
        return [arithmetic(inner, _layer(inner, carried[0], x.shape[-1], batched=False))]

    require(x.rank and scope.depth < 2)
    return repeated(scope, [x], step)[0]


@recipe(2)
def convolutions(scope: Scope, x: Value) -> Value:
    """With the channels first, so that transposes are made, and sink through whatever follows."""
    require(x.rank in (3, 4))
    layout = ["b", "f", "0", "1"][: x.rank]
    x = convolved(scope, x, layout, layout)
    between = [arithmetic, select, pool, movement.pad, movement.static_slice, movement.concatenate]
    for step in scope.random.sample(between, scope.random.randint(0, 2)):
        x = step(scope, x)
    return convolved(scope, x, layout, layout) if scope.chance(0.7) else reduce(scope, x)

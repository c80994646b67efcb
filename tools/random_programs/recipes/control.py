"""Loops, branches and calls, whose regions are grown like the program itself."""

from collections.abc import Callable, Sequence

import numpy as np

from tools.random_programs.program import Block, Value
from tools.random_programs.recipes.pointwise import comparison
from tools.random_programs.recipes.table import grow, recipe
from tools.random_programs.scope import Scope, require

_DEEPEST = 2


def _types(values: Sequence[Value]) -> list[tuple[tuple[int, ...], str]]:
    return [(value.shape, value.element) for value in values]


def _changed(scope: Scope, values: Sequence[Value]) -> list[Value]:
    """Values of the same types. Some are passed on as they are, or change places."""
    sources = scope.shuffled(values) if scope.chance(0.3) else values
    return [
        scope.fit(grow(scope, source, scope.random.choice([0, 1, 1, 2])), like.shape, like.element)
        for source, like in zip(sources, values, strict=True)
    ]


def _with_company(scope: Scope, x: Value) -> list[Value]:
    return [x, scope.operand(x.shape, x.element)] if scope.chance(0.4) else [x]


def repeated(scope: Scope, carried: Sequence[Value], step: Callable[..., Sequence[Value]]) -> list[Value]:
    """A counted loop, of a few trips or none. `step` gets the body's scope and what is carried."""
    element = scope.random.choice(["i32", "i32", "i64", "ui8"])
    first, stride = scope.random.choice([0, 0, 1]), scope.random.choice([1, 1, 2])
    limit = scope.given(np.array(scope.random.choice([0, 1, 2, 3, 3, 4, 5])), element, constant=0.6)
    operands = [scope.constant(first, element), *carried]

    def body(inner: Scope, counter: Value, *values: Value) -> list[Value]:
        results = step(inner, values)
        return [inner.emit("add", counter, inner.constant(stride, element)), *results]

    test = scope.region(_types(operands), lambda inner, counter, *_: [inner.compare("LT", counter, limit)])
    regions = [test, scope.region(_types(operands), body)]
    return scope.emit_many("while", operands, _types(operands), regions=regions)[1:]


@recipe(5)
def loop(scope: Scope, x: Value) -> Value:
    require(scope.depth < _DEEPEST)
    return scope.random.choice(repeated(scope, _with_company(scope, x), _changed))


@recipe(3)
def branch(scope: Scope, x: Value) -> Value:
    require(scope.depth < _DEEPEST)
    values = _with_company(scope, x)
    if scope.chance(0.6):
        scalar = scope.random.choice(
            [each for each in scope.values if not each.rank] or [scope.leaf((), "f32")]
        )
        op, selector, count = "if", comparison(scope, scalar), 2
    else:
        op, selector, count = "case", scope.operand((), "i32"), scope.random.randint(1, 3)
    regions = [scope.region([], lambda inner: _changed(inner, values)) for _ in range(count)]
    return scope.random.choice(scope.emit_many(op, [selector], _types(values), regions=regions))


@recipe(1.5)
def call(scope: Scope, x: Value) -> Value:
    require(scope.depth < _DEEPEST)
    callee: Block = scope.region([], lambda inner: [grow(inner, x, scope.random.randint(0, 2))])
    return scope.emit_many("func.call", [], _types(callee.results), regions=[callee])[0]

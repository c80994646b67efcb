"""The table of recipes, and how one is drawn from it."""

from collections.abc import Callable

from tools.random_programs.program import Value
from tools.random_programs.scope import Scope, Unsuitable

Recipe = Callable[[Scope, Value], Value]
WEIGHTS: dict[Recipe, float] = {}


def recipe(weight: float) -> Callable[[Recipe], Recipe]:
    def register(function: Recipe) -> Recipe:
        WEIGHTS[function] = weight
        return function

    return register


def grow(scope: Scope, value: Value, steps: int) -> Value:
    """Apply so many recipes, each to the last one's result. What an unsuitable one began is taken back."""
    while steps:
        (chosen,) = scope.random.choices(list(WEIGHTS), list(WEIGHTS.values()))
        values, statements = len(scope.values), len(scope.statements)
        try:
            value = chosen(scope, value)
        except Unsuitable:
            del scope.values[values:], scope.statements[statements:]
        else:
            steps -= 1
    return value

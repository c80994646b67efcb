"""Lesson 12: rules that move a slice towards the source of its elements."""

from collections.abc import Callable, Sequence
from itertools import permutations, product
from typing import Any, Final

import numpy as np
from numpy.typing import NDArray

from irexplorer.course.answers import ops_in, rewritten
from irexplorer.course.catalogue import exercises_of
from irexplorer.course.comparing import compare
from irexplorer.course.verdict import Wrong

exercise = exercises_of("12_your_own_pass")

_FIRST_SLICES: Final = (slice(2, None), slice(None, None, 2), slice(1, None, 3))
_SECOND_SLICES: Final = (slice(None, 2), slice(2, None), slice(1, None, 2))


@exercise
def merge_slices(answer: object) -> str:
    hint = "Element `i` of the second slice is element `outer[i]` of the first. Which is that in the source?"
    row, matrix = _counting(12), _counting(12, 12)
    in_rows = [(row, (first,), (second,)) for first, second in product(_FIRST_SLICES, _SECOND_SLICES)]
    for x, first, second in [*in_rows, (matrix, _FIRST_SLICES[1:], _SECOND_SLICES[1:])]:
        text = f"x[{_written(first)}][{_written(second)}]"
        module = _applied(answer, text, lambda x, first=first, second=second: x[first][second], x, hint)
        if ops_in(module)["stablehlo.slice"] > 1:
            raise Wrong(f"`{text}` still has two slices after your rule.", "Slice the first one's operand.")
    _applied(answer, "(-x)[1:]", lambda x: (-x)[1:], row, "Decline unless the operand is made by a slice.")
    return "Put it in `slice_early` in place of `slice_of_slice`, and `bisect` finds nothing."


@exercise
def slice_of_transpose(answer: object) -> str:
    hint = "Range `i` belongs to axis `permutation[i]` of the source. Mind which way round that is."
    # Windows of one size, so that a wrong order has the right shape and shows as wrong numbers.
    windows = (slice(0, 2), slice(1, 3), slice(0, 3, 2))
    for order in [(1, 0), *list(permutations(range(3)))[1:]]:
        x, window = _counting(*[3] * len(order)), windows[: len(order)]
        text = f"x.transpose{order}[{_written(window)}]"
        module = _applied(
            answer, text, lambda x, order=order, window=window: x.transpose(order)[window], x, hint
        )
        if any(op.operand.type.shape == x.shape for op in module.walk() if op.name == "stablehlo.transpose"):
            raise Wrong(f"`{text}` still transposes all of `x`.", "Slice the transpose's operand first.")
    hint = "Decline unless the operand is made by a transpose."
    _applied(answer, "(-x)[1:]", lambda x: (-x)[1:], _counting(4), hint)
    return "It takes three axes, moved round in a cycle, to tell a permutation from its inverse."


def _counting(*shape: int) -> NDArray[Any]:
    """An array in which each element tells where it came from."""
    return np.arange(np.prod(shape), dtype=np.int32).reshape(shape)


def _written(slices: Sequence[slice]) -> str:
    bounds = (f"{each.start or ''}:{each.stop or ''}:{each.step or ''}" for each in slices)
    return ", ".join(each.removesuffix(":") for each in bounds)


def _applied(rule: object, text: str, function: Callable[..., Any], x: NDArray[Any], hint: str) -> Any:
    """The module that the rule makes of a function, provided that it still gives the same result."""
    outcome = rewritten(rule, function, x)[-1]
    try:
        compare(outcome.run, function, [{"x": x}], hint)
    except Wrong as wrong:
        raise Wrong(f"Your rule changes `{text}`. {wrong.message}", hint, wrong.evidence) from None
    return outcome.module

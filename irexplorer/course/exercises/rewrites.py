"""Lesson 3: write rules. Each is tried where it should fire, and where it must not."""

import inspect
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from irexplorer.course.answers import ops_in, rewritten
from irexplorer.course.catalogue import exercises_of
from irexplorer.course.comparing import compare, trials
from irexplorer.course.verdict import Wrong

exercise = exercises_of("03_rewrites")


class _Case(NamedTuple):
    formula: str
    function: Callable[..., Any]
    example: NDArray[Any]
    most_left: int
    """How many ops of the kind that the rule removes may stay."""
    hint: str


def _try_rule(rule: object, kind: str, *cases: _Case) -> None:
    for case in cases:
        examples = dict.fromkeys(inspect.signature(case.function).parameters, case.example)
        before, after = rewritten(rule, case.function, *examples.values())
        program = {"program": f"{case.formula}, for {case.example.dtype}"}
        try:
            compare(after.run, before.run, trials(True, **examples), tolerance=0)
        except Wrong as wrong:
            message = f"Your rule changes what a program computes. {wrong.message}"
            raise Wrong(message, case.hint, {**program, **wrong.evidence}) from None
        if (left := ops_in(after.module)[kind]) > case.most_left:
            message = f"Your rule leaves {left} of `{kind}` in a program that needs {case.most_left}."
            raise Wrong(message, case.hint, {**program, "afterwards": after.text.strip()})


@exercise
def cancel_negations(answer: object) -> str:
    x = np.empty(4, np.float32)
    look_back = "Look at `op.operand.producer`. If that is a negation too, what is its operand?"
    decline = "Decline unless the operand is itself the result of a negation."
    _try_rule(
        answer,
        "stablehlo.negate",
        _Case("-(-x)", lambda x: np.negative(-x), x, 0, look_back),
        _Case("-x", lambda x: -x, x, 1, decline),
        _Case("-abs(x)", lambda x: -abs(x), x, 1, decline),
        _Case("-(-(-x))", lambda x: -np.negative(-x), x, 1, look_back),
        _Case("y = -x; (y, -y)", lambda x: ((y := -x), -y), x, 1, "The inner negation may have other users."),
    )
    return "Negation only flips the sign bit, so this holds for every float, even -0.0 and the infinities."


@exercise
def subtract_self(answer: object) -> str:
    integers = "For integers of any width, `x - x` is always 0. A type is not a text: compare its `str`."
    floats = "Is `x - x` zero for every float? `str(op.result.type.element)` says what the elements are."
    _try_rule(
        answer,
        "stablehlo.subtract",
        _Case("x - x", lambda x: x - x, np.empty(4, np.int32), 0, integers),
        _Case("x - y", lambda x, y: x - y, np.empty(4, np.int32), 1, "Are both operands the same value?"),
        _Case("x - x", lambda x: x - x, np.empty(7, np.float32), 1, floats),
        _Case("x - x", lambda x: x - x, np.empty(7, np.float64), 1, floats),
        _Case("x - x", lambda x: x - x, np.empty(7, np.float16), 1, floats),
        _Case("x - x", lambda x: x - x, np.empty((2, 2), np.int64), 0, integers),
    )
    return "The same pattern is right for one type and wrong for another, and your rule knows which."


@exercise
def merge_transposes(answer: object) -> str:
    cube, box = np.empty((2, 2, 2), np.int32), np.empty((2, 3, 4), np.int32)
    follow = "Axis `i` of the result is axis `op.permutation[i]` of the middle tensor. Which of `x` is that?"

    def twice(inner: tuple[int, ...], outer: tuple[int, ...], x: NDArray[Any]) -> _Case:
        formula = f"x.transpose{inner}.transpose{outer}"
        return _Case(formula, lambda x: x.transpose(inner).transpose(outer), x, 1, follow)

    _try_rule(
        answer,
        "stablehlo.transpose",
        # A cube comes first: a wrong order of its axes gives a counterexample, and not an error of types.
        twice((1, 0, 2), (0, 2, 1), cube),
        twice((1, 2, 0), (1, 2, 0), box),
        twice((2, 0, 1), (2, 1, 0), box),
        twice((1, 0), (1, 0), box[0]),
        _Case("(-x).T", lambda x: (-x).T, cube, 1, "Decline unless a transpose made the operand."),
        _Case("x.T", lambda x: x.T, cube, 1, "Decline unless a transpose made the operand."),
    )
    return "Applied again and again, your rule turns any chain of transposes into one."

"""Lesson 6: find the values to hoist, and write a function so that there are some."""

from typing import Any, Final, NamedTuple

import numpy as np

from irexplorer import api
from irexplorer.course.answers import function_in, returned
from irexplorer.course.catalogue import exercises_of
from irexplorer.course.comparing import compare, trials
from irexplorer.course.verdict import Wrong

exercise = exercises_of("06_hoisting")


class _Case(NamedTuple):
    ops: str
    """Each is a name, a kind and its operands."""
    hoisted: set[str]
    hint: str


_CASES: Final = (
    _Case(
        "x argument; w constant; a constant; b constant; update matmul a b; merged add w update;"
        "y matmul x merged; end return y",
        {"merged"},
        "A constant expression needs a global only if an op that stays in the call uses it.",
    ),
    _Case(
        "x argument; w constant; p matmul x w; y tanh p; end return y",
        set(),
        "A plain constant is stored already, and an op is constant only if all of its operands are.",
    ),
    _Case(
        "x argument; c constant; e exp c; t tanh e; u multiply x e; y add u t; end return y",
        {"e", "t"},
        "A value may be used both at load and in the call. One user that stays is enough.",
    ),
    _Case(
        "c constant; r random; e exp c; n multiply r e; y tanh n; end return y",
        {"e"},
        "An op with no operands need not be constant: `random` gives another value in each call.",
    ),
    _Case(
        "c constant; s sqrt c; r random s; y tanh r; end return y",
        {"s"},
        "`random` is not pure, so it stays in the call even if its operands are constant.",
    ),
    _Case(
        "c constant; e exp c; t tanh e; s sqrt t; unused log c; end return s",
        {"s"},
        "`return` stays in the call, so it is a user like any other. What nothing uses needs no global.",
    ),
)


@exercise
def needs_global(answer: object) -> str:
    function = function_in(answer)
    for case in _CASES:
        program = [(name, kind, operands) for name, kind, *operands in map(str.split, case.ops.split(";"))]
        text = "\n".join(f"{name} = {kind}({', '.join(operands)})" for name, kind, operands in program)
        found = returned(function(program))
        if not isinstance(found, set | frozenset | list | tuple):
            raise Wrong(f"Your function should give a set of names, but gives a `{type(found).__name__}`.")
        if set(map(str, found)) != case.hoisted:
            evidence = {"program": text, "yours gives": _names(found), "should be": _names(case.hoisted)}
            raise Wrong("These are not the values that need a global.", case.hint, evidence)
    return "One walk finds what is constant, and its border gets the globals. The pass adds only the costs."


def _names(names: Any) -> str:
    return ", ".join(sorted(map(str, names))) or "no names"


@exercise
def standardised(answer: object) -> str:
    function = function_in(answer)
    matrix, vector = np.empty((3, 3), np.float32), np.empty(3, np.float32)
    inputs = trials(x=matrix, mean=vector, scale=vector, w=matrix)
    hint = "Column `k` of `x` meets row `k` of `w`. And the mean is subtracted before it is scaled."
    compare(function, lambda x, mean, scale, w: ((x - mean) * scale) @ w, inputs, hint)

    random = np.random.default_rng(0)
    shapes = (16, 64), (64,), (64,), (64, 32)
    x, *constants = (random.standard_normal(shape, np.float32) for shape in shapes)
    plan = api.trace(lambda x: function(x, *(np.asarray(each, like=x) for each in constants)), x).plan
    if len(plan.commands) > 1:
        raise Wrong(
            f"The result is right, but each call has {len(plan.commands)} commands.",
            "Multiply out the brackets, until `x` meets one constant matrix, and the rest is an epilogue.",
            {command.name: command.computes for command in plan.commands},
        )
    return "New weights and a bias are made at load, and a call is one product with its epilogue."

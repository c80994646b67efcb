"""Lesson 1: write a function that can be traced, and search a trace."""

from typing import Final

import numpy as np

from irexplorer import api
from irexplorer.course.answers import function_in
from irexplorer.course.catalogue import exercises_of
from irexplorer.course.comparing import compare, trials
from irexplorer.course.verdict import Wrong

exercise = exercises_of("01_tour")

_PASSES: Final = (
    "cse, iree-stablehlo-to-iree-input, canonicalize, iree-dispatch-creation-elementwise-op-fusion"
)


@exercise
def leaky_relu(answer: object) -> str:
    x = np.empty(6, np.float32)
    program = api.compile(function_in(answer), x, target="interpreter")
    hint = "`np.where(condition, a, b)` takes each element from `a` or from `b`."
    compare(program, lambda x: np.where(x > 0, x, x / 10), trials(x=x), hint)
    return "The choice is now an operation, which the program makes for each element when it runs."


@exercise
def first_step_with(answer: object) -> str:
    search = function_in(answer)
    trace = api.trace(lambda x: np.tanh(x + x), np.empty(4, np.float32), passes=_PASSES)
    for words in "linalg.generic", "stablehlo.tanh", "math.exp", "(d0) -> (d0)":
        found, expected = search(trace, words), next((step for step in trace if words in step.text), None)
        if found is not expected:
            evidence = {
                "trace": "\n".join(f"{step!r}{' has them' * (words in step.text)}" for step in trace),
                "words": repr(words),
                "yours gives": repr(found)[:200],
                "should be": repr(expected),
            }
            hint = "`for step in trace:` goes through the steps in order. Give the step itself, not its name."
            raise Wrong("That is not the first step with those words.", hint, evidence)
    return "It is useful enough to be built in, as `trace.search(words)`."

"""Lesson 4: write loop nests by hand."""

from collections.abc import Callable
from typing import Any

import numpy as np

from irexplorer.course.answers import interpreted, main_of, module_in, require_true_iterators
from irexplorer.course.catalogue import exercises_of
from irexplorer.course.comparing import compare, trials
from irexplorer.course.verdict import Wrong

exercise = exercises_of("04_lowering")


def _one_loop_nest(answer: object, signature: str) -> Callable[..., Any]:
    """The answer, ready to run, if one `linalg.generic` is all that stands between arguments and result."""
    module = module_in(answer, signature)
    body = main_of(module).body.entry
    readers = {user for argument in body.arguments for user in argument.users}
    nest = next(iter(readers), None)
    if len(readers) != 1 or nest is None or nest.name != "linalg.generic":
        found = ", ".join(sorted(f"`{op.name}`" for op in readers)) or "nothing"
        hint = "An indexing map can repeat or transpose a tensor as it is read."
        raise Wrong(f"One `linalg.generic` should read the arguments, but they are read by {found}.", hint)
    if [*body.ops][-1].operands[0].producer is not nest:
        raise Wrong("The function should return the result of that `linalg.generic`.")
    start, so_far = nest.operands[-1].producer, nest.regions[0].entry.arguments[-1]
    if so_far.users and start is not None and start.name == "tensor.empty":
        hint = "Give the output its first value with `linalg.fill`, and put that in `outs`."
        raise Wrong(
            "The body reads the output, which starts as `tensor.empty` and so may hold anything.", hint
        )
    require_true_iterators(module)
    return interpreted(module)


@exercise
def outer_sum(answer: object) -> str:
    run = _one_loop_nest(answer, "(tensor<2xf32>, tensor<3xf32>) -> tensor<2x3xf32>")
    inputs = trials(a=np.empty(2, np.float32), b=np.empty(3, np.float32))
    compare(
        run, np.add.outer, inputs, "The body adds the elements of `%a` and `%b`, and ignores the output's."
    )
    return "The broadcasts are in the maps, so neither is ever stored."


@exercise
def matmul_transposed(answer: object) -> str:
    run = _one_loop_nest(answer, "(tensor<2x3xf32>, tensor<3x3xf32>) -> tensor<2x3xf32>")
    inputs = trials(x=np.empty((2, 3), np.float32), w=np.empty((3, 3), np.float32))
    compare(run, lambda x, w: x @ w.T, inputs, "Element `[k, j]` of `w.T` is which element of `w`?")
    return "The transpose cost no op and no memory: two indices changed places."


@exercise
def row_maxima(answer: object) -> str:
    run = _one_loop_nest(answer, "(tensor<2x3xf32>) -> tensor<2xf32>")
    lowest = {"x": np.array([[-3e38] * 3, [-np.inf] * 3], np.float32)}
    hint = "A reduction must start from a value that changes nothing. For a sum that is 0. And for a maximum?"
    compare(run, lambda x: x.max(axis=1), [*trials(x=lowest["x"]), lowest], hint)
    return "A maximum is a sum with another body and another start, so the same passes will speed it up."

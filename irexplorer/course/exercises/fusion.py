"""Lesson 5: fuse two loop nests, and write a function so that the compiler can."""

import numpy as np

from irexplorer import api
from irexplorer.course.answers import function_in, interpreted, module_in, require_true_iterators
from irexplorer.course.catalogue import exercises_of
from irexplorer.course.comparing import compare, trials
from irexplorer.course.verdict import Wrong

exercise = exercises_of("05_fusion")


@exercise
def one_nest(answer: object) -> str:
    module = module_in(answer, "(tensor<3x3xf32>, tensor<3xf32>) -> tensor<3x3xf32>")
    inputs = trials(x=np.empty((3, 3), np.float32), b=np.empty(3, np.float32))
    hint = "Element `[i, j]` of the result needs `%t[j, i]`. Which elements of `%x` and of `%b` make that?"
    compare(interpreted(module), lambda x, b: np.square(x + b).T, inputs, hint)

    from irexplorer.ir import TensorType

    makers = [
        op.name for op in module.walk() if any(isinstance(each.type, TensorType) for each in op.results)
    ]
    work = [name for name in makers if name not in ("tensor.empty", "arith.constant")]
    if work != ["linalg.generic"]:
        raise Wrong(
            "The result is right, but it does not come from a single `linalg.generic`.",
            "Put both the addition and the multiplication in one body, which reads `%x` and `%b`.",
            {"tensors are made by": ", ".join(work)},
        )
    require_true_iterators(module)
    return "You composed the maps, as the pass does. The transpose is now just the order of a read."


@exercise
def scaled_product(answer: object) -> str:
    function = function_in(answer)
    inputs = trials(x=np.empty((3, 3), np.float32), s=np.empty(3, np.float32), w=np.empty((3, 3), np.float32))
    hint = "`s[i]` scales row `i` of `x`. Which elements of the product does that row affect?"
    compare(function, lambda x, s, w: np.einsum("i,ik,kj->ij", s, x, w), inputs, hint)

    matrix = np.ones((64, 64), np.float32)
    plan = api.trace(function, matrix, matrix[0], matrix).plan
    if len(plan.commands) > 1:
        raise Wrong(
            f"The result is right, but it takes {len(plan.commands)} commands.",
            "A product takes in the work that comes after it, and not the work that comes before.",
            {command.name: command.computes for command in plan.commands},
        )
    return "The scaling is now the product's epilogue. Quantised models apply their scales in the same way."

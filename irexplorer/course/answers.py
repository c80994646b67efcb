"""Read an answer as a program, a rule or a plain value, and say so if it is of another kind."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from functools import partial
from numbers import Real
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from irexplorer import api
from irexplorer.course.verdict import Blank, Wrong

if TYPE_CHECKING:
    from irexplorer.api.exploring.tracing import ProgramTrace
    from irexplorer.dialects.interfaces import FunctionLike
    from irexplorer.ir import Module

T = TypeVar("T")


def of_kind(answer: object, kind: type[T] | tuple[type[T], ...], wanted: str) -> T:
    """The answer, if it is of this class. `wanted` says what is asked for, as in "a list of three sizes"."""
    if not isinstance(answer, kind):
        raise wrong_kind(answer, wanted)
    return answer


def wrong_kind(answer: object, wanted: str) -> Wrong:
    return Wrong(f"This exercise asks for {wanted}, but your answer is of type `{type(answer).__name__}`.")


def function_in(answer: object, wanted: str = "a Python function") -> Callable[..., Any]:
    if not callable(answer):
        raise wrong_kind(answer, wanted)
    return answer


def returned(result: T) -> T:
    """What a learner's function gave, unless that is nothing."""
    if result is None:
        raise Wrong("Your function returns nothing.", "End it with `return` and its result.")
    return result


def whole_numbers(given: object, count: int, least: int) -> list[int] | None:
    """From a list, a tuple or an array. `8.0` counts as whole, since `/` and `np.zeros` give such numbers."""
    items = given.tolist() if isinstance(given, np.ndarray) else given
    if not isinstance(items, list | tuple) or len(items) != count:
        return None
    are_whole = all(isinstance(each, Real) and float(each).is_integer() for each in items)
    return [int(each) for each in items] if are_whole and min(items) >= least else None


def module_in(answer: object, signature: str | None = None) -> Module:
    """The answer as MLIR. Its function must have the `signature`, as in "(tensor<4xf32>) -> tensor<4xf32>".

    Such a function is taken to be blank if it computes nothing: it only returns an argument or a constant.
    """
    from irexplorer.api.inputs import sources

    module = sources.load(of_kind(answer, (str, sources.IR), "MLIR, from a `%%mlir` cell or as a string"))
    if signature is not None:
        if (found := str(main_of(module).function_type)) != signature:
            evidence = {"yours": found, "should be": signature}
            raise Wrong(
                "Your function takes or gives other types than the exercise asks for.", None, evidence
            )
        if not any(op.operands and op.results for op in module.walk()):
            raise Blank
    return module


def main_of(module: Module) -> FunctionLike:
    from irexplorer.dialects.interfaces import FunctionLike
    from irexplorer.runtime.calling.signature import choose_function

    functions = [op for op in module.children() if isinstance(op, FunctionLike)]
    return choose_function({op.sym_name: op for op in functions if op.is_public and op.body.blocks}, None)


def ops_in(module: Module) -> Counter[str]:
    """How many ops of each name there are, apart from the module, its functions and their returns."""
    frame = {"builtin.module", "func.func", "func.return", "util.func", "util.return"}
    return Counter(op.name for op in module.walk() if op.name not in frame)


def require_true_iterators(module: Module) -> None:
    """The interpreter runs one trip at a time, so no result of it shows a race between parallel trips."""
    from irexplorer.dialects.linalg import Generic

    for nest in module.walk(Generic):
        written = {loop for each in nest.output_maps for index in each.results for loop in index.dims}
        for loop, kind in enumerate(nest.iterators):
            if (loop in nest.parallel_loops) != (loop in written):
                trips = "write different elements" if loop in written else "all write the same element"
                raise Wrong(
                    f'Loop {loop}, counting from 0, is marked "{kind.value}", but its trips {trips}.',
                    'A loop that the output\'s map uses is "parallel", and may be shared among threads. '
                    'One that it leaves out is a "reduction".',
                )


def interpreted(module: Module) -> Callable[..., Any]:
    """A function that runs the IR as it stands. Unlike machine code, no IR can make it crash."""
    from irexplorer import interpreter

    return partial(interpreter.run, module)


def rewritten(rule: Any, source: Any, *examples: object) -> ProgramTrace:
    """Apply a learner's rule or pass, and nothing else: `trace[0]` is the source, `trace[-1]` the outcome."""
    from irexplorer.rewrite import Pass, Rule

    of_kind(rule, (Rule, Pass), "a rule, which is a function with `@rule` above it")
    return api.trace(source, *examples, passes=[rule])

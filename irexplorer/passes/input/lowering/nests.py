"""How a lowering is declared, and the two loop nests that most of them build."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

from irexplorer.dialects import linalg, stablehlo, tensor
from irexplorer.dialects.interfaces import Index
from irexplorer.ir import DYNAMIC, AffineMap, Builder, Op, ScalarType, Value
from irexplorer.passes.input.lowering.indices import IndexMath
from irexplorer.rewrite import Declined, Outcome, Rule, rule

Read = tuple[Value, AffineMap]
"""An input of a loop nest, with the map from the loops to its element."""
Body = Callable[..., Value | Sequence[Value]]
"""`body(build, *elements)` computes on scalars."""

LOWERINGS: dict[str, Rule] = {}


def lowering(function: Callable[[Any, Builder], Value | Sequence[Value] | Declined]) -> Rule:
    """Register a rule that lowers an op. Its values may know more or fewer sizes than the op's results."""

    @functools.wraps(function)
    def lower(op: Op, build: Builder) -> Outcome:
        outcome = function(op, build)
        if isinstance(outcome, Declined):
            return outcome
        values = [outcome] if isinstance(outcome, Value) else outcome
        return [_as_declared(build, value, result) for value, result in zip(values, op.results, strict=True)]

    made = LOWERINGS[f"{function.__module__}.{function.__qualname__}"] = rule(lower)
    return made


def _as_declared(build: Builder, value: Value, result: Value) -> Value:
    if value.type is result.type:
        return value
    math = IndexMath(build)
    for size, declared in zip(math.sizes(value), result.type.shape, strict=True):
        if declared != DYNAMIC:
            math.agree([size, declared], f"the result is not a {result.type}")
    return tensor.cast(build, value, result.type)


@lowering
def lower_empty_result(op: Op, build: Builder) -> Sequence[Value] | Declined:
    """A result without elements needs no computing."""
    if not isinstance(op, stablehlo.TensorOp) or any(0 not in each.shape for each in op.result_types):
        return Declined("its result may have elements")
    is_static = all(value.type.is_static for value in op.operands + op.results)
    if isinstance(op, stablehlo.DynamicallyShaped) or not is_static:
        return Declined("its sizes must still be checked when it runs")
    return [tensor.empty(build, each.shape, each.element) for each in op.result_types]


def loop_sizes(build: Builder, reads: Sequence[Read]) -> dict[int, Index]:
    """The size of each loop that runs along an input's axis. Where several inputs tell, they must agree."""
    math = IndexMath(build)
    told: dict[int, list[Index]] = {}
    for value, map_ in reads:
        for size, expression in zip(math.sizes(value), map_.results, strict=True):
            if expression.as_dim is not None:
                told.setdefault(expression.as_dim, []).append(size)
    return {loop: math.agree(told[loop]) for loop in sorted(told)}


def tabulate(
    build: Builder, sizes: Sequence[Index], elements: Sequence[ScalarType], reads: Sequence[Read], body: Body
) -> Sequence[Value]:
    """New tensors of one shape, each of whose elements the body computes from one of each input."""
    outputs = [tensor.empty(build, sizes, element) for element in elements]
    maps = [map_ for _, map_ in reads] + [AffineMap.identity(len(sizes))] * len(outputs)
    inputs = [value for value, _ in reads]
    return linalg.generic(
        build, inputs, outputs, maps, lambda at, *each: body(at, *each[: len(inputs)])
    ).results


def accumulate(
    build: Builder, sizes: Sequence[Index], initial: Sequence[Value], reads: Sequence[Read], body: Body
) -> Sequence[Value]:
    """New tensors that start as the scalars `initial`. Loops beyond their rank reduce.

    The body takes an element of each input, then each total so far.
    """
    outputs = [filled(build, sizes, scalar) for scalar in initial]
    inputs, maps = zip(*reads, strict=True)
    if 0 in sizes or any(0 in value.type.shape for value in inputs):
        return outputs
    written = AffineMap.selecting(maps[0].dim_count, range(len(sizes)))
    return linalg.generic(build, inputs, outputs, [*maps, *[written] * len(outputs)], body).results


def filled(build: Builder, sizes: Sequence[Index], scalar: Value) -> Value:
    return linalg.fill(build, scalar, tensor.empty(build, sizes, scalar.type))


def loop_indices(build: Builder, count: int) -> list[Index]:
    """Inside a body: where the loops stand."""
    return [build(linalg.LoopIndex(loop)) for loop in range(count)]

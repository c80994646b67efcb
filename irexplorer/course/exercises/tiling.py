"""Lesson 9: schedule a matrix product. The checks count what the scheduled code does, and time nothing."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from functools import cache
from itertools import product
from typing import TYPE_CHECKING, Final

import numpy as np

from irexplorer import api
from irexplorer.course.answers import module_in, ops_in
from irexplorer.course.catalogue import exercises_of
from irexplorer.course.comparing import compare, trials
from irexplorer.course.verdict import Blank, Wrong

if TYPE_CHECKING:
    from irexplorer.ir import Op, Value

exercise = exercises_of("09_tiling")

_BUFFERISATION: Final = "iree-codegen-iree-comprehensive-bufferize"
_IDLE_TRANSFORMS: Final = {"transform.named_sequence", "transform.structured.match", "transform.yield"}
_MOST_SUMS: Final = 96
_SMALLEST_VECTOR: Final = 8


@exercise
def few_loads(answer: object) -> str:
    runs = _scheduled(answer, 96, 96, 96)
    largest = max(_elements(result) for op in runs for result in op.results)
    if largest > _MOST_SUMS:
        raise Wrong(
            f"A vector has {largest} elements, and there is room for {_MOST_SUMS}.",
            "What does not fit in the registers is spilled to the stack, which costs loads and stores again.",
        )
    accesses = sum(_accesses(op) * count for op, count in runs.items())
    if accesses > 96**3 / 4:
        raise Wrong(
            f"Your kernel makes {accesses / 96**3:.3f} accesses for each multiply-add. The limit is 0.25.",
            "With `k` innermost, a vectorised tile of m × n loads m + n elements for m · n multiply-adds."
            " Each sum is stored once, and a fill that is not fused adds another store and a load."
            if any(op.name == "arith.mulf" and _elements(op.result) > 1 for op in runs)
            else "The product is not in vectors. Tile each loop by a size that divides 96, and vectorise.",
        )
    return (
        f"That is {accesses / 96**3:.3f} accesses for each multiply-add. The larger and squarer, the fewer."
    )


@exercise
def ragged_edges(answer: object) -> str:
    runs = _scheduled(answer, 37, 53, 24)
    products = [(_elements(op.result), count) for op, count in runs.items() if op.name == "arith.mulf"]
    in_vectors = sum(elements * count for elements, count in products if elements >= _SMALLEST_VECTOR)
    share = in_vectors / sum(elements * count for elements, count in products)
    if share < 0.9:
        raise Wrong(
            f"The result is right, but {share:.0%} of the multiply-adds are in vectors of eight or more.",
            "A tile can be vectorised only if its size is a constant, the same in every trip of its loops.",
        )
    return (
        f"{share:.0%} of the work is in vectors. The price of an edge is more code, or more work if you pad."
    )


def _scheduled(answer: object, m: int, n: int, k: int) -> dict[Op, int]:
    """Compile a product with the script, check its results, and tell how often each op of its kernel runs."""
    from irexplorer.dialects import hal, scf

    script = module_in(answer)
    if ops_in(script).keys() <= _IDLE_TRANSFORMS:
        raise Blank
    a, b = np.empty((m, k), np.float32), np.empty((k, n), np.float32)
    trace = api.trace(lambda a, b: a @ b, a, b, schedule=script)
    compare(trace.program, np.matmul, trials(a=a, b=b), tolerance=1e-3)

    trips = cache(lambda loops: _trips(loops, {}))
    ops = [op for kernel in trace[_BUFFERISATION].module.walk(hal.Executable) for op in kernel.walk()]
    nests = ([each for each in op.ancestors() if isinstance(each, scf.For | scf.Forall)] for op in ops)
    return {op: trips(tuple(reversed(nest))) for op, nest in zip(ops, nests, strict=True)}


def _trips(loops: Sequence[Op], counters: Mapping[Value, int]) -> int:
    """How often the body of the last of these nested loops runs. Bounds may depend on outer counters."""
    from irexplorer.analysis.known_sizes import Sizes
    from irexplorer.dialects import scf

    if not loops:
        return 1
    loop, sizes = loops[0], Sizes(counters.__getitem__)
    assert isinstance(loop, scf.For | scf.Forall)
    bounds = loop.ranges if isinstance(loop, scf.Forall) else [(loop.lower, loop.upper, loop.step)]
    axes = [range(*map(sizes.number, each)) for each in bounds]
    if len(loops) == 1:
        return math.prod(map(len, axes))
    points = (dict(zip(loop.body.arguments, point, strict=False)) for point in product(*axes))
    return sum(_trips(loops[1:], {**counters, **point}) for point in points)


def _elements(value: Value) -> int:
    """One, for all but a vector."""
    from irexplorer.ir import VectorType

    return math.prod(value.type.shape) if isinstance(value.type, VectorType) else 1


def _accesses(op: Op) -> int:
    """An element that a read repeats along an axis of its vector is loaded once."""
    from irexplorer.dialects import memref, vector

    if isinstance(op, vector.TransferRead):
        axes = zip(op.result.type.shape, op.permutation_map.results, strict=True)
        return math.prod(size for size, source in axes if source.as_dim is not None)
    if isinstance(op, vector.TransferWrite):
        return _elements(op.value)
    return int(isinstance(op, memref.Load | memref.Store))

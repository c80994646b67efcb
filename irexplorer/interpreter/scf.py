"""The meanings of `scf` ops. The iterations of an `scf.forall` become lanes; other loops run trip by trip."""

from typing import Any

import numpy as np

from irexplorer.dialects import scf, tensor
from irexplorer.dialects.interfaces import Index
from irexplorer.interpreter import windows
from irexplorer.interpreter.frame import Frame, agreed
from irexplorer.interpreter.lanes import Varying, merge, stacked, take, unstacked
from irexplorer.interpreter.meanings import batched_meaning
from irexplorer.interpreter.strided import Array, MemRef, Offset
from irexplorer.ir import Op


@batched_meaning
def for_loop(op: scf.For, frame: Frame) -> list[Any]:
    first, step, trips = _range(op, frame, op.lower, op.upper, op.step)
    dtype, body, carried = op.lower.type.dtype, op.body, frame.all(op.inits)
    for trip in range(trips):
        induction = first + trip * step
        held = dtype.type(induction) if isinstance(induction, int) else Varying(induction.astype(dtype))
        carried = frame.run(body, held, *carried)
    return carried


def _range(op: Op, frame: Frame, lower: Index, upper: Index, step: Index) -> tuple[Offset, int, int]:
    """A loop's first index, its step and its trip count. Only the first may differ between lanes."""
    first, stride = frame.offset(lower), frame.integer(step)
    if stride <= 0:
        raise op.error(f"a loop's step must be positive, but at run time it is {stride}")
    trips = -((first - frame.offset(upper)) // stride)
    return first, stride, agreed(trips * (trips > 0))


@batched_meaning
def forall(op: scf.Forall, frame: Frame) -> list[Any]:
    ranges = [_range(op, frame, *each) for each in op.ranges]
    results = [windows.private_copy(frame, init, per_lane=True) for init in op.inits]
    for shared, result in zip(op.carried, results, strict=True):
        frame["result for", shared] = MemRef.of_stack(result)
    for inner, lanes, coordinates in frame.spread([trips for _, _, trips in ranges]):
        inductions = [
            unstacked((first if isinstance(first, int) else first[lanes]) + step * trip)
            for (first, step, _), trip in zip(ranges, coordinates, strict=True)
        ]
        inner.run(op.body, *inductions, *inner.all(op.inits))
    return [unstacked(result) for result in results]


@batched_meaning
def in_parallel(op: scf.InParallel, frame: Frame) -> None:
    for insert in op.inserts:
        frame.execute(insert)


@batched_meaning
def parallel_insert_slice(op: tensor.ParallelInsertSlice, frame: Frame) -> None:
    windows.store(op, windows.slice_of(op, frame, frame["result for", op.dest]), frame.stack(op.source))


@batched_meaning
def while_loop(op: scf.While, frame: Frame) -> list[Any]:
    """Lanes drop out as they finish, and the rest carry on together."""
    groups: list[Array] = []
    outcomes: list[list[Any]] = []
    running, active, carried = np.arange(frame.lanes), frame, frame.all(op.inits)
    while True:
        condition, *values = active.run(op.before, *carried)
        goes_on = stacked(condition)
        if not goes_on.any():
            return [merge([*groups, running], each) for each in zip(*outcomes, values, strict=True)]
        if not goes_on.all():
            leaving, staying = np.flatnonzero(~goes_on), np.flatnonzero(goes_on)
            groups.append(running[leaving])
            outcomes.append([take(value, leaving) for value in values])
            running, values = running[staying], [take(value, staying) for value in values]
            active = frame.select(running)
        carried = active.run(op.after, *values)


@batched_meaning
def if_else(op: scf.If, frame: Frame) -> list[Any]:
    region = op.then if frame.integer(op.condition) else op.otherwise
    return frame.run(region) if region.blocks else []


@batched_meaning
def index_switch(op: scf.IndexSwitch, frame: Frame) -> list[Any]:
    branches = dict(zip(op.cases, op.branches, strict=True))
    return frame.run(branches.get(frame.integer(op.selector), op.default))


@batched_meaning
def execute_region(op: scf.ExecuteRegion, frame: Frame) -> list[Any]:
    return frame.run(op.body)

"""Ops that combine or order elements with a region. The region runs on many elements at a time."""

from collections.abc import Callable

import numpy as np

from irexplorer.dialects import stablehlo
from irexplorer.interpreter import Frame, meaning
from irexplorer.interpreter.stablehlo.indexing import scatter_flat
from irexplorer.interpreter.stablehlo.operands import Array, accumulator, as_results, elementwise, operands_of
from irexplorer.interpreter.stablehlo.windows import positions, slide

_ARITHMETIC: dict[type, np.ufunc] = {stablehlo.Add: np.add, stablehlo.Multiply: np.multiply}


def _prepare(
    op: stablehlo.Reducing, frame: Frame
) -> tuple[list[Array], list[Array], Callable[..., list[Array]]]:
    """The inputs and initial values in the types of the totals, and the function that combines them."""
    arrays, count = operands_of(op, frame), len(op.inputs)
    if function := _ARITHMETIC.get(type(stablehlo.applied_op(op.body))):
        x, initial = (each.astype(accumulator(op.result.type.element), copy=False) for each in arrays)
        return [x], [initial], lambda a, b: [np.asarray(function(a, b))]
    return as_results(op, arrays[:count]), as_results(op, arrays[count:]), elementwise(op.body, frame)


@meaning
def reduce(op: stablehlo.Reduce, frame: Frame) -> list[Array]:
    """Combine neighbours, over and over. That keeps the elements in order, and halves their number."""
    inputs, initial, combine = _prepare(op, frame)
    kept = stablehlo.other_axes(inputs[0].ndim, op.dimensions)
    shape = [inputs[0].shape[axis] for axis in kept]
    count = int(np.prod([inputs[0].shape[axis] for axis in op.dimensions]))
    columns = [x.transpose([*sorted(op.dimensions), *kept]).reshape(count, *shape) for x in inputs]
    rows = [
        np.concatenate([np.full((1, *shape), first), x]) for first, x in zip(initial, columns, strict=True)
    ]
    while (count := len(rows[0])) > 1:
        paired = combine(*(x[: count - 1 : 2] for x in rows), *(x[1::2] for x in rows))
        rows = [
            np.concatenate([pairs, x[count - count % 2 :]]) for pairs, x in zip(paired, rows, strict=True)
        ]
    return as_results(op, [x[0] for x in rows])


@meaning
def reduce_window(op: stablehlo.ReduceWindow, frame: Frame) -> list[Array]:
    inputs, initial, combine = _prepare(op, frame)
    totals = [np.full(positions(inputs[0], op.window), first) for first in initial]
    for views in zip(
        *(slide(x, first, op.window) for x, first in zip(inputs, initial, strict=True)), strict=True
    ):
        totals = combine(*totals, *(elements for _, elements in views))
    return as_results(op, totals)


@meaning
def select_and_scatter(op: stablehlo.SelectAndScatter, frame: Frame) -> Array:
    x, source, initial = operands_of(op, frame)
    prefers, flat = elementwise(op.select, frame), x.reshape(-1)
    chosen = np.full(source.shape, -1)
    for _, candidate in slide(np.arange(x.size).reshape(x.shape), -1, op.window) if x.size else ():
        (stays,) = prefers(flat[chosen], flat[candidate])
        chosen = np.where((candidate < 0) | ((chosen >= 0) & stays), chosen, candidate)
    start, updates = (
        each.astype(op.result.type.element.dtype) for each in (np.full(x.shape, initial), source)
    )
    return scatter_flat([start], chosen[chosen >= 0], [updates[chosen >= 0]], elementwise(op.scatter, frame))[
        0
    ]


@meaning
def sort(op: stablehlo.Sort, frame: Frame) -> list[Array]:
    return sorted_along(operands_of(op, frame), op.axis, elementwise(op.comparator, frame))


def sorted_along(arrays: list[Array], axis: int, precedes: Callable[..., list[Array]]) -> list[Array]:
    """A stable merge sort of all rows at once. Each merge moves one element of every pair of runs a step."""
    rows, run = [np.moveaxis(x, axis, -1) for x in arrays], 1
    while run < rows[0].shape[-1]:
        order = _merge_order(rows, run, precedes)
        rows, run = [np.take_along_axis(x, order, -1) for x in rows], run * 2
    return [np.moveaxis(x, -1, axis) for x in rows]


def _merge_order(rows: list[Array], run: int, precedes: Callable[..., list[Array]]) -> Array:
    *outer, length = rows[0].shape
    starts = np.arange(0, length, 2 * run)
    middles, ends = np.minimum(starts + run, length), np.minimum(starts + 2 * run, length)
    left, right = (np.broadcast_to(each, (*outer, len(starts))) for each in (starts, middles))
    taken = []
    for _ in range(min(2 * run, length)):
        heads = [np.take_along_axis(x, np.minimum(at, length - 1), -1) for x in rows for at in (right, left)]
        from_right = (right < ends) & ((left >= middles) | precedes(*heads)[0])
        taken.append(np.where(from_right, right, left))
        left, right = left + ~from_right, right + from_right
    return np.stack(taken, -1).reshape(*outer, len(starts) * len(taken))[..., :length]

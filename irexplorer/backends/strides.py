"""The sizes and strides of views, for any back end. Each brings its own numbers and multiplication."""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import TypeVar

from irexplorer.dialects import arith, memref

NumberT = TypeVar("NumberT")
Multiply = Callable[[NumberT, NumberT], NumberT]


def back_to_back(multiply: Multiply[NumberT], sizes: Sequence[NumberT], innermost: NumberT) -> list[NumberT]:
    """The strides of axes with no gaps between them, given the stride of the last."""
    strides = [innermost] if sizes else []
    for size in reversed(sizes[1:]):
        strides.insert(0, multiply(size, strides[0]))
    return strides


def expanded(
    op: memref.ExpandShape, multiply: Multiply[NumberT], sizes: Sequence[NumberT], strides: Sequence[NumberT]
) -> list[NumberT]:
    """The result's strides, from its `sizes` and the source's `strides`. A source of rank 0 gives none."""
    return [
        part
        for group, stride in zip(op.reassociation, strides, strict=True)
        for part in back_to_back(multiply, [sizes[axis] for axis in group], stride)
    ]


def collapsed(
    op: memref.CollapseShape,
    multiply: Multiply[NumberT],
    sizes: Sequence[NumberT],
    strides: Sequence[NumberT],
) -> tuple[list[NumberT], list[NumberT]]:
    """The result's sizes and strides, from the source's."""
    groups = op.reassociation
    return (
        [reduce(multiply, (sizes[axis] for axis in group)) for group in groups],
        [strides[memref.innermost_axis(op.source.type.shape, group)] for group in groups],
    )


def asked_axis(op: memref.Dim) -> int:
    """A view keeps its sizes apart, so there is no list that a kernel could index at run time."""
    axis = arith.constant_int(op.axis)
    if axis is None:
        raise op.error("inside a kernel, the axis whose size is asked for must be a constant")
    if not 0 <= axis < op.source.type.rank:
        raise op.error(f"{op.source.type} has no axis {axis}")
    return axis

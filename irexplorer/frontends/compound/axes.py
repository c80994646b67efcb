"""Axes as libraries name them, from either end, and shapes that differ along one."""

from __future__ import annotations

from collections.abc import Sequence

from irexplorer.errors import Error
from irexplorer.frontends.builder import FunctionBuilder, Span
from irexplorer.frontends.sizes import Shape, Size
from irexplorer.ir import Value


def from_the_front(axis: int, rank: int) -> int:
    if not -rank <= axis < rank:
        raise Error(f"axis {axis} is out of bounds for a tensor of rank {rank}")
    return axis % rank


def chosen_axes(x: Value, axes: Sequence[int] | None) -> list[int]:
    """In ascending order. `None` stands for all of them."""
    rank = x.type.rank
    return list(range(rank)) if axes is None else sorted({from_the_front(axis, rank) for axis in axes})


def with_size(shape: Shape, axis: int, size: Size) -> Shape:
    return (*shape[:axis], size, *shape[axis + 1 :])


def piece(build: FunctionBuilder, x: Value, axis: int, start: Size, length: Size) -> Value:
    """A slice along one axis that is known to fit, so its length is just the one asked for."""
    spans = [Span(0, size) for size in build.shape(x)]
    spans[axis] = Span(start, start + length)
    return build.slice(x, spans)

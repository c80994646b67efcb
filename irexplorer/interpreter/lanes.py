"""Values in a batch. The iterations of a parallel loop run together, and each is called a lane.

A value that is the same in every lane stays what it is outside a batch: a NumPy array, or whatever object
a dialect uses for its own types. One that differs is a `Varying`, a `Strided` or a `Ragged`.

A stack is an array whose first axis counts lanes. That axis has length 1 if all lanes agree, so stacks
broadcast against each other.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from irexplorer.interpreter.strided import Array, MemRef, Strided

ELEMENT_BUDGET = 1 << 22
"""About how many elements a temporary may have before the work is done in parts."""


@dataclass(slots=True, eq=False)
class Varying:
    """A scalar, vector or tensor with its own contents in each lane."""

    stack: Array


@dataclass(slots=True, eq=False)
class Ragged:
    """Values that fit in no one array, such as tensors of different sizes: one for each lane."""

    values: list[Any]


class Diverged(Exception):
    """An op cannot run on all its lanes at once. It must raise this before it has any effect."""

    def __init__(self, keys: Array) -> None:
        """Lanes with equal keys can go on together."""
        super().__init__()
        self.keys = keys

    def groups(self) -> list[Array]:
        order = np.argsort(self.keys, kind="stable")
        ordered = self.keys[order]
        return np.split(order, np.flatnonzero(ordered[1:] != ordered[:-1]) + 1)


def varies(value: Any) -> bool:
    return isinstance(value, Varying | Ragged) or (isinstance(value, Strided) and value.varies)


def stacked(value: Any) -> Array:
    """A scalar, vector or tensor, or what a memref holds, as a stack."""
    if isinstance(value, Varying):
        return value.stack
    if isinstance(value, Strided):
        return value.read()
    return np.asarray(value)[None]


def unstacked(stack: Array) -> Any:
    return stack[0, ...] if len(stack) == 1 else Varying(stack)


def shape_of(value: Any) -> tuple[int, ...]:
    """The shape that a value has in each lane."""
    return tuple(value.stack.shape[1:] if isinstance(value, Varying) else value.shape)


def viewed(value: Any) -> Strided:
    """A tensor or memref as a view, ready to be sliced."""
    return value if isinstance(value, Strided) else Strided.of_stack(stacked(value))


def settled(view: Strided) -> Any:
    """A view as a value. A tensor that all lanes agree on is always a plain array."""
    return view if view.varies or isinstance(view, MemRef) else view.read()[0, ...]


def take(value: Any, lanes: Array) -> Any:
    """A value as some of its lanes see it. A lane may be named many times."""
    if isinstance(value, Varying):
        if value.stack.ndim == 1 or len(lanes) == 1:
            return unstacked(value.stack[lanes])
        value = viewed(value)
    if isinstance(value, Strided):
        return settled(value.take(lanes))
    if isinstance(value, Ragged):
        return Ragged([value.values[lane] for lane in lanes]) if len(lanes) > 1 else value.values[lanes[0]]
    return value


def merge(groups: Sequence[Array], values: Sequence[Any]) -> Any:
    """One value from those that groups of lanes arrived at. The groups must cover the lanes."""
    first = values[0]
    if all(value is first for value in values) and (len(values) == 1 or not varies(first)):
        return first
    count = sum(map(len, groups))
    if all(_holds_elements(value) and shape_of(value) == shape_of(first) for value in values):
        parts = [stacked(value) for value in values]
        whole = np.empty((count, *parts[0].shape[1:]), parts[0].dtype)
        for group, part in zip(groups, parts, strict=True):
            whole[group] = part
        return Varying(whole)
    each = [None] * count
    for group, value in zip(groups, values, strict=True):
        for position, lane in enumerate(group):
            each[lane] = take(value, np.array([position]))
    return Ragged(each)


def _holds_elements(value: Any) -> bool:
    return isinstance(value, np.ndarray | np.generic | Varying) or type(value) is Strided

"""Sequences and optionals. During the import they are a list of values and as a value or `None`."""

from __future__ import annotations

from typing import Any

import numpy as np

from irexplorer.errors import Error
from irexplorer.frontends.onnx.files import Array
from irexplorer.frontends.onnx.node import Body, Item, Node
from irexplorer.frontends.onnx.shapes import lengths
from irexplorer.frontends.onnx.slices import cut
from irexplorer.frontends.onnx.table import translates
from irexplorer.ir import Value


@translates("SequenceEmpty", "SequenceConstruct")
def construct(node: Node, *tensors: Value, dtype: int = 1) -> list[Value]:
    return list(tensors)


@translates("SequenceLength")
def length(node: Node, sequence: list[Value]) -> Value:
    return node.tensor(len(sequence))


def _place(node: Node, position: Value | int, count: int, last: int) -> int:
    place: int = node.number(position, "position in the sequence")
    if not -count <= place <= last:
        raise Error(f"a sequence of {count} tensors has no position {place}")
    return place + count if place < 0 else place


@translates("SequenceAt")
def element(node: Node, sequence: list[Value], position: Value) -> Value:
    return sequence[_place(node, position, len(sequence), len(sequence) - 1)]


@translates("SequenceInsert")
def insert(node: Node, sequence: list[Value], x: Value, position: Value | None = None) -> list[Value]:
    place = len(sequence) if position is None else _place(node, position, len(sequence), len(sequence))
    return [*sequence[:place], x, *sequence[place:]]


@translates("SequenceErase")
def erase(node: Node, sequence: list[Value], position: Value | None = None) -> list[Value]:
    place = _place(node, -1 if position is None else position, len(sequence), len(sequence) - 1)
    return [*sequence[:place], *sequence[place + 1 :]]


@translates("SequenceMap")
def map_(node: Node, *inputs: Any, body: Body) -> tuple[list[Value], ...]:
    if len({len(each) for each in inputs if isinstance(each, list)}) > 1:
        raise Error("the sequences differ in length")
    rows = [
        body(*(x[place] if isinstance(x, list) else x for x in inputs)) for place in range(len(inputs[0]))
    ]
    return tuple(map(list, zip(*rows, strict=True))) if rows else tuple([] for _ in node.outputs)


@translates("SplitToSequence")
def split(
    node: Node, x: Value, split: Value | None = None, *, axis: int = 0, keepdims: int = 1
) -> list[Value]:
    axis = node.axis(axis, x.type.rank)
    if split is not None and split.type.rank:
        return cut(node, x, lengths(node, split), axis)
    size, step = node.shape(x)[axis], 1 if split is None else node.number(split, "size of a part")
    if not isinstance(size, int):
        raise Error(
            f"the sequence's length depends on {size}, and must be known when the model is compiled",
            remedy="give example arrays, and leave that axis out of dynamic=",
        )
    if step < 1:
        raise Error(f"the size of a part must be positive, and is {step}")
    parts = cut(node, x, [min(step, size - start) for start in range(0, size, step)], axis)
    return parts if keepdims or split is not None else [node.build.squeeze(part, [axis]) for part in parts]


@translates("ConcatFromSequence")
def concatenate(node: Node, sequence: list[Value], *, axis: int, new_axis: int = 0) -> Value:
    if not sequence:
        raise Error("an empty sequence cannot be concatenated")
    axis = node.axis(axis, sequence[0].type.rank + bool(new_axis))
    return node.build.concatenate(
        [node.build.expand_dims(x, [axis] if new_axis else []) for x in sequence], axis
    )


@translates("Optional")
def optional(node: Node, x: Item = None, *, type: object = None) -> Item:
    return x


@translates("OptionalHasElement")
def has_element(node: Node, x: Item = None) -> Array:
    return np.array(x is not None)


@translates("OptionalGetElement")
def get_element(node: Node, x: Item) -> Item:
    if x is None:
        raise Error("the optional is empty")
    return x

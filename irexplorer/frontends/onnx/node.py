"""What a translation is told about its node, and how it reads inputs that are not data.

Many inputs were attributes in older opsets: axes, pads, a shape. The methods here take either. Sizes may stay
unknown until run time. Only `numbers` insists on an answer now.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias, TypeVar

import numpy as np

from irexplorer import ir
from irexplorer.dialects import stablehlo
from irexplorer.errors import Error
from irexplorer.frontends.builder import FunctionBuilder
from irexplorer.frontends.onnx.evaluation import LARGEST, Evaluator
from irexplorer.frontends.onnx.files import Array
from irexplorer.frontends.onnx.terms import Term
from irexplorer.frontends.sizes import Shape, Size
from irexplorer.ir import Value

Item: TypeAlias = Value | list[Value] | None
"""What a name in a graph stands for: a tensor, a sequence of tensors, or an optional that is empty."""

ItemT = TypeVar("ItemT")
Integers: TypeAlias = Value | Sequence[Size]
Body: TypeAlias = Callable[..., list[Any]]
"""A graph that is an attribute. Calling it with its inputs appends its ops, and gives its outputs."""


@dataclass
class Function:
    """The function that is being written, and what is known of its values."""

    build: FunctionBuilder
    known: Evaluator
    weights: dict[Value, Array] = field(default_factory=dict)
    examples: dict[Value, Array] = field(default_factory=dict)
    from_data: set[Size] = field(default_factory=set)
    """The sizes that were read from the elements of tensors."""
    exponential_sums: dict[Value, tuple[Value, list[int]]] = field(default_factory=dict)
    """For each `ReduceSum(Exp(x))`, its `x` and its axes."""


class Node:
    """`version` is the opset that last changed this op, among those up to the model's."""

    def __init__(self, function: Function, kind: str, version: int, outputs: Sequence[str]) -> None:
        self._function = function
        self.build, self.known = function.build, function.known
        self.exponential_sums = function.exponential_sums
        self.kind, self.version, self.outputs = kind, version, outputs

    def standing_for(self, kind: str, version: int) -> Node:
        """What to pass to another op's translation."""
        return Node(self._function, kind, version, self.outputs)

    def wants(self, position: int) -> bool:
        """Whether the graph names an optional output."""
        return position < len(self.outputs) and bool(self.outputs[position])

    def term(self, x: Value) -> Term:
        return Term(self.build, x)

    def tensor(self, sizes: Size | Sequence[Size]) -> Value:
        return self.known.tensor(self.build, np.array(sizes, object))

    def shape(self, x: Value, rank: int | None = None) -> Shape:
        """The shape of an input, which must have `rank` axes if that is given."""
        if rank not in (None, x.type.rank):
            raise Error(f"an input must have {rank} axes, and is a {x.type}")
        return self.build.shape(x)

    def axis(self, axis: int, rank: int) -> int:
        """An axis counted from the front."""
        if not -rank <= axis < rank:
            raise Error(f"there is no axis {axis} among {rank} axes")
        return axis % rank

    def axes(self, axes: Integers, rank: int) -> list[int]:
        found = [self.axis(each, rank) for each in self.numbers(axes, "axes")]
        if len(set(found)) < len(found):
            raise Error(f"the axes {found} name one axis twice")
        return found

    def is_known(self, given: Value | Sequence[float] | float) -> bool:
        if not isinstance(given, Value) or (given.type.is_static and not given.type.size):
            return True
        return (known := self.known(given)) is not None and known.dtype != object

    def scalar(self, x: Value) -> Value:
        """Exporters write a single number with one axis as often as with none."""
        return self.build.reshape(x, ())

    def size(self, given: Value | int) -> Size:
        return _single(self.sizes(given if isinstance(given, Value) else [given]))

    def sizes(self, given: Integers, least: int | None = None) -> list[Size]:
        """Integers as sizes. Each one that only the running program knows becomes a new symbol."""
        if not isinstance(given, Value):
            return list(given)
        if not isinstance(given.type.element, ir.IntegerType):
            given = self.build.cast(given, ir.i64)
        if (known := self.known(given)) is not None:
            return list(known.reshape(-1).tolist())
        if isinstance(joined := given.producer, stablehlo.Concatenate) and given.type.rank == 1:
            return [size for part in joined.operands for size in self.sizes(part, least)]
        if not given.type.is_static:
            raise Error(
                "the length of a list of sizes is not known until run time",
                remedy="give example arrays, which fix the lengths of the inputs",
            )
        if given.type.size > LARGEST:
            raise Error(f"an input must be a short list of sizes, and is a {given.type}")
        flat = self.build.reshape(given, (given.type.size,))
        entries = (self.build.slice(flat, [range(place, place + 1)]) for place in range(given.type.size))
        sizes = [self.build.size_from(entry, least) for entry in entries]
        self._function.from_data.update(sizes)
        return sizes

    def is_from_data(self, size: Size) -> bool:
        return not isinstance(size, int) and size in self._function.from_data

    def number(self, given: Value | float, what: str) -> Any:
        return _single(self.numbers(given if isinstance(given, Value) else [given], what))

    def numbers(self, given: Value | Sequence[Any], what: str) -> list[Any]:
        """Numbers that decide which ops are written. If an example decides them, each call is checked."""
        if not isinstance(given, Value):
            return list(given)
        if given.type.is_static and not given.type.size:
            return []
        for known in (self.known, Evaluator(self._function.weights)):
            if (array := known(given)) is not None and array.dtype != object:
                return list(array.reshape(-1).tolist())
        array = Evaluator(self._function.weights | self._function.examples)(given)
        if array is None:
            raise Error(
                f"the {what} must be known when the model is compiled",
                cause="here the running program would compute that, or take it as an input",
                remedy="make it a constant in the model, or give example arrays that decide it",
            )
        self.build.require(
            self.term(given).equals(self.build.constant(array)).value,
            f"{self.kind} was compiled with the examples' {what}, {array.tolist()}; compile again for others",
        )
        return list(array.reshape(-1).tolist())


def _single(items: Sequence[ItemT]) -> ItemT:
    if len(items) != 1:
        raise Error(f"an input must be one number, and has {len(items)}")
    return items[0]


def one_of(name: str, given: Any, choices: dict[Any, Any]) -> Any:
    """What an attribute's value stands for."""
    if given not in choices:
        raise Error(f"{name} = {given!r} is not supported", remedy=f"use one of {list(choices)}")
    return choices[given]

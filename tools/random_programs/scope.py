"""Builds a block op by op, and finds or makes the operands that a recipe asks for."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from random import Random
from typing import TypeVar

import numpy as np

from tools.random_programs.data import literal, random_array
from tools.random_programs.program import COMPLEX, DTYPES, Block, Shape, Statement, Value

T = TypeVar("T")


class Unsuitable(Exception):
    """A recipe cannot use the value that it was given, or would make one that is too large."""


def require(condition: object) -> None:
    if not condition:
        raise Unsuitable


def lists(**named: Iterable[int]) -> str:
    """Attributes that are lists of integers."""
    spelled = {name: ", ".join(map(str, items)) for name, items in named.items()}
    return ", ".join(f"{name} = array<i64{': ' * bool(items)}{items}>" for name, items in spelled.items())


def replaced(shape: Sequence[int], axis: int, size: int) -> Shape:
    return (*shape[:axis], size, *shape[axis + 1 :])


@dataclass
class Plan:
    """What all the blocks of one program share. With few sizes and types, its values tend to fit together."""

    random: Random
    sizes: Sequence[int]
    elements: Sequence[str]
    most_elements: int
    hidden_size: int | None
    data: dict[Value, np.ndarray] = field(default_factory=dict)
    numbers: itertools.count[int] = field(default_factory=itertools.count)


class Scope:
    def __init__(self, plan: Plan, visible: Sequence[Value] = (), depth: int = 0) -> None:
        self.plan, self.random, self.depth = plan, plan.random, depth
        self.values = list(visible)
        self.statements: list[Statement] = []

    # Choices.

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def shuffled(self, items: Iterable[T]) -> list[T]:
        items = list(items)
        return self.random.sample(items, len(items))

    def some_size(self) -> int:
        return self.random.choice(self.plan.sizes)

    def some_shape(self, rank: int) -> Shape:
        shape = [self.some_size() for _ in range(rank)]
        while math.prod(shape) > self.plan.most_elements:
            shape[self.random.randrange(rank)] = self.random.randint(1, 3)
        return tuple(shape)

    def some_element(self) -> str:
        return self.random.choice(self.plan.elements)

    def some_axis(self, value: Value) -> int:
        require(value.rank)
        return self.random.randrange(value.rank)

    # Ops.

    def fresh(self, shape: Iterable[int], element: str) -> Value:
        value = Value(f"%v{next(self.plan.numbers)}", tuple(shape), element)
        require(min(value.shape, default=0) >= 0 and value.rank <= 5)
        require(math.prod(size or 1 for size in value.shape) <= 4 * self.plan.most_elements)
        return value

    def emit_many(
        self,
        op: str,
        operands: Sequence[Value],
        types: Iterable[tuple[Iterable[int], str]],
        attributes: str = "",
        regions: Sequence[Block] = (),
    ) -> list[Value]:
        results = [self.fresh(*each) for each in types]
        name = op if "." in op else f"stablehlo.{op}"
        self.statements.append(Statement(name, operands, results, attributes, regions))
        self.values += results
        return results

    def emit(
        self,
        op: str,
        *operands: Value,
        shape: Iterable[int] | None = None,
        element: str | None = None,
        attributes: str = "",
        regions: Sequence[Block] = (),
    ) -> Value:
        """An op with one result, whose type is by default that of the last operand."""
        type_ = (operands[-1].shape if shape is None else shape, element or operands[-1].element)
        return self.emit_many(op, operands, [type_], attributes, regions)[0]

    def region(self, like: Iterable[tuple[Shape, str]], fill: Callable[..., Sequence[Value]]) -> Block:
        """A block with arguments of these types. `fill` gets its scope and them, and gives its results."""
        arguments = [self.fresh(*each) for each in like]
        inner = Scope(self.plan, [*self.values, *arguments], self.depth + 1)
        results = fill(inner, *arguments)
        return Block(arguments, inner.statements, results).without_dead_code()

    # Leaves.

    def argument(self, array: np.ndarray, element: str) -> Value:
        value = self.fresh(array.shape, element)
        self.plan.data[value] = array.astype(DTYPES[element])
        self.values.append(value)
        return value

    def constant(self, numbers: object, element: str) -> Value:
        array = np.asarray(numbers).astype(DTYPES[element])
        if self.plan.hidden_size in array.shape:
            return self.argument(array, element)
        type_ = f"tensor<{''.join(f'{size}x' for size in array.shape)}{element}>"
        attributes = f"value = dense<{literal(array)}> : {type_}"
        return self.emit("constant", shape=array.shape, element=element, attributes=attributes)

    def given(self, array: np.ndarray, element: str, constant: float = 0.3) -> Value:
        """These numbers, as a constant or as an argument."""
        return (self.constant if self.chance(constant) else self.argument)(array, element)

    def leaf(self, shape: Iterable[int], element: str, constant: float = 0.3) -> Value:
        shape = self.fresh(shape, element).shape
        return self.given(random_array(self.random, shape, element), element, constant)

    # Operands.

    def operand(self, shape: Iterable[int], element: str) -> Value:
        """A value of this type: one that is at hand, one made from that, a broadcast, or a new one."""
        shape = tuple(shape)
        alike = [each for each in self.values if sorted(each.shape) == sorted(shape)]
        if alike and self.chance(0.6):
            return self.fit(self.random.choice(alike), shape, element)
        if shape and self.chance(0.4):
            axes = [axis for axis in range(len(shape)) if self.chance(0.4)]
            return self.broadcast(self.operand([shape[axis] for axis in axes], element), shape, axes)
        if shape and element != "i1" and self.chance(0.1):
            axis = f"iota_dimension = {self.random.randrange(len(shape))}"
            return self.convert(self.emit("iota", shape=shape, element="i32", attributes=axis), element)
        return self.leaf(shape, element)

    def fit(self, value: Value, shape: Shape, element: str) -> Value:
        """Make a value into one of any other type, keeping as much of it as is easy."""
        value = self.convert(value, element)
        if value.shape == shape:
            return value
        if sorted(value.shape) == sorted(shape):
            axes = self.shuffled(range(value.rank))
            order = [axes.pop([value.shape[axis] for axis in axes].index(size)) for size in shape]
            return self.transpose(value, order)
        if value.size == math.prod(shape):
            return self.reshape(value, shape)
        if value.rank == 0:
            return self.broadcast(value, shape, [])
        if value.rank != len(shape):
            flat = self.reshape(value, [value.size])
            return self.reshape(self.fit(flat, (math.prod(shape),), element), shape)
        high = [wanted - size for wanted, size in zip(shape, value.shape, strict=True)]
        if max(high) <= 0:
            return self.slice(value, [0] * value.rank, shape, [1] * value.rank)
        return self.pad(value, self.leaf((), element), [0] * value.rank, high, [0] * value.rank)

    def convert(self, value: Value, element: str) -> Value:
        if value.element in COMPLEX and element not in COMPLEX:
            value = self.emit(self.random.choice(["real", "imag"]), value, element=value.element[8:-1])
        return value if value.element == element else self.emit("convert", value, element=element)

    def broadcast(self, value: Value, shape: Iterable[int], axes: Iterable[int]) -> Value:
        return self.emit("broadcast_in_dim", value, shape=shape, attributes=lists(broadcast_dimensions=axes))

    def splat(self, number: float, like: Value) -> Value:
        return self.broadcast(self.constant(number, like.element), like.shape, [])

    def reshape(self, value: Value, shape: Iterable[int]) -> Value:
        shape = tuple(shape)
        return value if shape == value.shape else self.emit("reshape", value, shape=shape)

    def transpose(self, value: Value, order: Sequence[int]) -> Value:
        shape = [value.shape[axis] for axis in order]
        return self.emit("transpose", value, shape=shape, attributes=lists(permutation=order))

    def slice(self, value: Value, starts: Sequence[int], ends: Sequence[int], steps: Sequence[int]) -> Value:
        shape = [len(range(*bounds)) for bounds in zip(starts, ends, steps, strict=True)]
        attributes = lists(start_indices=starts, limit_indices=ends, strides=steps)
        result = self.emit("slice", value, shape=shape, attributes=attributes)
        self._offer_dynamic_form("real_dynamic_slice", starts, ends, steps)
        return result

    def pad(
        self, value: Value, filler: Value, low: Sequence[int], high: Sequence[int], gaps: Sequence[int]
    ) -> Value:
        edges = zip(value.shape, low, high, gaps, strict=True)
        shape = [before + size + max(size - 1, 0) * gap + after for size, before, after, gap in edges]
        attributes = lists(edge_padding_low=low, edge_padding_high=high, interior_padding=gaps)
        result = self.emit("pad", value, filler, shape=shape, attributes=attributes)
        self._offer_dynamic_form("dynamic_pad", low, high, gaps)
        return result

    def _offer_dynamic_form(self, op: str, *vectors: Sequence[int]) -> None:
        """Let the last op take these as arguments, in place of its attributes."""
        last = self.statements[-1]
        if self.plan.hidden_size not in (None, len(vectors[0])) and self.chance(0.4):
            operands = [*last.operands, *(self.argument(np.array(each), "i32") for each in vectors)]
            last.dynamic_form = Statement(f"stablehlo.{op}", operands, last.results)
            del self.values[-len(vectors) :]

    def compare(self, direction: str, lhs: Value, rhs: Value, *, total: bool = False) -> Value:
        attributes = f"comparison_direction = #stablehlo<comparison_direction {direction}>"
        attributes += ", compare_type = #stablehlo<comparison_type TOTALORDER>" * total
        return self.emit("compare", lhs, rhs, element="i1", attributes=attributes)

"""Works out small tensors during the import, so that a model's arithmetic on shapes leaves no ops behind.

    s = Shape(x)                     [batch, length, 384]
    b = Gather(s, 0)                 batch
    t = Concat(Unsqueeze(b), [-1])   [batch, -1]
    y = Reshape(x, t)         ==>    one reshape, to (batch, 384 * length)

Each node is translated as usual, and it is the StableHLO that is evaluated, so a new translation needs no
second meaning. Numbers go through the interpreter. Symbolic sizes are held in arrays of objects, and go
through the few ops at the end of this file.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator, Mapping
from functools import reduce
from typing import Any

import numpy as np

from irexplorer import ir
from irexplorer.dialects import stablehlo
from irexplorer.dialects.stablehlo import Direction
from irexplorer.frontends.builder import FunctionBuilder
from irexplorer.frontends.onnx.files import Array
from irexplorer.frontends.sizes import Size, at_most, maximum, minimum
from irexplorer.interpreter import Frame, Interpreter
from irexplorer.ir import Op, Value

LARGEST = 1024
"""A tensor of more elements is data, and is left to the compiler."""


class Evaluator:
    """What is known of the values of a function, given what some of them hold."""

    def __init__(self, given: Mapping[Value, Array] | None = None) -> None:
        self._known: dict[Value, Array | None] = dict(given or {})
        self._interpreter = Interpreter(ir.Module.empty())

    def __call__(self, value: Value) -> Array | None:
        """The elements of a value. If any of them is a symbolic size, the array holds objects."""
        pending = [value]
        while pending:
            op = pending[-1].producer
            if pending[-1] in self._known or op is None or not all(map(_is_small, op.results)):
                self._known.setdefault(pending.pop(), None)
            elif missing := [each for each in op.operands if each not in self._known]:
                pending += missing
            else:
                self._known.update(zip(op.results, self._run(op), strict=True))
        return self._known[value]

    def tensor(self, build: FunctionBuilder, elements: Array, element: ir.ScalarType = ir.i64) -> Value:
        """Make a value of numbers or sizes, and remember them."""
        if elements.dtype == object:
            elements = np.array(build.simplified(elements.ravel().tolist()), object).reshape(elements.shape)
        elements = _plain(elements, element)
        if elements.dtype != object:
            return build.constant(elements)
        if elements.ndim:
            value = build.reshape(build.sizes_value(list(elements.flat), element.dtype), elements.shape)
        else:
            value = build.size_value(elements.item(), element.dtype)
        self._known[value] = elements
        return value

    def _run(self, op: Op) -> list[Array | None]:
        operands = [known for each in op.operands if (known := self._known[each]) is not None]
        is_closed = not op.regions or isinstance(op, stablehlo.Reduce | stablehlo.Scatter)
        if len(operands) < len(op.operands) or op.dialect not in ("stablehlo", "chlo") or not is_closed:
            return [None for _ in op.results]
        if any(each.dtype == object for each in operands):
            result = _on_sizes(op, operands)
            return [None if result is None else _plain(result, each.type.element) for each in op.results]
        frame = Frame(self._interpreter)
        frame.update(zip(op.operands, operands, strict=True))
        with np.errstate(all="ignore"):
            return [np.asarray(each) for each in frame.execute(op)]


def _is_small(value: Value) -> bool:
    return bool(value.type.is_static and value.type.size <= LARGEST)


def _plain(elements: Any, element: ir.ScalarType) -> Array:
    """An array of numbers, unless some element is symbolic."""
    array = np.asarray(elements)
    if array.dtype == object and not all(isinstance(each, int) for each in array.flat):
        return array
    return array.astype(element.dtype)


def _on_sizes(op: Op, operands: list[Array]) -> Any:
    """The result of an op on symbolic sizes, or `None` if it is not the same for all their values."""
    x, *others = (each.astype(object) for each in operands)
    match op:
        case stablehlo.Reshape():
            return x.reshape(op.result.type.shape)
        case stablehlo.Transpose():
            return x.transpose(op.permutation)
        case stablehlo.Reverse():
            return np.flip(x, op.dimensions)
        case stablehlo.Slice():
            return x[tuple(map(slice, op.start_indices, op.limit_indices, op.strides))]
        case stablehlo.Concatenate():
            return np.concatenate([x, *others], op.dimension)
        case stablehlo.BroadcastInDim() if list(op.dimensions) == sorted(op.dimensions):
            new_axes = stablehlo.other_axes(op.result.type.rank, op.dimensions)
            return np.broadcast_to(np.expand_dims(x, new_axes), op.result.type.shape)
        case stablehlo.Select() if operands[0].dtype == bool:
            return np.where(operands[0], *others)
        case stablehlo.Convert() if op.result.type.element in (ir.i32, ir.i64):
            return x
        case stablehlo.Compare():
            return _each(lambda a, b: _compare(op.direction, a, b), x, *others)
        case stablehlo.Reduce() if x.ndim == 1 and (combine := _ARITHMETIC.get(_first_kind(op))):
            return reduce(combine, x)
    return _each(_ARITHMETIC[type(op)], x, *others) if type(op) in _ARITHMETIC else None


def _first_kind(op: Op) -> type[Op]:
    return type(op.regions[0].entry.ops[0])


def _each(function: Callable[..., Any], *operands: Array) -> Array | None:
    places: Iterator[tuple[Size, ...]] = zip(*(each.flat for each in operands), strict=True)
    results = [function(*elements) for elements in places]
    return (
        None
        if any(each is None for each in results)
        else np.array(results, object).reshape(operands[0].shape)
    )


def _compare(direction: Direction, a: Size, b: Size) -> bool | None:
    """The answer, if it is the same for every sign that `a - b` can have."""
    possible = {-1: not at_most(b, a), 0: not (at_most(a + 1, b) or at_most(b + 1, a)), 1: not at_most(a, b)}
    test = getattr(operator, direction.name.lower())
    answers = {test(sign, 0) for sign, is_possible in possible.items() if is_possible}
    return answers.pop() if len(answers) == 1 else None


def _rounds_down(a: Size, b: Size) -> bool:
    """StableHLO divides towards zero and sizes divide downwards, which is the same for these."""
    return at_most(0, a) and at_most(0, b) and b != 0


_ARITHMETIC: dict[type[Op], Callable[..., Size | None]] = {
    stablehlo.Add: operator.add,
    stablehlo.Subtract: operator.sub,
    stablehlo.Multiply: operator.mul,
    stablehlo.Negate: operator.neg,
    stablehlo.Maximum: maximum,
    stablehlo.Minimum: minimum,
    stablehlo.Abs: lambda a: maximum(a, -a),
    stablehlo.Divide: lambda a, b: a // b if _rounds_down(a, b) else None,
    stablehlo.Remainder: lambda a, b: a % b if _rounds_down(a, b) else None,
}

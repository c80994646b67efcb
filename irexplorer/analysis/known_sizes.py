"""Work out sizes and offsets from the IR, given the values that only a run could tell."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from irexplorer.dialects import affine, arith, iree_tensor_ext, scalars, tensor, util
from irexplorer.dialects.interfaces import DestinationStyle, Index, Shaped
from irexplorer.dialects.scalar_ops import ScalarOp
from irexplorer.ir import DYNAMIC, Builder, FloatType, Op, Value


class Sizes:
    """Evaluates integer arithmetic, and asks `given` for whatever is not computed from other integers.

    It may add ops that compute a tensor's size, so the IR must be the caller's own copy.
    """

    def __init__(self, given: Callable[[Value], int]) -> None:
        self._given = given
        self._numbers: dict[Value, int] = {}

    def number(self, index: Index) -> int:
        if isinstance(index, int):
            return index
        # No recursion: the offsets in an arena form a chain as long as the program.
        waiting = [index]
        while waiting:
            value = waiting[-1]
            missing = [each for each in _inputs(value) if each not in self._numbers]
            waiting += missing
            if not missing and waiting.pop() not in self._numbers:
                self._numbers[value] = self._compute(value)
        return self._numbers[index]

    def axis(self, value: Value, axis: int) -> int:
        """The size of one axis of a tensor."""
        static: int = value.type.shape[axis]
        if static != DYNAMIC:
            return static
        op = value.owner
        if isinstance(op, DestinationStyle):
            return self.axis(op.destination(value), axis)
        size = op.result_size(Builder.before(op), value, axis) if isinstance(op, Shaped) else None
        return self._given(value) if size is None else self.number(size)

    def bytes(self, value: Value) -> int:
        """The size of a whole tensor."""
        element: int = value.type.element.bytes
        return element * math.prod(self.axis(value, axis) for axis in range(value.type.rank))

    def _compute(self, value: Value) -> int:
        if (constant := arith.constant_int(value)) is not None:
            return constant
        op, inputs = value.owner, [self._numbers[each] for each in _inputs(value)]
        match op:
            case iree_tensor_ext.WorkloadOrdinal():
                return inputs[0]
            case tensor.Dim():
                return self.axis(op.operands[0], self.number(op.operands[1]))
            case util.Align() if inputs[1]:
                return -(-inputs[0] // inputs[1]) * inputs[1]
            case affine.Apply() | affine.Min() | affine.Max():
                results = op.evaluate(inputs)
                return int(max(results) if isinstance(op, affine.Max) else min(results))
            case ScalarOp() if inputs:
                pairs = zip(inputs, op.operands, strict=True)
                return int(scalars.evaluate(op, *(np.array(x).astype(each.type.dtype) for x, each in pairs)))
        return self._given(value)


_ARITHMETIC = (ScalarOp, iree_tensor_ext.WorkloadOrdinal, util.Align, affine.Apply, affine.Min, affine.Max)


def _inputs(value: Value) -> list[Value]:
    op = value.owner
    if not isinstance(op, Op) or not isinstance(op, _ARITHMETIC):
        return []
    return [] if any(isinstance(each.type, FloatType) for each in op.operands) else list(op.operands)

"""Writes one StableHLO function, for any front end.

StableHLO spells everything out: operands have one shape, a reduction has a region, a gather has six lists of
axes, and an op whose sizes are not known has another name. The builder does that spelling, so a front end
says only what its own library means. Operands are broadcast as every array library does it, from the last
axis. They are never promoted, since libraries disagree on that. Axes count from 0. A size is a number or an
expression (`frontends/sizes.py`).

Each file adds a layer to the one before: `body`, `sizing`, `shaping`, `slicing`, and arithmetic here.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import reduce

import numpy as np
from numpy.typing import DTypeLike

from irexplorer import ir
from irexplorer.dialects import stablehlo
from irexplorer.dialects.stablehlo import Direction, Kind
from irexplorer.dialects.stablehlo.attributes import DotAxes
from irexplorer.errors import Error
from irexplorer.frontends.builder.body import element_of, splat_of
from irexplorer.frontends.builder.shaping import common_shape
from irexplorer.frontends.builder.slicing import Slicing, Span
from irexplorer.frontends.sizes import Shape, Size, is_static
from irexplorer.ir import Op, Value

__all__ = ["FunctionBuilder", "Shape", "Size", "Span", "common_shape", "element_of", "identity", "splat_of"]

Operand = Value | complex
"""A number takes the element type of the values beside it."""


class FunctionBuilder(Slicing):
    """Appends ops to the body of `@main`. Each gets the `location` that the front end last set."""

    def require(self, condition: Value, message: str) -> None:
        """Stop the running program with an error unless every element of `condition` is true."""
        if not splat_of(condition):
            self._assert(self.reduce(stablehlo.And, condition, range(condition.type.rank)), message)

    # Element by element.

    def convert(self, x: Value, dtype: DTypeLike) -> Value:
        return self.cast(x, element_of(dtype))

    def cast(self, x: Value, element: ir.ScalarType) -> Value:
        if element is ir.i1 and Kind.of(x.type.element) is Kind.COMPLEX:
            return self.compare(Direction.NE, x, 0)  # Both parts count.
        return x if x.type.element is element else self._cast(x, element)

    def elementwise(self, kind: type[Op], *operands: Operand | Size) -> Value:
        """Any element-wise op that has no attributes, `select` included."""
        fields = [field.name for field in kind.schema.operands]
        return self(kind(**dict(zip(fields, self._alike(operands), strict=True))))

    def compare(self, direction: Direction, lhs: Operand | Size, rhs: Operand | Size) -> Value:
        left, right = self._alike([lhs, rhs])
        return self(stablehlo.Compare(lhs=left, rhs=right, direction=direction))

    def add_up(self, *terms: Operand | Size) -> Value:
        return self._chain(stablehlo.Add, terms)

    def subtract(self, lhs: Operand | Size, rhs: Operand | Size) -> Value:
        return self.elementwise(stablehlo.Subtract, lhs, rhs)

    def multiply(self, *factors: Operand | Size) -> Value:
        return self._chain(stablehlo.Multiply, factors)

    def divide(self, lhs: Operand | Size, rhs: Operand | Size) -> Value:
        """Integers round towards 0."""
        return self.elementwise(stablehlo.Divide, lhs, rhs)

    def select(self, condition: Value, if_true: Operand | Size, if_false: Operand | Size) -> Value:
        return self.elementwise(stablehlo.Select, condition, if_true, if_false)

    def _chain(self, kind: type[Op], operands: Sequence[Operand | Size]) -> Value:
        """From left to right. A factor of 1 is left out, so that a default scale costs no op."""
        needed = [each for each in operands if kind is not stablehlo.Multiply or each != 1]
        total = reduce(lambda lhs, rhs: self.elementwise(kind, lhs, rhs), needed)
        assert isinstance(total, Value)
        return total

    def _alike(self, operands: Sequence[Operand | Size]) -> list[Value]:
        like = next(each for each in reversed(operands) if isinstance(each, Value))
        return self.broadcast_together(
            [x if isinstance(x, Value) else self.scalar(x, like) for x in operands]
        )

    # Sums, and their like.

    def reduce(self, kind: type[Op], x: Value, axes: Sequence[int]) -> Value:
        """Combine the elements along some axes by `Add`, `Multiply`, `Maximum`, `Minimum` or a logical op."""
        if not axes:
            return x
        start = self.scalar(identity(kind, x.type.element), x)
        body = stablehlo.applying(kind, start.type, self.location)
        return self(stablehlo.Reduce([x, start], body, dimensions=tuple(sorted(axes))))

    def dot(
        self, lhs: Value, rhs: Value, summed: Sequence[tuple[int, int]], batch: Sequence[tuple[int, int]] = ()
    ) -> Value:
        """A product over pairs of axes. It has the batch axes, then the rest of `lhs` and of `rhs`."""
        for left, right in (*summed, *batch):
            sizes = self.shape(lhs)[left], self.shape(rhs)[right]
            if is_static(sizes) and sizes[0] != sizes[1]:
                raise Error(
                    f"arrays of shapes {self.shape(lhs)} and {self.shape(rhs)} cannot be multiplied",
                    cause=f"axis {left} of the first is paired with axis {right} of the second",
                    remedy="transpose or reshape one of them, so that those sizes agree",
                )
            self.same_size(*sizes, "the sizes of the axes that a matrix product pairs")
        lhs, rhs = self._tightened(lhs), self._tightened(rhs)
        axes = DotAxes(*(tuple(pair[side] for pair in pairs) for pairs in (batch, summed) for side in (0, 1)))
        shape = [self.shape(lhs)[axis] for axis in axes.lhs_batching_dimensions]
        for side, operand in enumerate((lhs, rhs)):
            paired = [pair[side] for pair in (*summed, *batch)]
            shape += [size for axis, size in enumerate(self.shape(operand)) if axis not in paired]
        type_ = self.type_of(shape, lhs.type.element)
        return self(stablehlo.DotGeneral(lhs, rhs, numbers=axes, result=type_), shape)


def identity(kind: type[Op], element: ir.ScalarType) -> complex:
    """The number that `kind` combines with any other to give that other."""
    if isinstance(element, ir.ComplexType):
        part = identity(kind, element.part).real
        return complex(part, part if math.isinf(part) else 0)
    if Kind.of(element) is Kind.FLOAT:
        least, greatest = -math.inf, math.inf
    elif element is ir.i1:
        least, greatest = False, True
    else:
        least, greatest = np.iinfo(element.dtype).min, np.iinfo(element.dtype).max
    identities: dict[type[Op], float] = {
        stablehlo.Multiply: 1,
        stablehlo.Maximum: least,
        stablehlo.Minimum: greatest,
        stablehlo.And: -1 if least < 0 else greatest,
    }
    return identities.get(kind, 0)

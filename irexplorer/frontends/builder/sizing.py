"""What the builder knows of sizes, and the ops that compute and compare them at run time.

A type says only `?`, so the shape of each such value is kept beside it. A size costs no op until a shape
operand or an assertion needs it. Then it is computed once, from the axes that its symbols stand for.
An equality that has been asserted holds from there on, and simplifies the sizes that follow.
"""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from functools import partial, reduce

import numpy as np
from numpy.typing import DTypeLike

from irexplorer import ir
from irexplorer.analysis.polynomials import Monomial
from irexplorer.dialects import stablehlo
from irexplorer.dialects.stablehlo import Direction
from irexplorer.errors import Error
from irexplorer.frontends import sizes
from irexplorer.frontends.builder.body import Body, element_of
from irexplorer.frontends.sizes import LONGEST_AXIS, Factor, Shape, Size, Symbolic, at_most, is_static
from irexplorer.ir import DYNAMIC, Op, TensorType, Value

_KEEPS_SHAPE = stablehlo.Pointwise | stablehlo.Sort | stablehlo.Reverse | stablehlo.Map | stablehlo.Cholesky


class Sizing(Body):
    def __init__(self) -> None:
        super().__init__()
        self._numbers = itertools.count()
        self._shapes: dict[Value, Shape] = {}
        self._contents: dict[Value, Shape] = {}
        """The sizes that a scalar or a vector of integers holds."""
        self._holders: dict[Size, tuple[Value, int | None]] = {}
        """Where a size can be read: from an axis of a tensor, or from a scalar."""
        self._unchecked: list[tuple[Size, Size, str]] = []
        """What an argument's axis should be, what it is, and its name, until its symbols are all known."""
        self._computed: dict[tuple[Size | Shape, ir.ScalarType], Value] = self.scoped_table()
        self._asserted: dict[tuple[Direction, Size], None] = self.scoped_table()
        self._solved: dict[Factor, Size] = self.scoped_table()

    # The shapes of values.

    @staticmethod
    def type_of(shape: Sequence[Size], element: ir.ScalarType) -> TensorType:
        return TensorType(tuple(DYNAMIC if isinstance(size, Symbolic) else size for size in shape), element)

    def shape(self, x: Value) -> Shape:
        if x.type.is_static:
            return x.type.shape  # type: ignore[no-any-return]
        if x not in self._shapes:
            self._shapes[x] = tuple(self._own_size(x, axis) for axis in range(x.type.rank))
        return self.simplified(self._shapes[x])

    def simplified(self, shape: Sequence[Size]) -> Shape:
        """The same sizes, given the equalities that have been asserted."""
        return tuple(sizes.substitute(size, self._solved) for size in shape) if self._solved else tuple(shape)

    def declare(self, x: Value, shape: Sequence[Size]) -> Value:
        """Say what the `?` sizes of a value are. If nobody does, each is a new symbol."""
        if not x.type.is_static:
            pairs = zip(x.type.shape, shape, strict=True)
            self._shapes[x] = tuple(size if fixed == DYNAMIC else fixed for fixed, size in pairs)
        return x

    def __call__(self, op: Op, shape: Sequence[Size] | None = None) -> Value:
        """Append an op and give its only result, or its operand if the op would change nothing."""
        result = self.add(op).result
        if shape is not None:
            self.declare(result, shape)
        folded = op.fold()
        return folded if isinstance(folded, Value) else result

    def add(self, op: Op) -> Op:
        super().add(op)
        if op.results and not op.results[0].type.is_static and (shape := self._inferred_shape(op)):
            for result in op.results:
                self.declare(result, shape)
        return op

    def _inferred_shape(self, op: Op) -> Shape | None:
        if isinstance(op, stablehlo.Transpose):
            return tuple(self.shape(op.operand)[axis] for axis in op.permutation)
        if isinstance(op, stablehlo.Reduce):
            return tuple(
                size for axis, size in enumerate(self.shape(op.inputs[0])) if axis not in op.dimensions
            )
        if isinstance(op, _KEEPS_SHAPE | stablehlo.Scatter | stablehlo.DynamicUpdateSlice):
            rank = op.results[0].type.rank
            return next((self.shape(each) for each in op.operands if each.type.rank == rank), None)
        return None

    def _own_size(self, x: Value, axis: int) -> Size:
        if x.type.shape[axis] != DYNAMIC:
            return int(x.type.shape[axis])
        size = sizes.symbol(f"size#{next(self._numbers)}")
        self._holders[size] = x, axis
        return size

    # Arguments.

    def argument(self, name: str, shape: Sequence[Size], dtype: DTypeLike) -> Value:
        argument = self._body.add_argument(self.type_of(shape, element_of(dtype)))
        argument.name = name
        for axis in argument.type.dynamic_axes:
            size, place = shape[axis], f"axis {axis} of {name}"
            if (unheld := self._unheld(size)) and sizes.size_of_factor(unheld[0]) == size:
                self._holders[size] = argument, axis
                self._check_bounds(unheld[0], place)
            else:
                self._unchecked.append((size, self._own_size(argument, axis), place))
        self._check_arguments()
        return self.declare(argument, shape)

    def _unheld(self, size: Size) -> list[Factor]:
        symbols = dict.fromkeys(factor for factor in sizes.factors_in(size) if not factor.operands)
        return [each for each in symbols if sizes.size_of_factor(each) not in self._holders]

    def _check_arguments(self) -> None:
        """An axis of size `2 * n + 1` tells `n`, and an axis whose symbols are known can be compared."""
        for entry in self._unchecked:
            wanted, found, place = entry
            if len(unheld := self._unheld(wanted)) == 1:
                self._solve_for(unheld[0], wanted, found, place)
            if not self._unheld(wanted):
                self._unchecked.remove(entry)
                self._compare(
                    Direction.EQ, found, wanted, f"{place} must be {wanted}, which is {{1}}, not {{0}}"
                )
                return self._check_arguments()
        return None

    def _solve_for(self, factor: Factor, wanted: Size, found: Size, place: str) -> None:
        unknown, times = sizes.size_of_factor(factor), dict(sizes.polynomial_of(wanted).terms).get((factor,))
        if times and not self._unheld(rest := wanted - times * unknown):
            self._holders[unknown] = self._compute((found - rest) // times, ir.i32), None
            self._check_bounds(factor, place, least=-LONGEST_AXIS)

    def _check_bounds(self, factor: Factor, place: str, least: int = 0) -> None:
        size, subject = sizes.size_of_factor(factor), f"{factor.text} ({place}) must be"
        if factor.least > least:
            self._compare(Direction.LE, factor.least, size, f"{subject} at least {{0}}, not {{1}}")
        if factor.most < LONGEST_AXIS:
            self._compare(Direction.LE, size, factor.most, f"{subject} at most {{1}}, not {{0}}")

    # From sizes to values, and back.

    def size_value(self, size: Size, dtype: DTypeLike = np.int64) -> Value:
        """A tensor of rank 0."""
        return self._scalar(size, element_of(dtype))

    def sizes_value(self, shape: Sequence[Size], dtype: DTypeLike = np.int64) -> Value:
        """A tensor of rank 1, such as a shape."""
        shape, element = self.simplified(shape), element_of(dtype)
        if is_static(shape):
            return self.constant(np.array(shape, dtype))
        if (shape, element) not in self._computed:
            parts: list[Value] = []
            for is_fixed, group in itertools.groupby(shape, lambda size: not isinstance(size, Symbolic)):
                run = list(group)
                parts += [self.sizes_value(run, dtype)] if is_fixed else self._entries(run, element)
            joined = self(stablehlo.Concatenate(parts, 0)) if len(parts) > 1 else parts[0]
            self._computed[shape, element], self._contents[joined] = joined, shape
        return self._computed[shape, element]

    def shape_operand(self, shape: Sequence[Size]) -> Value:
        return self.sizes_value(shape, _element_for(*shape).dtype)

    def known_size(self, scalar: Value) -> Size | None:
        """The size that a tensor of one integer holds, if it is a constant or was made from a size."""
        if isinstance(scalar.constant, ir.DenseElements):
            return int(scalar.constant.array.item())
        return self.simplified(self._contents[scalar])[0] if scalar in self._contents else None

    def size_from(self, scalar: Value, least: int | None = None) -> Size:
        """The one integer in a tensor, as a size. Unless it is known, that is a new symbol."""
        if (size := self.known_size(scalar)) is None:
            limits = np.iinfo(np.int64)
            factor = Factor(
                "", f"value#{next(self._numbers)}", limits.min if least is None else least, limits.max
            )
            size = sizes.size_of_factor(factor)
            self._holders[size] = self(stablehlo.Reshape(scalar, result=scalar.type.with_shape(()))), None
            if least is not None:
                self._compare(Direction.LE, least, size, "a computed size must be at least {0}, not {1}")
            if scalar.block is self._block:  # Or else the symbol would outlive the region that reads it.
                self._contents[scalar] = (size,)
        return size

    # What must hold.

    def same_size(self, a: Size, b: Size, what: str) -> Size:
        """Either of two sizes that must be equal. `what` names them both, as in "the inner sizes"."""
        a, b = self.simplified((a, b))
        if a == b:
            return a
        if at_most(a + 1, b) or at_most(b + 1, a):
            raise Error(f"{what} must be equal, but are {a} and {b}")
        self._compare(Direction.EQ, a, b, f"{what} must be equal, but {_quoted(a, 0)} and {_quoted(b, 1)}")
        self._learn(a - b)
        return min(self.simplified((a, b)), key=lambda size: (isinstance(size, Symbolic), len(str(size))))

    def require_at_most(self, a: Size, b: Size, message: str) -> None:
        """Fail, now or at run time, unless `a <= b`. The message may quote them as `{0}` and `{1}`."""
        a, b = self.simplified((a, b))
        if at_most(b + 1, a):
            raise Error(message.replace("{0}", str(a)).replace("{1}", str(b)))
        if not at_most(a, b):
            self._compare(Direction.LE, a, b, message)

    def _compare(self, direction: Direction, a: Size, b: Size, message: str) -> None:
        if (direction, a - b) not in self._asserted:
            self._asserted[direction, a - b] = None
            lhs, rhs = (self._compute(each, _element_for(a, b)) for each in (a, b))
            self._assert(self(stablehlo.Compare(lhs=lhs, rhs=rhs, direction=direction)), message, [lhs, rhs])

    def _learn(self, zero: Size) -> None:
        """Do away with the newest factor that can be spelled in plain symbols, which rules out cycles."""
        polynomial, ages = sizes.polynomial_of(zero), {size: age for age, size in enumerate(self._holders)}
        for factor in sorted(
            polynomial.unknowns, key=lambda f: (-ages.get(sizes.size_of_factor(f), len(ages)), f)
        ):
            value = polynomial.solved_for(factor)
            if value is not None and not any(each.operands for each in value.unknowns):
                self._solved[factor] = sizes.size_of(value)
                return

    # Arithmetic at run time.

    def _scalar(self, size: Size, element: ir.ScalarType) -> Value:
        (size,) = self.simplified([size])
        if not isinstance(size, Symbolic) or element is ir.i64:
            return self._compute(size, element)
        return self._cast(self._compute(size, _element_for(size)), element)

    def _entries(self, shape: Sequence[Size], element: ir.ScalarType) -> list[Value]:
        for size in shape:
            if ((size,), element) not in self._computed:
                entry = self(stablehlo.Reshape(self._scalar(size, element), result=TensorType((1,), element)))
                self._computed[(size,), element], self._contents[entry] = entry, (size,)
        return [self._computed[(size,), element] for size in shape]

    def _cast(self, x: Value, element: ir.ScalarType) -> Value:
        return self(stablehlo.Convert(operand=x, result=x.type.with_element(element)))

    def _compute(self, size: Size, element: ir.ScalarType) -> Value:
        if not isinstance(size, Symbolic):
            return self._splat(TensorType((), element), size)
        if (size, element) not in self._computed:
            if size in self._holders:
                x, axis = self._holders[size]
                value = self._cast(x if axis is None else self(stablehlo.GetDimensionSize(x, axis)), element)
            else:
                terms = [self._term(*term, element) for term in sorted(size.polynomial.terms, reverse=True)]
                value = reduce(partial(self._binary, stablehlo.Add), terms)
            self._computed[size, element], self._contents[value] = value, (size,)
        return self._computed[size, element]

    def _term(self, monomial: Monomial, times: int, element: ir.ScalarType) -> Value:
        values = [self._factor(factor, element) for factor in monomial]
        values += [self._compute(times, element)] if times != 1 or not values else []
        return reduce(partial(self._binary, stablehlo.Multiply), values)

    def _factor(self, factor: Factor, element: ir.ScalarType) -> Value:
        size = sizes.size_of_factor(factor)
        if size in self._holders or (size, element) in self._computed:
            return self._compute(size, element)
        if not factor.operands:
            raise Error(
                f"nothing says how large {size} is",
                cause="no axis of an argument has that size, or a multiple of it",
                remedy="give this size a fixed value, or name an argument's axis after it",
            )
        a, b = (self._compute(each, element) for each in factor.operands)
        if factor.operation != "//":
            return self._binary(stablehlo.Minimum if factor.operation == "min" else stablehlo.Maximum, a, b)
        if not all(at_most(0, each) for each in factor.operands):
            # StableHLO rounds towards 0, so first take off the remainder that Python would leave.
            remainder = self._binary(stablehlo.Add, self._binary(stablehlo.Remainder, a, b), b)
            a = self._binary(stablehlo.Subtract, a, self._binary(stablehlo.Remainder, remainder, b))
        return self._binary(stablehlo.Divide, a, b)

    def _binary(self, kind: type[stablehlo.Binary], lhs: Value, rhs: Value) -> Value:
        return self(kind(lhs=lhs, rhs=rhs))


def _element_for(*shape: Size) -> ir.ScalarType:
    """StableHLO gives the size of an axis as an `i32`. A number that a model computes may need more bits."""
    factors = [factor for size in shape for factor in sizes.factors_in(size)]
    parts = [*shape, *(operand for factor in factors for operand in factor.operands)]
    numbers = [times for part in parts for _, times in sizes.polynomial_of(part).terms]
    numbers += [factor.most for factor in factors if not factor.operands]
    return ir.i64 if any(abs(number) > LONGEST_AXIS for number in numbers) else ir.i32


def _quoted(size: Size, hole: int) -> str:
    return f"{size} is {{{hole}}}" if isinstance(size, Symbolic) else f"one is {size}"

"""What must hold for a view to lie inside its memory, and for an access to lie inside its view."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import pairwise
from typing import NamedTuple

from irexplorer.dialects import hal, memref, vector
from irexplorer.dialects.arith import IntegerPredicate as Is
from irexplorer.dialects.interfaces import Index
from irexplorer.dialects.slices import mix
from irexplorer.ir import DYNAMIC, MemRefType, Op, Value
from irexplorer.passes.hal.guards.conditions import Conditions

_Tests = Iterator[tuple[Value | None, str]]


class Requirement(NamedTuple):
    """A test, and what to say about the op `origin` if it fails."""

    holds: Value
    message: str
    origin: Op


class Views:
    """Follows each view back to its memory, as the back ends do. They refuse one that cannot be followed."""

    def __init__(self, conditions: Conditions) -> None:
        self._test = conditions
        self._sizes: dict[Value, Sequence[Index]] = {}
        self._requirements: dict[Value, list[Requirement]] = {}

    def of_access(self, op: Op, view: Value, indices: Sequence[Value]) -> Iterator[Requirement]:
        """Those of a load, a store or a transfer."""
        yield from self.of_view(view)
        counts = [1] * len(indices)
        if isinstance(op, vector.Transfer):
            moved = op.result if isinstance(op, vector.TransferRead) else op.operands[0]
            for along, count in zip(op.permutation_map.results, moved.type.shape, strict=True):
                if along.as_dim is not None:
                    counts[along.as_dim] = count
        for axis, (index, size) in enumerate(zip(indices, self._sizes.get(view, ()), strict=False)):
            if holds := self._test.at(op).lies_inside(index, counts[axis], 1, size):
                yield Requirement(holds, f"{op.name} lies outside axis {axis} of its buffer", op)

    def of_copy(self, op: memref.Copy) -> Iterator[Requirement]:
        """Those of both views, and that they agree."""
        yield from (*self.of_view(op.source), *self.of_view(op.dest))
        pairs = zip(self._sizes.get(op.source, ()), self._sizes.get(op.dest, ()), strict=False)
        for axis, pair in enumerate(pairs):
            if holds := self._test.at(op).are_equal(*pair):
                yield Requirement(holds, f"the two sides of {op.name} differ in the size of axis {axis}", op)

    def of_view(self, view: Value) -> list[Requirement]:
        """Those of a view and of all that it was taken from, the memory's first."""
        chain = []
        while view not in self._requirements and isinstance(view.producer, memref.View):
            chain.append(view)
            view = view.producer.source
        if view not in self._requirements:
            self._requirements[view] = self._own_requirements(view)
        for each in reversed(chain):
            own = self._own_requirements(each) if view in self._sizes else []
            self._requirements[each], view = [*self._requirements[view], *own], each
        return self._requirements[view]

    def _own_requirements(self, view: Value) -> list[Requirement]:
        op = view.producer
        is_known = isinstance(op, memref.View | memref.Allocation | hal.InterfaceBindingSubspan)
        if op is None or not is_known or not isinstance(view.type, MemRefType):
            return []
        self._test.at(op)
        actual, stated = self._sizes_made_by(op), view.type.shape
        tests = list(self._tests(op, actual))
        for axis, (size, number) in enumerate(zip(actual, stated, strict=True)):
            if number != DYNAMIC:
                message = f"axis {axis} does not have the size that {op.name} gives it"
                tests.append((self._test.are_equal(size, number), message))
        self._sizes[view] = [size if n == DYNAMIC else n for size, n in zip(actual, stated, strict=True)]
        return [Requirement(holds, message, op) for holds, message in tests if holds]

    def _sizes_made_by(self, op: Op) -> Sequence[Index]:
        match op:
            case memref.SubView():
                return [op.slice.sizes[axis] for axis in op.kept_axes]
            case memref.ExpandShape():
                return op.shape
            case memref.CollapseShape():
                sizes = self._sizes[op.source]
                return [self._product([sizes[axis] for axis in group]) for group in op.reassociation]
            case memref.Cast():
                return self._sizes[op.source]
        return mix(op.result.type.shape, op.sizes if isinstance(op, memref.Allocation) else op.dims)  # type: ignore[attr-defined]

    def _tests(self, op: Op, sizes: Sequence[Index]) -> _Tests:
        test = self._test
        if isinstance(op, memref.Allocation | memref.ExpandShape | hal.InterfaceBindingSubspan):
            yield test.every(map(test.is_not_negative, sizes)), f"{op.name} is given a negative size"
        match op:
            case hal.InterfaceBindingSubspan():
                length, offset = test.build(hal.InterfaceBindingLength(op.layout, op.binding)), op.offset or 0
                fits = test.holds_product(test.minus(length, offset), [op.result.type.element.bytes, *sizes])
                fits = fits and test.every([test.compare(offset, Is.ULE, length), fits])
                yield fits, f"binding {op.binding} is too small for this {op.result.type}"
            case memref.SubView():
                for axis, part in enumerate(zip(*op.slice, self._sizes[op.source], strict=True)):
                    yield test.lies_inside(*part), f"{op.name} runs outside axis {axis} of its source"
            case memref.ExpandShape():
                yield from self._splits(op, sizes)
            case memref.CollapseShape():
                yield from self._merges(op)

    def _splits(self, op: memref.ExpandShape, sizes: Sequence[Index]) -> _Tests:
        test = self._test
        for axis, (group, size) in enumerate(zip(op.reassociation, self._sizes[op.source], strict=True)):
            factors = [sizes[each] for each in group]
            holds = test.are_equal(self._product(factors), size)
            if holds:  # The product may have overflowed.
                holds = test.every([holds, test.holds_product(size, factors)])
            yield holds, f"the sizes that {op.name} splits axis {axis} into do not multiply to its size"

    def _merges(self, op: memref.CollapseShape) -> _Tests:
        test, sizes, strides = self._test, self._sizes[op.source], self._strides(op.source)
        for group in op.reassociation:
            innermost = memref.innermost_axis(op.source.type.shape, group)
            expected, tests = strides[innermost], []
            for inner, outer in pairwise(reversed(range(group[0], innermost + 1))):
                expected = test.times(expected, sizes[inner])
                tests.append(test.unless_any(test.are_equal(strides[outer], expected), [sizes[outer]], 1))
            holds = test.unless_any(test.every(tests), sizes, 0)
            yield holds, f"the axes that {op.name} merges do not lie back to back in memory"

    def _strides(self, view: Value) -> list[Index]:
        """As they are at run time, whatever the view's type says."""
        op, sizes = view.producer, self._sizes[view]
        if not isinstance(op, memref.View):
            return self._dense(sizes, 1)
        whole = self._strides(op.source)
        match op:
            case memref.SubView():
                return [self._test.times(whole[axis], op.slice[2][axis]) for axis in op.kept_axes]
            case memref.ExpandShape():
                groups = ([sizes[axis] for axis in group] for group in op.reassociation)
                return [each for run in map(self._dense, groups, whole) for each in run] or [1] * len(sizes)
            case memref.CollapseShape():
                return [
                    whole[memref.innermost_axis(op.source.type.shape, group)] for group in op.reassociation
                ]
        return whole

    def _dense(self, sizes: Sequence[Index], innermost: Index) -> list[Index]:
        return [self._product([innermost, *sizes[axis + 1 :]]) for axis in range(len(sizes))]

    def _product(self, factors: Sequence[Index]) -> Index:
        return reduce(self._test.times, factors)

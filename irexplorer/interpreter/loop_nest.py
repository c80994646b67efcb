"""What the interpreter works out about a structured op once, before it runs it any number of times."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from irexplorer.dialects import arith, linalg
from irexplorer.dialects.math import Fma
from irexplorer.dialects.scalar_ops import ScalarOp
from irexplorer.dialects.vector import COMBINERS
from irexplorer.interpreter.accesses import Access, Box, access
from irexplorer.interpreter.lanes import ELEMENT_BUDGET
from irexplorer.ir import AffineMap, Op, ScalarType, Value, i1

Shapes = Sequence[tuple[int, ...]]
Tile = tuple[Box, list[Access]]


@dataclass(frozen=True)
class Accumulation:
    """An output that is only ever combined with one term, or added to with the product of two factors."""

    combiner: str
    factors: tuple[Value, ...]
    ops: tuple[Op, ...]
    """The ops of the body that this stands for."""


class LoopNest:
    """How to run a structured op on arrays that have an axis for each loop."""

    def __init__(self, op: linalg.Structured) -> None:
        self.maps, self.body, self.captures = op.maps, op.scalar_body, op.captures()
        self.inputs, self.outputs, self.reads = op.inputs, op.outputs, (*op.operands, *self.captures)
        self.rank, self.input_count = len(op.iterators), len(op.inputs)
        outputs = self.maps[self.input_count :]
        self.carried = [d for d in range(self.rank) if not all(_is_own_axis(d, map_) for map_ in outputs)]
        """The loops whose iterations may meet at an element of an output."""
        self.is_arithmetic = all(map(_is_arithmetic, self.body.ops[:-1]))
        """Whether every op of the body can work on arrays that broadcast."""
        self.accumulations = self._accumulations(outputs)
        """One for each output if the carried loops can run all at once, and otherwise none."""
        absorbed = {each for accumulation in self.accumulations for each in accumulation.ops}
        self.ops = [each for each in self.body.ops[:-1] if each not in absorbed]
        self._op, self._spans = op, self._loops_spanned()
        self._latest: tuple[Shapes, Iterable[Tile]] = ([], [])

    def tiles(self, shapes: Shapes) -> Iterable[Tile]:
        """The boxes to run on stacks of these shapes, each with its access to every operand."""
        if shapes == self._latest[0]:
            return self._latest[1]
        extents = self.extents([shape[1:] for shape in shapes])
        if 0 in extents:
            return []
        tiles = (self._tile(box, shapes) for box in self._boxes(extents, lanes=shapes[-1][0]))
        first = next(tiles)
        if list(map(len, first[0])) != extents:
            return itertools.chain([first], tiles)
        # A small op inside a loop runs thousands of times on the same shapes.
        self._latest = shapes, [first]
        return [first]

    def _tile(self, box: Box, shapes: Shapes) -> Tile:
        return box, [
            access(self._op, map_, shape[1:], box) for map_, shape in zip(self.maps, shapes, strict=True)
        ]

    def extents(self, shapes: Shapes) -> list[int]:
        """How often each loop runs on operands of these shapes."""
        extents: dict[int, int] = {}
        for shape, map_ in zip(shapes, self.maps, strict=True):
            for size, index in zip(shape, map_.results, strict=True):
                if index.as_dim is not None and extents.setdefault(index.as_dim, size) != size:
                    raise self._op.error(
                        f"the operands do not agree on how often loop d{index.as_dim} runs",
                        cause=f"at run time their shapes are {', '.join(map(str, shapes))}",
                    )
        return [extents[loop] for loop in range(self.rank)]

    def _boxes(self, extents: Sequence[int], lanes: int) -> Iterator[Box]:
        """Cover the iteration space, in order, with boxes whose arrays fit the budget."""
        sizes = [size if self.accumulations or d not in self.carried else 1 for d, size in enumerate(extents)]
        while True:
            widest = max(self._spans, key=lambda loops: math.prod([sizes[d] for d in loops]))
            if math.prod([sizes[d] for d in widest]) <= max(1, ELEMENT_BUDGET // lanes):
                break
            longest = max(widest, key=sizes.__getitem__)
            sizes[longest] = (sizes[longest] + 1) // 2
        pieces = [
            [range(start, min(start + size, extent)) for start in range(0, extent, size)]
            for size, extent in zip(sizes, extents, strict=True)
        ]
        return itertools.product(*pieces)

    def _accumulations(self, outputs: Sequence[AffineMap]) -> list[Accumulation]:
        if not (self.carried and self.is_arithmetic) or any(map_.dims & {*self.carried} for map_ in outputs):
            return []
        pairs = zip(self.body.arguments[self.input_count :], self.body.terminator.operands, strict=True)
        found = [each for pair in pairs if (each := _accumulation(*pair))]
        return found if len(found) == len(outputs) else []

    def _loops_spanned(self) -> set[frozenset[int]]:
        """For each array that running a box makes, the loops along which it extends."""
        if not self.accumulations:
            return {frozenset(range(self.rank))}
        spans = {argument: map_.dims for argument, map_ in zip(self.body.arguments, self.maps, strict=True)}
        for op in self.ops:
            own = frozenset([op.dim] if isinstance(op, linalg.LoopIndex) else [])
            spans[op.result] = own.union(*(spans.get(operand, ()) for operand in op.operands))
        factors = [factor for each in self.accumulations for factor in each.factors]
        return {*spans.values(), *(frozenset(self.carried).union(spans.get(each, ())) for each in factors)}


def _is_own_axis(loop: int, map_: AffineMap) -> bool:
    return [result.as_dim for result in map_.results if loop in result.dims] == [loop]


def _is_arithmetic(op: Op) -> bool:
    is_known = isinstance(op, ScalarOp | arith.ConstantOp | linalg.LoopIndex)
    return is_known and isinstance(op.result.type, ScalarType)


def _accumulation(old: Value, new: Value) -> Accumulation | None:
    update = new.producer
    if update is None or not _only_use(old, update) or not _only_use(new, update.block.terminator):
        return None
    if isinstance(update, Fma) and update.c is old:
        return Accumulation(arith.AddF.name, (update.a, update.b), (update,))
    if type(update) not in COMBINERS:
        return None
    (term,) = (operand for operand in update.operands if operand is not old)
    product = term.producer
    is_sum = isinstance(update, arith.AddF | arith.AddI) and term.type is not i1
    is_private = term.block is old.block and _only_use(term, update)
    if is_sum and is_private and isinstance(product, arith.MulF | arith.MulI):
        return Accumulation(update.name, product.operands, (update, product))
    return Accumulation(update.name, (term,), (update,))


def _only_use(value: Value, user: Op) -> bool:
    return list(value.users) == [user] and user.operands.count(value) == 1

"""Structured ops: a loop nest described by data instead of by loops.

Each has some loops, parallel or reducing; a map for each operand, from the loops' indices to an element;
and a body that combines one element of each operand. Fusing, tiling and vectorising need nothing more.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from enum import auto

from irexplorer.dialects import tensor
from irexplorer.dialects.interfaces import DestinationStyle, Index, Yielding
from irexplorer.ir import (
    DYNAMIC,
    AffineMap,
    Attr,
    Block,
    Body,
    Builder,
    Dialect,
    IndexType,
    Keyword,
    Op,
    Operands,
    Parser,
    Pinned,
    Printer,
    Pure,
    RegionEffects,
    Result,
    Results,
    ShapedType,
    TensorType,
    Type,
    Value,
    check_types,
    directive,
    element_type,
    index,
    single_block,
)
from irexplorer.ir.strings import plural
from irexplorer.ir.traits import Trait
from irexplorer.ir.types import format_result_types

linalg = Dialect("linalg")


class Iterator(Keyword):
    """The iterations of a parallel loop write different elements; those of a reduction, the same one."""

    PARALLEL = auto()
    REDUCTION = auto()


def _parse_arrow_types(parser: Parser) -> tuple[list[Type]]:
    return (parser.result_types() if parser.accept("->") else [],)


def _print_arrow_types(out: Printer, results: Sequence[Value]) -> None:
    out.write(f"-> {format_result_types(result.type for result in results)}" if results else "")


directive("arrow_types", _parse_arrow_types, _print_arrow_types)

INS_AND_OUTS = "{? ins($inputs : type($inputs))?}{? outs($outputs : type($outputs))?}"


class Structured(DestinationStyle):
    """`outputs` give the results their shape and their initial contents."""

    traits = frozenset({RegionEffects})
    inputs: Operands
    outputs: Operands[ShapedType]
    result_tensors: Results[TensorType]

    @property
    def maps(self) -> tuple[AffineMap, ...]:
        """One for each operand: inputs, then outputs."""
        raise NotImplementedError

    @property
    def iterators(self) -> tuple[Iterator, ...]:
        raise NotImplementedError

    @property
    def scalar_body(self) -> Block:
        """Takes an element of each operand, and yields one for each output."""
        raise NotImplementedError

    @property
    def input_maps(self) -> tuple[AffineMap, ...]:
        return self.maps[: len(self.inputs)]

    @property
    def output_maps(self) -> tuple[AffineMap, ...]:
        return self.maps[len(self.inputs) :]

    @property
    def parallel_loops(self) -> list[int]:
        return [loop for loop, kind in enumerate(self.iterators) if kind is Iterator.PARALLEL]

    @property
    def reduction_loops(self) -> list[int]:
        return [loop for loop, kind in enumerate(self.iterators) if kind is Iterator.REDUCTION]

    @property
    def index_ops(self) -> list[LoopIndex]:
        """The ops in its body that ask where in the loops they are."""
        return self.walk(LoopIndex)

    @property
    def destination_positions(self) -> Sequence[int]:
        return range(len(self.inputs), len(self.operands))

    def _axes_by_loop(self) -> list[list[tuple[Value, int]]]:
        """For each loop, the operand axes that it indexes directly, outputs first. All have its extent."""
        axes: list[list[tuple[Value, int]]] = [[] for _ in self.iterators]
        for operand, map_ in zip(self.operands[::-1], self.maps[::-1], strict=True):
            for axis, expression in enumerate(map_.results):
                if expression.as_dim is not None:
                    axes[expression.as_dim].append((operand, axis))
        return axes

    @property
    def extents(self) -> tuple[int, ...]:
        """The trip count of each loop, or `DYNAMIC`."""
        extents = [DYNAMIC] * len(self.iterators)
        for operand, map_ in zip(self.operands, self.maps, strict=True):
            for axis, expression in enumerate(map_.results):
                if (loop := expression.as_dim) is not None and operand.type.shape[axis] > extents[loop]:
                    extents[loop] = operand.type.shape[axis]
        return tuple(extents)

    def loop_sizes(self, build: Builder) -> list[Index]:
        """The trip count of each loop, as a value where it is dynamic."""
        if DYNAMIC not in (extents := self.extents):
            return list(extents)
        pairs = zip(extents, self._axes_by_loop(), strict=True)
        return [tensor.size_of(build, *axes[0]) if size == DYNAMIC else size for size, axes in pairs]

    def infer_type(self) -> list[Type]:
        return [output.type for output in self.outputs if isinstance(output.type, TensorType)]

    def effects(self) -> frozenset[Trait]:
        return self.traits if self.results else frozenset()

    def verify(self) -> None:
        maps, loop_count = self.maps, len(self.iterators)
        if len(maps) != len(self.operands) or not self.outputs:
            raise self.error(
                f"{self.name} needs an output, and an indexing map for each operand",
                cause=f"it has {plural(len(self.operands), 'operand')} and {plural(len(maps), 'map')}",
            )
        check_types(self, self.results, self.infer_type(), "the results, like the outputs,")
        for operand, map_ in zip(self.operands, maps, strict=True):
            rank = operand.type.rank if isinstance(operand.type, ShapedType) else 0
            if (map_.dim_count, map_.symbol_count, len(map_.results)) != (loop_count, 0, rank):
                raise self.error(
                    f"{map_} does not lead from {loop_count} loops to an element of {operand.type}"
                )
        for loop, axes in enumerate(self._axes_by_loop()):
            sizes = {operand.type.shape[axis] for operand, axis in axes}
            if not axes or len(sizes - {DYNAMIC}) > 1:
                found = " and ".join(f"axis {axis} of {operand.type}" for operand, axis in axes[::-1])
                raise self.error(
                    f"the operands do not agree on how often loop d{loop} runs",
                    cause=f"it runs over {found}"
                    if axes
                    else "no operand has an axis that is just this loop",
                )
        self._check_bounds()

    def _check_bounds(self) -> None:
        extents = self.extents
        if 0 in extents:
            return
        for operand, map_ in zip(self.operands, self.maps, strict=True):
            for axis, expression in enumerate(map_.results):
                size = operand.type.shape[axis]
                if expression.as_dim is None and DYNAMIC not in (
                    size,
                    *(extents[d] for d in expression.dims),
                ):
                    low, high = expression.bounds([(0, extent - 1) for extent in extents])
                    if low < 0 or high >= size:
                        raise self.error(f"the index {expression} runs outside axis {axis} of {operand.type}")


@linalg.op("yield")
class Yield(Yielding):
    """Give the new value of one element of each output."""


def check_body(op: Structured, arguments: Sequence[Value]) -> None:
    block = single_block(op, op.regions[0], Yield)
    check_types(op, block.arguments, [element_type(each.type) for each in arguments], "the body's arguments")
    yielded = [output.type.element for output in op.outputs]
    check_types(block.terminator, block.terminator.operands, yielded, "the yielded values")


@linalg.op("generic")
class Generic(Structured):
    """Any loop nest: the body runs at each point, on the elements that the indexing maps pick."""

    indexing_maps: Attr[tuple[AffineMap, ...]]
    iterator_types: Attr[tuple[Iterator, ...]]
    body: Body
    syntax = f"attr-dict{INS_AND_OUTS} more-attrs $body custom<arrow_types>($result_tensors)"

    @property
    def maps(self) -> tuple[AffineMap, ...]:
        return self.indexing_maps

    @property
    def iterators(self) -> tuple[Iterator, ...]:
        return self.iterator_types

    @property
    def scalar_body(self) -> Block:
        return self.body.entry

    def argument_name(self, argument: Value) -> str:
        return "in" if argument.index < len(self.inputs) else "out"

    def verify(self) -> None:
        super().verify()
        check_body(self, self.operands)


@linalg.op("index", traits=[Pure, Pinned])
class LoopIndex(Op):
    """The current index of one of the loops of the structured op around it."""

    dim: Attr[int]
    result: Result[IndexType]
    syntax = "$dim : type($result)"

    def infer_type(self) -> Type:
        return index

    def verify(self) -> None:
        owner = self.enclosing(Structured)
        if owner is None or not 0 <= self.dim < len(owner.iterators):
            raise self.error(f"there is no linalg op with a loop d{self.dim} around this")


def generic(
    build: Builder,
    inputs: Sequence[Value],
    outputs: Sequence[Value],
    maps: Sequence[AffineMap],
    body: Callable[..., Value | Sequence[Value]],
) -> Generic:
    """Build a generic.

    `body(build, *elements)` gives what to yield; loops that no output has are reductions.
    """
    block = Block(element_type(operand.type) for operand in (*inputs, *outputs))
    inside = build.inside(block)
    inside.add(Yield(body(inside, *block.arguments)))
    written = maps[len(inputs)].dims
    iterators = [
        Iterator.PARALLEL if loop in written else Iterator.REDUCTION for loop in range(maps[0].dim_count)
    ]
    return build.add(Generic(inputs, outputs, indexing_maps=list(maps), iterator_types=iterators, body=block))


def copy(build: Builder, source: Value, dest: Value, source_map: AffineMap | None = None) -> Value:
    """A generic that only moves data: a copy, or with a map, a transpose or a broadcast."""
    identity = AffineMap.identity(dest.type.rank)
    return generic(
        build, [source], [dest], [source_map or identity, identity], lambda _, element, __: element
    ).result


def add_input(op: Generic, value: Value, map_: AffineMap, position: int | None = None) -> Value:
    """Give a generic another input, by default its last. Returns the body's argument for it."""
    position = len(op.inputs) if position is None else position
    op.indexing_maps = (*op.maps[:position], map_, *op.maps[position:])
    op.inputs = (*op.inputs[:position], value, *op.inputs[position:])
    return op.scalar_body.add_argument(element_type(value.type), position)


def remove_input(op: Generic, position: int) -> None:
    """Take away an input that the body does not use."""
    op.scalar_body.erase_argument(op.body.arguments[position])
    op.indexing_maps = op.maps[:position] + op.maps[position + 1 :]
    op.inputs = op.inputs[:position] + op.inputs[position + 1 :]

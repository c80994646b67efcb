"""`gpu`: what the threads of one workgroup can do together.

A workgroup's threads all run the same kernel, and tell themselves apart by `gpu.thread_id`. They share a
small, fast memory. The hardware runs them in subgroups, of 32 or so, which can exchange values without it.
"""

from __future__ import annotations

from dataclasses import dataclass
from enum import auto
from typing import Final, Self

from irexplorer.dialects import vector
from irexplorer.dialects.scalar_ops import Binary
from irexplorer.ir import (
    Attr,
    Attribute,
    AttributeParser,
    Convergent,
    Dialect,
    IndexType,
    Keyword,
    Op,
    Operand,
    Parser,
    Pure,
    Result,
    ScalarType,
    Show,
    Type,
    check_types,
    directive,
    index,
)

gpu = Dialect("gpu")


@gpu.attribute("thread")
@dataclass(frozen=True)
class ThreadMapping(Attribute):
    """Spreads a loop over a workgroup's threads. Neighbouring threads differ in the loop of axis 0."""

    axis: int

    @classmethod
    def parse(cls, parser: AttributeParser) -> Self:
        return cls(_parse_axis(parser))

    def format(self, show: Show) -> str:
        return f"{self.spelling}<linear_dim_{self.axis}>"


@gpu.attribute("block")
@dataclass(frozen=True)
class BlockMapping(Attribute):
    """Spreads a loop over workgroups, in a script. The loop gets an `#iree_codegen.workgroup_mapping`."""

    axis: int

    @classmethod
    def parse(cls, parser: AttributeParser) -> Self:
        return cls(_parse_axis(parser))

    def format(self, show: Show) -> str:
        return f"{self.spelling}<{'xyz'[self.axis] if self.axis < 3 else f'linear_dim_{self.axis}'}>"


def _parse_axis(parser: AttributeParser) -> int:
    parser.expect("<")
    start, word = parser.position, parser.word()
    axis = {"x": "0", "y": "1", "z": "2"}.get(word, word.removeprefix("linear_dim_"))
    if not (axis.isascii() and axis.isdigit()):
        raise parser.error("expected x, y, z, linear_dim_0, linear_dim_1 or the like", start)
    parser.expect(">")
    return int(axis)


@gpu.attribute("address_space")
@dataclass(frozen=True)
class WorkgroupMemory(Attribute):
    """Memory that all the threads of a workgroup see, and no others: shared memory."""

    @classmethod
    def parse(cls, parser: AttributeParser) -> Self:
        parser.expect("<", "workgroup", ">")
        return cls()

    def format(self, show: Show) -> str:
        return f"{self.spelling}<workgroup>"


WORKGROUP_MEMORY: Final = WorkgroupMemory()


def is_over_threads(loop: Op) -> bool:
    """Whether a loop's iterations are meant for different threads."""
    mapping = loop.attributes.get("mapping")
    return isinstance(mapping, tuple) and any(isinstance(each, ThreadMapping) for each in mapping)


class Dimension(Keyword):
    """Our workgroups are one row of threads, so there is no y or z."""

    X = auto()


class Coordinate(Op):
    """A fact about where this thread stands in its workgroup."""

    traits = frozenset({Pure})
    result: Result[IndexType]
    syntax = "attr-dict : type($result)"

    def infer_type(self) -> Type:
        return index

    def result_name(self) -> str:
        return self.name.removeprefix("gpu.")


@gpu.op("thread_id")
class ThreadId(Coordinate):
    """This thread's number in its workgroup, which is below `upper_bound`."""

    dimension: Attr[Dimension]
    upper_bound: Attr[int | None]
    syntax = "$dimension{? upper_bound $upper_bound?}"


@gpu.op("lane_id")
class LaneId(Coordinate):
    """This thread's number in its subgroup."""

    syntax = "attr-dict"


@gpu.op("subgroup_id")
class SubgroupId(Coordinate):
    """The number of this thread's subgroup in its workgroup."""


@gpu.op("num_subgroups")
class NumSubgroups(Coordinate):
    """How many subgroups the workgroup has, which the driver decides."""


class Collective(Op):
    """Every thread of the workgroup must reach this op, and as often as the others."""

    traits = frozenset({Convergent})


@gpu.op("barrier")
class Barrier(Collective):
    """Wait until every thread of the workgroup is here, and can see what the others have stored."""

    syntax = "attr-dict"


def _parse_operation(parser: Parser) -> tuple[str]:
    return (parser.word(),)


directive("operation", _parse_operation, lambda out, kind: out.write(kind))


class Reduce(Collective):
    """Combines one number from each of several threads, and gives the result to them all."""

    kind: Attr[str]
    value: Operand[ScalarType]
    result: Result[ScalarType]

    @property
    def combiner(self) -> type[Binary] | None:
        return vector.combiner_named(self.kind, self.value.type)

    def infer_type(self) -> Type:
        return self.value.type

    def verify(self) -> None:
        check_types(self, self.results, [self.value], "the result")
        if self.combiner is None:
            raise self.error(f"threads cannot combine {self.value.type} values by '{self.kind}'")


@gpu.op("all_reduce")
class AllReduce(Reduce):
    """Combine one number from each thread of the workgroup, and give them all the result."""

    syntax = " custom<operation>($kind) $value uniform { } : functional-type"


@gpu.op("subgroup_reduce")
class SubgroupReduce(Reduce):
    """Combine one number from each thread of the subgroup, in registers, and give them all the result."""

    syntax = " custom<operation>($kind) $value uniform : functional-type"

"""The journal's entries.

Each names ops, blocks and values by id, so it can be replayed on a copy of the IR.
"""

from __future__ import annotations

from typing import Any, NamedTuple

from irexplorer.ir import Block, Location, Op, Type

Objects = dict[int, Any]
"""The ops, blocks and values of one copy of the IR, by id."""
Ids = tuple[int, ...]
Definitions = tuple[tuple[int, Type, str | None], ...]
"""The id, type and name of each result or block argument."""


def _adopt(made: Op | Block, id_: int, definitions: Definitions, objects: Objects) -> None:
    made.id, objects[id_] = id_, made
    values = made.results if isinstance(made, Op) else made.arguments
    for value, (value_id, _, name) in zip(values, definitions, strict=True):
        value.id, value.name, objects[value_id] = value_id, name, value


class CreateOp(NamedTuple):
    op: int
    kind: type[Op]
    operands: Ids
    results: Definitions
    attributes: dict[str, Any]
    regions: tuple[Ids, ...]
    successors: Ids
    segments: tuple[int, ...] | None

    def replay(self, objects: Objects) -> None:
        op = self.kind.assemble(
            [objects[value] for value in self.operands],
            [type_ for _, type_, _ in self.results],
            self.attributes,
            [[objects[block] for block in region] for region in self.regions],
            [objects[block] for block in self.successors],
            self.segments,
        )
        _adopt(op, self.op, self.results, objects)


class PlaceOp(NamedTuple):
    op: int
    block: int
    before: int | None
    location: Location

    def replay(self, objects: Objects) -> None:
        objects[self.op].location = self.location
        objects[self.op].place(objects[self.block], self.before and objects[self.before])


class Erase(NamedTuple):
    """Erase an op or a block, and all inside it."""

    target: int

    def replay(self, objects: Objects) -> None:
        objects[self.target].erase()


class SetOperands(NamedTuple):
    op: int
    operands: Ids
    segments: tuple[int, ...] | None

    def replay(self, objects: Objects) -> None:
        objects[self.op].set_operands([objects[value] for value in self.operands], self.segments)


class SetAttribute(NamedTuple):
    op: int
    name: str
    value: Any

    def replay(self, objects: Objects) -> None:
        objects[self.op].set_attribute(self.name, self.value)


class SetSuccessors(NamedTuple):
    op: int
    successors: Ids

    def replay(self, objects: Objects) -> None:
        objects[self.op].set_successors([objects[block] for block in self.successors])


class SetType(NamedTuple):
    value: int
    type: Type

    def replay(self, objects: Objects) -> None:
        objects[self.value].set_type(self.type)


class CreateBlock(NamedTuple):
    block: int
    arguments: Definitions

    def replay(self, objects: Objects) -> None:
        _adopt(Block(type_ for _, type_, _ in self.arguments), self.block, self.arguments, objects)


class PlaceBlock(NamedTuple):
    block: int
    op: int
    region: int
    position: int

    def replay(self, objects: Objects) -> None:
        objects[self.block].place(objects[self.op].regions[self.region], self.position)


class AddArgument(NamedTuple):
    value: int
    block: int
    position: int
    type: Type

    def replay(self, objects: Objects) -> None:
        objects[self.value] = objects[self.block].add_argument(self.type, self.position)
        objects[self.value].id = self.value


class EraseArgument(NamedTuple):
    value: int

    def replay(self, objects: Objects) -> None:
        objects[self.value].owner.erase_argument(objects[self.value])


class Replaced(NamedTuple):
    """A note: the value `new` took over (some of) the uses of `old`."""

    old: int
    new: int

    def replay(self, objects: Objects) -> None: ...


class Derived(NamedTuple):
    """A note: `op` does (part of) the work of `origin`."""

    op: int
    origin: int

    def replay(self, objects: Objects) -> None: ...


Edit = (
    CreateOp
    | PlaceOp
    | Erase
    | SetOperands
    | SetAttribute
    | SetSuccessors
    | SetType
    | CreateBlock
    | PlaceBlock
    | AddArgument
    | EraseArgument
    | Replaced
    | Derived
)

"""The journal's entries.

Each names ops, blocks and values by id, so it can be replayed on a copy of the IR.
"""

from __future__ import annotations

from typing import Any, NamedTuple

from irexplorer.ir import Location, Op, Type
from irexplorer.ir.frozen import Definitions, Ids, Objects, connect, new_block, new_op
from irexplorer.ir.location import UNKNOWN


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
        id_, kind, operands, results, attributes, regions, successors, segments = self
        op = new_op(id_, kind, results, attributes, regions, successors, segments, objects)
        op.location = UNKNOWN
        connect(op, operands, objects)


class PlaceOp(NamedTuple):
    op: int
    block: int
    before: int | None
    location: Location

    def replay(self, objects: Objects) -> None:
        id_, block, before, location = self
        op = objects[id_]
        op.location = location
        op.place(objects[block], before and objects[before])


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
        new_block(self.block, self.arguments, objects)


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

"""The IR as flat, immutable rows, from which copies with the same ids and names are made quickly.

Thawing links the objects directly, and no observer hears of it. That is several times quicker than `clone`.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple

from irexplorer.ir.core import Block, Op, Region, Value
from irexplorer.ir.location import Location
from irexplorer.ir.types import Type

Objects = dict[int, Any]
"""The ops, blocks and values of one copy of the IR, by id."""
Ids = tuple[int, ...]
Definitions = tuple[tuple[int, Type, str | None], ...]
"""The id, type and name of each result or block argument."""
OpRow = tuple[
    int, type[Op], Ids, Definitions, dict[str, Any], tuple[Ids, ...], Ids, Ids | None, int | None, Location
]
"""An op's id, class, operands, results, attributes, regions, successors, segments, block and location."""

_allocate = object.__new__


class Frozen(NamedTuple):
    blocks: list[tuple[int, Definitions]]
    ops: list[OpRow]
    """In the order printed, so the root is first."""


def ids(things: Iterable[Value | Block]) -> Ids:
    return tuple([thing.id for thing in things])


def definitions(values: Iterable[Value]) -> Definitions:
    return tuple([(value.id, value.type, value.name) for value in values])


def freeze(root: Op, like: Frozen | None = None) -> Frozen:
    """The rows that have not changed since `like` are shared with it."""
    ops = root.walk()
    blocks = [block for op in ops for region in op.regions for block in region.blocks]
    rows: list[OpRow] = [
        (
            op.id,
            type(op),
            ids(op.operands),
            definitions(op.results),
            op.attributes,
            tuple([ids(region.blocks) for region in op.regions]) if op.regions else (),
            ids(op.successors) if op.successors else (),
            op.segments,
            None if op is root else op.block.id,
            op.location,
        )
        for op in ops
    ]
    frozen = Frozen([(block.id, definitions(block.arguments)) for block in blocks], rows)
    return frozen if like is None else _sharing(frozen, like)


def _sharing(new: Frozen, old: Frozen) -> Frozen:
    blocks, ops = {row[0]: row for row in old.blocks}, {row[0]: row for row in old.ops}
    # Attributes must be the very same: equal ones may be spelled differently, as 1 and true are.
    return Frozen(
        [same if (same := blocks.get(block[0], block)) == block else block for block in new.blocks],
        [known if (known := ops.get(row[0], row))[4] is row[4] and known == row else row for row in new.ops],
    )


def thaw(frozen: Frozen) -> tuple[Op, Objects]:
    """A new copy of the root. Raises `KeyError` if it used a value or a block from outside."""
    objects: Objects = {}
    for id_, arguments in frozen.blocks:
        new_block(id_, arguments, objects)
    ops = []
    for id_, kind, _, results, attributes, regions, successors, segments, home, location in frozen.ops:
        op = new_op(id_, kind, results, attributes, regions, successors, segments, objects)
        op.location = location
        ops.append(op)
        if home is not None:
            block = op._block = objects[home]
            previous = op.previous = block.last
            if previous is None:
                block.first = op
            else:
                previous.next = op
            block.last = op
    # Operands come last, since a block may use a value from one that is listed after it.
    for op, row in zip(ops, frozen.ops, strict=True):
        connect(op, row[2], objects)
    return ops[0], objects


def dismantle(objects: Objects) -> None:
    """Break the cycles of IR that nobody will read again, so that it is freed without the cycle collector."""
    for thing in objects.values():
        if type(thing) is Block:
            thing.arguments, thing.region = (), None
        elif type(thing) is not Value:
            thing.operands = thing.results = thing.regions = thing.successors = ()
            thing._block = thing.previous = thing.next = None


def new_block(id_: int, arguments: Definitions, objects: Objects) -> None:
    block = objects[id_] = _allocate(Block)
    block.id = id_
    block.first = block.last = block.region = block._positions = None
    block.arguments = _new_values(arguments, block, objects)


def new_op(
    id_: int,
    kind: type[Op],
    results: Definitions,
    attributes: dict[str, Any],
    regions: tuple[Ids, ...],
    successors: Ids,
    segments: Ids | None,
    objects: Objects,
) -> Op:
    """A detached op that still lacks its operands and its location."""
    op = objects[id_] = _allocate(kind)
    op.id = id_
    op.segments = segments
    op.attributes = attributes.copy()
    op.successors = tuple([objects[block] for block in successors]) if successors else ()
    op._block = op.previous = op.next = None
    op.regions = tuple([Region(op, [objects[b] for b in blocks]) for blocks in regions]) if regions else ()
    op.results = _new_values(results, op, objects) if results else ()
    return op


def connect(op: Op, operands: Ids, objects: Objects) -> None:
    """Give a new op its operands."""
    values = []
    for id_ in operands:
        value = objects[id_]
        value.users[op] = None
        values.append(value)
    op.operands = tuple(values)


def _new_values(wanted: Definitions, owner: Op | Block, objects: Objects) -> tuple[Value, ...]:
    values: list[Value] = []
    for id_, type_, name in wanted:
        value = objects[id_] = _allocate(Value)
        value.id = id_
        value.type = type_
        value.name = name
        value.owner = owner
        value.index = len(values)
        value.users = {}
        values.append(value)
    return tuple(values)

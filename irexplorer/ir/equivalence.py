"""Telling when two ops are the same but for the names of their values."""

from collections.abc import Collection, Hashable
from operator import attrgetter

from irexplorer.ir.core import Op, Region

_type_of = attrgetter("type")


def fingerprint(op: Op, ignoring: Collection[str] = ()) -> Hashable:
    """A key that two ops share exactly if they do the same to the same operands.

    Attributes named in `ignoring` do not count, here or in any op inside.
    """
    return _fingerprint(op, {}, ignoring)


def shallow_fingerprint(op: Op) -> Hashable:
    """A quicker key, which leaves the op's regions out."""
    return _own_fingerprint(op, {}, ())


def region_fingerprint(region: Region) -> Hashable:
    """A key that two regions share exactly if they do the same to the same outer values."""
    return _region_fingerprint(region, {}, ())


def _region_fingerprint(region: Region, local: dict[object, int], ignoring: Collection[str]) -> Hashable:
    for block in region.blocks:
        for part in (block, *block.arguments, *(value for inner in block.ops for value in inner.results)):
            local[part] = len(local)
    return tuple(
        (tuple(a.type for a in block.arguments), *(_fingerprint(o, local, ignoring) for o in block.ops))
        for block in region.blocks
    )


def _fingerprint(op: Op, local: dict[object, int], ignoring: Collection[str]) -> Hashable:
    regions = tuple([_region_fingerprint(each, local, ignoring) for each in op.regions]) if op.regions else ()
    return _own_fingerprint(op, local, ignoring), regions


def _own_fingerprint(op: Op, local: dict[object, int], ignoring: Collection[str]) -> Hashable:
    uses = op.operands + op.successors
    attributes = op.attributes.items()
    return (
        op.name,
        tuple(map(local.get, uses, uses)) if local else uses,
        op.segments,
        frozenset([item for item in attributes if item[0] not in ignoring] if ignoring else attributes),
        tuple(map(_type_of, op.results)),
    )

"""Telling when two ops are the same but for the names of their values."""

from collections.abc import Collection, Hashable

from irexplorer.ir.core import Op, Region


def fingerprint(op: Op, ignoring: Collection[str] = ()) -> Hashable:
    """A key that two ops share exactly if they do the same to the same operands.

    Attributes named in `ignoring` do not count, here or in any op inside.
    """
    return _fingerprint(op, {}, ignoring)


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
    regions = [_region_fingerprint(region, local, ignoring) for region in op.regions]
    uses = (*op.operands, *op.successors)
    attributes = op.attributes.items()
    return (
        op.name,
        tuple([local.get(use, use) for use in uses]) if local else uses,
        op.segments,
        frozenset([item for item in attributes if item[0] not in ignoring] if ignoring else attributes),
        tuple([result.type for result in op.results]),
        tuple(regions),
    )

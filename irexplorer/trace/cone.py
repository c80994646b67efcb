"""The ops that feed some ops, or use what they make, however indirectly."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator

from irexplorer.ir import Op, Terminator


def cone(ops: Collection[Op]) -> set[int]:
    """Their ids, with those of `ops`, of all inside any of them, and of all that they are inside.

    Only values are followed: not memory, calls or branches.
    """
    # A loop that an op merely sits in is a frame, whose other ops need not have anything to do with it.
    frames = {outer for op in ops for outer in op.ancestors()}.difference(ops)
    whole = _closure(ops, lambda op: _sources(op, frames)) | _closure(ops, _users)
    inside = {inner.id for op in whole - frames for inner in op.walk()}
    return inside | {outer.id for op in whole for outer in op.ancestors()}


def _closure(ops: Iterable[Op], neighbours: Callable[[Op], Iterable[Op]]) -> set[Op]:
    found = set(ops)
    waiting = list(found)
    while waiting:
        fresh = set(neighbours(waiting.pop())) - found
        found |= fresh
        waiting += fresh
    return found


def _sources(op: Op, frames: Collection[Op]) -> Iterator[Op]:
    """A block's argument comes from the op around the block."""
    for value in [*op.operands, *(op.captures() if op.regions and op not in frames else ())]:
        if source := value.producer or value.owner.parent:
            yield source


def _users(op: Op) -> Iterator[Op]:
    """What a region yields becomes the result of its op."""
    yield from (user for result in op.results for user in result.users)
    if Terminator in op.traits and op.parent:
        yield op.parent

"""What passes and back ends ask about a buffer: who uses it, how often it is made, how large it gets."""

from __future__ import annotations

from irexplorer.analysis.bounds import upper_bound
from irexplorer.dialects import memref, scf, vector
from irexplorer.dialects.slices import mix
from irexplorer.ir import Block, Op, Value

_ACCESSES = memref.Load | memref.Store | memref.Copy | vector.TransferRead | vector.TransferWrite
_LOOPS = scf.For | scf.While
_IN_SEQUENCE = _LOOPS | scf.Choice | scf.ExecuteRegion


def views_of(buffer: Value) -> list[Value]:
    """The buffer, and every view that leads back to it."""
    views = [buffer]
    for view in views:
        views += [user.result for user in view.users if isinstance(user, memref.View)]
    return views


def only_accesses(op: Op) -> bool:
    """Whether all that the op does with a buffer is to read or write its elements."""
    return isinstance(op, _ACCESSES) or op.dialect == "linalg"


def escape_of(buffer: Value) -> Op | None:
    """An op that hands the buffer, or a view of it, to somewhere that we cannot follow."""
    users = (user for view in views_of(buffer) for user in view.users)
    harmless = memref.View | memref.Dim | memref.Dealloc
    return next((user for user in users if not only_accesses(user) and not isinstance(user, harmless)), None)


def scope_of(op: Op) -> Op:
    """The nearest op around this one that is not sequential control flow: a function, or a parallel loop."""
    while isinstance(op.parent, _IN_SEQUENCE):
        op = op.parent
    assert op.parent is not None
    return op.parent


def may_repeat(op: Op) -> bool:
    """Whether the op can run more than once in one run of its scope."""
    if _is_in_cycle(op.block) or isinstance(op.parent, _LOOPS):
        return True
    return isinstance(op.parent, _IN_SEQUENCE) and may_repeat(op.parent)


def _is_in_cycle(start: Block) -> bool:
    reached: set[Block] = set()
    pending = [start]
    while pending:
        following = set(pending.pop().terminator.successors) - reached
        reached |= following
        pending += following
    return start in reached


def largest_shape(op: memref.Allocation) -> tuple[int, ...] | None:
    """A shape that holds the buffer whatever its sizes are at run time, if they all have limits."""
    shape = []
    for size in mix(op.result.type.shape, op.sizes):
        limit = size if isinstance(size, int) else upper_bound(size)
        if limit is None:
            return None
        shape.append(max(0, limit))
    return tuple(shape)

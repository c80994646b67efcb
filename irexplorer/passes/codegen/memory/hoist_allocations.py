"""Allocate once, at the function's entry, each buffer whose sizes have known limits.

    for %i = 0 to %n step 8:                    %all = alloc() : memref<8xf32>
      %size = min(8, %n - %i)            ==>    for %i = 0 to %n step 8:
      %tile = alloc(%size)                        %tile = subview %all[0] [min(8, %n - %i)]
      ...; dealloc %tile                        dealloc %all

A CPU's stack then does not grow with each trip, and a GPU gets the fixed sizes that it needs.
Why it is correct: a fresh buffer's contents are undefined, so they may as well be those of the last trip, as
long as nobody still holds that trip's buffer. So one that is yielded, returned or passed on stays.
Leaves alone: the boundary of a parallel loop, whose iterations may run at once. Inside one, a buffer moves
only to the top of the body.
"""

import math
from dataclasses import replace
from typing import Final

from irexplorer.analysis.allocations import (
    escape_of,
    largest_shape,
    may_repeat,
    only_accesses,
    scope_of,
    views_of,
)
from irexplorer.dialects import memref, scf
from irexplorer.dialects.interfaces import FunctionLike
from irexplorer.dialects.slices import Slice, mix
from irexplorer.ir import DYNAMIC, Builder, MemRefType, Op
from irexplorer.rewrite import Declined, op_pass, rewriting

# Reserving a far-fetched limit could fail where the sizes that really occur would not.
_MOST_RESERVED_BYTES: Final = 1 << 30


@op_pass("iree-codegen-hoist-statically-bound-allocations", FunctionLike)
def hoist_allocations(function: FunctionLike, *, vscale_min: int = 0, vscale_max: int = 0) -> None:
    # The options bound IREE's scalable vectors. We have none, so there is nothing for them to change.
    hoist_static_allocations(function)


def hoist_static_allocations(root: Op, kind: type[memref.Allocation] = memref.Allocation) -> None:
    """Hoist each allocation of this kind inside `root`, or report why it stays."""
    for op in root.walk(kind):
        if isinstance(op.parent, FunctionLike) and op.block is op.parent.body.entry:
            continue
        if declined := _reason_to_stay(op):
            declined.report(hoist_allocation, op)
            continue
        with rewriting(hoist_allocation, op):
            hoist_allocation(op)


def hoist_allocation(op: memref.Allocation) -> None:
    """This buffer's size has a limit and nobody keeps it, so one allocation serves every trip."""
    scope = scope_of(op)
    entry = scope.regions[0].entry
    for user in [user for view in views_of(op.result) for user in view.users]:
        if isinstance(user, memref.Dealloc):
            user.erase()
    if op.sizes:
        op = _replace_by_view(op, Builder.at_start(entry, op))
    else:
        op.place(entry, entry.first)
    if isinstance(op, memref.Alloc):
        # The end of the entry block would be too early: the blocks after it still use the buffer.
        for end in scope.returns if isinstance(scope, FunctionLike) else [entry.terminator]:
            Builder(end.block, end, op).add(memref.Dealloc(op.result))


def _replace_by_view(op: memref.Allocation, at_entry: Builder) -> memref.Allocation:
    """Allocate for the limits, and use the corner of that which the real sizes cover."""
    old, shape, build = op.result.type, largest_shape(op), Builder.before(op)
    assert shape is not None
    whole = at_entry.add(
        op.assemble([], [replace(old, shape=shape)], op.attributes, [], (), op.segments and (0,))
    )
    corner = memref.subview(build, whole.result, Slice.whole(mix(old.shape, op.sizes)))
    type_ = replace(old, layout=(old.strides, 0)) if _leaves_gaps(old) else old
    op.replace_with([build(memref.Cast(corner, type_))])
    return whole


def _leaves_gaps(type_: MemRefType) -> bool:
    """A row that is shorter than its limit does not end where the next begins."""
    return DYNAMIC in type_.shape[1:]


def _reason_to_stay(op: memref.Allocation) -> Declined | None:
    scope = scope_of(op)
    if not isinstance(scope, FunctionLike | scf.Forall):
        return Declined("nothing is known of how the {} around it runs its body", scope)
    if op.block is scope.regions[0].entry:
        return Declined("the iterations of the {} may run at once, so each needs a buffer of its own", scope)
    # An alloca lives as long as its scope anyway, so only a second run of it could tell that it has moved.
    may_escape = isinstance(op, memref.Alloca) and not op.sizes and not may_repeat(op)
    if not may_escape and (escape := escape_of(op.result)):
        return Declined("it escapes through {}, and may still be in use when it is reused or freed", escape)
    return _reason_to_stay_dynamic(op) if op.sizes else None


def _reason_to_stay_dynamic(op: memref.Allocation) -> Declined | None:
    type_, shape = op.result.type, largest_shape(op)
    if shape is None:
        return Declined("one of its sizes has no constant upper bound")
    if (byte_count := math.prod(shape) * type_.element.bytes) > _MOST_RESERVED_BYTES:
        return Declined("its sizes are bounded, but only by {:,} bytes", byte_count)
    if type_.layout:
        return Declined("it has a layout of its own, which a view of a larger buffer would not have")
    for user in op.result.users:
        if not only_accesses(user) and not isinstance(user, memref.SubView | memref.Dealloc):
            return Declined("{} may rely on having the whole buffer, and not a view", user)
    for view in views_of(op.result) if _leaves_gaps(type_) else ():
        if isinstance(view.owner, memref.CollapseShape | memref.Cast):
            return Declined("{} may rely on rows that lie back to back", view.owner)
    return None

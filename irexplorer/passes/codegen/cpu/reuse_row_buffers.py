"""Allocate a buffer of a `?` size once for a whole loop, if every trip would ask for the same size.

    for %row:                           %t = alloc(%n)
      %t = alloc(%n)             ==>    for %row: ...
      ...; dealloc %t                   dealloc %t

A row of unknown length cannot live on the stack, and asking the heap for it takes as long as its arithmetic.
Why it is correct: each trip frees the buffer, so none keeps it, and a fresh buffer's contents are undefined.
Runs after: the loop over workgroups is gone, so every loop that is left belongs to one thread.
"""

from collections.abc import Sequence

from irexplorer.dialects import func, memref, scf
from irexplorer.ir import Builder, Value
from irexplorer.rewrite import op_pass, rewriting


@op_pass("irexplorer-reuse-row-buffers", func.Func)
def reuse_row_buffers(function: func.Func) -> None:
    for op in function.walk(memref.Alloc):
        while release := _release_if_movable(op):
            with rewriting(allocate_outside_loop, op):
                allocate_outside_loop(op, release)


def _release_if_movable(op: memref.Alloc) -> memref.Dealloc | None:
    loop = op.parent
    if not op.sizes or not isinstance(loop, scf.For | scf.Forall) or any(map(loop.contains, op.operands)):
        return None
    releases = [user for user in op.result.users if isinstance(user, memref.Dealloc)]
    return releases[0] if len(releases) == 1 and releases[0].block is op.block else None


def allocate_outside_loop(op: memref.Alloc, release: memref.Dealloc) -> None:
    """Every trip wants a buffer of this size, so one serves them all."""
    loop = op.parent
    assert loop is not None
    op.place(loop.block, loop)
    release.place(loop.block, loop.next)
    if isinstance(loop, scf.Forall):
        _run_in_order(loop, Builder.before(loop))
        loop.erase()


def _run_in_order(loop: scf.Forall, build: Builder, *counters: Value) -> Sequence[Value]:
    """Iterations that share a buffer are no longer independent. One thread runs them all anyway."""
    if len(counters) == len(loop.ranges):
        build.move_body(loop.body.entry, counters)
    else:
        scf.for_loop(
            build, *loop.ranges[len(counters)], [], lambda at, i: _run_in_order(loop, at, *counters, i)
        )
    return []

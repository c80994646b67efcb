"""Catch a use of a buffer after `memref.dealloc`, and a second `memref.dealloc`.

Most buffers are freed once, in the block that made them, after every use. Any other gets a flag in memory
that says whether it is alive.
"""

from __future__ import annotations

from irexplorer.analysis.allocations import only_accesses, scope_of, views_of
from irexplorer.dialects import arith, cf, memref
from irexplorer.ir import Builder, MemRefType, Op, Value, i1


def check_freed_buffer(op: memref.Dealloc) -> None:
    """Raise unless the op frees the whole of what a `memref.alloc` made."""
    source = op.buffer.producer
    while isinstance(source, memref.Cast | memref.ExpandShape | memref.CollapseShape):
        source = source.source.producer
    if source is not None and not isinstance(source, memref.Alloc) and not source.regions:
        raise op.error(
            f"the result of {source.name} cannot be freed",
            remedy="free only what memref.alloc gave",
        )


def guard_lifetime(op: memref.Alloc) -> None:
    """Make each use of the buffer check that it has not been freed, unless that is plain."""
    users = dict.fromkeys(user for view in views_of(op.result) for user in view.users)
    frees = [user for user in users if isinstance(user, memref.Dealloc)]
    accesses = [user for user in users if only_accesses(user)]
    if not frees or (len(frees) == 1 and _comes_last(frees[0], op, accesses)):
        return
    top = scope_of(op).regions[0].entry
    flag = Builder(top, top.first, op)(memref.Alloca([], MemRefType((), i1)))
    _set(Builder.before(op), flag, True)
    for user in [*accesses, *frees]:
        build = Builder.before(user)
        fault = "this buffer is freed twice" if user in frees else f"{user.name} uses a buffer that was freed"
        build.add(cf.Assert(build(memref.Load(flag, [])), fault))
        if user in frees:
            _set(build, flag, False)


def _set(build: Builder, flag: Value, is_alive: bool) -> None:
    build.add(memref.Store(arith.constant(build, is_alive, i1), flag, []))


def _comes_last(free: Op, allocation: Op, accesses: list[Op]) -> bool:
    if free.block is not allocation.block:
        return False
    ops = free.block.ops
    earlier = set(ops[: ops.index(free)])
    return all(earlier.intersection([access, *access.ancestors()]) for access in accesses)

"""Which memory the ops of a kernel read and write."""

from __future__ import annotations

from typing import NamedTuple

from irexplorer.dialects import memref, vector
from irexplorer.ir import MemRefType, Op, Value


class Accesses(NamedTuple):
    """Buffers, each named by the value that all its views lead back to."""

    reads: frozenset[Value] = frozenset()
    writes: frozenset[Value] = frozenset()

    def __or__(self, other: Accesses) -> Accesses:
        return Accesses(self.reads | other.reads, self.writes | other.writes)

    def conflicts(self, other: Accesses) -> frozenset[Value]:
        """The buffers for which it matters who goes first."""
        return self.writes & (other.reads | other.writes) | self.reads & other.writes


def buffer_of(view: Value) -> Value:
    while isinstance(view.owner, memref.View):
        view = view.owner.source
    return view


def accesses(op: Op) -> Accesses:
    """Of an op and all inside it."""
    ops = op.walk()
    reads = (each.source for each in ops if isinstance(each, memref.Load | memref.Copy | vector.TransferRead))
    writes = (
        each.dest for each in ops if isinstance(each, memref.Store | memref.Copy | vector.TransferWrite)
    )
    return Accesses(
        *(
            frozenset(buffer_of(view) for view in views if isinstance(view.type, MemRefType))
            for views in (reads, writes)
        )
    )

"""The few primitive edits through which every change to the IR passes, and who gets to hear of them.

The journal and the worklist driver are both observers. Because the IR reports its own edits,
no pass can forget to.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from irexplorer.ir.core import Block, Op, Value


class Observer:
    """Hears of each edit just after it is made; only `erasing` comes before."""

    def op_created(self, op: Op) -> None: ...
    def op_placed(self, op: Op) -> None: ...
    def op_erasing(self, op: Op) -> None: ...
    def operands_set(self, op: Op, previous: tuple[Value, ...]) -> None: ...
    def attribute_set(self, op: Op, name: str) -> None: ...
    def successors_set(self, op: Op) -> None: ...
    def type_set(self, value: Value) -> None: ...
    def block_created(self, block: Block) -> None: ...
    def block_placed(self, block: Block) -> None: ...
    def block_erasing(self, block: Block) -> None: ...
    def argument_added(self, argument: Value) -> None: ...
    def argument_erasing(self, argument: Value) -> None: ...

    # These two change nothing. They say what a change means, so that an op can be followed through it.
    def value_replaced(self, old: Value, new: Value) -> None: ...
    def op_derived(self, op: Op, origin: Op) -> None: ...


observers: ContextVar[tuple[Observer, ...]] = ContextVar("observers", default=())


@contextmanager
def observed_by(observer: Observer | None) -> Iterator[None]:
    """Add an observer for a while; or, with `None`, silence them all, for work on scratch IR."""
    token = observers.set(() if observer is None else (*observers.get(), observer))
    try:
        yield
    finally:
        observers.reset(token)

"""What runs while a program loads, and in which order.

Loading goes down the module once. A global with an initial value is set where it is declared, and an
initializer runs where it stands, together with every function that it calls.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from irexplorer.analysis.junctions import in_order
from irexplorer.dialects import util
from irexplorer.dialects.interfaces import CallLike, FunctionLike
from irexplorer.ir import Module, Op


class Access(NamedTuple):
    """A load or store at load time. `site` is that op, or the initializer's call that leads to it."""

    op: util.GlobalLoad | util.GlobalStore
    site: Op
    initializer: util.Initializer


class LoadOrder:
    """The order of loading as the module stands now."""

    def __init__(self, module: Module) -> None:
        self.position = {op: position for position, op in enumerate(module.children())}
        self._functions = {op.sym_name: op for op in self.position if isinstance(op, FunctionLike)}
        self.accesses: list[Access] = []
        """Every access to a global at load time, in order."""
        self._first_run_by: dict[Op, util.Initializer] = {}
        for initializer in self.position:
            if isinstance(initializer, util.Initializer):
                self._read(initializer)
        stores = (each for each in self.accesses if isinstance(each.op, util.GlobalStore))
        self._last_set_by = {each.op.variable.leaf: each.initializer for each in stores}

    def set_by(self, variable: util.Global) -> Op:
        """The last initializer that sets a global, or else the global itself."""
        return self._last_set_by.get(variable.sym_name, variable)

    def is_ready(self, variable: util.Global, user: Op) -> bool:
        """Whether `user` only ever runs after the op that sets the global has finished."""
        first = self._first_run_by.get(user)
        return first is None or self.position[first] > self.position[self.set_by(variable)]

    def run_by(self, op: Op, entered: set[Op]) -> Iterator[Op]:
        """`op`, and if it is a call, all that the call may run, but for the functions `entered` before."""
        pending = [iter([op])]
        while pending:
            if (current := next(pending[-1], None)) is None:
                pending.pop()
                continue
            yield current
            callee = self._functions.get(current.callee.leaf) if isinstance(current, CallLike) else None
            if callee and callee not in entered:
                entered.add(callee)
                pending.append(in_order(callee))

    def _read(self, initializer: util.Initializer) -> None:
        for site in in_order(initializer):
            for op in self.run_by(site, set()):
                self._first_run_by.setdefault(op, initializer)
                if isinstance(op, util.GlobalLoad | util.GlobalStore):
                    self.accesses.append(Access(op, site, initializer))

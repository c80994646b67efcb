"""Facts about an op that let a pass handle it without knowing which op it is."""

from __future__ import annotations

from itertools import repeat
from typing import TYPE_CHECKING

from irexplorer.ir.records import unique_record

if TYPE_CHECKING:
    from irexplorer.ir.core import Op


@unique_record
class Trait:
    name: str
    meaning: str


Pure = Trait("Pure", "Its results depend only on its operands, and it does nothing else.")
Reads = Trait("Reads", "It reads or allocates memory but changes none, so it can go if nothing uses it.")
RegionEffects = Trait("RegionEffects", "It has the effects of the ops inside it, and no others.")
MayTrap = Trait(
    "MayTrap", "It must not run where the program would not have run it: it may be out of bounds."
)
Pinned = Trait("Pinned", "Its result depends on the op around it, so it cannot leave that op.")
Convergent = Trait("Convergent", "All the threads of a workgroup must reach it together.")
Constant = Trait("Constant", "It yields its `value` attribute.")
Commutative = Trait("Commutative", "Its two operands can change places.")
Elementwise = Trait("Elementwise", "On tensors and vectors, it works on each element by itself.")
Terminator = Trait("Terminator", "It ends a block.")
NoTerminator = Trait("NoTerminator", "Its blocks just end, with no terminator.")
IsolatedFromAbove = Trait("IsolatedFromAbove", "The ops inside it use no value from outside.")
SymbolTable = Trait("SymbolTable", "The symbols directly inside it have unique names.")


def is_pure(op: Op) -> bool:
    """Whether running the op again, later, would give the same results and change nothing."""
    return _effects_within(op, (Pure,))


def is_removable(op: Op) -> bool:
    """Whether the op may be dropped if its results are not used."""
    return Terminator not in op.traits and _effects_within(op, (Pure, Reads))


def is_dead(op: Op) -> bool:
    for result in op.results:
        if result.users:
            return False
    return is_removable(op)


def _effects_within(op: Op, allowed: tuple[Trait, ...]) -> bool:
    traits = op.effects()
    if RegionEffects in traits:
        return all(map(_effects_within, op.children(), repeat(allowed)))
    return not traits.isdisjoint(allowed)

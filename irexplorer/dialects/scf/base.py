"""What loops and branches share: the `scf.yield` that ends their regions."""

from __future__ import annotations

from collections.abc import Sequence

from irexplorer.dialects.interfaces import Yielding
from irexplorer.ir import Dialect, Op, Region, Value, check_types, single_block
from irexplorer.ir.types import format_types

scf = Dialect("scf")


@scf.op("yield")
class Yield(Yielding):
    """Hand values to the next trip of a loop, or out as the results of the op around it."""


def check_yield(op: Op, region: Region, expected: Sequence[Value]) -> None:
    terminator = single_block(op, region, Yield).terminator
    check_types(terminator, terminator.operands, expected, "the yielded values")


def format_arrow(op: Op) -> str:
    return f" -> ({format_types(op.result_types)})" if op.results else ""

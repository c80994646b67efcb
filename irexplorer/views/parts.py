"""The functions and executables of a step, which the reader can look at one at a time."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice
from typing import Final

from irexplorer.dialects.interfaces import FunctionLike
from irexplorer.ir import Op
from irexplorer.ir.symbols import Symbol
from irexplorer.trace import Diff
from irexplorer.views.text.highlight import shorten

_MOST_PARTS: Final = 1000
_LONGEST_NAME: Final = 80


@dataclass(frozen=True)
class Part:
    op: int
    name: str
    changed: bool


def parts(diff: Diff) -> list[Part]:
    """In program order. Of too many, those that changed are kept."""
    edited = chain(diff.added.values(), diff.removed.values(), (diff.after.ops[op] for op in diff.changed))
    changed = {outermost(op).id for op in edited}
    found = [
        Part(op.id, shorten(part_name(op), _LONGEST_NAME), op.id in changed)
        for region in diff.after.root.regions
        for op in region.entry.ops
        if isinstance(op, Symbol) and is_part(op)
    ]
    if len(found) > _MOST_PARTS:
        found = sorted(found, key=lambda part: not part.changed)[:_MOST_PARTS]
    return found


def part_name(part: Symbol) -> str:
    """An executable with one kernel goes by the kernel's name, which says what it does."""
    functions = list(islice(_functions(part), 2))
    return (functions[0] if len(functions) == 1 else part).sym_name


def _functions(op: Op) -> Iterator[FunctionLike]:
    if isinstance(op, FunctionLike):
        yield op
        return
    for region in op.regions:
        for block in region.blocks:
            for inner in block.ops:
                yield from _functions(inner)


def is_part(op: Op) -> bool:
    return isinstance(op, Symbol) and outermost(op) is op and any(region.blocks for region in op.regions)


def outermost(op: Op) -> Op:
    """The op of the module that holds this one, or is it."""
    while (parent := op.parent) and parent.parent:
        op = parent
    return op

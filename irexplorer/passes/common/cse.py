"""Compute nothing twice: replace an op by an identical one that has always run before it.

    %a = %x + %y                ==>    %a = %x + %y
    %b = %x + %y                       use(%a, %a)
    use(%a, %b)

Why it is correct: only pure ops are merged, and only into one that dominates them.
Constants first move to the top of their function, where one copy of each serves every region.
"""

from collections.abc import Hashable

from irexplorer.ir import (
    Constant,
    IsolatedFromAbove,
    Op,
    Pinned,
    Region,
    SymbolTable,
    fingerprint,
    is_dead,
    is_pure,
)
from irexplorer.ir.dominance import dominator_walk
from irexplorer.ir.equivalence import shallow_fingerprint
from irexplorer.rewrite import module_pass, rewriting
from irexplorer.rewrite.driver import erase_unused


@module_pass("cse")
def cse(root: Op) -> None:
    _visit(root, {})
    dce(root)


@module_pass("dce")
def dce(root: Op) -> None:
    """Erase the ops that have no effect and whose results nothing uses."""
    for op in reversed(root.walk()[1:]):
        if is_dead(op):
            with rewriting(erase_unused, op):
                op.erase()


def _visit(op: Op, known: dict[Hashable, Op]) -> None:
    for region in op.regions:
        if IsolatedFromAbove in op.traits:
            known = {}
            if region.blocks and SymbolTable not in op.traits:
                _gather_constants(region)
        scopes: list[list[Hashable]] = []
        for block, entering in dominator_walk(region):
            if entering:
                scopes.append([key for inner in block.ops if (key := _merge_or_remember(inner, known))])
            else:
                for key in scopes.pop():
                    del known[key]


def _merge_or_remember(op: Op, known: dict[Hashable, Op]) -> Hashable | None:
    """Gives the key under which the op is now known, if it is the first of its kind."""
    if op.regions:
        _visit(op, known)
    if not op.results or not (op.regions or is_pure(op)):
        return None
    key = (op.parent, shallow_fingerprint(op)) if Pinned in op.traits else shallow_fingerprint(op)
    earlier = known.setdefault(key, op)
    if op.regions and earlier is not op:
        # Regions are slow to compare, so they count only among ops that agree in all else.
        if not is_pure(op):
            return None
        if (whole := fingerprint(op)) != fingerprint(earlier):
            key = key, whole
            earlier = known.setdefault(key, op)
    if earlier is op:
        return key
    with rewriting(reuse_identical, op):
        reuse_identical(op, earlier)
    return None


def reuse_identical(op: Op, earlier: Op) -> None:
    """Reuse the result of an identical op."""
    earlier.derives_from(op)
    op.replace_with(earlier.results)


def _gather_constants(region: Region) -> None:
    """Move the constants to the top of their function."""
    first_other = next((op for op in region.entry.ops if Constant not in op.traits), None)
    pending = [op for block in reversed(region.blocks) for op in reversed(block.ops)]
    passed_the_top = False
    with rewriting(_gather_constants, region.parent):
        while pending:
            op = pending.pop()
            passed_the_top |= op is first_other
            if Constant in op.traits and passed_the_top:
                op.place(region.entry, first_other)
            elif op.regions and IsolatedFromAbove not in op.traits:
                pending += reversed(op.children())

"""Simplify: fold constants, erase what nothing needs, and apply each op's own tidying rules.

    %two = 1 + 1                ==>    %y = %x * 2
    %y = (%x * 1) * %two

Other passes may leave loose ends because this one follows them, and need only match the one form that it
leaves. Floats keep their bits: `x + 0` stays, since it turns -0 into +0.
"""

from functools import partial

from irexplorer.dialects import arith, cf
from irexplorer.ir import Builder, Op, Region, Value
from irexplorer.ir.dominance import predecessors, reverse_postorder
from irexplorer.rewrite import Declined, Outcome, Rule, apply_rules, canonical_rules, module_pass, rewriting

_NOTHING_TO_FOLD = Declined("its result is not known at compile time")


@module_pass("canonicalize")
def canonicalize(root: Op) -> None:
    apply_rules(root, [fold, *canonical_rules.values()])
    # Merging blocks turns arguments into plain values, which may fold in turn.
    if sum(_tidy_blocks(region) for op in root.walk() for region in op.regions if len(region.blocks) > 1):
        canonicalize(root)


@partial(Rule, selects=lambda kind: kind.fold is not Op.fold)
def fold(op: Op, build: Builder) -> Outcome:
    """Replace an op whose result is already known: a constant, or a value that is at hand."""
    folded = op.fold()
    if folded is None:
        return _NOTHING_TO_FOLD
    return folded if isinstance(folded, Value) else build(arith.ConstantOp(folded))


def _tidy_blocks(region: Region) -> bool:
    """Erase blocks that nothing jumps to, and append a block to the only one that does."""
    count = len(region.blocks)
    with rewriting(_tidy_blocks, region.parent):
        reachable = reverse_postorder(region)
        for block in sorted(set(region.blocks) - set(reachable), key=lambda block: block.id):
            block.erase()
        sources = predecessors(region)
        for block in reachable:
            while (
                block.region and isinstance(jump := block.last, cf.Branch) and len(sources[jump.target]) == 1
            ):
                target = jump.target
                Builder.before(jump).move_body(target, jump.arguments)
                jump.erase()
                target.terminator.place(block)
                target.erase()
    return len(region.blocks) < count

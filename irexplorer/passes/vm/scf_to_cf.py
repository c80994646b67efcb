"""Turn loops and conditionals into blocks and branches, which is all that a processor has.

    scf.for %i = %a to %b step %s {            cf.br ^test(%a)
      work(%i)                         ==>   ^test(%i):  cf.cond_br (%i < %b), ^body, ^rest
    }                                        ^body:      work(%i); cf.br ^test(%i + %s)

The ops that follow move to a block of their own, whose arguments stand for the results.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Final

from irexplorer.dialects import arith, cf, scf
from irexplorer.ir import Block, Builder, Op, Region, Value
from irexplorer.rewrite import module_pass, rewriting


@module_pass("convert-scf-to-cf")
def scf_to_cf(root: Op) -> None:
    # Last to first, so that each op moves to a new block once and not once for each loop before it.
    for op in reversed(root.walk()[1:]):
        if lower := _LOWERINGS.get(type(op)):
            with rewriting(lower, op):
                rest = cf.split_after(op)
                lower(op, Builder.before(op), rest)
                op.replace_with(rest.arguments)


def lower_for(op: scf.For, build: Builder, rest: Block) -> None:
    """Test the index, run the body, add the step, and jump back to the test."""
    test = _new_block(rest, [value.type for value in op.body.arguments])
    counter, *carried = test.arguments
    if arith.constant_int(op.step) is None:
        forwards = build(
            arith.CmpI(arith.IntegerPredicate.SGT, op.step, arith.constant(build, 0, counter.type))
        )
        build.add(cf.Assert(forwards, "a loop's step must be positive"))
    build.add(cf.Branch(test, [op.lower, *op.inits]))
    body, end = _move_blocks(op.body, rest)
    in_test, at_end = build.inside(test), Builder.before(end)
    more = in_test(arith.CmpI(arith.IntegerPredicate.SLT, counter, op.upper))
    in_test.add(cf.CondBranch(more, body, test.arguments, rest, carried))
    _jump(end, test, [_advance(at_end, counter, op), *end.operands])


def _advance(build: Builder, counter: Value, loop: scf.For) -> Value:
    """A long step stops at the bound, since stepping over it might wrap around."""
    if arith.constant_int(loop.step) == 1:
        return build(arith.AddI(counter, loop.step))
    return build(arith.AddI(counter, build(arith.MinUI(loop.step, build(arith.SubI(loop.upper, counter))))))


def lower_while(op: scf.While, build: Builder, rest: Block) -> None:
    """The first region branches to the second or out of the loop, and the second jumps back."""
    before, condition = _move_blocks(op.before, rest)
    after, end = _move_blocks(op.after, rest)
    build.add(cf.Branch(before, op.inits))
    holds, *values = condition.operands
    Builder.before(condition).add(cf.CondBranch(holds, after, values, rest, values))
    condition.erase()
    _jump(end, before, end.operands)


def lower_if(op: scf.If, build: Builder, rest: Block) -> None:
    """Branch to one of the regions; both jump to what follows."""
    then, otherwise = (_branch(region, rest) for region in op.regions)
    build.add(cf.CondBranch(op.condition, then, [], otherwise, []))


def lower_switch(op: scf.IndexSwitch, build: Builder, rest: Block) -> None:
    """Compare the index with each case in turn."""
    for case, region in zip(op.cases, op.branches, strict=True):
        is_case = build(arith.CmpI(arith.IntegerPredicate.EQ, op.selector, arith.constant(build, case)))
        taken, otherwise = _branch(region, rest), _new_block(rest, [])
        build.add(cf.CondBranch(is_case, taken, [], otherwise, []))
        build = build.inside(otherwise)
    build.add(cf.Branch(_branch(op.default, rest), []))


def lower_region(op: scf.ExecuteRegion, build: Builder, rest: Block) -> None:
    """Jump into the region's blocks; each yield jumps to what follows."""
    for end in op.yields:
        _jump(end, rest, end.operands)
    build.add(cf.Branch(_move_blocks(op.body, rest)[0], []))


_LOWERINGS: Final[Mapping[type[Op], Callable[[Any, Builder, Block], None]]] = {
    scf.ExecuteRegion: lower_region,
    scf.For: lower_for,
    scf.While: lower_while,
    scf.If: lower_if,
    scf.IndexSwitch: lower_switch,
}


def _new_block(rest: Block, types: Sequence[Any]) -> Block:
    return cf.place_before(Block(types), rest)


def _move_blocks(region: Region, rest: Block) -> tuple[Block, Op]:
    """Move a region's blocks out. Gives the first, and the terminator of the last."""
    blocks = [cf.place_before(block, rest) for block in list(region.blocks)]
    return blocks[0], blocks[-1].terminator


def _branch(region: Region, rest: Block) -> Block:
    """Move out a region that may be empty, and make it jump to `rest`. Gives where it starts."""
    if not region.blocks:
        return rest
    start, end = _move_blocks(region, rest)
    _jump(end, rest, end.operands)
    return start


def _jump(terminator: Op, target: Block, values: Sequence[Value]) -> None:
    Builder.before(terminator).add(cf.Branch(target, values))
    terminator.erase()

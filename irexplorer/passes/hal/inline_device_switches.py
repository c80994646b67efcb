"""Turn each switch on a device into queries and a chain of branches.

    hal.device.switch<%d>                          %is = hal.device.query<%d> "hal.device.id" :: "vulkan"
      #hal.device.match.id<"vulkan"> {A},   ==>    cf.cond_br %is, ^A, ^B
      #hal.match.always {B}

Where the region around a switch may have only one block, the chain is made of `scf.if`.
A switch with results asserts its last condition, since it has nothing to give if that fails too.
Runs before: the queries are memoised, so that a call pays for one load and one branch.
"""

from collections.abc import Sequence

from irexplorer.dialects import cf, hal, scf
from irexplorer.dialects.hal.switches import (
    NO_MATCH,
    Case,
    can_branch_at,
    move_out,
)
from irexplorer.ir import Block, Builder, Op, Region, Value
from irexplorer.rewrite import module_pass, rewriting


@module_pass("iree-hal-inline-device-switches")
def inline_device_switches(root: Op) -> None:
    # Last to first, so that each op moves to a new block once and not once for each switch before it.
    for op in reversed(root.walk(hal.DeviceSwitch)):
        lower = chain_of_branches if can_branch_at(op) else chain_of_ifs
        with rewriting(lower, op):
            op.replace_with(lower(op, Builder.before(op), _up_to_always(op.cases)))


def chain_of_branches(op: hal.DeviceSwitch, build: Builder, cases: Sequence[Case]) -> Sequence[Value]:
    """Test each condition in turn, and jump to the region of the first that holds."""
    rest = cf.split_after(op)
    for case in cases:
        holds = _test(op, build, case, is_last=case is cases[-1])
        taken = move_out(case.region, rest)
        if holds is None:
            build.add(cf.Branch(taken, []))
        else:
            otherwise = rest if case is cases[-1] else cf.place_before(Block(), rest)
            build.add(cf.CondBranch(holds, taken, [], otherwise, []))
            build = build.inside(otherwise)
    return rest.arguments


def chain_of_ifs(op: hal.DeviceSwitch, build: Builder, cases: Sequence[Case]) -> Sequence[Value]:
    """Test the first condition in an `scf.if`, and the others in its second region."""
    case, *others = cases
    holds = _test(op, build, case, is_last=not others)
    if holds is None:
        return _run(build, case.region)
    then, otherwise = build.inside(Block()), build.inside(Block())
    then.add(scf.Yield(_run(then, case.region)))
    otherwise.add(scf.Yield(chain_of_ifs(op, otherwise, others) if others else []))
    return build.add(scf.If(holds, then.block, otherwise.block, op.result_types)).results


def _up_to_always(cases: list[Case]) -> list[Case]:
    certain = (position for position, case in enumerate(cases) if case.condition == hal.ALWAYS)
    return cases[: next(certain, len(cases)) + 1]


def _test(op: hal.DeviceSwitch, build: Builder, case: Case, is_last: bool) -> Value | None:
    """Whether the case's region is to run, or None if there is no other way to go on."""
    if case.condition == hal.ALWAYS:
        return None
    holds = case.condition.lower(build, op.device)
    if is_last and op.results:
        build.add(cf.Assert(holds, NO_MATCH))
        return None
    return holds


def _run(build: Builder, region: Region) -> Sequence[Value]:
    if len(region.blocks) == 1:
        return build.move_body(region.entry, [])
    for end in (block.terminator for block in region.blocks):
        if isinstance(end, hal.Return):
            Builder.before(end).add(scf.Yield(end.values))
            end.erase()
    return build.add(scf.ExecuteRegion(list(region.blocks), region.parent.result_types)).results

"""Simplifications of loops and branches."""

from collections.abc import Collection, Sequence
from typing import TypeVar

from irexplorer.dialects import arith, tensor
from irexplorer.dialects.interfaces import Index
from irexplorer.dialects.scf.branches import Choice, If, IndexSwitch
from irexplorer.dialects.scf.loops import For, Forall, While
from irexplorer.ir import Block, Builder, Op, Value
from irexplorer.rewrite import Declined, Outcome, canonical

ItemT = TypeVar("ItemT")


def _without(items: Sequence[ItemT], positions: Collection[int]) -> list[ItemT]:
    return [item for position, item in enumerate(items) if position not in positions]


def _erase_arguments(block: Block, positions: Collection[int]) -> None:
    for argument in [block.arguments[position] for position in positions]:
        block.erase_argument(argument)


def _drop_results(op: Op, build: Builder, operands: Sequence[Value], dropped: Collection[int]) -> Op:
    """Replace an op by one without some results, which nothing uses any more."""
    kept = _without(op.results, dropped)
    regions = [region.blocks for region in op.regions]
    smaller = build.add(op.assemble(operands, [result.type for result in kept], op.attributes, regions))
    for old, new in zip(kept, smaller.results, strict=True):
        old.replace_uses(new)
    op.erase()
    return op


def trip_count(lower: Index, upper: Index, step: Index) -> int | None:
    first, end, stride = map(arith.constant_int, (lower, upper, step))
    if lower is upper:
        return 0
    return None if first is None or end is None or not stride else len(range(first, end, stride))


@canonical
def unwrap_short_loop(op: For, build: Builder) -> Outcome:
    """A loop that runs once is just its body, and one that never runs gives its initial values."""
    trips = trip_count(op.lower, op.upper, op.step)
    if trips not in (0, 1):
        return Declined("it may run more than once")
    return build.move_body(op.body.entry, [op.lower, *op.inits]) if trips else op.inits


@canonical
def unwrap_short_forall(op: Forall, build: Builder) -> Outcome:
    """A grid with one point is just its body, and one with none gives its initial values."""
    trips = {trip_count(*each) for each in op.ranges}
    if 0 in trips:
        return op.inits
    if trips - {1} or op.mapping:
        return Declined("it may run more than once")
    return run_iteration(build, op, [arith.as_value(build, each[0]) for each in op.ranges], op.inits)


def run_iteration(
    build: Builder, op: Forall, counters: Sequence[Value], carried: Sequence[Value]
) -> list[Value]:
    """Move the body of a forall out of it, as one iteration that updates `carried`."""
    results, inserts = list(carried), [(op.carried.index(each.dest), each) for each in op.inserts]
    build.move_body(op.body.entry, [*counters, *carried])
    for position, insert in inserts:
        results[position] = tensor.insert_slice(build, insert.source, results[position], insert.slice)
    return results


@canonical
def stop_carrying_in_for(op: For, build: Builder) -> Outcome:
    """A loop need not carry a value that never changes, or that nothing reads."""
    terminator = op.body.entry.terminator
    idle = [
        position
        for position, (init, argument, yielded) in enumerate(
            zip(op.inits, op.carried, terminator.operands, strict=True)
        )
        if yielded in (init, argument) or not (argument.users or op.results[position].users)
    ]
    if not idle:
        return Declined("every carried value changes and is used")
    for position in idle:
        op.carried[position].replace_uses(op.inits[position])
        op.results[position].replace_uses(op.inits[position])
    terminator.set_operands(_without(terminator.operands, idle))
    _erase_arguments(op.body.entry, [position + 1 for position in idle])
    return _drop_results(op, build, [*op.operands[:3], *_without(op.inits, idle)], idle)


@canonical
def stop_carrying_in_while(op: While, build: Builder) -> Outcome:
    """A loop need not carry a value that never changes, or that nothing reads."""
    condition, terminator = op.condition, op.after.entry.terminator
    changed = False
    for init, argument, yielded in zip(op.inits, op.before.arguments, terminator.operands, strict=True):
        passed_round = yielded.owner is op.after.entry and condition.values[yielded.index] is argument
        if argument.users and (passed_round or yielded is init):
            argument.replace_uses(init)
            changed = True
    for value, argument, result in zip(condition.values, op.after.arguments, op.results, strict=True):
        if not op.contains(value):
            argument.replace_uses(value)
            result.replace_uses(value)
    idle_inits = [argument.index for argument in op.before.arguments if not argument.users]
    idle = [
        result.index for result in op.results if not (result.users or op.after.arguments[result.index].users)
    ]
    if not (idle or idle_inits):
        return op if changed else Declined("every carried value changes and is used")
    terminator.set_operands(_without(terminator.operands, idle_inits))
    condition.values = _without(condition.values, idle)
    _erase_arguments(op.before.entry, idle_inits)
    _erase_arguments(op.after.entry, idle)
    return _drop_results(op, build, _without(op.inits, idle_inits), idle)


@canonical
def take_known_choice(op: If | IndexSwitch, build: Builder) -> Outcome:
    """A choice made by a constant, or with only a default, always runs the same region."""
    if isinstance(op, IndexSwitch) and not op.cases:
        return build.move_body(op.default.entry, [])
    selector = arith.constant_int(op.operands[0])
    if selector is None:
        return Declined("the choice is not known until run time")
    if isinstance(op, If):
        region = op.then if selector else op.otherwise
    else:
        region = dict(zip(op.cases, op.branches, strict=True)).get(selector, op.default)
    return build.move_body(region.entry, []) if region.blocks else ()


@canonical
def drop_idle_results(op: Choice, build: Builder) -> Outcome:
    """A choice need not yield a value that is the same in every region, or that nothing reads."""
    for result in op.results:
        if len(set(op.yielded(result))) == 1 and not op.contains(op.yielded(result)[0]):
            result.replace_uses(op.yielded(result)[0])
    idle = [result.index for result in op.results if not result.users]
    if not idle:
        return Declined("every result is used and depends on the choice")
    for region in op.regions:
        region.entry.terminator.set_operands(_without(region.entry.terminator.operands, idle))
    return _drop_results(op, build, op.operands, idle)

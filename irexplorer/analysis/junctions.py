"""Where values pass from one place in the host program to another, unchanged, under a new name.

    %r = scf.for ... iter_args(%a = %init) { ... scf.yield %next }      {%init, %next}  ->  {%a, %r}

Loops, branches, calls, selects and globals all do this, each in its own way. A *junction* describes any of
them alike, so that a pass which follows values through control flow need not know which it is.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from irexplorer.dialects import arith, hal, scf, util
from irexplorer.dialects.interfaces import BranchLike, CallLike, FunctionLike
from irexplorer.ir import Block, FunctionType, Op, Type, Value
from irexplorer.ir.dominance import reverse_postorder


class Use(NamedTuple):
    """One operand of an op. For a branch, `successor` tells which way the operand goes."""

    op: Op
    position: int
    successor: int | None = None

    @property
    def value(self) -> Value:
        return self.op.operands[self.position]


@dataclass(eq=False)
class Junction:
    """Each target holds what one of the sources passed. `owner` is the loop, function, global or other op."""

    owner: Op
    sources: list[Use]
    targets: list[Value]

    @property
    def is_open(self) -> bool:
        """Whether code that we cannot see may also pass or take a value here."""
        owner = self.owner
        is_visible = isinstance(owner, FunctionLike) and (owner.is_public or not owner.body.blocks)
        return is_visible and not any(isinstance(use.op, BranchLike) for use in self.sources)


def host_code(module: Op) -> list[Op]:
    """The functions and initializers that run on the host."""
    return [op for op in module.children() if isinstance(op, FunctionLike | util.Initializer)]


def in_order(root: Op) -> Iterator[Op]:
    """The ops inside `root` that can run, with every definition ahead of its uses."""
    for region in root.regions:
        for block in reverse_postorder(region) if len(region.blocks) > 1 else region.blocks:
            for op in block.ops:
                yield op
                if op.regions:
                    yield from in_order(op)


def junctions(module: Op, wanted: Callable[[Type], bool]) -> list[Junction]:
    """The host program's junctions of the wanted types. Those of one op are in the order of its values."""
    found: list[Junction] = []
    users: dict[str, list[Op]] = defaultdict(list)
    for function in host_code(module):
        found += _between_blocks(function)
        for op in function.walk():
            if isinstance(op, CallLike):
                users[op.callee.root].append(op)
            elif isinstance(op, util.GlobalLoad | util.GlobalStore):
                users[op.variable.root].append(op)
            else:
                found += _within(op)
    for op in module.children():
        if isinstance(op, FunctionLike):
            found += _across_calls(op, users[op.sym_name])
        elif isinstance(op, util.Global):
            stores = [Use(user, 0) for user in users[op.sym_name] if user.operands]
            found.append(Junction(op, stores, [user.result for user in users[op.sym_name] if user.results]))
    return [junction for junction in found if (type_ := _type_of(junction)) and wanted(type_)]


def update_signature(function: Op) -> None:
    """Make a function's type agree with its arguments and with what it returns."""
    if isinstance(function, FunctionLike) and function.body.blocks:
        returns, old = function.returns, function.function_type
        results = tuple(value.type for value in returns[0].values) if returns else old.results
        new = FunctionType(tuple(argument.type for argument in function.arguments), results)
        if new is not old:
            function.function_type = new


def _type_of(junction: Junction) -> Type | None:
    if isinstance(junction.owner, util.Global):
        return junction.owner.type
    values = junction.targets or [use.value for use in junction.sources]
    return values[0].type if values else None


def _parallel(
    owner: Op, count: int, senders: Iterable[Op], receivers: Sequence[Sequence[Value]]
) -> list[Junction]:
    """`count` junctions, from the last operands of each sender to the last values of each receiver."""
    starts = [(sender, len(sender.operands) - count) for sender in senders]
    return [
        Junction(owner, [Use(op, start + i) for op, start in starts], [each[i - count] for each in receivers])
        for i in range(count)
    ]


def _within(op: Op) -> list[Junction]:
    if isinstance(op, hal.DeviceSwitch):
        return _between_blocks(op) + _parallel(op, len(op.results), op.exits, [op.results])
    if isinstance(op, scf.For):
        return _parallel(op, len(op.results), [op, op.body.entry.terminator], [op.body.arguments, op.results])
    if isinstance(op, scf.While):
        entering = _parallel(op, len(op.inits), [op, op.after.entry.terminator], [op.before.arguments])
        return entering + _parallel(op, len(op.results), [op.condition], [op.after.arguments, op.results])
    if isinstance(op, scf.If | scf.IndexSwitch) and op.results:
        return _parallel(op, len(op.results), [each.entry.terminator for each in op.regions], [op.results])
    if isinstance(op, scf.ExecuteRegion):
        return _between_blocks(op) + _parallel(op, len(op.results), op.yields, [op.results])
    if isinstance(op, util.OptimizationBarrier):
        return _parallel(op, len(op.results), [op], [op.results])
    if isinstance(op, arith.Select):
        return [Junction(op, [Use(op, 1), Use(op, 2)], [op.result])]
    return []


def _across_calls(function: FunctionLike, calls: Sequence[Op]) -> list[Junction]:
    signature = function.function_type
    arguments = [function.arguments] if function.body.blocks else []
    inward = _parallel(function, len(signature.inputs), calls, arguments)
    return inward + _parallel(function, len(signature.results), function.returns, [c.results for c in calls])


def _between_blocks(owner: Op) -> list[Junction]:
    blocks = [block for region in owner.regions for block in region.blocks]
    later = [block for region in owner.regions for block in region.blocks[1:]]
    entering: dict[Block, list[Junction]] = {
        block: [Junction(owner, [], [argument]) for argument in block.arguments] for block in later
    }
    for branch in (block.last for block in blocks if isinstance(block.last, BranchLike)):
        position = len(branch.operands) - sum(len(block.arguments) for block in branch.successors)
        for successor, block in enumerate(branch.successors):
            for junction in entering[block]:
                junction.sources.append(Use(branch, position, successor))
                position += 1
    return [junction for group in entering.values() for junction in group]

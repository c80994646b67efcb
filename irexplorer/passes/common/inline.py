"""Replace each call by a copy of the function that it calls.

Later passes look at one function at a time, so this is what lets a `relu` fuse with the matmul before it.
Leaves alone: recursive calls, functions marked `no_inline`, and a function with several blocks where
its caller's region may only have one. Private functions that are no longer called are erased.
"""

from graphlib import CycleError, TopologicalSorter

from irexplorer.dialects import cf
from irexplorer.dialects.interfaces import CallLike, FunctionLike, ReturnLike
from irexplorer.ir import Block, Builder, IsolatedFromAbove, Op, Symbols, clone_blocks
from irexplorer.passes.common.symbol_dce import symbol_dce
from irexplorer.rewrite import Declined, module_pass, rewriting


@module_pass("inline")
def inline(root: Op) -> None:
    symbols = Symbols()
    callees = {
        call: symbols.require(call, call.callee, FunctionLike, "function") for call in root.walk(CallLike)
    }
    order, recursive = _callees_first(callees)
    rank = {function: position for position, function in enumerate(order)}
    for call in sorted(callees, key=lambda call: rank[_caller(call)]):
        if refusal := _obstacle(call, callees[call], recursive):
            refusal.report(inline_call, call)
        else:
            with rewriting(inline_call, call):
                inline_call(call, callees[call])
    symbol_dce(root)


def _caller(call: Op) -> Op:
    return next(op for op in call.ancestors() if IsolatedFromAbove in op.traits)


def _callees_first(callees: dict[CallLike, FunctionLike]) -> tuple[list[Op], set[Op]]:
    """The functions, each after those that it calls; and the ones that had to be left out to allow that."""
    recursive: set[Op] = set()
    while True:
        sorter: TopologicalSorter[Op] = TopologicalSorter()
        for call, callee in callees.items():
            sorter.add(_caller(call), *{callee} - recursive)
        try:
            return list(sorter.static_order()), recursive
        except CycleError as cycle:
            recursive.update(cycle.args[1])


def _obstacle(call: CallLike, callee: FunctionLike, recursive: set[Op]) -> Declined | None:
    if not callee.body.blocks:
        return Declined("{} has no body", call.callee)
    if callee in recursive:
        return Declined("{} calls itself, directly or not", call.callee)
    if "no_inline" in callee.attributes:
        return Declined("{} is marked no_inline", call.callee)
    if len(callee.body.blocks) > 1 and call.parent is not _caller(call):
        return Declined("{} has several blocks, and this region may have only one", call.callee)
    return None


def inline_call(call: CallLike, callee: FunctionLike) -> None:
    """Copy the function's body to where it is called, with the call's operands for its arguments."""
    build = Builder.before(call)
    if len(callee.body.blocks) == 1:
        call.replace_with(build.clone_body(callee.body.entry, call.arguments))
        return
    region, rest, blocks = call.block.region, Block(call.result_types), clone_blocks(callee.body, {})
    assert region is not None
    for position, block in enumerate([*blocks, rest], region.blocks.index(call.block) + 1):
        block.place(region, position)
        if isinstance(leaving := block.last, ReturnLike):
            Builder.before(leaving).add(cf.Branch(rest, leaving.values))
            leaving.erase()
    while call.next is not None:
        call.next.place(rest)
    build.add(cf.Branch(blocks[0], call.arguments))
    call.replace_with(rest.arguments)

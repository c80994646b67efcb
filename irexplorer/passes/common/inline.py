"""Replace each call by a copy of the function that it calls.

Later passes look at one function at a time, so this is what lets a `relu` fuse with the matmul before it.
Leaves alone: recursive calls, functions marked `no_inline`, a function with several blocks where its
caller's region may only have one, and one whose regions would nest too deeply there. Private functions that
are no longer called are erased.

It works from the callers down, so an op is copied only to where it ends up. From the callees up, a chain of
`n` calls would be copied `n * n / 2` times.
"""

from functools import cache
from graphlib import CycleError, TopologicalSorter

from irexplorer import limits
from irexplorer.dialects import cf
from irexplorer.dialects.interfaces import CallLike, FunctionLike, ReturnLike
from irexplorer.ir import Block, Builder, IsolatedFromAbove, Op, Substitution, Symbols, clone_blocks
from irexplorer.passes.common.symbol_dce import symbol_dce
from irexplorer.rewrite import Declined, module_pass, rewriting

# Later passes wrap loops and executables around what is there, and their text must still be readable.
_DEEPEST = limits.NESTING // 2


@module_pass("inline")
def inline(root: Op) -> None:
    calls = root.walk(CallLike)
    inliner = _Inliner(calls)
    doomed = {call for call in calls if inliner.may_vanish(_caller(call))}
    inliner.expand([call for call in calls if call not in doomed])
    symbol_dce(root)
    if remaining := [call for call in calls if call in doomed and call.is_placed]:
        inliner.expand(remaining)
        symbol_dce(root)


class _Inliner:
    def __init__(self, calls: list[CallLike]) -> None:
        symbols = Symbols()
        self._callees = {call: symbols.require(call, call.callee, FunctionLike, "function") for call in calls}
        self._order, self._recursive = _callees_first(self._callees)
        self._depth = cache(_depth)

    def may_vanish(self, function: Op) -> bool:
        """Whether it goes once the calls to it are inlined, unless something else names it."""
        return isinstance(function, FunctionLike) and not function.is_public and not self._never(function)

    def expand(self, calls: list[CallLike]) -> None:
        """Inline these calls, and the calls that they bring with them."""
        self._check_growth(calls)
        pending, splitting = calls[::-1], []
        while pending:
            call = pending.pop()
            if len(self._callees[call].body.blocks) > 1:
                splitting.append(call)
            else:
                pending += self._inline(call)[::-1]
            # These move the rest of their block, so the last goes first.
            while splitting and not pending:
                pending = self._inline(splitting.pop())[::-1]

    def _inline(self, call: CallLike) -> list[CallLike]:
        callee = self._callees[call]
        if refusal := self._never(callee) or self._not_here(call, callee):
            refusal.report(inline_call, call)
            return []
        with rewriting(inline_call, call):
            copies = inline_call(call, callee)
        brought = [inner for op in copies for inner in op.walk(CallLike)]
        if brought:
            self._callees.update(
                zip(brought, [self._callees[each] for each in callee.walk(CallLike)], strict=True)
            )
        return brought

    def _never(self, callee: FunctionLike) -> Declined | None:
        if not callee.body.blocks:
            return Declined("{} has no body", callee.reference)
        if callee in self._recursive:
            return Declined("{} calls itself, directly or not", callee.reference)
        if "no_inline" in callee.attributes:
            return Declined("{} is marked no_inline", callee.reference)
        return None

    def _not_here(self, call: CallLike, callee: FunctionLike) -> Declined | None:
        if len(callee.body.blocks) > 1 and call.parent is not _caller(call):
            return Declined("{} has several blocks, and this region may have only one", call.callee)
        if self._depth(callee) and self._depth(callee) + len(list(call.ancestors())) > _DEEPEST:
            return Declined("the regions of {} would be nested too deeply here", call.callee)
        return None

    def _check_growth(self, calls: list[CallLike]) -> None:
        """Count before copying: if each function calls the next twice, each doubles the size."""
        sizes: dict[Op, int] = {}
        called = set(self._callees.values())
        for function in self._order:
            if function in called and isinstance(function, FunctionLike) and not self._never(function):
                size = len(function.walk()) + sum(
                    sizes.get(self._callees[each], 0) for each in function.walk(CallLike)
                )
                sizes[function] = min(size, limits.INLINED_OPS + 1)
        total = 0
        for call in calls:
            total += sizes.get(self._callees[call], 0)
            if total > limits.INLINED_OPS:
                raise call.error(
                    f"inlining would add more than {limits.INLINED_OPS:,} ops to this program",
                    cause="each call becomes a copy of its function, with all the calls in that",
                    remedy="write repeated calls as a loop, or give a function `attributes {no_inline}`",
                )


def _depth(op: Op) -> int:
    """How many levels of regions there are inside an op's own."""
    return max((1 + _depth(inner) for inner in op.children() if inner.regions), default=0)


def _caller(call: Op) -> Op:
    return next(op for op in call.ancestors() if IsolatedFromAbove in op.traits)


def _callees_first(callees: dict[CallLike, FunctionLike]) -> tuple[list[Op], set[Op]]:
    """The functions, each after those that it calls; and the ones that had to be left out to allow that."""
    recursive: set[Op] = {callee for call, callee in callees.items() if callee is _caller(call)}
    while True:
        sorter: TopologicalSorter[Op] = TopologicalSorter()
        for call, callee in callees.items():
            sorter.add(_caller(call), *{callee} - recursive)
        try:
            return list(sorter.static_order()), recursive
        except CycleError as cycle:
            recursive.update(cycle.args[1])


def inline_call(call: CallLike, callee: FunctionLike) -> list[Op]:
    """Copy the function's body to where it is called, with the call's operands for its arguments."""
    build = Builder.before(call)
    if len(callee.body.blocks) == 1:
        substitution: Substitution = dict(zip(callee.arguments, call.arguments, strict=True))
        *body, returning = callee.body.entry.ops
        copies = [build.clone(op, substitution) for op in body]
        call.replace_with([substitution[value] for value in returning.operands])
        return copies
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
    return [op for block in blocks for op in block.ops]

"""Drop each copy whose original nothing will look at again, and write to the original instead.

    %copy = clone %old                          ==>    %new = dispatch @update(%old) -> %old
    %new = dispatch @update(%copy) -> %copy

A resource is *owned* if the program may write to it and no other name for its memory is in use. The result of
any work starts out owned; an argument, a constant or a global's value never is. Handing a resource over, to a
loop, a branch, a call or a global, keeps it owned only if that is its last use: otherwise it has two names.

Why it is correct: a copy goes only if its source is owned and the copy is the source's last use, so no one
can tell that the source changed. For loops we assume that everything is owned and strike out what cannot be,
until nothing changes. So values may swap places from trip to trip and stay owned; two that meet do not.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence

from irexplorer.analysis.junctions import Junction, Use, host_code, junctions
from irexplorer.analysis.liveness import Liveness
from irexplorer.dialects import stream, util
from irexplorer.ir import Builder, Module, Op, Value
from irexplorer.rewrite import Declined, Reason, active_journal, module_pass, rewriting

_LAST_USE = Reason("the program owns the original, and nothing looks at it again")
_MADE_AGAIN = Reason("it gets a fresh fill or an empty tensor of its own, so nothing is copied")


@module_pass("iree-stream-elide-async-copies")
def elide_async_copies(module: Module) -> None:
    clones = [op for function in host_code(module) for op in function.walk(stream.AsyncClone)]
    if not clones:
        return
    liveness = Liveness()
    owned = _owned(module, liveness)
    # Decide first, since the analyses describe the program as it stands.
    objections = {clone: _objection(clone, owned, liveness) for clone in clones}
    # A splat that is only ever copied need not be made at all: each copy is made afresh where it is needed.
    sources = {clone.source for clone in clones}
    only_copied = {each for each in sources if all(isinstance(op, stream.AsyncClone) for op in each.users)}
    for clone, objection in objections.items():
        maker = clone.source.producer
        if isinstance(maker, stream.AsyncSplat | stream.AsyncAlloca) and (
            objection or maker.result in only_copied
        ):
            _tell(_MADE_AGAIN, make_again, clone)
            with rewriting(make_again, clone):
                make_again(clone, maker)
        elif objection:
            _tell(objection, write_to_original, clone)
        else:
            _tell(_LAST_USE, write_to_original, clone)
            with rewriting(write_to_original, clone):
                write_to_original(clone)


def _tell(reason: Reason, decider: Callable[..., None], clone: stream.AsyncClone) -> None:
    """The reason goes for the copy, and for the op that it was made for, unless that only reads it."""
    for op in [clone, *clone.result.users] if active_journal() else ():
        written = op.overwrites().values() if isinstance(op, stream.Work) else range(len(op.operands))
        if op is clone or any(op.operands[position] is clone.result for position in written):
            reason.answer("in place", decider, op)


def write_to_original(clone: stream.AsyncClone) -> None:
    """Nothing needs the original after this copy, so the original can serve as the copy."""
    clone.replace_with([clone.source])


def make_again(clone: stream.AsyncClone, maker: stream.AsyncSplat | stream.AsyncAlloca) -> None:
    """It is cheaper to fill new memory, or to leave it undefined, than to copy such memory."""
    again = Builder.before(clone).clone(maker)
    again.affinity = clone.affinity
    clone.replace_with(again.results)


def _objection(clone: stream.AsyncClone, owned: set[Value], liveness: Liveness) -> Declined | None:
    if clone.source not in owned:
        return _why_not_owned(clone.source)
    if not liveness.is_needed_after(clone.source, clone):
        return None
    if user := _later_user(clone):
        return Declined("the original is used again later, by {}", user)
    return Declined("the original is used again later, on another trip or path", obstacle=clone.parent)


def _why_not_owned(value: Value) -> Declined:
    maker = value.producer
    if isinstance(maker, stream.TensorImport):
        return Declined("the original is an argument, which is the caller's to keep", obstacle=maker)
    if isinstance(maker, util.GlobalLoad):
        return Declined("the original is the value of the global {}", maker.variable, obstacle=maker)
    if isinstance(maker, stream.Work):
        handovers = (user for user in value.users if not isinstance(user, stream.Work))
        return Declined(
            "the original has been handed on, so it has another name", obstacle=next(handovers, None)
        )
    template = "the original comes from {}, and may be an argument or a constant, or have another name"
    return Declined(template, maker or value.block.parent)


def _later_user(clone: stream.AsyncClone) -> Op | None:
    """The first use of the original that stands after the copy in its block."""
    block = clone.block
    places = {user: block.position(op) for user in clone.source.users if (op := block.ancestor_of(user))}
    later = (user for user, place in places.items() if place > block.position(clone))
    return min(later, key=places.__getitem__, default=None)


def _owned(module: Module, liveness: Liveness) -> set[Value]:
    crossings = junctions(module, lambda type_: isinstance(type_, stream.ResourceType))
    closed = [each for each in crossings if not each.is_open and not isinstance(each.owner, util.Global)]
    ops = [op for function in host_code(module) for op in function.walk()]
    owned = {result for op in ops if isinstance(op, stream.Work) for result in op.results}
    owned.update(target for junction in closed for target in junction.targets)

    handovers = [use for junction in crossings for use in junction.sources]
    handovers += [Use(op, 0) for op in ops if isinstance(op, stream.TensorExport)]
    owned.difference_update(_given_two_names(handovers, liveness))

    leaving: dict[Value, list[Junction]] = defaultdict(list)
    for junction in closed:
        for use in junction.sources:
            leaving[use.value].append(junction)
    pending = [value for value in leaving if value not in owned]
    while pending:
        for junction in leaving.pop(pending.pop(), []):
            pending += owned.intersection(junction.targets)
            owned.difference_update(junction.targets)
    return owned


def _given_two_names(handovers: Sequence[Use], liveness: Liveness) -> list[Value]:
    """The resources that are handed over twice at once, or handed over and then used again."""
    counts = Counter((use.value, use.op, use.successor) for use in handovers)
    return [key[0] for key, count in counts.items() if count > 1 or liveness.is_needed_after(*key)]

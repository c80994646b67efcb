"""SPIR-V for loops and branches. Its control flow is structured: each construct says where it merges."""

import math
from collections.abc import Callable, Sequence
from typing import Any, Final

from irexplorer.backends import manifest
from irexplorer.backends.spirv import indices
from irexplorer.backends.spirv.arithmetic import check_computable, compare, instruction
from irexplorer.backends.spirv.emitter import emit, pieces
from irexplorer.backends.spirv.grammar import LoopControl
from irexplorer.backends.spirv.module import LARGEST, SMALLEST, Id, Instruction
from irexplorer.backends.spirv.shader import Shader
from irexplorer.dialects import cf, scf
from irexplorer.ir import Region, i32, index
from irexplorer.runtime import Status

Body = Callable[..., Sequence[Any]]

# lavapipe counts the iterations of all a shader's loops together, and from this many on lets each run once.
_ITERATIONS_ALLOWED: Final = 65_535


def _phis(out: Shader, values: Sequence[Any], source: Id) -> list[Any]:
    """A phi for each piece of `values`, which come from the block `source`."""
    if not all(isinstance(each, Instruction | list) for each in values):
        raise out.error(
            "on a GPU, a loop or branch cannot hand on a memref",
            cause="a shader must know at compile time which memory each access goes to",
        )
    phis = [[out.do("Phi", piece, source, type_=piece.type) for piece in pieces(each)] for each in values]
    return [each if isinstance(value, list) else each[0] for each, value in zip(phis, values, strict=True)]


def _feed(phis: Sequence[Any], values: Sequence[Any], source: Id) -> None:
    for held, value in zip(phis, values, strict=True):
        for phi, piece in zip(pieces(held), pieces(value), strict=True):
            phi.operands = (*phi.operands, piece, source)


def _loop(out: Shader, inits: Sequence[Any], test: Body, body: Body, trips: float) -> Sequence[Any]:
    """`test` gives a condition, and what is passed on either to `body` or out of the loop."""
    header, testing, inside, latch, done = map(out.label, ("loop", "test", "body", "continue", "done"))
    before, repeats = out.block, out.repeats
    out.iterations += repeats * (trips + 1)
    out.repeats = repeats * max(trips, 1)
    out.do("Branch", header)
    out.enter(header)
    carried = _phis(out, inits, before)
    out.do("LoopMerge", done, latch, LoopControl.Unroll if 0 < trips <= out.gpu.most_unrolled_trips else 0)
    out.do("Branch", testing)
    out.enter(testing)
    condition, *passed = test(*carried)
    out.do("BranchConditional", condition, inside, done)
    out.enter(inside)
    with out.scope():
        _feed(carried, body(*passed), latch)
    out.do("Branch", latch)
    out.enter(latch)
    out.do("Branch", header)
    out.enter(done)
    out.repeats = repeats
    return passed


def count(
    out: Shader, bounds: Sequence[Id], body: Body, inits: Sequence[Any] = (), saturates: bool = False
) -> Sequence[Any]:
    """Count over (lower, upper, step). A counter that `saturates` cannot step over a bound near the top."""
    lower, upper, step = bounds
    is_bounded = step.low > 0 and lower.low > SMALLEST and upper.high < LARGEST
    trips = max(0, -((lower.low - upper.high) // step.low)) if is_bounded else math.inf

    def test(counter: Id, *carried: Any) -> list[Any]:
        return [compare(out, "slt", counter, upper), counter, *carried]

    def advance(counter: Id, *carried: Any) -> list[Any]:
        if counter.type is i32 and step.low > 0:
            multiple = math.gcd(lower.multiple, step.multiple)
            indices.known(counter, lower.low, (upper.high - 1) // multiple * multiple, multiple)
        yielded = body(counter, *carried)
        if saturates and step.value != 1:
            top = (1 << counter.type.width - 1) - 1
            counter = instruction(out, "SMin", counter, instruction(out, "ISub", top, step))
        return [instruction(out, "IAdd", counter, step), *yielded]

    return _loop(out, [lower, *inits], test, advance, trips)[1:]


def count_all(
    out: Shader, ranges: Sequence[Sequence[Id]], body: Callable[..., object], *counters: Id
) -> tuple[()]:
    """A loop for each (lower, upper, step), the first outermost."""
    if len(counters) == len(ranges):
        body(*counters)
    else:
        count(out, ranges[len(counters)], lambda counter: count_all(out, ranges, body, *counters, counter))
    return ()


def _arms(out: Shader, labels: Sequence[Id], arms: Sequence[Body], joined: Id) -> list[Any]:
    ends = []
    for label, arm in zip(labels, arms, strict=True):
        out.enter(label)
        with out.scope():
            values = arm()
        ends.append((values, out.block))
        out.do("Branch", joined)
    out.enter(joined)
    results = _phis(out, *ends[0])
    for end in ends[1:]:
        _feed(results, *end)
    return results


def choose(out: Shader, condition: Id, then: Body, otherwise: Body | None = None) -> list[Any]:
    arms = [then, otherwise] if otherwise else [then]
    labels, joined = [out.label(name) for name in ("then", "else")[: len(arms)]], out.label("join")
    out.do("SelectionMerge", joined, 0)
    out.do("BranchConditional", condition, *[*labels, joined][:2])
    return _arms(out, labels, arms, joined)


def fail_if(out: Shader, condition: Id, status: int) -> None:
    def fail() -> tuple[()]:
        out.fail(status)
        return ()

    choose(out, condition, fail)


def check_loops_finished(out: Shader) -> None:
    """End a kernel that may run long with a loop of two trips, and fail if the driver cuts that short too.

    The count comes from the low bits of an address. They are zeros, but no optimiser can know it.
    """
    if out.iterations < _ITERATIONS_ALLOWED:
        return
    zero = instruction(out, "BitwiseAnd", out.lanes(out.argument("status"))[0], 3)
    bounds = [out[0], instruction(out, "IAdd", zero, 2), out[1]]
    (doubled,) = count(out, bounds, lambda _, x: [instruction(out, "IAdd", x, x)], [out[1]])
    doubled.name = "doubled_twice"
    fail_if(out, compare(out, "ne", doubled, 4), Status.DEADLINE_EXCEEDED)


def _arm(out: Shader, region: Region) -> Body:
    return lambda: out.inline(region.entry)


@emit.register
def for_loop(op: scf.For, out: Shader) -> Sequence[Any]:
    check_computable(out, out[op.lower])
    return count(
        out,
        out.all(op.operands[:3]),
        lambda *arguments: out.inline(op.body.entry, arguments),
        out.all(op.inits),
        saturates=op.lower.type is not index,
    )


@emit.register
def forall(op: scf.Forall, out: Shader) -> None:
    """One that was not handed out to threads runs in order."""
    ranges = [out.all(each) for each in op.ranges]
    count_all(out, ranges, lambda *counters: out.inline(op.body.entry, counters))


@emit.register
def while_loop(op: scf.While, out: Shader) -> Sequence[Any]:
    return _loop(
        out,
        out.all(op.inits),
        lambda *arguments: out.inline(op.before.entry, arguments),
        lambda *arguments: out.inline(op.after.entry, arguments),
        math.inf,
    )


@emit.register
def if_else(op: scf.If, out: Shader) -> list[Any]:
    return choose(out, out[op.condition], *(_arm(out, region) for region in op.regions if region.blocks))


@emit.register
def switch(op: scf.IndexSwitch, out: Shader) -> list[Any]:
    if not all(SMALLEST < case < LARGEST for case in op.cases):
        raise op.error("on a GPU, the cases of a switch must fit in 32 bits")
    default, joined = out.label("default"), out.label("join")
    labels = [out.label("case") for _ in op.cases]
    targets = [each for case, label in zip(op.cases, labels, strict=True) for each in (case % 2**32, label)]
    out.do("SelectionMerge", joined, 0)
    out.do("Switch", out[op.selector], default, *targets)
    return _arms(out, [default, *labels], [_arm(out, region) for region in op.regions], joined)


@emit.register
def assertion(op: cf.Assert, out: Shader) -> None:
    broken = instruction(out, "LogicalNot", out[op.condition])
    fail_if(out, broken, manifest.status_of(op))

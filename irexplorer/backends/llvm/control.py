"""LLVM for loops and branches. A workgroup is one thread, so an `scf.forall` inside it runs in order."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from irexplorer.backends import manifest
from irexplorer.backends.llvm.emitter import Emitter, Label, emits, llvm_type
from irexplorer.backends.llvm.pacing import BUDGET, Pace
from irexplorer.dialects import cf, scf
from irexplorer.ir import Region, Type, index


def loop(
    out: Emitter,
    bounds: Sequence[str],
    body: Callable[..., Sequence[Any]],
    inits: Sequence[Any] = (),
    types: Sequence[Type] = (index,),
    pace: Pace | None = None,
) -> list[Any]:
    """Count over (lower, upper, step). `types` are those of the counter and the carried values."""
    lower, upper, step = bounds
    if pace and pace.is_innermost and types[0] is index and "%" not in step and 0 < int(step) < BUDGET:
        return _loop_in_stretches(out, bounds, body, inits, types, pace.work)
    counter_type, header = llvm_type(types[0]), out.label("loop", types)
    end = _exact_end(out, bounds) if types[0] is index else None
    out.jump(header, [lower, *inits])
    counter, *carried = out.enter(header)
    goes_on = f"ne {counter_type} {counter}, {end}" if end else f"slt {counter_type} {counter}, {upper}"
    inside, done = out.branch(out.let(f"icmp {goes_on}"))
    out.enter(inside)
    if pace:
        out.spend(str(pace.work))
    yielded = body(counter, *carried)
    out.jump(header, [_advance(out, counter, step, types[0]), *yielded])
    out.enter(done)
    return carried


def _loop_in_stretches(
    out: Emitter,
    bounds: Sequence[str],
    body: Callable[..., Sequence[Any]],
    inits: Sequence[Any],
    types: Sequence[Type],
    work: int,
) -> list[Any]:
    """Pay for a stretch of trips at a time, so that the innermost loop holds nothing but its own work."""
    lower, upper, step = bounds
    price = -(-work // int(step))
    longest = max(1, BUDGET // (price * int(step))) * int(step)
    header = out.label("stretch", types)
    out.jump(header, [lower, *inits])
    start, *carried = out.enter(header)
    inside, done = out.branch(out.let(f"icmp slt i64 {start}, {upper}"))
    out.enter(inside)
    left = out.let(f"sub i64 {upper}, {start}")
    length = out.call("i64", "@llvm.umin.i64", ("i64", left), ("i64", str(longest)))
    out.spend(out.let(f"mul i64 {length}, {price}"))
    end = out.let(f"add i64 {start}, {length}")
    out.jump(header, [end, *loop(out, (start, end, step), body, carried, types)])
    out.enter(done)
    return carried


def _exact_end(out: Emitter, bounds: Sequence[str]) -> str | None:
    """The counter's value after the last trip, if that takes no division at run time.

    Given a test for equality, LLVM can count an address up to zero, and needs no comparison in the loop.
    """
    lower, upper, step = bounds
    if all(bound.lstrip("-").isdigit() for bound in bounds) and int(step) > 0:
        trips = max(0, -((int(lower) - int(upper)) // int(step)))
        end = int(lower) + trips * int(step)
        return str(end) if end < 2**63 else None
    return out.call("i64", "@llvm.smax.i64", ("i64", lower), ("i64", upper)) if step == "1" else None


def _advance(out: Emitter, counter: str, step: str, type_: Type) -> str:
    """A narrow counter saturates, or it could step over a bound near the top of its range."""
    text = llvm_type(type_)
    if type_ is index or step == "1":
        return out.let(f"add nsw {text} {counter}, {step}")
    return out.call(text, f"@llvm.sadd.sat.{text}", (text, counter), (text, step))


def loop_nest(
    out: Emitter,
    ranges: Sequence[Sequence[str]],
    paces: Sequence[Pace | None],
    body: Callable[..., object],
    *counters: str,
) -> tuple[()]:
    """A loop for each (lower, upper, step), the first outermost."""
    if len(counters) == len(ranges):
        body(*counters)
    else:
        inner = partial(loop_nest, out, ranges, paces, body, *counters)
        loop(out, ranges[len(counters)], inner, pace=paces[len(counters)])
    return ()


@emits
def for_loop(op: scf.For, out: Emitter) -> list[Any]:
    types = [argument.type for argument in op.body.arguments]
    bounds, (pace,) = out.all(op.operands[:3]), out.pacing.paces(op)
    return loop(out, bounds, lambda *each: out.inline(op.body.entry, each), out.all(op.inits), types, pace)


@emits
def forall(op: scf.Forall, out: Emitter) -> None:
    ranges = [out.all(each) for each in op.ranges]
    loop_nest(out, ranges, out.pacing.paces(op), lambda *counters: out.inline(op.body.entry, counters))


@emits
def while_loop(op: scf.While, out: Emitter) -> list[Any]:
    header = out.label("while", (init.type for init in op.inits))
    out.jump(header, out.all(op.inits))
    condition, *passed = out.inline(op.before.entry, out.enter(header))
    inside, done = out.branch(condition)
    out.enter(inside)
    out.spend(str(out.pacing.work_in(op.before.entry) + out.pacing.work_in(op.after.entry)))
    out.jump(header, out.inline(op.after.entry, passed))
    out.enter(done)
    return passed


def _join(op: scf.Choice, out: Emitter, labels: Sequence[Label], regions: Sequence[Region]) -> list[Any]:
    joined = out.label("join", op.result_types)
    for label, region in zip(labels, regions, strict=True):
        out.enter(label)
        out.jump(joined, out.inline(region.entry) if region.blocks else ())
    return out.enter(joined)


@emits
def if_else(op: scf.If, out: Emitter) -> list[Any]:
    return _join(op, out, out.branch(out[op.condition]), op.regions)


@emits
def switch(op: scf.IndexSwitch, out: Emitter) -> list[Any]:
    default, *labels = (out.label("case") for _ in op.regions)
    cases = " ".join(f"i64 {case}, label %{label.name}" for case, label in zip(op.cases, labels, strict=True))
    out.do(f"switch i64 {out[op.selector]}, label %{default.name} [{cases}]")
    return _join(op, out, [default, *labels], op.regions)


@emits
def branch(op: cf.Branch, out: Emitter) -> None:
    out.jump(out.blocks[op.target], out.all(op.arguments))


@emits
def conditional_branch(op: cf.CondBranch, out: Emitter) -> None:
    # Each edge gets a block of its own, since both may lead to one block with different arguments.
    for successor, edge in enumerate(out.branch(out[op.condition])):
        out.enter(edge)
        out.jump(out.blocks[op.successors[successor]], out.all(op.passed_to(successor)))


@emits
def assertion(op: cf.Assert, out: Emitter) -> None:
    # The host's assertions have become vm ops.
    out.fail_unless(out[op.condition], manifest.status_of(op))

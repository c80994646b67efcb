"""LLVM for loops and branches. A workgroup is one thread, so an `scf.forall` inside it runs in order."""

from collections.abc import Callable, Sequence
from typing import Any

from irexplorer.backends.llvm.emitter import Emitter, Label, emits, llvm_type
from irexplorer.dialects import cf, scf
from irexplorer.ir import Region, Type, index
from irexplorer.runtime import Status


def loop(
    out: Emitter,
    bounds: Sequence[str],
    body: Callable[..., Sequence[Any]],
    inits: Sequence[Any] = (),
    types: Sequence[Type] = (index,),
) -> list[Any]:
    """Count over (lower, upper, step). `types` are those of the counter and the carried values."""
    lower, upper, step = bounds
    counter_type, header = llvm_type(types[0]), out.label("loop", types)
    end = _exact_end(out, bounds) if types[0] is index else None
    out.jump(header, [lower, *inits])
    counter, *carried = out.enter(header)
    goes_on = f"ne {counter_type} {counter}, {end}" if end else f"slt {counter_type} {counter}, {upper}"
    inside, done = out.branch(out.let(f"icmp {goes_on}"))
    out.enter(inside)
    yielded = body(counter, *carried)
    out.jump(header, [_advance(out, counter, step, types[0]), *yielded])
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
    out: Emitter, ranges: Sequence[Sequence[str]], body: Callable[..., object], *counters: str
) -> tuple[()]:
    """A loop for each (lower, upper, step), the first outermost."""
    if len(counters) == len(ranges):
        body(*counters)
    else:
        loop(out, ranges[len(counters)], lambda counter: loop_nest(out, ranges, body, *counters, counter))
    return ()


@emits
def for_loop(op: scf.For, out: Emitter) -> list[Any]:
    types = [argument.type for argument in op.body.arguments]
    return loop(
        out, out.all(op.operands[:3]), lambda *each: out.inline(op.body.entry, each), out.all(op.inits), types
    )


@emits
def forall(op: scf.Forall, out: Emitter) -> None:
    loop_nest(
        out, [out.all(each) for each in op.ranges], lambda *counters: out.inline(op.body.entry, counters)
    )


@emits
def while_loop(op: scf.While, out: Emitter) -> list[Any]:
    header = out.label("while", (init.type for init in op.inits))
    out.jump(header, out.all(op.inits))
    condition, *passed = out.inline(op.before.entry, out.enter(header))
    inside, done = out.branch(condition)
    out.enter(inside)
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
    # A kernel can only give a status. The host's assertions have become vm ops, which keep their message.
    out.fail_unless(out[op.condition], Status.FAILED_PRECONDITION)

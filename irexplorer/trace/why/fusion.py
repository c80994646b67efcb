"""The question about two ops: do they share a kernel, and if not, what kept them apart?"""

from __future__ import annotations

from collections import deque
from collections.abc import Collection, Mapping, Sequence
from itertools import pairwise

from irexplorer.analysis.constant_expressions import inputs_of
from irexplorer.dialects import flow, linalg
from irexplorer.dialects.interfaces import FunctionLike
from irexplorer.errors import Error
from irexplorer.ir import Op
from irexplorer.trace.steps import Step
from irexplorer.trace.why.answers import Answer, Answers
from irexplorer.trace.why.evidence import Evidence, Said

History = Sequence[set[int]]


def about_pair(evidence: Evidence, first: int, second: int) -> Answers:
    if first == second:
        raise Error("the two ops are one and the same", remedy="name one op, or two different ones")
    return Answers(fused=_answer(evidence, _history(evidence, first), _history(evidence, second)))


def _history(evidence: Evidence, op: int) -> History:
    """A reshape that cancels out, as after a sum with `keepdims`, stands for the op whose result it took."""
    history = [*map(evidence.work_among, evidence.stand_ins(op))]
    if evidence.grouping and not history[evidence.grouping.index]:
        written = evidence.trace._diff_of_steps(0, 0).after.ops.get(op)
        if written and written.name == "stablehlo.reshape" and (producer := written.operands[0].producer):
            return _history(evidence, producer.id)
    return _of_main_work(evidence, history)


def _of_main_work(evidence: Evidence, history: History) -> History:
    """Of an op that became a reduction and more, only the reduction.

    A convolution's padding is written by the kernel before it, which does not make the two one kernel.
    """
    if evidence.grouping is None:
        return history
    index = evidence.grouping.index
    ops = evidence.trace._diff_of_steps(index, index).after.ops
    reductions = [each for each in history[index] if _reduces(ops.get(each))]
    if len(reductions) in (0, len(history[index])):
        return history
    lives = zip(history, *map(evidence.stand_ins, reductions), strict=True)
    return [whole & set().union(*parts) or whole for whole, *parts in lives]


def _reduces(op: Op | None) -> bool:
    return isinstance(op, linalg.Structured) and bool(op.reduction_loops)


def _answer(evidence: Evidence, one: History, other: History) -> Answer:
    said = evidence.said("fused")
    last = evidence.grouping or (said[-1].step if said else None)
    if last is None:
        return Answer("fused", None, "No pass of this trace decided what to fuse.", None, [])
    if not (one[last.index] and other[last.index]):
        summary = f"Nothing stands for one of them in step {last.index}, where fusion is settled."
        return Answer("fused", None, summary, None, [])
    snapshot = evidence.trace._diff_of_steps(last.index, last.index).after
    kernels = [_kernels(snapshot.ops, each[last.index]) for each in (one, other)]
    if kernels[0] & kernels[1]:
        return _fused(evidence, one, other, last, said)
    if any(all(map(evidence.is_workless, each[last.index])) for each in (one, other)):
        summary = f"By step {last.index}, one of them is a constant or a fill, with no work to fuse."
        return Answer("fused", None, summary, None, [])
    refused = [
        each for each in said if not each.decision.is_granted and _stands(evidence, each, snapshot.ops)
    ]
    if direct := [each for each in refused if _joins(each, *_across(each.step, one, other))]:
        return _not_fused(evidence, "", direct)
    if moved := _hoisted_alone(evidence, one, other):
        return _not_fused(evidence, "One of them is hoisted to load time, and the other is not.", moved)
    before = evidence.trace._diff_of_steps(last.index - 1, last.index - 1).after
    ends = one[last.index - 1], other[last.index - 1]
    path = _path(before.ops, *ends) or _path(before.ops, *ends[::-1])
    if on_path := [each for a, b in pairwise(path) for each in refused if _joins(each, {a}, {b})]:
        return _not_fused(evidence, "They are not neighbours, and the ops between them are parted.", on_path)
    unrelated = "" if path else " When kernels were formed, neither needed the other's result."
    return _not_fused(evidence, f"No pass recorded a reason.{unrelated}", [])


def _across(step: Step, *histories: History) -> list[set[int]]:
    """A view gives way to its copies during the very pass that judges it."""
    return [history[step.index - 1] | history[step.index] for history in histories]


def _not_fused(evidence: Evidence, remark: str, reasons: Sequence[Said]) -> Answer:
    return Answer("fused", False, f"Not fused. {remark}".strip(), None, evidence.grounds(reasons))


def _hoisted_alone(evidence: Evidence, *histories: History) -> list[Said]:
    one, other = (
        [each for each in evidence.about(history, "hoisted") if each.decision.is_granted]
        for history in histories
    )
    return [] if one and other else one or other


def _fused(evidence: Evidence, one: History, other: History, last: Step, said: Sequence[Said]) -> Answer:
    index = last.index
    while index > 0 and one[index - 1] & other[index - 1]:
        index -= 1
    if index == 0:
        return Answer("fused", True, "They are parts of one op of the input.", 0, [])
    granted = [each for each in said if each.step.index == index and each.decision.is_granted]
    sides = [each[index - 1] for each in (one, other)]
    # Ops that are not neighbours were each fused with another.
    reasons = [each for each in granted if _joins(each, *sides)] or [
        each for each in granted if {each.decision.root, each.decision.partner} & (sides[0] | sides[1])
    ]
    step = evidence.trace[index]
    if not one[index] & other[index]:
        how = "Fused into one kernel"
    else:
        # Any pass may fold one op into another, without a thought of fusion.
        how = "Fused into one op" if reasons else "Merged into one op"
    return Answer("fused", True, f"{how}, by {step.name}.", index, evidence.grounds(reasons))


def _kernels(ops: Mapping[int, Op], chosen: Collection[int]) -> set[int]:
    return {(ops[op].enclosing(flow.DispatchRegion) or ops[op]).id for op in chosen if op in ops}


def _joins(said: Said, one: Collection[int], other: Collection[int]) -> bool:
    root, partner = said.decision.root, said.decision.partner
    return (root in one and partner in other) or (root in other and partner in one)


def _stands(evidence: Evidence, said: Said, grouped: Mapping[int, Op]) -> bool:
    """A refusal falls if its pass went on to merge one of the two ops away, or if they got one kernel."""
    one, other = said.decision.root, said.decision.partner or said.decision.root
    outlive = all(evidence.lineage.exists(op, said.step.position) for op in (one, other))
    return (outlive or said.step is evidence.grouping) and not _kernels(grouped, [one]) & _kernels(
        grouped, [other]
    )


def _path(ops: Mapping[int, Op], sources: Collection[int], users: Collection[int]) -> list[int]:
    """The shortest chain of ops by which a result of one of `sources` reaches one of `users`, if any does."""
    leads_to: dict[int, int | None] = {op: None for op in users if op in ops}
    waiting = deque(leads_to)
    while waiting:
        op: int | None = waiting.popleft()
        assert op is not None
        if op in sources:
            path = []
            while op is not None:
                path.append(op)
                op = leads_to[op]
            return path
        for producer in (value.producer or value.block.parent for value in inputs_of(ops[op])):
            if producer and producer.id not in leads_to and not isinstance(producer, FunctionLike):
                leads_to[producer.id] = op
                waiting.append(producer.id)
    return []

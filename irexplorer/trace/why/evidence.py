"""Finds, in a trace's journal, the decisions that bear on an op of any step."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from functools import cached_property
from typing import Final, NamedTuple

from irexplorer.dialects import flow, linalg, scf, tensor
from irexplorer.ir import Constant
from irexplorer.ir.origin import layer_name
from irexplorer.rewrite.journal import Decision, Question, Refusal
from irexplorer.trace.lineage import Lineage
from irexplorer.trace.steps import Step, Trace
from irexplorer.trace.why.answers import Grounds, Mention

_MOST_REASONS: Final = 8
_MOST_ORIGINS: Final = 3
_KERNEL_PARTS: Final = ("executable", "dispatch")
_WORK: Final = (linalg.Structured, tensor.InsertSlice, scf.For, scf.While)


class Said(NamedTuple):
    step: Step
    decision: Decision


class Evidence:
    """The decisions of one trace, and the means to tell which are about an op."""

    def __init__(self, trace: Trace, lineage: Lineage | None = None) -> None:
        self.trace, self.lineage = trace, lineage or Lineage(trace)

    @cached_property
    def grouping(self) -> Step | None:
        """The step that drew the lines between kernels. It is the last at which a kernel's ops are whole."""
        regions = (op for op, kind in self.lineage.kinds.items() if kind is flow.DispatchRegion)
        born = max((self.trace.lives.born[op] for op in regions), default=-1)
        return next((step for step in self.trace if born >= 0 and step.position > born), None)

    def stand_ins(self, op: int) -> list[set[int]]:
        """For each step, the ops that stand for `op`. Arithmetic counts as the loop nest that it is in."""
        positions = [step.position for step in self.trace]
        history = self.lineage.history(op, positions)
        # After grouping, a kernel's code and its launch part ways, but the questions are about both.
        if self.grouping and self.trace.lives.born[op] >= self.grouping.position and self._is_of_kernel(op):
            for nest in self.work_among(map(self._whole, history[self.grouping.index])):
                more = self.lineage.history(nest, positions)
                history = [own | other for own, other in zip(history, more, strict=True)]
        return [set(map(self._whole, ops)) for ops in history]

    def about(self, stand_ins: Sequence[set[int]], question: Question) -> list[Said]:
        """What each pass said on a question. Of a pass that judged loop nests, only what it said of those."""
        found = []
        for said in self.said(question):
            step, root = said.step, said.decision.root
            if root in self._around(stand_ins, step, root):
                found.append(said)
        kept = {
            step: self.work_among(each.decision.root for each in found if each.step is step)
            for step in {each.step for each in found}
        }
        return [each for each in found if each.decision.root in kept[each.step]]

    def said(self, question: Question) -> list[Said]:
        return [
            Said(step, decision)
            for step in self.trace
            if step.record
            for decision in step.record.decisions.values()
            if decision.question == question
        ]

    def work_among(self, ops: Iterable[int]) -> set[int]:
        """Those that do work, if any do, without the fills and reshapes that lowering puts around them."""
        kinds = {op: self.lineage.kinds[op] for op in ops}
        work = {op for op, kind in kinds.items() if issubclass(kind, _WORK) and kind is not linalg.Fill}
        return work or set(kinds)

    def is_workless(self, op: int) -> bool:
        kind = self.lineage.kinds[op]
        return Constant in kind.traits or kind in (linalg.Fill, tensor.Empty)

    def grounds(self, found: Iterable[Said]) -> list[Grounds]:
        """The first few that differ. Unrolled and peeled copies of an op all get the same words."""
        distinct: dict[object, Said] = {}
        for each in found:
            distinct.setdefault((each.step.name, each.decision.rule, each.decision.reason), each)
        return [self.grounds_of(*each) for each in list(distinct.values())[:_MOST_REASONS]]

    def grounds_of(self, step: Step, said: Decision | Refusal) -> Grounds:
        is_granted = isinstance(said, Decision) and said.is_granted
        ops = self.mention(said.root, step), self.mention(said.obstacle, step)
        return Grounds(said.reason, is_granted, step.index, step.name, said.rule.__name__.lstrip("_"), *ops)

    def mention(self, op: int | None, near: Step) -> Mention | None:
        """`None` for an op that was made and erased within the pass, and so is in no step."""
        steps = (near, self.trace[max(near.index - 1, 0)])
        home = next((step for step in steps if op and self.lineage.exists(op, step.position)), None)
        if op is None or home is None:
            return None
        origins = sorted(self.work_among(map(self._whole, self._sources(op, home))))
        origins = [each for each in origins if self.lineage.parent(each) not in origins]
        origins = [each for each in origins if Constant not in self.lineage.kinds[each].traits] or origins
        names = list(dict.fromkeys(self._input_names[each] for each in origins if each in self._input_names))
        more = " and others" if len(names) > _MOST_ORIGINS else ""
        return Mention(op, self.lineage.kinds[op].name, home.index, ", ".join(names[:_MOST_ORIGINS]) + more)

    def _sources(self, op: int, step: Step) -> set[int]:
        """The ops of the input that an op stands for in this step, with all that it has taken in by then."""
        ops = {op}
        for each in self.trace[step.index : 0 : -1]:
            span = self.trace[each.index - 1].position, each.position
            ops = (
                {origin for op in ops for origin in self.lineage.origins(op, *span)} if each.changed else ops
            )
        return ops

    @cached_property
    def _input_names(self) -> dict[int, str]:
        """What the user knows each op of the input by: any name that they gave its result, and its layer."""
        names = {}
        for op, kind, _, results, *_, location in self.trace.journal.input.ops:
            written = next((name for _, _, name in results if name and not name.isdecimal()), None)
            names[op] = f"%{written}" if written else kind.name
            if layer := layer_name(location):
                names[op] += f" in {layer}"
        return names

    def _around(self, stand_ins: Sequence[set[int]], step: Step, op: int) -> Collection[int]:
        """The stand-ins after a step, if `op` outlives it, or else those before."""
        return stand_ins[step.index if self.lineage.exists(op, step.position) else step.index - 1]

    def _whole(self, op: int) -> int:
        outer: int | None = op
        while outer is not None and not issubclass(self.lineage.kinds[outer], linalg.Structured):
            outer = self.lineage.parent(outer)
        return op if outer is None else outer

    def _is_of_kernel(self, op: int | None) -> bool:
        while op is not None and not any(word in self.lineage.kinds[op].name for word in _KERNEL_PARTS):
            op = self.lineage.parent(op)
        return op is not None


def declined_in(step: Step) -> list[Refusal | Decision]:
    """What a pass's rules said of the ops that they left alone."""
    if step.record is None:
        return []
    erased = step.trace.lives.erased
    refused: list[Refusal | Decision] = [
        each for each in step.record.decisions.values() if not each.is_granted
    ]
    refused += step.record.refusals.values()
    left = (each for each in refused if erased.get(each.root, step.position) >= step.position)
    return list({(each.rule, each.root, each.reason): each for each in left}.values())

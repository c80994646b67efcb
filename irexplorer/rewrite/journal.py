"""The record of a compilation: the input, then every edit, grouped by rewrite and by pass.

`Journal.module_at` rebuilds the IR as of any edit, with the ids that the ops had at the time, from the
checkpoint before it. A checkpoint is taken whenever the edits since the last outnumber the ops. So the
checkpoints take no more room than the edits, and any moment costs about two copies of the IR, near or far.
"""

from __future__ import annotations

import copy
from bisect import bisect_right
from collections.abc import Callable, Hashable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Final, Literal, NamedTuple, cast

from irexplorer.collector import collector_paused
from irexplorer.ir import Block, Module, Op, Value
from irexplorer.ir.frozen import Frozen, Objects, definitions, dismantle, freeze, ids, thaw
from irexplorer.ir.observer import Observer, observed_by, observers
from irexplorer.rewrite import edits
from irexplorer.rewrite.edits import Edit

if TYPE_CHECKING:
    from irexplorer.rewrite.passes import Pass
    from irexplorer.rewrite.pipeline import Step

_FEWEST_EDITS_BETWEEN_CHECKPOINTS: Final = 1000
_EDITS_PER_THAWED_OP: Final = 2
_UNRECORDED: Final = nullcontext()


@dataclass(frozen=True, slots=True)
class Rewrite:
    """One firing of a rule on the op `root`: the edits from `start` up to `end`."""

    rule: Callable[..., Any]
    """The function that did it. Its docstring explains it."""
    root: int
    start: int
    end: int


@dataclass(frozen=True, slots=True)
class Refusal:
    """A rule looked at an op and said no."""

    rule: Callable[..., Any]
    root: int
    reason: str
    obstacle: int | None = None


Question = Literal["fused", "hoisted", "vectorised", "in place", "device", "transfer"]


class Decision(NamedTuple):
    """What some code said, for or against, on a question that users ask about the op `root`."""

    rule: Callable[..., Any]
    root: int
    reason: str
    obstacle: int | None
    question: Question
    partner: int | None
    """The other op, for a question about two."""
    is_granted: bool


@dataclass
class PassRecord:
    """One run of one pass: the edits from `start` up to `end`."""

    step: Step
    start: int
    end: int
    changed: bool = False
    seconds: float = 0.0
    rewrites: list[Rewrite] = field(default_factory=list)
    refusals: dict[tuple[Callable[..., Any], int], Refusal] = field(default_factory=dict)
    """The last word of each rule on each op."""
    error: Exception | None = None
    """What the pass raised, if it did not finish."""
    handles: dict[str, list[int]] | None = None
    """For a transform of a script: the ids of the ops that each of its handles stands for."""
    decisions: dict[Hashable, Decision] = field(default_factory=dict)
    """The last word of each rule on each question."""

    def add_decision(self, decision: Decision) -> None:
        self.decisions[decision.question, decision.rule, decision.root, decision.partner] = decision


class Replica(NamedTuple):
    """A copy of the IR after `position` edits, on which more can be replayed."""

    module: Module
    objects: Objects
    position: int


class _Checkpoint(NamedTuple):
    position: int
    module: Frozen
    ends_pass: bool

    @property
    def break_even(self) -> int:
        """The position from which replaying up to here takes as long as thawing."""
        return self.position - _EDITS_PER_THAWED_OP * len(self.module.ops)

    def thawed(self) -> Replica:
        module, objects = thaw(self.module)
        return Replica(cast(Module, module), objects, self.position)


class Journal(Observer):
    """Give one to `run_pipeline`. It outlives a pass that fails."""

    def __init__(self, module: Module) -> None:
        self.edits: list[Edit] = []
        self.passes: list[PassRecord] = []
        self.input = freeze(module)
        self.recording: Module | None = None
        """The IR that a pass is working on."""
        self._checkpoints = [_Checkpoint(0, self.input, ends_pass=True)]

    def until(self, passes: int) -> Journal:
        """A journal of the first few passes alone, on which others can be recorded."""
        end = self.passes[passes - 1].end if passes else 0
        shorter = copy.copy(self)
        shorter.passes, shorter.edits = self.passes[:passes], self.edits[:end]
        shorter._checkpoints = [each for each in self._checkpoints if each.position <= end]
        return shorter

    def module_at(self, position: int) -> Module:
        """A fresh copy of the IR as it stood after the first `position` edits."""
        return self.replica_at(position).module

    def replica_at(self, position: int, spare: Replica | None = None) -> Replica:
        """The same, made from a `spare` copy if that is quicker. The spare is used up in any case."""
        count = bisect_right(self._checkpoints, position, key=lambda each: each.position)
        with observed_by(None), collector_paused():
            # A checkpoint lacks the ops that a pass held detached. If they are needed, start earlier.
            if spare is not None:
                if self._checkpoints[count - 1].break_even <= spare.position <= position:
                    with suppress(KeyError):
                        return self._advance(spare, position)
                dismantle(spare.objects)
            for checkpoint in self._checkpoints[count - 1 : 0 : -1]:
                with suppress(KeyError):
                    return self._advance(checkpoint.thawed(), position)
            return self._advance(self._checkpoints[0].thawed(), position)

    def _advance(self, replica: Replica, position: int) -> Replica:
        objects = replica.objects
        for edit in self.edits[replica.position : position]:
            edit.replay(objects)
        return replica._replace(position=position)

    def offer_checkpoint(self, module: Op, position: int, *, ends_pass: bool = False) -> None:
        """Keep the IR as it stands after `position` edits, if that saves enough replaying."""
        last = self._checkpoints[-1]
        is_due = position - last.position > max(len(last.module.ops), _FEWEST_EDITS_BETWEEN_CHECKPOINTS)
        # Later passes should not depend on a checkpoint that may lack something.
        if is_due or (ends_pass and not last.ends_pass):
            self._checkpoints.append(_Checkpoint(position, freeze(module, last.module), ends_pass))

    def op_created(self, op: Op) -> None:
        regions = tuple([ids(region.blocks) for region in op.regions])
        parts = ids(op.operands), definitions(op.results), op.attributes, regions, ids(op.successors)
        self.edits.append(edits.CreateOp(op.id, type(op), *parts, op.segments))

    def op_placed(self, op: Op) -> None:
        self.edits.append(edits.PlaceOp(op.id, op.block.id, op.next.id if op.next else None, op.location))

    def op_erasing(self, op: Op) -> None:
        self.edits.append(edits.Erase(op.id))

    def operands_set(self, op: Op, previous: tuple[Value, ...]) -> None:
        self.edits.append(edits.SetOperands(op.id, ids(op.operands), op.segments))

    def attribute_set(self, op: Op, name: str) -> None:
        self.edits.append(edits.SetAttribute(op.id, name, op.attributes.get(name)))

    def successors_set(self, op: Op) -> None:
        self.edits.append(edits.SetSuccessors(op.id, ids(op.successors)))

    def type_set(self, value: Value) -> None:
        self.edits.append(edits.SetType(value.id, value.type))

    def block_created(self, block: Block) -> None:
        self.edits.append(edits.CreateBlock(block.id, definitions(block.arguments)))

    def block_placed(self, block: Block) -> None:
        region = block.region
        assert region is not None
        place = region.parent.id, region.parent.regions.index(region), region.blocks.index(block)
        self.edits.append(edits.PlaceBlock(block.id, *place))

    def block_erasing(self, block: Block) -> None:
        self.edits.append(edits.Erase(block.id))

    def argument_added(self, argument: Value) -> None:
        self.edits.append(edits.AddArgument(argument.id, argument.owner.id, argument.index, argument.type))

    def argument_erasing(self, argument: Value) -> None:
        self.edits.append(edits.EraseArgument(argument.id))

    def value_replaced(self, old: Value, new: Value) -> None:
        self.edits.append(edits.Replaced(old.id, new.id))

    def op_derived(self, op: Op, origin: Op) -> None:
        self.edits.append(edits.Derived(op.id, origin.id))

    def note_rewrite(self, rule: Callable[..., Any], root: Op, start: int) -> None:
        """Group the edits since `start`. A rewrite that holds others takes them in."""
        if len(self.edits) > start:
            rewrites = self.passes[-1].rewrites
            while rewrites and rewrites[-1].start >= start:
                rewrites.pop()
            rewrites.append(Rewrite(rule, root.id, start, len(self.edits)))
            if self.recording is not None:
                self.offer_checkpoint(self.recording, len(self.edits))

    def split_off(self, part: Pass, seconds: float, handles: dict[str, list[int]]) -> None:
        """Make what the running pass has done so far a step of its own, as each transform of a script is."""
        whole, end = self.passes[-1], len(self.edits)
        changed = any(not isinstance(e, edits.Derived | edits.Replaced) for e in self.edits[whole.start :])
        step = replace(whole.step, pass_=part, why="", position="")
        record = PassRecord(step, whole.start, end, changed, seconds, whole.rewrites, whole.refusals)
        record.handles, record.decisions = handles, whole.decisions
        self.passes.insert(-1, record)
        whole.start, whole.rewrites, whole.refusals, whole.decisions = end, [], {}, {}

    def note_refusal(self, refusal: Refusal) -> None:
        self.passes[-1].refusals[refusal.rule, refusal.root] = refusal

    def note_decision(self, decision: Decision) -> None:
        self.passes[-1].add_decision(decision)


def active_journal() -> Journal | None:
    """The journal that is recording, if this compilation is traced."""
    for observer in observers.get():
        if isinstance(observer, Journal):
            return observer
    return None


def rewriting(rule: Callable[..., Any], root: Op) -> AbstractContextManager[None]:
    """Show the edits made inside as one rewrite of `root`, explained by the docstring of `rule`.

    The driver does this for rules; a pass that edits by itself does it around each unit of work.
    """
    journal = active_journal()
    return _noted_in(journal, rule, root) if journal else _UNRECORDED


@contextmanager
def _noted_in(journal: Journal, rule: Callable[..., Any], root: Op) -> Iterator[None]:
    start = len(journal.edits)
    yield
    journal.note_rewrite(rule, root, start)

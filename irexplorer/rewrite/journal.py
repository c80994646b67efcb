"""The record of a compilation: the input, then every edit, grouped by rewrite and by pass.

No intermediate IR is stored. `Journal.module_at` rebuilds any of it from the nearest of a few
checkpoints, with the ids that the ops had at the time.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from irexplorer.ir import Block, Module, Op, Substitution, Value, clone
from irexplorer.ir.observer import Observer, observed_by, observers
from irexplorer.rewrite import edits
from irexplorer.rewrite.edits import Edit, Objects

if TYPE_CHECKING:
    from irexplorer.rewrite.pipeline import Step

_CHECKPOINTS = 4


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


class Journal(Observer):
    """Give one to `run_pipeline`. It outlives a pass that fails."""

    def __init__(self, module: Module) -> None:
        self.edits: list[Edit] = []
        self.passes: list[PassRecord] = []
        self._input = _copy(module)[0]
        self._checkpoints: dict[int, Module] = {}

    def module_at(self, position: int) -> Module:
        """A fresh copy of the IR as it stood after the first `position` edits."""
        # Inside a pass there may be detached ops, which a checkpoint would lose.
        boundary = max((r.end for r in self.passes if r.end <= position and not r.error), default=0)
        start = max((at for at in self._checkpoints if at <= boundary), default=0)
        with observed_by(None):
            module, objects = _copy(self._checkpoints.get(start, self._input))
            for edit in self.edits[start:boundary]:
                edit.replay(objects)
            if boundary > start:
                self._keep(boundary, module)
            for edit in self.edits[boundary:position]:
                edit.replay(objects)
        return module

    def _keep(self, position: int, module: Module) -> None:
        if len(self._checkpoints) == _CHECKPOINTS:
            del self._checkpoints[next(iter(self._checkpoints))]
        self._checkpoints[position] = _copy(module)[0]

    def op_created(self, op: Op) -> None:
        regions = tuple([_ids(region.blocks) for region in op.regions])
        parts = _ids(op.operands), _definitions(op.results), op.attributes, regions, _ids(op.successors)
        self.edits.append(edits.CreateOp(op.id, type(op), *parts, op.segments))

    def op_placed(self, op: Op) -> None:
        self.edits.append(edits.PlaceOp(op.id, op.block.id, op.next.id if op.next else None, op.location))

    def op_erasing(self, op: Op) -> None:
        self.edits.append(edits.Erase(op.id))

    def operands_set(self, op: Op, previous: tuple[Value, ...]) -> None:
        self.edits.append(edits.SetOperands(op.id, _ids(op.operands), op.segments))

    def attribute_set(self, op: Op, name: str) -> None:
        self.edits.append(edits.SetAttribute(op.id, name, op.attributes.get(name)))

    def successors_set(self, op: Op) -> None:
        self.edits.append(edits.SetSuccessors(op.id, _ids(op.successors)))

    def type_set(self, value: Value) -> None:
        self.edits.append(edits.SetType(value.id, value.type))

    def block_created(self, block: Block) -> None:
        self.edits.append(edits.CreateBlock(block.id, _definitions(block.arguments)))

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

    def note_refusal(self, rule: Callable[..., Any], root: Op, reason: str) -> None:
        self.passes[-1].refusals[rule, root.id] = Refusal(rule, root.id, reason)


def active_journal() -> Journal | None:
    """The journal that is recording, if this compilation is traced."""
    return next((observer for observer in observers.get() if isinstance(observer, Journal)), None)


@contextmanager
def rewriting(rule: Callable[..., Any], root: Op) -> Iterator[None]:
    """Show the edits made inside as one rewrite of `root`, explained by the docstring of `rule`.

    The driver does this for rules; a pass that edits by itself does it around each unit of work.
    """
    journal = active_journal()
    start = len(journal.edits) if journal else 0
    yield
    if journal:
        journal.note_rewrite(rule, root, start)


def _ids(things: Iterable[Value | Block]) -> edits.Ids:
    return tuple([thing.id for thing in things])


def _definitions(values: Iterable[Value]) -> edits.Definitions:
    return tuple([(value.id, value.type, value.name) for value in values])


def _copy(module: Module) -> tuple[Module, Objects]:
    """A copy with the same ids and names."""
    copies: Substitution = {}
    with observed_by(None):
        copy = clone(module, copies)
    copies.update(zip(module.walk(), copy.walk(), strict=True))
    for original, twin in copies.items():
        twin.id = original.id
        if isinstance(original, Value):
            twin.name = original.name
    return copy, {twin.id: twin for twin in copies.values()}

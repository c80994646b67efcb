"""How the IR of two steps differs, as the `Diff` that views already know how to draw.

A diff takes ops with one id for the same op. So one side is copied, and the copy is given the ids of its
partners. Each trace knows its kernels and devices by its own ids, so there is a diff in the ids of each.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import Final, Protocol

from irexplorer.ir import Op
from irexplorer.ir.parameter import parameters_in
from irexplorer.rewrite import POSITION
from irexplorer.rewrite.edits import Derived, Edit, Replaced
from irexplorer.trace.diff import Diff
from irexplorer.trace.dumps.diff import diff_of_texts
from irexplorer.trace.dumps.steps import DumpStep
from irexplorer.trace.editing.matching import Matching
from irexplorer.trace.snapshot import Snapshot, listing_of
from irexplorer.trace.steps import Step, Trace

_UNPAIRED: Final = 1 << 40
"""Added to an id that has no partner, since a branch and its original may both use it."""


class Contrast(Protocol):
    """What would have to change for one step's IR to become another's."""

    traces: tuple[Trace | None, Trace | None]
    """Each side's trace, if it knows the ids of that side's diff."""

    @property
    def in_first_ids(self) -> Diff: ...
    @property
    def in_second_ids(self) -> Diff: ...

    def second_id(self, id_: int) -> int:
        """What an op, block or value of `in_first_ids` is called in `in_second_ids`."""

    def first_id(self, id_: int) -> int:
        """The other way round."""


def contrast_of(first: Step, second: Step) -> Contrast:
    has_dump = isinstance(first, DumpStep) or isinstance(second, DumpStep)
    return _OfTexts(first, second) if has_dump else _OfModules(first, second)


def text_of(step: Step) -> str:
    """As another compiler might have printed it: without our note of where to resume."""
    return step.text if isinstance(step, DumpStep) else listing_of(_copy(step)).text


class _OfTexts:
    def __init__(self, first: Step, second: Step) -> None:
        self.traces: tuple[Trace | None, Trace | None] = None, None
        self.in_first_ids = self.in_second_ids = diff_of_texts(text_of(first), text_of(second))

    def second_id(self, id_: int) -> int:
        return id_

    def first_id(self, id_: int) -> int:
        return id_


class _OfModules:
    def __init__(self, first: Step, second: Step) -> None:
        self.traces: tuple[Trace | None, Trace | None] = first.trace, second.trace
        self._steps = first, second
        self._roots = _copy(first), _copy(second)
        self._matching = Matching(*self._roots)
        self._onward = self._matching.ids()
        self._back = {new: old for old, new in self._onward.items()}

    def second_id(self, id_: int) -> int:
        return self._onward.get(id_, id_ + _UNPAIRED)

    def first_id(self, id_: int) -> int:
        return id_ - _UNPAIRED if id_ >= _UNPAIRED else self._back.get(id_, id_ + _UNPAIRED)

    @cached_property
    def in_first_ids(self) -> Diff:
        second = _renumbered(_copy(self._steps[1]), self.first_id)
        _share_equal_weights(second, self._roots[0])
        return _Inferred(Snapshot(self._roots[0]), Snapshot(second), self._notes(int, self.first_id))

    @cached_property
    def in_second_ids(self) -> Diff:
        first = _renumbered(_copy(self._steps[0]), self.second_id)
        _share_equal_weights(first, self._roots[1])
        return _Inferred(Snapshot(first), Snapshot(self._roots[1]), self._notes(self.second_id, int))

    def _notes(self, old_id: Callable[[int], int], new_id: Callable[[int], int]) -> list[Edit]:
        notes: list[Edit] = []
        for new, old in self._matching.replaced.items():
            notes.append(Derived(new_id(new.id), old_id(old.id)))
            results = zip(old.results, new.results, strict=True)
            notes += [Replaced(old_id(a.id), new_id(b.id)) for a, b in results]
        return notes


class _Inferred(Diff):
    def _may_differ(self, op: Op) -> bool:
        """No journal says which ops were touched."""
        return True


def _copy(step: Step) -> Op:
    module = step.module
    module.set_attribute(POSITION, None)
    return module


def _share_equal_weights(root: Op, model: Op) -> None:
    """A weight's scope is a digest of all the model's, so a change to one would show as a change to each."""
    theirs = {
        (each.key, each.type): each for _, _, each in parameters_in(model) if not each.weight.is_missing
    }
    for op, name, ours in parameters_in(root):
        twin = theirs.get((ours.key, ours.type))
        if twin is None or twin == ours or ours.weight.is_missing:
            continue
        if twin.weight.fingerprint == ours.weight.fingerprint:
            op.set_attribute(name, twin)


def _renumbered(root: Op, new_id: Callable[[int], int]) -> Op:
    for op in root.walk():
        op.id = new_id(op.id)
        blocks = [block for region in op.regions for block in region.blocks]
        for block in blocks:
            block.id = new_id(block.id)
        for value in (*op.results, *(argument for block in blocks for argument in block.arguments)):
            value.id = new_id(value.id)
    return root

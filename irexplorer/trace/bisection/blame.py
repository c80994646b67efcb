"""Inside the pass that is wrong: which rewrite, and which value first."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, Final, NamedTuple

import numpy as np

from irexplorer.errors import Error
from irexplorer.ir import Diagnostic, IndexType, Module, Op, Value
from irexplorer.rewrite import Journal, PassRecord, edits
from irexplorer.rewrite.progress import Progress, report
from irexplorer.trace.bisection.dispatches import Dispatch
from irexplorer.trace.bisection.experiments import Boundary, Experiment, Symptom, Undecided, halve, invalidity
from irexplorer.trace.bisection.search import Culprit
from irexplorer.trace.bisection.tolerance import Difference, coarse_step, compare, is_inexact, magnitude
from irexplorer.trace.recording import Array, listening

_MOST_UNDECIDED: Final = 12
"""In a conversion, no state between the first rewrite and the last can run."""
_BYTES_PER_VALUE: Final = 1 << 16
"""A value in a loop is kept each time that it is computed, until it has taken so much room."""


class Blame(NamedTuple):
    rewrite: int | None = None
    op: Op | None = None
    value: Difference | None = None
    """How the result of `op` differs from what it was before."""


def blame(culprit: Culprit) -> Blame:
    good, bad, symptom, experiment = culprit
    kernel = experiment.export if isinstance(experiment, Dispatch) else None
    journal, record = bad.trace.journal, bad.record
    if symptom.kind == "device" or record is None:
        return Blame(op=kernel)
    start, end, rewrite = good.position, record.end, None
    if symptom.kind != "raises":
        rewrite = _rewrite_by_halves(journal, record, symptom, experiment)
    if rewrite is not None:
        start, end = record.rewrites[rewrite].start, record.rewrites[rewrite].end
    before = journal.module_at(start)
    op, value = None, None
    if isinstance(symptom.error, Diagnostic):
        op = _op_with_id(symptom.error.op, before)
        if op is None and symptom.kind != "raises":
            op = _op_with_id(symptom.error.op, journal.module_at(end))
    elif experiment and symptom.difference:
        report(Progress(bad.name, bad.phase, bad.index, len(bad.trace), "Bisecting: comparing every value"))
        op, value = _first_wrong_value(experiment, before, journal.module_at(end), journal.edits[start:end])
    if rewrite is None and op is not None and symptom.kind != "raises":
        rewrite = _last_to_touch(journal, record, op.id)
    if op is None and rewrite is not None:
        op = _op_with_id(record.rewrites[rewrite].root, before)
    return Blame(rewrite, op or kernel, value)


def _op_with_id(id_: int | None, module: Module) -> Op | None:
    return next((op for op in module.walk() if op.id == id_), None)


# The rewrite.


def _rewrite_by_halves(
    journal: Journal, record: PassRecord, symptom: Symptom, experiment: Experiment | None
) -> int | None:
    """The rewrite that takes the program from right to wrong, in the way that the whole pass does."""
    undecided = 0

    def check(position: int) -> Symptom | None:
        nonlocal undecided
        if undecided < _MOST_UNDECIDED:
            words = f"Bisecting: the rewrites of {record.step.name}"
            report(Progress("", "", position - record.start, record.end - record.start, words))
            # Half-done work may be invalid, or fail in ways of its own.
            with suppress(KeyError, Undecided):
                module = journal.module_at(position)
                found = invalidity(module) or (experiment.judge(module) if experiment else None)
                if found is None or _are_alike(found, symptom):
                    return found
        undecided += 1
        raise Undecided("the IR between two rewrites need not run")

    positions = sorted({end for each in record.rewrites for end in (each.start, each.end)} - {record.start})
    good, bad, _ = halve(Boundary(record.start, record.end, symptom), positions, check)
    spans = [(each.start, each.end) for each in record.rewrites]
    return spans.index((good, bad)) if (good, bad) in spans else None


def _are_alike(first: Symptom, second: Symptom) -> bool:
    messages = {each.error.message if each.error else None for each in (first, second)}
    return first.kind == second.kind and len(messages) == 1


def _last_to_touch(journal: Journal, record: PassRecord, op: int) -> int | None:
    for number, each in reversed(list(enumerate(record.rewrites))):
        touched = (getattr(edit, "op", None) for edit in journal.edits[each.start : each.end])
        if each.root == op or op in touched:
            return number
    return None


# The value.


class _Found(Error):
    """Ends a run at the first wrong value."""

    def __init__(self, op: Op | None, difference: Difference) -> None:
        super().__init__(str(difference))
        self.op, self.difference = op, difference


def _first_wrong_value(
    experiment: Experiment, before: Module, after: Module, changes: Sequence[edits.Edit]
) -> tuple[Op | None, Difference | None]:
    """Run both, and hold each value against itself as it was, and against those whose place it took."""
    history: dict[int, list[Array]] = defaultdict(list)
    producers = {result.id: op for op in before.walk() for result in op.results}
    ancestors = _replaced_by(changes, {result.id for op in after.walk() for result in op.results})
    times: Counter[int] = Counter()

    def keep(value: Value, array: Array, has_lanes: bool) -> None:
        kept = history[value.id]
        if len(kept) == times[value.id] and len(kept) * array.nbytes < _BYTES_PER_VALUE:
            kept.append(array)
        times[value.id] += 1

    def hold_against(value: Value, array: Array, has_lanes: bool) -> None:
        time = times[value.id]
        times[value.id] += 1
        # A new layout changes offsets and sizes, and rightly so.
        for old in () if isinstance(value.type, IndexType) else (value.id, *ancestors.get(value.id, ())):
            kept, is_new = history.get(old, ()), value.id not in history
            op = value.producer if is_new else producers.get(old)
            if op and time < len(kept) and (kept[time].shape, kept[time].dtype) == (array.shape, array.dtype):
                subject = f"the result of {producers.get(old, op).name}"
                if difference := compare(subject, kept[time], array, _allowance, nan_is_open=True):
                    raise _Found(op, difference)

    try:
        experiment.run(before, listening(keep))
        times.clear()
        experiment.run(after, listening(hold_against))
    except _Found as found:
        return found.op, found.difference
    except Error:
        pass
    return None, None


def _replaced_by(changes: Sequence[edits.Edit], surviving: set[int]) -> dict[int, list[int]]:
    """For each value, those that are gone and whose uses it has taken over, at first or second hand."""
    ancestors: dict[int, list[int]] = defaultdict(list)
    for edit in changes:
        if isinstance(edit, edits.Replaced) and edit.old not in surviving:
            ancestors[edit.new] += [edit.old, *ancestors.pop(edit.old, ())]
    return ancestors


def _allowance(expected: Array) -> Any:
    """Results are known to be wrong by now, so a rule of thumb will do to say where that begins."""
    if not is_inexact(expected):
        return 0
    sizes = magnitude(expected)
    return coarse_step(expected, sizes + np.mean(sizes))

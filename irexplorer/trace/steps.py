"""A trace and its steps. A trace stores the journal alone; a step rebuilds its IR when it is asked."""

from __future__ import annotations

import gc
import inspect
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from math import inf
from typing import TYPE_CHECKING, Any, Final, NamedTuple, Self, overload

from irexplorer import interpreter, rewrite
from irexplorer.errors import Error, did_you_mean
from irexplorer.ir import Module
from irexplorer.trace.diff import Diff
from irexplorer.trace.lives import Lives
from irexplorer.trace.recent import RecentDiffs
from irexplorer.trace.sightings import Sighting, sighting, whole_words
from irexplorer.trace.snapshot import listing_of

if TYPE_CHECKING:
    from irexplorer.trace.values import FirstNaN, Values

_INPUT_DESCRIPTION: Final = "The program as it was given, before any pass has run."


class NoSuchStep(Error, IndexError):
    """A trace was asked for a step that it does not have."""


class Firing(NamedTuple):
    """One rewrite: the rule's name and docstring, and the id of the op that it matched."""

    rule: str
    explanation: str
    op: int


class Trace(Sequence["Step"]):
    """Every step of one compilation, by index or by pass name. Step 0 is the input."""

    def __init__(self, module: Module, steps: Sequence[rewrite.Step]) -> None:
        """Run `steps` on `module`, in place. If a pass fails, keep the steps before it, and its `error`."""
        journal, failure = rewrite.Journal(module), None
        with rewrite.collector_paused():
            try:
                rewrite.run_pipeline(module, steps, journal=journal)
            except Error as error:
                failure = error
            self._open(journal, failure)
            # The collector would otherwise scan the new journal twice over, in the midst of the first steps.
            gc.collect(generation=1)

    @classmethod
    def of_journal(cls, journal: rewrite.Journal, error: Error | None) -> Self:
        """The trace of a compilation that is over."""
        trace = cls.__new__(cls)
        trace._open(journal, error)
        return trace

    def _open(self, journal: rewrite.Journal, error: Error | None) -> None:
        self.journal = journal
        self.error = error
        """What stopped the compilation, or None."""
        finished = [record for record in journal.passes if record.error is None]
        self._steps = [Step(self, index, record) for index, record in enumerate([None, *finished])]
        # Made now, when it adds a fiftieth to the wait, so that the first selection is quick.
        self.lives = Lives(journal, self._steps[-1].position)
        self._diffs = RecentDiffs(journal)

    def __len__(self) -> int:
        return len(self._steps)

    def __iter__(self) -> Iterator[Step]:
        return iter(self._steps)

    @overload
    def __getitem__(self, key: int | str) -> Step: ...
    @overload
    def __getitem__(self, key: slice) -> list[Step]: ...
    def __getitem__(self, key: int | str | slice) -> Step | list[Step]:
        if isinstance(key, str):
            return self._named(key)
        try:
            return self._steps[key]
        except (IndexError, TypeError):
            remedy = f"give a number from 0 to {len(self) - 1}, or the name of a pass"
            raise NoSuchStep(f"this trace has no step {key!r}", remedy=remedy) from None

    def diff(self, first: int | str = 0, last: int | str = -1) -> Diff:
        """All that changed from one step to a later one."""
        diff = self._diff_of_steps(first, last)
        diff.before.keep()
        diff.after.keep()
        return diff

    def search(self, text: str) -> Sighting:
        """The first step with an op, an attribute or other whole words in it, and the first without again."""
        if not isinstance(text, str) or not text.strip():
            raise Error(f"cannot search for {text!r}", remedy='give some words of the IR, such as "scf.for"')
        return sighting(self._presence(text.strip()))

    def _presence(self, text: str) -> Iterator[tuple[Step, bool]]:
        steps = [step for step in self if step.changed or step.index == 0]
        lives, pattern = self.lives, re.compile(whole_words(text))
        spans = [
            (lives.born[op], lives.erased.get(op, inf))
            for op, kind in lives.kinds.items()
            if kind.name == text
        ]
        for step in steps:
            if spans:
                yield step, any(born < step.position <= erased for born, erased in spans)
            else:
                yield (
                    step,
                    bool(pattern.search(self._diff_of_steps(step.index, step.index).after.listing.text)),
                )

    def first_nan(
        self, /, *arguments: object, function: str | None = None, step: int | str = 0, **keywords: object
    ) -> FirstNaN | None:
        """The first op that makes a NaN when a step runs, or None. Arguments are as for `Step.values`."""
        from irexplorer.trace import inputs, values

        module, given = self[step].compilable_module, inputs.inputs_for(self, arguments, function, keywords)
        return values.find_first_nan(values.Watch(self, module, given), module, given)

    def _diff_of_steps(self, first: int | str, last: int | str) -> Diff:
        start, end = self._in_order(first, last)
        return self._diffs.between(self._last_change(start).position, self._last_change(end).position)

    def _in_order(self, first: int | str, last: int | str) -> tuple[Step, Step]:
        start, end = self[first], self[last]
        if start.index > end.index:
            raise Error(
                f"step {start.index} comes after step {end.index}", remedy="name the earlier one first"
            )
        return start, end

    def __repr__(self) -> str:
        failure = ", then an error" if self.error else ""
        changed = sum(step.changed for step in self)
        return f"<Trace: {len(self) - 1} passes, of which {changed} changed the IR{failure}>"

    def _edited(self, step: Step, change: object, within: str | None) -> Trace:
        """Only a trace that knows its pipeline can compile on."""
        raise Error(
            "this trace has no passes to run on an edit",
            remedy="change the step's text, and give that to ix.trace",
        )

    def _text_of(self, step: Step, name: str) -> str:
        raise Error("this trace gives only the whole text of a step", remedy="use step.text")

    def _named(self, name: str) -> Step:
        for step in self._steps:
            if step.name == name:
                return step
        remedy = did_you_mean(name, {step.name for step in self._steps})
        raise NoSuchStep(f"no pass named '{name}' ran in this trace", remedy=remedy)

    def _last_change(self, step: Step) -> Step:
        """Steps that changed nothing share the snapshot of the last that did."""
        return next((each for each in self._steps[step.index :: -1] if each.changed), self._steps[0])


@dataclass(frozen=True, eq=False, repr=False)
class Step:
    """The IR after one pass, and what that pass did."""

    trace: Trace
    index: int
    """Its place in the trace. Step 0 is the input."""
    record: rewrite.PassRecord | None
    """The journal's entry for the pass. The input has none."""

    @property
    def name(self) -> str:
        """The pass's name."""
        return self.record.step.name if self.record else "input"

    @property
    def phase(self) -> str:
        """As `--compile-to` spells it; empty for a pass that was run by itself."""
        return self.record.step.phase if self.record else "start"

    @property
    def changed(self) -> bool:
        """Whether the pass changed the IR."""
        return self.record is not None and self.record.changed

    @property
    def description(self) -> str:
        """What the pass does."""
        return self.record.step.pass_.description if self.record else _INPUT_DESCRIPTION

    @property
    def why(self) -> str:
        """Why the pass stands at this place in the pipeline."""
        return self.record.step.why if self.record else ""

    @property
    def seconds(self) -> float:
        """The time that the pass took."""
        return self.record.seconds if self.record else 0.0

    @property
    def position(self) -> int:
        """How many of the journal's edits lead to this step."""
        return self.record.end if self.record else 0

    @property
    def module(self) -> Module:
        """A fresh copy of the IR, which the caller may change."""
        return self.trace.journal.module_at(self.position)

    @property
    def compilable_module(self) -> Module:
        """The same; or, for a step of a dump, an error that names an op which we cannot read."""
        return self.module

    @property
    def text(self) -> str:
        """The IR in full. Compiling this text carries on from here."""
        return listing_of(self.module).text

    def text_of(self, name: str) -> str:
        """The IR of one function or executable, with large constants by name only."""
        return self.trace._text_of(self, name)

    @property
    def diff(self) -> Diff:
        """What the pass changed."""
        return self.trace.diff(max(self.index - 1, 0), self.index)

    @property
    def rewrites(self) -> list[Firing]:
        """The rules that fired during the pass, in order."""
        rewrites = self.record.rewrites if self.record else []
        explanations = {rule: inspect.getdoc(rule) or "" for rule in {each.rule for each in rewrites}}
        return [Firing(each.rule.__name__, explanations[each.rule], each.root) for each in rewrites]

    def run(self, /, *arguments: Any, function: str | None = None, **keywords: Any) -> Any:
        """Interpret the IR as it stands at this step."""
        return interpreter.run(self.compilable_module, *arguments, function=function, **keywords)

    def values(self, /, *arguments: object, function: str | None = None, **keywords: object) -> Values:
        """Interpret the IR, and summarise every value. Without arguments, the trace's examples serve."""
        from irexplorer.trace import inputs, values

        return values.Values(
            self.trace, self.compilable_module, inputs.inputs_for(self.trace, arguments, function, keywords)
        )

    def edit(self, change: str | Mapping[str, str], *, within: str | None = None) -> Any:
        """Change the IR of this step and compile on. The result is a new trace, with a step named "edit".

        change: the new text, or replacements such as {"arith.addf": "arith.subf"}.
        within: the name of the one function or executable that the change is to.
        """
        return self.trace._edited(self, change, within)

    def __repr__(self) -> str:
        phase = f" ({self.phase})" if self.record and self.phase else ""
        return f"<Step {self.index}: {self.name}{phase}>"

"""Which trace an explorer shows: the one it was given, a branch of it, or two that are compared.

`extension/src/protocol/editing.ts` and `comparing.ts` have the types of the questions.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Final, Literal
from weakref import WeakKeyDictionary

from irexplorer.api.exploring.branches import Fork, branch_of
from irexplorer.api.exploring.comparing import Comparison
from irexplorer.api.exploring.drafts import Draft
from irexplorer.api.exploring.tracing import ProgramTrace
from irexplorer.errors import Error
from irexplorer.ir import Diagnostic, Span
from irexplorer.notebook.edit_cells import cell_of
from irexplorer.trace import Trace
from irexplorer.views.answers.comparisons import ComparisonAnswers, stop_outline
from irexplorer.views.details import opening
from irexplorer.views.reports.comparison import parting_sentence

_LONGEST_DRAFT: Final = 400_000
"""In characters. A browser's text box is slow to type in beyond this."""

Show = Callable[[Trace, dict[str, Any]], None]
"""Moves an explorer to a trace, and sets some of its traits."""


@dataclass(frozen=True)
class Fault:
    """Why an edit was refused. `line` and `column` count from 1, if the fault lies in the draft."""

    message: str
    cause: str | None
    remedy: str | None
    line: int | None = None
    column: int | None = None


class Session:
    def __init__(self, subject: Trace | Comparison, show: Show) -> None:
        self._show = show
        self._edition = 0
        self._numbers: WeakKeyDictionary[Trace, int] = WeakKeyDictionary()
        self._branch: ProgramTrace | None = None
        """The one that the reader last left."""
        self._comparison: Comparison | None = None
        self._last_stop: int | None = None
        self.questions: dict[str, Callable[..., object]] = {
            "draft": self._offer,
            "resume": self._resume,
            "edit_cell": self._edit_cell,
            "go": self._go,
            "comparison": self._about_comparison,
            "time_both": lambda: self.comparison.time(),
            "open_side": self._open_side,
        }
        self.is_comparing = isinstance(subject, Comparison)
        self.trace = self._compare(subject) if isinstance(subject, Comparison) else subject

    @property
    def comparison(self) -> Comparison:
        if self._comparison is None:
            raise Error("nothing is being compared")
        return self._comparison

    def standing(self) -> dict[str, Any]:
        """What the page needs to know of all this. It asks everything afresh when `edition` changes."""
        fork = _fork_of(self.trace)
        traces = self._comparison._alignment.traces if self._comparison else ()
        sides = [at for at, trace in enumerate(traces) if trace is self.trace]
        return {
            "edition": self._edition,
            "trace": self._numbers.setdefault(self.trace, self._edition),
            "is_editable": isinstance(self.trace, ProgramTrace),
            "fork": fork and {"step": fork.draft.step.index, "name": fork.draft.step.name},
            "has_branch": _original_of(self._branch) is self.trace,
            "is_comparing": self.is_comparing,
            "compared_as": self.comparison._labels[sides[0]] if sides else None,
        }

    def opening(self) -> dict[str, Any]:
        """A branch opens on its edit, unless a pass failed."""
        if (fork := _fork_of(self.trace)) and not self.trace.error:
            return {"step": fork.draft.step.index + 1, "depth": "passes"}
        return dict(vars(opening(self.trace)))

    def _move(self, trace: Trace, is_comparing: bool = False, **traits: Any) -> None:
        self.trace, self.is_comparing = trace, is_comparing
        self._edition += 1
        unset = dict.fromkeys(("rewrite", "since", "within", "selection"))
        self._show(trace, unset | self.opening() | traits | {"_standing": self.standing()})

    # Editing.

    def _draft(self, step: int, within: int | None) -> Draft:
        part = self.trace[step].diff.after.ops.get(within) if within is not None else None
        return Draft(self.trace[step], part.attributes["sym_name"] if part else None)

    def _offer(self, step: int, within: int | None, selected: list[int]) -> dict[str, Any]:
        """The text, and the line to open it on: that of the selection, or of the step's first change."""
        draft, diff = self._draft(step, within), self.trace[step].diff
        if len(text := draft.text) > _LONGEST_DRAFT:
            way = "Pick one function or executable above" if within is None else "Use step.edit in Python"
            raise Error(f"these {text.count(chr(10)):,} lines are too much to edit here", remedy=way)
        return {
            "text": text,
            "line": draft.line_of(selected) or draft.line_of({*diff.added, *diff.changed}) or 1,
        }

    def _resume(self, step: int, within: int | None, text: str) -> Fault | None:
        assert isinstance(self.trace, ProgramTrace)
        draft = self._draft(step, within)
        try:
            branch = branch_of(self.trace, draft, text)
        except Error as error:
            return _fault(error, draft)
        self._move(branch, within=None if branch.error else within)
        return None

    def _edit_cell(self, step: int | None = None, within: int | None = None, text: str = "") -> str:
        """For a draft; or, with no step, for the edit that made the branch on show."""
        fork = _fork_of(self.trace) if step is None else Fork(self._draft(step, within), text)
        return cell_of(fork) if fork else ""

    def _go(self, to: Literal["original", "branch", "comparison", "comparison with original"]) -> None:
        fork = _fork_of(self.trace)
        if to == "branch" and self._branch:
            self._move(self._branch)
        elif to == "comparison":
            self._move(self.trace, is_comparing=True)
        elif fork and to == "comparison with original":
            self._move(self._compare(Comparison(fork.draft.step.trace, self.trace)), is_comparing=True)
        elif fork and isinstance(self.trace, ProgramTrace):
            self._branch, draft = self.trace, fork.draft
            self._move(
                draft.step.trace, step=draft.step.index, depth="passes", within=draft.part, selection=None
            )

    # Comparing.

    def _compare(self, comparison: Comparison) -> Trace:
        self._comparison, self._last_stop = comparison, None
        answers = ComparisonAnswers(comparison._alignment, comparison._labels)
        self.questions |= {name: getattr(answers, name) for name in dir(answers) if name[0] != "_"}
        return comparison._alignment.traces[1]

    def _about_comparison(self) -> dict[str, Any]:
        comparison = self.comparison
        alignment = comparison._alignment
        parting = alignment.stops.index(alignment.parting) if alignment.parting else None
        return {
            "labels": comparison._labels,
            "stops": list(map(stop_outline, alignment.stops)),
            "parting": parting,
            "opening": parting or 0 if self._last_stop is None else self._last_stop,
            "sentence": parting_sentence(alignment, comparison._labels),
            "figures": comparison._figures(),
            "remarks": comparison._remarks(),
            "can_time": all(isinstance(each, ProgramTrace) and not each.error for each in alignment.traces),
        }

    def _open_side(self, stop: int, side: int) -> None:
        step = self.comparison._alignment.stops[stop].steps[side]
        self._last_stop = stop
        self._move(step.trace, step=step.index, depth="passes", selection=None)


def _fork_of(trace: Trace | None) -> Fork | None:
    return trace._fork if isinstance(trace, ProgramTrace) else None


def _original_of(trace: Trace | None) -> Trace | None:
    fork = _fork_of(trace)
    return fork.draft.step.trace if fork else None


def _fault(error: Error, draft: Draft) -> Fault:
    at = error.location if isinstance(error, Diagnostic) else None
    if isinstance(at, Span) and at.source is draft.source:
        return Fault(error.message, error.cause, error.remedy, at.line, at.column)
    return Fault(error.message, error.cause, error.remedy)

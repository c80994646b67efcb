"""Edit a step and compile on from there.

A branch is a whole trace. Its journal begins as the original's does, holds the edit as one more pass, and
goes on with the passes that were still to come. So whatever works on a trace works on a branch.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Final, NamedTuple

from irexplorer import forks, rewrite
from irexplorer.api.exploring.drafts import Draft
from irexplorer.errors import Error
from irexplorer.ir import Module
from irexplorer.trace import Step
from irexplorer.trace.editing.patching import make_like
from irexplorer.trace.rule_text import StoredRule

if TYPE_CHECKING:
    from irexplorer.api.exploring.tracing import ProgramTrace

_WHY: Final = "you edited the step before; all later passes ran again on the result"


class Fork(NamedTuple):
    """Where a branch left its original, and the text that took the place of the draft's."""

    draft: Draft
    text: str


def edited_text(draft: Draft, change: object) -> str:
    if isinstance(change, str):
        return change
    if isinstance(change, Mapping) and all(isinstance(each, str) for each in [*change, *change.values()]):
        return draft.replaced(change)
    raise Error(
        f"an edit cannot be this {type(change).__name__}",
        remedy='give the new text, or replacements such as {"arith.addf": "arith.subf"}',
    )


def branch_of(trace: ProgramTrace, draft: Draft, text: str) -> ProgramTrace:
    """Raises if the text is not a valid program. If a later pass fails, the branch has its `error`."""
    step = draft.step
    with forks.postponed(), rewrite.collector_paused():
        edited = draft.read(text)
        steps = [_edit_step(edited, step.phase), *_later_steps(trace, step, edited)]
        journal, failure = trace.journal.until(step.index), None
        try:
            rewrite.run_pipeline(step.module, steps, journal=journal)
        except Error as error:
            failure = error
        branch = type(trace).of_journal(journal, failure)
    branch._options, branch.example_arguments = trace._options, trace.example_arguments
    branch._fork = Fork(draft, text)
    return branch


def _edit_step(edited: Module, phase: str) -> rewrite.Step:
    def edit(module: Module) -> None:
        """Your edit to the text of the step before."""
        make_like(module, edited)

    return rewrite.Step(rewrite.Pass("edit", edit), _WHY, phase=phase)


def _later_steps(trace: ProgramTrace, step: Step, edited: Module) -> list[rewrite.Step]:
    """The rest of the pipeline; or, in a trace of named passes, the rest of those."""
    ran = [record.step for record in trace.journal.passes]
    if not ran or any(each.position or each.phase not in ("", "start") for each in ran):
        return trace._options.steps(edited)
    later = [each for each in ran[step.index :] if each.why != _WHY]
    if any(isinstance(each.pass_.function, StoredRule) for each in later):
        raise Error(
            "the passes of this trace cannot run again",
            cause="it was made with passes=... and read from a file, which keeps only their names and words",
            remedy="trace the step again, with ix.trace(step, passes=...), and edit that",
        )
    return later

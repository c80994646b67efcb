"""What a bisection finds: a step, and what is wrong with it."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Final

from irexplorer.errors import Error
from irexplorer.ir import Location, Module, Span
from irexplorer.ir.diagnostic import innermost, written_at
from irexplorer.ir.origin import layer_name
from irexplorer.ir.strings import plural
from irexplorer.trace.bisection.experiments import Kind
from irexplorer.trace.bisection.reproducer import Reproducer
from irexplorer.trace.bisection.tolerance import Difference
from irexplorer.trace.diff import Diff
from irexplorer.trace.steps import Step

_VERDICTS: Final = {
    "differs": "changes the results",
    "fails": "makes the program fail",
    "invalid": "leaves IR that does not verify",
    "raises": "raises an error",
}
_LONGEST_EXCERPT: Final = 160

Folder = str | os.PathLike[str]


@dataclass(frozen=True, eq=False, repr=False)
class Finding(Step):
    """The first step that is wrong. It equals that step of the trace, and serves wherever a step does."""

    kind: Kind
    """One of "differs", "fails", "invalid", "raises" and "device"."""
    rewrite: int | None
    """The index, in `rewrites`, of the one at fault."""
    op: int | None
    """The id of the op whose result is the first to be wrong, or at which the error arose."""
    location: Location
    difference: Difference | None
    """How a result of the program, or a binding of the dispatch, is wrong."""
    value: Difference | None
    """How the first wrong value is wrong."""
    dispatch: str | None
    """The name of the kernel that was found wrong by itself."""
    error: Error | None
    """What the run, the verifier or the pass raised."""
    skipped: Sequence[tuple[Step, str]]
    """The steps that were tried and could not run, with the reason."""
    _step: Step
    _last_right: Step
    _inputs_origin: str
    _reducer: Callable[[Finding, Folder | None], Reproducer]

    @property
    def rule(self) -> str | None:
        """The name of the rule at fault."""
        return None if self.rewrite is None else self.rewrites[self.rewrite].rule

    @property
    def source(self) -> str | None:
        """Where the op was written, as `file:line:column`."""
        return written_at(self.location)

    @property
    def layer(self) -> str | None:
        """The layer of the model that the op was made in."""
        return layer_name(self.location)

    def reduce(self, folder: Folder | None = None) -> Reproducer:
        """Shrink the program while the same pass goes wrong. With a folder, write it and its inputs there."""
        return self._reducer(self, folder)

    # In words.

    def headline(self) -> str:
        if self.kind == "device":
            subject = f"the kernel @{self.dispatch}" if self.dispatch else "the compiled program"
            return f"On its device, {subject} disagrees with the interpreter."
        return f"Step {self.index}, {self.name}, {_VERDICTS[self.kind]}."

    def evidence(self) -> list[tuple[str, str]]:
        """What is known, under short labels."""
        rewrite = self.rewrite is not None and f"{self.rewrite + 1} of {len(self.rewrites)}, by {self.rule}"
        between = [step for step in self.trace[self._last_right.index + 1 : self.index] if step.changed]
        facts = {
            "rewrite": rewrite,
            "dispatch": self.kind != "device" and self.dispatch and f"@{self.dispatch}",
            "value": self.value,
            "layer": self.layer,
            "source": self.source and f"{self.source}\n{self._excerpt()}".rstrip(),
            "result": self.difference,
            "error": self.error and "\n".join(filter(None, [self.error.message, self.error.cause])),
            "inputs": self.kind not in ("invalid", "raises") and self._inputs_origin,
            "or else": between and f"one of the {plural(len(between), 'step')} before it, which cannot run",
            "skipped": summary_of(self.skipped),
        }
        return [(label, str(fact)) for label, fact in facts.items() if fact]

    def _excerpt(self) -> str:
        span = innermost(self.location)
        if not isinstance(span, Span):
            return ""
        text = span.source.text
        start = text.rfind("\n", 0, span.start) + 1
        line = text[start : start + 2 * _LONGEST_EXCERPT].partition("\n")[0].strip()
        return line if len(line) <= _LONGEST_EXCERPT else f"{line[:_LONGEST_EXCERPT]}…"

    def __repr__(self) -> str:
        rows = [f"  {label + ':':10}{fact}".replace("\n", "\n" + " " * 12) for label, fact in self.evidence()]
        return "\n".join([self.headline(), *rows])

    # As a step. That of a dump has its own ways to answer.

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Step) and (other.trace, other.index) == (self.trace, self.index)

    def __hash__(self) -> int:
        return hash(self._step)

    @property
    def name(self) -> str:
        return self._step.name

    @property
    def phase(self) -> str:
        return self._step.phase

    @property
    def changed(self) -> bool:
        return self._step.changed

    @property
    def description(self) -> str:
        return self._step.description

    @property
    def position(self) -> int:
        return self._step.position

    @property
    def module(self) -> Module:
        return self._step.module

    @property
    def compilable_module(self) -> Module:
        return self._step.compilable_module

    @property
    def text(self) -> str:
        return self._step.text

    @property
    def diff(self) -> Diff:
        if self.kind == "raises":
            raise Error(
                f"{self.name} did not finish, so it has no diff", remedy="see `text` for what it left"
            )
        return self._step.diff

    def run(self, /, *arguments: Any, function: str | None = None, **keywords: Any) -> Any:
        return self._step.run(*arguments, function=function, **keywords)


def summary_of(skipped: Sequence[tuple[Step, str]]) -> str:
    """A line for the first step that could not run, and how many more there were."""
    if not skipped:
        return ""
    step, reason = skipped[0]
    reason = (
        reason if reason.startswith(f"step {step.index} ") else f"step {step.index} ({step.name}): {reason}"
    )
    return reason + (
        f"; {plural(len(skipped) - 1, 'later step')} could not run either" if skipped[1:] else ""
    )

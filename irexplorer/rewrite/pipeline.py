"""Pipelines, and the pass manager that runs, records, stops and resumes them."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

from irexplorer.collector import collector_paused
from irexplorer.errors import Error, did_you_mean, own_faults_reported
from irexplorer.ir import Module, Op, verify
from irexplorer.ir.observer import observed_by
from irexplorer.rewrite.edits import Derived, Replaced
from irexplorer.rewrite.journal import Journal, PassRecord
from irexplorer.rewrite.passes import Pass
from irexplorer.rewrite.progress import Progress, report

POSITION = "irexplorer.after"
"""The module attribute that names the last step run, so that compiling the text carries on from there."""

TEXT_VERSION = 1
"""Users keep the text of steps. Raise this, and migrate, when an old text would no longer resume as it is."""

INSERTED = "+"
"""In the position of a step that a user put in, it joins the original step ahead of it to its own name."""

Scope = Callable[[Op], Iterable[Op]]
"""Picks, inside an op, the ops that a nested pipeline runs on."""


@dataclass(frozen=True)
class Step:
    """A pass at its place in a pipeline, with the reason why it stands there."""

    pass_: Pass
    why: str = ""
    options: Mapping[str, Any] = field(default_factory=dict)
    phase: str = ""
    scopes: tuple[Scope, ...] = ()
    position: str = ""
    """Its unique name in a resumable pipeline, such as `flow/cse#2`."""
    differences: tuple[str, ...] = ()
    """How a user has changed the pipeline ahead of it, in case it fails."""

    @property
    def name(self) -> str:
        return self.pass_.name

    def run(self, module: Module) -> None:
        roots: list[Op] = [module]
        for scope in self.scopes:
            roots = [inner for root in roots for inner in scope(root)]
        for root in roots:
            self.pass_(root, **self.options)


def nested(scope: Scope, steps: Iterable[Step]) -> list[Step]:
    """The steps, each run on every op that `scope` picks. A pass over many ops is still one step."""
    return [replace(step, scopes=(scope, *step.scopes)) for step in steps]


class Pipeline:
    """Steps in named phases. A module that went through part of it can be taken up again."""

    def __init__(self, phases: Mapping[str, Iterable[Step]]) -> None:
        self.phases = list(phases)
        self.steps: list[Step] = []
        self.turned_off: set[str] = set()
        """The positions of the steps that do not run."""
        runs: Counter[str] = Counter()
        for phase, steps in phases.items():
            for step in steps:
                position = f"{phase}/{step.name}"
                runs[position] += 1
                suffix = f"#{runs[position]}" if runs[position] > 1 else ""
                self.steps.append(replace(step, phase=phase, position=position + suffix))

    def remaining(self, module: Module, after: str | None = None, through: str | None = None) -> list[Step]:
        """The steps that `module` has not had (or those `after` a phase), to the end or `through` one."""
        start = self._end_of(after) if after else self._resume_point(module)
        end = self._end_of(through or "end")
        if end < start:
            raise Error(
                f"the end of the phase '{through}' comes before the point that this program has reached"
            )
        return [step for step in self.steps[start:end] if step.position not in self.turned_off]

    def _end_of(self, phase: str) -> int:
        names = ["start", *self.phases, "end"]
        if phase not in names:
            remedy = did_you_mean(phase, names) or f"the phases are {', '.join(names)}"
            raise Error(f"there is no phase named '{phase}'", remedy=remedy)
        done = names[: names.index(phase) + 1]
        return sum(step.phase in done for step in self.steps)

    def _resume_point(self, module: Module) -> int:
        positions = [None, *map(_stamp, self.steps)]
        stamp = module.attributes.get(POSITION)
        if isinstance(stamp, str) and INSERTED in stamp and stamp not in positions:
            # A user's pass that this pipeline lacks has run, and its position says after which step.
            stamp = stamp.partition(INSERTED)[0]
            stamp = None if stamp == f"v{TEXT_VERSION}:start" else stamp
        if stamp not in positions:
            raise module.error(
                f"the pipeline has no step '{module.attributes[POSITION]}' to resume after",
                cause="this text was printed by a newer irexplorer, or for another target",
                remedy="upgrade irexplorer, or compile the original program",
            )
        return positions.index(stamp)


def run_pipeline(
    module: Module,
    steps: Sequence[Step],
    *,
    journal: Journal | None = None,
    verify_each: bool = False,
    after_step: Callable[[Step, Module], None] | None = None,
) -> None:
    """Run the steps on `module`, in place."""
    with collector_paused():
        for done, step in enumerate(steps):
            report(Progress(step.name, step.phase, done, len(steps)))
            with _recorded(step, module, journal):
                _run(step, module, verify_each)
            if after_step:
                after_step(step, module)


def _run(step: Step, module: Module, verify_after: bool) -> None:
    try:
        with own_faults_reported(f"running the pass '{step.name}'"):
            step.run(module)
            if verify_after:
                verify(module)
    except Error as error:
        if step.differences:
            # An internal error's remedy asks for a report, but this may be no fault of ours.
            own = [error.remedy] if error.remedy and not error.__cause__ else []
            changed = ", and ".join(step.differences)
            need = f"'{step.name}' may need the default pipeline ahead of it, but {changed}"
            error.remedy = "; or ".join([*own, f"try without your changes: {need}"])
        raise


@contextmanager
def _recorded(step: Step, module: Module, journal: Journal | None) -> Iterator[None]:
    if journal is None:
        yield
        _mark_position(module, step)
        return
    record = PassRecord(step, start=len(journal.edits), end=len(journal.edits))
    journal.passes.append(record)
    journal.recording = module
    began = time.perf_counter()
    with observed_by(journal):
        try:
            yield
        except Exception as error:
            record.error = error
            raise
        finally:
            journal.recording = None
            record.seconds, record.end = time.perf_counter() - began, len(journal.edits)
            record.changed = any(not isinstance(e, Derived | Replaced) for e in journal.edits[record.start :])
        _mark_position(module, step)
        record.end = len(journal.edits)
    journal.offer_checkpoint(module, record.end, ends_pass=True)


def _stamp(step: Step) -> str:
    return f"v{TEXT_VERSION}:{step.position}"


def _mark_position(module: Module, step: Step) -> None:
    if step.position:
        module.set_attribute(POSITION, _stamp(step))

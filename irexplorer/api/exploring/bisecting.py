"""Bisects a trace, and reduces what it finds. It adds the real devices, and the options to compile again."""

from __future__ import annotations

import math
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from pathlib import Path
from typing import NamedTuple

from irexplorer import forks, rewrite
from irexplorer.api import progress
from irexplorer.api.building import build
from irexplorer.api.exploring.displays import register_displays
from irexplorer.api.exploring.reproducer_flags import flags_for
from irexplorer.api.options import Options
from irexplorer.errors import Error, own_faults_reported
from irexplorer.ir import Diagnostic, Module, format_ir
from irexplorer.ir.location import UNKNOWN
from irexplorer.ir.parameter import weights_in
from irexplorer.runtime.calling.nested_calls import flat
from irexplorer.trace import Step, Trace
from irexplorer.trace.bisection.blame import blame
from irexplorer.trace.bisection.dispatches import Dispatch
from irexplorer.trace.bisection.experiments import Symptom
from irexplorer.trace.bisection.finding import Finding, Folder, summary_of
from irexplorer.trace.bisection.reduction import Case, reduce
from irexplorer.trace.bisection.reproducer import FILE_NAME, Reproducer
from irexplorer.trace.bisection.retrial import Retrial
from irexplorer.trace.bisection.search import Culprit, Search
from irexplorer.trace.bisection.tolerance import Tolerance
from irexplorer.trace.inputs import Inputs, inputs_for
from irexplorer.trace.recording import Array, as_list
from irexplorer.trace.rule_text import StoredRule


class Verdict(NamedTuple):
    """The end of a bisection, which has something to say even if it found nothing."""

    finding: Finding | None
    inputs_origin: str
    skipped: Sequence[tuple[Step, str]]

    def headline(self) -> str:
        if self.finding:
            return self.finding.headline()
        steps = "step that can run" if self.skipped else "step"
        return f"No {steps} changes the results on {self.inputs_origin}."

    def evidence(self) -> list[tuple[str, str]]:
        if self.finding:
            return self.finding.evidence()
        return [("skipped", summary_of(self.skipped))] if self.skipped else []


def bisect(
    trace: Trace,
    arguments: Sequence[object] = (),
    function: str | None = None,
    rtol: float | None = None,
    atol: float | None = None,
    keywords: Mapping[str, object] | None = None,
) -> Finding | None:
    register_displays()
    with progress.shown():
        verdict = Bisection(
            trace, inputs_for(trace, arguments, function, keywords), tolerance_of(rtol, atol)
        ).run()
    if verdict.finding is None and verdict.skipped:
        warnings.warn(f"not every step was checked: {summary_of(verdict.skipped)}", stacklevel=3)
    return verdict.finding


def tolerance_of(rtol: object, atol: object) -> Tolerance | None:
    for name, bound in ("rtol", rtol), ("atol", atol):
        if bound is not None and not (isinstance(bound, Real) and 0 <= float(bound) < math.inf):
            raise Error(f"{name} cannot be {bound!r}", remedy="give a number such as 1e-4, or leave it out")
    return None if rtol is None and atol is None else Tolerance(float(rtol or 0), float(atol or 0))  # type: ignore[arg-type]


@dataclass
class Bisection:
    trace: Trace
    inputs: Inputs
    tolerance: Tolerance | None = None
    plugins: Sequence[str] = ()
    """The files that declare the user's passes, if they are known."""

    def run(self) -> Verdict:
        search = Search(self.trace, self.inputs.arguments, self.inputs.function, self.tolerance)
        is_compiled = self._options is not None and self.trace[-1].phase == "vm" and not self.trace.error
        with forks.postponed(), own_faults_reported("bisecting"):
            culprit = search.first_wrong_step(self._on_device if is_compiled else None)
            skipped = sorted(search.skipped.items(), key=lambda each: each[0].index)
            return Verdict(culprit and self._finding(culprit, skipped), self.inputs.origin, skipped)

    @property
    def _options(self) -> Options | None:
        """Another compiler's dump has none."""
        return getattr(self.trace, "_options", None)

    def _on_device(self, module: Module, arguments: Sequence[Array] | None = None) -> list[Array]:
        """A program of its own, since a call may change the globals of `trace.program`."""
        assert self._options is not None
        with rewrite.reporting_progress(None):
            function = flat(build(module, self._options)[self.inputs.function])
        return as_list(function(*(self.inputs.arguments if arguments is None else arguments)))

    def _finding(self, culprit: Culprit, skipped: Sequence[tuple[Step, str]]) -> Finding:
        last_right, step, symptom, experiment = culprit
        blamed, error = blame(culprit), symptom.error
        location = blamed.op.location if blamed.op else UNKNOWN
        return Finding(
            step.trace,
            step.index,
            step.record,
            kind=symptom.kind,
            rewrite=blamed.rewrite,
            op=blamed.op.id if blamed.op else None,
            location=error.location if isinstance(error, Diagnostic) else location,
            difference=symptom.difference,
            value=blamed.value,
            dispatch=experiment.path[-1] if isinstance(experiment, Dispatch) else None,
            error=error,
            skipped=skipped,
            _step=step,
            _last_right=last_right,
            _inputs_origin=self.inputs.origin,
            _reducer=self._reduce,
        )

    def _reduce(self, finding: Finding, folder: Folder | None) -> Reproducer:
        if folder is not None and not isinstance(folder, str) and not hasattr(folder, "__fspath__"):
            raise Error(f"cannot write a reproducer to {folder!r}", remedy="give the name of a folder")
        whole = Case(self.trace[0].module, self.inputs.function, self.inputs.arguments)
        steps = self._steps_through(finding, whole.module)
        symptom = Symptom(finding.kind, finding.error)
        retrial = Retrial(steps, symptom, self.tolerance, self._on_device, whole.op_count)
        with progress.shown(), forks.postponed(), own_faults_reported("reducing the program"):
            case = reduce(whole, retrial, finding.location)
        assert self._options is not None
        flags, needs = flags_for(self._options, steps, self.plugins)
        if self.inputs.function != "main":
            flags.append(f"--function={self.inputs.function}")
        if self.tolerance:
            flags += [f"--rtol={self.tolerance.rtol}", f"--atol={self.tolerance.atol}"]
        remarks = [f"{finding.headline()} To see it, run this command in this folder:"]
        path = None if folder is None else Path(folder) / FILE_NAME
        reproducer = Reproducer(
            format_ir(case.module),
            case.arguments,
            case.op_count,
            flags,
            remarks + needs,
            path,
            weights_in(case.module),
        )
        if path:
            reproducer.write()
        return reproducer

    def _steps_through(self, finding: Finding, module: Module) -> list[rewrite.Step]:
        """The passes that led to the finding, in a form that can run again."""
        remedy = "compile the step before it, with ix.trace(step.text), and bisect that"
        if self._options is None:
            raise Error("a dump cannot be reduced", cause="its passes are those of another compiler")
        if getattr(self.trace, "_fork", None):
            raise Error("a branch cannot be reduced", cause="its edit fits no other program", remedy=remedy)
        # The transforms of a script are steps of their own, ahead of that of the pass that ran them.
        records = self.trace.journal.passes
        last = next(each for each in records[finding.index - 1 :] if each.handles is None)
        steps = [each.step for each in records[: records.index(last) + 1] if each.handles is None]
        if not any(isinstance(each.pass_.function, StoredRule) for each in steps):
            return steps
        fresh = self._options.steps(module)[: len(steps)]
        if [each.name for each in fresh] != [each.name for each in steps]:
            cause = "a saved trace keeps only their names, and they are not those of this pipeline"
            raise Error("the passes of this trace cannot run again", cause=cause, remedy=remedy)
        return fresh

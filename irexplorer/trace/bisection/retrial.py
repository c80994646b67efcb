"""Asks whether a smaller program still shows a fault: whether the same pass goes wrong in the same way."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Final

from irexplorer import rewrite
from irexplorer.errors import Error
from irexplorer.ir import Module
from irexplorer.ir.strings import plural
from irexplorer.rewrite.progress import Progress, report
from irexplorer.trace.bisection.experiments import Symptom, WholeProgram, invalidity, within_budget
from irexplorer.trace.bisection.reduction import Case
from irexplorer.trace.bisection.tolerance import Tolerance
from irexplorer.trace.recording import Array

_BUDGET: Final = 1_000_000
"""A program that runs more ops than this is no step towards a small one."""


@dataclass
class Retrial:
    steps: Sequence[rewrite.Step]
    """The pipeline, up to the pass at fault."""
    symptom: Symptom
    tolerance: Tolerance | None
    on_device: Callable[[Module, Sequence[Array]], list[Array]]
    """Compiles a module on to the end, and runs it."""
    largest: int
    """The number of ops that the program began with."""

    def __call__(self, case: Case) -> bool:
        words = f"Reducing: trying {plural(case.op_count, 'op')}"
        report(Progress("", "", max(self.largest - case.op_count, 0), self.largest, words))
        try:
            with rewrite.reporting_progress(None):
                return not invalidity(case.module) and self._shows_fault(case)
        except Error:  # It fails in some other way.
            return False

    def _shows_fault(self, case: Case) -> bool:
        before = case.copy()
        rewrite.run_pipeline(before.module, self.steps[:-1])
        after = before.copy()
        try:
            rewrite.run_pipeline(after.module, self.steps[-1:])
        except Error as error:
            return self._is_same(Symptom("raises", error))
        if self.symptom.kind in ("invalid", "raises"):
            return self._is_same(invalidity(after.module)) and not invalidity(before.module)
        whole = WholeProgram(case.module, self.tolerance, case.arguments, case.function)
        if self.symptom.kind == "device":
            is_wrong = whole.judge_run(lambda: self.on_device(after.module, case.arguments)) is not None
        else:
            is_wrong = self._is_same(whole.judge(after.module, within_budget(_BUDGET)))
        return is_wrong and whole.judge(before.module, within_budget(_BUDGET)) is None

    def _is_same(self, other: Symptom | None) -> bool:
        return other is not None and (other.kind, _gist(other)) == (self.symptom.kind, _gist(self.symptom))


def _gist(symptom: Symptom) -> object:
    """An error without the numbers and names that change as a program shrinks."""
    if symptom.error is None:
        return None
    return re.sub(r"[@%][\w$.]+|<.*>|\[.*\]|\d+", "", symptom.error.message), type(symptom.error.__cause__)

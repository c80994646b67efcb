"""Finds the first step that is wrong.

Every step is verified. The ends of the phases are then run in order, and the first that is wrong is narrowed
by halves. From code generation on, the kernels are checked singly (`dispatches.py`), and the host program is
checked with their untiled forms standing in for them.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from itertools import groupby
from typing import Final, NamedTuple

from irexplorer.dialects import hal
from irexplorer.errors import Error
from irexplorer.interpreter.frame import NoMeaning
from irexplorer.ir import Module
from irexplorer.rewrite.progress import Progress, report
from irexplorer.trace.bisection.dispatches import Dispatch, record_dispatches, standing_in
from irexplorer.trace.bisection.experiments import (
    Boundary,
    Experiment,
    Symptom,
    TooSlow,
    Undecided,
    WholeProgram,
    halve,
    invalidity,
    within_budget,
)
from irexplorer.trace.bisection.tolerance import Tolerance
from irexplorer.trace.recording import Array
from irexplorer.trace.steps import Step, Trace

_KERNEL_PHASES: Final = ("executable-configurations", "executable-targets")
_TRIES_IN_A_ROW: Final = 16
"""A dump may have thousands of steps that cannot run. After so many, the tries are ever further apart."""
_KERNEL_BUDGET: Final = 20_000
"""A kernel that runs more ops than this is interpreted only if its binary is wrong."""

DeviceRun = Callable[[Module], list[Array]]
"""Compiles the last step's host program, and calls it on the real devices."""


class Culprit(NamedTuple):
    """The step that is wrong, the last that was seen to be right, and the experiment that showed it."""

    good: Step
    bad: Step
    symptom: Symptom
    experiment: Experiment | None = None


class Search:
    """One bisection of a trace."""

    def __init__(
        self, trace: Trace, arguments: Sequence[object], function: str | None, tolerance: Tolerance | None
    ) -> None:
        self._trace, self._call = trace, (tolerance, arguments, function)
        self._steps = [trace[0], *(step for step in trace[1:] if step.changed)]
        self._module = lru_cache(maxsize=4)(_module_of)
        self.skipped: dict[Step, str] = {}
        """The steps that could not be run, with the reason."""

    def first_wrong_step(self, on_device: DeviceRun | None) -> Culprit | None:
        broken = self._first_invalid() or self._failure()
        if broken:
            self._steps = [step for step in self._steps if step.index < broken.bad.index]
        try:
            self._start()
        except Error:
            if broken:  # It needs no run, so inputs that do not suit should not hide it.
                return broken
            raise
        return self._wrong_results(broken is not None) or broken or self._wrong_device(on_device)

    def _first_invalid(self) -> Culprit | None:
        """A later pass may hide the damage, so halving would not do. Verifying is quick."""
        for before, step in zip(self._steps, self._steps[1:], strict=False):
            if step.record is None:  # Another compiler's IR is not ours to judge.
                break
            self._report(step, "verifying")
            if symptom := invalidity(self._module(step)):
                return Culprit(before, step, symptom)
        return None

    def _failure(self) -> Culprit | None:
        trace = self._trace
        record = trace.journal.passes[-1] if trace.error and trace.journal.passes else None
        if record is None or record.error is None:
            return None
        return Culprit(self._steps[-1], Step(trace, len(trace), record), Symptom("raises", trace.error))

    def _start(self) -> None:
        """Take the first step that can run as the reference."""
        for position, step in enumerate(self._steps):
            if position > _TRIES_IN_A_ROW and position.bit_count() > 1:
                continue
            self._report(step, "running")
            try:
                self._whole = WholeProgram(self._module(step), *self._call)
                _ = self._whole.reference
            except (NoMeaning, Undecided) as error:
                self.skipped[step] = error.message
            else:
                self._steps = self._steps[position:]
                return
        raise Error("no step of this trace can run", cause=f"at the first, {self.skipped[self._steps[0]]}")

    def _wrong_results(self, is_broken: bool) -> Culprit | None:
        steps = self._steps
        generating = (
            at for at, step in enumerate(steps) if at and step.record and step.phase in _KERNEL_PHASES
        )
        start = next(generating, len(steps))
        if (found := self._by_phases(steps[:start])) or start == len(steps):
            return found
        if steps[start - 1] in self.skipped:
            return self._by_phases([steps[0], *steps[start:]])
        return self._from_kernels_on(steps[start - 1 :], is_broken)

    # The whole program.

    def _by_phases(self, steps: Sequence[Step]) -> Culprit | None:
        good = steps[0]
        for _, phase in groupby(steps[1:], key=lambda step: step.phase):
            members = list(phase)
            # If the end of the phase cannot run, look by halves for the last step that can.
            first, tried, end = 0, len(members) - 1, len(members)
            while first < end:
                try:
                    if symptom := self._check(members[tried]):
                        return self._narrowed(Boundary(good, members[tried], symptom), members[first:tried])
                    good, first = members[tried], tried + 1
                except Undecided:
                    end = tried
                tried = (first + end) // 2
        return None

    def _narrowed(self, known: Boundary[Step], between: Sequence[Step]) -> Culprit:
        return Culprit(*halve(known, between, self._check), self._whole)

    def _check(self, step: Step) -> Symptom | None:
        self._report(step, "running")
        try:
            return self._whole.judge(self._module(step))
        except Undecided as error:
            self.skipped[step] = error.message
            raise

    def _wrong_device(self, on_device: DeviceRun | None) -> Culprit | None:
        last = self._steps[-1]
        if on_device is None or last in self.skipped:
            return None
        self._report(last, "running the compiled program of")
        symptom = self._whole.judge_run(lambda: on_device(last.module))
        return Culprit(last, last, replace(symptom, kind="device"), self._whole) if symptom else None

    # Kernels, and the host program around them.

    def _from_kernels_on(self, steps: Sequence[Step], is_broken: bool) -> Culprit | None:
        """`steps[0]` is right, and its kernels are not tiled yet."""
        in_ir, serialized = self._split_at_binaries(steps)
        dispatches = record_dispatches(self._whole, self._module(steps[0]))
        generated = self._module([step for step in steps if step.phase in _KERNEL_PHASES][-1])
        for dispatch in dispatches:
            dispatch.generated = generated
        hosts = [*in_ir, *serialized]
        if not all(dispatch.has_device for dispatch in dispatches):
            # From the hal phase on, the host program looks for its devices.
            beyond = [step for step in hosts[1:] if step.phase in ("hal", "vm")]
            self.skipped |= dict.fromkeys(beyond, "this machine lacks the device that it is compiled for")
            hosts, serialized = [step for step in hosts if step not in beyond], []
        found = self._wrong_kernel(dispatches, in_ir, is_thorough=not (serialized or is_broken))
        if found and (found.symptom.error or not serialized):
            return found  # A kernel that goes out of bounds must not run as machine code.
        if serialized and not found:
            found = self._wrong_binary(dispatches, in_ir, serialized[0])
        with suppress(Undecided):
            self._whole.shortcut = standing_in(dispatches)
        *between, last = hosts
        with suppress(Undecided):
            # What differs in one kernel but in no result is no fault: it may be padding, which nothing reads.
            if between and (symptom := self._check(last)):
                return found or self._wrong_host(Boundary(between[0], last, symptom), between[1:], serialized)
        return None

    def _split_at_binaries(self, steps: Sequence[Step]) -> tuple[Sequence[Step], Sequence[Step]]:
        """The steps whose kernels are IR, and those after them."""
        count = len(steps)
        while count > 1 and not self._module(steps[count - 1]).walk(hal.ExecutableVariant):
            count -= 1
        return steps[:count], steps[count:]

    def _wrong_kernel(
        self, dispatches: Sequence[Dispatch], steps: Sequence[Step], is_thorough: bool
    ) -> Culprit | None:
        found = None
        for dispatch in dispatches:
            with suppress(Undecided):
                if len(steps) > 1 and (earlier := self._narrowed_kernel(dispatch, steps, is_thorough)):
                    found, steps = earlier, steps[: steps.index(earlier.bad)]
        return found

    def _narrowed_kernel(
        self, dispatch: Dispatch, steps: Sequence[Step], is_thorough: bool
    ) -> Culprit | None:
        def check(step: Step, budget: int | None = None) -> Symptom | None:
            self._report(step, f"running @{dispatch.path[-1]} at")
            return dispatch.judge(self._module(step), within_budget(budget) if budget else None)

        try:
            symptom = check(steps[-1], None if is_thorough else _KERNEL_BUDGET)
        except TooSlow:
            return None
        if symptom is None:
            return None
        return Culprit(*halve(Boundary(steps[0], steps[-1], symptom), steps[1:-1], check), dispatch)

    def _wrong_binary(
        self, dispatches: Sequence[Dispatch], in_ir: Sequence[Step], step: Step
    ) -> Culprit | None:
        module = self._module(step)
        for dispatch in dispatches:
            self._report(step, f"running @{dispatch.path[-1]} on its device at")
            with suppress(Undecided):
                if symptom := dispatch.judge_run(lambda: dispatch.run_on_device(module)):  # noqa: B023
                    on_device = Culprit(in_ir[-1], step, replace(symptom, kind="device"), dispatch)
                    return self._narrowed_kernel(dispatch, in_ir, is_thorough=True) or on_device
        return None

    def _wrong_host(
        self, known: Boundary[Step], between: Sequence[Step], serialized: Sequence[Step]
    ) -> Culprit:
        found = self._narrowed(known, between)
        if not serialized or found.bad is not serialized[0]:
            return found
        # Here the stand-ins end, so a kernel is wrong in a launch that was not recorded.
        self._whole.shortcut = None
        earlier = [step for step in between if step.index < found.bad.index]
        found = self._narrowed(Boundary(known.good, found.bad, found.symptom), earlier)
        is_binary = found.bad is serialized[0]
        return found._replace(symptom=replace(found.symptom, kind="device")) if is_binary else found

    def _report(self, step: Step, doing: str) -> None:
        words = f"Bisecting: {doing} step {step.index}, {step.name}"
        report(Progress(step.name, step.phase, step.index, len(self._trace), words))


def _module_of(step: Step) -> Module:
    try:
        return step.compilable_module
    except Error as error:  # Another compiler's dump may hold text that we cannot read.
        raise Undecided(error.message) from None

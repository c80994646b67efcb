"""Two compilations side by side."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Final

from irexplorer.api.exploring import dumps
from irexplorer.api.exploring.tracing import ProgramTrace
from irexplorer.api.measuring.profiling import made_up_arguments
from irexplorer.api.measuring.timing import measure_in_turn
from irexplorer.api.storage.loading import load_trace, names_saved_file
from irexplorer.errors import Error, did_you_mean
from irexplorer.rewrite import collector_paused
from irexplorer.runtime.calling.nested_calls import flat
from irexplorer.trace import Diff, Step, Trace
from irexplorer.trace.comparison import Alignment, Figure, Stop, contrast_of, figures_of
from irexplorer.trace.dumps.steps import Dump
from irexplorer.trace.inputs import fit
from irexplorer.trace.performance.benchmark import Timing
from irexplorer.trace.performance.units import duration
from irexplorer.views.reports.comparison import parting_sentence, summary

_GUARDS: Final = "irexplorer-guard-kernels"


class Comparison:
    """What `ix.compare` gives. A notebook shows it as a widget, and `print` as a summary."""

    def __init__(self, first: Trace, second: Trace) -> None:
        self._alignment = Alignment(first, second)
        self._labels = _labels(first, second)
        self._timings: list[Timing] = []
        self._is_made_up = False

    @property
    def parting(self) -> tuple[Step, Step] | None:
        """The step of each at which they first differ; `None` if they never do."""
        with collector_paused():
            stop = self._alignment.parting
        return stop.steps if stop else None

    def diff(self, step: str | Step | None = None) -> Diff:
        """From the first's IR to the second's: after a pass, at a step of either, or else where they part."""
        return contrast_of(*self._stop(step).steps).in_second_ids

    def time(
        self, /, *arguments: object, function: str | None = None, **keywords: object
    ) -> tuple[float, float]:
        """Call the two programs in turn for a second. Gives the median seconds of a call to each."""
        self._is_made_up = False
        calls = [self._call(trace, arguments, keywords, function) for trace in self._alignment.traces]
        self._timings = measure_in_turn(calls)
        return self._timings[0].median, self._timings[1].median

    def _stop(self, step: str | Step | None) -> Stop:
        stops = self._alignment.all
        if step is None:
            return self._alignment.parting or stops[0]
        for stop in stops:
            if step == stop.step.name or step in stop.steps:
                return stop
        remedy = did_you_mean(str(step), {stop.step.name for stop in stops})
        raise Error(f"neither trace has the step {step!r}", remedy=remedy or "name a pass, or give trace[n]")

    def _call(
        self, trace: Trace, given: Sequence[object], keywords: dict[str, object], function: str | None
    ) -> Callable[[], object]:
        """The arguments are copied to the device first, and that is not timed."""
        if not isinstance(trace, ProgramTrace):
            raise Error("a trace that another compiler made has no program to time")
        program = trace.program
        call = flat(program[function])

        def prepared(arguments: Sequence[object]) -> Callable[[], object]:
            placed = [
                program.to_device(each) if each.ndim else each for each in call.signature.check(arguments)
            ]
            call(*placed)
            return lambda: call(*placed)

        if given or keywords or not call.signature.parameters:
            return prepared(call.signature.flatten(given, keywords))
        if fit(trace.example_arguments, call.signature):
            return prepared(trace.example_arguments)
        self._is_made_up = True
        with made_up_arguments(call.signature, "give your own: comparison.time(x, ...)") as (arguments, _):
            return prepared(arguments)

    @cached_property
    def _compiled_figures(self) -> list[Figure]:
        return figures_of(*self._alignment.traces)

    def _figures(self) -> list[Figure]:
        times = tuple(duration(timing.median) for timing in self._timings)
        return self._compiled_figures + [Figure("Run time", times)] * bool(times)

    def _remarks(self) -> list[str]:
        """What a reader of the figures should know."""
        sides = list(zip(self._labels, self._alignment.traces, strict=True))
        remarks = [f"A pass failed in {name}: {trace.error.message}" for name, trace in sides if trace.error]
        if not self._timings:
            return remarks
        guarded = [name for name, trace in sides if any(s.name == _GUARDS and s.changed for s in trace)]
        remarks += ["The arguments were made up."] * self._is_made_up
        remarks += [
            f"Only the kernels of {name} check their accesses." for name in guarded if len(guarded) == 1
        ]
        return remarks + [timing.warning for timing in self._timings if timing.warning][:1]

    def __repr__(self) -> str:
        with collector_paused():
            headline = parting_sentence(self._alignment, self._labels)
            diff = self.diff() if self.parting else None
            return summary(headline, self._labels, self._figures(), self._remarks(), diff)

    def _ipython_display_(self) -> None:
        from irexplorer.api import explore

        if hasattr(sys.modules["IPython"].get_ipython(), "kernel"):
            explore(self)._ipython_display_()
        else:
            print(self)


def as_trace(subject: object) -> Trace:
    if isinstance(subject, Trace):
        return subject
    if names_saved_file(subject):
        return load_trace(subject)
    if dumps.names_dump(subject):
        return dumps.open_dump(subject)
    raise Error(
        f"cannot compare a value of type {type(subject).__name__}",
        remedy='give two traces, as in ix.compare(ix.trace(f, x), ix.trace(f, x, target="vulkan"))',
    )


def _labels(first: Trace, second: Trace) -> tuple[str, str]:
    """What tells the two apart."""
    files = [
        Path(each.file.name).name if isinstance(each, Dump) else "irexplorer" for each in (first, second)
    ]
    if files[0] != files[1]:
        return files[0], files[1]
    if not (isinstance(first, ProgramTrace) and isinstance(second, ProgramTrace)):
        return "first", "second"
    if second._fork and second._fork.draft.step.trace is first:
        return "original", "branch"
    if first._fork and first._fork.draft.step.trace is second:
        return "branch", "original"
    for option in "target", "cpu":
        values = getattr(first._options, option), getattr(second._options, option)
        if values[0] != values[1]:
            return values
    if bool(first._options.pipeline) != bool(second._options.pipeline):
        return ("changed", "default") if first._options.pipeline else ("default", "changed")
    return "first", "second"

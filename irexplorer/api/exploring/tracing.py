"""Traces that know their target, and pipelines that the user names."""

from __future__ import annotations

import os
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Final, Self

from irexplorer.api import progress
from irexplorer.api.building import build
from irexplorer.api.exploring.bisectable import Bisectable
from irexplorer.api.exploring.displays import register_displays
from irexplorer.api.extending.own_steps import check_runnable, steps_of
from irexplorer.api.measuring import origins, profiling
from irexplorer.api.options import Options
from irexplorer.api.program import Program
from irexplorer.api.storage import files, saved_weights
from irexplorer.api.storage.files import TRACE_FORMAT, TRACE_SUFFIX
from irexplorer.errors import Error, own_faults_reported
from irexplorer.ir import Module
from irexplorer.ir.parameter import weights_in
from irexplorer.rewrite import Step, collector_paused
from irexplorer.trace.performance.plan import Plan, plan_of
from irexplorer.trace.performance.profile import Profile
from irexplorer.trace.schedules import schedule_of
from irexplorer.weights import safetensors

if TYPE_CHECKING:
    from irexplorer.api.exploring.branches import Fork
    from irexplorer.trace import Step as TraceStep
    from irexplorer.trace.why import Answers

TRACE_VERSION: Final = 2
"""Users keep these files. Raise this when an older release would misread one, and go on reading the old.

Version 2 adds weights. A trace that has none is written as version 1.
"""


class ProgramTrace(Bisectable):
    """Every step of one compilation, by index or by pass name, and the program that it leads to."""

    example_arguments: Sequence[object] = ()
    """One for each parameter, however the examples were nested."""
    _fork: Fork | None = None

    def __init__(self, module: Module, steps: Sequence[Step], options: Options) -> None:
        super().__init__(module, steps)
        self._options = options

    @cached_property
    def program(self) -> Program:
        """The last step, taken through whatever is left of the pipeline, and loaded."""
        program = build(self[-1].module, self._options)
        origins.remember(program, self)
        return program

    @cached_property
    def plan(self) -> Plan:
        """The commands of a call and of loading, with their FLOPs and bytes. Nothing is run."""
        with collector_paused():
            return plan_of(self)

    def profile(self, /, *arguments: object, function: str | None = None, **keywords: object) -> Profile:
        """Warm up, then time a call command by command. An open explorer shows it in its Timeline tab.

        Without arguments, it uses the examples or makes some up.
        """
        if not (arguments or keywords):
            return profiling.profile_unasked(self, self._options, self.example_arguments, function)
        arrays = profiling.signature_in(self, self._options, function).flatten(arguments, keywords)
        return profiling.profile(self, self._options, arrays, function)

    def profile_examples(self) -> Profile:
        """The same on the last arguments given, or else as `profile()` does."""
        return profiling.profile_examples(self, self._options, self.example_arguments)

    def schedule(self, kernel: str | None = None) -> str:
        """The schedule of each kernel, or of the one named, as a script to edit and pass as `schedule=`."""
        return schedule_of(self, kernel)

    def why(self, op: int | str, other: int | str | None = None, *, step: int | str = 0) -> Answers:
        """Why an op was or was not hoisted, vectorised, done in place or transferred; or two, fused.

        Name an op by its result ("%y") or its kind ("tanh", "tanh#2") in `step`, or by its id in any step.
        The reasons are those that the deciding passes gave.
        """
        from irexplorer.trace import why

        evidence, first = why.Evidence(self), why.chosen_op(self[step], op)
        if other is None:
            return why.about_op(evidence, first)
        return why.about_pair(evidence, first, why.chosen_op(self[step], other))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write an `.irxtrace` file, for `ix.load`; the explorer, as `.html` that works offline; or only the
        weights, as `.safetensors`, with which a step's text compiles in another process.
        """
        file = trace_path(path)
        with own_faults_reported(f"saving {file}"):
            if file.suffix.lower() == TRACE_SUFFIX:
                self._save_archive(file)
            elif file.suffix.lower() == safetensors.SUFFIX:
                self._save_weights(file)
            else:
                self._save_page(file)

    def _edited(self, step: TraceStep, change: object, within: str | None) -> ProgramTrace:
        from irexplorer.api.exploring.branches import branch_of, edited_text
        from irexplorer.api.exploring.drafts import Draft

        draft = Draft(step, within)
        with progress.shown():
            branch = branch_of(self, draft, edited_text(draft, change))
        if branch.error:
            raise PassFailed(branch.error, branch) from branch.error.__cause__
        return branch

    def _text_of(self, step: TraceStep, name: str) -> str:
        from irexplorer.api.exploring.drafts import Draft

        return Draft(step, name).text

    def _save_page(self, file: Path) -> None:
        from irexplorer.views.page import page_html

        with progress.shown():
            page = page_html(self, file.stem).encode(errors="replace")
        with files.replacing(file) as output:
            output.write(page)

    def _save_weights(self, file: Path) -> None:
        if not (weights := weights_in(self[0].module)):
            raise Error("this program names no weights", cause="its text holds all of its constants")
        with files.replacing(file) as output:
            safetensors.write(output, weights)

    def _save_archive(self, file: Path) -> None:
        from irexplorer.trace.stored import write_journal

        weights = [each for each in weights_in(self[0].module) if not each.is_missing]
        version = TRACE_VERSION if weights else 1
        manifest = {"format": TRACE_FORMAT, "version": version, "options": self._options.as_json()}
        with collector_paused():
            document, blobs = write_journal(self)
            constants = {f"constants/{name}": data for name, data in blobs.items()}
            document |= {"weights": saved_weights.rows(weights)} if weights else {}
            files.write_archive(
                file, manifest, {"trace.json": document}, {**constants, **saved_weights.members(weights)}
            )

    @classmethod
    def from_archive(cls, archive: files.Archive) -> Self:
        from irexplorer.trace.stored import read_journal

        archive.check_version(TRACE_VERSION)
        register_displays()
        with collector_paused():
            document = archive.document("trace.json")
            weights = saved_weights.read(archive, document.get("weights", ()))
            trace = cls.of_journal(
                *read_journal(document, lambda name: archive.members.read(f"constants/{name}"))
            )
            del weights  # They had to stay alive until the attributes that name them were parsed.
        trace._options = Options.from_json(archive.manifest["options"])
        return trace


def trace_path(path: object) -> Path:
    """The place to save a trace, checked before the work of making one."""
    return files.output_path(path, "a trace", (TRACE_SUFFIX, ".html", ".htm", safetensors.SUFFIX))


class PassFailed(Error):
    """The error that stopped a trace, with the steps that came before it."""

    def __init__(self, error: Error, trace: ProgramTrace) -> None:
        super().__init__(error.message, cause=error.cause, remedy=error.remedy)
        self._headline = error.headline()
        self.trace = trace

    def headline(self) -> list[str]:
        return list(self._headline)


def record(module: Module, options: Options, passes: object, examples: Sequence[object] = ()) -> ProgramTrace:
    """Trace the named passes, or else the rest of the pipeline."""
    register_displays()
    steps = options.steps(module) if passes is None else named_steps(passes)
    with progress.shown():
        trace = ProgramTrace(module, steps, options)
    trace.example_arguments = examples
    if trace.error:
        raise PassFailed(trace.error, trace) from trace.error.__cause__
    return trace


def named_steps(passes: object) -> list[Step]:
    """The steps of a textual pipeline, a rule or a pass, or of a list of them."""
    given = passes if isinstance(passes, list | tuple) else [passes]
    check_runnable(given)
    return steps_of(given)

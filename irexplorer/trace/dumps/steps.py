"""A dump as a trace. Only its index is held; a step reads its IR from the file when it is asked."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Final

from irexplorer import ir, rewrite
from irexplorer.errors import Error, own_faults_reported
from irexplorer.ir.strings import plural
from irexplorer.trace.diff import Diff
from irexplorer.trace.dumps.chunks import Chunk, Index, index_of
from irexplorer.trace.dumps.diff import InferredDiff
from irexplorer.trace.dumps.files import DumpFile
from irexplorer.trace.dumps.identities import Identities, ids_before, own_ids
from irexplorer.trace.dumps.nesting import Program, Programs
from irexplorer.trace.dumps.ops import TextSnapshot
from irexplorer.trace.dumps.passes import PassRun, runs_of
from irexplorer.trace.dumps.search import presence
from irexplorer.trace.lives import Lives
from irexplorer.trace.steps import Step, Trace

_MOST_ERRORS: Final = 5


class Dump(Trace):
    """The steps that another compiler printed. Which op became which is inferred."""

    def __init__(self, path: Path) -> None:
        self.file = DumpFile(path)
        index = index_of(self.file)
        if not index.chunks:
            raise Error(
                f"{path} holds no dump of IR",
                cause=" ".join(self.file.notes)
                or "it has no line `// -----// IR Dump After …` with IR under it",
                remedy="compile with --mlir-print-ir-after-all, and save standard error: 2> dump.mlir",
            )
        chunks, self.skipped = _usable(index)
        """What was left out of the file, in sentences."""
        self.skipped[:0] = self.file.notes
        self.runs = runs_of(chunks)
        self.error = _failure(self.runs, index)
        # No edit was recorded, so whatever reads the journal finds nothing.
        self.journal = rewrite.Journal(ir.Module.empty())
        self.lives = Lives(self.journal, 0)
        self._steps = [DumpStep(self, at, None) for at in range(len(self.runs))]
        self._programs = Programs(self.file, [run.chunk for run in self.runs])
        self._program_at = lru_cache(maxsize=4)(self._programs.at)
        self.identities = Identities(self._program_at)
        self._snapshot = lru_cache(maxsize=3)(self._snapshot)  # type: ignore[method-assign]
        self._between = lru_cache(maxsize=2)(self._between)  # type: ignore[method-assign]

    def program_at(self, step: int) -> Program:
        return self._program_at(self.state_of(step))

    def state_of(self, step: int) -> int:
        """Steps that changed nothing share the IR of the last that did."""
        return self._states[step]

    @cached_property
    def _states(self) -> list[int]:
        states = [0]
        for at, run in enumerate(self.runs[1:], 1):
            states.append(at if run.changed else states[-1])
        return states

    def _diff_of_steps(self, first: int | str, last: int | str) -> Diff:
        start, end = self._in_order(first, last)
        with own_faults_reported(f"reading step {end.index} of {self.file.name}"), rewrite.collector_paused():
            return self._between(self.state_of(start.index), self.state_of(end.index))

    def _between(self, first: int, last: int) -> Diff:
        before, after = self._snapshot(first), self._snapshot(last)
        if first == last:
            return InferredDiff(before, after, None)
        matching = self.identities.matching(before.program, after.program)
        ids = ids_before(before.program, first, before.ids, matching, after.ids)
        if ids != before.ids:
            before = TextSnapshot(before.program, ids, self._file_name(first))
        return InferredDiff(before, after, matching)

    def _snapshot(self, step: int) -> TextSnapshot:
        program = self._program_at(step)
        return TextSnapshot(program, self.identities.at(step, program), self._file_name(step))

    def _file_name(self, step: int) -> str:
        return self.runs[step].chunk.file

    def _edited(self, step: Step, change: object, within: str | None) -> Trace:
        raise Error(
            "a dump cannot be compiled on from an edit", remedy="edit step.text, and give it to ix.trace"
        )

    def _presence(self, text: str) -> Iterator[tuple[Step, bool]]:
        return ((self[at], is_there) for at, is_there in presence(self.file, self.runs, text))

    def __repr__(self) -> str:
        failure = ", then an error" if self.error else ""
        skipped = "".join(f"\n  {sentence}" for sentence in self.skipped)
        return f"<Dump: {plural(len(self), 'step')} from {Path(self.file.name).name}{failure}{skipped}>"


@dataclass(frozen=True, eq=False, repr=False)
class DumpStep(Step):
    """The whole program after one pass, even if the pass printed only a function."""

    trace: Dump

    @property
    def name(self) -> str:
        return self._run.name

    @property
    def phase(self) -> str:
        return self._run.phase

    @property
    def changed(self) -> bool:
        """False only if that is plain from the index. `bool(step.diff)` says for certain."""
        return self._run.changed

    @property
    def description(self) -> str:
        run, chunk = self._run, self._run.chunk
        subject = f"`{chunk.op} @{chunk.name.symbol}`" if chunk.name.symbol else f"a `{chunk.op}`"
        subject = "the whole program" if chunk.names is None else subject
        headline = f"`{run.title}` on {subject}." if run.title else f"The dump's text of {subject}."
        options = f"Options: `{run.options}`\n\n" if run.title and run.options else ""
        return f"{headline}\n\n{options}Printed at line {chunk.line:,} of {chunk.file}."

    @property
    def position(self) -> int:
        return self.index

    def has_text_of(self, other: DumpStep) -> bool:
        """The indexes alone can often tell, and then nothing is read."""
        return self._digests() == other._digests() or self.text == other.text

    def _digests(self) -> list[bytes]:
        return [chunk.digest for chunk in self.trace._programs.chunks_of(self.trace.state_of(self.index))]

    @property
    def text(self) -> str:
        """The dump's own lines."""
        return self.trace.program_at(self.index).text

    @property
    def module(self) -> ir.Module:
        """A fresh copy. If our parser cannot read it, the ops that stop it stand as their text."""
        try:
            return self.compilable_module
        except Error:
            program = self.trace.program_at(self.index)
            root = TextSnapshot(program, own_ids(program, self.index)).root
            assert isinstance(root, ir.Module)
            return root

    @property
    def compilable_module(self) -> ir.Module:
        try:
            with own_faults_reported(f"reading step {self.index}"), rewrite.collector_paused():
                module = ir.parse(ir.Source(self.text, f"<step {self.index}>"))
                ir.verify(module)
        except ir.Diagnostic as error:
            raise Error(
                f"step {self.index} ({self.name}) cannot run: `{self._op_at(error)}` stops it",
                cause=f"{error.message}{f' (line {_line(error):,} of its text)' if _line(error) else ''}",
                remedy="take an earlier step",
            ) from error
        return module

    def _op_at(self, error: ir.Diagnostic) -> str:
        program = self.trace.program_at(self.index)
        owners = [item for _, item in program.root.lines()]
        at = _line(error) - len(program.preamble) - 1
        if -len(program.preamble) <= at < 0:
            alias = program.preamble[at].partition(" ")[0]
            return next((item.name for line, item in program.root.lines() if alias in line), alias)
        return owners[at].name if 0 <= at < len(owners) else program.root.name

    @property
    def _run(self) -> PassRun:
        return self.trace.runs[self.index]

    def __repr__(self) -> str:
        return f"<Step {self.index}: {self.name}{f' ({self.phase})' if self.index and self.phase else ''}>"


def _line(error: ir.Diagnostic) -> int:
    return error.location.line if isinstance(error.location, ir.Span) else 0


def _usable(index: Index) -> tuple[list[Chunk], list[str]]:
    """A chunk that is cut off would look as if its pass had erased the rest, so it is used only if alone."""
    cut = [chunk for chunk in index.chunks if chunk.is_cut]
    chunks = [chunk for chunk in index.chunks if not chunk.is_cut]
    notes = []
    if cut:
        others = f", as {'is' if len(cut) == 2 else 'are'} {len(cut) - 1:,} more" if cut[1:] else ""
        outcome = "was skipped" if chunks else "is shown as far as it goes"
        notes.append(f"The IR from line {cut[0].line:,} of {cut[0].file} is cut off{others}, and {outcome}.")
    if index.empty:
        notes.append(f"Skipped {plural(index.empty, 'header')} with no IR under it.")
    if index.log_lines:
        notes.append(f"Skipped {plural(index.log_lines, 'line')} of other output, from: {index.first_log}")
    return chunks or cut[:1], notes


def _failure(runs: list[PassRun], index: Index) -> Error | None:
    failed = next((run for run in runs if run.failed), None)
    if failed is None:
        return None
    return Error(f"the pass {failed.name} failed", cause="\n".join(index.errors[:_MOST_ERRORS]) or None)

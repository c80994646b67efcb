"""From chunks to steps: which pass made each, whether it changed anything, and its phase."""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import Final

from irexplorer.trace.dumps.chunks import Chunk, Name

# `CSE (cse)` or `CSEPass: cse{options}`, perhaps with ` Failed`, and then the op that the pass ran on.
_TITLE: Final = re.compile(
    r"(?P<class>.*?)(?P<failed> Failed)?"
    r"(?:: (?P<bare>[^\s{]+)(?P<options>\{.*\})?| \((?P<bracketed>[^')]*)\))?"
    r"(?P<late> Failed)?(?: \('.*)?"
)
_RULE: Final = re.compile(r"\s*(?://-+ //|\*\*\*)$")
# It only runs other passes on the ops inside, and they print what they did.
_ADAPTOR: Final = re.compile(r"OpToOpPassAdaptor|PipelineAdaptorPass")
_LONGEST_TITLE: Final = 2000

# The pass with which each of IREE's phases has surely begun.
_LANDMARKS: Final = {
    "abi": "iree-abi-wrap-entry-points",
    "preprocessing": "iree-hal-assign-target-devices",
    "dispatch-creation": "iree-dispatch-creation-form-dispatch-regions",
    "flow": "iree-flow-outline-dispatch-regions",
    "stream": "iree-stream-conversion",
    "executable-sources": "iree-hal-materialize-interfaces",
    "hal": "iree-hal-conversion",
    "vm": "iree-vm-conversion",
}
# Phases that run on one function after another, and so begin where any of these first does.
_INNER_LANDMARKS: Final = {
    "preprocessing": ("global-optimization", ("iree-global-opt-",)),
    "executable-sources": ("executable-targets", ("iree-codegen-", "iree-llvmcpu-", "iree-spirv-")),
}


@dataclass(slots=True)
class PassRun:
    """One step of a dump: a chunk, and the pass whose result it is."""

    chunk: Chunk
    name: str
    title: str
    """What the compiler's source calls the pass."""
    options: str
    failed: bool = False
    changed: bool = True
    phase: str = ""


def runs_of(chunks: Sequence[Chunk]) -> list[PassRun]:
    only_before = all(chunk.is_before for chunk in chunks)
    runs = list(_shifted(chunks) if only_before else map(_run, chunks))
    _mark_unchanged(runs)
    if not only_before:
        runs = [runs[0], *(run for run in runs[1:] if run.changed or not run.chunk.is_before)]
        for run in runs:
            if run.chunk.is_before:
                run.name, run.title = f"before {run.name}", ""
    if chunks[0].is_before:
        runs[0].name, runs[0].title = "input", ""
    _assign_phases(runs)
    return runs


def _run(chunk: Chunk, printed_by: Chunk | None = None) -> PassRun:
    parts = _TITLE.fullmatch(_RULE.sub("", (printed_by or chunk).header[:_LONGEST_TITLE]))
    assert parts is not None
    kind = parts["class"].rpartition("::")[2]
    options = (parts["options"] or "")[1:-1].strip()
    name = parts["bare"] or parts["bracketed"] or kind
    return PassRun(chunk, name or "unnamed", kind, options, bool(parts["failed"] or parts["late"]))


def _shifted(chunks: Sequence[Chunk]) -> Iterator[PassRun]:
    """What is printed before a pass is the work of the last pass that ran on that op, around it or in it."""
    last_on_op: dict[Hashable, Chunk] = {}
    last_on_other_kind = previous = chunks[0]
    for chunk in chunks:
        if chunk.op != previous.op:
            last_on_op, last_on_other_kind = {}, previous
        yield _run(chunk, last_on_op.get(chunk.names, last_on_other_kind))
        last_on_op[chunk.names] = previous = chunk


def _mark_unchanged(runs: Sequence[PassRun]) -> None:
    """As far as the index tells. A module that is printed after its functions changed may still be idle."""
    current: dict[str, dict[Hashable, bytes]] = {}
    """By kind of op and by names: the texts that still hold."""
    touched: set[Name] | None = None
    """What has changed since the whole program was printed, or `None` if it never was."""
    for run in runs:
        chunk = run.chunk
        known = current.get(chunk.op, {}).get(chunk.names)
        is_summary = bool(touched) and not chunk.is_before and _ADAPTOR.search(chunk.header)
        if chunk.names is None:
            run.changed = run is not runs[0] and known != chunk.digest and not is_summary
            current, touched = ({} if run.changed else current), set()
        elif touched is None:
            run.changed = known not in (None, chunk.digest)
        else:
            is_as_in_program = chunk.is_in_program and touched.isdisjoint(chunk.names)
            run.changed = known != chunk.digest and not (is_as_in_program or is_summary)
        if run.changed and chunk.names is not None:
            # The ops around it and inside it are no longer as they were last printed.
            current = {chunk.op: current.get(chunk.op, {})}
            touched = None if touched is None else touched | chunk.names
        current.setdefault(chunk.op, {})[chunk.names] = chunk.digest


def _assign_phases(runs: Sequence[PassRun]) -> None:
    """From the end, since IREE evaluates constants by a whole compilation in the midst of the first."""
    stop = len(runs)
    for phase, landmark in reversed(_LANDMARKS.items()):
        start = next((at for at in reversed(range(stop)) if runs[at].name == landmark), stop)
        inner, prefixes = _INNER_LANDMARKS.get(phase, ("", ()))
        for run in runs[start:stop]:
            phase = run.phase = inner if run.name.startswith(prefixes) else phase
        stop = start
    for run in runs[:stop] if stop < len(runs) else ():
        run.phase = "input"
    runs[0].phase = "start"

"""The story of a compilation in a handful of stops, for a reader who does not yet care about passes."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import groupby
from typing import Final, Literal, NamedTuple

from irexplorer.ir.origin import layers_of
from irexplorer.trace import Step, Trace

Subject = Literal["main", "kernel"]
"""What a milestone's sentence is about: the main function, or the heart of the costliest kernel."""


class _Chapter(NamedTuple):
    title: str
    summary: str
    phases: tuple[str, ...] = ()
    subject: Subject | None = "main"


_CHAPTERS: Final = (
    _Chapter(
        "Your program",
        "One box for each operation, and arrows for the arrays between them.",
        ("start",),
    ),
    _Chapter(
        "Loop nests",
        "Each operation is now a loop nest, so the compiler can treat them all alike.",
        ("input",),
    ),
    _Chapter(
        "Fused",
        "Neighbouring loops are fused, so the arrays between them are never stored.",
        ("abi", "preprocessing", "global-optimization"),
    ),
    _Chapter(
        "Kernels",
        "The work is cut into kernels, and the main function only dispatches them.",
        ("dispatch-creation", "flow"),
    ),
    _Chapter(
        "Scheduled",
        "Each array has its place in a buffer, and each kernel its turn to run.",
        ("stream",),
    ),
    _Chapter(
        "Vector code",
        "Each kernel is cut into tiles, and computes on whole vectors at once.",
        ("executable-sources", "executable-configurations", "executable-targets"),
        "kernel",
    ),
    _Chapter(
        "Ready to run",
        "The kernels are machine code, and a small host program launches them.",
        ("hal", "vm"),
    ),
)
_MODEL: Final = "One box for each layer of your model. A click opens it, down to single operations."
_BY_PHASE: Final = {phase: chapter for chapter in _CHAPTERS for phase in chapter.phases}
_OTHER: Final = _Chapter("Passes", "All that the passes changed.", subject=None)
_UNFINISHED: Final = _Chapter("Stopped", "All that had changed when a pass failed.", subject=None)


@dataclass(frozen=True)
class Milestone:
    """It stands at `step`, and shows all that changed after `since`. The first has no `since`."""

    title: str
    summary: str
    step: int
    since: int | None
    subject: Subject | None = None


def milestones(trace: Trace) -> list[Milestone]:
    """Those in which something changed. Each stands at the last pass that did."""
    found: list[Milestone] = []
    for chapter, group in groupby(trace, key=_chapter_of):
        steps = list(group)
        if trace.error and steps[-1] is trace[-1] and found:
            chapter = _UNFINISHED
        if chapter is _CHAPTERS[0] and any(layers_of(row[-1]) for row in trace.journal.input.ops):
            chapter = chapter._replace(summary=_MODEL)
        if stops := [step.index for step in steps if step.changed or step.index == 0]:
            since = found[-1].step if found else None
            found.append(Milestone(chapter.title, chapter.summary, stops[-1], since, chapter.subject))
    return found


def subject_of(trace: Trace, step: int, since: int | None) -> Subject | None:
    """That of the milestone which shows these changes, if one does."""
    stops = milestones(trace) if since is not None else []
    return next((stop.subject for stop in stops if (stop.step, stop.since) == (step, since)), None)


def milestone_title(step: Step) -> str:
    return _chapter_of(step).title


def _chapter_of(step: Step) -> _Chapter:
    return _BY_PHASE.get(step.phase, _OTHER)

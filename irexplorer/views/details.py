"""What the explorer says in words: about a whole trace, about one step, and about one op."""

from __future__ import annotations

import inspect
import re
import textwrap
from collections import defaultdict
from dataclasses import dataclass
from typing import Final, Literal

from irexplorer.ir import Op, Span
from irexplorer.ir.diagnostic import Diagnostic, innermost
from irexplorer.ir.location import FileLocation
from irexplorer.trace import Diff, Snapshot, Step, Trace
from irexplorer.trace.diff import Mark
from irexplorer.trace.dumps.steps import Dump
from irexplorer.trace.machine_code import CodeLanguage, code_languages
from irexplorer.trace.moment import Moment
from irexplorer.trace.rule_text import RuleText
from irexplorer.trace.why import declined_in
from irexplorer.views import labels
from irexplorer.views.glossary import Term, glossary
from irexplorer.views.milestones import Milestone, milestones
from irexplorer.views.parts import Part, parts
from irexplorer.views.text.highlight import Token, highlight, highlight_python, shorten

_LONGEST_SNIPPET: Final = 16
_LONGEST_RULE: Final = 80
_MOST_MADE: Final = 6
_MOST_DECLINED: Final = 12
_LONGEST_REASON: Final = 300
_LONGEST_ERROR: Final = 2000

_PHASES: Final = {
    "start": "The program as it was given.",
    "input": "Turn the model's operations into loop nests over tensors.",
    "abi": "Decide how arguments and results pass in and out.",
    "preprocessing": "Decide which devices the program runs on.",
    "global-optimization": "Simplify the program as a whole.",
    "dispatch-creation": "Fuse ops into dispatches, each of which will be one kernel launch.",
    "flow": "Move each dispatch's code into an executable, and merge equal ones.",
    "stream": "Give each tensor its memory, and schedule the work.",
    "executable-sources": "Fix how each kernel receives its buffers.",
    "executable-configurations": "Choose tile sizes for each kernel.",
    "executable-targets": "Tile, vectorise and bufferise each kernel.",
    "hal": "Record the work as commands for a device, and compile the kernels.",
    "vm": "Turn what is left into the host program.",
    "": "Passes run by themselves, outside any phase.",
}


@dataclass(frozen=True)
class PhaseOutline:
    name: str
    summary: str


@dataclass(frozen=True)
class StepOutline:
    name: str
    phase: str
    changed: bool
    summary: str
    rewrites: int
    seconds: float


@dataclass(frozen=True)
class Opening:
    """Where an explorer starts. After a failure, `selection` is the op at fault, if the step has it."""

    step: int
    depth: Literal["milestones", "passes"]
    selection: int | None = None


@dataclass(frozen=True)
class Outline:
    phases: list[PhaseOutline]
    steps: list[StepOutline]
    error: str | None
    milestones: list[Milestone]
    opening: Opening
    glossary: list[Term]
    languages: list[CodeLanguage]
    skipped: list[str] | None = None
    """Only for a dump: what was left out of its file."""


@dataclass(frozen=True)
class RuleGroup:
    """The rewrites of a pass that one rule made, by their indices."""

    name: str
    explanation: str
    rewrites: list[int]


@dataclass(frozen=True)
class DeclinedGroup:
    """The ops that one rule left alone for one reason. `op` is the first."""

    rule: str
    reason: str
    count: int
    op: int


@dataclass(frozen=True)
class Paragraph:
    text: str
    is_example: bool = False


@dataclass(frozen=True)
class RewriteDetails:
    rule: str
    description: list[Paragraph]
    matched: list[list[Token]]
    made: list[list[Token]]
    erased: str
    file: str
    source: list[list[Token]]


@dataclass(frozen=True)
class Handle:
    """One of a transform's handles, with the ops that it stands for."""

    name: str
    ops: list[int]
    summary: str


@dataclass(frozen=True)
class StepDetails:
    description: list[Paragraph]
    why: str
    seconds: float
    operations: int
    added: int
    removed: int
    changed: int
    rules: list[RuleGroup]
    rewrite: RewriteDetails | None
    parts: list[Part]
    within: int | None
    """The part that is picked, as this step knows it."""
    handles: list[Handle]
    declined: list[DeclinedGroup]


@dataclass(frozen=True)
class OpDetails:
    name: str
    description: str
    location: str
    mark: Mark | None
    replaces: str
    before: list[list[Token]]
    after: list[list[Token]]


def outline(trace: Trace) -> Outline:
    """The phases and steps, without rebuilding any IR."""
    steps = [
        StepOutline(
            step.name,
            step.phase,
            # A transform that only finds ops is worth a stop too, for what it lights up.
            step.changed or bool(step.record and step.record.handles),
            _summary(step.description),
            len(step.record.rewrites) if step.record else 0,
            step.seconds,
        )
        for step in trace
    ]
    names = dict.fromkeys(step.phase for step in steps)
    phases = [PhaseOutline(name, _PHASES.get(name, "")) for name in names]
    error = shorten(str(trace.error), _LONGEST_ERROR) if trace.error else None
    skipped = trace.skipped if isinstance(trace, Dump) else None
    story = milestones(trace), opening(trace)
    return Outline(phases, steps, error, *story, glossary(), code_languages(trace), skipped)


def opening(trace: Trace) -> Opening:
    if trace.error:
        return Opening(trace[-1].index, "passes", _op_at_fault(trace))
    # One stop beyond the input is no story.
    return Opening(0, "milestones" if len(milestones(trace)) > 2 else "passes")


def _op_at_fault(trace: Trace) -> int | None:
    """An op that the failed pass made is in no step, but it has the location of the op that it came from."""
    if not isinstance(error := trace.error, Diagnostic):
        return None
    ops = trace[-1].diff.after.ops
    if error.op in ops:
        return error.op
    place = innermost(error.location)
    if not isinstance(place, Span | FileLocation):
        return None
    return next((op.id for op in ops.values() if op.parent and innermost(op.location) == place), None)


def step_details(moment: Moment) -> StepDetails:
    """The words are about the pass, and the counts about the moment's own diff."""
    step, diff = moment.step, moment.diff
    firings = defaultdict(list)
    for index, firing in enumerate(step.rewrites):
        firings[firing.rule, firing.explanation].append(index)
    rules = [
        RuleGroup(name.lstrip("_"), _summary(text), indices) for (name, text), indices in firings.items()
    ]
    counts = len(diff.after.ops) - 1, len(diff.added), len(diff.removed), len(diff.changed)
    rule = moment.rule
    rewrite = _rewrite_details(rule, moment.rewrite.root, diff) if rule and moment.rewrite else None
    words = _paragraphs(step.description), step.why
    ops = diff.after.ops
    handles = [
        Handle(name, ids, labels.tally((ops[each].name for each in ids if each in ops), most=3))
        for name, ids in moment.handles.items()
    ]
    return StepDetails(
        *words, step.seconds, *counts, rules, rewrite, parts(diff), moment.within, handles, _declined(step)
    )


def _declined(step: Step) -> list[DeclinedGroup]:
    groups = defaultdict(list)
    for each in declined_in(step):
        groups[each.rule.__name__.lstrip("_"), each.reason].append(each.root)
    return [
        DeclinedGroup(rule, shorten(reason, _LONGEST_REASON), len(ops), ops[0])
        for (rule, reason), ops in list(groups.items())[:_MOST_DECLINED]
    ]


def _rewrite_details(rule: RuleText, root: int, diff: Diff) -> RewriteDetails:
    outermost = [id_ for id_, op in diff.added.items() if op.parent and op.parent.id not in diff.added]
    made = outermost or list(diff.changed)
    lines = [line for id_ in made[:_MOST_MADE] for line in _snippet(diff.after, id_)]
    if len(made) > _MOST_MADE:
        lines.append(highlight(f"// and {len(made) - _MOST_MADE:,} more"))
    return RewriteDetails(
        rule.name.lstrip("_"),
        _paragraphs(rule.explanation),
        _snippet(diff.before, root) if root in diff.before.ops else [],
        lines,
        labels.tally((op.name for op in diff.removed.values()), most=4),
        *_source_of(rule),
    )


def _source_of(rule: RuleText) -> tuple[str, list[list[Token]]]:
    """Where a rule is written, and its code. One typed at a bare prompt has neither."""
    code = rule.source.splitlines()
    if not code:
        return "", []
    if len(code) > _LONGEST_RULE:
        code[_LONGEST_RULE:] = [f"# {len(code) - _LONGEST_RULE:,} more lines"]
    return f"{rule.file}, line {rule.line}", highlight_python(code)


def op_details(diff: Diff, op_id: int) -> OpDetails | None:
    """About an op that is in the IR on either side of `diff`."""
    op = diff.after.ops.get(op_id) or diff.before.ops.get(op_id)
    if op is None:
        return None
    mark = diff.mark(op_id)
    replaced = [old.name for old in diff.predecessors.get(op_id, ())]
    return OpDetails(
        op.name,
        " ".join((inspect.getdoc(type(op)) or "").split()),
        _place(op),
        mark,
        labels.tally(replaced, most=6),
        before=_snippet(diff.before, op_id) if mark in ("removed", "changed") else [],
        after=_snippet(diff.after, op_id) if mark != "removed" else [],
    )


def _snippet(snapshot: Snapshot, op_id: int) -> list[list[Token]]:
    lines = snapshot.lines_of(snapshot.ops[op_id])
    if len(lines) > _LONGEST_SNIPPET:
        lines = [*lines[:2], f"  // {len(lines) - 3:,} more lines", lines[-1]]
    return [highlight(line) for line in lines]


def _place(op: Op) -> str:
    match innermost(op.location):
        case Span() as span:
            return shorten(f"{span.source.name}, line {span.line}", 200)
        case FileLocation(file, line, _):
            return shorten(f"{file}, line {line}", 200)
    return ""


def _paragraphs(docstring: str) -> list[Paragraph]:
    """A line that opens with a dash, or with a label such as "Runs after:", starts a paragraph too."""
    parts = re.split(r"\n\s*?\n|\n(?=- )|(?<=\.)\n(?=[A-Z][\w ]{2,24}: )", docstring.strip())
    return [
        Paragraph(textwrap.dedent(part), is_example=True)
        if part.startswith(" ")
        else Paragraph(" ".join(part.split()))
        for part in parts
    ]


def _summary(docstring: str) -> str:
    return _paragraphs(docstring)[0].text

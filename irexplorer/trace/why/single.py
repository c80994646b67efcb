"""The questions about one op."""

from __future__ import annotations

from itertools import groupby
from typing import Final, NamedTuple

from irexplorer.rewrite.journal import Question
from irexplorer.trace.why.answers import Answer, Answers
from irexplorer.trace.why.evidence import Evidence, Said


class _Wording(NamedTuple):
    yes: str
    no: str
    partly: str
    whether: str


_WORDINGS: Final[dict[Question, _Wording]] = {
    "hoisted": _Wording(
        "Hoisted to load time", "Not hoisted to load time", "Only partly hoisted", "whether to hoist it"
    ),
    "vectorised": _Wording(
        "Vectorised", "Not vectorised", "Only partly vectorised", "whether to vectorise it"
    ),
    "in place": _Wording(
        "Done in place", "Not done in place", "Only partly done in place", "whether to do it in place"
    ),
    "device": _Wording("Given its device", "", "", "which device it is on"),
    "transfer": _Wording("Needs a transfer", "Needs no transfer", "Needs a transfer", "a transfer for it"),
}


def about_op(evidence: Evidence, op: int) -> Answers:
    stand_ins = evidence.stand_ins(op)
    return Answers({each: _answer(evidence, each, evidence.about(stand_ins, each)) for each in _WORDINGS})


def _answer(evidence: Evidence, question: Question, found: list[Said]) -> Answer:
    wording = _WORDINGS[question]
    if not found:
        return Answer(question, None, f"No pass recorded a decision on {wording.whether}.", None, [])
    found = _standing(question, found)
    granted = [each for each in found if each.decision.is_granted]
    if not granted:
        return Answer(question, False, f"{wording.no}.", None, evidence.grounds(found))
    is_whole = len(granted) == len(found) or question == "transfer"
    summary = f"{wording.yes if is_whole else wording.partly}."
    return Answer(question, is_whole, summary, granted[0].step.index, evidence.grounds(found))


def _standing(question: Question, found: list[Said]) -> list[Said]:
    """Leave out the refusals that did not prevail."""
    runs = [list(run) for _, run in groupby(found, key=lambda each: each.step)]
    if question == "hoisted":
        # The pass runs twice: on what the first run left, or else on the load that took its place.
        return next((run for run in runs if all(each.decision.is_granted for each in run)), found)
    if question == "vectorised" and any(each.decision.is_granted for each in runs[-1]):
        # Any loop may leave single elements at its edge. Only the schedule's refusals tell something.
        return [each for each in found if each.decision.is_granted or each.step is not found[-1].step]
    return found

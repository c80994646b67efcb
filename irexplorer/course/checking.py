"""Judge an answer. Whatever the answer does, the learner gets a verdict and never a traceback."""

import dis
import inspect
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Final

import numpy as np

from irexplorer.course.catalogue import Exercise, all_exercises
from irexplorer.course.time_limit import OutOfTime, time_limit
from irexplorer.course.verdict import Blank, Outcome, Verdict, Wrong
from irexplorer.errors import Error, did_you_mean

_LIBRARIES: Final = (str(Path(__file__).parents[1]), str(Path(np.__file__).parent))
_IDLE_INSTRUCTIONS: Final = {"RESUME", "NOP", "RETURN_VALUE"}

listeners: list[Callable[[Verdict], None]] = []
"""Told of every verdict. The grader is one."""


def check(name: str, answer: object) -> Verdict:
    """Run an answer to the exercise of this name. If it is wrong, the verdict has a hint or an example."""
    exercises = all_exercises()
    if not isinstance(name, str) or name not in exercises:
        close = did_you_mean(name, exercises) if isinstance(name, str) else None
        remedy = close or 'give the name in quotes and then the answer, as in check("relu", relu)'
        raise Error("the course has no exercise of that name", remedy=remedy)
    verdict = _verdict(exercises[name], answer)
    for listener in listeners:
        listener(verdict)
    return verdict


def _verdict(exercise: Exercise, answer: object) -> Verdict:
    try:
        if _is_blank(answer):
            raise Blank
        with time_limit(exercise.seconds), np.errstate(all="ignore"):
            return Verdict(exercise.name, Outcome.CORRECT, exercise.judge(answer))
    except (Exception, SystemExit, OutOfTime) as error:
        if isinstance(error, Blank | NotImplementedError) or isinstance(error.__cause__, NotImplementedError):
            message = f"Write your answer as `{exercise.name}`, run its cell, and then run this check."
            return Verdict(exercise.name, Outcome.BLANK, message)
        wrong = _explained(error)
        return Verdict(exercise.name, Outcome.WRONG, wrong.message, wrong.evidence, wrong.hint)


def _is_blank(answer: object) -> bool:
    """None, `...`, an empty text, or a function whose body is no more than those."""
    if inspect.isfunction(answer):
        return all(
            each.opname in _IDLE_INSTRUCTIONS or ("CONST" in each.opname and each.argval in (None, ...))
            for each in dis.get_instructions(answer)
        )
    return answer is None or answer is ... or (isinstance(answer, str) and not answer.strip())


def _explained(error: BaseException) -> Wrong:
    match error:
        case Wrong():
            return error
        case Error():
            return Wrong("The compiler stopped at your answer.", evidence={"": str(error)})
        case OutOfTime():
            hint = "Look for a loop whose condition never becomes false."
            return Wrong("Your answer did not finish, so it was stopped.", hint, _place_of(error))
    evidence = {"it raised": traceback.format_exception_only(error)[-1].strip(), **_place_of(error)}
    return Wrong("Your answer could not be run.", evidence=evidence)


def _place_of(error: BaseException) -> dict[str, str]:
    """The last line that ran of the learner's own code."""
    frames = traceback.extract_tb(error.__traceback__)
    own = [each for each in frames if not each.filename.startswith(_LIBRARIES) and each.name != "__exit__"]
    return {f"in {each.name}, line {each.lineno}": each.line or "" for each in own[-1:]}

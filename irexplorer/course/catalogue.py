"""The exercises of the course. Each file in `exercises/` declares those of one lesson."""

import pkgutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from typing import Any, Final

Judge = Callable[[Any], str]
"""Runs an answer. It raises `Wrong` or `Blank`, or gives a sentence on what the learner has achieved."""

_FOLDER: Final = "irexplorer.course.exercises"


@dataclass(frozen=True)
class Exercise:
    name: str
    """Also the variable in which the lesson keeps the answer, where a grader looks for it."""
    lesson: str
    judge: Judge
    seconds: float
    """The CPU time after which an answer is taken never to end."""


_declared: dict[str, Exercise] = {}


def exercises_of(lesson: str, seconds: float = 20) -> Callable[[Judge], Judge]:
    """A decorator that makes a function the exercise of its own name, in a lesson such as "01_tour"."""

    def declare(judge: Judge) -> Judge:
        if taken := _declared.get(judge.__name__):
            raise ValueError(f"{taken.lesson} already has an exercise named '{taken.name}'")
        _declared[judge.__name__] = Exercise(judge.__name__, lesson, judge, seconds)
        return judge

    return declare


@cache
def all_exercises() -> Mapping[str, Exercise]:
    """By name, in the order of the course."""
    for module in pkgutil.iter_modules(import_module(_FOLDER).__path__):
        import_module(f"{_FOLDER}.{module.name}")
    return dict(sorted(_declared.items(), key=lambda entry: entry[1].lesson))

"""What holds of every lesson without running it."""

import re

import nbformat
import pytest

from irexplorer.course.catalogue import all_exercises
from support.course import LESSONS, answers_to, code_of, read

pytestmark = pytest.mark.parametrize("lesson", LESSONS, ids=lambda lesson: lesson.stem)


def test_a_lesson_is_saved_clean_and_knows_its_name(lesson):
    notebook = read(lesson)
    nbformat.validate(notebook)
    assert not any(cell.get("outputs") for cell in notebook.cells)
    assert notebook.metadata.irexplorer.lesson == lesson.stem


def test_each_of_two_or_more_exercises_is_checked_under_its_own_name(lesson):
    declared = {name for name, each in all_exercises().items() if each.lesson == lesson.stem}
    assert len(declared) >= 2
    assert set(re.findall(r'\bcheck\("(\w+)", \1\)', code_of(read(lesson)))) == declared


def test_each_exercise_has_a_solution_and_a_wrong_answer(lesson):
    declared = [name for name, each in all_exercises().items() if each.lesson == lesson.stem]
    answers = answers_to(lesson)
    assert {(each.exercise, each.is_right) for each in answers} == {
        (name, is_right) for name in declared for is_right in (True, False)
    }
    assert all(each.cells and (each.is_right or each.quotation) for each in answers)

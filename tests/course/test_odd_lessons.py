"""Half of the lessons. The other half has a file of its own, so that two workers can share them."""

import pytest

from support.course import LESSONS, check_lesson, runs_of


@pytest.mark.parametrize(("lesson", "with_vulkan"), list(runs_of(LESSONS[0::2])))
def test_a_lesson_runs_and_its_checks_tell_right_from_wrong(lesson, with_vulkan, tmp_path):
    check_lesson(lesson, with_vulkan, tmp_path)

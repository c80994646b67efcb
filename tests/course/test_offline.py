"""A lesson that downloads models must also finish without them, and its exercises must need none."""

import pytest

from support.course import LESSONS, answers_to, downloads, read, run_with_answers, text_of


@pytest.mark.parametrize("lesson", list(filter(downloads, LESSONS)), ids=lambda lesson: lesson.stem)
def test_a_lesson_says_what_it_skipped_and_what_to_install(lesson, tmp_path):
    nothing_cached = {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path)}
    cells = run_with_answers(read(lesson), answers_to(lesson), nothing_cached, tmp_path)
    skips = [text for text in map(text_of, cells) if text.startswith("Skipped: ")]
    assert skips
    assert all("the `course` extra" in text for text in skips)

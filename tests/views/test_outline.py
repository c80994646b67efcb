"""Milestones, the parts of a step, and the glossary."""

from collections import Counter
from itertools import pairwise

import pytest

from irexplorer.passes.pipeline import default_pipeline
from irexplorer.views.answers import Answers
from irexplorer.views.glossary import glossary
from irexplorer.views.milestones import _BY_PHASE, milestones
from support.traces import DENSE_LAYER, REDUNDANT, fail, lower, trace_of


@pytest.fixture(scope="module")
def compiled():
    return trace_of(DENSE_LAYER)


def test_milestones_cover_every_change_once(compiled):
    stops = milestones(compiled)
    titles = "Your program, Loop nests, Fused, Kernels, Scheduled, Vector code, Ready to run"
    assert ", ".join(stop.title for stop in stops) == titles
    assert all(later.since == earlier.step for earlier, later in pairwise(stops))
    assert stops[-1].step == max(step.index for step in compiled if step.changed)


def test_every_phase_belongs_to_a_milestone():
    assert list(_BY_PHASE) == ["start", *default_pipeline().phases]


@pytest.mark.parametrize(("last", "title"), [(lower, "Passes"), (fail, "Stopped")])
def test_passes_of_the_users_own_make_one_milestone(last, title):
    assert [stop.title for stop in milestones(trace_of(REDUNDANT, "cse", last))] == ["Your program", title]


def test_a_picked_executable_stays_picked_when_it_is_lowered(compiled):
    answers = Answers(compiled)

    def details(step, within=None):
        return answers.answer("step_details", {"step": compiled[step].index, "within": within})

    parts = details("iree-codegen-generic-vectorization")["parts"]
    assert [(part["name"], part["changed"]) for part in parts] == [
        ("main_dispatch_0_matmul_8x32x16_f32", True),
        ("main", False),
    ]
    picked = parts[0]["op"]
    earlier = details("iree-flow-annotate-dispatches", picked)
    assert earlier["within"] == earlier["parts"][0]["op"] != picked
    assert details("input", picked)["within"] is None


def test_no_word_has_two_meanings():
    spellings = Counter(spelling.lower() for term in glossary() for spelling in term.spellings)
    assert [spelling for spelling, count in spellings.items() if count > 1] == []
    assert all(spelling.replace(" ", "").replace("-", "").isalpha() for spelling in spellings)

import pytest

from irexplorer.errors import Error
from irexplorer.views.answers import Answers
from support.traces import DENSE_LAYER, REDUNDANT, lower, trace_of

TWICE = REDUNDANT.replace("%again = arith.addf", "%again = arith.subf")


def text(lines):
    return ["".join(text for text, _ in tokens) for tokens in lines]


def test_equal_rewrites_are_grouped_and_each_has_its_own_diff():
    answers = Answers(trace_of(TWICE, lower))
    whole = answers.answer("step_details", {"step": 1})
    assert [(rule["name"], rule["rewrites"]) for rule in whole["rules"]] == [("subtract_by_adding", [0, 1])]
    one = answers.answer("step_details", {"step": 1, "rewrite": 0})
    assert (whole["added"], one["added"], one["removed"]) == (4, 2, 1)
    assert text(one["rewrite"]["matched"]) == ["%again = arith.subf %x, %y : f32"]
    assert [line.split()[2] for line in text(one["rewrite"]["made"])] == ["arith.negf", "arith.addf"]
    assert text(one["rewrite"]["source"])[1].startswith("def subtract_by_adding(")


def test_a_selection_is_followed_to_the_rewrite_that_replaces_it():
    trace = trace_of(TWICE, lower)
    second = trace[1].rewrites[1].op
    found = [
        Answers(trace).answer("provenance", {"step": 1, "rewrite": n, "selection": second}) for n in (0, 1)
    ]
    assert found[0]["ops"] == [second]
    assert len(found[1]["ops"]) == 2


@pytest.mark.parametrize(
    "moment", [{"step": 0, "rewrite": 0}, {"step": 1, "rewrite": 2}, {"step": 0, "since": 1}]
)
def test_a_moment_that_never_was_is_an_error(moment):
    with pytest.raises(Error, match=r"no rewrite|comes after"):
        Answers(trace_of(TWICE, lower)).answer("step_details", moment)


def test_the_first_rewrite_of_every_rule_can_be_shown():
    trace = trace_of(DENSE_LAYER)
    answers = Answers(trace)
    for step in trace:
        for rule in answers.answer("step_details", {"step": step.index})["rules"]:
            moment = {"step": step.index, "rewrite": rule["rewrites"][0]}
            assert answers.answer("step_details", moment)["rewrite"]["source"]
            assert answers.answer("graph", {**moment, "folds": {}})["nodes"]
            assert answers.answer("diff", moment)

"""Whatever an answer is or does, the learner gets a verdict."""

import dataclasses
import signal
import time

import numpy as np
import pytest

import irexplorer as ix
from irexplorer.course import check, time_limit
from irexplorer.course.catalogue import all_exercises
from irexplorer.course.comparing import compare, trials
from irexplorer.course.verdict import Outcome, Verdict, Wrong
from irexplorer.extend import Declined, op_class, rule
from support.course import LESSONS, answers_to

Negate, Transpose = op_class("stablehlo.negate"), op_class("stablehlo.transpose")


def does_nothing(x):
    """A docstring is no answer."""


@rule
def unwritten(op: Negate, build):
    raise NotImplementedError


@rule
def raises(op: Negate, build):
    return 1 / 0


@rule
def fires_for_ever(op: Negate, build):
    return build(Negate(operand=op.operand))


@rule
def loops(op: Negate, build):
    while True:
        pass


@pytest.mark.parametrize("answer", [None, ..., " \n", does_nothing, unwritten])
def test_a_blank_is_told_so(answer):
    verdict = check("cancel_negations", answer)
    assert verdict.outcome is Outcome.BLANK
    assert not verdict


@pytest.mark.parametrize("name", all_exercises())
def test_no_exercise_takes_an_answer_of_no_use(name):
    verdict = check(name, object())
    assert verdict.outcome is Outcome.WRONG
    assert "could not be run" not in verdict.message


@pytest.mark.parametrize(
    ("name", "answer", "words"),
    [
        ("relu", 3, "asks for MLIR"),
        ("relu", "func.func @main(%x: f32) {", "error: "),
        ("relu", "func.func @main(%x: f32) -> f32 { return %x : f32 }", "should be  (tensor<2x3xf32>)"),
        ("cancel_negations", lambda op, build: op, "a function with `@rule` above it"),
        ("cancel_negations", raises, "ZeroDivisionError"),
        ("cancel_negations", fires_for_ever, "had not finished"),
        ("leaky_relu", lambda x: x.nothing, "nothing"),
        ("leaky_relu", lambda x: "text", "not an array of numbers"),
        ("leaky_relu", lambda x: exit(), "SystemExit"),
        ("needs_global", lambda program: [["merged"]], "These are not the values"),
        ("update_row", lambda a, row: a, "gives one result, and should give 2"),
        ("pack", lambda each: [0.5] * len(each), "whole numbers"),
        ("pack", lambda each: [np.nan] * len(each), "whole numbers"),
        ("pack", lambda each: each.reverse() or [0] * len(each), "changes its list"),
        ("gpu_tiles", {"workgroup": (32, 32), "thread": (4, 4), "block": 8.5}, "whole numbers"),
        ("gpu_tiles", {"workgroup": np.full(2, 32), "thread": [4, 4], "block": 8 / 2}, "The tiles are right"),
    ],
)
def test_a_mistake_is_explained(name, answer, words):
    verdict = check(name, answer)
    assert verdict.outcome is Outcome.WRONG
    assert words in repr(verdict)


@pytest.mark.parametrize(
    "name", ["scaled_product", "needs_global", "standardised", "fingerprint", "pack", "fold_batch_norm"]
)
def test_a_forgotten_return_is_named(name):
    assert check(name, lambda *arguments: [].append(arguments)).message == "Your function returns nothing."


@pytest.mark.parametrize("name", ["outer_sum", "matmul_transposed", "row_maxima", "one_nest"])
def test_a_loop_of_the_wrong_kind_fails_although_the_numbers_are_right(name):
    answers = (each for lesson in LESSONS for each in answers_to(lesson))
    text = next(each for each in answers if each.exercise == name).cells[0].split("\n", 1)[1]
    assert check(name, text)
    for kind, other in ('"parallel"', '"reduction"'), ('"reduction"', '"parallel"'):
        if kind in text:
            assert f"is marked {other}" in check(name, text.replace(kind, other, 1)).message


@pytest.mark.parametrize("container", [np.asarray, tuple])
def test_a_rule_may_work_out_its_attributes_in_numpy(container):
    @rule
    def merge(op: Transpose, build):
        if not isinstance(inner := op.operand.producer, Transpose):
            return Declined("its operand is no transpose")
        order = container(np.take(inner.permutation, op.permutation))
        return build(Transpose(operand=inner.operand, permutation=order))

    assert check("merge_transposes", merge)


def test_several_results_may_come_in_a_list():
    compare(lambda x: [x, x[0]], lambda x: (x, x[0]), trials(x=np.empty(3)))


def test_a_loop_that_keeps_what_it_makes_is_stopped_before_memory_runs_out(monkeypatch):
    monkeypatch.setattr(time_limit, "_MOST_GROWTH", 20 << 20)

    def hoard(temporaries):
        kept = []
        while len(kept) < 10:
            kept.append(b"x" * (40 << 20))
            time.sleep(0.1)

    assert "did not finish" in repr(check("pack", hoard))


def test_an_endless_loop_is_stopped(monkeypatch):
    exercises, handler = all_exercises(), signal.getsignal(signal.SIGINT)
    check("cancel_negations", raises)  # So that the interrupt does not fall in an import.
    hurried = dataclasses.replace(exercises["cancel_negations"], seconds=0.5)
    monkeypatch.setitem(exercises, "cancel_negations", hurried)
    assert "did not finish" in repr(check("cancel_negations", loops))
    assert signal.getsignal(signal.SIGINT) is handler


def test_a_misspelt_exercise_is_an_error():
    with pytest.raises(ix.Error, match="did you mean 'scale_rows'"):
        check("scale_row", None)


def test_a_learners_text_stays_text():
    markup = "<img src=x>`<b>`"
    html = Verdict("relu", Outcome.WRONG, markup, {markup: markup}, markup)._repr_html_()
    assert "<img" not in html
    assert html.count("&lt;img src=x&gt;") == 4


def test_a_counterexample_is_the_first_input_that_differs():
    with pytest.raises(Wrong) as raised:
        compare(lambda x: np.minimum(x, 2), lambda x: x, trials(x=np.empty(3, np.int32)))
    assert raised.value.message == "The result is 2 at [2], and should be 3."
    assert raised.value.evidence == {"x": "[1 2 3]", "yours gives": "[1 2 2]", "should be": "[1 2 3]"}


def test_extremes_tell_the_zeros_apart():
    example = np.empty(7, np.float32)
    compare(lambda x: x * 1, lambda x: x, trials(extremes=True, x=example), tolerance=0)
    with np.errstate(all="ignore"), pytest.raises(Wrong, match=r"should be -0\.0"):
        compare(lambda x: x + 0, lambda x: x, trials(extremes=True, x=example), tolerance=0)

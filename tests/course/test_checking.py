"""Whatever an answer is or does, the learner gets a verdict."""

import dataclasses
import signal

import numpy as np
import pytest

import irexplorer as ix
from irexplorer.course import check
from irexplorer.course.catalogue import all_exercises
from irexplorer.course.comparing import compare, trials
from irexplorer.course.verdict import Outcome, Verdict, Wrong
from irexplorer.extend import op_class, rule

Negate = op_class("stablehlo.negate")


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
    ],
)
def test_a_mistake_is_explained(name, answer, words):
    verdict = check(name, answer)
    assert verdict.outcome is Outcome.WRONG
    assert words in repr(verdict)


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

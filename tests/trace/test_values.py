"""The values of a step, and the first NaN."""

import threading
import time

import ml_dtypes
import numpy as np
import pytest

import irexplorer as ix
from irexplorer.trace.inputs import inputs_for
from irexplorer.trace.values.summary import summary_of
from irexplorer.views.answers import Answers
from irexplorer.views.values import heat_map_of, histogram_of
from support.manual import DOCS, run_examples


def softmax(x, w):
    e = np.exp(x @ w)
    return e / e.sum(axis=1, keepdims=True)


X = np.linspace(-1, 1, 32 * 8, dtype=np.float32).reshape(32, 8)
X[5] = 100
W = np.linspace(-1, 1, 8 * 16, dtype=np.float32).reshape(8, 16) + np.float32(0.1)
with np.errstate(all="ignore"):
    EXPECTED = softmax(X, W)
NANS = int(np.isnan(EXPECTED).sum())


@pytest.fixture(scope="module")
def trace():
    return ix.trace(softmax, X, W)


def last_of(trace, phase):
    return [step for step in trace if step.phase == phase][-1]


def untouched(source, *examples):
    return ix.trace(source, *examples, passes="cse")


def answered(answers, name, **query):
    while (answer := answers.answer(name, query))["progress"] is not None:
        time.sleep(0.01)
    return answer


@pytest.mark.parametrize("phase", ["start", "input", "flow", "stream", "executable-targets", "hal", "vm"])
def test_every_level_shows_the_result_and_finds_the_line(trace, phase):
    step = last_of(trace, phase)
    values = step.values()
    assert values.error is None
    # From the stream phase on, this is what the last dispatch wrote.
    names = [
        name for name in values if name.startswith(("stream.cmd", "hal.command")) or "call_variadic" in name
    ]
    name = next(name for name in names or values if values[name].nans and name[0] != "@")
    assert (values[name].shape, values[name].nans) == ((32, 16), NANS)
    assert values[name].high == pytest.approx(np.nanmax(EXPECTED), rel=1e-4)
    np.testing.assert_allclose(values.array(name), EXPECTED, rtol=1e-4)
    line = int(trace.first_nan(step=step.index).source.split(":")[-2])
    assert line == softmax.__code__.co_firstlineno + 2


def test_a_fused_nan_is_put_down_to_one_scalar_op(trace):
    found = trace.first_nan(step=last_of(trace, "flow").index)
    assert (found.name, found.index) == ("arith.divf", tuple(np.argwhere(np.isnan(EXPECTED))[0]))
    assert found.notes[0].startswith("The infinity came from math.exp on line")


def test_a_mask_and_unwritten_memory_are_no_fault():
    def masked(x):
        e = np.exp(np.where(x > 0, x, -np.inf))
        return e / e.sum()

    trace = ix.trace(masked, np.float32([1, -1]), passes="iree-stablehlo-to-iree-input")
    assert trace.first_nan() is None
    assert trace.first_nan(step=-1) is None
    assert any(each.unwritten for each in trace[-1].values().values())
    assert trace.first_nan(np.float32([-1, -1])).operands == ("%e = 0", "%4 = 0")


def test_nans_in_the_arguments_are_told_from_new_ones():
    trace = untouched(lambda x: np.sqrt(x + 1), np.float32([np.nan, 0, -3]))
    found = trace.first_nan()
    assert (found.name, found.index, found.notes) == (
        "stablehlo.sqrt",
        (2,),
        ("Argument 0 already holds a NaN.",),
    )
    assert "stablehlo.add is the first to pass on a NaN, at [0]" in str(
        trace.first_nan(np.float32([np.nan, 0, 0]))
    )


def test_a_nan_that_is_thrown_away_or_a_constant():
    trace = untouched(lambda x: np.where(x > 0, np.log(x), 0), np.float32([1, -1]))
    assert trace.first_nan().notes == ("No NaN reaches the results, so this one may do no harm.",)
    trace = untouched(lambda x: np.where(x > 0, x, np.nan), np.float32([1, -1]))
    assert trace.first_nan().name == "stablehlo.select"
    assert trace.first_nan(np.float32([1, 1])) is None


LOOP = """
func.func @main(%x: tensor<2xf32>, %at: index) -> f32 {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %four = arith.constant 4 : index
  %last = scf.for %i = %zero to %four step %one iter_args(%y = %x) -> tensor<2xf32> {
    %log = math.log %y : tensor<2xf32>
    scf.yield %log : tensor<2xf32>
  }
  %element = tensor.extract %last[%at] : tensor<2xf32>
  return %element : f32
}"""


def test_a_loop_and_a_run_that_fails():
    trace, x = untouched(LOOP), np.float32([1e9, 2])
    values = trace[0].values(x, 7)
    assert "out of bounds" in values.error.message
    assert (values["%log"].trips, values["%log"].nans) == (4, 2)
    np.testing.assert_allclose(values.array("%log", trip=1), np.log(np.log(x)), rtol=1e-6)
    assert "%element" not in values
    assert values[trace.first_nan(x, 7).op] is values["%log"]
    story = str(trace.first_nan(x, 7))
    assert story.startswith("<input>:7:")
    assert "math.log makes the first NaN, at [1] on trip 2" in story
    assert "Later the run stopped" in story
    with pytest.raises(ix.Error, match="no trip 4"):
        values.array("%log", trip=4)
    with pytest.raises(ix.Error, match="did you mean '%log'"):
        values["%logs"]
    with pytest.raises(ix.Error, match="2 arguments"):
        trace[0].values(x)


@pytest.mark.parametrize(
    ("array", "words"),
    [
        (np.array([True, False, False, False]), "4 bool: 25% true"),
        (np.int64([-(2**63), 2**63 - 1]), "2 int64: -9223372036854775808 … 9223372036854775807"),
        (np.complex64([3 + 4j, 0, complex(np.inf, np.nan)]), "3 complex64: |z| 0 … 5, 1 NaN"),
        (np.array([1.5, -np.inf, np.nan], ml_dtypes.bfloat16), "3 bfloat16: 1.5, 1 NaN, 1 -inf"),
        (np.float16([6e4, 6e4, 1e-7]), "3 float16: 1.19e-7 … 60000"),
        (np.float64([1e308, 1e308, -1e308]), "3 float64: -1e308 … 1e308"),
        (np.broadcast_to(np.float32(np.inf), (3, 1000)), "3×1000 float32: 3,000 inf"),
        (np.zeros((0, 3), np.float32), "0×3 float32: empty"),
        (np.array(2, np.uint8), "scalar uint8: 2"),
    ],
)
def test_every_kind_of_element(array, words):
    summary = summary_of(array)
    assert repr(summary) == words
    assert summary.mean is None or np.isfinite(summary.mean)
    histogram, heat_map = histogram_of(array), heat_map_of(array)
    assert histogram is None or sum(histogram.counts) == array.size - summary.nans - summary.infinities
    assert heat_map is None or all(shade is None or -1 <= shade <= 1 for shade in heat_map.shades)


def test_one_nan_in_a_million_stays_visible():
    array = np.ones((3, 700, 500, 1), np.float32)
    array[2, 350, 499] = np.nan
    heat_map = heat_map_of(array)
    assert heat_map.slice == [2, None, None, 0]
    row, column = divmod(heat_map.words.index("NaN"), len(heat_map.columns))
    assert (heat_map.rows[row], heat_map.columns[column]) == ("341:352", "496:500")
    assert len(heat_map.words) <= 64 * 64
    assert set(heat_map_of(array, [1, None, None, 0]).words) == {"1"}


def test_the_explorer_follows_a_selection_into_a_dispatch(trace):
    answers, step = Answers(trace), last_of(trace, "vm").index
    details = answered(answers, "value_details", step=step, selection=trace.first_nan().op)
    assert dict(details["facts"])["Not finite"] == f"{NANS} NaN"
    assert details["heat_map"]["words"].count("NaN") == NANS
    main = next(op for op in trace[0].module.children())
    labels = answered(answers, "values", step=0, nodes={f"op{main.id}": [main.id, main.id]})["labels"]
    assert labels[f"op{main.id}"]["flag"] == "NaN inside"


def test_an_endless_run_gives_way_to_the_next():
    endless = untouched("""
    func.func @main(%go: i1) {
      cf.br ^again
    ^again:
      cf.cond_br %go, ^again, ^done
    ^done:
      return
    }""")
    answers = Answers(endless)
    answers.values.give(inputs_for(endless, [True]))
    assert 0 <= answers.answer("values", {"step": 0, "nodes": {}})["progress"] < 1
    answers.values.give(inputs_for(endless, [False]))
    assert answered(answers, "values", step=0, nodes={})["error"] is None
    for thread in threading.enumerate():
        if thread.name == "irexplorer values":
            thread.join()


def test_the_manual(tmp_path):
    found = run_examples("values.md", tmp_path)["trace"].first_nan()
    assert str(found).partition("examples.py")[2] in (DOCS / "values.md").read_text()

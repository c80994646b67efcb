"""Programs are called as their models were, and share memory with other libraries."""

import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import ml_dtypes
import numpy as np
import pytest

import irexplorer as ix
from irexplorer.runtime.calling.fixed_values import fixed
from irexplorer.runtime.calling.signature import as_array

X = np.arange(6, dtype=np.float32).reshape(2, 3)
PARAMS = {"w": X.T.copy(), "layers": [X[0, :2], None]}
EXPECTED = X @ X.T + X[0, :2]


class Output(NamedTuple):
    logits: object
    extra: object


@dataclass
class Extra:
    total: object


def model(params, x, *, mode):
    y = x @ params["w"] + params["layers"][0]
    return Output(y if mode == "plain" else -y, {"extra": Extra(x.sum()), "mode": mode})


@pytest.fixture(scope="module")
def trace():
    return ix.trace(model, PARAMS, X, kwargs={"mode": "plain"})


def test_every_way_to_run_takes_and_gives_nests(trace):
    resumed = ix.compile(trace["cse"].text, target="interpreter")
    for run in trace.program, trace[0].run, trace[-1].run, resumed:
        logits, extra = run(PARAMS, x=X, mode="plain")
        assert np.array_equal(logits, EXPECTED)
        assert extra == {"extra": Extra(15), "mode": "plain"}
    assert np.array_equal(trace.program(trace.program.to_device(PARAMS), X).logits, EXPECTED)


def test_the_debuggers_take_nests_and_keep_the_examples(trace):
    assert [each.shape for each in trace.example_arguments] == [(3, 2), (2,), (2, 3)]
    assert trace.first_nan(PARAMS, x=X) is None
    assert trace.first_nan(PARAMS, x=X * np.nan) is not None
    assert trace.profile(PARAMS, x=X) is not None


@pytest.mark.parametrize(
    ("arguments", "keywords", "message"),
    [
        (({**PARAMS, "w": X}, X), {}, r"params\['w'\] has the shape \(2, 3\)"),
        (({"w": X.T}, X), {}, r"params\['layers'\] is missing"),
        (({**PARAMS, "b": X}, X), {}, r"params\['b'\] was not in the examples"),
        (({**PARAMS, "layers": []}, X), {}, r"params\['layers'\] has the length 0"),
        (({**PARAMS, "layers": [X[0, :2], X]}, X), {}, r"params\['layers'\]\[1\] is an array"),
        ((X, X), {}, "params is an array, where a dict is needed"),
        ((PARAMS, X), {"mode": "other"}, "mode is 'other'"),
        ((PARAMS, X), {"x": X}, "given 'x' twice"),
        ((PARAMS,), {}, "not given 'x'"),
    ],
)
def test_a_mismatch_names_its_path(trace, arguments, keywords, message):
    with pytest.raises(ix.Error, match=message):
        trace.program(*arguments, **keywords)


def test_a_saved_program_needs_no_class_and_no_framework(trace, tmp_path):
    trace.program.save(tmp_path / "f.irx")
    script = f"""
import sys, numpy as np, irexplorer as ix
x = np.ones((2, 3), np.float32)
y = ix.load({str(tmp_path / "f.irx")!r})(dict(w=x.T, layers=[x[0, :2]]), x)
assert y.logits is y["logits"] is y[0] and y.logits[0, 0] == 4 and y.extra["extra"].total == 6
ix.compile(np.tanh, x, target="interpreter")
assert not {{"jax", "torch", "onnx"}} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True, cwd=Path(ix.__file__).parents[1])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [("'x': _2", "'x': _1", "does not fit"), ("v1:call", "v1:exec", "cannot be read")],
)
def test_an_edited_convention_is_refused(trace, old, new, message):
    with pytest.raises(ix.Error, match=message):
        ix.compile(trace[0].text.replace(old, new), target="interpreter")


@pytest.mark.parametrize(
    ("dynamic", "message"),
    [
        ({"x": [0]}, "dynamic cannot be"),
        ({"y": {0: "n"}}, "not an argument"),
        ({1: {2: "n"}}, "axis 2 of x"),
        ({"x": {0: "n"}, "params['w']": {0: "n"}}, r"'n' is 3 in params\['w'\], but 2 in x"),
    ],
)
def test_dynamic_is_checked(dynamic, message):
    with pytest.raises(ix.Error, match=message):
        ix.compile(model, PARAMS, X, kwargs={"mode": "plain"}, dynamic=dynamic)


def test_a_missing_extra_is_named(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnx", None)
    (tmp_path / "m.onnx").touch()
    with pytest.raises(ix.Error, match=r'pip install "\.\[onnx\]"'):
        ix.compile(tmp_path / "m.onnx")
    with pytest.raises(ix.Error, match=r"pathlib\.Path"):
        ix.compile("m.onnx")


@pytest.mark.parametrize("dtype", [np.float32, ml_dtypes.bfloat16, bool])
def test_memory_crosses_dlpack_both_ways(trace, dtype):
    placed = trace.program.to_device(X.astype(dtype))

    class Foreign:
        __dlpack__, __dlpack_device__ = placed.__dlpack__, placed.__dlpack_device__

    back = as_array(Foreign(), "x")
    assert (back.dtype, back.ctypes.data) == (placed.dtype, np.asarray(placed).ctypes.data)
    Foreign.__dlpack_device__ = lambda self: (2, 0)
    with pytest.raises(ix.Error, match="x is on"):
        as_array(Foreign(), "x")


def test_a_named_tuple_of_numbers_goes_to_the_device_as_one_array():
    pair = NamedTuple("Pair", [("first", float), ("second", float)])(1.0, 2.0)
    program = ix.compile(np.negative, np.zeros(2), target="interpreter")
    assert program(program.to_device(pair)).tolist() == [-1, -2]


def test_a_fixed_zero_keeps_its_sign():
    assert [fixed(0.0).matches(each) for each in (0.0, -0.0, 0, False)] == [True, False, False, False]

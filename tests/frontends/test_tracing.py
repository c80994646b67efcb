"""Tracing NumPy functions: what the IR looks like, where it points, and what is refused."""

import copy
import functools
import math
import re

import ml_dtypes
import numpy as np
import pytest
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

import irexplorer as ix
from irexplorer import ir
from irexplorer.api.inputs.sources import load
from support.numpy_programs import assert_same

X = np.arange(-2, 4, dtype=np.float32).reshape(2, 3)
TABLE = np.arange(12.0).reshape(4, 3)


def interpret(function, *arguments):
    return ix.compile(function, *arguments, target="interpreter")(*arguments)


def marked(location):
    return location.source.text[location.start : location.end]


def ops_of(function, *arguments):
    return load(function, arguments).children()[0].children()


def layer(x, bias):
    hidden = x @ TABLE.T + bias
    return np.maximum(hidden, 0)


def test_values_keep_their_python_names():
    text = ir.format_ir(load(layer, [X, np.ones(4)]))
    assert "@main(%x: tensor<2x3xf32>, %bias: tensor<4xf64>) -> tensor<2x4xf64>" in text
    assert "%hidden = stablehlo.add" in text
    assert "%TABLE = stablehlo.constant" in ir.format_ir(load(lambda x: x[0] * TABLE, [X]))
    assert "(%a: tensor<f64>, %rest0: tensor<i64>)" in ir.format_ir(load(lambda a, *rest: a, [1.0, 2]))


def test_each_op_points_at_its_expression():
    places = {op.name: marked(op.location) for op in ops_of(layer, X, np.ones(4))}
    assert places["stablehlo.dot_general"] == "x @ TABLE.T"
    assert places["stablehlo.add"] == places["stablehlo.broadcast_in_dim"] == "x @ TABLE.T + bias"
    assert places["stablehlo.maximum"] == "np.maximum(hidden, 0)"
    assert places["func.return"] == "def layer(x, bias):"


def test_places_hold_in_hot_loops_and_after_wide_characters():
    def decay(ξ):
        for _ in range(40):
            ξ = np.exp(-ξ).clip(0)
        return ξ

    assert {marked(op.location) for op in ops_of(decay, X)[:-1]} == {"-ξ", "np.exp(-ξ)", "np.exp(-ξ).clip(0)"}
    assert_same(interpret(ix.trace(decay, X, passes="cse")[0].text, X), decay(X))


def test_a_notebook_cell_is_the_source():
    shell = InteractiveShell.instance(config=Config({"HistoryManager": {"enabled": False}}))
    try:
        shell.run_cell("import numpy as np\ndef f(x):\n    return np.tanh(x) + 1", store_history=True)
        location = ops_of(shell.user_ns["f"], X)[0].location
    finally:
        InteractiveShell.clear_instance()
    assert (location.source.name, location.line, marked(location)) == ("In[1]", 3, "np.tanh(x)")


def test_every_step_of_a_traced_function_runs():
    def attention(q, k, v):
        scores = np.einsum("hid,hjd->hij", q, k) / math.sqrt(q.shape[-1])
        scores = np.where(np.tri(len(q[0]), dtype=bool), scores, -np.inf)
        weights = np.exp(scores - scores.max(axis=-1, keepdims=True))
        weights /= weights.sum(axis=-1, keepdims=True)
        return weights @ v

    arguments = list(np.random.default_rng(0).standard_normal((3, 2, 19, 8)))
    trace = ix.trace(attention, *arguments)
    for step in {step.phase: step for step in trace}.values():
        assert_same(step.run(*arguments), attention(*arguments))
    assert_same(trace.program(*arguments), attention(*arguments))


def test_float64_is_vectorised():
    trace = ix.trace(lambda x: x * x + 1, np.ones(1024))
    assert any(re.search(r"math.fma .* : vector<[0-9x]+xf64>", step.text) for step in trace if step.changed)


def test_explore_takes_a_function():
    explorer = ix.explore(layer, X, np.ones(4))
    assert "stablehlo.dot_general" in explorer.trace[0].text
    explorer.close()


def test_a_closed_over_array_is_a_constant_as_of_its_use():
    def twice(x):
        scale = np.arange(3.0)
        first = x * scale
        scale += 1
        return first + x * scale + x * scale

    assert_same(interpret(twice, X), twice(X))
    assert sum(op.name == "stablehlo.constant" for op in ops_of(twice, X)) == 2


def filled(x):
    out = np.zeros((3, 2), like=x)
    for column, row in enumerate(x):
        out[:, column] = row
    return out


def overlapping(x):
    y = x * 1
    y[:, 1:] += y[:, :-1]
    y[0], y[1] = y[1], y[0]
    y[:, ::-1] = y
    return y


def accumulated(x):
    total = before = x.sum()
    total += 1
    flat = (x * 2).reshape(-1)
    flat += total
    return flat + before


@pytest.mark.parametrize(
    "function",
    [
        filled,
        accumulated,
        np.tanh,
        functools.partial(np.sum, axis=1),
        lambda x, axis=1: x.mean(axis),
        lambda x: np.asarray(TABLE, like=x)[x.argmax(axis=1)],
        lambda x: copy.deepcopy(x) * hasattr(x, "cuda") + hasattr(x, "sort") * 0,
        lambda x: np.multiply(x, 2, out=np.empty_like(x)),
        lambda x: np.add(x, 1, dtype=np.float64),
        lambda x: x.astype(ml_dtypes.bfloat16) * ml_dtypes.bfloat16(3),
        lambda x: x * np.float64(2),
        lambda x: TABLE,
        lambda x: (x > 0) ** 2,
        lambda x: np.full(3, x[0, 0], like=x),
        lambda x: np.copy(x, "C") * bool(f"{x.sum():.2f}"),
        overlapping,
    ],
)
def test_idioms(function):
    assert_same(interpret(function, X), function(X))


@pytest.mark.parametrize("step", [3, 30])
def test_arithmetic_on_python_numbers_stays_weak(step):
    def decayed(x, step):
        return x * (0.1 * (step > 10) + (step + True) / 2) * ((step > 1) + (step > 2) - ((step > 1) & True))

    assert_same(interpret(decayed, X, step), decayed(X, step))


def branch(x):
    if x.sum() > 0:
        return x
    return -x


def test_an_error_shows_the_line_and_the_way_out():
    with pytest.raises(ix.Error) as refusal:
        ix.compile(branch, X)
    place, *rest = str(refusal.value).splitlines()
    assert place.startswith(f"{__file__}:{branch.__code__.co_firstlineno + 1}:")
    assert place.endswith("error: a traced array cannot decide an `if`, `while`, `and`, `or`, `min` or `max`")
    assert rest[0] == "    if x.sum() > 0:"
    assert rest[2:] == [
        "  cause:  the function runs once, while it is compiled, and its arrays have no elements yet",
        "  remedy: write np.where(condition, a, b), a & b, a | b, np.minimum(a, b) or np.maximum(a, b)",
    ]


def changes_its_argument(x):
    x[0][1] = 0


def fills_a_plain_array(x):
    np.zeros(3)[0] = x[0, 0]


def adds_to_a_plain_array(x):
    total = np.zeros(3)
    total += x[0]


def reads_a_stale_view(x):
    y = x + 1
    flat = y.ravel()
    y += 1
    return flat * 2


def sets_a_shape(x):
    x.shape = (6,)


@pytest.mark.parametrize(
    ("function", "place", "advice"),
    [
        (lambda x: np.array(x), "np.array(x)", "write x.copy()"),
        (lambda x: TABLE[x.argmax(0)], "TABLE[x.argmax(0)]", "np.asarray(table, like=x)"),
        (lambda x: math.exp(x[0, 0]), "math.exp(x[0, 0])", "in place of math.exp"),
        (lambda x: x[: x.argmax()], "x[: x.argmax()]", "x[i + np.arange(3)]"),
        (lambda x: x[x.any()], "x[x.any()]", "np.where(condition, x, y)"),
        (lambda x: np.where(x > 0, x), "np.where(x > 0, x)", "both of its choices"),
        (lambda x: x.at[0], "x.at", "give JAX arrays as examples"),
        (lambda x: np.linalg.eig(x), "np.linalg.eig(x)", "np.linalg.eig cannot be traced"),
        (lambda x: x.shap, "x.shap", "did you mean 'shape'?"),
        (lambda x: x.sum(out=x), "x.sum(out=x)", "shape () cannot be stored"),
        (lambda x: np.sort(x, order="f"), 'np.sort(x, order="f")', "give only: a, axis, kind, stable"),
        (lambda x: np.exp(x, where=x > 0), "np.exp(x, where=x > 0)", "np.where"),
        (lambda x: x + x.T, "x + x.T", "the shapes (2, 3) and (3, 2) cannot be broadcast"),
        (lambda x: x @ x, "x @ x", "axis 1 of the first is paired with axis 0"),
        (lambda x: np.split(TABLE, x[0]), "np.split(TABLE, x[0])", "fix them outside"),
        (lambda x: x[2], "x[2]", "index 2 is out of bounds"),
        (lambda x: x * {}["scale"], '{}["scale"]', "KeyError"),
        (changes_its_argument, "x[0][1]", "write x = x.copy() first"),
        (fills_a_plain_array, "np.zeros(3)[0]", "np.zeros(3, like=x)"),
        (adds_to_a_plain_array, "total += x[0]", "write x = x + y"),
        (reads_a_stale_view, "flat * 2", "call .copy()"),
        (sets_a_shape, "x.shape", "use .reshape"),
        (layer, "def layer(x, bias):", "missing a required argument: 'bias'"),
    ],
)
def test_refusals(function, place, advice):
    with pytest.raises(ix.Error) as refusal:
        ix.compile(function, X)
    assert marked(refusal.value.location) == place
    assert advice in str(refusal.value)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((lambda x: None, X), "returns nothing"),
        ((np.exp, X.astype(ml_dtypes.float8_e5m2)), "arrays of float8_e5m2 cannot be compiled"),
        ((np.exp, np.ma.array(X)), "masked array"),
    ],
)
def test_bad_arguments_and_results(arguments, message):
    with pytest.raises(ix.Error, match=message):
        ix.compile(*arguments)


def test_a_traced_array_cannot_outlive_its_function():
    kept = []
    ix.compile(lambda x: kept.append(x) or x, X, target="interpreter")
    for use in (lambda: kept[0] + 1, lambda: ix.compile(lambda x: x + kept[0], X)):
        with pytest.raises(ix.Error, match="outside the function"):
            use()


@pytest.mark.parametrize("target", ["interpreter", "cpu"])
def test_indices_are_checked_when_the_program_runs(target):
    program = ix.compile(lambda x, i: x[:, i], X, [0, 0], target=target)
    assert_same(program(X, [-3, 2]), X[:, [-3, 2]])
    for beyond in (3, -4):
        with pytest.raises(ix.Error, match="out of bounds for an axis of size 3"):
            program(X, [0, beyond])

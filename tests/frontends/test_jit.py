"""`ix.jit` compiles once for each signature."""

from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
import pytest

import irexplorer as ix
from support.numpy_programs import assert_same

X = np.arange(6, dtype=np.float32).reshape(2, 3)


def test_each_signature_is_traced_once():
    seen = []

    @ix.jit
    def scaled(x, factor):
        """Multiply."""
        seen.append((x.shape, x.dtype.name))
        return x * factor

    for x, factor in [
        (X, 2.0),
        (X + 1, 3.5),
        (X[0], 2.0),
        (X.astype(int), 2.0),
        (X, np.float64(2)),
        (X, 0.5),
    ]:
        assert_same(scaled(x, factor), x * factor)
    assert_same(scaled(scaled(X, 2.0), 2.0), X * 4)
    assert seen == [((2, 3), "float32"), ((3,), "float32"), ((2, 3), "int64"), ((2, 3), "float32")]
    assert (scaled.__name__, scaled.__doc__) == ("scaled", "Multiply.")


def test_keywords_and_choices():
    @ix.jit(target="interpreter")
    def layer(x, bias=None, *, scale=1, activation="tanh", negate=False):
        y = getattr(np, activation)(scale * x if bias is None else scale * x + bias)
        return -y if negate else y

    for keywords in [
        {},
        {"bias": X, "scale": 2},
        {"scale": 2, "bias": X},
        {"activation": "sin", "negate": True},
    ]:
        assert_same(layer(X, **keywords), layer.__wrapped__(X, **keywords))


def test_a_repeated_call_that_nests_nothing_is_not_taken_apart(monkeypatch):
    def shifted(x, by=1, other=0, negate=False):
        return (-x if negate else x) * by + other

    jitted = ix.jit(shifted, target="interpreter")
    calls = [((X, 2), {}), ((X, X), {}), ((X,), {"by": 3}), ((X,), {"other": 3}), ((X, 2, 0, True), {})]
    for _ in range(2):
        for arguments, keywords in calls:
            assert_same(jitted(*arguments, **keywords), shifted(*arguments, **keywords))
        monkeypatch.setattr("irexplorer.api.jitted._Arguments", None)
    assert_same(jitted(X, 5), X * 5)


def test_a_change_to_a_fixed_object_is_seen():
    class Settings:
        factor = 2

    def scaled(x, settings):
        return x * settings.factor

    settings, jitted = Settings(), ix.jit(scaled, target="interpreter")
    program = ix.compile(scaled, X, settings, target="interpreter")
    assert_same(jitted(X, settings), X * 2)
    for settings.factor in 3, 4, 3:
        assert_same(jitted(X, settings), X * settings.factor)
    with pytest.raises(ix.Error, match="only arrays may change"):
        program(X, settings)


def test_any_kind_of_string_is_a_choice():
    apply = ix.jit(lambda x, name: getattr(np, name)(x), target="interpreter")
    for name in np.array(["sin", "square", "sin"]):
        assert_same(apply(X, name), getattr(np, name)(X))


class Row(list):
    pass


class Wrapped:
    def __array__(self, dtype=None, copy=None):
        return X[0]


@pytest.mark.parametrize("rows", [[1.0, 2.0], Row([1, 2]), [range(2), range(2)], (Wrapped(), X[1])])
def test_a_list_that_numpy_stacks_is_one_array(rows):
    expected = np.asarray(rows) * 2
    program = ix.compile(lambda x: x * 2, rows, target="interpreter")
    assert_same(program(rows), expected)
    assert_same(program(program.to_device(rows)), expected)
    assert_same(ix.jit(lambda x: x * 2, target="interpreter")(rows), expected)


def test_numbers_within_a_nest_are_told_from_an_array():
    scaled = ix.jit(lambda x, table: x * table["by"][0], target="interpreter")
    for by in [2, 0.5], [2.5, 0.5], np.array([2.5, 0.5]), (3.5, 0.5), [2, 0.5]:
        assert_same(scaled(X, {"by": by}), X * by[0])


def test_collected_arguments_take_no_name_that_is_in_use():
    total = ix.jit(lambda x0, *x, x1: x0 + 2 * x[0] + 4 * x[1] + 8 * x1, target="interpreter")
    assert total(1, 10, 100, x1=1000) == 8421


class Range(NamedTuple):
    low: object
    high: object


def test_results_come_back_as_they_were_returned():
    jit = ix.jit(target="interpreter")
    assert jit(lambda x: Range(x.min(), x.max()))(X).high == 5
    assert jit(lambda x: (x.sum(),))(X) == (15,)
    assert jit(lambda x: [x.min(), x.max()])(X) == [0, 5]


def test_one_jitted_function_becomes_part_of_another():
    double = ix.jit(lambda x: x + x)
    assert "stablehlo.add %x, %x" in ix.trace(double, X, passes="cse")[0].text
    assert_same(ix.jit(lambda x: double(double(x)))(X), X * 4)


def test_threads_share_one_compilation():
    seen = []
    square = ix.jit(lambda x: seen.append(x.shape) or x * x, target="interpreter")
    with ThreadPoolExecutor(4) as pool:
        for result in pool.map(square, [X] * 8):
            assert_same(result, X * X)
    assert seen == [(2, 3)]


def test_misuse():
    class Model:
        @ix.jit
        def forward(self, x):
            return x

    for misuse, message in [
        (lambda: ix.jit("cpu"), "takes a function"),
        (lambda: ix.jit(target="gpu"), "no target named 'gpu'"),
        (lambda: ix.jit(np.exp)({"x": X}), "argument 0 is not an array"),
        (lambda: Model().forward(X), r"ix.jit\(model.forward\)"),
    ]:
        with pytest.raises(ix.Error, match=message):
            misuse()


@pytest.mark.parametrize("use", [np.sum, lambda ends: ends.mean(), lambda ends: np.tanh(ends)[1]])
def test_a_named_tuple_is_one_array_for_a_function_that_needs_that(use):
    def function(ends):
        return use(ends) + 1

    jitted, compiled = ix.jit(function, target="interpreter"), ix.compile(function, Range(0.0, 0.0))
    for ends in Range(1.0, 2.0), Range(3.0, 5.0):
        np.testing.assert_allclose([jitted(ends), compiled(ends)], function(np.array(ends)))

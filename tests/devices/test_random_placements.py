"""Wherever the parts of a program are put, it computes the same."""

import random

import numpy as np
import pytest

import irexplorer as ix

CONSTANT = np.arange(16, dtype=np.float32).reshape(4, 4) / 16


def with_a_row_of(x, y):
    x = x.copy()
    x[1] = y[2]
    return x


OPERATIONS = [
    np.add,
    np.maximum,
    with_a_row_of,
    lambda x, y: x * CONSTANT - y,
    lambda x, y: x - y.sum(0),
    lambda x, y: (x.reshape(16) * y.reshape(16)).reshape(4, 4),
    lambda x, y: np.where(x > y.T, x, 1),
]


def random_program(seed, names):
    def function(x, y):
        choose = random.Random(seed)
        values = [x, y]

        def operand():
            value = choose.choice(values[-4:])
            return ix.transfer(value, choose.choice(names)) if choose.random() < 0.5 else value

        while len(values) < 8:
            values.append(choose.choice(OPERATIONS)(operand(), operand()))
        return values[-1], values[-2], operand()

    return function


KINDS = [("cpu", "cpu", "cpu"), ("cpu", "vulkan", "cpu"), ("vulkan", "cpu", "vulkan")]
CASES = [
    pytest.param(
        seed, kinds, marks=[pytest.mark.vulkan] * ("vulkan" in kinds), id=f"{seed}-{'-'.join(kinds)}"
    )
    for seed, kinds in enumerate(KINDS)
]


@pytest.mark.parametrize(("seed", "kinds"), CASES)
def test_any_placement_agrees_with_the_interpreter(seed, kinds):
    function = random_program(seed, "abc")
    x, y = np.random.default_rng(seed).standard_normal((2, 4, 4), np.float32)
    trace = ix.trace(function, x, y, devices=dict(zip("abc", kinds, strict=True)))
    expected = trace[0].run(x, y)
    # The interpreter also checks, from the stream phase on, that no transfer and no wait is missing.
    for run in (function, trace["iree-stream-layout-slices"].run, trace[-1].run, trace.program):
        np.testing.assert_allclose(run(x, y), expected, rtol=1e-5, atol=1e-5)

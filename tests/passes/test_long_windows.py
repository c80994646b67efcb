"""Long windows become short ones, and give what they gave."""

import numpy as np
import pytest

import irexplorer as ix
from irexplorer import interpreter, ir
from irexplorer.dialects import stablehlo
from irexplorer.dialects.stablehlo import WindowAxis
from irexplorer.passes.input.long_windows import shorten_windows

STILL = WindowAxis(1, 1, 1, 0, 0, 1)


def source(shape, window, combiner="add", initial=0, element="i32"):
    def tensor(sizes):
        return f"tensor<{'x'.join(map(str, [*sizes, element]))}>"

    def numbers(field):
        return f"array<i64: {', '.join(str(getattr(axis, field)) for axis in window)}>"

    scalar, result = tensor([]), tensor(map(WindowAxis.positions, window, shape))
    return f"""func.func @f(%x: {tensor(shape)}) -> {result} {{
      %initial = stablehlo.constant dense<{initial}> : {scalar}
      %y = "stablehlo.reduce_window"(%x, %initial) <{{
        window_dimensions = {numbers("size")}, window_strides = {numbers("stride")},
        window_dilations = {numbers("dilation")}, base_dilations = {numbers("spacing")},
        padding = dense<{[[axis.low, axis.high] for axis in window]}> : tensor<{len(shape)}x2xi64>}}> ({{
      ^bb0(%a: {scalar}, %b: {scalar}):
        %c = stablehlo.{combiner} %a, %b : {scalar}
        stablehlo.return %c : {scalar}
      }}) : ({tensor(shape)}, {scalar}) -> {result}
      return %y : {result}
    }}"""


def prefix(length, backwards=False):
    return STILL._replace(size=length, **{"high" if backwards else "low": length - 1})


def longest_window_after(text, shape):
    module, x = ir.parse(text), np.random.default_rng(0).integers(-500, 500, shape, np.int32) | 1
    wanted = interpreter.run(module, x)
    shorten_windows(module)
    ir.verify(module)
    np.testing.assert_array_equal(interpreter.run(module, x), wanted)
    return max(max(op.window_dimensions) for op in module.walk(stablehlo.ReduceWindow))


@pytest.mark.parametrize("backwards", [False, True])
@pytest.mark.parametrize(("combiner", "initial"), [("add", 0), ("multiply", 1), ("maximum", 7)])
@pytest.mark.parametrize(("shape", "axis"), [((801,), 0), ((2, 64), 1), ((2, 49, 3), 1)])
def test_scans(shape, axis, combiner, initial, backwards):
    window = [prefix(size, backwards) if each == axis else STILL for each, size in enumerate(shape)]
    assert longest_window_after(source(shape, window, combiner, initial), shape) <= 16


@pytest.mark.parametrize(
    "window",
    [
        [WindowAxis(100, 1, 1, 0, 0, 1), STILL],
        [WindowAxis(97, 1, 1, 48, 48, 1), WindowAxis(2, 2, 1, 1, 0, 1)],
        [WindowAxis(53, 1, 2, -3, 20, 2), STILL],
        [WindowAxis(53, 1, 1, 200, -140, 1), STILL],
        [prefix(150), prefix(5)],
    ],
)
def test_other_long_windows(window):
    assert longest_window_after(source((150, 5), window), (150, 5)) <= 16


def test_an_initial_value_that_counts_is_left_alone():
    assert longest_window_after(source((60,), [prefix(60)], initial=1), (60,)) == 60


@pytest.mark.parametrize("target", ["cpu", pytest.param("vulkan", marks=pytest.mark.vulkan)])
def test_a_compiled_scan_of_f16_sums_in_f32(target):
    text = source((5000,), [prefix(5000)], initial=0.0, element="f16")
    got = ix.compile(text, target=target)(np.ones(5000, np.float16))
    np.testing.assert_array_equal(got, np.arange(1, 5001).astype(np.float16))

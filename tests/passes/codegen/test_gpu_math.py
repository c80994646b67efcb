"""The math functions that a GPU gets keep the bounds in docs/numbers.md, and C's special values."""

import numpy as np
import pytest

import irexplorer as ix
from irexplorer import interpreter, ir
from irexplorer.dialects import math, scalars
from irexplorer.dialects.scalar_ops import ScalarOp
from irexplorer.passes.codegen.functions.approximate_math import approximate_math
from irexplorer.passes.codegen.gpu.arithmetic import expand_math
from irexplorer.runtime.vulkan import describe_gpu
from support.accuracy import BOUNDS, arguments, errors, source

INSTRUCTIONS = {
    "absf",
    "absi",
    "fma",
    "sqrt",
    "floor",
    "ceil",
    "trunc",
    "roundeven",
    "copysign",
    "ctpop",
    "ctlz",
}
# These are spelled out with other ops.
SPELLED_OUT = {"ipowi", "fpowi", "clampf", "isinf", "isnan", "isfinite", "cttz"}


def expanded(text):
    module = ir.parse(text)
    approximate_math(module)
    expand_math(module)
    ir.verify(module)
    assert {op.name.removeprefix("math.") for op in module.walk() if op.dialect == "math"} <= INSTRUCTIONS
    return module


def call(module, *operands):
    return interpreter.Interpreter(module).call(module.children()[0], *operands)[0]


def inexact(function):
    """Off by up to 2.5 units in the last place, as Vulkan allows, wherever the result has to be rounded."""

    def compute(*operands):
        result = np.asarray(function(*operands))
        is_rounded = result != function(*(np.asarray(each, float) for each in operands))
        bits = result.view(np.int32)
        moved = (bits + bits % 5 - 2).view(np.float32)
        return np.where(is_rounded & (np.abs(result) > 1e-37) & (np.abs(result) < 1e38), moved, result)

    return scalars.Scalar(compute)


def test_every_function_is_an_instruction_or_has_a_bound():
    names = {kind.name for kind in vars(math).values() if isinstance(kind, type) and hasattr(kind, "name")}
    assert {name.removeprefix("math.") for name in names - set(BOUNDS)} - INSTRUCTIONS == SPELLED_OUT


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("name", BOUNDS)
def test_error_is_within_the_bound(name, dtype, monkeypatch):
    operands = arguments(name, dtype, 1000)
    module = expanded(source(name, f"vector<{len(operands[0])}xf{np.finfo(dtype).bits}>"))
    # For f64, the reference may itself be a rounded f64.
    slack = 1 if dtype is np.float64 and BOUNDS[name][0] else 0
    assert errors(name, operands, call(module, *operands)).max() <= BOUNDS[name][0] + slack
    if dtype is np.float32:
        assert {ir.element_type(op.result.type).width for op in module.walk(ScalarOp)} <= {
            1,
            32,
        } or "rem" in name
        monkeypatch.setitem(scalars.SCALARS, "math.fma", scalars.Scalar(lambda x, y, z: x * y + z))
        monkeypatch.setitem(scalars.SCALARS, "arith.divf", inexact(np.divide))
        monkeypatch.setitem(scalars.SCALARS, "math.sqrt", inexact(np.sqrt))
        assert errors(name, operands, call(module, *operands)).max() <= BOUNDS[name][1]


@pytest.mark.parametrize(
    ("name", "operands", "wanted"),
    [
        ("math.log10", [10.0 ** np.arange(11)], np.arange(11)),
        ("math.log2", [2.0 ** np.arange(-149, 128)], np.arange(-149, 128)),
        ("math.exp2", [np.arange(-149, 128)], 2.0 ** np.arange(-149, 128)),
        ("math.cbrt", [np.arange(-200, 200) ** 3], np.arange(-200, 200)),
        ("math.powf", [[-2] * 60, np.arange(-30, 30)], (-2.0) ** np.arange(-30, 30)),
        ("math.powf", [np.arange(1000), [2] * 1000], np.arange(1000) ** 2),
    ],
)
def test_whole_results_come_out_whole(name, operands, wanted):
    module = expanded(source(name, f"vector<{len(wanted)}xf32>"))
    np.testing.assert_array_equal(call(module, *map(np.float32, operands)), wanted)


@pytest.mark.parametrize("shape", [(), (2, 3)])
def test_remainder_of_scalars_and_of_rows(shape):
    x, y = np.random.default_rng(0).uniform(1, 9, (2, *shape)).astype(np.float32)
    module = expanded(source("arith.remf", "vector<2x3xf32>" if shape else "f32"))
    np.testing.assert_array_equal(call(module, x * 1e30, y), np.fmod(x * 1e30, y))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("name", BOUNDS)
@pytest.mark.vulkan
def test_the_device_keeps_the_bound(name, dtype):
    if dtype is np.float64 and not describe_gpu().float64:
        pytest.skip("this device has no f64")
    operands = arguments(name, dtype, 1000)
    text = source(name, f"tensor<{len(operands[0])}xf{np.finfo(dtype).bits}>")
    got = np.asarray(ix.compile(text, target="vulkan")(*operands))
    slack = 1 if dtype is np.float64 and BOUNDS[name][0] else 0
    assert errors(name, operands, got, flushes=True).max() <= BOUNDS[name][1] + slack


@pytest.mark.vulkan
def test_the_device_does_arithmetic_with_a_constant_zero():
    def with_zeros(x):
        return x + 0.0, x * 0.0, x * -0.0, 0.0 - x, 0.0 / x, x * 1.5 + 0.0

    x = np.float32([-0.0, 0.0, np.inf, np.nan, -1])
    with np.errstate(all="ignore"):
        wanted = with_zeros(x)
    got = ix.compile(with_zeros, x, target="vulkan")(x)
    assert [str(np.asarray(each)) for each in got] == [str(each) for each in wanted]


def test_integer_power():
    base, exponent = (each.ravel() for each in np.meshgrid(*[np.arange(-128, 128).astype(np.int8)] * 2))
    module = expanded(source("math.ipowi", f"vector<{len(base)}xi8>"))
    wanted = scalars.SCALARS["math.ipowi"].compute(base, exponent)
    np.testing.assert_array_equal(call(module, base, exponent), wanted)


@pytest.mark.vulkan
def test_a_remainder_outside_a_vector_keeps_its_size_and_sign():
    x, y = np.float32([16, -16, -3]), np.float32([7, 7, -5])
    program = ix.compile(lambda x, y: np.fmod(x, y), x, y, target="vulkan")
    assert np.asarray(program(x, y)).tolist() == [2, -2, -3]

"""On a CPU, the math functions of f32 are arithmetic on vectors, within the bounds of docs/numbers.md."""

import numpy as np
import pytest

import irexplorer as ix
from irexplorer import interpreter, ir
from irexplorer.passes.codegen.cpu.arithmetic import expand_cpu_math
from support.accuracy import BOUNDS, arguments, errors, source

FAMILIES = ["expm1", "log1p", "log2", "powf", "sin", "atan2", "erfc", "cbrt"]


@pytest.mark.parametrize("name", [f"math.{name}" for name in FAMILIES])
def test_compiled_kernels_keep_the_bound_in_every_lane_and_at_the_edge(name):
    operands = arguments(name, np.float32, 300)
    program = ix.compile(source(name, "tensor<?xf32>"))
    got = np.asarray(program(*operands))
    assert errors(name, operands, got).max() <= BOUNDS[name][0]
    alone = [np.asarray(program(*(each[at : at + 1] for each in operands))) for at in range(0, len(got), 20)]
    np.testing.assert_array_equal(np.concatenate(alone), got[::20])


@pytest.mark.parametrize("name", [f"math.{name}" for name in FAMILIES])
@pytest.mark.parametrize(("element", "stays"), [("f32", False), ("f64", True)])
def test_only_f32_is_expanded(name, element, stays):
    module = ir.parse(source(name, f"vector<4x{element}>"))
    expand_cpu_math(module)
    assert (name in ir.format_ir(module)) == stays


@pytest.mark.parametrize("exponent", [2.0, 3.0, 0.5, -0.5, -1.0])
def test_simple_powers_need_no_logarithm(exponent):
    (x,) = arguments("math.exp", np.float32, 300)
    type_ = f"vector<{len(x)}xf32>"
    module = ir.parse(f"""func.func @f(%x: {type_}) -> {type_} {{
      %y = arith.constant dense<{exponent}> : {type_}
      %power = math.powf %x, %y : {type_}
      return %power : {type_}
    }}""")
    expand_cpu_math(module)
    assert len(module.walk()) < 15
    (got,) = interpreter.Interpreter(module).call(module.children()[0], x)
    assert errors("math.powf", [x, np.full_like(x, exponent)], got).max() <= BOUNDS["math.powf"][0]

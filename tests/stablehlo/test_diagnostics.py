"""A wrong program is refused at its own line, before it runs or when its sizes are known."""

import numpy as np
import pytest

import irexplorer.dialects  # noqa: F401
from irexplorer import interpreter
from irexplorer.errors import Error
from irexplorer.ir import Source, parse, verify
from irexplorer.passes.input import STEPS
from irexplorer.rewrite import run_pipeline

MATRIX, CUBE, ONE, INDEX = "tensor<2x3xf32>", "tensor<2x3x4xf32>", "tensor<f32>", "tensor<i32>"
ARGUMENTS = f"%m: {MATRIX}, %c: {CUBE}, %f: {ONE}, %i: {INDEX}, %z: tensor<complex<f32>>"


def refusal(op, result):
    text = f"func.func @main({ARGUMENTS}) -> {result} {{\n  %y = {op} -> {result}\n  return %y : {result}\n}}"
    with pytest.raises(Error) as raised:
        lowered(text)
    return str(raised.value)


def lowered(text):
    module = parse(Source(text, "model.mlir"))
    verify(module)
    run_pipeline(module, STEPS)
    return module


def test_a_diagnostic_gives_the_place_the_cause_and_a_way_out():
    assert refusal(f"stablehlo.transpose %c, dims = [0, 2, 2] : ({CUBE})", CUBE).splitlines() == [
        "model.mlir:2:39: error: [0, 2, 2] is not an ordering of 3 axes",
        f"  %y = stablehlo.transpose %c, dims = [0, 2, 2] : ({CUBE}) -> {CUBE}",
        "                                      ^^^^^^^^^",
        "  cause:  a transpose moves axes around; it cannot drop or repeat one",
        "  remedy: name each of [0, 1, 2] exactly once",
    ]


REFUSALS = {
    "must agree in size, but [2, 3] is not [2, 3, 4]": f"add %m, %c : ({MATRIX}, {CUBE})",
    "cannot mix f32 with i32": f"multiply %f, %i : ({ONE}, {INDEX})",
    "works on floats or complex numbers, not on i32": f"sqrt %i : ({INDEX})",
    "gives tensor<f32> here, not tensor<2x3xf32>": f"tanh %f : ({ONE})",
    "f32 cannot be compared as SIGNED": f"compare LT, %m, %m, SIGNED : ({MATRIX}, {MATRIX})",
    "must hold booleans": f"select %i, %m, %m : ({INDEX}, {MATRIX}, {MATRIX})",
    "has 24 elements, but tensor<2x3xf32> has 6": f"reshape %c : ({CUBE})",
    "axis 0 of tensor<2x3xf32> cannot become axis 1": f"broadcast_in_dim %m, dims = [1, 0] : ({MATRIX})",
    "0:4 does not lie within axis 1": f"slice %m [0:2, 0:4] : ({MATRIX})",
    "must list 2 values, not 1": f"dynamic_slice %m, %i, sizes = [2, 3] : ({MATRIX}, {INDEX})",
    "cannot be negative": f"dynamic_slice %m, %i, %i, sizes = [2, {-(2**63)}] : ({MATRIX}, {INDEX}, {INDEX})",
    "a tensor of rank 2 has no axis 2": f"concatenate %m, %m, dim = 2 : ({MATRIX}, {MATRIX})",
    "names axis 1 twice": f"reverse %m, dims = [1, 1] : ({MATRIX})",
    "sizes [3] on the left but [2] on the right": f"dot %m, %m : ({MATRIX}, {MATRIX})",
    "must name each of b, f, 0 exactly once": "convolution(%c, %c) dim_numbers = [b, 1, f]",
    "did you mean 'stablehlo.exponential'?": f"exponent %m : ({MATRIX})",
    "works on floats, not on complex<f32>": "floor %z : (tensor<complex<f32>>)",
    "the custom call @lapack_sgetrf is not supported": f"custom_call @lapack_sgetrf(%m) : ({MATRIX})",
}


@pytest.mark.parametrize("words", REFUSALS)
def test_refusal(words):
    shown = refusal(f"stablehlo.{REFUSALS[words]}", MATRIX)
    assert shown.startswith("model.mlir:2:")
    assert words in shown


@pytest.mark.parametrize("type_", ["tensor<2xi4>", "tensor<complex<f16>>"])
def test_a_type_that_no_op_touches_is_refused_too(type_):
    with pytest.raises(Error, match="not supported"):
        lowered(f"func.func @main(%x: {type_}) -> {type_} {{ return %x : {type_} }}")


VECTOR, SHAPE = "tensor<?xf32>", "tensor<1xi32>"
SIZE_FAULTS = [
    f"add %a, %b : ({VECTOR}, {VECTOR}) -> {VECTOR}",
    f"dot %a, %b : ({VECTOR}, {VECTOR}) -> {ONE}",
    f"negate %a : ({VECTOR}) -> tensor<3xf32>",
    f"convert %a : ({VECTOR}) -> tensor<0xi8>",
    f"reshape %a : ({VECTOR}) -> tensor<2x2xf32>",
    f"slice %a [0:3] : ({VECTOR}) -> tensor<3xf32>",
    f"dynamic_update_slice %a, %b, %i : ({VECTOR}, {VECTOR}, {INDEX}) -> {VECTOR}",
    f"dynamic_reshape %a, %shape : ({VECTOR}, {SHAPE}) -> {VECTOR}",
    f"dynamic_broadcast_in_dim %a, %shape, dims = [0] : ({VECTOR}, {SHAPE}) -> {VECTOR}",
    f"real_dynamic_slice %a, %shape, %shape, %shape : ({VECTOR}, {SHAPE}, {SHAPE}, {SHAPE}) -> {VECTOR}",
]


@pytest.mark.parametrize("prepare", [parse, lowered], ids=["as written", "lowered"])
@pytest.mark.parametrize("op", SIZE_FAULTS, ids=lambda op: op.split()[0])
def test_sizes_that_do_not_fit_stop_the_program(op, prepare):
    result = op.rpartition("-> ")[2]
    arguments = f"%a: {VECTOR}, %b: {VECTOR}, %shape: {SHAPE}, %i: {INDEX}"
    module = prepare(f"""func.func @main({arguments}) -> {result} {{
      %y = stablehlo.{op}
      return %y : {result}
    }}""")
    with pytest.raises(Error, match=":2:12: error"):
        interpreter.run(module, np.ones(2, "f4"), np.ones(3, "f4"), np.array([5], "i4"), np.array(0, "i4"))


@pytest.mark.parametrize("prepare", [parse, lowered], ids=["as written", "lowered"])
def test_a_shape_assertion_holds_or_says_why_not(prepare):
    module = prepare(f"""func.func @main(%x: {VECTOR}) -> {VECTOR} {{
      %size = stablehlo.get_dimension_size %x, dim = 0 : ({VECTOR}) -> {INDEX}
      %two = stablehlo.constant dense<2> : {INDEX}
      %ok = stablehlo.compare GE, %size, %two : ({INDEX}, {INDEX}) -> tensor<i1>
      stablehlo.custom_call @shape_assertion(%ok, %size) {{error_message = "b (= {{0}}) is too small"}}
        : (tensor<i1>, {INDEX}) -> ()
      return %x : {VECTOR}
    }}""")
    assert interpreter.run(module, np.ones(2, "f4")).tolist() == [1, 1]
    with pytest.raises(Error, match=r": b \(= 1\) is too small"):
        interpreter.run(module, np.ones(1, "f4"))

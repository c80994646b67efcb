"""The schedules that only large or constant operands get. A tiny L2 cache makes small ones count as large."""

import dataclasses

import numpy as np
import pytest

import irexplorer as ix
from irexplorer.errors import Error
from irexplorer.passes.codegen.cpu import prefetch
from irexplorer.runtime.cpu import Cpu, describe_cpu

GENERATOR = np.random.default_rng(0)


def whole_numbers(*shape):
    """Their sums are exact in any order."""
    return GENERATOR.integers(-4, 5, shape).astype(np.float32)


def kernels(trace):
    return trace["iree-llvmcpu-select-lowering-strategy"].text


@pytest.fixture(params=[(16, 32), (32, 16), (64, 32)], ids=str)
def small_cache(request, monkeypatch):
    width, registers = request.param
    cpu = dataclasses.replace(
        describe_cpu(), native_vector_size=width, vector_registers=registers, l2_bytes=1 << 14
    )
    monkeypatch.setattr(Cpu, "from_config", lambda _: cpu)


@pytest.mark.parametrize("transposed", [False, True])
def test_constant_weights_are_packed_once_at_load(transposed, small_cache):
    weights, x = whole_numbers(203, 203), whole_numbers(29, 203)
    layer = lambda x: np.maximum(x @ (weights.T if transposed else weights), 0)  # noqa: E731
    trace = ix.trace(layer, x)
    np.testing.assert_array_equal(trace.program(x), layer(x))
    assert "packed" not in kernels(trace)
    assert "_matmul_29x203x203_" in kernels(trace)
    assert "_pack_" in kernels(trace)
    assert trace["iree-dispatch-creation-form-dispatch-regions"].text.count("util.initializer") == 1


RECURRENCE = """
func.func @main(%x: tensor<20x70xf32>, %w: tensor<70x70xf32>, %n: index) -> tensor<20x70xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %last = scf.for %t = %c0 to %n step %c1 iter_args(%h = %x) -> tensor<20x70xf32> {
    %next = stablehlo.dot %h, %w : (tensor<20x70xf32>, tensor<70x70xf32>) -> tensor<20x70xf32>
    scf.yield %next : tensor<20x70xf32>
  }
  return %last : tensor<20x70xf32>
}"""


def test_weights_are_packed_ahead_of_a_loop_and_again_at_each_call():
    trace, x = ix.trace(RECURRENCE), whole_numbers(20, 70)
    before_loop, _ = trace["irexplorer-pack-weights"].text.split("scf.for")
    assert "linalg.generic" in before_loop
    for trips in (2, 0, 1):
        w = whole_numbers(70, 70)
        expected = x @ np.linalg.matrix_power(w, trips)
        np.testing.assert_array_equal(trace.program(x, w, trips), expected)
    for name in ("irexplorer-pack-weights", "iree-llvmcpu-tile-and-fuse-producer-consumer"):
        np.testing.assert_array_equal(trace[name].run(x, w, 1), expected)


def test_nothing_is_packed_for_a_processor_that_may_not_run_it():
    assert not ix.trace(RECURRENCE, devices={"a": "cpu", "b": "vulkan"})["irexplorer-pack-weights"].changed


def test_a_tile_may_not_straddle_panels():
    text = kernels(ix.trace(RECURRENCE))
    start = text.rindex("distribution = [")
    with pytest.raises(Error, match="straddle panels"):
        ix.compile(text[:start] + "distribution = [4, 17, 0" + text[text.index("]", start) :])


def attention(q, k, v):
    scores = q @ k.transpose(0, 2, 1) / 8
    powers = np.exp(scores - scores.max(-1, keepdims=True))
    return (powers / powers.sum(-1, keepdims=True)) @ v


def test_attention_is_one_kernel(small_cache):
    q, k, v = (whole_numbers(3, rows, 19) for rows in (131, 75, 75))
    trace = ix.trace(attention, q, k, v)
    assert kernels(trace).count("hal.executable.export") == 1
    np.testing.assert_allclose(trace.program(q, k, v), attention(q, k, v), atol=1e-5)


def test_matmuls_with_narrow_rows_between_them_stay_apart():
    arguments = whole_numbers(400, 64), whole_numbers(64, 16), whole_numbers(16, 64)
    trace = ix.trace(lambda x, down, up: np.maximum(x @ down, 0) @ up, *arguments)
    assert kernels(trace).count("hal.executable.export") == 2


@pytest.mark.parametrize("rows", [1, 7])
def test_a_few_rows_stream_through_a_large_matrix(rows, small_cache):
    x, w = whole_numbers(rows, 75), whole_numbers(75, 531)
    trace = ix.trace(lambda x, w: x @ w + 1, x, w)
    assert "cache_reduction" in kernels(trace)
    assert "packed" not in kernels(trace)
    np.testing.assert_array_equal(trace.program(x, w), x @ w + 1)


def test_a_transposed_left_operand_is_packed_and_prefetched(monkeypatch):
    monkeypatch.setattr(prefetch, "_SMALL_BUFFER", 0)
    a, b = whole_numbers(259, 135), whole_numbers(259, 261)
    trace = ix.trace(lambda a, b: a.T @ b, a, b)
    assert "packed = [0, 1]" in kernels(trace)
    assert "memref.prefetch" in trace["irexplorer-insert-prefetches"].text
    np.testing.assert_array_equal(trace.program(a, b), a.T @ b)


def test_every_other_element():
    x = whole_numbers(3, 127)
    np.testing.assert_array_equal(ix.compile(lambda x: x[:, ::2] * 2, x)(x), x[:, ::2] * 2)


def product(result, lhs, rhs, shape, config=""):
    """A `linalg.generic` that multiplies, with its `lowering_config` where MLIR prints it."""
    rows, depth, columns = shape
    left, right, out = (f"tensor<{a}x{b}xf32>" for a, b in ((rows, depth), (depth, columns), (rows, columns)))
    maps = ", ".join(f"affine_map<(m, n, k) -> ({axes})>" for axes in ("m, k", "k, n", "m, n"))
    return f"""
    {result}_zeros = arith.constant dense<0.0> : {out}
    {result} = linalg.generic {{indexing_maps = [{maps}],
                                iterator_types = ["parallel", "parallel", "reduction"]}}
        ins({lhs}, {rhs} : {left}, {right}) outs({result}_zeros : {out})
        {config and f"attrs = {{lowering_config = #iree_cpu.lowering_config<{config}>}}"} {{
      ^bb0(%a: f32, %b: f32, %sum: f32):
        %term = arith.mulf %a, %b : f32
        %next = arith.addf %term, %sum : f32
        linalg.yield %next : f32
    }} -> {out}"""


OWN_TILES = "distribution = [16, 35, 0], vector_parallel = [4, 7, 0], vector_reduction = [0, 0, 1]"


def test_tiles_chosen_by_hand_meet_no_panels():
    weights, x = whole_numbers(70, 70), whole_numbers(20, 70)
    trace = ix.trace(f"""func.func @main(%x: tensor<20x70xf32>) -> tensor<20x70xf32> {{
      %w = arith.constant dense<{weights.tolist()}> : tensor<70x70xf32>
      {product("%y", "%x", "%w", (20, 70, 70), OWN_TILES)}
      return %y : tensor<20x70xf32>
    }}""")
    assert OWN_TILES in kernels(trace)
    np.testing.assert_array_equal(trace.program(x), x @ weights)


def test_one_script_for_all_kernels_meets_no_panels():
    weights, x = whole_numbers(70, 70), whole_numbers(20, 70)
    script = """!op = !transform.any_op
    transform.named_sequence @__transform_main(%kernel: !op {transform.consumed}) {
      %matmul = transform.structured.match ops{["linalg.generic"]} in %kernel : (!op) -> !op
      %tile, %loops:3 = transform.structured.fuse %matmul tile_sizes [4, 7, 1] : (!op) -> (!op, !op, !op, !op)
      transform.yield
    }"""
    np.testing.assert_array_equal(ix.compile(lambda x: x @ weights, x, schedule=script)(x), x @ weights)


@pytest.mark.parametrize("configs", [(OWN_TILES, ""), ("", OWN_TILES)], ids=["first", "second"])
def test_a_matmul_with_tiles_of_its_own_joins_no_chain(configs):
    q, k, v = whole_numbers(400, 8), whole_numbers(8, 140), whole_numbers(140, 70)
    trace = ix.trace(f"""
    func.func @main(%q: tensor<400x8xf32>, %k: tensor<8x140xf32>, %v: tensor<140x70xf32>)
        -> tensor<400x70xf32> {{
      {product("%scores", "%q", "%k", (400, 8, 140), configs[0])}
      {product("%y", "%scores", "%v", (400, 140, 70), configs[1])}
      return %y : tensor<400x70xf32>
    }}""")
    np.testing.assert_array_equal(trace.program(q, k, v), q @ k @ v)
    assert kernels(trace).count("distribution") == 2

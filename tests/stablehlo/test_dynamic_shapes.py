"""One compilation, many sizes: the dynamic ops, JAX's custom calls, and the sizes that are inferred."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

import irexplorer as ix
from irexplorer.ir import format_ir, parse

MATRIX, VECTOR, ONE, SIZE = "tensor<?x?xf32>", "tensor<?xf32>", "tensor<f32>", "tensor<i32>"
PAIR, SINGLE = "tensor<2xi32>", "tensor<1xi32>"
ADD = f"""func.func private @add(%a: {ONE}, %b: {ONE}) -> {ONE} {{
  %sum = stablehlo.add %a, %b : {ONE}
  return %sum : {ONE}
}}"""

everywhere = pytest.mark.parametrize("target", ["interpreter", "cpu"])


def numbers(*shape):
    return np.random.default_rng(sum(shape)).integers(-9, 10, shape).astype("f")


def ints(*values):
    return np.array(values, np.int32)


def same(found, wanted):
    np.testing.assert_array_equal(np.asarray(found), wanted, strict=True)


SOFTMAX = f"""func.func @main(%x: {MATRIX}, %scale: {VECTOR}) -> {MATRIX} {{
  %zero = stablehlo.constant dense<0.0> : {ONE}
  %scales = stablehlo.broadcast_in_dim %scale, dims = [1] : ({VECTOR}) -> {MATRIX}
  %scaled = stablehlo.multiply %x, %scales : {MATRIX}
  %e = stablehlo.exponential %scaled : {MATRIX}
  %sum = stablehlo.reduce(%e init: %zero) applies stablehlo.add across dimensions = [1]
    : ({MATRIX}, {ONE}) -> {VECTOR}
  %column = stablehlo.reshape %sum : ({VECTOR}) -> tensor<?x1xf32>
  %sums = stablehlo.broadcast_in_dim %column, dims = [0, 1] : (tensor<?x1xf32>) -> {MATRIX}
  %y = stablehlo.divide %e, %sums : {MATRIX}
  return %y : {MATRIX}
}}"""


@pytest.mark.parametrize("target", ["interpreter", "cpu", pytest.param("vulkan", marks=pytest.mark.vulkan)])
def test_a_static_export_with_question_marks_put_in(target):
    softmax = ix.compile(SOFTMAX, target=target)
    for shape in [(0, 3), (3, 0), (1, 1), (2, 7), (5, 8), (3, 43), (2, 128)]:
        x, scale = numbers(*shape) / 9, numbers(shape[1]) / 9
        e = np.exp(x * scale)
        np.testing.assert_allclose(np.asarray(softmax(x, scale)), e / e.sum(1, keepdims=True), rtol=1e-5)
    with pytest.raises(ix.Error, match=r"size|broadcast"):
        softmax(numbers(2, 3), numbers(4))


def test_rows_of_any_length_share_one_vectorised_kernel():
    trace = ix.trace(SOFTMAX)
    assert trace["iree-flow-outline-constants"].text.count("flow.dispatch @") == 1
    assert "vector<" in trace["iree-codegen-generic-vectorization"].text
    kernel = parse(trace["irexplorer-reuse-row-buffers"].text)
    assert {op.parent.name for op in kernel.walk() if op.name == "memref.alloc"} == {"func.func"}


@everywhere
def test_a_size_that_nothing_tells_is_refused(target):
    text = f"""func.func @main(%x: {ONE}) -> {VECTOR} {{
      %y = stablehlo.broadcast_in_dim %x, dims = [] : ({ONE}) -> {VECTOR}
      return %y : {VECTOR}
    }}"""
    with pytest.raises(ix.Error, match="nothing says how large axis 0"):
        ix.compile(text, target=target)(np.float32(1))


@everywhere
def test_what_one_branch_requires_does_not_bind_the_other(target):
    program = ix.compile(
        f"""func.func @main(%same: tensor<i1>, %x: {VECTOR}, %y: {VECTOR}) -> {VECTOR} {{
      %sum = "stablehlo.if"(%same) ({{
        %s = stablehlo.add %x, %y : {VECTOR}
        stablehlo.return %s : {VECTOR}
      }}, {{ stablehlo.return %y : {VECTOR} }}) : (tensor<i1>) -> {VECTOR}
      %n = stablehlo.get_dimension_size %y, dim = 0 : ({VECTOR}) -> {SIZE}
      %shape = stablehlo.reshape %n : ({SIZE}) -> {SINGLE}
      %xs = stablehlo.dynamic_broadcast_in_dim %x, %shape, dims = [0] : ({VECTOR}, {SINGLE}) -> {VECTOR}
      %z = stablehlo.multiply %xs, %sum : {VECTOR}
      return %z : {VECTOR}
    }}""",
        target=target,
    )
    one, y = np.float32([3]), numbers(5)
    same(program(np.False_, one, y), one * y)
    same(program(np.True_, y, y), 2 * y * y)


@everywhere
def test_pad_by_amounts_that_are_arguments(target):
    pad = ix.compile(
        f"""func.func @main(%x: {VECTOR}, %low: {SINGLE}, %high: {SINGLE}, %gap: {SINGLE}) -> {VECTOR} {{
      %v = stablehlo.constant dense<7.0> : {ONE}
      %y = stablehlo.dynamic_pad %x, %v, %low, %high, %gap
        : ({VECTOR}, {ONE}, {SINGLE}, {SINGLE}, {SINGLE}) -> {VECTOR}
      return %y : {VECTOR}
    }}""",
        target=target,
    )
    x = np.float32([1, 2, 3])
    assert np.asarray(pad(x, ints(1), ints(2), ints(0))).tolist() == [7, 1, 2, 3, 7, 7]
    assert np.asarray(pad(x, ints(-1), ints(-2), ints(2))).tolist() == [7, 7, 2, 7]
    assert np.asarray(pad(x[:0], ints(1), ints(1), ints(3))).tolist() == [7, 7]
    with pytest.raises(ix.Error, match="cuts off more"):
        pad(x, ints(-2), ints(-2), ints(0))
    with pytest.raises(ix.Error, match="cannot be negative"):
        pad(x, ints(0), ints(0), ints(-1))


@everywhere
def test_a_bounded_size_is_set(target):
    bounded = "tensor<?xf32, #stablehlo.bounds<4>>"
    cut = ix.compile(
        f"""func.func @main(%x: tensor<4xf32>, %n: {SIZE}) -> {bounded} {{
      %y = stablehlo.set_dimension_size %x, %n, dim = 0 : (tensor<4xf32>, {SIZE}) -> {bounded}
      return %y : {bounded}
    }}""",
        target=target,
    )
    for size in (0, 3, 4):
        same(cut(numbers(4), np.int32(size)), numbers(4)[:size])
    with pytest.raises(ix.Error, match="does not fit"):
        cut(numbers(4), np.int32(5))


@everywhere
def test_a_convolution_whose_padding_is_an_argument(target):
    image, kernel, edges = "tensor<1x?x1xf32>", "tensor<2x1x1xf32>", "tensor<1x2xi32>"
    convolve = ix.compile(
        f"""func.func @main(%x: {image}, %k: {kernel}, %edges: {edges}) -> {image} {{
      %y = stablehlo.dynamic_conv(%x, %k, %edges) dim_numbers = [b, 0, f]x[0, i, o]->[b, 0, f],
        window = {{stride = [2]}} {{batch_group_count = 1 : i64, feature_group_count = 1 : i64}}
        : ({image}, {kernel}, {edges}) -> {image}
      return %y : {image}
    }}""",
        target=target,
    )
    x, k = numbers(9), np.float32([1, 10])
    found = convolve(x.reshape(1, -1, 1), k.reshape(2, 1, 1), ints((1, 2)))
    same(np.ravel(found), np.correlate(np.pad(x, (1, 2)), k)[::2])


def window_call(size, stride, edges):
    return f"""%y = stablehlo.custom_call @stablehlo.dynamic_reduce_window(
        %x, %zero, {size}, {stride}, %ones, %ones, {edges}) {{called_computations = [@add]}}
        : ({VECTOR}, {ONE}, {SINGLE}, {SINGLE}, {SINGLE}, {SINGLE}, tensor<1x2xi32>) -> {VECTOR}
      return %y : {VECTOR}
    }}
    {ADD}"""


CONSTANTS = f"""%nothing = stablehlo.constant dense<0.0> : {ONE}
  %zero = stablehlo.broadcast_in_dim %nothing, dims = [] : ({ONE}) -> {ONE}
  %ones = stablehlo.constant dense<1> : {SINGLE}
  %none = stablehlo.constant dense<0> : {SINGLE}"""


@everywhere
def test_a_cumulative_sum_of_any_length(target):
    cumsum = ix.compile(
        f"""func.func @main(%x: {VECTOR}) -> {VECTOR} {{
      {CONSTANTS}
      %n = stablehlo.get_dimension_size %x, dim = 0 : ({VECTOR}) -> {SIZE}
      %size = stablehlo.reshape %n : ({SIZE}) -> {SINGLE}
      %low = stablehlo.subtract %size, %ones : {SINGLE}
      %pair = stablehlo.concatenate %low, %none, dim = 0 : ({SINGLE}, {SINGLE}) -> {PAIR}
      %edges = stablehlo.reshape %pair : ({PAIR}) -> tensor<1x2xi32>
      {window_call("%size", "%ones", "%edges")}""",
        target=target,
    )
    # Taken at its word, the longest window would need 10^12 additions.
    for length in (1, 16, 17, 100, *([1_000_003] if target == "cpu" else [])):
        same(cumsum(numbers(length)), numbers(length).cumsum())


@everywhere
def test_a_window_whose_size_and_stride_are_arguments(target):
    sums = ix.compile(
        f"""func.func @main(%x: {VECTOR}, %size: {SINGLE}, %by: {SINGLE}, %e: tensor<1x2xi32>) -> {VECTOR} {{
      {CONSTANTS}
      {window_call("%size", "%by", "%e")}""",
        target=target,
    )
    x = numbers(11)
    same(sums(x, ints(4), ints(3), ints((1, 0))), sliding_window_view(np.pad(x, (1, 0)), 4).sum(1)[::3])
    same(sums(x, ints(20), ints(1), ints((0, 0))), x[:0])
    with pytest.raises(ix.Error, match="must be positive"):
        sums(x, ints(2), ints(0), ints((0, 0)))


@everywhere
def test_top_k_with_k_as_an_argument(target):
    top = ix.compile(
        f"""func.func @main(%x: {VECTOR}, %k: {SIZE}) -> ({VECTOR}, tensor<?xi32>) {{
      %y:2 = stablehlo.custom_call @stablehlo.dynamic_top_k(%x, %k)
        : ({VECTOR}, {SIZE}) -> ({VECTOR}, tensor<?xi32>)
      return %y#0, %y#1 : {VECTOR}, tensor<?xi32>
    }}""",
        target=target,
    )
    x = numbers(30)
    values, positions = top(x, np.int32(7))
    same(positions, np.argsort(-x, kind="stable")[:7].astype(np.int32))
    same(values, x[np.asarray(positions)])
    with pytest.raises(ix.Error):
        top(x, np.int32(31))


@pytest.mark.parametrize("algorithm", ["THREE_FRY", "PHILOX"])
def test_random_bits_of_any_shape_are_those_of_the_static_op(algorithm):
    """The interpreter runs the static op."""
    state, bits = "tensor<2xui64>", "tensor<?x?xui32>"
    text = f"""func.func @main(%state: {state}, %shape: {PAIR}) -> ({state}, {bits}) {{
      %y:2 = stablehlo.custom_call @stablehlo.dynamic_rng_bit_generator(%state, %shape)
        {{rng_algorithm = #stablehlo<rng_algorithm {algorithm}>}} : ({state}, {PAIR}) -> ({state}, {bits})
      return %y#0, %y#1 : {state}, {bits}
    }}"""
    compiled, reference = ix.compile(text), ix.compile(text, target="interpreter")
    for shape in [(1, 1), (0, 3), (3, 3), (3, 5), (5, 3), (2, 4), (3, 2)]:
        arguments = np.uint64([5, 9]), ints(*shape)
        for found, wanted in zip(compiled(*arguments), reference(*arguments), strict=True):
            same(found, np.asarray(wanted))


@everywhere
def test_a_shape_assertion_quotes_its_sizes(target):
    program = ix.compile(
        f"""func.func @main(%x: {MATRIX}) -> {MATRIX} {{
      %a = stablehlo.get_dimension_size %x, dim = 0 : ({MATRIX}) -> {SIZE}
      %b = stablehlo.get_dimension_size %x, dim = 1 : ({MATRIX}) -> {SIZE}
      %ok = stablehlo.compare EQ, %a, %b : ({SIZE}, {SIZE}) -> tensor<i1>
      stablehlo.custom_call @shape_assertion(%ok, %a, %b) {{error_message = "{{1}} is not {{0}}, nor {{2}}"}}
        : (tensor<i1>, {SIZE}, {SIZE}) -> ()
      return %x : {MATRIX}
    }}""",
        target=target,
    )
    for rows, columns in [(2, 3), (5, 4)]:
        with pytest.raises(ix.Error, match=rf"{columns} is not {rows}, nor \{{2\}}"):
            program(numbers(rows, columns))
    same(program(numbers(2, 2)), numbers(2, 2))


SHAPES = f"""func.func @main(%x: {MATRIX}, %y: {VECTOR}) -> ({MATRIX}, {VECTOR}) {{
  %a = shape.shape_of %x : {MATRIX} -> tensor<2xindex>
  %b = shape.shape_of %y : {VECTOR} -> tensor<1xindex>
  %one = shape.const_shape [1] : tensor<1xindex>
  %fit = shape.cstr_broadcastable %a, %b, %one : tensor<2xindex>, tensor<1xindex>, tensor<1xindex>
  %same = shape.cstr_eq %a, %a : tensor<2xindex>, tensor<2xindex>
  %both = shape.assuming_all %fit, %same
  %sum = shape.assuming %both -> ({MATRIX}) {{
    %c = shape.broadcast %a, %b : tensor<2xindex>, tensor<1xindex> -> tensor<2xindex>
    %xs = stablehlo.dynamic_broadcast_in_dim %x, %c, dims = [0, 1] : ({MATRIX}, tensor<2xindex>) -> {MATRIX}
    %ys = stablehlo.dynamic_broadcast_in_dim %y, %c, dims = [1] : ({VECTOR}, tensor<2xindex>) -> {MATRIX}
    %s = stablehlo.add %xs, %ys : {MATRIX}
    shape.assuming_yield %s : {MATRIX}
  }}
  %count = shape.num_elements %a : tensor<2xindex> -> index
  %length = tensor.from_elements %count : tensor<1xindex>
  %flat = stablehlo.dynamic_reshape %x, %length : ({MATRIX}, tensor<1xindex>) -> {VECTOR}
  return %sum, %flat : {MATRIX}, {VECTOR}
}}"""


@everywhere
def test_the_shape_dialect(target):
    program = ix.compile(format_ir(parse(SHAPES)), target=target)
    for x, y in [(numbers(2, 3), numbers(3)), (numbers(2, 1), numbers(4)), (numbers(0, 3), numbers(1))]:
        total, flat = program(x, y)
        same(total, x + y)
        same(flat, x.ravel())
    with pytest.raises(ix.Error, match="cannot be broadcast to one"):
        program(numbers(2, 3), numbers(2))


def test_a_sum_of_any_length_is_cut_into_chunks():
    total = ix.compile(f"""func.func @main(%x: {VECTOR}) -> {ONE} {{
      %zero = stablehlo.constant dense<0.0> : {ONE}
      %sum = stablehlo.reduce(%x init: %zero) applies stablehlo.add across dimensions = [0]
        : ({VECTOR}, {ONE}) -> {ONE}
      return %sum : {ONE}
    }}""")
    for length in (0, 1, 32767, 32768, 100_001):
        same(total(numbers(length)), numbers(length).sum())
    assert float(np.asarray(total(np.full(1 << 22, 0.1, "f")))) == pytest.approx(0.1 * (1 << 22), rel=2e-5)


@everywhere
def test_the_gradient_of_pooling(target):
    gradient = ix.compile(
        f"""func.func @main(%x: {VECTOR}, %g: {VECTOR}) -> {VECTOR} {{
      %zero = stablehlo.constant dense<0.0> : {ONE}
      %y = "stablehlo.select_and_scatter"(%x, %g, %zero) ({{^bb0(%a: {ONE}, %b: {ONE}):
        %wins = stablehlo.compare GE, %a, %b : ({ONE}, {ONE}) -> tensor<i1>
        stablehlo.return %wins : tensor<i1>}}, {{^bb0(%a: {ONE}, %b: {ONE}):
        %sum = stablehlo.add %a, %b : {ONE}
        stablehlo.return %sum : {ONE}}}) {{window_dimensions = array<i64: 2>}}
        : ({VECTOR}, {VECTOR}, {ONE}) -> {VECTOR}
      return %y : {VECTOR}
    }}""",
        target=target,
    )
    assert np.asarray(gradient(np.float32([1, 5, 2, 3]), np.float32([1, 2, 4]))).tolist() == [0, 3, 0, 4]
    same(gradient(numbers(0), numbers(0)), numbers(0))
    with pytest.raises(ix.Error):
        gradient(numbers(4), numbers(2))

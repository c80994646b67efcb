import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

import irexplorer.dialects  # noqa: F401
from irexplorer.errors import Error
from irexplorer.ir import (
    AttributeParser,
    DenseElements,
    Source,
    TensorType,
    bf16,
    f16,
    f32,
    f64,
    format_ir,
    i1,
    i8,
    i64,
    parse,
    verify,
)
from irexplorer.ir.attributes import format_attribute
from irexplorer.ir.location import CallSiteLocation, FileLocation, NamedLocation

quick = settings(derandomize=True, max_examples=60, deadline=None)


def read_attribute(text):
    return AttributeParser(Source(text)).attribute()


@quick
@given(
    st.data(),
    st.sampled_from([f16, bf16, f32, f64, i8, i64, i1]),
    st.sampled_from([(), (3,), (2, 0), (2, 3), (11, 10)]),
)
def test_constants_read_back_bit_for_bit(data, element, shape):
    bits = data.draw(arrays.arrays(bool if element is i1 else f"u{element.bytes}", shape))
    constant = DenseElements(TensorType(shape, element), bits.view(element.dtype))
    assert read_attribute(str(constant)).array.tobytes() == bits.tobytes()


@quick
@given(st.text())
def test_strings_read_back(text):
    assert read_attribute(format_attribute(text)) == text


@pytest.mark.parametrize(
    "text",
    [
        '{a = [1, 2], "b c", d = @x::@"y z", e = array<i32: 1, -2>, f = 3 : index, g = (i1) -> ()}',
        "affine_map<(d0, d1)[s0] -> (d0 * 2 - s0 + 1, (d0 + d1) floordiv 4, d1 mod 3)>",
        "memref<?x4xf32, strided<[?, 1], offset: ?>>",
        '#other.thing<"a > b", (x) -> y>',
        "dense<(1.000000e+00,-2.000000e+00)> : tensor<2xcomplex<f32>>",
    ],
)
def test_attributes_print_as_written(text):
    assert format_attribute(read_attribute(text)) == text


def test_aliases_blobs_and_locations_may_be_defined_after_their_use():
    module = parse("""
        !row = tensor<2xf32>
        func.func @f() -> !row {
          %w = arith.constant dense_resource<w> : !row loc(#call)
          return %w : !row
        }
        #file = loc("model.py":3:8 to :12)
        #call = loc(callsite("layer"(#file) at #file))
        {-# dialect_resources: { builtin: { w: "0x040000000000803F000000C0" } } #-}
    """)
    constant, file = module.walk()[2], FileLocation("model.py", 3, 8)
    np.testing.assert_array_equal(constant.value.array, [1, -2])
    assert constant.location.declared == CallSiteLocation(NamedLocation("layer", file), file)


def test_a_diagnostic_gives_line_caret_cause_and_remedy():
    text = "func.func @f(%x: f32) {\n  %y = arith.addi %x, %x : i32\n  return\n}\n"
    with pytest.raises(Error) as raised:
        parse(Source(text, "cell", first_line=2))
    assert str(raised.value) == (
        "cell:3:23: error: %x has type f32, but is used as i32\n"
        "  %y = arith.addi %x, %x : i32\n"
        "                      ^^\n"
        "  cause:  a value keeps the type that it was defined with; "
        "nothing is converted or broadcast silently\n"
        "  remedy: correct the type, or convert the value first"
    )


def test_a_diagnostic_shows_only_part_of_a_huge_line():
    with pytest.raises(Error) as raised:
        parse(f"%c = arith.constant dense<[{'1, ' * 50_000}x]> : tensor<50001xi8>")
    assert "expected a number, but found 'x'" in str(raised.value)
    assert len(str(raised.value)) < 500


def test_deep_nesting_is_an_error_and_a_long_chain_is_not():
    with pytest.raises(Error, match="nested too deeply"):
        parse("module {" * 5000)
    chain = "\n".join(f"%{i + 1} = arith.negf %{i} : f32" for i in range(3000))
    module = parse(f"func.func @f(%0: f32) -> f32 {{\n{chain}\nreturn %3000 : f32 }}")
    verify(module)
    assert format_ir(module).count("negf") == 3000


PROGRAM = """
func.func @f(%a: tensor<?x4xf32>, %b: tensor<4x4xf32>, %n: index) -> tensor<?x4xf32> {
  %c1 = arith.constant 1 : index
  %r = scf.for %i = %c1 to %n step %c1 iter_args(%t = %a) -> (tensor<?x4xf32>) {
    %m = linalg.matmul ins(%t, %b : tensor<?x4xf32>, tensor<4x4xf32>)
        outs(%a : tensor<?x4xf32>) -> tensor<?x4xf32>
    %s = tensor.extract_slice %m[%i, 0] [1, 4] [1, 1] : tensor<?x4xf32> to tensor<4xf32>
    %e = tensor.expand_shape %s [[0, 1]] output_shape [1, 4] : tensor<4xf32> into tensor<1x4xf32>
    %u = "tensor.cast"(%m) : (tensor<?x4xf32>) -> tensor<?x4xf32>
    scf.yield %u : tensor<?x4xf32>
  }
  cf.br ^done(%r : tensor<?x4xf32>)
^done(%x: tensor<?x4xf32>):
  return %x : tensor<?x4xf32>
}"""


@settings(quick, max_examples=400)
@given(
    st.integers(0, len(PROGRAM)),
    st.integers(0, 8),
    st.sampled_from(["", "%n", "0", "?", ",", "}", "-1", "f32", '"']),
)
def test_damaged_text_is_refused_or_reads_back(at, length, replacement):
    try:
        module = parse(PROGRAM[:at] + replacement + PROGRAM[at + length :])
        verify(module)
    except Error as error:
        refusal = str(error)
    else:
        assert format_ir(parse(format_ir(module))) == format_ir(module)
        return
    assert refusal.startswith("<input>:")

"""Sorts, top-k and scatters that are large enough to be done another way."""

import numpy as np
import pytest

import irexplorer as ix
from support.derived_programs import program

_LESS = """({^bb0(%a: tensor<f32>, %b: tensor<f32>, %i: tensor<i32>, %j: tensor<i32>):
  %less = stablehlo.compare LT, %a, %b : (tensor<f32>, tensor<f32>) -> tensor<i1>
  stablehlo.return %less : tensor<i1>})"""


@pytest.fixture(scope="module")
def sort_columns():
    types = [np.empty((7, 2), "f"), np.empty((7, 2), "i")]
    compiled = ix.compile(
        program("stablehlo.sort", types, types, "dimension = 0", _LESS)[0].replace("<7x", "<?x")
    )
    return lambda keys: map(np.asarray, compiled(keys, np.indices(keys.shape, np.int32)[0]))


@pytest.mark.parametrize("length", [0, 1, 16, 17, 32, 33, 100, 128, 1025])
def test_a_sort_is_stable_at_every_length(sort_columns, length):
    keys = np.random.default_rng(length).integers(0, 20, (length, 2)).astype("f")
    values, positions = sort_columns(keys)
    np.testing.assert_array_equal(positions, np.argsort(keys, 0, kind="stable"))
    np.testing.assert_array_equal(values, np.sort(keys, 0))


def test_a_comparator_that_is_no_order_loses_no_element(sort_columns):
    keys = np.random.default_rng(0).normal(size=(1000, 2)).astype("f")
    keys[::3] = np.nan
    values, positions = sort_columns(keys)
    np.testing.assert_array_equal(np.sort(positions, 0), np.indices(keys.shape)[0])
    np.testing.assert_array_equal(values, np.take_along_axis(keys, positions, 0))


@pytest.mark.parametrize(
    ("dtype", "length", "k"), [("float16", 1001, 3), ("uint32", 40, 1), ("int8", 600, 300)]
)
def test_top_k_prefers_the_first_of_equals(dtype, length, k):
    x = np.random.default_rng(0).integers(-50, 50, (2, length)).astype(dtype)
    x[1] = -np.inf if dtype == "float16" else np.iinfo(dtype).min
    wanted = np.argsort(-x.astype(float), kind="stable")[:, :k].astype(np.int32)
    values, positions = ix.compile(program("chlo.top_k", [x], [x[:, :k], wanted], f"k = {k}")[0])(x)
    np.testing.assert_array_equal(positions, wanted)
    np.testing.assert_array_equal(values, np.take_along_axis(x, wanted, 1))


@pytest.mark.parametrize("result", ["%new", "%mixed"])
def test_a_scatter_of_rows_keeps_the_order_of_its_updates(result):
    region = f"""({{^bb0(%old: tensor<i32>, %new: tensor<i32>):
      %mixed = stablehlo.subtract %new, %old : tensor<i32>
      stablehlo.return {result} : tensor<i32>}})"""
    axes = """update_window_dims = [2], inserted_window_dims = [1], scatter_dims_to_operand_dims = [1],
      input_batching_dims = [0], scatter_indices_batching_dims = [1], index_vector_dim = 2"""
    random = np.random.default_rng(0)
    table, places, updates = (
        random.integers(-5, 120, shape, np.int32) for shape in [(3, 100, 40), (150, 3), (150, 3, 40)]
    )
    options = f"scatter_dimension_numbers = #stablehlo.scatter<{axes}>"
    text, arguments = program("stablehlo.scatter", [table, places, updates], [table], options, region)
    wanted = ix.compile(text, target="interpreter")(*arguments)
    np.testing.assert_array_equal(ix.compile(text)(*arguments), wanted)

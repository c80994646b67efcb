"""A large pad fills only its border, and all of that."""

import numpy as np
import pytest

import irexplorer as ix
from irexplorer import ir
from irexplorer.dialects import linalg


@pytest.mark.parametrize("target", ["cpu", pytest.param("vulkan", marks=pytest.mark.vulkan)])
@pytest.mark.parametrize(
    ("shape", "edges", "fills"),
    [((2, 110, 121, 32), [(0, 0), (1, 2), (3, 0), (0, 0)], 3), ((900, 900), [(1, 1), (1, 1)], 1)],
)
def test_every_element_is_written(shape, edges, fills, target):
    x = np.random.default_rng(0).random(shape, np.float32)
    wanted, (low, high) = np.pad(x, edges, constant_values=7), np.transpose(edges).tolist()
    source, result = (f"tensor<{'x'.join(map(str, each.shape))}xf32>" for each in (x, wanted))
    text = f"""func.func @f(%x: {source}) -> {result} {{
      %seven = stablehlo.constant dense<7.0> : tensor<f32>
      %y = stablehlo.pad %x, %seven, low = {low}, high = {high}, interior = {[0] * len(shape)}
          : ({source}, tensor<f32>) -> {result}
      return %y : {result}
    }}"""
    trace = ix.trace(text, target=target)
    assert len(ir.parse(trace["irexplorer-fill-borders"].text).walk(linalg.Fill)) == fills
    np.testing.assert_array_equal(trace.program(x), wanted)

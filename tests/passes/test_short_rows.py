"""An element-wise op on short rows runs on long ones, even if it reads one row over and over."""

import numpy as np
import pytest

import irexplorer as ix


@pytest.mark.parametrize("target", ["cpu", pytest.param("vulkan", marks=pytest.mark.vulkan)])
@pytest.mark.parametrize(("shape", "length"), [((2, 11000, 3), 24), ((900, 16, 5), 80)])
def test_a_row_is_repeated_to_fill_vectors(shape, length, target):
    def normalise(x, mean, scale):
        return (x - mean) * scale[:, None, None]

    generator = np.random.default_rng(0)
    arrays = [generator.random(each, np.float32) for each in (shape, shape[-1:], shape[:1])]
    trace = ix.trace(normalise, *arrays, target=target)
    assert f"x{length}xf32" in trace["iree-dispatch-creation-collapse-dimensions"].text
    np.testing.assert_array_equal(trace.program(*arrays), normalise(*arrays))

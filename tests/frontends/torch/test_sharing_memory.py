"""Tensors cross between PyTorch and a program without a copy."""

import numpy as np
import pytest

import irexplorer as ix
from irexplorer.runtime.calling.signature import as_array

torch = pytest.importorskip("torch")


@pytest.fixture(scope="module")
def identity():
    return ix.compile("func.func @f(%x: tensor<2x3xf32>) -> tensor<2x3xf32> { return %x : tensor<2x3xf32> }")


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.bool])
def test_memory_is_shared_both_ways(identity, dtype):
    x = torch.arange(6).to(dtype).requires_grad_(dtype.is_floating_point)
    assert as_array(x, "x").ctypes.data == x.data_ptr()
    placed = identity.to_device(x)
    back = torch.from_dlpack(placed)
    assert back.data_ptr() == np.asarray(placed).ctypes.data
    assert back.dtype == dtype
    assert torch.equal(back, x)


def test_a_strided_tensor_is_copied_and_one_elsewhere_is_refused(identity):
    x = torch.arange(6.0).reshape(3, 2).T
    assert torch.equal(torch.from_dlpack(identity(x)), x)
    with pytest.raises(ix.Error, match="argument 0 of @f is on meta"):
        identity(x.to("meta"))

"""Where work goes, and which transfers that takes."""

import numpy as np
import pytest

import irexplorer as ix
from irexplorer import rewrite
from irexplorer.dialects import flow, scf, util
from irexplorer.frontends.importing import Request
from irexplorer.frontends.numpy import import_model
from irexplorer.interpreter import run
from irexplorer.passes.pipeline import default_pipeline
from irexplorer.passes.stream import place_on_devices

DEVICES = {"a": "cpu", "b": "cpu", "c": "cpu"}
X = np.arange(6, dtype=np.float32).reshape(2, 3) / 4
W = X.T.copy() - 1


def placed(function, *examples):
    """The program once its work is placed."""
    module = import_model(function, Request(tuple(examples)))
    rewrite.run_pipeline(module, default_pipeline(devices=DEVICES).remaining(module, None, "flow"))
    place_on_devices(module)
    return module


def transfers(module):
    """The device that each transfer of a call goes to."""
    live = (op for op in module.walk(flow.TensorTransfer) if op.result.users)
    return sorted(op.target.device.leaf for op in live if not op.enclosing(util.Initializer))


def many_users(x, y):
    there = ix.transfer(x, "b")
    return (there * y) + (there.reshape(3, 2) * y.reshape(3, 2)).sum() + ix.transfer(x, "b")


def there_and_back(x, y):
    return ix.transfer(ix.transfer(x, "b"), "a") + y


def by_way_of_another(x, y):
    return np.exp(ix.transfer(ix.transfer(x, "b"), "c"))


def placed_constant(x, y):
    return x @ ix.transfer(W, "b")


def constant_on_both(x, y):
    return ix.transfer(x @ W, "b") @ W.T + ix.transfer(y, "b") @ W @ W.T


def scalars(x, y):
    return ix.transfer(x.sum(), "b") * ix.transfer(2, "b") + y


@pytest.mark.parametrize(
    ("function", "expected"),
    [
        (many_users, "abb"),
        (there_and_back, ""),
        (by_way_of_another, "ac"),
        (placed_constant, "ab"),
        (constant_on_both, "abb"),
        (scalars, "abb"),
    ],
)
def test_d8_a_value_is_transferred_once_and_a_constant_never(function, expected):
    module = placed(function, X, X + 1)
    assert "".join(transfers(module)) == expected
    np.testing.assert_allclose(run(module, X, X + 1), function(X, X + 1), rtol=1e-5)


def test_outside_a_traced_function_it_returns_its_argument():
    assert ix.transfer(X, "anywhere") is X
    with pytest.raises(ix.Error, match="1 is not the name of a device"):
        ix.transfer(X, 1)


def test_an_unknown_device_is_an_error_at_the_line_that_names_it():
    def function(x):
        return ix.transfer(x + 1, "gpu") * 2

    with pytest.raises(ix.Error, match="there is no device named @gpu") as raised:
        ix.compile(function, X, devices=DEVICES)
    assert 'return ix.transfer(x + 1, "gpu") * 2' in str(raised.value)
    assert "test_placement.py:" in str(raised.value)


def test_contradictory_affinities_are_an_error_at_their_op():
    source = """func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> {
      %y = flow.tensor.transfer %x : tensor<4xf32> to #hal.device.promise<@b>
          attributes {stream.affinity = #hal.device.promise<@c>}
      return %y : tensor<4xf32>
    }"""
    with pytest.raises(ix.Error, match=r"(?s):2:.*contradictory affinities.*on @b and on @c"):
        ix.compile(source, devices=DEVICES)


IN_A_LOOP = """
func.func @main(%x: tensor<?xf32>, %w: tensor<?xf32>, %trips: index) -> tensor<?xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = tensor.dim %x, %c0 : tensor<?xf32>
  %there = flow.tensor.transfer %x : tensor<?xf32>{%n} to #hal.device.promise<@b>
  %last = scf.for %i = %c0 to %trips step %c1 iter_args(%t = %there) -> tensor<?xf32> {
    %next = arith.mulf %t, %w : tensor<?xf32>
    scf.yield %next : tensor<?xf32>
  }
  %sum = arith.addf %last, %w : tensor<?xf32>
  %result = arith.addf %sum, %x : tensor<?xf32>
  return %result : tensor<?xf32>
}
"""


def test_a_loop_and_what_follows_it_share_transfers_of_dynamic_size():
    trace = ix.trace(IN_A_LOOP, devices=DEVICES)
    module = trace["irexplorer-stream-place-on-devices"].module
    assert transfers(module) == ["a", "b", "b"]
    assert not module.walk(scf.For)[0].walk(flow.TensorTransfer)
    x, w = X
    np.testing.assert_allclose(trace.program(x, w, 3), x * w**3 + w + x)

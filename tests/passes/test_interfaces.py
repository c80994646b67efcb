"""Variants and layouts follow the dispatch sites, and the program that results runs."""

import numpy as np
import pytest

import irexplorer as ix
from irexplorer.dialects import hal, stream
from irexplorer.ir import format_ir, parse
from irexplorer.passes.pipeline import default_pipeline
from irexplorer.rewrite import run_pipeline

# Both sites add the first binding to the second. The first site claims to write the first binding, too.
SITES = """
!cell = !iree_tensor_ext.dispatch.tensor<readwrite:tensor<f32>>
stream.executable private @idle {}
stream.executable private @k {
  stream.executable.export public @add
  builtin.module {
    func.func @add(%in: !stream.binding, %out: !stream.binding) {
      %c0 = arith.constant 0 : index
      %a = stream.binding.subspan %in[%c0] : !stream.binding -> !cell
      %b = stream.binding.subspan %out[%c0] : !stream.binding -> !cell
      %x = iree_tensor_ext.dispatch.tensor.load %a, WHOLE : !cell -> tensor<f32>
      %y = iree_tensor_ext.dispatch.tensor.load %b, WHOLE : !cell -> tensor<f32>
      %z = linalg.add ins(%x, %y : tensor<f32>, tensor<f32>) outs(%y : tensor<f32>) -> tensor<f32>
      iree_tensor_ext.dispatch.tensor.store %z, %b, WHOLE : tensor<f32> -> !cell
      return
    }
  }
}
func.func @main() -> f32 {
  %c0 = arith.constant 0 : index
  %c4 = arith.constant 4 : index
  %one = arith.constant 0x3F800000 : i32
  %a = stream.resource.alloc uninitialized : CELL
  %b = stream.resource.alloc uninitialized : CELL
  %done = stream.cmd.execute with(%a as %x: CELL, %b as %y: CELL) {
    stream.cmd.fill %one, %x[%c0 for %c4] : i32 -> CELL
    stream.cmd.fill %one, %y[%c0 for %c4] : i32 -> CELL
    stream.cmd.dispatch @k::@add { rw %x[%c0 for %c4] : CELL, rw %y[%c0 for %c4] : CELL }
    stream.cmd.dispatch @k::@add { ro %x[%c0 for %c4] : CELL, rw %y[%c0 for %c4] : CELL }
  } => !stream.timepoint
  %ready = stream.timepoint.await %done => %b : CELL
  %sum = stream.resource.load %ready[%c0] : CELL -> f32
  return %sum : f32
}
""".replace("CELL", "!stream.resource<external>{%c4}").replace(
    "WHOLE", "offsets = [], sizes = [], strides = []"
)


def test_i7_i9_a_layout_is_joined_over_the_sites_and_an_idle_executable_stops_nothing(target):
    module, pipeline = parse(SITES), default_pipeline(target)
    run_pipeline(module, pipeline.remaining(module, after="input", through="global-optimization"))
    run_pipeline(module, pipeline.remaining(module, after="stream", through="executable-sources"))
    (export,) = module.walk(hal.ExecutableExport)
    assert [binding.read_only for binding in export.layout.bindings] == [False, False]
    assert [each.sym_name for each in module.walk(stream.Executable)] == ["idle"]
    assert ix.compile(format_ir(module), target=target)() == 3


@pytest.mark.vulkan
def test_i1_i10_a_kernel_is_compiled_only_for_the_device_that_asked():
    module = parse("""
    func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> {
      %0 = arith.addf %x, %x : tensor<4xf32>
      %1 = flow.tensor.transfer %0 : tensor<4xf32> to #hal.device.promise<@b>
      %2 = arith.mulf %1, %1 : tensor<4xf32>
      return %2 : tensor<4xf32>
    }""")
    pipeline = default_pipeline(devices={"a": "cpu", "b": "vulkan"})
    run_pipeline(module, pipeline.remaining(module, through="executable-sources"))
    asked = [
        (variant.target.backend, request["device"], request["sites"].value)
        for variant in module.walk(hal.ExecutableVariant)
        for request in variant.attributes["irexplorer.requested_by"]
    ]
    assert sorted(asked) == [("llvm-cpu", "a", 1), ("vulkan-spirv", "b", 1)]
    x = np.arange(4, dtype=np.float32)
    np.testing.assert_array_equal(ix.compile(format_ir(module))(x), 4 * x * x)

"""Executables and answers are prepared once, at load time, however the host code comes by its device."""

import functools
import re

import numpy as np
import pytest

import irexplorer as ix
from irexplorer.dialects import hal, util
from irexplorer.interpreter import InterpretedModule
from irexplorer.ir import format_ir, parse
from irexplorer.passes.pipeline import default_pipeline
from irexplorer.rewrite import run_pipeline
from irexplorer.runtime import vulkan
from irexplorer.runtime.cpu import driver as cpu_driver

pytestmark = pytest.mark.vulkan

KERNEL = """
#layout = #hal.pipeline.layout<bindings = [#hal.pipeline.binding<storage_buffer>]>
!cell = !iree_tensor_ext.dispatch.tensor<readwrite:tensor<f32>>
hal.executable.source private @NAME {
  hal.executable.export public @double layout(#layout)
  LOAD_TIME_CODE
  builtin.module {
    func.func @double() {
      %c0 = arith.constant 0 : index
      %b = hal.interface.binding.subspan layout(#layout) binding(0) offset(%c0) : !cell
      %x = iree_tensor_ext.dispatch.tensor.load %b, offsets = [], sizes = [], strides = []
          : !cell -> tensor<f32>
      %y = linalg.generic {indexing_maps = [affine_map<() -> ()>], iterator_types = []}
          outs(%x : tensor<f32>) {
      ^bb0(%old: f32):
        %new = arith.addf %old, %old : f32
        linalg.yield %new : f32
      } -> tensor<f32>
      iree_tensor_ext.dispatch.tensor.store %y, %b, offsets = [], sizes = [], strides = []
          : tensor<f32> -> !cell
      return
    }
  }
}
"""

CONSTANT_BLOCK = """
hal.executable.constant.block(%device: !hal.device) -> i32 as "answer" {
  %ok, %n = hal.device.query<%device : !hal.device> key("no" :: "such key") : i1, i32 = 42 : i32
  hal.return %n : i32
}
"""

NOT_ON_A_GPU = """
hal.executable.condition(%device: !hal.device) -> i1 {
  %ok, %n = hal.device.query<%device : !hal.device> key("hal.device.id" :: "local*") : i1, i64
  %zero = arith.constant 0 : i64
  %is_cpu = arith.cmpi ne, %n, %zero : i64
  cf.cond_br %ok, ^known, ^unknown
^known:
  hal.return %is_cpu : i1
^unknown:
  hal.return %ok : i1
}
"""

# Doubles %x on the device %d, and asks whether that is a GPU.
USE = """
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %allocator = hal.device.allocator<%d : !hal.device> : !hal.allocator
  %cell = hal.allocator.allocate<%allocator : !hal.allocator> : !hal.buffer{%c4}
  hal.buffer.store<%cell : !hal.buffer>[%c0] value(%x : f32)
  %e = hal.executable.lookup device(%d : !hal.device) executable(@NAME) : !hal.executable
  %cmd = hal.command_buffer.create device(%d : !hal.device) : !hal.command_buffer
  hal.command_buffer.dispatch<%cmd : !hal.command_buffer> target(%e : !hal.executable)[%c0]
      workgroups([%c1, %c1, %c1]) bindings([(%cell : !hal.buffer)[%c0, %c4]])
  %now = util.null : !hal.fence
  %done = hal.fence.create device(%d : !hal.device) : !hal.fence
  hal.device.queue.execute<%d : !hal.device> wait(%now) signal(%done) commands(%cmd)
  hal.fence.await until([%done])
  %y = hal.buffer.load<%cell : !hal.buffer>[%c0] : f32
  %ok, %is_gpu = hal.device.query<%d : !hal.device> key("hal.device.id" :: "vulkan*") : i1, i1
  return %y, %is_gpu : f32, i1
"""

SELECT = "%d = arith.select %on_gpu, %gpu, %cpu : !hal.device"

WAYS = {
    "select": SELECT + USE,
    "call": """
      %r:2 = scf.if %on_gpu -> (f32, i1) {
        %a:2 = func.call @use(%gpu, %x) : (!hal.device, f32) -> (f32, i1)
        scf.yield %a#0, %a#1 : f32, i1
      } else {
        %b:2 = func.call @use(%cpu, %x) : (!hal.device, f32) -> (f32, i1)
        scf.yield %b#0, %b#1 : f32, i1
      }
      return %r#0, %r#1 : f32, i1""",
    "block_argument": """
      cf.cond_br %on_gpu, ^use(%gpu : !hal.device), ^use(%cpu : !hal.device)
    ^use(%d: !hal.device):"""
    + USE,
    "if_result": """
      %d = scf.if %on_gpu -> !hal.device { scf.yield %gpu : !hal.device }
           else { scf.yield %cpu : !hal.device }"""
    + USE,
    "loop": """
      %zero = arith.constant 0 : index
      %one = arith.constant 1 : index
      %trips = arith.select %on_gpu, %one, %zero : index
      %d, %other = scf.for %i = %zero to %trips step %one iter_args(%a = %cpu, %b = %gpu)
          -> (!hal.device, !hal.device) { scf.yield %b, %a : !hal.device, !hal.device }"""
    + USE,
}

BY_NUMBER = """
func.func @by_number(%n: index, %x: f32) -> (f32, i1) {
  %d = hal.devices.get %n : !hal.device
"""


def function(name, body, executable="k"):
    return f"""
    func.func @{name}(%on_gpu: i1, %x: f32) -> (f32, i1) {{
      %cpu = util.global.load @cpu : !hal.device
      %gpu = util.global.load @gpu : !hal.device
      {body.replace("NAME", executable)}
    }}"""


def kernel(name, load_time_code):
    return KERNEL.replace("NAME", name).replace("LOAD_TIME_CODE", load_time_code)


def declare(name, kind):
    return f'util.global private @{name} = #hal.device.alias<"{kind}"> : !hal.device\n'


BOTH = declare("cpu", "local") + declare("gpu", "vulkan")
PROGRAM = "".join(
    [
        kernel("k", CONSTANT_BLOCK),
        kernel("cpu_only", NOT_ON_A_GPU).split("\n", 3)[3],
        BOTH,
        "func.func private @use(%d: !hal.device, %x: f32) -> (f32, i1) attributes {no_inline} {",
        USE.replace("NAME", "k") + "}",
        *(function(name, body) for name, body in WAYS.items()),
        function("picky", SELECT + USE, "cpu_only"),
        BY_NUMBER + USE.replace("NAME", "k") + "}",
    ]
)


@functools.cache
def compiled():
    """The program, and its text after the steps that change how an executable is found."""
    module, texts = parse(PROGRAM), {}

    def keep(step, module):
        if re.search("verify-devices|materialize-interfaces|split-device|caches|memoize", step.name):
            texts[step.name] = format_ir(module)

    steps = default_pipeline().remaining(module, through="hal")
    run_pipeline(module, steps, verify_each=True, after_step=keep)
    return ix.compile(format_ir(module)), texts


def driver_counts():
    cpu, gpu = cpu_driver.counters(), vulkan.counters()
    return np.array([cpu["queries"], cpu["executables"], gpu["queries"], gpu["pipelines"]])


@pytest.mark.parametrize("way", WAYS)
def test_c7_c8_a_device_chosen_at_run_time_is_asked_nothing_and_loads_nothing(way):
    call = getattr(compiled()[0], way)
    before = driver_counts()
    assert [call(on_gpu, 1.5) for on_gpu in (False, True, False, True)] == [(3, False), (3, True)] * 2
    assert (driver_counts() == before).all()


def test_c8_c9_only_a_query_on_an_unknown_device_remains_outside_initializers():
    module = parse(compiled()[1]["iree-hal-memoize-device-queries"])
    kinds = hal.DeviceQuery | hal.ExecutableCreate | hal.ExecutableLookup
    found = [op for op in module.walk() if isinstance(op, kinds)]
    (stays,) = [op for op in found if not op.enclosing(util.Initializer)]
    assert isinstance(stays, hal.DeviceQuery)
    assert stays.parent.sym_name == "by_number"


def test_c7_c8_c9_each_step_reads_back_and_runs():
    for name, text in compiled()[1].items():
        module = parse(text)
        assert format_ir(module) == text, name
        functions = InterpretedModule(module).functions
        for way in WAYS:
            assert [functions[way](on_gpu, 1.5) for on_gpu in (False, True)] == [(3, False), (3, True)], name
        assert functions["by_number"](0, 1.5) == (3, False), name
        with pytest.raises(ix.Error, match=r"variant of .*cpu_only"):
            functions["picky"](True, 1.5)


def test_c2_c8_a_candidate_that_supports_no_variant_fails_only_when_picked():
    picky = compiled()[0].picky
    with pytest.raises(ix.Error, match="device `gpu` does not support any variant of executable `cpu_only`"):
        picky(True, 1.5)
    assert picky(False, 1.5) == (3, False)


def test_c2_a_device_that_is_sure_to_be_used_fails_at_load_time():
    text = kernel("k", NOT_ON_A_GPU) + BOTH + function("main", USE.replace("%d ", "%gpu "))
    with pytest.raises(ix.Error, match="device `gpu` does not support any variant of executable `k`"):
        ix.compile(text)


def test_c9_an_unknown_device_is_compared_with_every_global():
    # The second choice is never taken, but makes the runtime offer its GPUs.
    device = """util.global private @cpu = #hal.device.select<[
      #hal.device.alias<"local"> : !hal.device, #hal.device.alias<"vulkan"> : !hal.device]> : !hal.device
    """
    count = "func.func @count() -> index { %n = hal.devices.count : index\n return %n : index }"
    program = ix.compile(kernel("k", "") + device + count + BY_NUMBER + USE.replace("NAME", "k") + "}")
    assert program.by_number(0, 1.5) == (3, False)
    with pytest.raises(ix.Error, match="executable `k` was looked up on a HAL device that is none of: `cpu`"):
        program.by_number(program.count() - 1, 1.5)


def test_c4_c6_loading_is_all_that_asks_and_a_fallback_shares_its_executables():
    text = """
    util.global private @gpu = #hal.device.select<[
      #hal.device.alias<"vulkan"> : !hal.device, #hal.device.alias<"local"> : !hal.device]> : !hal.device
    util.global private @spare = #hal.device.select<[
      #hal.device.ordinal<99> : !hal.device, #hal.device.fallback<@gpu> : !hal.device]> : !hal.device
    util.global private @cpu = #hal.device.alias<"local"> : !hal.device
    func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> {
      %0 = arith.addf %x, %x : tensor<4xf32>
      %1 = flow.tensor.transfer %0 : tensor<4xf32> to #hal.device.affinity<@spare>
      %2 = arith.addf %1, %1 : tensor<4xf32>
      %3 = flow.tensor.transfer %2 : tensor<4xf32> to #hal.device.affinity<@cpu>
      %4 = arith.addf %3, %3 : tensor<4xf32>
      return %4 : tensor<4xf32>
    }"""
    x, at_start = np.arange(4, dtype=np.float32), driver_counts()
    program = ix.compile(text)
    loaded = driver_counts()
    cpu_queries, cpu_executables, gpu_queries, gpu_pipelines = loaded - at_start
    assert min(cpu_queries, gpu_queries) > 0
    assert (cpu_executables, gpu_pipelines) == (1, 1)
    for _ in range(2):
        np.testing.assert_array_equal(program(x), 8 * x)
    assert (driver_counts() == loaded).all()


@pytest.mark.parametrize(("choices", "loads"), [("vulkan,cpu", (0, 1)), ("vulkan:7,cpu", (1, 0))])
def test_c2_a_device_with_two_choices_loads_only_the_variant_of_the_one_that_it_became(choices, loads):
    x = np.arange(4, dtype=np.float32)
    at_start = driver_counts()
    program = ix.compile(lambda x: x + x, x, target=choices)
    loaded = driver_counts()
    assert tuple((loaded - at_start)[1::2]) == loads
    np.testing.assert_array_equal(program(x), 2 * x)
    assert (driver_counts() == loaded).all()

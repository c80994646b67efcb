"""Kernels written by hand, as they are after `executable-targets`, and a check of the binaries."""

import dataclasses
import os
import shutil
import subprocess

import numpy as np
import pytest

from irexplorer import ir
from irexplorer.backends.spirv.disassembly import disassemble
from irexplorer.backends.spirv.executable import translate_variant
from irexplorer.dialects import hal
from irexplorer.runtime.vulkan import Gpu

NO_FEATURES = {field: False for field, value in dataclasses.asdict(Gpu()).items() if value is True}


def validate(variant):
    """Gives the listing of a variant that `spirv-val` accepts. In CI that tool must be there."""
    binary = translate_variant(variant)
    listing = "\n".join(line.text for line in disassemble(binary))
    if shutil.which("spirv-val"):
        command = ["spirv-val", "--target-env", "vulkan1.2", "-"]
        done = subprocess.run(command, input=binary.to_bytes(), capture_output=True, check=False)
        assert done.returncode == 0, f"{done.stderr.decode()}\n{listing}"
    elif os.environ.get("CI"):
        pytest.fail("spirv-val is not on the PATH")
    return listing


def listing_of(text):
    (variant,) = ir.parse(text).walk(hal.ExecutableVariant)
    return validate(variant)


def shader(body, source, result, threads=1, **features):
    """A program of one workgroup, in which thread `%t` runs `body` on the memrefs `%in` and `%out`.

    `source` and `result` are types such as "4x8xf32". In the body, `IN` and `OUT` are the memrefs' types.
    """
    settings = dataclasses.asdict(Gpu(**features))
    config = ", ".join(f"{field} = {str(value).lower()}" for field, value in settings.items())
    sizes = [_byte_count(each) for each in (source, result)]
    x, y = "!stream.resource<external>{%in_bytes}", "!stream.resource<external>{%out_bytes}"
    body = body.replace("OUT", f"memref<{result}>").replace("IN", f"memref<{source}>")
    return f"""
#target = #hal.executable.target<"vulkan-spirv", "vulkan-spirv-fb", {{{config}}}>
#layout = #hal.pipeline.layout<bindings = [
  #hal.pipeline.binding<storage_buffer, "ReadOnly|Indirect">, #hal.pipeline.binding<storage_buffer, Indirect>
], flags = Indirect>
#here = #hal.device.affinity<@gpu>
module attributes {{irexplorer.after = "v1:executable-targets/cse", stream.affinity.default = #here}} {{
  util.global private @gpu = #hal.device.target<"vulkan", [#target]> : !hal.device
  hal.executable private @kernels {{
    hal.executable.variant public @spirv target(#target) {{
      hal.executable.export public @kernel ordinal(0) layout(#layout)
          count(%device: !hal.device) -> (index, index, index) {{
        %one = arith.constant 1 : index
        hal.return %one, %one, %one : index, index, index
      }} attributes {{workgroup_size = [{threads}, 1, 1]}}
      builtin.module {{
        func.func @kernel() {{
          {" ".join(f"%c{n} = arith.constant {n} : index" for n in range(33))}
          %t = gpu.thread_id x upper_bound {threads}
          %in = hal.interface.binding.subspan layout(#layout) binding(0) : memref<{source}>
          %out = hal.interface.binding.subspan layout(#layout) binding(1) : memref<{result}>
          {body}
          return
        }}
      }}
    }}
  }}
  func.func @main(%view: !hal.buffer_view) -> !hal.buffer_view
      attributes {{irexplorer.signature = (tensor<{source}>) -> tensor<{result}>}} {{
    %c0 = arith.constant 0 : index
    %in_bytes = arith.constant {sizes[0]} : index
    %out_bytes = arith.constant {sizes[1]} : index
    %x = stream.tensor.import on(#here) %view : !hal.buffer_view -> tensor<{source}> in {x}
    %y = stream.resource.alloc uninitialized on(#here) : {y}
    %done = stream.cmd.execute on(#here) with(%x as %read: {x}, %y as %written: {y}) {{
      stream.cmd.dispatch @kernels::@spirv::@kernel {{
        ro %read[%c0 for %in_bytes] : {x},
        wo %written[%c0 for %out_bytes] : {y}
      }}
    }} => !stream.timepoint
    %ready = stream.timepoint.await %done => %y : {y}
    %result = stream.tensor.export on(#here) %ready : tensor<{result}> in {y} -> !hal.buffer_view
    return %result : !hal.buffer_view
  }}
}}"""


def _byte_count(type_):
    *shape, element = type_.split("x")
    return int(np.prod([*map(int, shape)])) * max(1, int(element.lstrip("ibf")) // 8)

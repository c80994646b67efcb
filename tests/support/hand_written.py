"""Programs whose kernels are written by hand, on memrefs."""

import re

import irexplorer as ix

_TEMPLATE = """
func.func @main(%x: tensor<8xi32>) -> tensor<8xi32> {
  %y = stablehlo.add %x, %x : tensor<8xi32>
  return %y : tensor<8xi32>
}"""
_PRELUDE = """
%in = hal.interface.binding.subspan layout(#pipeline_layout) binding(0) : memref<8xi32>
%out = hal.interface.binding.subspan layout(#pipeline_layout) binding(1) : memref<8xi32>
%c0 = arith.constant 0 : index
%c1 = arith.constant 1 : index
%c2 = arith.constant 2 : index
%c3 = arith.constant 3 : index
%case32 = memref.load %in[%c0] : memref<8xi32>
%a32 = memref.load %in[%c1] : memref<8xi32>
%b32 = memref.load %in[%c2] : memref<8xi32>
%c32 = memref.load %in[%c3] : memref<8xi32>
%case = arith.index_cast %case32 : i32 to index
%a = arith.index_cast %a32 : i32 to index
%b = arith.index_cast %b32 : i32 to index
%c = arith.index_cast %c32 : i32 to index
memref.store %case32, %out[%c0] : memref<8xi32>
"""


def text_after(source, phase, **options):
    return [step for step in ix.trace(source, **options) if step.phase == phase][-1].text


def with_cases(bodies, target="cpu"):
    """A program whose one kernel runs `bodies[x[0]]`, with x[1:4] as the indices %a, %b and %c."""
    text = text_after(_TEMPLATE, "executable-targets", target=target)
    cases = "".join(f"case {n} {{\n{body.strip()}\nscf.yield\n}}\n" for n, body in enumerate(bodies))
    kernel = f"{_PRELUDE}scf.index_switch %case\n{cases}default {{\nscf.yield\n}}\nreturn\n"
    text = re.sub(r"workgroup_size = \[\d+", "workgroup_size = [1", text)
    return re.sub(
        r"(func.func @main_dispatch\w+\(\) \{).*?return\n",
        lambda m: m[1] + kernel,
        text,
        count=1,
        flags=re.DOTALL,
    )

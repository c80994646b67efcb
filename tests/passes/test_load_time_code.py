"""What an executable's conditions and constant blocks decide at load time shows in what its kernels give."""

import functools

import pytest

import irexplorer as ix
from irexplorer.dialects import hal
from irexplorer.interpreter import InterpretedModule
from irexplorer.ir import format_ir, parse
from irexplorer.passes.pipeline import default_pipeline
from irexplorer.rewrite import run_pipeline

# The kernel writes three digits: the dispatch's constant, and two of the executable's.
KERNEL = """
hal.executable.export public @digits ordinal(0) layout(#layout)
builtin.module {
  func.func @digits() {
    %c0 = arith.constant 0 : index
    %ten = arith.constant 10 : i32
    %own = hal.interface.constant.load layout(#layout) ordinal(0) : i32
    %a = hal.executable.constant.load "is_gpu" : i32
    %b = hal.executable.constant.load "mark" : i32
    %0 = arith.muli %own, %ten : i32
    %1 = arith.addi %0, %a : i32
    %2 = arith.muli %1, %ten : i32
    %3 = arith.addi %2, %b : i32
    %cell = hal.interface.binding.subspan layout(#layout) binding(1) offset(%c0) : !cell
    %empty = tensor.empty() : tensor<i32>
    %y = linalg.fill ins(%3 : i32) outs(%empty : tensor<i32>) -> tensor<i32>
    iree_tensor_ext.dispatch.tensor.store %y, %cell, offsets = [], sizes = [], strides = []
        : tensor<i32> -> !cell
    return
  }
}
hal.executable.constant.block() -> (i32, i32) as ("unread", "mark") {
  %unread = arith.constant -1 : i32
  %mark = arith.constant 7 : i32
  hal.return %unread, %mark : i32, i32
}
hal.executable.constant.block(%device: !hal.device) -> i32 as "is_gpu" {
  %ok, %n = hal.device.query<%device : !hal.device> key("hal.device.id" :: "vulkan*") : i1, i32
  hal.return %n : i32
}
"""

PROGRAM = """
#layout = #hal.pipeline.layout<constants = 1, bindings = [#hal.pipeline.binding<storage_buffer, ReadOnly>,
                                                          #hal.pipeline.binding<storage_buffer>]>
!cell = !iree_tensor_ext.dispatch.tensor<writeonly:tensor<i32>>
module {
  hal.executable.source private @k { KERNEL }
  func.func @main(%n: i32) -> i32 {
    %c0 = arith.constant 0 : index
    %c4 = arith.constant 4 : index
    %a = stream.resource.alloc uninitialized : CELL
    %b = stream.resource.alloc uninitialized : CELL
    %done = stream.cmd.execute with(%a as %x: CELL, %b as %y: CELL) {
      stream.cmd.dispatch @k::@digits(%n : i32) { rw %x[%c0 for %c4] : CELL, rw %y[%c0 for %c4] : CELL }
    } => !stream.timepoint
    %ready = stream.timepoint.await %done => %b : CELL
    %digits = stream.resource.load %ready[%c0] : CELL -> i32
    return %digits : i32
  }
}
""".replace("CELL", "!stream.resource<external>{%c4}").replace("KERNEL", KERNEL)


def with_variants(text, target):
    """The module after `executable-sources`. It starts at that phase, which must thus declare the devices."""
    module = parse(text)
    run_pipeline(
        module, default_pipeline(target).remaining(module, after="stream", through="executable-sources")
    )
    return module


def run_everywhere(module, target):
    """The results of the interpreter, at the start and after each step of the host's, and of the program."""
    results = set()

    def interpret(step, module):
        if step is None or step.phase in ("hal", "vm"):
            results.add(InterpretedModule(parse(format_ir(module))).functions["main"](5))

    interpret(None, module)
    run_pipeline(module, default_pipeline(target).remaining(module), verify_each=True, after_step=interpret)
    return results | {ix.compile(format_ir(module), cache=False)(5)}


def test_c3_a_kernel_reads_what_the_constant_blocks_gave_for_its_device(target):
    expected = 517 if target == "vulkan" else 507
    module, pipeline = parse(PROGRAM), default_pipeline(target)
    for step in pipeline.remaining(module, after="stream", through="executable-sources"):
        run_pipeline(module, [step], verify_each=True)
        if module.walk(hal.ExecutableVariant):
            assert InterpretedModule(parse(format_ir(module))).functions["main"](5) == expected
    assert run_everywhere(module, target) == {expected}


def test_i8_a_source_keeps_its_layout_whatever_its_sites_do():
    (export,) = with_variants(PROGRAM, "cpu").walk(hal.ExecutableExport)
    assert [binding.read_only for binding in export.layout.bindings] == [True, False]


@functools.cache
def one_variant():
    return format_ir(with_variants(PROGRAM, "cpu"))


def variant(name, mark, alignment):
    """A copy of the variant with a mark of its own, for devices that align their memory so."""
    text = one_variant()
    own = text[
        text.index("hal.executable.variant") : text.index("\n  }\n", text.index("hal.executable.variant"))
    ]
    condition = f"""hal.executable.condition(%d: !hal.device) -> i1 {{
      %ok, %has = hal.device.query<%d : !hal.device> key("hal.device" :: "min_allocation_alignment") : i1, i32
      %wanted = arith.constant {alignment} : i32
      %meets = arith.cmpi sge, %has, %wanted : i32
      hal.return %meets : i1
    }}
    hal.executable.export"""
    (original,) = parse(text).walk(hal.ExecutableVariant)
    copy = own.replace(f"@{original.sym_name}", f"@{name}").replace("constant 7 ", f"constant {mark} ")
    return own, copy.replace("hal.executable.export", condition, 1)


@pytest.mark.parametrize(("alignments", "mark"), [((1, 1), 1), ((1 << 20, 1), 2), ((1 << 20, 1 << 20), 7)])
def test_c2_c3_s7_the_first_variant_whose_condition_holds_is_loaded_and_dispatched(alignments, mark):
    own, first = variant("first", 1, alignments[0])
    _, second = variant("second", 2, alignments[1])
    module = parse(one_variant().replace(own, f"{first}\n{second}\n{own}"))
    assert run_everywhere(module, "cpu") == {500 + mark}


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ('load "mark"', 'load "marks"', 'no constant block gives "marks"'),
        ('"unread"', '"mark"', 'several constants are named "mark"'),
    ],
)
def test_a_key_must_name_one_constant(old, new, words):
    with pytest.raises(ix.Error, match=words):
        with_variants(PROGRAM.replace(old, new), "cpu")

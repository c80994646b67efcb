"""Switches that run: interpreted, folded, and lowered in both ways."""

import os
import random
import subprocess
import sys

import numpy as np
import pytest

import irexplorer as ix
from irexplorer.interpreter import InterpretedModule
from irexplorer.ir import format_ir, parse
from irexplorer.passes.pipeline import default_pipeline
from irexplorer.rewrite import parse_pipeline, run_pipeline
from irexplorer.runtime import vulkan
from irexplorer.runtime.cpu import describe_cpu

INLINE, OUTLINE = "iree-hal-inline-device-switches", "iree-hal-outline-device-switches"
FOLD = "irexplorer-fold-device-switches"

TENSORS = """
func.func @main(%x: tensor<?xf32>, %again: i1) -> (tensor<?xf32>, tensor<?xf32>) {
  %d = hal.device.resolve : !hal.device
  %y = hal.device.switch<%d : !hal.device> -> tensor<?xf32>
    #hal.device.match.id<"vulk?n*"> {
      %twice = stablehlo.add %x, %x : tensor<?xf32>
      hal.return %twice : tensor<?xf32>
    },
    #hal.device.match.memory<unified> {
      cf.cond_br %again, ^negate(%x : tensor<?xf32>), ^same
    ^negate(%t: tensor<?xf32>):
      %minus = stablehlo.negate %t : tensor<?xf32>
      hal.return %minus : tensor<?xf32>
    ^same:
      hal.return %x : tensor<?xf32>
    }
  %z = stablehlo.add %y, %y : tensor<?xf32>
  return %z, %x : tensor<?xf32>, tensor<?xf32>
}
"""
X = np.float32([1, 2, 3])


@pytest.mark.vulkan
def test_s7_a_users_switch_on_tensors_runs_at_every_step():
    trace = ix.trace(TENSORS, target="vulkan,cpu")
    names = [step.name for step in trace]
    assert trace[names.index(FOLD)].text.count("#hal.device.match.executable.format<") == 3
    assert "hal.device.switch" not in trace[names.index(INLINE)].text
    for step in list(trace)[names.index("iree-hal-resolve-device-aliases") :]:
        if step.changed and not step.phase.startswith("executable-"):
            np.testing.assert_array_equal(step.run(X, True), [4 * X, X], step.name)
    np.testing.assert_array_equal(trace.program(X, True), [4 * X, X])


def test_s7_the_same_program_takes_the_cpu_where_there_is_no_driver(tmp_path):
    script = (
        "import sys, irexplorer as ix; program = ix.compile(sys.argv[1], target='vulkan,cpu');"
        "print([program([1, 2, 3], again)[0].tolist() for again in (True, False)])"
    )
    nowhere = dict.fromkeys(["VK_DRIVER_FILES", "VK_ICD_FILENAMES"], str(tmp_path / "none.json"))
    command = [sys.executable, "-c", script, TENSORS]
    done = subprocess.run(command, env=os.environ | nowhere, capture_output=True, text=True, timeout=120)
    assert done.stdout.strip() == "[[-2.0, -4.0, -6.0], [2.0, 4.0, 6.0]]", done.stderr


def expected_answers(target):
    """Matchers, each with whether it holds."""
    if target == "cpu":
        own, cpu = "local", describe_cpu()
        features, alignment, sets, unified = sorted(cpu.features), 64, 0, True
        special = {f'architecture<"{cpu.architecture}">': True, 'extension<"*">': False}
    else:
        own, adapter = "vulkan", vulkan.adapters()[0]
        features, unified = sorted(adapter.features), adapter.kind != "discrete GPU"
        alignment, sets = (
            adapter.limits.minStorageBufferOffsetAlignment,
            adapter.limits.maxBoundDescriptorSets,
        )
        timeline = "VK_KHR_timeline_semaphore"
        special = {
            f'extension<"{timeline}">': timeline in adapter.extensions,
            'extension<"*swapchain">': False,
        }
    return special | {
        f'id<"{own}">': True,
        f'id<"{own}*">': True,
        f'id<"?{own[1:]}">': True,
        f'id<"{own}?">': False,
        f'id<"{own[:-1]}">': False,
        f'id<"[{own[0]}]{own[1:]}">': False,
        'executable.format<"vulkan-spirv-*">': target == "vulkan",
        **{f'feature<"{name}">': True for name in features[:1]},
        'feature<"none such">': False,
        'architecture<"vax">': False,
        f"alignment<{alignment}>": True,
        f"alignment<{alignment + 1}>": False,
        f"descriptor_sets<{sets}>": True,
        f"descriptor_sets<{sets + 1}>": False,
        "memory<unified>": unified,
        "memory<discrete>": not unified,
    }


def test_s3_s8_each_matcher_asks_the_real_device(target):
    expected = expected_answers(target)
    switches = "".join(
        f"""%r{number} = hal.device.switch<%d : !hal.device> -> i1
              #hal.device.match.{matcher} {{ hal.return %yes : i1 }},
              #hal.match.always {{ hal.return %no : i1 }}
        """
        for number, matcher in enumerate(expected)
    )
    types = ", ".join(["i1"] * len(expected))
    text = f"""
    util.global private @device = #hal.device.target<"{"local" if target == "cpu" else target}"> : !hal.device
    util.global private mutable @untraced : !hal.device
    func.func @main(%yes: i1, %no: i1) -> ({types}) {{
      %device = util.global.load @device : !hal.device
      util.global.store %device, @untraced : !hal.device
      %d = util.global.load @untraced : !hal.device
      {switches}
      return {", ".join(f"%r{number}" for number in range(len(expected)))} : {types}
    }}"""
    for how in "interpreter", target:
        answers = map(bool, ix.compile(text, target=how)(True, False))
        assert dict(zip(expected, answers, strict=True)) == expected, how


NESTED = """
util.global private @cpu = #hal.device.target<"local"> : !hal.device
util.global private mutable @start : i32
util.initializer {
  %d = util.global.load @cpu : !hal.device
  hal.device.switch<%d : !hal.device>
    #hal.device.match.alignment<8> {
      %five = arith.constant 5 : i32
      util.global.store %five, @start : i32
      hal.return
    },
    #hal.device.match.alignment<4> {
      %six = arith.constant 6 : i32
      util.global.store %six, @start : i32
      hal.return
    }
  hal.device.switch<%d : !hal.device> #hal.device.match.memory<discrete> {
    %seven = arith.constant 7 : i32
    util.global.store %seven, @start : i32
    hal.return
  }
  util.return
}
func.func @main(%trips: index, %double: i1) -> i32 {
  %d = util.global.load @cpu : !hal.device
  %start = util.global.load @start : i32
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %sum = scf.for %i = %c0 to %trips step %c1 iter_args(%so_far = %start) -> i32 {
    %next = hal.device.switch<%d : !hal.device> -> i32
      #hal.device.match.descriptor_sets<1> { hal.return %start : i32 },
      #hal.device.match.memory<unified> {
        cf.cond_br %double, ^double, ^same
      ^double:
        %twice = hal.device.switch<%d : !hal.device> -> i32 #hal.device.match.alignment<16> {
          %added = arith.addi %so_far, %so_far : i32
          hal.return %added : i32
        }
        hal.return %twice : i32
      ^same:
        hal.return %so_far : i32
      }
    scf.yield %next : i32
  }
  return %sum : i32
}
func.func @stuck(%x: i32, %asks: i1) -> i32 {
  %d = util.global.load @cpu : !hal.device
  %y = scf.if %asks -> i32 {
    %n = hal.device.switch<%d : !hal.device> -> i32 #hal.device.match.id<"vulkan"> { hal.return %x : i32 }
    scf.yield %n : i32
  } else {
    scf.yield %x : i32
  }
  return %y : i32
}
"""


def lowered_by(lowering, text):
    module = parse(text)
    steps = default_pipeline().remaining(module)
    steps = [parse_pipeline(lowering)[0] if step.position.endswith(INLINE) else step for step in steps]
    run_pipeline(module, steps, verify_each=True)
    return format_ir(module)


@pytest.mark.parametrize("lowering", [None, INLINE, OUTLINE])
def test_s1_s2_s4_s5_s6_both_lowerings_do_what_the_switch_does(lowering):
    program = (
        ix.compile(lowered_by(lowering, NESTED)) if lowering else ix.compile(NESTED, target="interpreter")
    )
    assert [program.main(3, True), program.main(3, False), program.stuck(1, False)] == [40, 5, 1]
    line = NESTED[: NESTED.index("%n = ")].count("\n") + 1
    with pytest.raises(ix.Error, match="the device meets no condition of this switch") as raised:
        program.stuck(1, True)
    assert lowering or f":{line}:" in str(raised.value)


def test_s2_a_compiled_switch_fails_at_its_place():
    text = """func.func @main(%x: i32) -> i32 {
      %d = hal.device.resolve : !hal.device
      %n = hal.device.switch<%d : !hal.device> -> i32 #hal.device.match.feature<"no"> { hal.return %x : i32 }
      return %n : i32
    }"""
    program = ix.compile(text)
    with pytest.raises(ix.Error, match=r"meets no condition of this switch \(at .*:3:"):
        program(1)


def test_s10_a_device_must_have_what_its_target_states():
    text = """
    util.global public @cpu = #hal.device.target<"local", {unified_memory = false}> : !hal.device
    func.func @main() { return }"""
    with pytest.raises(ix.Error, match=r"`cpu` not found.*memory<discrete>"):
        ix.compile(text)


@pytest.mark.vulkan
@pytest.mark.parametrize("device", ["fallback<@gpu>", "ordinal<1>", 'alias<"vulkan">'])
def test_s6_the_interpreter_finds_the_device_that_the_runtime_does(device):
    text = f"""
    util.global public @gpu = #hal.device.target<"vulkan"> : !hal.device
    util.global private @other = #hal.device.{device} : !hal.device
    func.func @main(%a: i32, %b: i32) -> i32 {{
      %d = util.global.load @other : !hal.device
      %n = hal.device.switch<%d : !hal.device> -> i32
        #hal.device.match.id<"vulkan"> {{ hal.return %a : i32 }}, #hal.match.always {{ hal.return %b : i32 }}
      return %n : i32
    }}"""
    assert ix.compile(text)(1, 2) == ix.compile(text, target="interpreter")(1, 2) == 1


def random_condition(generator, depth=2):
    if depth and generator.random() < 0.5:
        parts = ", ".join(random_condition(generator, depth - 1) for _ in range(generator.randrange(4)))
        return f"#hal.match.{generator.choice(['any', 'all'])}<[{parts}]>"
    leaves = ['id<"l*">', 'id<"v*">', 'executable.format<"e*">', "memory<unified>", "memory<discrete>"]
    return "#hal.device.match." + generator.choice(
        [*leaves, "alignment<8>", "alignment<32>", "alignment<999>"]
    )


def outcome(text, passes=None):
    module = parse(text)
    try:
        run_pipeline(module, parse_pipeline(passes) if passes else [], verify_each=True)
        return int(InterpretedModule(module).functions["main"](0, 1, 2))
    except ix.Error as error:
        return error.message.removeprefix("assertion failed: ")


def test_s6_s9_s10_no_pass_changes_what_a_random_switch_gives():
    generator, seen = random.Random(0), set()
    for _ in range(60):
        cases = ", ".join(
            f"{random_condition(generator)} {{ hal.return %{generator.choice('abc')} : i32 }}"
            for _ in range(generator.randint(1, 4))
        )
        config = generator.choice(["", ", {min_allocation_alignment = 16, unified_memory = true}"])
        text = f"""
        util.global private @cpu = #hal.device.target<"local"{config}> : !hal.device
        func.func @main(%a: i32, %b: i32, %c: i32) -> i32 {{
          %d = util.global.load @cpu : !hal.device
          %n = hal.device.switch<%d : !hal.device> -> i32 {cases}
          return %n : i32
        }}"""
        seen.add(expected := outcome(text))
        for passes in "canonicalize", FOLD, INLINE, OUTLINE:
            assert outcome(text, passes) == expected, f"{passes}\n{text}"
    assert len(seen) == 4

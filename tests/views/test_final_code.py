import numpy as np
import pytest

import irexplorer as ix
from irexplorer.backends.llvm import toolchain
from irexplorer.backends.llvm.executable import variant_source
from irexplorer.backends.spirv.disassembly import disassemble
from irexplorer.backends.spirv.executable import translate_variant
from irexplorer.dialects import hal, linalg
from irexplorer.trace import code_units
from irexplorer.views.answers import Answers


def two_kernels(x, w):
    return np.sqrt(x @ w) - np.max(x, axis=0, keepdims=True)


def traced(**options):
    return ix.trace(two_kernels, np.ones((16, 16), "f4"), np.ones((16, 16), "f4"), **options)


def op_named(trace, name):
    return next(op.id for op in trace[0].module.walk() if op.name == name)


def lit_text(answers, selection, language):
    """The lines that the explorer lights in the kernels."""
    return "\n".join(
        "".join(text for text, _ in row["tokens"])
        for index, unit in enumerate(answers.answer("units", {"selection": selection})[:-1])
        for row in answers.answer("code", {"unit": index, "language": language, "selection": selection})
        if row.get("op") in unit["lit"]
    )


@pytest.mark.parametrize(("cpu", "multiply_add"), [("x86-64-v3", "vfmadd"), ("apple-m1", "fmla")])
def test_a_selection_lights_its_own_instructions(cpu, multiply_add):
    trace = traced(cpu=cpu)
    answers = Answers(trace)
    product, root = op_named(trace, "stablehlo.dot_general"), op_named(trace, "stablehlo.sqrt")
    for language, instruction in ("llvm", "@llvm.fm"), ("assembly", multiply_add):
        assert instruction in lit_text(answers, product, language)
        assert "sqrt" not in lit_text(answers, product, language)
        assert "sqrt" in lit_text(answers, root, language)
        assert instruction not in lit_text(answers, root, language)


def test_a_selection_lights_its_own_spirv():
    trace = traced(target="vulkan")
    answers = Answers(trace)
    assert answers.answer("outline", {})["languages"] == ["spirv", "llvm", "assembly"]
    product, root = (
        lit_text(answers, op_named(trace, f"stablehlo.{name}"), "spirv") for name in ("dot_general", "sqrt")
    )
    assert ("Fma" in product, "Sqrt" in product) == (True, False)
    assert ("Fma" in root, "Sqrt" in root) == (False, True)


def test_the_spirv_on_show_is_the_code_that_runs():
    trace = traced(target="vulkan")
    unit = code_units(trace)[0]
    binary = translate_variant(unit.step.module.walk(hal.ExecutableVariant)[0])
    stored = trace["iree-hal-serialize-all-executables"].module.walk(hal.ExecutableBinary)[0]
    assert binary.to_bytes() == stored.data.array.tobytes()
    assert unit.listings["spirv"]() == disassemble(binary)


def test_the_assembly_on_show_is_the_code_that_runs():
    unit = code_units(traced())[0]
    source, cpu = variant_source(unit.step.module.walk(hal.ExecutableVariant)[0])
    shown = [line.text for line in unit.listings["assembly"]()]
    assert shown == toolchain.assembly(source, cpu).expandtabs().splitlines()
    assert not any("; op" in line.text for line in unit.listings["llvm"]())


def test_a_line_of_assembly_leads_back_to_the_source():
    trace = traced()
    lines = [line for unit in code_units(trace) for line in unit.listings["assembly"]()]
    owner = next(line.op for line in lines if "sqrt" in line.text and line.op)
    provenance = Answers(trace).answer("provenance", {"step": 0, "selection": owner})
    assert op_named(trace, "stablehlo.sqrt") in provenance["ops"]


def test_a_product_lights_its_launch_in_the_host_program():
    trace = traced()
    host = Answers(trace).answer("units", {"selection": op_named(trace, "stablehlo.dot_general")})[-1]
    lit = [line.text for line in code_units(trace)[-1].listings["llvm"]() if line.op in host["lit"]]
    assert any("@hal.command_buffer.dispatch" in text for text in lit)


def test_fused_ops_keep_their_own_instructions():
    trace = ix.trace(lambda x, y: np.sqrt(x) / y, np.ones(64, "f4"), np.ones(64, "f4"))
    answers = Answers(trace)
    root, quotient = (
        lit_text(answers, op_named(trace, f"stablehlo.{name}"), "llvm") for name in ("sqrt", "divide")
    )
    assert ("sqrt" in root, "fdiv" in root) == (True, False)
    assert ("sqrt" in quotient, "fdiv" in quotient) == (False, True)
    fused = trace["iree-dispatch-creation-form-dispatch-regions"].module.walk(linalg.Generic)[0]
    whole = lit_text(answers, fused.id, "llvm")
    assert ("sqrt" in whole, "fdiv" in whole) == (True, True)

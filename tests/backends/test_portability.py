"""Code for processors and systems that this machine is not. `tools/portability` checks any other file."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import irexplorer as ix
from irexplorer.backends.llvm import toolchain
from irexplorer.dialects import scalars
from irexplorer.dialects.scalar_ops import Binary, Unary
from irexplorer.ir import bf16, f16, f32, f64
from irexplorer.ir.dialect import dialect_of
from irexplorer.runtime.linking.object_files import undefined_symbols
from support.files import Case, as_tuple, assert_matches
from support.targets import can_run
from tools.portability import emulator, symbols
from tools.portability.systems import MACOS, SYSTEMS, WINDOWS

LAYER = """
func.func @main(%x: tensor<19x33xf32>, %w: tensor<33x21xf32>) -> (tensor<19x21xf32>, tensor<19x21xbf16>) {
  %y = stablehlo.dot_general %x, %w, contracting_dims = [1] x [0]
      : (tensor<19x33xf32>, tensor<33x21xf32>) -> tensor<19x21xf32>
  %half = stablehlo.convert %x : (tensor<19x33xf32>) -> tensor<19x33xf16>
  %part = stablehlo.slice %half [0:19, 0:21] : (tensor<19x33xf16>) -> tensor<19x21xf16>
  %wide = stablehlo.convert %part : (tensor<19x21xf16>) -> tensor<19x21xf64>
  %wave = stablehlo.sine %wide : tensor<19x21xf64>
  %brief = stablehlo.convert %wave : (tensor<19x21xf64>) -> tensor<19x21xbf16>
  %z = stablehlo.tanh %y : tensor<19x21xf32>
  return %z, %brief : tensor<19x21xf32>, tensor<19x21xbf16>
}"""


def check_layer(function):
    generator = np.random.default_rng(0)
    x, w = (generator.standard_normal(shape, np.float32) for shape in [(19, 33), (33, 21)])
    assert_matches(function(x, w), (np.tanh(x @ w), np.sin(x[:, :21].astype(np.float16).astype(float))))


def require_qemu():
    if reason := emulator.why_not_available():
        pytest.skip(reason)


def test_a_processor_without_avx_or_fma():
    if not can_run("x86-64-v2"):
        pytest.skip("this machine cannot run code for x86-64-v2")
    check_layer(ix.compile(LAYER, cpu="x86-64-v2"))


def test_aarch64_kernels_under_qemu():
    require_qemu()
    with emulator.emulated(LAYER) as functions:
        check_layer(functions["main"])


def pytest_generate_tests(metafunc):
    """Without `--everywhere`, a sample. Code for Linux is checked by the tests that link and run it."""
    everywhere = metafunc.config.getoption("everywhere")
    if "case" in metafunc.fixturenames:
        cases = [case for case in Case.discover(Path(__file__).parent.parent / "files") if case.says("run")]
        metafunc.parametrize("case", cases if everywhere else cases[:1], ids=str)
    if "foreign" in metafunc.fixturenames:
        systems = SYSTEMS.values() if everywhere else [MACOS, WINDOWS]
        metafunc.parametrize("foreign", systems, ids=lambda system: system.name)


def test_file_under_qemu(case):
    require_qemu()
    reference = ix.compile(case.source.text, target="interpreter")
    with emulator.emulated(case.source.text) as functions:
        for run in case.runs():
            expected = run.expected or as_tuple(reference[run.function](*run.arguments))
            assert_matches(functions[run.function](*run.arguments), expected)


def every_float_op(element):
    """Also the cases that LLVM turns into other calls: a power of 2 or of 10, and a sine with its cosine."""
    kinds = [dialect_of(name).ops[name] for name in scalars.SCALARS]
    kinds = [kind for kind in kinds if issubclass(kind, Unary | Binary) and isinstance(element, kind.accepts)]
    lines = [f"{kind.name} %x{', %y' * issubclass(kind, Binary)} : T" for kind in kinds]
    lines += ["math.powf %two, %x : T", "math.powf %ten, %x : T", "math.powf %two, %whole : T"]
    steps = (f"%r{i} = {line}\n%s{i + 1} = arith.addf %s{i}, %r{i} : T" for i, line in enumerate(lines))
    body = "\n".join(steps)
    return f"""func.func @every_{element}(%x: T, %y: T, %n: tensor<2xi32>) -> T {{
      %s0 = arith.constant dense<0.0> : T
      %two = arith.constant dense<2.0> : T
      %ten = arith.constant dense<10.0> : T
      %whole = arith.sitofp %n : tensor<2xi32> to T
      {body}
      return %s{len(lines)} : T
    }}""".replace("T", f"tensor<2x{element}>")


def test_no_symbol_is_unknown(foreign, pytestconfig):
    elements = (f16, bf16, f32, f64) if pytestconfig.getoption("everywhere") else (f64,)
    assert symbols.unknown_in_program("\n".join([LAYER, *map(every_float_op, elements)]), foreign) == set()


def test_the_runtime_needs_no_unknown_symbol(pytestconfig):
    for system in SYSTEMS.values() if pytestconfig.getoption("everywhere") else [WINDOWS]:
        assert symbols.unknown_in_runtime(system) == set(), system.name


def test_code_for_windows_has_no_unwind_tables():
    assert not any(b".pdata" in code for code in symbols.object_files(LAYER, WINDOWS))


def test_a_symbol_that_a_system_lacks_is_found():
    lesser = replace(WINDOWS, exports=WINDOWS.exports - {"sin"})
    assert symbols.unknown_in_program(LAYER, lesser) == {"sin"}


@pytest.mark.parametrize("system", SYSTEMS.values(), ids=list(SYSTEMS))
def test_each_format_tells_what_it_needs(system):
    source = """declare void @free()
        declare void @a_name_of_many_letters()
        define void @f() nounwind { call void @free()  call void @a_name_of_many_letters()  ret void }"""
    code = toolchain.object_file(source, system.processor(), optimize=False)
    assert sorted(undefined_symbols(code)) == ["a_name_of_many_letters", "free"]
    assert undefined_symbols(code[:30]) == []

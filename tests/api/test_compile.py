"""`ix.compile` and the programs that it makes."""

import platform
import subprocess
import sys

import numpy as np
import pytest

import irexplorer as ix
from irexplorer.api.inputs.sources import load
from irexplorer.api.options import Options
from irexplorer.runtime.cpu import describe_cpu
from support.targets import TARGETS

FUNCTIONS = """
func.func @main(%x: tensor<?xf32>) -> tensor<?xf32> {
  %y = stablehlo.add %x, %x : tensor<?xf32>
  return %y : tensor<?xf32>
}
func.func @pair(%x: tensor<2xui8>, %n: i32) -> (i32, tensor<2xui8>) {
  %y = stablehlo.not %x : tensor<2xui8>
  return %n, %y : i32, tensor<2xui8>
}
func.func @to_device() { return }
func.func private @hidden() { return }
"""
TOTAL = """
util.global private mutable @total = dense<1.0> : tensor<2xf32>
func.func @add(%x: tensor<2xf32>) -> tensor<2xf32> {
  %old = util.global.load @total : tensor<2xf32>
  %new = arith.addf %old, %x : tensor<2xf32>
  util.global.store %new, @total : tensor<2xf32>
  return %new : tensor<2xf32>
}
"""
ENGINES = [*TARGETS, "interpreter"]


@pytest.fixture(scope="module", params=ENGINES)
def program(request):
    return ix.compile(FUNCTIONS, target=request.param, cache=False)


def test_functions_are_called_by_name(program):
    assert program([1, 2]).tolist() == program.main([1, 2]).tolist() == [2, 4]
    number, flipped = program.pair([0, 250], 7)
    assert (number, flipped.tolist(), flipped.dtype) == (7, [255, 5], np.uint8)
    assert program["to_device"]() is None
    assert "pair" in dir(program)


def test_to_device_copies(program):
    x = np.float32([1, 2])
    placed = program.to_device(x)
    x[0] = 100
    assert program(placed).tolist() == [2, 4]


def test_a_missing_function_is_an_error_and_no_attribute(program):
    assert not hasattr(program, "hidden")
    with pytest.raises(ix.Error, match="did you mean 'pair'"):
        program.pairs()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((), "takes 1 argument"),
        ((np.ones(2),), "dtype float64"),
        (([[1.0]],), "shape"),
        (("x",), "not an array"),
    ],
)
def test_wrong_arguments(program, arguments, message):
    with pytest.raises(ix.Error, match=message):
        program(*arguments)


def test_a_program_shows_its_signatures(program):
    assert "@pair(tensor<2xui8>, i32) -> (i32, tensor<2xui8>)" in repr(program)
    assert "@main(tensor&lt;?xf32&gt;)" in program._repr_html_()


@pytest.mark.parametrize("target", ENGINES)
def test_globals_last_between_calls_and_results_stay(target):
    program = ix.compile(TOTAL, target=target)
    first, second = program([1, 2]), program([1, 2])
    assert (first.tolist(), second.tolist()) == ([2, 3], [3, 5])


def test_a_call_must_say_which_function_if_there_is_no_main():
    program = ix.compile("func.func @f() { return } func.func @g() { return }", target="interpreter")
    with pytest.raises(ix.Error, match="name one of: f, g"):
        program()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_files_as_people_save_them(tmp_path, encoding, newline):
    path = tmp_path / "modèle 1.mlir"
    path.write_text(f"// é{FUNCTIONS}", encoding, newline=newline)
    assert ix.compile(path, target="interpreter")([1]).tolist() == [2]
    path.write_text(FUNCTIONS.replace("%x, %x", "%x, %z"), encoding, newline=newline)
    with pytest.raises(ix.Error, match=r"modèle 1\.mlir:3:26: error"):
        ix.compile(path)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("model.mlir", r"pathlib\.Path\('model\.mlir'\)"),
        (None, "type NoneType"),
        (b"ML\xefR\x00", "bytecode"),
        (b"\n\xff", "line 2 holds the byte 0xFF"),
        ("func.func @f( {", "<input>:1:15: error"),
    ],
)
def test_what_is_not_a_program(source, message):
    with pytest.raises(ix.Error, match=message):
        ix.compile(source)


def test_a_file_that_cannot_be_read(tmp_path):
    for path in (tmp_path, tmp_path / "missing.mlir"):
        with pytest.raises(ix.Error, match="cannot read"):
            ix.compile(path)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": "CPU"}, "did you mean 'cpu'"),
        ({"target": None}, "choose from cpu, vulkan, interpreter"),
        ({"devices": ["cpu"]}, "devices cannot be"),
        ({"devices": {"a": "abacus"}}, "abacus"),
        ({"cpu": 3}, "cpu cannot be"),
        ({"cpu": "z80"}, "z80"),
    ],
)
def test_wrong_options(options, message):
    with pytest.raises(ix.Error, match=message):
        ix.compile(FUNCTIONS, **options)


def test_code_for_another_architecture_is_refused_with_a_way_out():
    foreign = "neoverse-n1" if platform.machine().lower() in ("x86_64", "amd64") else "x86-64-v3"
    with pytest.raises(ix.Error, match='cpu="host"'):
        ix.compile(FUNCTIONS, cpu=foreign)


def test_a_target_must_be_given_by_name():
    with pytest.raises(ix.Error, match="give options by name"):
        ix.compile(FUNCTIONS, "interpreter")


def test_importing_is_lazy_and_trace_stays_a_function():
    script = """
import sys, irexplorer as ix
assert not {"numpy", "llvmlite", "IPython"} & sys.modules.keys()
import irexplorer.trace
assert callable(ix.trace)
"""
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


AS_IREE_PRINTS = """
module attributes {stream.affinity.default = #hal.device.affinity<@device>} {
  util.global private @device = #hal.device.target<"local", [#hal.executable.target<
      "llvm-cpu", "embedded-elf-x86_64", {cpu = "HOST", cpu_features = "+x87,-newer"}>]>
  util.func public @main(%view: !hal.buffer_view) -> !hal.buffer_view attributes {iree.reflection = {
      iree.abi.declaration = "sync func @main(%input0: tensor<?xf32>) -> (%output0: tensor<?xf32>)"}} {
    %n = hal.buffer_view.dim<%view : !hal.buffer_view>[0] : index
    %x = hal.tensor.import %view "input0" : !hal.buffer_view -> tensor<?xf32>{%n}
    %y = linalg.softmax dimension(0) ins(%x : tensor<?xf32>) outs(%x : tensor<?xf32>) -> tensor<?xf32>
    %result = hal.tensor.export %y "output0" : tensor<?xf32>{%n} -> !hal.buffer_view
    util.return %result : !hal.buffer_view
  }
}
""".replace("HOST", describe_cpu().cpu)


@pytest.mark.parametrize("target", ENGINES)
def test_functions_that_already_take_buffer_views(target, capfd):
    program = ix.compile(AS_IREE_PRINTS, target=target)
    assert np.asarray(program([3, 3])).tolist() == [0.5, 0.5]
    with pytest.raises(ix.Error, match=r"tensor<\?xf32>"):
        program(np.ones((2, 2), np.float32))
    assert not capfd.readouterr().err


def test_another_compilers_global_optimization_does_not_stand_in_for_ours():
    steps = Options().steps(load(AS_IREE_PRINTS), after="global-optimization")
    assert "iree-global-opt-generalize-linalg-named-ops" in [step.name for step in steps]


@pytest.mark.parametrize("yielded", ["%v", "%zero"])
def test_an_assertion_in_a_loop_nest_is_checked(yielded, target):
    program = ix.compile(
        f"""
    func.func @f(%x: tensor<3xi32>) -> tensor<3xi32> {{
      %r = linalg.map ins(%x : tensor<3xi32>) outs(%x : tensor<3xi32>) (%v: i32) {{
        %zero = arith.constant 0 : i32
        %holds = arith.cmpi sle, %v, %zero : i32
        cf.assert %holds, "positive"
        linalg.yield {yielded} : i32
      }}
      return %r : tensor<3xi32>
    }}""",
        target=target,
    )
    assert program([0, 0, 0]).tolist() == [0, 0, 0]
    with pytest.raises(ix.Error, match=r"positive \(at <input>:6:9\)"):
        program([0, 0, 1])

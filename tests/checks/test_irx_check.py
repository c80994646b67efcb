"""`irx check`, and the `check` dialect in programs that are compiled like any other."""

from pathlib import Path

import pytest

import irexplorer as ix
from irexplorer import cli
from irexplorer.api.inputs.sources import load
from irexplorer.dialects import flow, util
from irexplorer.ir import format_ir, parse

OPS = Path(__file__).with_name("ops.mlir")
FAILING = """func.func @elements() {
  %x = util.unfoldable_constant dense<[[1.0, 2.0], [0.0, 0x7FC00000]]> : tensor<2x2xf32>
  %y = util.unfoldable_constant dense<[[1.0, 2.5], [-0.0, 0xFFC00000]]> : tensor<2x2xf32>
  check.expect_eq(%x, %y) : tensor<2x2xf32>
  check.expect_almost_eq(%x, %y) : tensor<2x2xf32>
  check.expect_almost_eq(%x, %y, rtol 0.2) : tensor<2x2xf32>
  check.expect_almost_eq(%y, %x, rtol 0.2) : tensor<2x2xf32>
  return
}
func.func @shapes() {
  %x = flow.tensor.dynamic_constant dense<1> : tensor<2xi32> -> tensor<?xi32>
  %y = flow.tensor.dynamic_constant dense<1> : tensor<3xi32> -> tensor<?xi32>
  check.expect_eq(%x, %y) : tensor<?xi32>
  check.expect_all_true(%x) : tensor<?xi32>
  %seven = util.unfoldable_constant 7 : i32
  check.expect_true(%seven) : i32
  check.expect_false(%seven) : i32
  return
}
func.func @loop() {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %c9 = arith.constant 9 : i32
  scf.for %i = %c0 to %c9 step %c1 : i32 {
    %x = arith.sitofp %i : i32 to f32
    %t = tensor.splat %x : tensor<2xf32>
    check.expect_almost_eq_const(%t, dense<[0.0, 1.0]> : tensor<2xf32>, atol 2.5) : tensor<2xf32>
  }
  return
}
func.func @fine() {
  %x = util.unfoldable_constant dense<[1, 255]> : tensor<2xui8>
  check.expect_eq_const(%x, dense<[1, 255]> : tensor<2xui8>) : tensor<2xui8>
  return
}
func.func @stops() {
  %no = util.unfoldable_constant false
  cf.assert %no, "on purpose"
  return
}
"""
FAILURES = [
    "f.mlir:4:3: error: in @elements, element [0, 1] is 2.0, but should be 2.5; 2 of 4 elements are wrong",
    "f.mlir:5:3: error: in @elements, element [0, 1] is 2.0, but should be 2.5 (atol 0.0001, rtol 0)",
    "f.mlir:7:3: error: in @elements, element [0, 1] is 2.5, but should be 2.0 (atol 0.0001, rtol 0.2)",
    "f.mlir:13:3: error: in @shapes, the shape is [2], but should be [3]",
    "f.mlir:17:3: error: in @shapes, the value is 7, but should be 0",
    "f.mlir:27:5: error: in @loop, element [0] is 3.0, but should be 0.0 (atol 2.5, rtol 0)",
]


@pytest.fixture
def check(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("f.mlir").write_text(FAILING)
    return lambda *words: (cli.main(["check", *map(str, words)]), *capsys.readouterr())


@pytest.mark.parametrize("target", ["interpreter", "cpu", pytest.param("vulkan", marks=pytest.mark.vulkan)])
def test_verdicts(check, target):
    assert check(OPS, f"--target={target}") == (0, f"PASS {OPS}: 5 of 5 tests\n", "")
    status, out, errors = check("f.mlir", f"--target={target}")
    *failures, stop = [line for line in errors.splitlines() if "error: " in line]
    assert (status, out, failures) == (1, "FAIL f.mlir: 1 of 5 tests\n", FAILURES)
    assert "in @stops" in stop
    assert "on purpose" in stop


def test_a_bad_file_fails_and_the_rest_still_run(check):
    Path("none.mlir").write_text("func.func @takes(%x: i32) { return }")
    status, out, errors = check("missing.mlir", "none.mlir", OPS, "--target=interpreter")
    assert (status, out.splitlines()[-1]) == (1, "1 of 3 files passed")
    assert "missing.mlir" in errors
    assert "nothing to check" in errors


@pytest.mark.parametrize("target", ["interpreter", "cpu"])
def test_a_compiled_test_stops_at_its_first_failure(target):
    program = ix.compile(FAILING, target=target)
    program.fine()
    for name, line in [("elements", 4), ("loop", 27)]:
        with pytest.raises(ix.Error, match=f":{line}:"):
            program[name]()


@pytest.mark.parametrize("generic", [False, True])
def test_the_ops_print_and_parse_back(generic):
    module = load(FAILING + OPS.read_text())
    assert format_ir(parse(format_ir(module, generic=generic))) == format_ir(module)


@pytest.mark.parametrize(
    "source",
    [
        "util.unfoldable_constant dense<[1.0, 2.0]> : T",
        "util.unfoldable_constant dense<0.0> : T",
        "util.optimization_barrier %constant : T",
        "flow.tensor.dynamic_constant dense<1.0> : T -> T",
    ],
)
def test_nothing_folds_or_is_hoisted_through_a_barrier(source, tmp_path):
    text = f"""func.func @main() -> T {{
      %constant = arith.constant dense<[1.0, 2.0]> : T
      %x = {source}
      %y = stablehlo.exponential %x : T
      return %y : T
    }}"""
    (tmp_path / "in.mlir").write_text(text.replace("T", "tensor<2xf32>"))
    assert (
        cli.main(["compile", f"{tmp_path}/in.mlir", "--compile-to=flow", "-o", f"{tmp_path}/out.mlir"]) == 0
    )
    (dispatch,) = load(tmp_path / "out.mlir").walk(flow.Dispatch)
    assert dispatch.parent.sym_name == "main"
    assert any(isinstance(value.owner, util.OptimizationBarrier) for value in dispatch.operands)

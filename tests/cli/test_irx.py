"""The `irx` command, called as a function."""

import io
import shlex
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

from irexplorer import cli
from irexplorer.cli.values import format_value, npy_bytes, parse_value
from irexplorer.errors import Error
from irexplorer.runtime import ValueType

ADD = """func.func @main(%x: tensor<2xf32>, %y: tensor<2xf32>) -> tensor<2xf32> {
  %unused = stablehlo.subtract %x, %y : tensor<2xf32>
  %sum = stablehlo.add %x, %y : tensor<2xf32>
  return %sum : tensor<2xf32>
}
"""
BROKEN = "func.func @f() -> i32 {\n  return %missing : i32\n}\n"


@pytest.fixture
def irx(tmp_path, monkeypatch, capsys):
    """Runs a command line beside `add.mlir`, and gives its status, output and errors."""
    monkeypatch.chdir(tmp_path)
    Path("add.mlir").write_text(ADD)

    def run(line, stdin=""):
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(stdin.encode())))
        return cli.main(shlex.split(line)), *capsys.readouterr()

    return run


@pytest.mark.parametrize(
    "line", ["--canonicalize add.mlir", "-cse", "- --pass-pipeline='builtin.module(func.func(canonicalize))'"]
)
def test_opt_runs_passes_on_a_file_or_standard_input(irx, line):
    status, out, _ = irx(f"opt {line}", stdin=ADD)
    assert (status, "stablehlo.add" in out, "stablehlo.subtract" in out) == (0, True, False)


def test_opt_reports_each_part_with_the_line_in_the_file(irx):
    status, out, errors = irx("opt --split-input-file", stdin=f"{ADD}// -----\n{BROKEN}// -----\n{ADD}")
    assert (status, out.count("func.func @main"), out.count("// -----")) == (1, 2, 2)
    assert errors.startswith("<stdin>:8:10: error: ")
    assert "  return %missing : i32\n         ^^^^^^^^" in errors


@pytest.mark.parametrize(
    ("comment", "status"),
    [
        ("expected-error @+2 {{%missing}}", 0),
        ("expected-error-re @unknown {{%m{{[a-z]+}}}}", 0),
        ("expected-error @below {{%missing}}", 1),
        ("expected-error @+2 {{something else}}", 1),
        ("expected-error-re {{ {{(}} }}", 1),
        ("nothing", 1),
    ],
)
def test_opt_verifies_diagnostics(irx, comment, status):
    assert irx("opt --verify-diagnostics", stdin=f"// {comment}\n{BROKEN}")[0] == status


def test_opt_misses_an_expected_error(irx):
    status, _, errors = irx("opt --verify-diagnostics", stdin=f"// expected-error @below {{{{no}}}}\n{ADD}")
    assert (status, "was not produced" in errors) == (1, True)


def test_a_failure_leaves_the_output_file_alone(irx):
    assert irx("opt -o add.mlir", stdin=BROKEN)[0] == 1
    assert Path("add.mlir").read_text() == ADD


def test_opt_lists_passes(irx):
    assert "--canonicalize\n" in irx("opt --list-passes")[1]


def test_compile_stops_and_resumes(irx):
    assert irx("compile add.mlir --compile-to=flow -o flow.mlir")[0] == 0
    assert "flow.dispatch" in Path("flow.mlir").read_text()
    status, out, dumps = irx(
        "compile flow.mlir --compile-from=flow --compile-to=stream --mlir-print-ir-after-all"
    )
    assert (status, "stream.cmd.dispatch" in out) == (0, True)
    assert dumps.startswith("// -----// IR Dump After ")
    assert irx("run flow.mlir --input=2xf32=1,2 --input=0.5") == (0, "result[0]: 2xf32=1.5 2.5\n", "")


def test_run_reads_and_writes_npy(irx):
    np.save("x.npy", np.float32([3, 4]))
    assert irx("run add.mlir --function=main --input=2xf32=1,2 --input=@x.npy --output=@y.npy") == (0, "", "")
    assert np.load("y.npy").tolist() == [4, 6]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("compil", "did you mean 'compile'?"),
        ("opt --canonicalise add.mlir", "did you mean '--canonicalize'?"),
        ("opt --split-input-files add.mlir", "did you mean '--split-input-file'?"),
        ("opt --cse=depth=2 add.mlir", "cse has no option 'depth'"),
        ("opt --cse --pass-pipeline=cse add.mlir", "cannot be mixed"),
        ("opt add.mlir add.mlir", "takes one file"),
        ("opt missing.mlir", "cannot read missing.mlir"),
        ("opt add.mlir -o missing/out.mlir", "cannot write"),
        ("compile add.mlir --compile-to=flo", "did you mean 'flow'?"),
        ("compile add.mlir --compile-from=hal --compile-to=flow", "comes before"),
        ("compile add.mlir --compile-to", "expected one argument"),
        ("compile add.mlir --devices=cpu", "write --devices=a=cpu,b=cpu"),
        ("run add.mlir --inputs=1", "did you mean '--input'?"),
        ("run add.mlir --target=interpreter --function=mian", "did you mean 'main'?"),
        ("run add.mlir --target=interpreter --input=1", "takes 2 arguments"),
        ("run add.mlir --target=interpreter --input=1 --input=2xi32=1", "dtype int32"),
        ("run add.mlir --target=interpreter --input=1 --input=@add.mlir", "not an array saved by np.save"),
        ("run add.mlir --target=interpreter --input=1 --input=1 --output=y.npy", "--output=@y.npy"),
        ("run add.mlir --target=interpreter --input=1 --input=1 --output=- --output=-", "for 1 result"),
    ],
)
def test_mistakes_are_explained(irx, line, message):
    status, out, errors = irx(line)
    assert (status, out) == (1, "")
    assert message in errors


@pytest.mark.parametrize(
    "text",
    ["2x2xf32=[1 -0][nan inf]", "i1=1", "3xui8=0 7 255", "bf16=1.5", "index=-4", "0xf64=", "2xf32=1e+20 0.1"],
)
def test_values_print_as_they_are_written(text):
    declared = ValueType(np.dtype(float), None, text.partition("=")[0])
    assert format_value(parse_value(text, declared), declared) == text


@pytest.mark.parametrize(
    "text", ["3xf32=1,2", "i8=300", "ui8=-1", "i32=1.5", "i1=2", "2xf7=1", "f16=1e9", ""]
)
def test_malformed_values(text):
    with pytest.raises(Error, match="cannot read --input"):
        parse_value(text, ValueType(np.dtype(np.float32), (2,), "tensor<2xf32>"))


def test_bfloat16_survives_a_file(tmp_path):
    array = np.array([1.5, -2], ml_dtypes.bfloat16)
    (tmp_path / "x.npy").write_bytes(npy_bytes(array))
    loaded = parse_value(f"@{tmp_path / 'x.npy'}", ValueType(array.dtype, (2,), "tensor<2xbf16>"))
    assert (loaded.dtype, loaded.tolist()) == (array.dtype, [1.5, -2])


def test_doctor_tries_the_targets(irx):
    assert "ok      cpu target   multiplies matrices correctly" in irx("doctor")[1]


def test_doctor_says_what_is_wrong(irx, monkeypatch):
    monkeypatch.setenv("IRX_NUM_THREADS", "many")
    status, out, _ = irx("doctor")
    assert (status, "FAILED  threads      IRX_NUM_THREADS is 'many'" in out) == (1, True)


def test_bench_makes_up_inputs_and_draws_a_roofline(irx):
    status, output, _ = irx("bench add.mlir --seconds=0")
    assert status == 0
    assert all(
        part in output for part in ("(median of 3;", "main_dispatch_0", "FLOP/byte", "made up", "peak")
    )


@pytest.mark.parametrize(
    ("flags", "words"), [("--input=1", "takes 2 arguments"), ("--seconds=nan", "cannot read --seconds")]
)
def test_bench_refuses(irx, flags, words):
    status, _, errors = irx(f"bench add.mlir {flags}")
    assert status == 1
    assert words in errors


@pytest.mark.parametrize("line", ["opt --cse net.onnx", "check net.pt2"])
def test_a_command_that_reads_only_text_says_how_to_get_a_model_s(irx, line):
    status, _, errors = irx(line)
    assert status == 1
    assert f"irx compile {line.split()[-1]} --compile-to=input" in errors

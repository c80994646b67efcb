"""Text as people save it reads like clean text, and what cannot be read says why."""

import gzip
import io
import sys

import pytest

import irexplorer as ix
from irexplorer import cli, ir
from irexplorer.api.inputs.sources import IR, load

CLEAN = """func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {
  %c = stablehlo.constant dense<[1.0, -2.0]> : tensor<2xf32>
  %y = stablehlo.add %x, %c : tensor<2xf32>
  return %y : tensor<2xf32>
}
"""
# Each with the number of lines that it puts above the program.
SAVED = {
    "mark and CRLF": (lambda text: "\ufeff" + text.replace("\n", "\r\n"), 0),
    "lone CR": (lambda text: text.replace("\n", "\r"), 0),
    "tabs": (lambda text: text.replace(" ", "\t"), 0),
    "no-break spaces": (lambda text: text.replace(" ", "\xa0"), 0),
    "spaces of no width": (lambda text: text.replace("\n", "\u200b\n"), 0),
    "joined files": (lambda text: f"// header\n\ufeff\n{text}", 2),
    "fence": (lambda text: f"It's this:\r\n\r\n```mlir\r\n{text}```\r\nWhy {{not}}?", 3),
    "fence among others": (lambda text: f"```python\nmodule = 1\n```\n```MLIR\n{text}```\n", 4),
    "bare fence": (lambda text: f"```\n$ irx run\n```\n~~~\n{text}~~~", 4),
    "open fence": (lambda text: f"```mlir\n{text}", 1),
    "fence in a comment": (lambda text: f"// ```mlir\n{text}// ```", 1),
    "splits": (lambda text: f"// RUN: x\n// -----\n{text}// -----\n", 2),
    "dump": (lambda text: f"// -----// IR Dump After CSE (cse) //----- //\n{text}", 1),
}


def from_bytes(text):
    return load(text.encode("utf-16"))


def from_cell(text):
    return IR(ir.Source(text)).module


@pytest.mark.parametrize("way_in", [load, from_bytes, from_cell])
@pytest.mark.parametrize("form", SAVED)
def test_it_reads_like_clean_text_and_errors_keep_their_place(form, way_in):
    save, lines_above = SAVED[form]
    assert ir.format_ir(way_in(save(CLEAN))) == ir.format_ir(load(CLEAN))
    with pytest.raises(ix.Error, match=f":{3 + lines_above}:26: error: %z is not defined"):
        way_in(save(CLEAN.replace("%x, %c", "%x, %z")))


@pytest.mark.parametrize("command", [["opt"], ["run", "--target=interpreter", "--input=2xf32=1"]])
def test_standard_input_is_read_like_a_file(command, monkeypatch, capsys):
    outputs = []
    for data in (CLEAN.encode(), SAVED["fence"][0](CLEAN).encode("utf-16")):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
        assert cli.main(command) == 0
        outputs.append(capsys.readouterr().out)
    assert outputs[0] == outputs[1] != ""


def part(name, bits, line):
    return f"""module @jit_{name} {{
      func.func @{name}() -> tensor<f32> {{
        %c = arith.constant dense_resource<weights> : tensor<f32> loc(#loc1)
        return %c : tensor<f32>
      }}
    }}
    #loc1 = loc("model.py":{line}:1)
    {{-# dialect_resources: {{ builtin: {{ weights: "0x04000000{bits}" }} }} #-}}
    """


def test_each_part_of_a_split_file_has_its_own_resources_and_locations():
    text = part("one", "0000803F", 1) + "// -----\n" + part("two", "00000040", 2)
    program = ix.compile(text, target="interpreter")
    assert (program.one(), program.two()) == (1, 2)
    constants = [op for op in load(text).walk() if op.name == "arith.constant"]
    assert [op.location.declared.line for op in constants] == [1, 2]


def test_check_takes_parts_that_clash_in_turn(tmp_path, capsys):
    test = "func.func @test() {\n%c = arith.constant 1 : i32\ncheck.expect_true(%c) : i32\nreturn\n}\n"
    (tmp_path / "t.mlir").write_text(f"{test}// -----\n{test}// -----\n")
    assert cli.main(["check", str(tmp_path / "t.mlir"), "--target=interpreter"]) == 0
    assert "2 of 2 tests" in capsys.readouterr().out


def test_a_comment_after_a_comma_is_not_an_operand():
    commented = "%r = stablehlo.concatenate %x, %x, // 100%\n dim = 0 : (!t, !t) -> tensor<2xf32>"
    assert load(f"!t = tensor<1xf32>\nfunc.func @f(%x: !t) {{\n{commented}\nreturn }}")


def with_constant(value):
    return CLEAN.replace("dense<[1.0, -2.0]>", value)


@pytest.mark.parametrize(
    ("source", "words"),
    [
        (b"ML\xefR\x0dMLIR23.0.0git\x00", "MLIR bytecode.*iree-opt"),
        (b"ML\xefR\x0dStableHLO_v1.15.0\x00", r"portable artifact.*mlir_module\(\)"),
        (gzip.compress(CLEAN.encode(), mtime=0), "compressed"),
        (CLEAN.encode("utf-16-le"), "another encoding"),
        ("\r\n\r\n\u010a".encode("utf-16") + b"x", "line 3 holds"),
        (CLEAN.replace("main", '"\ud800"'), "another encoding"),
        (with_constant("dense_resource<__elided__>"), "left out.*without eliding"),
        (with_constant('opaque<"elided_large_const", "0xDEADBEEF">'), "without eliding"),
        (with_constant('dense<"0x0000...">'), "shortened"),
        (with_constant("dense<[1.0, ...]>"), "left out"),
        (with_constant("dense<[1.0, \u22122.0]>"), r"U\+2212 \(minus sign\)"),
        (part("cut", "0000", 1).rpartition('"')[0], "end of the file may be missing"),
        (CLEAN.replace("stablehlo", "mhlo"), "MHLO.*hlo-legalize-to-stablehlo"),
        (CLEAN.replace("stablehlo", "torch"), "torch-mlir.*output_type"),
        (CLEAN.replace("func.func", "func"), "write func.func"),
        ("HloModule jit_f, entry_computation_layout={}", "HLO text.*as_text"),
        ("#loc = [unknown]\n" + CLEAN, "pretty form"),
        (f"\x1b[32m{CLEAN}", "colour codes"),
        (repr(CLEAN), r"repr\(\)"),
        (f"{CLEAN}// -----\n{CLEAN}", ":7:1: error: two parts of this file define @main"),
        (
            f'module attributes {{irexplorer.after = "v1:flow/cse"}} {{}}\n// -----\n{CLEAN}',
            "different steps",
        ),
        (f"```mlir\n{CLEAN}```\n" * 2, "2 blocks of MLIR.*lines 2 and 9"),
        (part("one", "0000803F", 1) + "nonsense", "'nonsense' is not supported"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 45 else "",
)
def test_a_refusal_names_the_cause_and_the_way_out(source, words):
    with pytest.raises(ix.Error, match=f"(?s){words}"):
        load(source)

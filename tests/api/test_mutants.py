"""A short run of tools/fuzz_files, and what its long runs have found."""

import json
import zipfile

import pytest

import irexplorer as ix
from irexplorer import cli
from irexplorer.ir import parse
from irexplorer.trace.snapshot import listing_of
from tools.fuzz_files import seeds
from tools.fuzz_files.trials import MIX, Trials


def test_mutants_are_accepted_or_refused(tmp_path):
    trials = Trials(tmp_path, compiled_share=0.1, quick=True)
    outcomes = [(trial, trials.run(trial)) for trial in map(trials.make, range(500))]
    assert [(trial.data, outcome.traceback) for trial, outcome in outcomes if outcome.is_fault] == []
    assert {trial.kind for trial, outcome in outcomes if outcome.verdict == "refused"} == set(MIX)


def test_a_saved_program_that_was_edited_and_zipped_again_does_not_run(tmp_path):
    seeds.saved_program(tmp_path)
    with zipfile.ZipFile(tmp_path / "seed.irx") as old, zipfile.ZipFile(tmp_path / "f.irx", "w") as new:
        document = json.loads(old.read("program.json")) | {"rodata": []}
        for name in old.namelist():
            new.writestr(name, json.dumps(document) if name == "program.json" else old.read(name))
    with pytest.raises(ix.Error, match="changed after it was saved"):
        ix.load(tmp_path / "f.irx")


def test_ops_that_are_not_valid_are_shown_in_generic_form():
    module = parse('%c = "stablehlo.constant"() <{value = "x"}> : () -> i32 "func.func"() ({}) : () -> ()')
    assert '%c = "stablehlo.constant"() <{value = "x"}>' in listing_of(module).text
    module.children()[0].result.name = None
    assert '%0 = "stablehlo.constant"()' in listing_of(module).text


def test_a_kernel_that_was_renamed_in_a_step():
    step = ix.trace(seeds.SMALL)["iree-codegen-tile-and-distribute-to-workgroups-using-forall-op"]
    with pytest.raises(ix.Error, match="there is no function for the kernel"):
        ix.compile(step.text.replace("func.func @main_dispatch", "func.func @renamed"))


def test_an_array_whose_header_is_not_python(tmp_path, capsys):
    (tmp_path / "f.mlir").write_text(seeds.SMALL)
    (tmp_path / "x.npy").write_bytes(seeds.saved_arrays()[0].replace(b"}", b"("))
    assert cli.main(["run", f"{tmp_path}/f.mlir", "--target=interpreter", f"--input=@{tmp_path}/x.npy"]) == 1
    assert "not an array saved by np.save" in capsys.readouterr().err


def test_a_size_next_to_a_rare_kind_of_space():
    assert parse("func.func private @f(tensor<4\x1cx2xf32>)").children()[0].function_type.inputs[0].shape == (
        4,
        2,
    )


def test_a_saved_trace_that_edits_a_block_which_no_op_holds(tmp_path):
    ix.trace(seeds.SMALL, passes="cse").save(tmp_path / "old.irxtrace")
    with (
        zipfile.ZipFile(tmp_path / "old.irxtrace") as old,
        zipfile.ZipFile(tmp_path / "t.irxtrace", "w") as new,
    ):
        document = json.loads(old.read("trace.json"))
        document["input"]["blocks"].append([2**40, []])
        document["edits"].append(["erase", 2**40])
        document["passes"][-1]["end"] = len(document["edits"])
        for name in old.namelist():
            new.writestr(name, json.dumps(document) if name == "trace.json" else old.read(name))
    with pytest.raises(ix.Error, match="damaged"):
        ix.load(tmp_path / "t.irxtrace")

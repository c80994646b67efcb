"""`trace.save("t.irxtrace")` and `ix.load`."""

import json
import zipfile
from pathlib import Path

import numpy as np
import pytest

import irexplorer as ix
from irexplorer import ir, rewrite
from irexplorer.api.exploring.tracing import ProgramTrace
from irexplorer.api.options import Options
from irexplorer.trace import stored
from irexplorer.trace.moment import moment_of
from irexplorer.views.answers import Answers
from support.traces import REDUNDANT, fail, lower

VERSION_1 = Path(__file__).with_name("trace_version_1.json")
"""The members of a file as the first release wrote it. Never change it: users have files like it."""
WEIGHTS = np.random.default_rng(0).normal(size=(64, 64)).astype(np.float32)
X = np.ones((4, 64), np.float32)


def layer(x):
    return np.tanh(x @ WEIGHTS).sum(axis=1)


@pytest.fixture(scope="module")
def original():
    return ix.trace(layer, X, devices={"only": "cpu"})


@pytest.fixture(scope="module")
def saved(original, tmp_path_factory):
    path = tmp_path_factory.mktemp("saved") / "layer.irxtrace"
    original.save(path)
    return path


def write(path, members):
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(
                name, bytes.fromhex(content) if isinstance(content, str) else json.dumps(content)
            )
    return path


@pytest.fixture
def members():
    return json.loads(VERSION_1.read_text())


def test_every_step_comes_back(original, saved):
    def facts(step):
        refusals = step.record.refusals.values() if step.record else ()
        words = step.name, step.phase, step.description, step.why, step.changed, step.seconds, step.rewrites
        text = ir.format_ir(step.module, locations=True) if step.changed else ""
        return words, text, [(each.rule.__name__, each.root, each.reason) for each in refusals]

    assert list(map(facts, ix.load(str(saved)))) == list(map(facts, original))


def test_the_explorer_gives_the_same_answers(original, saved):
    step = max(original, key=lambda each: len(each.rewrites)).index
    product = next(op.id for op in original[0].module.walk() if op.name == "stablehlo.dot_general")
    questions = [
        ("outline", {}),
        ("source", {}),
        ("step_details", {"step": step, "rewrite": 1}),
        ("graph", {"step": step, "folds": {}}),
        ("diff", {"step": step}),
        ("provenance", {"step": len(original) - 1, "selection": product}),
    ]
    first, second = Answers(original), Answers(ix.load(saved))
    assert [second.answer(*each) for each in questions] == [first.answer(*each) for each in questions]


def test_a_loaded_trace_runs_and_can_be_saved_again(original, saved, tmp_path):
    ix.load(saved).save(tmp_path / "again.irxtrace")
    again = ix.load(tmp_path / "again.irxtrace")
    np.testing.assert_array_equal(again.program(X), original.program(X))
    assert "@only" in ix.trace(again["iree-hal-materialize-target-devices"], passes="cse")[-1].text
    with zipfile.ZipFile(saved) as first, zipfile.ZipFile(tmp_path / "again.irxtrace") as second:
        assert first.read("manifest.json") == second.read("manifest.json")


def test_a_constant_is_stored_once(saved):
    with zipfile.ZipFile(saved) as archive:
        contents = [archive.read(name) for name in archive.namelist()]
    assert contents.count(WEIGHTS.tobytes()) == 1
    assert not any(WEIGHTS[0].tobytes().hex().upper().encode() in each for each in contents)


def test_a_failure_is_kept_with_its_op(tmp_path):
    steps = [rewrite.Step(rewrite.Pass(each.__name__, each)) for each in (lower, fail)]
    trace = ProgramTrace(ir.parse(REDUNDANT), steps, Options())
    trace.save(tmp_path / "t.irxtrace")
    loaded = ix.load(tmp_path / "t.irxtrace")
    assert (len(loaded), str(loaded.error)) == (2, str(trace.error))
    assert loaded[-1].diff.after.ops[loaded.error.op].name == "arith.divf"
    assert loaded.journal.passes[-1].step.name == "fail"


def test_version_1_still_opens_with_rules_and_ops_that_are_gone(members, tmp_path):
    trace = ix.load(write(tmp_path / "any.name", members))
    assert [step.name for step in trace] == ["input", "retired-pass"]
    assert (trace[1].description, trace[1].why) == ("Get rid of subtraction.", "for old times' sake")
    assert [line for line in str(trace[1].diff).splitlines() if line[0] != " "] == [
        "-     %difference = arith.subf %x, %table : tensor<17xf32>",
        "+     %0 = arith.negf %table : tensor<17xf32>",
        "+     %1 = arith.addf %x, %0 : tensor<17xf32>",
    ]
    assert '"retired.op"() {note = #retired.attribute<3>} : () -> !retired.type' in trace[1].text
    assert moment_of(trace, 1, 0).rule.source.startswith("@rewrite.rule\ndef subtract_by_adding(")
    (table,) = (op for op in trace[1].module.walk() if op.name == "arith.constant")
    assert table.result.constant.array.tolist() == list(range(17))
    assert str(trace.error).startswith("old.mlir:4:17: error: no further\n")


def test_ids_from_a_file_are_not_given_out_again(members, tmp_path):
    ahead = ir.Block().id + 1000
    members["trace.json"]["input"]["blocks"].append([ahead, []])
    ix.load(write(tmp_path / "t.irxtrace", members))
    assert ir.Block().id > ahead


def test_explore_takes_a_saved_trace(saved):
    for source in saved, str(saved):
        explorer = ix.explore(source)
        assert len(explorer.trace) > 50
        explorer.close()
    for source in saved, str(saved):
        with pytest.raises(ix.Error, match=r"ix\.load"):
            ix.compile(source)


def test_a_file_that_is_cut_or_altered_is_an_error_or_reads_the_same(members, tmp_path):
    path = write(tmp_path / "t.irxtrace", members)
    whole, text = path.read_bytes(), ix.load(path)[-1].text
    for length in range(0, len(whole), 97):
        path.write_bytes(whole[:length])
        with pytest.raises(ix.Error, match=r"is damaged\n.*cut short"):
            ix.load(path)
    outcomes = set()
    for at in np.random.default_rng(0).integers(len(whole), size=150):
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 0x55]) + whole[at + 1 :])
        try:
            outcomes.add(ix.load(path)[-1].text)
        except ix.Error:
            outcomes.add("refused")
    assert outcomes == {"refused", text}


@pytest.mark.parametrize(
    ("member", "key", "value", "complaint"),
    [
        ("manifest.json", "version", 3, r"newer irexplorer\n.*version 3"),
        ("manifest.json", "version", "1", "is damaged"),
        ("manifest.json", "format", "irexplorer.novelty", "newer irexplorer"),
        ("manifest.json", "format", "spreadsheet", "not a file that irexplorer saved"),
        ("trace.json", "edits", [], "is damaged"),
        ("trace.json", "types", ["tensor<"], "is damaged"),
        ("trace.json", "passes", [{"name": 1}], "is damaged"),
    ],
)
def test_wrong_contents_are_refused(members, tmp_path, member, key, value, complaint):
    members[member][key] = value
    with pytest.raises(ix.Error, match=complaint):
        ix.load(write(tmp_path / "t.irxtrace", members))


def test_other_files_are_refused(tmp_path):
    (tmp_path / "f.mlir").write_text(REDUNDANT)
    np.savez(tmp_path / "arrays.npz", x=X)
    for name in "f.mlir", "arrays.npz":
        with pytest.raises(ix.Error, match="not a file that irexplorer saved"):
            ix.load(tmp_path / name)
    for path in tmp_path, tmp_path / "missing", "nul\0":
        with pytest.raises(ix.Error, match="cannot read"):
            ix.load(path)
    with pytest.raises(ix.Error, match="type int"):
        ix.load(3)


def test_a_save_that_fails_leaves_the_old_file(original, tmp_path, monkeypatch):
    path = tmp_path / "t.irxtrace"
    path.write_text("old")
    monkeypatch.setattr(stored, "write_journal", lambda _: ({"half": "written"}, {"bad": None}))
    with pytest.raises(ix.Error):
        original.save(path)
    assert [(each.name, each.read_text()) for each in tmp_path.iterdir()] == [("t.irxtrace", "old")]

"""Editing a step, and the branch that comes of it."""

import numpy as np
import pytest

import irexplorer as ix
from irexplorer import ir
from irexplorer.api.exploring.branches import Fork
from irexplorer.api.exploring.drafts import Draft
from irexplorer.ir.observer import observed_by
from irexplorer.notebook.edit_cells import cell_of
from irexplorer.rewrite import Journal
from irexplorer.trace.editing.patching import make_like

X = np.arange(32, dtype=np.float32)
WEIGHTS = X * 3 + 1
TWO_FUNCTIONS = """
func.func @main(%x: f32) -> f32 {
  %y = func.call @twice(%x) : (f32) -> f32
  %z = arith.addf %y, %x : f32
  return %z : f32
}
func.func private @twice(%x: f32) -> f32 {
  %y = arith.addf %x, %x : f32
  return %y : f32
}
"""


@pytest.fixture(scope="module")
def trace():
    return ix.trace(lambda x: x + WEIGHTS, X)


@pytest.fixture(scope="module")
def small():
    return ix.trace(TWO_FUNCTIONS, passes="cse, inline")


def last_of(trace, phase):
    return [step for step in trace if step.phase == phase][-1]


def test_a_branch_runs_the_edit_and_keeps_large_constants(trace, tmp_path):
    step = last_of(trace, "flow")
    assert "dense_resource<elided_0> : tensor<32xf32>" in Draft(step).text
    branch = step.edit({"arith.addf": "arith.subf"})
    np.testing.assert_array_equal(branch.program(X), X - WEIGHTS)
    np.testing.assert_array_equal(trace[-1].run(X), X + WEIGHTS)
    edit = branch["edit"]
    assert edit.index == step.index + 1
    assert repr(edit.diff) == "<Diff: 1 added, 1 removed, 0 changed>"
    assert branch[step.index].text == step.text
    assert branch["irexplorer-guard-kernels"].phase == "hal"
    branch.save(tmp_path / "branch.irxtrace")
    assert str(ix.load(tmp_path / "branch.irxtrace")["edit"].diff) == str(edit.diff)


def test_an_untouched_draft_changes_nothing_at_any_phase(trace):
    for step in {step.phase: step for step in trace}.values():
        draft, module = Draft(step), step.module
        edited, journal = draft.read(draft.text), Journal(module)
        with observed_by(journal):
            make_like(module, edited)
        assert journal.edits == [], step


def test_any_step_can_be_patched_into_any_other(trace):
    steps = list({step.phase: step for step in trace}.values())
    for first, second in zip(steps, [*steps[1:], steps[0]], strict=True):
        module = first.module
        journal = Journal(module)
        with observed_by(journal):
            make_like(module, second.module)
        replayed = journal.module_at(len(journal.edits))
        assert ir.fingerprint(module) == ir.fingerprint(replayed) == ir.fingerprint(second.module)


def test_one_function_is_edited_and_the_named_passes_go_on(small):
    branch = small["cse"].edit({"arith.addf": "arith.mulf"}, within="twice")
    assert [step.name for step in branch] == ["input", "cse", "edit", "inline"]
    assert branch[-1].run(np.float32(3)) == 12
    again = branch[0].edit(small[0].text.replace("arith.addf", "arith.subf"))
    assert [step.name for step in again] == ["input", "edit", "cse", "inline"]
    assert again[-1].run(np.float32(3)) == -3


@pytest.mark.parametrize(
    ("change", "within", "complaint"),
    [
        ({"arith.addf": "arith.adf"}, "twice", "<edit>:2:8: error: the op 'arith.adf' is not supported"),
        ({"@twice": "@thrice"}, "twice", "twice"),
        ({"arith.addf %x, %y": ""}, None, "is not in the text of step 0"),
        ({}, "twise", "did you mean 'twice'?"),
        (["a"], None, "an edit cannot be this list"),
    ],
)
def test_a_bad_edit_says_what_is_wrong(small, change, within, complaint):
    with pytest.raises(ix.Error) as raised:
        small[0].edit(change, within=within)
    assert complaint in str(raised.value)


def test_an_elided_constant_keeps_its_size(trace):
    with pytest.raises(ix.Error, match="'elided_0' is a tensor<32xf32>, which does not fill a tensor<8xf32>"):
        trace[0].edit({"32xf32": "8xf32"})


def test_a_copied_cell_makes_the_same_branch(trace):
    first = last_of(trace, "hal").edit({})
    draft = Draft(first[0], "main")
    text = draft.text.replace("stablehlo.add", "stablehlo.multiply")
    cell = cell_of(Fork(draft, text))
    assert cell.count("stablehlo.multiply") == 1
    names = {}
    exec(cell.removesuffix("ix.explore(branch)\n"), names)
    np.testing.assert_array_equal(names["branch"]["edit"].run(X), X * WEIGHTS)

"""Two compilations side by side."""

import numpy as np
import pytest

import irexplorer as ix
from irexplorer.api.measuring.timing import measure_in_turn
from irexplorer.notebook.explorer import Explorer
from irexplorer.trace.editing.matching import aligned, side_by_side

TEXT = """func.func @main(%x: f32) -> f32 {
  %a = arith.addf %x, %x : f32
  %b = arith.addf %x, %x : f32
  %c = arith.mulf %a, %b : f32
  return %c : f32
}"""
X = np.ones((64, 64), np.float32)


def compared(first, second, passes=("cse", "cse")):
    return ix.compare(ix.trace(first, passes=passes[0]), ix.trace(second, passes=passes[1]))


@pytest.fixture(scope="module")
def processors():
    traces = (ix.trace(lambda x: (x @ x) @ x, X, cpu=cpu) for cpu in ("x86-64-v2", "x86-64-v3"))
    return ix.compare(*traces)


def test_passes_are_aligned_by_name():
    assert list(side_by_side("abcd", "aXcYd")) == [(0, 0), (1, None), (None, 1), (2, 2), (None, 3), (3, 4)]
    long = [number % 7 for number in range(3000)]
    pairs = aligned([9, *long, 9], [8, *long, 8])
    assert pairs == [(at, at) for at in range(1, 3001)]


def test_equal_compilations_never_part():
    comparison = compared(TEXT, TEXT)
    assert comparison.parting is None
    assert str(comparison).startswith("The two compilations are the same at every step.")


@pytest.mark.parametrize(
    ("other", "what"), [(TEXT.replace("@main", "@other"), "names"), ("\n" + TEXT, "locations")]
)
def test_labels_part_them_only_if_nothing_else_does(other, what):
    assert str(compared(TEXT, other)).startswith(f"Their ops never differ. Their {what} do, from the input.")
    parting = compared(TEXT, other, ("inline", "inline, cse")).parting
    assert [step.name for step in parting] == ["inline", "cse"]


def test_large_constants_count_by_every_element():
    weights = np.arange(5000, dtype=np.float32)
    other = np.where(weights == 4001, 0, weights)
    first, second = (ix.trace(lambda x, w=w: x + w, weights, passes="cse") for w in (weights, other))
    comparison = ix.compare(first, second)
    assert str(comparison).startswith("They part at the input.")
    assert repr(comparison.diff()) == "<Diff: 0 added, 0 removed, 1 changed>"


def test_a_diff_can_be_had_at_any_pass():
    comparison = compared(TEXT, TEXT.replace("mulf %a, %b", "subf %a, %b"))
    assert "-     %c = arith.mulf %a, %a : f32\n+     %c = arith.subf %a, %a" in str(comparison.diff("cse"))
    with pytest.raises(ix.Error, match="did you mean 'cse'"):
        comparison.diff("csee")
    with pytest.raises(ix.Error, match="cannot compare a value of type str"):
        ix.compare(TEXT, TEXT)


def test_targets_part_where_their_schedules_do(processors):
    assert {step.phase for step in processors.parting} == {"executable-configurations"}
    rows = [line.split() for line in str(processors).splitlines()]
    assert ["x86-64-v2", "x86-64-v3"] in rows
    assert ["Dispatches", "2", "2"] in rows
    assert ["Temporaries", "16", "KiB", "16", "KiB"] in rows


def test_both_graphs_name_their_nodes_alike(processors):
    explorer = Explorer(processors)
    stops = explorer._outcome("comparison", {})["answer"]["stops"]
    for stop in {each["phase"]: at for at, each in enumerate(stops)}.values():
        outcome = explorer._outcome("paired_graphs", {"stop": stop, "folds": {}, "selection": None})
        first, second = ([node["id"] for node in graph["nodes"]] for graph in outcome["answer"])
        assert first == second


def test_the_text_opens_past_the_aliases_of_the_targets(processors):
    explorer = Explorer(processors)
    stop = explorer._outcome("comparison", {})["answer"]["parting"]
    text = explorer._outcome("paired_text", {"stop": stop})["answer"]
    assert len(text["first"]) == len(text["second"])
    assert "cpu_features" not in str(text)
    aliases = explorer._outcome("paired_text", {"stop": stop, "gap": text["first"][0]})["answer"]
    assert "x86-64-v2" in str(aliases["first"])
    assert "x86-64-v3" in str(aliases["second"])


def test_calls_are_timed_turn_about(monkeypatch):
    monkeypatch.setattr("irexplorer.api.measuring.timing.USUAL_SECONDS", 0)
    order = []
    timings = measure_in_turn([lambda: order.append("a"), lambda: order.append("b")])
    assert "".join(order) == "ababab"
    assert [len(timing.seconds) for timing in timings] == [3, 3]
    comparison = compared(TEXT, TEXT)
    assert min(comparison.time()) > 0
    assert "Run time" in str(comparison)
    assert "The arguments were made up." in str(comparison)


def dump(path, function, cpu, last_op):
    variant = f'my.variant @code target(<"llvm-cpu", {{cpu = "{cpu}"}}>)'
    steps = {"Inliner (inline)": "my.add", "CSE (cse)": "my.twice", "Lower (my-lower)": last_op}
    path.write_text(
        "".join(
            f"// -----// IR Dump After {name} //----- //\nmodule {{\n  {variant}\n"
            f"  func.func @{function}(%arg0: f32) -> f32 {{\n    %0 = {op} %arg0 : f32\n"
            "    return %0 : f32\n  }\n}\n\n"
            for name, op in steps.items()
        )
    )
    return path


def test_dumps_part_where_their_ops_do(tmp_path):
    comparison = ix.compare(
        dump(tmp_path / "old.mlir", "f", "znver3", "my.shift"),
        dump(tmp_path / "new.mlir", "g", "skylake", "my.multiply"),
    )
    assert [step.name for step in comparison.parting] == ["my-lower"] * 2
    assert str(comparison).endswith(
        "--- old.mlir\n+++ new.mlir\n- %0 = my.shift %arg0 : f32\n+ %0 = my.multiply %arg0 : f32"
    )
    with pytest.raises(ix.Error, match="has no program to time"):
        comparison.time()

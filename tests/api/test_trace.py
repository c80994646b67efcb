"""`ix.trace` and `ix.explore`."""

import pytest

import irexplorer as ix
from irexplorer.rewrite import Pass, registered_passes

SQUARE = """
func.func @main(%x: tensor<3xf32>) -> tensor<3xf32> {
  %a = stablehlo.multiply %x, %x : tensor<3xf32>
  %b = stablehlo.multiply %x, %x : tensor<3xf32>
  %y = stablehlo.add %a, %b : tensor<3xf32>
  return %y : tensor<3xf32>
}
"""
X, Y = [1, 2, 3], [2, 8, 18]


@pytest.fixture(scope="module")
def trace():
    return ix.trace(SQUARE)


def test_a_trace_leads_to_a_program(trace):
    assert trace.program(X).tolist() == Y
    assert trace.program is trace.program


def test_the_end_of_each_phase_runs_and_resumes(trace):
    for step in {step.phase: step for step in trace}.values():
        assert step.run(X).tolist() == Y, step
        assert ix.compile(step.text)(X).tolist() == Y, step


def test_tracing_a_step_gives_the_remaining_steps(trace):
    names = [step.name for step in ix.trace(trace[20])[1:]]
    names.remove("irexplorer-guard-kernels")
    assert names == [step.name for step in trace[21:]]


@pytest.mark.parametrize("passes", ["inline, cse", "--inline --cse", ["inline", "func.func(cse)"]])
def test_passes_by_name(passes):
    trace = ix.trace(SQUARE, passes=passes, target="interpreter")
    assert [(step.name, step.changed) for step in trace[1:]] == [("inline", False), ("cse", True)]
    assert trace.program(X).tolist() == Y


@pytest.mark.parametrize(("passes", "message"), [("canonicalise", "mean 'canonicalize'"), (3, "cannot be 3")])
def test_wrong_passes(passes, message):
    with pytest.raises(ix.Error, match=message):
        ix.trace(SQUARE, passes=passes)


def test_a_fault_in_a_pass_is_an_error_that_names_it(monkeypatch):
    monkeypatch.setitem(registered_passes, "faulty", Pass("faulty", lambda module: module.children()[9]))
    with pytest.raises(ix.Error, match="internal error while running the pass 'faulty'") as raised:
        ix.trace(SQUARE, passes="cse, faulty")
    assert "IndexError" in raised.value.cause
    assert isinstance(raised.value.__cause__, IndexError)
    assert [step.name for step in raised.value.trace] == ["input", "cse"]


def test_explore_takes_a_source_a_trace_or_a_step(trace):
    assert len(ix.explore(SQUARE, passes="cse").trace) == 2
    assert ix.explore(trace, step="cse", tab="text").step == trace["cse"].index
    assert ix.explore(trace[5]).step == 5
    with pytest.raises(ix.Error, match="cannot change a finished trace"):
        ix.explore(trace, target="interpreter")

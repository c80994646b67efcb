import numpy as np
import pytest

from irexplorer import ir, rewrite
from irexplorer.errors import Error
from irexplorer.passes.pipeline import default_pipeline
from irexplorer.trace import code_units
from support.traces import DENSE_LAYER, REDUNDANT, fail, lower, trace_of


@pytest.fixture(scope="module")
def compiled():
    return trace_of(DENSE_LAYER)


def test_a_trace_is_a_sequence_that_starts_with_the_input():
    trace = trace_of(REDUNDANT, "cse", "cse", lower)
    assert [(step.index, step.name, step.changed) for step in trace] == [
        (0, "input", False),
        (1, "cse", True),
        (2, "cse", False),
        (3, "lower", True),
    ]
    assert trace[-1] is trace["lower"]
    assert trace["cse"] is trace[1]
    assert trace[1:3] == [trace[1], trace[2]]
    assert trace.index(trace[2]) == 2
    assert list(reversed(trace)) == trace[::-1]


@pytest.mark.parametrize(
    ("key", "message"),
    [(2, "from 0 to 1"), (-3, "no step -3"), (1.5, "no step 1.5"), ("lowr", "did you mean 'lower'")],
)
def test_a_missing_step_is_an_error_with_a_remedy(key, message):
    with pytest.raises(Error, match=message):
        trace_of(REDUNDANT, lower)[key]


def test_rewrites_carry_their_rule_and_its_explanation():
    step = trace_of(REDUNDANT, lower)[1]
    (firing,) = step.rewrites
    assert (firing.rule, firing.explanation) == ("subtract_by_adding", "Replace `x - y` with `x + -y`.")
    assert step.diff.removed[firing.op].name == "arith.subf"


def test_a_step_runs():
    for step in trace_of(REDUNDANT, "cse", lower):
        assert step.run(np.float32(3), np.float32(1)) == 8


def test_changing_a_steps_module_leaves_the_trace_alone():
    step = trace_of(REDUNDANT, "cse")[1]
    text = step.text
    step.module.children()[0].erase()
    assert step.text == text


def test_a_failing_pass_leaves_the_steps_before_it():
    trace = trace_of(REDUNDANT, "cse", fail, lower)
    assert [step.name for step in trace] == ["input", "cse"]
    assert "no division today" in str(trace.error)
    assert "arith.subf" in trace[-1].text


def test_steps_rebuilt_in_any_order_are_what_the_compiler_saw(compiled):
    module = ir.parse(DENSE_LAYER)
    seen = [ir.format_ir(module)]
    steps = default_pipeline().remaining(module)
    rewrite.run_pipeline(module, steps, after_step=lambda _, module: seen.append(ir.format_ir(module)))
    for index in np.random.default_rng(0).permutation(len(seen)):
        assert compiled[index].text == seen[index], compiled[index]


def test_the_code_of_kernels_and_host_is_at_hand(compiled):
    kernel, host = code_units(compiled)
    assert kernel.name in text_of(kernel, "assembly")
    assert "x float>" in text_of(kernel, "llvm")
    assert host.name == "the host program"
    assert "define" in text_of(host, "llvm")
    assert "ret" in text_of(host, "assembly")


def test_passes_that_stop_early_make_no_code():
    assert code_units(trace_of(REDUNDANT, "cse")) == []


def text_of(unit, language):
    return "\n".join(line.text for line in unit.listings[language]())

import numpy as np
import pytest

import irexplorer as ix

X = np.ones((32, 32), np.float32)


@pytest.fixture(scope="module")
def layers():
    def network(x, w):
        for _ in range(4):
            x = np.tanh(x @ w)
        return x

    return ix.trace(network, X, X)


def test_a_plan_counts_dispatches_work_and_memory(layers):
    plan = layers.plan
    assert (plan.dispatches, plan.executables, plan.at_load) == (4, 1, [])
    assert (plan.flops, plan.bytes) == (4 * (2 * 32**3 + 32**2), 4 * 3 * X.nbytes)
    assert (plan.temporaries, plan.temporaries_without_reuse) == (2 * X.nbytes, 3 * X.nbytes)
    assert "A call has 4 dispatches of 1 executable. Bytes moved: 48 KiB." in repr(plan)
    assert plan._repr_html_().count("dot_general, tanh") == 4


def test_work_at_load_is_apart_and_a_copy_counts_both_ways():
    def update(x):
        y = x.copy()
        y[0] = np.tanh(np.asarray(X[0] * np.arange(32, dtype="f4"), like=x))
        return y

    plan = ix.trace(update, X).plan
    assert [each.computes for each in plan.at_load if each.flops] == ["tanh"]
    assert (plan.commands[0].name, plan.commands[0].bytes, plan.flops) == ("copy", 2 * X.nbytes, 0)


def test_what_depends_on_a_dynamic_size_is_unknown():
    plan = ix.trace(lambda x, w: np.tanh(x) @ w, X, X, dynamic={"x": {0: "rows"}}).plan
    assert (plan.dispatches, plan.bytes, plan.temporaries) == (2, None, None)
    assert "Temporaries: unknown" in repr(plan)


def test_a_trace_that_stops_short_has_no_plan():
    with pytest.raises(ix.Error, match="has no plan"):
        _ = ix.trace(np.tanh, X, passes="cse").plan


def test_the_text_of_one_part(layers):
    step = layers["iree-flow-deduplicate-executables"]
    assert step.text_of("main").startswith("func.func @main")
    assert step.text_of("main_dispatch_0").startswith("flow.executable")
    for name in "mian", 3:
        with pytest.raises(ix.Error, match="no function or executable"):
            step.text_of(name)

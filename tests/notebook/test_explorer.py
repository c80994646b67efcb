import json

import pytest

from irexplorer.dialects import arith
from irexplorer.errors import Error
from irexplorer.notebook.explorer import Explorer
from support.traces import DENSE_LAYER, REDUNDANT, fail, lower, trace_of


@pytest.fixture
def trace():
    return trace_of(REDUNDANT, "cse", lower)


def test_it_opens_on_the_input_or_on_a_named_step(trace):
    assert Explorer(trace).step == 0
    assert Explorer(trace, step="lower").step == 2


def test_it_opens_on_the_op_at_which_a_pass_failed():
    explorer = Explorer(trace_of(REDUNDANT, "cse", fail))
    assert explorer.step == 1
    assert explorer.trace[1].diff.after.ops[explorer.selection].name == "arith.divf"


def test_an_op_that_the_failed_pass_made_leads_back_to_where_it_came_from():
    def fail_late(module):
        lower(module)
        raise module.walk(arith.NegF)[0].error("no negation today")

    explorer = Explorer(trace_of(REDUNDANT, fail_late))
    assert explorer.trace[0].diff.after.ops[explorer.selection].name == "arith.subf"


def test_setting_one_part_of_the_place_brings_the_others_along():
    explorer = Explorer(trace_of(DENSE_LAYER))
    assert explorer.depth == "milestones"
    explorer.step = "iree-dispatch-creation-form-dispatch-regions"
    assert explorer.depth == "passes"
    explorer.depth = "milestones"
    assert explorer.trace[explorer.step].phase == "flow"

    explorer.step = "iree-stablehlo-to-iree-input"
    explorer.rewrite = 2
    assert explorer.depth == "rewrites"
    assert explorer.to_graphviz().source.count("was stablehlo.") == 1
    explorer.since = "input"
    assert (explorer.depth, explorer.rewrite, explorer.since) == ("passes", None, 0)


@pytest.mark.parametrize(("name", "value"), [("rewrite", 1), ("rewrite", -1), ("since", "nothing")])
def test_a_place_that_does_not_exist_is_an_error(trace, name, value):
    explorer = Explorer(trace, step="lower")
    with pytest.raises(Error, match=r"no (rewrite|pass)"):
        setattr(explorer, name, value)
    assert getattr(explorer, name) is None


def test_the_step_is_always_one_that_exists(trace):
    explorer = Explorer(trace)
    explorer.step = -1
    assert explorer.step == 2
    explorer.step = "cse"
    assert explorer.step == 1
    with pytest.raises(Error, match="no step 3"):
        explorer.step = 3
    assert explorer.step == 1


def test_an_unknown_tab_is_an_error(trace):
    with pytest.raises(Error, match="graph, text, source, schedule, llvm, assembly, spirv"):
        Explorer(trace, tab="diff")


def test_a_saved_notebook_gets_a_picture_and_little_else(trace, monkeypatch):
    explorer = Explorer(trace)
    published = []
    monkeypatch.setattr(
        "irexplorer.notebook.explorer.publish_display_data", lambda data, *_: published.append(data)
    )
    explorer._ipython_display_()
    widget, picture = published
    assert widget["application/vnd.jupyter.widget-view+json"]["model_id"] == explorer.model_id
    assert "run this cell again" in picture["text/html"]
    assert "data:image/svg+xml" in picture["text/html"]
    assert len(json.dumps([published, explorer.get_state()])) < 20_000


def test_the_step_on_show_exports_to_graphviz(trace):
    assert "was arith.subf" in Explorer(trace, step=2).to_graphviz().source

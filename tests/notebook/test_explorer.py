import json

import pytest

from irexplorer.errors import Error
from irexplorer.notebook.explorer import Explorer
from support.traces import REDUNDANT, fail, lower, trace_of


@pytest.fixture
def trace():
    return trace_of(REDUNDANT, "cse", lower)


def test_it_opens_on_the_input_or_on_a_named_step(trace):
    assert Explorer(trace).step == 0
    assert Explorer(trace, step="lower").step == 2


def test_it_opens_on_the_last_step_before_a_failure():
    assert Explorer(trace_of(REDUNDANT, "cse", fail)).step == 1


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
    with pytest.raises(Error, match="graph, text, source, llvm, assembly"):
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

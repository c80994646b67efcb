from types import SimpleNamespace

import pytest
from IPython.display import DisplayHandle

import irexplorer as ix
from irexplorer.api import progress
from support.traces import REDUNDANT, fail, trace_of


@pytest.fixture
def published(monkeypatch):
    """What a kernel would send to the page: each output, and whether it takes the place of the last."""
    outputs = []
    monkeypatch.setattr("IPython.get_ipython", lambda: SimpleNamespace(kernel=None))
    monkeypatch.setattr(
        f"{DisplayHandle.__module__}.display",
        lambda data, update=False, **_: outputs.append((data["text/plain"], update)),
    )
    return outputs


def test_a_long_compilation_shows_one_bar_that_goes_even_after_a_failure(published, monkeypatch):
    monkeypatch.setattr(progress, "_PATIENCE_SECONDS", 0)
    monkeypatch.setattr(progress, "_SECONDS_BETWEEN_UPDATES", 0)
    with pytest.raises(ix.Error), progress.shown():
        raise trace_of(REDUNDANT, "cse", fail).error
    assert published == [
        ("Compiling: pass 1 of 2, cse", False),
        ("Compiling: pass 2 of 2, fail", True),
        ("", True),
    ]


def test_a_quick_compilation_shows_nothing(published, monkeypatch):
    monkeypatch.setattr(progress, "_PATIENCE_SECONDS", float("inf"))
    with progress.shown():
        trace_of(REDUNDANT, "cse")
    assert published == []

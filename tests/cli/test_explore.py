"""`irx explore` and `trace.save`. What the page does is in `tests/browser/test_page.py`."""

import re
import sys

import pytest

import irexplorer as ix
from irexplorer import cli
from irexplorer.cli import progress
from support.traces import REDUNDANT

UNCOMPILABLE = """func.func @main(%x: f32) -> vector<4xf32> {
  %0 = vector.broadcast %x : f32 to vector<4xf32>
  return %0 : vector<4xf32>
}"""


@pytest.mark.parametrize(("source", "status"), [(REDUNDANT, 0), (UNCOMPILABLE, 1)], ids=["good", "failing"])
def test_a_page_is_written_even_if_a_pass_fails(tmp_path, capsys, source, status):
    (tmp_path / "f.mlir").write_text(source)
    assert cli.main(["explore", str(tmp_path / "f.mlir"), "-o", str(tmp_path / "f.html")]) == status
    assert (tmp_path / "f.html").read_text("utf-8").startswith("<!doctype html>")
    assert ("error" in capsys.readouterr().err) == bool(status)


@pytest.mark.parametrize(
    ("name", "complaint"),
    [
        ("t.txt", r"ends in \.irxtrace or \.html"),
        ("missing/t.html", "no folder"),
        ("folder.html", "cannot write"),
    ],
)
def test_a_bad_place_is_an_error(tmp_path, name, complaint):
    (tmp_path / "folder.html").mkdir()
    with pytest.raises(ix.Error, match=complaint):
        ix.trace(REDUNDANT, passes="cse").save(tmp_path / name)


def test_a_saved_trace_becomes_a_page(tmp_path, capsys):
    source, saved, page = (str(tmp_path / name) for name in ("f.mlir", "f.irxtrace", "f.html"))
    (tmp_path / "f.mlir").write_text(REDUNDANT)
    assert cli.main(["explore", source, "-o", saved]) == 0
    assert cli.main(["explore", saved, "-o", page]) == 0
    assert (tmp_path / "f.html").read_text("utf-8").startswith("<!doctype html>")
    assert cli.main(["explore", saved, "--target=interpreter", "-o", page]) == 1
    assert "keeps its own target" in capsys.readouterr().err


@pytest.mark.parametrize("is_terminal", [True, False])
def test_progress_shows_on_a_terminal_alone_and_is_wiped(tmp_path, capsys, monkeypatch, is_terminal):
    monkeypatch.setattr(progress, "_PATIENCE_SECONDS", 0)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: is_terminal)
    (tmp_path / "f.mlir").write_text(REDUNDANT)
    assert cli.main(["compile", str(tmp_path / "f.mlir"), "--compile-to=input"]) == 0
    shown = capsys.readouterr().err
    assert bool(re.fullmatch(r"\rpass 1 of \d+: inline\r.*\r +\r", shown)) if is_terminal else shown == ""


def test_explore_opens_on_the_steps_before_a_failure():
    explorer = ix.explore(UNCOMPILABLE)
    assert isinstance(explorer.trace.error, ix.Error)
    assert explorer.step == len(explorer.trace) - 1 > 0
    explorer.close()

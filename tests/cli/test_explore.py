"""`irx explore` and `trace.save`. What the page does is in `tests/browser/test_page.py`."""

import pytest

import irexplorer as ix
from irexplorer import cli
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
    [("t.irxtrace", r"ends in \.html"), ("missing/t.html", "no folder"), ("folder.html", "cannot write")],
)
def test_a_bad_place_is_an_error(tmp_path, name, complaint):
    (tmp_path / "folder.html").mkdir()
    with pytest.raises(ix.Error, match=complaint):
        ix.trace(REDUNDANT, passes="cse").save(tmp_path / name)

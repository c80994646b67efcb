"""The generated reference page."""

import re
import runpy
from pathlib import Path

import pytest

from irexplorer import dialects

TOOL = Path(__file__).parents[2] / "tools" / "reference.py"


@pytest.fixture(scope="module")
def reference():
    return runpy.run_path(str(TOOL))


def test_it_has_a_row_with_a_summary_for_every_op(reference):
    cells = [re.split(r" ?(?<!\\)\| ?", line)[1:-1] for line in reference["ops_section"]().splitlines()]
    rows = {row[0].strip("`"): row[1:] for row in cells if len(row) == 5}
    sources = "".join(path.read_text() for path in Path(dialects.__file__).parent.rglob("*.py"))
    declared = {".".join(found) for found in re.findall(r'@(\w+?)_?(?:dialect)?\.op\("([\w.]+)"', sources)}
    assert len(declared) > 400
    assert declared <= rows.keys()
    assert [name for name, (summary, *_) in rows.items() if not summary] == []
    assert rows["linalg.conv_2d_nhwc_hwcf_q"][2:] == rows["stablehlo.sort"][2:] == ["yes", "yes"]
    assert rows["util.string.format"][2:] == ["no", "no"]


def test_it_tries_each_type_on_each_target(reference):
    assert reference["type_row"]("f64") == ["`f64`", "yes", "yes", "yes", "no"]
    assert reference["type_row"]("f8E4M3FN")[1:] == ["no"] * 4

"""The generated references."""

import re
from pathlib import Path

import irexplorer as ix
from irexplorer import dialects, extend
from irexplorer.cli import COMMANDS
from tools.manual import api, command, magics, ops, passes
from tools.manual.writing import prose


def rows_of(page):
    return [line[2:-2].split(" | ") for line in page.splitlines() if line.startswith("| `")]


def test_every_op_has_a_row_with_a_summary():
    rows = {row[0].strip("`"): row[1:] for row in rows_of(ops.ops_section()) if len(row) == 5}
    sources = "".join(path.read_text("utf-8") for path in Path(dialects.__file__).parent.rglob("*.py"))
    declared = {".".join(found) for found in re.findall(r'@(\w+?)_?(?:dialect)?\.op\("([\w.]+)"', sources)}
    assert len(declared) > 400
    assert declared <= rows.keys()
    assert [name for name, (summary, *_) in rows.items() if not summary] == []
    assert rows["linalg.conv_2d_nhwc_hwcf_q"][2:] == rows["stablehlo.sort"][2:] == ["yes", "yes"]
    assert rows["util.string.format"][2:] == ["no", "no"]


def test_each_type_is_tried_on_each_target():
    assert ops.type_row("f64") == ["`f64`", "yes", "yes", "yes", "no"]
    assert ops.type_row("f8E4M3FN")[1:] == ["no"] * 4


def test_every_public_name_has_a_section_and_every_member_a_meaning():
    page = api.page()
    names = {*(f"ix.{name}" for name in ix.__all__), *extend.__all__}
    assert names <= set(re.findall(r"^### `(.*)`$", page, re.MULTILINE))
    assert {"`target`", "`text_of(name)`", "`appears`"} <= {row[0] for row in rows_of(page)}
    assert [row[0] for row in rows_of(page) if not row[-1]] == []


def test_every_command_has_a_section_and_every_flag_a_meaning():
    page = command.page()
    assert re.findall(r"^## `irx (.*)`$", page, re.MULTILINE) == list(COMMANDS)
    assert [flag for flag, meaning in rows_of(page) if not meaning] == []


def test_a_magic_of_two_kinds_has_one_section():
    assert "## `%%opt` and `%opt`" in magics.page()


def test_a_pass_has_its_steps_and_its_options():
    page = passes.page()
    assert "(#iree-util-hoist-into-globals), with `leave-fusible=true` | " in page
    assert ["`max-size-increase-threshold`", "`1048576`"] in rows_of(page)


def test_only_backticks_have_a_meaning_in_a_docstring():
    assert prose("a * b_c\n<d> `e * <f>`") == r"a \* b\_c &lt;d&gt; `e * <f>`"

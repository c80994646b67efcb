"""The JupyterLab extension, as `make test` installs it, in a real JupyterLab."""

import json

import pytest
from playwright.sync_api import expect

from support.jupyter import settled

PROGRAM = """\
#map = affine_map<(d0) -> (d0)>
func.func @main(%x: tensor<3xf32>) -> tensor<3xf32> {
  %c = stablehlo.constant dense<-2.5e-1> : tensor<3xf32> // it's a "quarter
  %y = "stablehlo.multiply"(%x, %c) {my.note = "a // b"} : (tensor<3xf32>, tensor<3xf32>) -> tensor<3xf32>
  return %y : tensor<3xf32>
}
"""
# Each token of PROGRAM, and which of the theme's editor colours it takes.
COLOURS = {
    "#map": "meta",
    "func.func": "keyword",
    "@main": "def",
    "%x": "variable-2",
    "tensor<3xf32>": "string-2",
    "-2.5e-1": "number",
    "// it's a \"quarter": "comment",
    '"stablehlo.multiply"': "keyword",
    '"a // b"': "string",
    "return": "keyword",
}
CELLS = [f"%%mlir m\n{PROGRAM}", f"\n%%opt cse\n{PROGRAM}", "%%optimise\nimport this", "import math"]
MLIR, OPT, OTHER_MAGIC, PYTHON = range(4)

FOLDER = "my models"
AWKWARD_NAME = "<img src=x onerror=alert(1)> \"); print('é') # {x} $y \\n \u2028>>> .mlir"
FILES = {
    "plain.mlir": PROGRAM,
    AWKWARD_NAME: PROGRAM,
    "broken.mlir": "func.func @main() {\n  stablehlo.nonsense\n}\n",
    "weights.mlir": f'util.global @w = dense<"0x{"3F" * 1_000_000}"> : tensor<250000xf32>\n{PROGRAM}',
    "notes.txt": PROGRAM,
}
MENU_ITEM = "Open in IR Explorer"


@pytest.fixture(scope="module")
def opened(lab, browser):
    (lab.folder / FOLDER).mkdir()
    for name, text in FILES.items():
        (lab.folder / FOLDER / name).write_text(text)
    notebook = lab.open(browser, CELLS)
    assert notebook.page.evaluate("jupyterapp.isPluginActivated('irexplorer:highlighting')")
    notebook.command("filebrowser:go-to-path", path=FOLDER)
    yield notebook
    notebook.close()


@pytest.fixture
def notebook(opened):
    opened.command("docmanager:open", path=opened.path.name)
    yield opened
    errors, opened.errors[:] = list(opened.errors), []
    assert errors == []


def cell(notebook, index):
    return notebook.page.locator(".jp-Notebook .jp-Cell .cm-content").nth(index)


def listed(notebook, name):
    """A file's row in the file browser."""
    return notebook.page.locator(".jp-DirListing-item", has=notebook.page.get_by_text(name, exact=True))


def open_in_explorer(notebook, name):
    listed(notebook, name).click(button="right")
    notebook.page.get_by_role("menuitem", name=MENU_ITEM).click()
    return notebook.page.locator(".jp-CodeConsole:visible")


def expect_colours(editor, colours):
    resolve = """(editor, name) => {
        const probe = document.body.appendChild(document.createElement("span"));
        probe.style.color = `var(--jp-mirror-editor-${name}-color)`;
        const { color } = getComputedStyle(probe);
        probe.remove();
        return color;
    }"""
    for token, name in colours.items():
        expect(editor.get_by_text(token, exact=True).first).to_have_css(
            "color", editor.evaluate(resolve, name)
        )


@pytest.mark.parametrize("theme", ["dark", "light"])
def test_magic_cells_and_files_take_the_colours_of_the_theme(notebook, theme):
    notebook.set_theme(theme)
    expect_colours(cell(notebook, MLIR), {"%%mlir m": "meta", **COLOURS})
    expect_colours(cell(notebook, OPT), {"%%opt cse": "meta", **COLOURS})
    listed(notebook, "plain.mlir").dblclick()
    expect_colours(notebook.page.locator(".jp-FileEditor:visible .cm-content"), COLOURS)


def test_a_cell_is_mlir_only_while_it_begins_with_the_magic(notebook):
    expect(cell(notebook, OTHER_MAGIC)).to_have_attribute("data-language", "python")
    editor, keyboard = cell(notebook, PYTHON), notebook.page.keyboard
    editor.click()
    keyboard.press("Home")
    keyboard.type("%%mlir\n")
    expect(editor).to_have_attribute("data-language", "mlir")
    keyboard.press("ControlOrMeta+/")
    expect_colours(editor, {"// import math": "comment"})
    keyboard.press("ControlOrMeta+/")
    keyboard.press("Home")
    for _ in "%%mlir\n":
        keyboard.press("Backspace")
    expect(editor).to_have_attribute("data-language", "python")
    expect_colours(editor, {"import": "keyword"})


def test_a_huge_constant_does_not_stop_the_highlighting(notebook):
    listed(notebook, "weights.mlir").dblclick()
    editor = notebook.page.locator(".jp-FileEditor:visible .cm-content")
    expect_colours(editor, {"util.global": "keyword", "@w": "def"})


def test_a_file_of_any_name_opens_in_the_explorer(notebook, lab):
    count_sessions = "[...jupyterapp.serviceManager.sessions.running()].length"
    before = notebook.page.evaluate(count_sessions)
    console = open_in_explorer(notebook, AWKWARD_NAME)
    expect(settled(console.locator(".irexplorer")).locator(".node").first).to_be_visible()
    assert notebook.python("print(explorer.trace[0].text.count('stablehlo.multiply'))") == "1"
    assert notebook.page.evaluate("jupyterapp.shell.currentWidget.title.label") == AWKWARD_NAME
    expect(notebook.page.locator("img[src=x]")).to_have_count(0)
    assert {path.name for path in (lab.folder / FOLDER).iterdir() if path.is_file()} == set(FILES)

    notebook.command("application:close")
    notebook.page.wait_for_function(f"{count_sessions} === {before}")


def test_a_file_that_does_not_parse_shows_its_diagnostic(notebook):
    output = open_in_explorer(notebook, "broken.mlir").locator(".jp-OutputArea-output")
    expect(output).to_contain_text("broken.mlir:2:3: error:")
    expect(output).not_to_contain_text("Traceback")


def test_other_files_have_no_such_menu_item(notebook):
    listed(notebook, "notes.txt").click(button="right")
    expect(notebook.page.get_by_role("menuitem", name="Copy Path")).to_be_visible()
    expect(notebook.page.get_by_role("menuitem", name=MENU_ITEM)).to_have_count(0)
    notebook.page.keyboard.press("Escape")


def test_the_widget_works_without_the_extension(lab, browser, request):
    settings = lab.folder / ".jupyter" / "labconfig" / "page_config.json"
    settings.parent.mkdir()
    settings.write_text(json.dumps({"disabledExtensions": {"irexplorer": True}}))
    request.addfinalizer(settings.unlink)
    notebook = lab.open(browser, [f"import irexplorer as ix\nix.explore({PROGRAM!r})"])
    assert not notebook.page.evaluate("jupyterapp.hasPlugin('irexplorer:highlighting')")
    notebook.run_all()
    expect(notebook.explorer().locator(".node").first).to_be_visible()
    assert notebook.errors == []
    notebook.page.close()

"""Editing and comparing, in a real JupyterLab."""

import pytest
from playwright.sync_api import expect

from support.jupyter import settled

SET_UP = '''
import numpy as np
import irexplorer as ix

TEXT = """func.func @main(%x: f32) -> f32 {
  %a = arith.addf %x, %x : f32
  %b = arith.addf %x, %x : f32
  %c = arith.mulf %a, %b : f32
  return %c : f32
}"""
trace = ix.trace(TEXT, passes="cse, canonicalize")
explorer = ix.explore(trace, tab="text"); explorer
'''
COMPARE = 'ix.compare(trace, trace["cse"].edit({"arith.mulf": "arith.divf"}))'


@pytest.fixture(scope="module")
def notebook(lab, browser):
    opened = lab.open(browser, [SET_UP, COMPARE], permissions=["clipboard-read", "clipboard-write"])
    opened.run_all()
    yield opened
    opened.close()


def test_an_edit_is_corrected_and_compiled_as_a_branch(notebook):
    explorer, keyboard = notebook.explorer(0), notebook.page.keyboard
    box = explorer.get_by_label("IR to edit")

    def press(name):
        explorer.get_by_role("button", name=name, exact=True).click()

    press("Edit")
    expect(box).to_be_focused()
    original = box.input_value()
    box.fill(original.replace("arith.mulf", "ddarith.subf"))
    keyboard.press("Shift+Enter")
    expect(explorer.get_by_role("alert")).to_contain_text("line 5: the op 'ddarith.subf' is not supported")
    # The caret is at the fault. To the notebook, these keys would mean a new cell, or its end.
    keyboard.type("ddbp")
    for key in ["Backspace"] * 4 + ["Delete"] * 2:
        keyboard.press(key)
    press("Next pass (→)")
    explorer.get_by_role("tab", name="Graph").click()
    press("Previous pass (←)")
    explorer.get_by_role("tab", name="Text").click()
    expect(box).to_have_value(original.replace("arith.mulf", "arith.subf"))

    press("Compile from here")
    expect(explorer.locator(".branch-bar")).to_contain_text("edited after step 0, input")
    expect(explorer.locator(".line.added")).to_contain_text("%c = arith.subf %a, %b")
    assert notebook.python("print(explorer.trace[-1].run(np.float32(3)))") == "0.0"
    press("Copy as cell")
    expect(explorer.locator(".branch-bar")).to_contain_text("Copied")
    cell = notebook.page.evaluate("navigator.clipboard.readText()").removesuffix("ix.explore(branch)\n")
    assert "trace['input'].edit({" in cell
    assert notebook.python(cell + "print(branch[-1].text == explorer.trace[-1].text)") == "True"

    press("Back to the original")
    expect(explorer.get_by_role("button", name="Edit draft")).to_be_visible()
    assert notebook.python("print(explorer.trace is trace)") == "True"
    expect(notebook.page.locator(".jp-CodeCell", has_text="ix.")).to_have_count(2)
    assert notebook.errors == []


def test_a_draft_outlasts_a_reload(notebook):
    explorer = notebook.explorer(0)
    notebook.command("docmanager:save")
    explorer.get_by_role("button", name="Edit").click()
    explorer.get_by_label("IR to edit").fill("half a thought")
    notebook.page.reload()
    expect(notebook.explorer(0).get_by_label("IR to edit")).to_have_value("half a thought")


def test_a_comparison_opens_where_the_traces_part_and_steps_both(notebook):
    view = notebook.explorer(1)
    expect(view.locator(".sentence")).to_contain_text("They first part here. Only branch has this step.")
    expect(view.locator(".pane.before")).to_contain_text("mulf")
    expect(view.locator(".pane.after")).to_contain_text("divf")
    view.get_by_role("tab", name="Text").click()
    left, right = (settled(view).locator(f".line.{mark}").bounding_box() for mark in ("removed", "added"))
    assert left["y"] == right["y"]
    assert left["x"] < right["x"]
    notebook.page.keyboard.press("ArrowLeft")
    expect(view.locator(".sentence")).to_contain_text("They are the same.")
    view.get_by_role("button", name="Explore original").click()
    expect(view.locator("h1")).to_have_text("cse")
    view.get_by_role("button", name="Back to the comparison").click()
    expect(view.locator(".sides")).to_contain_text("branch")
    assert notebook.errors == []

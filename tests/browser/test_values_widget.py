"""Values on the graph and the way to the first NaN, in a real JupyterLab."""

from playwright.sync_api import expect

CELL = """
import numpy as np
import irexplorer as ix

def f(x):
    shifted = x - 1
    return np.log(shifted) * 2

x = np.arange(2, 14, dtype=np.float32).reshape(2, 2, 3)
explorer = ix.explore(f, x, passes="cse")
explorer
"""


def test_from_values_to_the_line_of_the_first_nan(lab, browser):
    notebook = lab.open(browser, [CELL])
    notebook.run_all()
    explorer = notebook.explorer()
    explorer.get_by_role("button", name="Values").click()
    expect(explorer.locator(".value-tag").first).to_contain_text("2 … 13")
    expect(explorer.locator(".values-bar")).to_contain_text("No NaN")

    notebook.python("x[1, 0, 2] = -4; explorer.show_values(x)")
    expect(explorer.locator(".value-tag[data-flag=NaN]")).to_have_count(2)
    explorer.get_by_role("button", name="Where did the first NaN come from?").click()
    expect(explorer.locator(".nan-story")).to_contain_text("stablehlo.log makes the first NaN, at [1, 0, 2]")
    expect(explorer.locator(".nan-story")).to_contain_text("%shifted = -5")
    expect(explorer.locator(".listing .selected")).to_contain_text("return np.log(shifted) * 2")

    expect(explorer.locator(".heat-map path[data-flag=NaN]")).to_have_count(1)
    explorer.get_by_role("slider", name="Axis 0").press("ArrowLeft")
    expect(explorer.locator(".heat-map path[data-flag=NaN]")).to_have_count(0)
    assert notebook.errors == []
    notebook.close()

"""The Memory and Timeline tabs in a real JupyterLab."""

import json

from playwright.sync_api import expect

from support.jupyter import settled

CELL = """
import numpy as np
import irexplorer as ix

x, w = np.ones((256, 128), np.float32), np.ones((128, 128), np.float32)
explorer = ix.explore(lambda x, w: (np.tanh(np.tanh(x @ w) @ w) @ w).sum(axis=0), x, w, tab="memory")
products = [op.id for op in explorer.trace[0].module.walk() if op.name == "stablehlo.dot_general"]
explorer
"""


def test_memory_and_time_share_one_selection(lab, browser):
    notebook = lab.open(browser, [CELL])
    notebook.run_all()
    explorer = notebook.explorer()
    expect(explorer.locator(".chart-figures")).to_contain_text("Peak of temporaries256 KiB")
    explorer.locator("[data-item='1']").hover()
    expect(explorer.locator(".chart-tip")).to_contain_text("256×128 f32 · 128 KiB")
    explorer.locator("[data-item='1']").click()
    expect(explorer.locator(".item.selected")).to_have_attribute("data-item", "1")

    explorer.get_by_role("tab", name="Timeline").click()
    explorer.get_by_role("button", name="Run", exact=True).click()
    expect(explorer.locator(".item.selected")).to_have_attribute("data-item", "1")
    notebook.python("explorer.selection = products[0]")
    expect(explorer.locator(".item.selected")).to_have_attribute("data-item", "0")
    for key in "ArrowRight", "Enter", "+":
        explorer.locator(".plot").press(key)
    expect(explorer.locator(".item.selected")).to_have_attribute("data-item", "1")
    expect(explorer.get_by_role("button", name="Zoom out")).to_have_attribute("aria-disabled", "false")

    explorer.get_by_role("button", name="Runs").click()
    expect(explorer.locator(".kernels tbody tr").first.locator("td").nth(1)).to_have_text("2")
    with notebook.page.expect_download() as download:
        explorer.get_by_role("button", name="Export for Perfetto").click()
    assert sum("cat" in each for each in json.loads(download.value.path().read_text())["traceEvents"]) >= 3

    # A run from Python reaches the page, which shows all of it.
    notebook.python("explorer.trace.profile(x, w)")
    expect(explorer.get_by_role("button", name="Zoom out")).to_have_attribute("aria-disabled", "true")
    settled(explorer)
    assert notebook.errors == []
    notebook.close()

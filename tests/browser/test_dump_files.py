"""A dump, from JupyterLab's file browser."""

import gzip

from playwright.sync_api import expect

from support.dumps import TOY_DUMP
from support.jupyter import TIMEOUT_MS, settled


def test_a_dump_opens_from_the_file_browser_and_is_searched(lab, browser):
    (lab.folder / "toy.log.gz").write_bytes(gzip.compress(f"starting <b>up</b>\n{TOY_DUMP}".encode()))
    page = browser.new_page(viewport={"width": 1400, "height": 1000})
    page.set_default_timeout(TIMEOUT_MS)
    page.goto(f"{lab.url}lab/workspaces/dumps?token={lab.token}")
    page.locator(".jp-DirListing-item", has_text="toy.log.gz").click(button="right")
    page.get_by_role("menuitem", name="Open as IR Dump").click()
    explorer = settled(page.locator(".irexplorer"))
    expect(explorer.locator(".node", has_text="toy.flip")).to_be_visible()
    expect(explorer.get_by_role("note")).to_contain_text("inferred")
    expect(explorer.get_by_role("note")).to_contain_text("starting <b>up</b>")
    expect(explorer.get_by_role("tab")).to_have_text(["Graph", "Text"])

    explorer.get_by_label("Find an op").fill("toy.scale")
    explorer.get_by_role("button", name="Search all steps").click()
    explorer.get_by_role("button", name="Vanishes at 5, lower").click()
    expect(explorer.locator(".node", has_text="was toy.scale").last).to_contain_text("stablehlo.multiply")
    page.evaluate("jupyterapp.serviceManager.sessions.shutdownAll()")
    page.close()

"""A model's layers and lines, in a saved page."""

from playwright.sync_api import expect

from irexplorer.trace import Trace
from irexplorer.views.page import page_html
from support.jupyter import settled
from support.layered import module_of, tower


def test_layers_open_level_by_level_and_lead_to_their_lines(browser, tmp_path):
    (tmp_path / "t.html").write_text(page_html(Trace(module_of(tower), []), "tower"), "utf-8")
    page = browser.new_page(offline=True)
    page.goto((tmp_path / "t.html").as_uri())
    explorer = settled(page.locator(".irexplorer"))
    layers = explorer.locator(".node[data-family=layer] > .title")
    expect(layers).to_have_text(["stem", "body", "blocks.0 … blocks.2", "head"])
    layers.nth(2).click()
    layers.get_by_text("up", exact=True).click()
    explorer.locator(".title", has_text="@ up.weight").click()
    expect(explorer.locator(".origin li")).to_have_text(["body.blocks.0.up (Linear)"])

    explorer.locator(".origin button", has_text="x = block(net").click()
    expect(explorer.locator(".line.selected .made")).to_have_text("12")
    explorer.locator(".line", has_text='return net.linear("head", x)').click()
    explorer.get_by_role("tab", name="Graph").click()
    expect(explorer.locator(".node.selected > .title")).to_have_text(["head"])
    page.close()

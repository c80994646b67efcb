"""The tour, run from top to bottom in a real JupyterLab."""

from playwright.sync_api import expect

from support.jupyter import ROOT, settled


def test_the_tour_runs_and_its_explorer_steps_to_the_end(lab, browser):
    notebook = lab.open(browser, ROOT / "notebooks" / "01_tour.ipynb")
    notebook.run_all()
    page = notebook.page
    cells = page.locator(".jp-CodeCell").count()
    expect(page.locator(".jp-CodeCell .jp-InputPrompt").last).to_have_text(f"[{cells}]:")
    expect(
        page.locator("[data-mime-type$='jupyter.stderr'], [data-mime-type$='jupyter.error']")
    ).to_have_count(0)
    expect(page.locator(".irx-verdict")).to_contain_text(["Not answered", "Not answered"])

    explorer = notebook.explorer()
    forward = explorer.get_by_label("Next milestone")
    while forward.get_attribute("aria-disabled") != "true":
        forward.click()
        assert settled(explorer).locator(".node").count() > 0
        expect(explorer.locator(".notice", has_text="error")).to_have_count(0)
    expect(explorer.locator(".phase[aria-current=true]")).to_have_text("Ready to run")

    assert notebook.errors == []
    notebook.close()

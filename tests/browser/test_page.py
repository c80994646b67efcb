"""The explorer as one HTML file, with the network off."""

import pytest
from playwright.sync_api import expect

from irexplorer.views.answers import Answers
from irexplorer.views.page import page_html
from support.jupyter import settled
from support.shaders import shader
from support.traces import DENSE_LAYER, REDUNDANT, fail, irregular_chain, lower, trace_of


@pytest.fixture
def show(browser, tmp_path):
    """Saves a trace and opens it. The page may log no error, and fetch nothing."""
    page = browser.new_page(offline=True)
    faults = []
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on("console", lambda line: line.type == "error" and faults.append(line.text))
    page.on(
        "request", lambda request: request.url.startswith(("file:", "blob:")) or faults.append(request.url)
    )

    def show(trace, title="trace"):
        (tmp_path / "t.html").write_text(page_html(trace, title), "utf-8")
        page.goto((tmp_path / "t.html").as_uri())
        return settled(page.locator(".irexplorer"))

    yield show
    page.close()
    assert faults == []


def test_it_takes_keys_at_once_and_follows_an_op_as_the_kernel_does(show):
    trace = trace_of(DENSE_LAYER)
    explorer = show(trace)
    explorer.page.keyboard.press("ArrowRight")
    expect(explorer.locator(".note")).to_have_count(4)
    expect(explorer.locator(".notice")).to_have_count(0)

    explorer.locator(".title", has_text="%x @ %w").click()
    product = next(op.id for op in trace[0].module.walk() if op.name == "stablehlo.dot_general")
    selection = trace["iree-stablehlo-to-iree-input"].diff.successors[product][-1].id
    history = Answers(trace).answer("provenance", {"step": 0, "selection": selection})["history"]
    stages = explorer.locator(".history button span[title]")
    expect(stages).to_have_text([stage["ops"] for stage in history])
    for stage in stages.all():
        stage.click()
        assert settled(explorer).locator(".node.selected").count() > 0

    explorer.get_by_role("tab", name="Source").click()
    expect(explorer.locator(".line.selected").first).to_contain_text("stablehlo.dot_general")
    explorer.get_by_role("tab", name="Code").click()
    expect(explorer.locator(".line.selected", has_text="@llvm.fm").first).to_be_visible()
    explorer.get_by_role("radio", name="Assembly").click()
    settled(explorer).locator(".line.selected").first.click()
    explorer.get_by_role("tab", name="Source").click()
    expect(explorer.locator(".line.selected").first).to_contain_text("stablehlo.dot_general")
    explorer.get_by_role("tab", name="Memory").click()
    expect(settled(explorer)).to_contain_text("Results")


def test_the_code_of_a_gpu_kernel_opens_as_spirv(show):
    text = shader("%x = memref.load %in[%t] : IN\nmemref.store %x, %out[%t] : OUT", "4xf32", "4xf32", 4)
    explorer = show(trace_of(text, "iree-hal-serialize-all-executables"))
    explorer.get_by_role("tab", name="Code").click()
    expect(explorer.get_by_role("radio", name="SPIR-V")).to_be_checked()
    expect(explorer.get_by_role("radio", name="Assembly")).to_have_count(0)
    explorer.locator(".line .irx-op", has_text="OpStore").click()
    explorer.get_by_role("tab", name="Source").click()
    expect(explorer.locator(".line.selected").first).to_contain_text("memref.store")


def test_it_steps_through_single_rewrites(show):
    explorer = show(trace_of(REDUNDANT, lower))
    explorer.page.keyboard.press("ArrowRight")
    settled(explorer).get_by_role("radio", name="Rewrites").click()
    expect(explorer).to_contain_text("Replace x - y with x + -y")
    expect(settled(explorer).locator(".notice")).to_have_count(0)


def test_a_long_program_unfolds_as_far_as_it_was_kept_and_then_says_so(show, monkeypatch):
    monkeypatch.setattr("irexplorer.views.page._NODES_PER_STEP", 100)
    monkeypatch.setattr("irexplorer.views.page._LINES_PER_LISTING", 500)
    explorer = show(trace_of(irregular_chain(800), "cse"))
    unfold = explorer.get_by_role("button", name="Unfold")
    before = explorer.locator(".node").count()
    unfold.first.press("Enter")
    expect(explorer.locator(".node")).not_to_have_count(before)
    unfold.nth(10).press("Enter")
    expect(explorer.locator(".notice")).to_contain_text("left out")
    explorer.get_by_role("searchbox").fill("%112 =")
    explorer.get_by_role("searchbox").press("Enter")
    expect(explorer.locator(".node.selected > .title")).to_have_text("%112 = %111 * 2")

    explorer.get_by_role("tab", name="Text").click()
    explorer.locator(".gap").click()
    expect(explorer.locator(".line")).to_have_count(600)
    explorer.locator(".gap").click()
    expect(explorer.locator(".gap")).to_contain_text("left out")


def test_it_opens_on_a_failure_and_names_stay_text(show):
    hostile = "</title></script><img src=x onerror=alert(1)>"
    explorer = show(trace_of(REDUNDANT.replace("@main", f'@"{hostile}"'), "cse", fail), hostile)
    expect(explorer.locator(".failure")).to_contain_text("no division today")
    expect(explorer.locator("h1")).to_have_text("cse")
    explorer.get_by_role("tab", name="Source").click()
    expect(explorer.locator(".listing")).to_contain_text(hostile)
    expect(explorer.page.locator("img")).to_have_count(0)
    assert explorer.page.title().startswith(hostile)

"""The explorer in a real JupyterLab."""

import json

import pytest
from playwright.sync_api import expect

from support.jupyter import settled

HOSTILE = r"<img src=x onerror=alert(1)>\\ \"q\" &amp;"
SET_UP = f"""
from irexplorer.notebook.explorer import Explorer
from support.traces import *

hostile = REDUNDANT.replace("@main", {f'@"{HOSTILE}"'!r})

def reset(explorer):
    explorer.set_state(place := dict(step=0, depth="passes", rewrite=None, since=None, within=None))
    explorer.send_state(place)  # ipywidgets 7 echoes nothing to the page.
    explorer.tab, explorer.selection = "graph", None
"""
CELLS = [
    SET_UP,
    'small = Explorer(trace_of(REDUNDANT, "cse", "cse", lower)); small',
    "compiled = Explorer(trace_of(DENSE_LAYER)); compiled",
    'Explorer(trace_of(irregular_chain(3000), "cse"))',
    'Explorer(trace_of(hostile, "cse", fail))',
]
# Its passes are slow enough to be reported, and then wait until the test lets them go.
SLOW = """
import pathlib, time
import irexplorer as ix
from irexplorer.rewrite import Pass, registered_passes

def wait(module):
    while not pathlib.Path("go").exists():
        time.sleep(0.05)

registered_passes["dawdle"] = Pass("dawdle", lambda module: time.sleep(0.8))
registered_passes["wait"] = Pass("wait", wait)
print("kept")
trace = ix.trace(REDUNDANT, passes="dawdle, wait")
"""
MANY = """
import weakref

explorers, asked = weakref.WeakSet(), set()

def note(_, message, buffers):
    asked.update((name, query.get("step")) for name, query in message.get("questions", ()))

for _ in range(12):
    explorers.add(explorer := Explorer(trace_of(REDUNDANT, "cse")))
    explorer.on_msg(note)
    display(explorer)
del explorer
# Meanwhile every one of them asks for the front end, and none is answered.
time.sleep(1)
"""
SMALL, COMPILED, LONG, FAILED = range(4)


@pytest.fixture(scope="module")
def opened(lab, browser):
    notebook = lab.open(browser, CELLS)
    notebook.run_all()
    yield notebook
    notebook.close()


@pytest.fixture
def notebook(opened):
    opened.python("reset(small); reset(compiled)")
    opened.errors.clear()
    yield opened
    assert opened.errors == []


def node(explorer, title):
    return explorer.locator(".node", has=explorer.page.locator("> .title", has_text=title))


def wait_until(notebook, condition):
    for _ in range(120):
        if notebook.python(f"print({condition})") == "True":
            return
        notebook.page.wait_for_timeout(250)
    pytest.fail(f"never true in the kernel: {condition}")


def test_arrow_keys_step_over_idle_passes_and_python_follows(notebook):
    explorer = notebook.explorer(SMALL)
    explorer.locator(".sentence").click()
    for key, name in ("ArrowRight", "cse"), ("ArrowRight", "lower"), ("ArrowLeft", "cse"), ("End", "lower"):
        notebook.page.keyboard.press(key)
        expect(explorer.locator("h1")).to_have_text(name)
    expect(explorer.locator(".note")).to_have_text("was arith.subf")
    assert notebook.python("print(small.step)") == "3"


def test_the_inspector_opens_on_request_and_can_list_idle_passes(notebook):
    explorer = notebook.explorer(SMALL)
    expect(explorer.get_by_label("Inspector", exact=True)).to_have_count(0)
    explorer.get_by_label("Show or hide the inspector").click()
    explorer.get_by_role("tab", name="All passes").click()
    expect(explorer.locator(".passes button")).to_have_count(3)
    explorer.get_by_role("checkbox").check()
    explorer.locator(".passes button.idle").click()
    expect(explorer.locator(".passes [aria-current=true]")).to_contain_text("2cse")
    notebook.page.keyboard.press("i")
    expect(explorer.get_by_label("Inspector", exact=True)).to_have_count(0)


def test_graph_text_and_inspector_share_one_selection(notebook):
    explorer = notebook.explorer(SMALL)
    notebook.python("small.step = 3")
    node(explorer, "%2 = %x + %1").click()
    expect(explorer.locator(".about-op")).to_contain_text("Takes over from arith.subf")
    expect(explorer.locator(".about-pass")).to_contain_text("subtract_by_adding ×1")
    explorer.get_by_role("tab", name="Text").click()
    expect(explorer.locator(".line.selected")).to_contain_text("%2 = arith.addf %x, %1")
    expect(explorer.locator(".line.removed")).to_contain_text("arith.subf")
    assert notebook.python("print(small.trace[3].diff.added[small.selection].name)") == "arith.addf"


def test_milestones_tell_the_story_and_open_into_passes(notebook):
    explorer, keyboard = notebook.explorer(COMPILED), notebook.page.keyboard
    explorer.get_by_role("radio", name="Milestones").click()
    for title in "Loop nests", "Fused", "Kernels", "Scheduled", "Vector code", "Ready to run":
        keyboard.press("ArrowRight")
        expect(explorer.locator("h1")).to_have_text(title)
        assert settled(explorer).locator(".node").count() > 0
        expect(explorer.locator(".notice", has_text="error")).to_have_count(0)

    explorer.get_by_role("slider").fill("3")
    explorer.locator(".sentence dfn", has_text="dispatches").hover()
    expect(explorer.get_by_role("tooltip")).to_contain_text("One launch of a kernel")
    keyboard.press("ArrowDown")
    expect(explorer.locator("h1")).to_have_text("iree-dispatch-creation-form-dispatch-regions")
    expect(explorer.locator(".phase[aria-current=true]")).to_have_text("Kernels")
    keyboard.press("ArrowUp")
    expect(explorer.locator("h1")).to_have_text("Kernels")


def test_the_picker_narrows_a_pass_to_one_part(notebook):
    explorer = notebook.explorer(COMPILED)
    notebook.python('compiled.step = "iree-codegen-generic-vectorization"')
    picker = explorer.get_by_label("Function or executable")
    expect(picker).to_contain_text("All 2 parts, 1 changed")
    picker.select_option(label="@main")
    expect(explorer.locator(".node", has_text="hal.executable")).to_have_count(0)
    notebook.python('compiled.step = "iree-vm-conversion"')
    expect(explorer.locator("h1")).to_have_text("iree-vm-conversion")
    expect(settled(explorer).locator(".parts option:checked")).to_have_text("@main")


def test_it_fits_700_pixels_and_fills_the_screen(notebook):
    explorer = notebook.explorer(COMPILED)
    frame = explorer.locator(".explorer")
    notebook.python('compiled.step, compiled.tab, compiled.selection = -1, "llvm", 1')
    explorer.evaluate("host => host.style.width = '700px'")
    expect(explorer.get_by_role("radio", name="Assembly")).to_be_visible()
    for row in settled(explorer).locator(".strip, .phase button, .headline, .bar").all():
        assert row.evaluate("row => row.scrollWidth <= row.clientWidth"), row.inner_text()
    explorer.evaluate("host => host.style.width = ''")

    explorer.get_by_label("Full screen").click()
    expect(frame).not_to_have_css("height", "520px")
    notebook.page.keyboard.press("f")
    expect(frame).to_have_css("height", "520px")


def test_the_final_code_is_shown_for_kernels_and_host(notebook):
    explorer = notebook.explorer(COMPILED)
    explorer.get_by_role("tab", name="Code").click()
    expect(explorer.locator(".listing")).to_contain_text("x float>")
    kernel = explorer.locator("option").first.inner_text()
    explorer.get_by_role("radio", name="Assembly").click()
    expect(explorer.locator(".listing")).to_contain_text(f"{kernel}:")
    explorer.get_by_role("combobox").select_option(label="the host program")
    expect(explorer.locator(".listing")).not_to_contain_text(f"{kernel}:")


def test_a_long_program_is_folded_and_unfolds_on_request(notebook):
    explorer = notebook.explorer(LONG)
    assert explorer.locator(".node").count() <= 120
    explorer.get_by_label("Fit the whole graph").click()
    expect(node(explorer, "%100 =")).to_have_count(0)
    node(explorer, "ops 77 to 152").get_by_role("button", name="Unfold").dispatch_event("click")
    expect(node(explorer, "%100 =")).to_have_count(1)

    explorer.get_by_role("tab", name="Text").click()
    expect(explorer.locator(".line")).to_have_count(300)
    explorer.locator(".gap").click()
    expect(explorer.locator(".line")).to_have_count(600)


def test_a_failure_is_shown_and_names_stay_text(notebook):
    explorer = notebook.explorer(FAILED)
    expect(explorer.locator(".failure")).to_contain_text("no division today")
    expect(explorer.locator("h1")).to_have_text("cse")
    expect(explorer.locator(".at-fault .node.selected > .title")).to_have_text("%2 = %product / %1")
    expect(node(explorer, "<img src=x")).to_have_count(1)
    explorer.get_by_role("tab", name="Text").click()
    expect(explorer.locator(".listing")).to_contain_text("<img src=x onerror=alert(1)>")
    expect(explorer.locator("img")).to_have_count(0)
    explorer.get_by_role("tab", name="Code").click()
    expect(explorer.locator(".empty")).to_contain_text("no code of this kind")


def test_the_selection_follows_an_op_through_its_history_and_back_to_the_source(notebook):
    explorer = notebook.explorer(COMPILED)
    node(explorer, "%2 = %0 + %1").click()
    stages = explorer.locator(".history button")
    expect(stages.first).to_contain_text("stablehlo.add")
    stages.filter(has_text="elementwise-op-fusion").first.click()
    expect(explorer.locator(".node.selected > .title")).to_contain_text(["max("])
    stages.last.click()
    expect(explorer.locator(".node.selected > .caption")).to_contain_text(["vm.rodata"])

    explorer.get_by_role("tab", name="Source").click()
    expect(explorer.locator(".line.selected")).to_contain_text("%2 = stablehlo.add %0, %1")
    explorer.locator(".line", has_text="stablehlo.dot_general").click()
    expect(explorer.locator(".line.selected")).to_contain_text("%0 = stablehlo.dot_general")
    stages.first.click()
    explorer.get_by_role("tab", name="Graph").click()
    expect(explorer.locator(".node.selected > .title")).to_have_text(["%0 = %x @ %w"])


def test_a_pass_is_stepped_through_one_rewrite_at_a_time(notebook):
    explorer, keyboard = notebook.explorer(COMPILED), notebook.page.keyboard
    notebook.python('compiled.step = "iree-stablehlo-to-iree-input"')
    expect(explorer.locator("h1")).to_have_text("iree-stablehlo-to-iree-input")
    explorer.get_by_role("radio", name="Rewrites").click()
    expect(explorer.locator("output")).to_contain_text("1 of")
    expect(explorer.locator(".note")).to_have_text(["was stablehlo.dot_general"])
    about = explorer.locator(".about-rewrite")
    expect(about.locator("pre.wrapped")).to_contain_text(["stablehlo.dot_general", "linalg.generic"])
    about.get_by_text("The rule's code").click()
    expect(about.locator("details pre")).to_contain_text(f"def {about.locator('h2').inner_text()}(")

    keyboard.press("ArrowRight")
    expect(explorer.locator(".note")).to_have_text(["was stablehlo.broadcast_in_dim"])
    explorer.get_by_role("slider").fill("2")
    expect(explorer.locator(".note")).to_have_text(["was stablehlo.add"])
    keyboard.press("ArrowUp")
    expect(explorer.locator(".note")).to_have_count(4)


def test_play_runs_to_the_end_and_any_two_steps_compare(notebook):
    explorer = notebook.explorer(SMALL)
    explorer.get_by_label("Play").click()
    expect(explorer.locator("h1")).to_have_text("lower")
    expect(explorer.get_by_label("Play")).to_be_visible()

    explorer.locator(".ticks span").first.click(modifiers=["Shift"])
    expect(explorer.locator(".counts")).to_have_text("+2−2Δ17 ops")
    explorer.get_by_text("Stop comparing").click()
    expect(explorer.locator(".counts")).to_have_text("+2−17 ops")


def test_search_finds_an_op_and_the_graph_narrows_to_what_is_related(notebook):
    explorer, keyboard = notebook.explorer(SMALL), notebook.page.keyboard
    explorer.locator(".sentence").click()
    keyboard.type("/ADDF")
    expect(explorer.locator(".search").get_by_role("status")).to_have_text("2 found")
    for title in "%0 = %x + %y", "%again = %x + %y":
        keyboard.press("Enter")
        expect(explorer.locator(".node.selected > .title")).to_have_text([title])
    keyboard.press("Escape")

    explorer.get_by_text("Only related").click()
    expect(node(explorer, "%x - %y")).to_have_count(0)
    expect(node(explorer, "%product =")).to_have_count(1)
    explorer.get_by_text("Show all").click()
    expect(node(explorer, "%x - %y")).to_have_count(1)


def test_it_follows_the_theme(notebook):
    frame = notebook.explorer(SMALL).locator(".explorer")
    notebook.set_theme("dark")
    expect(frame).to_have_css("background-color", "rgb(17, 17, 17)")
    notebook.set_theme("light")
    expect(frame).to_have_css("background-color", "rgb(255, 255, 255)")


def test_the_saved_notebook_is_small_and_shows_pictures_to_a_stranger(notebook, lab, browser):
    notebook.command("docmanager:save")
    saved = json.loads(notebook.path.read_text())
    assert max(len(json.dumps(cell)) for cell in saved["cells"]) < 200_000
    # Any edit breaks the signature, so Jupyter no longer trusts the outputs.
    saved["cells"][0]["source"] = "# From someone else"
    copy = lab.folder / "stranger.ipynb"
    copy.write_text(json.dumps(saved))
    stranger = lab.open(browser, copy)
    pictures = stranger.page.locator(".irx-saved img")
    expect(pictures).to_have_count(4)
    for picture in pictures.all():
        assert picture.evaluate("async (image) => (await image.decode(), image.naturalWidth)") > 100
    stranger.close()


def test_the_place_survives_a_reload_and_the_picture_a_restart(lab, browser):
    notebook = lab.open(browser, CELLS[:2])
    notebook.run_all()
    explorer = notebook.explorer()
    node(explorer, "%x - %y").click()
    for key in "End", "ArrowDown":
        notebook.page.keyboard.press(key)
    explorer.get_by_role("tab", name="Text").click()
    expect(explorer.locator(".line.selected").first).to_be_visible()
    notebook.python("")
    notebook.command("docmanager:save")
    notebook.page.reload()
    explorer = notebook.explorer()
    expect(explorer.locator("h1")).to_have_text("subtract_by_adding")
    expect(explorer.locator(".line.selected").last).to_contain_text("arith.addf")

    notebook.page.evaluate("jupyterapp.shell.currentWidget.sessionContext.restartKernel()")
    expect(explorer.locator(".notice")).to_contain_text("run this cell again")
    explorer.get_by_role("tab", name="Graph").click()
    expect(explorer.locator(".line.selected").last).to_contain_text("arith.addf")
    assert notebook.errors == []

    expect(notebook.page.locator(".irx-saved")).to_be_hidden()
    notebook.page.reload()
    expect(notebook.page.locator(".irx-saved img")).to_be_visible()
    expect(notebook.page.locator(".irx-saved")).to_contain_text("run this cell again")
    expect(notebook.page.get_by_text("model not found")).to_be_hidden()
    notebook.close()


def test_progress_shows_and_explorers_draw_when_seen_and_go_with_their_output(lab, browser):
    notebook = lab.open(browser, [SET_UP, SLOW, MANY])
    notebook.page.evaluate("() => { jupyterapp.commands.execute('notebook:run-all-cells') }")
    output = notebook.page.locator(".jp-OutputArea").nth(1)
    expect(output).to_contain_text("pass 2 of 2, wait")
    (lab.folder / "go").touch()
    expect(output).to_have_text("kept")

    frames = notebook.page.locator(".irexplorer")
    expect(frames).to_have_count(12)
    notebook.explorer(0)
    expect(frames.nth(6).locator(".node")).to_have_count(0)
    expect(notebook.explorer(6).locator(".node").first).to_be_visible()
    # Nobody has stepped, so this is the page working ahead.
    wait_until(notebook, "('graph', 1) in asked")
    assert notebook.workers() == 1
    # Each import of the front end makes a style sheet of its own.
    sheets = "hosts => new Set(hosts.map((host) => host.shadowRoot.adoptedStyleSheets[0])).size"
    assert frames.evaluate_all(sheets) == 1

    notebook.command("notebook:clear-all-cell-outputs")
    wait_until(notebook, "not explorers")
    assert notebook.errors == []
    notebook.close()

"""The explorer's graph in a real JupyterLab: its layout, its motion and its controls."""

import json
from itertools import combinations
from xml.etree import ElementTree

import pytest
from playwright.sync_api import expect

from support.jupyter import settled

HOSTILE = "<script>&amp;</svg>"
SET_UP = f"""
import numpy as np
import irexplorer as ix
from irexplorer.notebook.explorer import Explorer
from support.traces import *

hostile = REDUNDANT.replace("@main", '@"{HOSTILE}"')

def layers(x):
    for _ in range(12):
        x = np.tanh(x @ x + 1) * 2 - np.exp(x)
    return x

def tangled(x, y):
    return (x + y) * (x - y)

def reset(explorer):
    explorer.set_state(dict(step=0, depth="passes", rewrite=None, since=None, selection=None))
"""
CELLS = [
    SET_UP,
    'small = Explorer(trace_of(hostile, "cse", lower)); small',
    "dense = Explorer(ix.trace(DENSE_LAYER)); dense",
    'Explorer(trace_of(ix.trace(layers, np.ones((4, 4), "f4"))[0].text, "cse"))',
    "import ipywidgets; later = ipywidgets.VBox(); later",
]
SMALL, DENSE, LAYERED, LATER = range(4)

# Each node's rectangle on screen.
RECTANGLES = """(graph) => {
    const origin = graph.getBoundingClientRect();
    return [...graph.querySelectorAll(".node")].map((node) => {
        const { x, y, width, height } = node.querySelector(".card").getBoundingClientRect();
        const [id, title] = [node.dataset.node, node.querySelector(".title").textContent];
        return { id, title, x: x - origin.x, y: y - origin.y, width, height, open: node.matches(".open") };
    });
}"""
# How many points along the edges lie inside an op.
CROSSED = """(graph) => {
    const cards = [...graph.querySelectorAll(".node:not(.open) > .card")];
    const ops = cards.map((card) => card.getBoundingClientRect());
    return [...graph.querySelectorAll(".shaft")].flatMap((path) => {
        const [matrix, length] = [path.getScreenCTM(), path.getTotalLength()];
        const points = Array.from({ length: 8 }, (_, n) => path.getPointAtLength((length * n) / 8));
        return points.map((point) => point.matrixTransform(matrix)).filter(({ x, y }) =>
            ops.some((op) => x > op.left + 1 && x < op.right - 1 && y > op.top + 1 && y < op.bottom - 1));
    }).length;
}"""
# Records the class of each element whose style is moved.
WATCH_MOTION = """(graph) => {
    window.animated = [];
    const name = (element) => element.getAttribute("class") ?? "outline";
    const note = (changes) => animated.push(...changes.map(({ target }) => name(target)));
    new MutationObserver(note).observe(graph, { subtree: true, attributeFilter: ["style"] });
}"""


@pytest.fixture(scope="module")
def opened(lab, browser):
    notebook = lab.open(browser, CELLS)
    notebook.run_all()
    yield notebook
    notebook.close()


@pytest.fixture
def notebook(opened):
    opened.page.emulate_media(reduced_motion="reduce")
    opened.python("reset(small); reset(dense)")
    opened.errors.clear()
    yield opened
    assert opened.errors == []


def show(notebook, index, step):
    """The explorer, once it has drawn the step of this name or number."""
    explorer = notebook.explorer(index)
    widget = ["small", "dense"][index]
    name = notebook.python(f"{widget}.step = {step!r}; print({widget}.trace[{widget}.step].name)")
    expect(explorer.locator("h1")).to_have_text(name)
    return settled(explorer)


def node(explorer, title):
    return explorer.locator(".node", has=explorer.page.locator("> .title", has_text=title))


def rectangles(explorer):
    return explorer.locator(".after .graph").evaluate(RECTANGLES)


def places(explorer, key="id"):
    """The middle of the top of each op."""
    ops = [each for each in rectangles(explorer) if not each["open"]]
    return {each[key]: (each["x"] + each["width"] / 2, each["y"]) for each in ops}


def cameras(explorer):
    return [drawing.get_attribute("transform") for drawing in explorer.locator(".graph > g").all()]


def overlap(a, b):
    across = a["x"] < b["x"] + b["width"] and b["x"] < a["x"] + a["width"]
    return across and a["y"] < b["y"] + b["height"] and b["y"] < a["y"] + a["height"]


def test_a_lowered_op_becomes_its_successor_in_its_place_and_a_step_back_undoes_it(notebook):
    explorer = show(notebook, DENSE, 0)
    before = places(explorer, "title")
    after = places(show(notebook, DENSE, "iree-stablehlo-to-iree-input"), "title")
    for formula in "%x @ %w", " + ", "max(", "return":
        then, now = (next(at for title, at in each.items() if formula in title) for each in (before, after))
        assert now == pytest.approx(then, abs=16)
    expect(node(explorer, "%x @ %w")).to_contain_class("replaced")
    expect(explorer.locator(".node.removed")).to_have_count(0)
    expect(explorer.locator(".legend")).to_contain_text("became")

    back = places(show(notebook, DENSE, 0), "title")
    assert back == {title: pytest.approx(at, abs=0.1) for title, at in before.items()}


def test_selecting_moves_nothing(notebook):
    explorer = show(notebook, SMALL, "cse")
    before = rectangles(explorer)
    node(explorer, "%product =").click()
    expect(explorer.locator(".node.selected")).to_have_count(1)
    after = rectangles(settled(explorer))
    # The inspector may open, and the picture then shifts as a whole.
    shifts = {(round(b["x"] - a["x"]), round(b["y"] - a["y"])) for a, b in zip(before, after, strict=True)}
    assert len(shifts) == 1


def test_in_no_phase_do_ops_overlap_or_edges_run_through_them(notebook):
    explorer = show(notebook, DENSE, 0)
    steps = "[step.index for step in dense.trace if step.changed][::-7][::-1]"
    for step in json.loads(notebook.python(f"print({steps})")):
        show(notebook, DENSE, step)
        ops = [each for each in rectangles(explorer) if not each["open"]]
        assert [(a["title"], b["title"]) for a, b in combinations(ops, 2) if overlap(a, b)] == []
        assert explorer.locator(".graph").evaluate(CROSSED) == 0
        frame = {**explorer.locator(".graph").bounding_box(), "x": 0, "y": 0}
        assert any(overlap(frame, op) for op in ops)
    expect(explorer.locator(".node > .caption", has_text="vm.").first).to_be_attached()


def test_what_moves_is_animated_unless_the_reader_prefers_not(notebook):
    page = notebook.page
    show(notebook, SMALL, "cse").locator(".graph").evaluate(WATCH_MOTION)
    show(notebook, SMALL, "lower")
    assert page.evaluate("animated") == []
    page.emulate_media(reduced_motion="no-preference")
    page.wait_for_timeout(400)  # a step that comes sooner than this is not animated
    explorer = show(notebook, SMALL, "cse")
    assert {"node op", "outline"} <= set(page.evaluate("animated"))
    expect(explorer.locator(".leaving > *")).to_have_count(0)


def test_a_change_shows_old_and_new_and_a_hover_explains(notebook):
    explorer = show(notebook, SMALL, "cse")
    product = node(explorer, "%product = %0 * %0")
    expect(product).to_contain_class("changed")
    expect(product.locator(".old")).to_contain_text("%again")
    expect(product.locator(".new")).to_contain_text("%0")
    product.hover()
    expect(explorer.get_by_role("tooltip")).to_contain_text("%again →")
    explorer.locator("h1").hover()
    expect(explorer.get_by_role("tooltip")).to_have_count(0)


def test_side_by_side_has_one_camera(notebook):
    explorer = show(notebook, SMALL, "lower")
    switch = explorer.get_by_role("button", name="Side by side")
    switch.click()
    expect(node(explorer.locator(".before"), "%x - %y")).to_have_count(1)
    expect(node(explorer.locator(".after"), "%x - %y")).to_have_count(0)
    still, graph = cameras(settled(explorer)), explorer.locator(".before .graph")
    graph.drag_to(graph, source_position={"x": 8, "y": 80}, target_position={"x": 60, "y": 120})
    left, right = cameras(explorer)
    assert left == right != still[0]
    switch.click()
    expect(explorer.locator(".graph")).to_have_count(1)


def test_only_ctrl_and_the_wheel_zoom(notebook):
    explorer, page = show(notebook, SMALL, 0), notebook.page
    graph = explorer.locator(".graph")
    graph.hover()
    before, top = cameras(explorer), graph.bounding_box()["y"]
    page.mouse.wheel(0, 40)
    page.wait_for_function("([e, y]) => e.getBoundingClientRect().y < y", arg=[graph.element_handle(), top])
    assert cameras(explorer) == before

    page.keyboard.down("Control")
    page.mouse.wheel(0, -100)
    page.keyboard.up("Control")
    expect(graph.locator("> g")).not_to_have_attribute("transform", before[0])
    graph.press("0")


def test_the_keyboard_moves_among_nodes_selects_and_folds(notebook):
    explorer, keyboard = show(notebook, SMALL, 0), notebook.page.keyboard
    graph = explorer.get_by_role("tree")

    def press(keys, arriving_at):
        for key in keys.split():
            keyboard.press(key)
        expect(graph).to_have_attribute(
            "aria-activedescendant", node(explorer, arriving_at).get_attribute("id")
        )

    graph.focus()
    press("Enter End", "return")
    press("ArrowUp", "%product / ")
    press("Enter", "%product / ")
    expect(explorer.get_by_role("treeitem", selected=True)).to_contain_text("%product / ")
    press("Home Space", "<script>")
    expect(explorer.get_by_role("treeitem", expanded=False)).to_have_count(1)
    press("Space", "<script>")
    expect(node(explorer, "return")).to_have_count(1)
    expect(explorer.locator("h1")).to_have_text("input")
    keyboard.press("Escape")
    keyboard.press("ArrowRight")
    expect(explorer.locator("h1")).to_have_text("cse")


def test_repeated_layers_are_a_stack_that_spreads_out(notebook):
    explorer = notebook.explorer(LAYERED)
    count = explorer.locator(".node .count")
    expect(count).to_have_text("×12")
    expect(node(explorer, "tanh(")).to_have_count(1)
    count.click()
    expect(explorer.locator(".node.group")).to_have_count(13)


def test_after_a_run_heat_takes_over_the_fill(notebook):
    explorer = show(notebook, DENSE, 0)
    notebook.python('dense.trace.profile(*(np.ones(shape, "f4") for shape in [(8, 16), (16, 32), 32]))')
    product, switch = node(explorer, "%x @ %w"), explorer.get_by_role("button", name="Heat")
    fill = product.locator(".card").evaluate("(card) => getComputedStyle(card).fill")
    switch.click()
    expect(product.locator(".heat")).to_contain_text("s")
    expect(product.locator(".card")).not_to_have_css("fill", fill)
    expect(explorer.locator(".legend")).to_contain_text("time")
    expect(explorer.locator(".legend [data-family]")).to_have_count(0)
    switch.click()


def test_the_picture_is_saved_as_an_svg_that_stands_alone(notebook):
    explorer = show(notebook, SMALL, "lower")
    with notebook.page.expect_download() as download:
        explorer.get_by_role("button", name="SVG").click()
    text = download.value.path().read_text("utf-8")
    words = ["".join(each.itertext()) for each in ElementTree.fromstring(text).iterfind(".//{*}text")]
    assert words == explorer.locator(".graph text").all_text_contents()
    assert any(HOSTILE in each for each in words)
    assert 'fill="rgb(' in text
    assert not any(foreign in text for foreign in ("var(", "color(", "class=", "<script"))


def test_explorers_share_one_worker_and_can_do_without_it(notebook):
    for index in SMALL, DENSE, LAYERED:
        notebook.explorer(index)
    assert notebook.workers() == 1

    notebook.page.evaluate("() => { Worker.prototype.postMessage = () => {} }")
    notebook.python(
        'later.children = [Explorer(trace_of(ix.trace(tangled, *[np.ones(4, "f4")] * 2)[0].text, "cse"))]'
    )
    explorer = notebook.explorer(LATER)
    expect(explorer.locator(".notice")).to_contain_text("Graphviz could not")
    assert len({y for _, y in places(explorer).values()}) == 4

import base64
import random
import re
from itertools import combinations
from xml.etree import ElementTree

import pytest

from irexplorer import views
from irexplorer.views.reports.layout import lay_out
from support.traces import DENSE_LAYER, REDUNDANT, chain, fail, lower, trace_of


def texts(html):
    svg = ElementTree.fromstring(base64.b64decode(re.search(r'base64,([^"]*)', html)[1]))
    return ["".join(text.itertext()) for text in svg.iterfind(".//{*}text")]


def test_the_picture_has_the_formulas_and_notes_of_its_step():
    shown = texts(views.saved_picture_html(trace_of(REDUNDANT, lower)[1]))
    assert {"@main", "%1 = -%y", "was arith.subf"} <= set(shown)


def test_a_failure_is_kept_with_the_picture():
    assert "no division today" in views.saved_picture_html(trace_of(REDUNDANT, "cse", fail)[-1])


def test_names_stay_text():
    hostile = REDUNDANT.replace("@main", r'@"</text><script>&\00"')
    assert any(
        "</text><script>&" in text for text in texts(views.saved_picture_html(trace_of(hostile, "cse")[0]))
    )


def test_every_picture_is_small():
    steps = [trace_of(chain(3000), "cse")[0], *(step for step in trace_of(DENSE_LAYER) if step.changed)]
    for html in map(views.saved_picture_html, steps):
        assert len(html) < 160_000
        assert texts(html)


def test_a_picture_that_would_be_too_large_is_folded(monkeypatch):
    monkeypatch.setattr("irexplorer.views.reports.html._LARGEST_PICTURE", 8000)
    assert "func.func · 23 ops folded" in texts(views.saved_picture_html(trace_of(chain(20), "cse")[0]))


@pytest.mark.parametrize("seed", range(20))
def test_boxes_never_overlap_and_links_join_them(seed):
    choose = random.Random(seed)
    sizes = [(choose.randint(20, 200), choose.randint(20, 90)) for _ in range(12)]
    links = [tuple(choose.sample(range(12), 2)) for _ in range(seed)]
    (width, height), corners, routes = lay_out(sizes, links)
    boxes = [(x, y, x + across, y + down) for (x, y), (across, down) in zip(corners, sizes, strict=True)]
    for a, b in combinations(boxes, 2):
        assert a[2] <= b[0] or b[2] <= a[0] or a[3] <= b[1] or b[3] <= a[1]
    assert all(box[0] > -0.01 and box[2] < width + 0.01 and box[3] <= height for box in boxes)
    for link, route in zip(links, routes, strict=True):
        for end, (x, y) in zip(link, (route[0], route[-1]), strict=True):
            assert boxes[end][0] <= x <= boxes[end][2]
            assert y in (boxes[end][1], boxes[end][3])

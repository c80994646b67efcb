"""What a picture opens on."""

from itertools import pairwise

import numpy as np
import pytest

import irexplorer as ix
from irexplorer.backends.code import CodeLine
from irexplorer.views.answers import Answers
from irexplorer.views.answers.graphs import GraphAnswers
from irexplorer.views.milestones import milestones
from irexplorer.views.provenance import Follower
from irexplorer.views.text.listing import Line, text_rows


@pytest.fixture(scope="module")
def trace():
    """Of two kernels, the second does far more work."""
    operands = [np.ones(shape, "f4") for shape in [(8, 16), (16, 32), (32, 128)]]
    return ix.trace(lambda x, a, b: np.maximum((x @ a) @ b + 1, 0), *operands)


def graph(trace, folds=None, **query):
    return GraphAnswers(trace, Follower(trace)).graph(folds or {}, **query)


def at(trace, title):
    milestone = next(each for each in milestones(trace) if each.title == title)
    return {"step": milestone.step, "since": milestone.since}


def title(node):
    return "".join(token.text for token in node.title)


def opened(graph):
    return [title(node) for node in graph.nodes if node.body]


@pytest.mark.parametrize("milestone", ["Kernels", "Scheduled", "Ready to run"])
def test_a_milestone_opens_the_main_function_alone(trace, milestone):
    picture = graph(trace, **at(trace, milestone))
    assert opened(picture) == [title(node) for node in picture.nodes if node.is_subject] == ["@main"]


def test_vector_code_opens_on_the_multiply_add_of_the_costliest_kernel(trace):
    picture = graph(trace, **at(trace, "Vector code"))
    loop, multiply_add = (node for node in picture.walk() if node.is_subject)
    assert opened(picture) == ["@main_dispatch_1"]
    assert multiply_add in loop.body.nodes
    assert multiply_add.caption.startswith("math.fma")


def test_an_executable_that_the_reader_opens_shows_its_function_but_not_its_export(trace):
    moment = at(trace, "Kernels")
    box = next(node.id for node in graph(trace, **moment).nodes if title(node) == "@main_dispatch_0")
    executable = next(node for node in graph(trace, {box: True}, **moment).nodes if node.id == box)
    inside = {node.caption.split()[0]: bool(node.body) for node in executable.body.walk() if node.contents}
    assert inside["func.func"]
    assert not inside["flow.executable.export"]


def test_a_pass_over_all_kernels_opens_the_costliest(trace):
    picture = graph(trace, step=trace["iree-codegen-generic-vectorization"].index)
    assert set(opened(picture)) == {"@main", "@main_dispatch_1"}


def test_a_history_says_something_new_at_each_stage_and_counts_a_loop_nest_once(trace):
    add = next(op.id for op in trace[0].module.walk() if op.name == "stablehlo.add")
    step = trace["iree-dispatch-creation-elementwise-op-fusion"].index
    provenance = Answers(trace).answer("provenance", {"selection": add, "step": step})
    words = [stage["ops"] for stage in provenance["history"]]
    assert words[:3] == ["stablehlo.add", "linalg.generic", "fused into linalg.generic"]
    assert all(first != second for first, second in pairwise(words))
    assert provenance["count"] == 1 < len(provenance["ops"])


def test_code_opens_where_the_lit_lines_lie_thickest():
    lines = [CodeLine("nop", 7 if at == 3 or 800 <= at < 810 else None) for at in range(2000)]
    rows = text_rows(lines, "assembly", lit={7})
    assert [row.number for row in rows if isinstance(row, Line) and row.op] == list(range(801, 811))

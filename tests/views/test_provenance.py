from irexplorer import ir
from irexplorer.trace import Trace
from irexplorer.views.answers import Answers
from support.traces import REDUNDANT, chain, lower, trace_of


def last_named(trace, name):
    return [op.id for op in trace[0].module.walk() if op.name == name][-1]


def lines_of(rows, ops):
    return [
        (row["number"], "".join(text for text, _ in row["tokens"])) for row in rows if row.get("op") in ops
    ]


def lit_source(answers, provenance):
    lit = provenance["origin"]["lines"]
    rows = [row for row in answers.answer("source", {"line": lit[0]}) if row.get("index") in lit]
    return [(row["number"], "".join(text for text, _ in row["tokens"])) for row in rows]


def lit_titles(graph):
    for node in graph["nodes"]:
        yield from ["".join(text for text, _ in node["title"])] * node["lit"]
        yield from lit_titles(node["body"]) if node["body"] else ()


def test_the_history_lists_only_the_steps_that_changed_the_op():
    trace = trace_of(REDUNDANT, "cse", lower)
    answers = Answers(trace)
    found = answers.answer("provenance", {"step": 2, "selection": last_named(trace, "arith.subf")})
    assert found["history"] == [
        {"step": 0, "ops": "arith.subf"},
        {"step": 2, "ops": "arith.negf, arith.addf"},
    ]
    assert lit_source(answers, found) == [(5, "  %1 = arith.subf %x, %y : f32")]


def test_an_op_that_never_was_has_no_provenance():
    answers = Answers(trace_of(REDUNDANT, "cse"))
    assert answers.answer("provenance", {"step": 1, "selection": -5}) is None
    assert not list(lit_titles(answers.answer("graph", {"step": 1, "folds": {}, "selection": -5})))


def test_every_view_opens_on_a_selection_far_down_a_long_program():
    trace = trace_of(chain(1000), "cse")
    answers, op = Answers(trace), last_named(trace, "arith.mulf")
    query = {"step": 0, "folds": {}, "selection": op}
    assert list(lit_titles(answers.answer("graph", query))) == ["%1000 = %999 * 2"]
    assert list(lit_titles(answers.answer("graph", {**query, "focus": op}))) == ["%1000 = %999 * 2"]
    assert len(lines_of(answers.answer("diff", {"step": 0, "selection": op}), [op])) == 1
    assert lit_source(answers, answers.answer("provenance", {"step": 0, "selection": op}))[0][0] == 1003


def test_a_line_of_python_is_lit_for_each_op_that_it_made():
    source = ir.Source("def f(x, y):\n    return x + y\n", "cell", first_line=7)
    module = ir.parse(REDUNDANT)
    for op in module.walk():
        op.location = ir.Span(source, 0, 3) if op.regions else ir.Span(source, 24, 29)
    trace = Trace(module, [])
    answers = Answers(trace)
    found = answers.answer("provenance", {"step": 0, "selection": last_named(trace, "arith.addf")})
    rows = answers.answer("source", {})
    assert lit_source(answers, found) == [(8, "    return x + y")]
    assert rows[0]["tokens"][0] == ["def", "irx-op"]

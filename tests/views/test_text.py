import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from irexplorer import ir, views
from irexplorer.errors import Error
from irexplorer.trace.moment import moment_of
from irexplorer.views.answers import Answers
from irexplorer.views.text.highlight import highlight
from irexplorer.views.text.listing import PAGE, Gap
from support.traces import REDUNDANT, chain, fail, lower, trace_of


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    st.text(st.sampled_from('%@^!#"\\<>(x1.a /;é'), max_size=30),
    st.sampled_from(["mlir", "llvm", "assembly", "spirv"]),
)
def test_highlighting_keeps_every_character(line, language):
    assert "".join(token.text for token in highlight(line, language)) == line


def test_mlir_is_highlighted_by_role():
    tokens = highlight("%0 = func.call @f(%x) {a.b = 1} : tensor<2x?xf32> // why")
    assert [(text, style.removeprefix("irx-")) for text, style in tokens if style] == [
        ("%0", "value"),
        ("func.call", "op"),
        ("@f", "symbol"),
        ("%x", "value"),
        ("1", "literal"),
        ("tensor<2x?xf32>", "type"),
        ("// why", "comment"),
    ]


def test_a_change_within_a_line_is_emphasised():
    def rename(module):
        module.children()[0].sym_name = "other"

    rows = views.diff_rows(trace_of(REDUNDANT, rename)[1].diff)
    tokens = [token for row in rows if not isinstance(row, Gap) for token in row.tokens]
    assert [token.text for token in tokens if "emphasis" in token.style] == ["@main", "@other"]


def test_gaps_open_a_page_at_a_time_into_the_whole_text():
    diff = trace_of(chain(900).replace("arith.mulf %500,", "arith.subf %500,"), lower)[1].diff
    rows = views.diff_rows(diff)
    assert [isinstance(row, Gap) for row in rows] == [True, *[False] * 9, True]
    while gap := next((row for row in rows if isinstance(row, Gap)), None):
        page = views.diff_rows(diff, gap)
        assert len(page) <= PAGE + 1
        rows[rows.index(gap) : rows.index(gap) + 1] = page
    texts = ["".join(token.text for token in row.tokens) for row in rows if row.mark != "removed"]
    assert texts == diff.after.listing.lines


def test_html_keeps_the_programs_text_as_text():
    trace = trace_of(
        REDUNDANT.replace("@main(%x: f32, %y: f32) -> f32 {", '@"<script>"(%x: f32, %y: f32) -> f32 {'), "cse"
    )
    for html in views.ir_html(trace[0].module), views.diff_html(trace[1].diff):
        assert "&lt;script&gt;" in html
        assert "<script>" not in html


def test_a_traces_summary_lists_the_passes_that_did_something_and_the_error():
    html = views.trace_html(trace_of(REDUNDANT, "inline", "cse", fail))
    assert "cse" in html
    assert "inline<" not in html
    assert "no division today" in html


def test_large_constants_and_long_strings_never_reach_the_page():
    data = np.arange(250_000, dtype=np.float32).tobytes().hex()
    text = f"""func.func @f() -> tensor<250000xf32> attributes {{note = "{"x" * 100_000}"}} {{
      %0 = arith.constant dense<"0x{data}"> : tensor<250000xf32>
      return %0 : tensor<250000xf32>
    }}"""
    trace = trace_of(text, "cse")
    answers = Answers(trace)
    shown = [answers.answer("op_details", {"step": 0, "op": op}) for op in trace[0].diff.after.ops]
    shown += [answers.answer("graph", {"step": 0, "folds": {}}), answers.answer("diff", {"step": 0})]
    shown += [views.ir_html(ir.parse(text)), views.ir_summary(ir.parse(text))]
    assert max(len(json.dumps(each)) for each in shown) < 5000


def test_details_explain_a_pass_and_an_op():
    step = trace_of(REDUNDANT, lower)[1]
    about = views.step_details(moment_of(step.trace, step.index))
    assert (about.description[0].text, about.added, about.removed) == ("Get rid of subtraction.", 2, 1)
    assert [(rule.name, len(rule.rewrites)) for rule in about.rules] == [("subtract_by_adding", 1)]
    op = views.op_details(step.diff, list(step.diff.added)[-1])
    assert (op.name, op.mark, op.replaces, op.location) == (
        "arith.addf",
        "added",
        "arith.subf",
        "<input>, line 5",
    )
    assert views.op_details(step.diff, -1) is None


def test_an_unknown_question_is_an_error():
    with pytest.raises(Error, match="cannot answer"):
        Answers(trace_of(REDUNDANT, "cse")).answer("__init__", {})

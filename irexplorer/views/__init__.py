"""Ways to show a trace, as plain data: `graph`, `text`, `formulas` for ops, and `details` in words.

Start with `answers`, which has a method for each question that the explorer asks. `reports` draws the same
data where there is no explorer, and `page` saves the explorer with its answers.
"""

from irexplorer.views.details import op_details, outline, step_details
from irexplorer.views.graph import graph_of
from irexplorer.views.reports.dot import to_graphviz
from irexplorer.views.reports.html import (
    diff_html,
    ir_html,
    ir_summary,
    saved_picture_html,
    snapshot_html,
    trace_html,
)
from irexplorer.views.text.listing import diff_rows, text_rows

__all__ = [
    "diff_html",
    "diff_rows",
    "graph_of",
    "ir_html",
    "ir_summary",
    "op_details",
    "outline",
    "saved_picture_html",
    "snapshot_html",
    "step_details",
    "text_rows",
    "to_graphviz",
    "trace_html",
]

"""Ways to show a trace: graphs, listings and prose as plain data, and DOT and HTML made from them."""

from irexplorer.views.details import op_details, outline, step_details
from irexplorer.views.dot import to_graphviz
from irexplorer.views.graph import graph_of
from irexplorer.views.html import (
    diff_html,
    ir_html,
    ir_summary,
    saved_picture_html,
    snapshot_html,
    trace_html,
)
from irexplorer.views.listing import diff_rows, text_rows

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

"""Tells IPython how to show traces, steps and diffs, which lie below the views and so cannot do it."""

import sys
from html import escape
from typing import Any

from irexplorer.trace import Diff, Step, Trace


def register_displays() -> None:
    """Does nothing outside IPython."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    if shell is None:
        return
    from irexplorer import views
    from irexplorer.trace.dumps.steps import DumpStep

    def step_html(step: Step) -> str:
        text = (
            views.snapshot_html(step.diff.after) if isinstance(step, DumpStep) else views.ir_html(step.module)
        )
        return f"<p>{escape(repr(step).strip('<>'))}</p>{text}"

    def finding_html(finding: Any) -> str:
        from irexplorer.views.reports import finding as view

        return view.finding_html(finding)

    html = shell.display_formatter.formatters["text/html"]
    html.for_type(Trace, views.trace_html)
    html.for_type(Diff, views.diff_html)
    html.for_type(Step, step_html)
    html.for_type_by_name("irexplorer.trace.bisection.finding", "Finding", finding_html)

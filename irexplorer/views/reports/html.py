"""IR, diffs and traces as HTML with no script, for a cell's value and for a saved notebook."""

from __future__ import annotations

from base64 import b64encode
from collections.abc import Sequence
from functools import cache
from html import escape
from importlib.resources import files
from itertools import groupby

from irexplorer.backends.code import CodeLine
from irexplorer.ir import Op
from irexplorer.trace import Diff, Snapshot, Step, Trace
from irexplorer.views.details import outline
from irexplorer.views.graph import NODE_BUDGET, graph_of
from irexplorer.views.reports.picture import to_svg
from irexplorer.views.text.highlight import LONGEST_LINE, shorten
from irexplorer.views.text.listing import PAGE, Gap, Row, diff_rows, text_rows

_LARGEST_PICTURE = 150_000
_SIGNS = {"added": "+ ", "removed": "- ", None: "  "}


def ir_html(op: Op) -> str:
    """The start of an op's text, highlighted."""
    return snapshot_html(Snapshot(op))


def snapshot_html(snapshot: Snapshot) -> str:
    return _code(text_rows([*map(CodeLine, snapshot.listing.lines)], "mlir"), signs=False)


def ir_summary(op: Op) -> str:
    """The same as plain text."""
    lines = Snapshot(op).listing.lines
    rest = [f"// {len(lines) - PAGE:,} more lines"] if len(lines) > PAGE else []
    return "\n".join([shorten(line, LONGEST_LINE) for line in lines[:PAGE]] + rest)


def diff_html(diff: Diff) -> str:
    """The changes with their context; or the text, if there are none."""
    heading = "" if diff else '<p class="irx-comment">Nothing changed.</p>'
    return heading + _code(diff_rows(diff), signs=bool(diff))


def trace_html(trace: Trace) -> str:
    """A table of the passes that changed something, by phase."""
    about = outline(trace)
    summaries = {phase.name: phase.summary for phase in about.phases}
    rows = []
    for phase, steps in groupby(trace[1:], key=lambda step: step.phase):
        passes = " ".join(
            f'<span><span class="irx-comment">{step.index}</span>&nbsp;{escape(step.name)}</span>'
            for step in steps
            if step.changed
        )
        summary = f'<span class="irx-comment">{escape(summaries[phase])}</span>'
        heading = f"<b>{escape(phase)}</b><br>{summary}" if phase else summary
        rows.append(f"<tr><td>{heading}</td><td>{passes or '<i>nothing to do</i>'}</td></tr>")
    failure = f"<pre>{escape(about.error)}</pre>" if about.error else ""
    caption = f"<caption>{escape(repr(trace).strip('<>'))}</caption>"
    return f'{style_html()}<table class="irx-trace">{caption}{"".join(rows)}</table>{failure}'


def saved_picture_html(step: Step) -> str:
    """What stays of an explorer in a saved notebook. JupyterLab hides it while the explorer is alive."""
    name = escape(shorten(step.name, 200))
    heading = f"<summary><b>{name}</b>: a still picture. To explore it, run this cell again.</summary>"
    error = outline(step.trace).error
    failure = f"<pre>{escape(error)}</pre>" if error else ""
    return f'{style_html()}<details class="irx-saved" open>{heading}{failure}{_picture(step)}</details>'


def saved_words_html(name: str, text: str) -> str:
    """The same for a widget that has no one picture."""
    heading = f"<summary><b>{escape(name)}</b>: a summary. To explore it, run this cell again.</summary>"
    return f'{style_html()}<details class="irx-saved" open>{heading}<pre>{escape(text)}</pre></details>'


def _picture(step: Step) -> str:
    """An `img`, since Jupyter strips `svg` from a notebook that it does not trust."""
    for budget in NODE_BUDGET, NODE_BUDGET // 3, 0:
        image = b64encode(to_svg(graph_of(step.diff, budget=budget, trace=step.trace)).encode()).decode()
        if len(image) <= _LARGEST_PICTURE:
            return f'<div><img alt="The graph of this step" src="data:image/svg+xml;base64,{image}"></div>'
    return "<p>The graph is too large to keep in a notebook.</p>"


def _code(rows: Sequence[Row], signs: bool) -> str:
    return f'{style_html()}<pre class="irx-code">{"".join(_row(row, signs) for row in rows)}</pre>'


def _row(row: Row, signs: bool) -> str:
    if isinstance(row, Gap):
        return f'<span class="irx-comment">  ⋯ {row.stop - row.start:,} more lines</span>\n'
    text = (_SIGNS[row.mark] if signs else "") + "".join(
        f'<span class="{style}">{escape(text)}</span>' if style else escape(text)
        for text, style in row.tokens
    )
    return f'<span class="irx-{row.mark}">{text}</span>\n' if row.mark else f"{text}\n"


@cache
def style_html() -> str:
    sheets = (
        files("irexplorer.views").joinpath(name).read_text("utf-8")
        for name in ("tokens.css", "reports/html.css")
    )
    return f"<style>{''.join(sheets)}</style>"

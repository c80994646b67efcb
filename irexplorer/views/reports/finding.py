"""What a bisection found, as HTML with no script."""

from __future__ import annotations

from html import escape

from irexplorer.trace.bisection.finding import Finding
from irexplorer.trace.moment import moment_of
from irexplorer.views.reports.html import diff_html, style_html


def finding_html(finding: Finding) -> str:
    """The evidence, and under it what the rewrite at fault did, or else the whole pass."""
    rows = "".join(
        f'<dt class="irx-comment">{escape(label)}</dt><dd>{escape(fact)}</dd>'
        for label, fact in finding.evidence()
    )
    change = ""
    if finding.kind not in ("raises", "device"):
        is_rewrite = finding.rewrite is not None
        diff = moment_of(finding.trace, finding.index, finding.rewrite).diff
        summary = f"<summary>What the {'rewrite' if is_rewrite else 'pass'} changed</summary>"
        change = f"<details{' open' * is_rewrite}>{summary}{diff_html(diff)}</details>"
    heading = f"<b>{escape(finding.headline())}</b>"
    return f'{style_html()}<div class="irx-finding">{heading}<dl>{rows}</dl>{change}</div>'

"""What the explorer shows of a bisection. `extension/src/protocol/bisecting.ts` has the types."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import Any, Final

from irexplorer.api.bisecting import Bisection, Verdict
from irexplorer.rewrite import Progress, reporting_progress
from irexplorer.trace.bisection.finding import Finding
from irexplorer.views.details import opening

_SECONDS_BETWEEN_UPDATES: Final = 0.25

Banner = dict[str, Any]


def run_with_progress(bisection: Bisection, show: Callable[[Banner | None], None]) -> Verdict:
    """Keep a banner up to date meanwhile, and take it down at the end."""
    due = 0.0

    def tell(progress: Progress) -> None:
        nonlocal due
        if time.monotonic() >= due:
            due = time.monotonic() + _SECONDS_BETWEEN_UPDATES
            share = progress.done / max(progress.total, 1)
            show({"headline": progress.words, "evidence": [], "progress": share, "place": None})

    try:
        with reporting_progress(tell):
            return bisection.run()
    finally:
        show(None)


def banner_of(verdict: Verdict | Finding) -> Banner:
    finding = verdict.finding if isinstance(verdict, Verdict) else verdict
    place = finding and place_of(finding)
    return {"headline": verdict.headline(), "evidence": verdict.evidence(), "progress": None, "place": place}


def place_of(finding: Finding) -> dict[str, Any]:
    """The traits that show a finding. A pass that raised is no step, so it shows on the one before."""
    whole = {"rewrite": None, "since": None, "within": None}
    if finding.kind == "raises":
        return whole | vars(opening(finding.trace))
    depth = "passes" if finding.rewrite is None else "rewrites"
    return whole | {"step": finding.index, "depth": depth, "rewrite": finding.rewrite, "selection": finding.op}

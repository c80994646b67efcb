"""What the explorer shows of a bisection. `extension/src/protocol/bisecting.ts` has the types."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from typing import Any, Final

from irexplorer.api.exploring.bisecting import Bisection
from irexplorer.errors import Error
from irexplorer.rewrite import Progress, reporting_progress
from irexplorer.trace import Trace
from irexplorer.trace.bisection.finding import Finding
from irexplorer.trace.inputs import Inputs, inputs_for
from irexplorer.views.details import opening

_SECONDS_BETWEEN_UPDATES: Final = 0.25

Banner = dict[str, Any]


def outcome(
    trace: Trace, inputs: Inputs | None, show: Callable[[Banner | None], None]
) -> tuple[Finding | None, Banner]:
    """Bisect, and keep a banner up to date meanwhile."""
    due = 0.0

    def tell(progress: Progress) -> None:
        nonlocal due
        if time.monotonic() >= due:
            due = time.monotonic() + _SECONDS_BETWEEN_UPDATES
            show(_banner(progress.words) | {"progress": progress.done / max(progress.total, 1)})

    try:
        with reporting_progress(tell):
            verdict = Bisection(trace, inputs or inputs_for(trace)).run()
    except Error as error:
        facts = {"error": error.message, "cause": error.cause, "remedy": error.remedy}
        return None, _banner("It cannot be bisected.", [each for each in facts.items() if each[1]])
    finally:
        show(None)
    if verdict.finding:
        return verdict.finding, banner_of(verdict.finding)
    return None, _banner(verdict.headline(), verdict.evidence())


def banner_of(finding: Finding) -> Banner:
    return _banner(finding.headline(), finding.evidence()) | {"place": _place_of(finding)}


def _banner(headline: str, evidence: Sequence[tuple[str, str | None]] = ()) -> Banner:
    return {"headline": headline, "evidence": list(evidence), "progress": None, "place": None}


def _place_of(finding: Finding) -> dict[str, Any]:
    """The traits that show a finding. A pass that raised is no step, so it shows on the one before."""
    # The step comes first, since a rewrite is checked against it.
    whole = dict.fromkeys(("step", "depth", "rewrite", "since", "within"))
    if finding.kind == "raises":
        return whole | vars(opening(finding.trace))
    depth = "passes" if finding.rewrite is None else "rewrites"
    return whole | {
        "step": finding.index,
        "depth": depth,
        "rewrite": finding.rewrite,
        "selection": finding.op,
    }

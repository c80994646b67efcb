"""A trace as one HTML file: the explorer's front end, and the answers that a kernel would have given it.

Every step is worked out ahead and compressed by itself, so the page unpacks only what is looked at. Each has
a budget, which keeps the file small however large the program. `extension/src/archive.ts` reads the result.
"""

from __future__ import annotations

import gzip
import json
from base64 import b64encode
from collections import deque
from collections.abc import Iterator
from html import escape
from itertools import pairwise
from string import Template
from typing import Any, Final

from irexplorer.rewrite import Progress, collector_paused
from irexplorer.rewrite.edits import CreateOp
from irexplorer.rewrite.progress import report
from irexplorer.trace import Trace, code_units
from irexplorer.trace.moment import moment_of
from irexplorer.views.answers import Answers
from irexplorer.views.bundle import built
from irexplorer.views.details import op_details
from irexplorer.views.dumps import DumpFollower
from irexplorer.views.graph import unfold
from irexplorer.views.milestones import subject_of
from irexplorer.views.provenance import Follower
from irexplorer.views.text.listing import Gap
from irexplorer.views.text.source import SourceText

_NODES_PER_STEP: Final = 500
_LINES_PER_LISTING: Final = 900
_LINES_OF_CODE: Final = 8000
_LINES_OF_SOURCE: Final = 10_000
# Single rewrites are kept, pass by pass from the first, until their modules have this many ops in all.
_OPS_OF_REWRITES: Final = 20_000
_FEWEST_OPS: Final = 50

_JSON: Final = json.JSONEncoder(separators=(",", ":"), default=vars, check_circular=False)

# The policy lets the page run what it holds, and forbids it to fetch anything.
_PAGE: Final = Template("""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<meta http-equiv="Content-Security-Policy"
  content="default-src 'none'; style-src 'unsafe-inline';
  script-src 'unsafe-inline' 'wasm-unsafe-eval' blob:">
<title>$title · irexplorer</title>
<body style="margin: 0">
<noscript>The explorer needs JavaScript.</noscript>
<script type="application/json" id="archive">$archive</script>
<script type="module">
const { bundle, ...parts } = JSON.parse(document.getElementById("archive").textContent);
const bytes = Uint8Array.from(atob(bundle), (letter) => letter.charCodeAt(0));
const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
const source = new Blob([await new Response(stream).blob()], { type: "text/javascript" });
(await import(URL.createObjectURL(source))).mountPage(document.body, parts);
</script>
</html>
""")


def page_html(trace: Trace, title: str) -> str:
    """The whole file."""
    archive = {"bundle": _pack(built("explorer.js")), "graphviz": _pack(built("graphviz.js"))}
    with collector_paused():
        archive |= {name: _pack(_JSON.encode(part)) for name, part in _parts(trace)}
    return _PAGE.substitute(title=escape(title), archive=json.dumps(archive))


def _parts(trace: Trace) -> Iterator[tuple[str, Any]]:
    answers = Answers(trace)
    outline = answers.answer("outline", {})
    allowance = _OPS_OF_REWRITES
    for step, about in zip(trace, outline["steps"], strict=True):
        report(Progress(f"drawing {step.name}", step.phase, step.index, len(trace)))
        details = answers.answer("step_details", {"step": step.index})
        yield f"details {step.index}", details
        # A run of passes that changed nothing shares one picture, which has no marks.
        if step.changed or step.index == 0 or (step.index > 1 and trace[step.index - 1].changed):
            yield f"moment {step.index}", _moment(answers, trace, {"step": step.index})
        if (cost := about["rewrites"] * max(details["operations"], _FEWEST_OPS)) > allowance:
            about["rewrites"] = 0
        elif cost:
            allowance -= cost
            yield f"rewrites {step.index}", _rewrites(answers, trace, step.index, about["rewrites"])
    for milestone in outline["milestones"]:
        if milestone["since"] is not None:
            at = {"step": milestone["step"], "since": milestone["since"]}
            yield "details {step} since {since}".format(**at), answers.answer("step_details", at)
            yield "moment {step} since {since}".format(**at), _moment(answers, trace, at)
    yield "outline", outline
    if isinstance(answers.follower, DumpFollower):
        yield "lineage", answers.follower.saved_lineage()
        return
    yield from _source(answers)
    yield "lineage", _lineage(answers.follower, trace)
    yield from ((name, answers.answer(name, {})) for name in ("memory", "timeline", "perfetto"))
    yield from _final_code(answers, trace)


def _source(answers: Answers) -> Iterator[tuple[str, Any]]:
    files = answers.answer("source_files", {})
    yield "source files", files
    for file in range(len(files)):
        yield (
            f"source {file}",
            _listing(answers, "source", {"file": file}, _LINES_OF_SOURCE // len(files) + 1),
        )


def _final_code(answers: Answers, trace: Trace) -> Iterator[tuple[str, Any]]:
    units = answers.answer("units", {})
    owners = [{"step": unit.step.index, "ops": sorted(unit.ops)} for unit in code_units(trace)]
    yield "units", [unit | more for unit, more in zip(units, owners, strict=True)]
    for index, unit in enumerate(units):
        budget = min(_LINES_PER_LISTING, max(1, _LINES_OF_CODE // (2 * len(units))))
        for language in unit["languages"]:
            query = {"unit": index, "language": language}
            yield f"{language} {index}", _listing(answers, "code", query, budget)


def _rewrites(answers: Answers, trace: Trace, step: int, count: int) -> list[dict[str, Any]]:
    """They are much alike, so they are packed together. Each keeps only its first picture and page."""
    moments = ({"step": step, "rewrite": rewrite} for rewrite in range(count))
    return [
        {**_moment(answers, trace, at, is_brief=True), "details": answers.answer("step_details", at)}
        for at in moments
    ]


def _moment(answers: Answers, trace: Trace, at: dict[str, int], is_brief: bool = False) -> dict[str, Any]:
    diff = moment_of(trace, **at).diff
    unfolded = unfold(
        diff, 0 if is_brief else _NODES_PER_STEP, trace, subject_of(trace, at["step"], at.get("since"))
    )
    nodes = [node for graph in (unfolded.graph, *unfolded.insides.values()) for node in graph.walk()]
    text = _listing(answers, "diff", at, 1 if is_brief else _LINES_PER_LISTING)
    ops = {node.op for node in nodes} | {row.op for row in text[""] if not isinstance(row, Gap)}
    details = {op: op_details(diff, op) for op in ops if op is not None and (diff.mark(op) or not is_brief)}
    return {**vars(unfolded), "text": text, "ops": details}


def _listing(answers: Answers, name: str, query: dict[str, Any], budget: int) -> dict[str, Any]:
    """The first page under "", and those of its gaps under their first lines, while the budget lasts."""
    pages = {}
    waiting: deque[Any] = deque([None])
    while waiting and budget > 0:
        gap = waiting.popleft()
        rows = pages[str(gap["start"]) if gap else ""] = answers.as_objects(name, {**query, "gap": gap})
        budget -= len(rows)
        waiting += [vars(row) for row in rows if isinstance(row, Gap)]
    return pages


def _lineage(follower: Follower, trace: Trace) -> dict[str, Any]:
    """What each pass made of each op and the reverse, leaving out ops that simply stayed."""
    lineage = follower.lineage
    present = {op for op in lineage.kinds if lineage.exists(op, 0)}
    first_steps = dict.fromkeys(present, 0)
    heirs: list[dict[int, list[int]]] = [{}]
    origins: list[dict[int, list[int]]] = [{}]
    for before, step in pairwise(trace):
        span = before.position, step.position
        heirs.append({op: sorted(found) for op in present if (found := lineage.heirs(op, *span)) != {op}})
        made = {edit.op for edit in trace.journal.edits[slice(*span)] if isinstance(edit, CreateOp)}
        present = {op for op in present | made if lineage.exists(op, step.position)}
        first_steps |= dict.fromkeys(present & made, step.index)
        origins.append({op: sorted(found) for op in present if (found := lineage.origins(op, *span)) != {op}})
    ops = {
        op: [lineage.kinds[op].name, first, follower.formula_of(op), follower.does_work(op)]
        for op, first in first_steps.items()
    }
    inputs = [op for op, first in first_steps.items() if first == 0]
    return {"ops": ops, "heirs": heirs, "origins": origins, **_places(follower.source, inputs)}


def _places(source: SourceText, ops: list[int]) -> dict[str, Any]:
    """Where each op of the input was written, and what each line made. Many ops share one origin."""
    numbers: dict[str, int] = {}
    origins = {op: json.dumps(source.origin([op]), default=vars) for op in ops}
    place_of = {op: numbers.setdefault(origin, len(numbers)) for op, origin in origins.items()}
    return {"places": list(map(json.loads, numbers)), "place_of": place_of, "lines": source.lines_made}


def _pack(text: str) -> str:
    """Base 64 has no character that HTML would read as markup."""
    return b64encode(gzip.compress(text.encode(), compresslevel=6, mtime=0)).decode()

"""The graph of one step: ops as nodes, values as edges, regions as boxes, and the pass's work marked on it.

It is made in stages: `marks` reads the diff, `outline` cuts the IR into boxes, `drawer` chooses which are
open, and `nodes` and `edges` describe what is then in sight. So its size is bounded, whatever the program's.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from irexplorer.ir import Op
from irexplorer.trace import Diff, Trace
from irexplorer.trace.dataflow.kernels import Kernels
from irexplorer.trace.performance.layers import main_op
from irexplorer.views import labels
from irexplorer.views.formulas import has_scalar_body
from irexplorer.views.formulas.names import ReadableNames
from irexplorer.views.graph.drawer import NODE_BUDGET, Drawer
from irexplorer.views.graph.heat import Timing, add_heat
from irexplorer.views.graph.hierarchy import members_of
from irexplorer.views.graph.marks import Marks, Side, drawn_as
from irexplorer.views.graph.model import Graph, Node
from irexplorer.views.graph.places import places_of
from irexplorer.views.graph.subject import subject_ops
from irexplorer.views.milestones import Subject

__all__ = ["NODE_BUDGET", "Graph", "Node", "Side", "Unfolded", "graph_of", "search", "unfold"]


def graph_of(
    diff: Diff,
    folds: Mapping[str, bool] | None = None,
    budget: int = NODE_BUDGET,
    lit: Collection[int] = (),
    focus: Collection[int] = (),
    only: Collection[int] | None = None,
    *,
    trace: Trace | None = None,
    side: Side | None = None,
    within: int | None = None,
    timing: Timing | None = None,
    subject: Subject | None = None,
) -> Graph:
    """The IR after `diff`, or on one `side` of it. `folds` has the boxes that the reader opened or folded.

    The ops in `lit` are marked as selected, and boxes around those in `focus` are opened first. With `only`,
    no other ops are drawn, and with `within`, only that op. With `trace`, a dispatch can say what it computes
    even after its kernel has become machine code. Without a `focus`, only the `subject` is opened.
    """
    marks = Marks(diff, side, trace)
    kernels = Kernels(trace)
    picked = marks.snapshot.ops.get(within) if within is not None else None
    opened = {f"op{picked.id}": True} if picked else {}
    about = [] if focus or picked else subject_ops(subject, marks.snapshot.root, kernels)
    drawer = Drawer(
        marks, kernels, {**opened, **(folds or {})}, lit, focus, only, about, places=places_of(trace)
    )
    graph = _draw(drawer, picked, marks.snapshot.root, budget)
    if diff and only is None and side is None and not any(map(_is_marked, graph.nodes)):
        unseen = "This pass changed only what is not drawn, such as constants. See the text."
        graph.remark = "This pass changed nothing that is drawn here." if picked else unseen
    if timing:
        add_heat(graph, drawer.parts, timing)
    return graph


def search(diff: Diff, text: str, trace: Trace | None = None, within: int | None = None) -> list[int]:
    """The ops, folded or not, whose nodes would show `text`, in any case. A layer counts as its main op."""
    names, wanted, kernels = ReadableNames(diff.after.names, trace), text.lower(), Kernels(trace)

    def words(op: Op) -> str:
        title = "".join(token.text for token in labels.title(op, names, kernels))
        kernel = kernels.launched_by(op)
        return f"{title} {labels.caption(op, kernels)} {kernel.name if kernel else ''}".lower()

    scope = diff.after.ops.get(within, diff.after.root) if within is not None else diff.after.root
    drawn = [op for op in scope.walk() if op.is_placed and drawn_as(op) is op]
    layers = [main_op(ops) for layer, ops in members_of(drawn).items() if wanted in str(layer).lower()]
    return [op.id for op in dict.fromkeys([*layers, *(op for op in drawn if wanted in words(op))])]


@dataclass
class Unfolded:
    """A graph with what its folded boxes hold, for a reader who has no kernel to ask."""

    graph: Graph
    insides: dict[str, Graph]
    """By the id of a folded box."""
    hidden: dict[str, list[int]]
    """The ops inside a node that no opening will show, by its id."""


def unfold(diff: Diff, budget: int, trace: Trace | None = None, subject: Subject | None = None) -> Unfolded:
    """The usual graph, and about `budget` more nodes: changed boxes first, and then outer ones."""
    kernels = Kernels(trace)
    drawer = Drawer(
        Marks(diff, None, trace),
        kernels,
        {},
        subject=subject_ops(subject, diff.after.root, kernels),
        places=places_of(trace),
    )
    unfolded = Unfolded(_draw(drawer, None, diff.after.root, NODE_BUDGET), {}, {})
    waiting = deque(sorted(_folded(unfolded.graph), key=lambda node: not _is_marked(node)))
    while waiting and budget > 0:
        box = waiting.popleft()
        inside = unfolded.insides[box.id] = drawer.draw(drawer.inside(drawer.parts[box.id]))
        budget -= len(inside.nodes)
        waiting.extendleft(reversed(list(filter(_is_marked, _folded(inside)))))
        waiting.extend(node for node in _folded(inside) if not _is_marked(node))
    left_out = {node.id for node in waiting}
    for id_, part in drawer.parts.items():
        if id_ in left_out or part.kind == "repeat":
            ops = [op for op in part.ops if id_ in left_out or f"op{op.id}" not in drawer.parts]
            unfolded.hidden[id_] = [inner.id for op in ops for inner in op.walk()]
        elif part.kind == "op" and has_scalar_body(part.ops[0]):
            unfolded.hidden[id_] = [inner.id for inner in part.ops[0].children()]
    return unfolded


def _draw(drawer: Drawer, picked: Op | None, root: Op, budget: int) -> Graph:
    parts = [drawer.outline.part(picked)] if picked else drawer.outline.inside(root)
    drawer.open(parts, budget - len(parts))
    return drawer.draw(parts)


def _folded(graph: Graph) -> list[Node]:
    return [node for node in graph.walk() if node.contents and not node.body]


def _is_marked(node: Node) -> bool:
    return bool(node.mark or (node.contents and node.contents.changes))

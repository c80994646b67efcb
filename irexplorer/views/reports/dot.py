"""A graph as a `graphviz.Digraph`, for use outside the explorer."""

from __future__ import annotations

from typing import Final

import graphviz

from irexplorer.views.graph import Graph, Node

_OUTLINES: Final = {
    "added": "#1a9e55",
    "removed": "#e5484d",
    "changed": "#d48806",
    "replaced": "#5c6068",
    None: "#8a8f98",
}
_EDGE_STYLES: Final = {
    "data": "solid",
    "memory": "solid",
    "transfer": "bold",
    "order": "dotted",
    "control": "bold",
    "removed": "dashed",
}


def to_graphviz(graph: Graph) -> graphviz.Digraph:
    """Open boxes become clusters. Rendering it, unlike the explorer, needs Graphviz's `dot` program."""
    font = {"fontname": "Helvetica", "fontsize": "11"}
    dot = graphviz.Digraph(graph_attr={"compound": "true", **font}, node_attr={"shape": "box", **font})
    _add(graph, dot)
    return dot


def _add(graph: Graph, dot: graphviz.Digraph) -> None:
    for node in graph.nodes:
        style = "rounded,dashed" if node.mark == "removed" else "rounded"
        looks = {"label": _label(node), "color": _OUTLINES[node.mark], "style": style}
        looks["tooltip"] = _text(node.hint.splitlines())
        if node.body and node.body.nodes:
            with dot.subgraph(name=f"cluster_{node.id}", graph_attr={"labeljust": "l", **looks}) as cluster:
                _add(node.body, cluster)
        else:
            dot.node(node.id, **looks)
    nodes = {node.id: node for node in graph.nodes}
    for edge in graph.edges:
        # Graphviz joins only nodes, so an edge of a box goes to a node in it and is clipped at its border.
        tail, head = _corner(nodes[edge.source], -1), _corner(nodes[edge.target], 0)
        clipped = [("ltail", edge.source, tail), ("lhead", edge.target, head)]
        clips = {side: f"cluster_{box}" for side, box, inner in clipped if box != inner}
        dot.edge(tail, head, style=_EDGE_STYLES[edge.kind], **clips)


def _corner(node: Node, end: int) -> str:
    return _corner(node.body.nodes[end], end) if node.body and node.body.nodes else node.id


def _label(node: Node) -> str:
    count = f" ×{node.repeats:,}" if node.repeats > 1 else ""
    title = "".join(token.text for token in node.title) + count
    lines = [title, node.caption, node.note, *map(str, node.changes)]
    return _text(lines)


def _text(lines: list[str]) -> str:
    # Graphviz reads backslashes and HTML entities even in a quoted label.
    escaped = (graphviz.escape(line).replace("&", "&amp;") for line in lines if line)
    label: str = graphviz.nohtml("\\n".join(escaped))
    return label

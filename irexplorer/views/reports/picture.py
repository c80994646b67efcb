"""A graph as an SVG image that needs no script, no kernel and no style from the page around it."""

from __future__ import annotations

import re
from html import escape
from importlib.resources import files
from itertools import pairwise
from typing import Final, NamedTuple

from irexplorer.views.graph import Graph, Node
from irexplorer.views.reports.layout import Point, lay_out

_PADDING: Final = 10
_LINE_HEIGHT: Final = 15
# There is no font to measure here. Titles are monospaced, and captions are given room to spare.
_TITLE_LETTER: Final = 7.3
_CAPTION_LETTER: Final = 5.9
_NOT_XML: Final = re.compile("[\x00-\x1f\ud800-\udfff\ufffe\uffff]")
_ARROW: Final = (
    '<marker id="arrow" viewBox="0 0 6 6" refX="6" refY="3" markerWidth="6" markerHeight="6" '
    'markerUnits="userSpaceOnUse" orient="auto"><path d="M0 .3 6 3 0 5.7z"/></marker>'
)


class _Drawing(NamedTuple):
    width: float
    height: float
    markup: str


def to_svg(graph: Graph) -> str:
    """It is light or dark as the page that shows it is."""
    width, height, markup = _graph(graph)
    sheets = (
        files("irexplorer.views").joinpath(name).read_text("utf-8")
        for name in ("tokens.css", "reports/picture.css")
    )
    style = escape("".join(sheets), quote=False)
    size = f'width="{width + 2 * _PADDING:.0f}" height="{height + 2 * _PADDING:.0f}"'
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" {size}><style>{style}</style>'
        f"{_ARROW}{_moved(markup, (_PADDING, _PADDING))}</svg>"
    )


def _graph(graph: Graph) -> _Drawing:
    nodes = [_node(node) for node in graph.nodes]
    indices = {node.id: index for index, node in enumerate(graph.nodes)}
    # This layout has no room for a branch from a block to itself. The branch's own node tells of it.
    drawn = [edge for edge in graph.edges if edge.source != edge.target]
    links = [(indices[edge.source], indices[edge.target]) for edge in drawn]
    size, corners, routes = lay_out([(node.width, node.height) for node in nodes], links)
    edges = [
        f'<path class="edge {edge.kind}" d="{_path(route)}"/>'
        for edge, route in zip(drawn, routes, strict=True)
    ]
    boxes = [_moved(node.markup, corner) for node, corner in zip(nodes, corners, strict=True)]
    return _Drawing(*size, "".join(edges + boxes))


def _node(node: Node) -> _Drawing:
    width, height, markup = _label(node)
    if node.body:
        inner = _graph(node.body)
        width = max(width, inner.width + 2 * _PADDING)
        markup += _moved(inner.markup, ((width - inner.width) / 2, height + 4))
        height += inner.height + 4 + _PADDING
    classes = " ".join(filter(None, [node.kind, node.mark, "open" if node.body else ""]))
    fill = f'data-family="{node.family}"' if node.device is None else f'data-device="{node.device % 4}"'
    frame = f'<rect class="{classes}" {fill} width="{width:.0f}" height="{height:.0f}"'
    return _Drawing(width, height, f'{frame} rx="{12 if node.kind == "argument" else 6}"/>{markup}')


def _label(node: Node) -> _Drawing:
    title = "".join(f'<tspan class="{style}">{_text(text)}</tspan>' for text, style in node.title)
    width = _TITLE_LETTER * sum(len(token.text) for token in node.title)
    folded = f"{node.contents.operations:,} ops folded" if node.contents and not node.body else ""
    caption = " · ".join(filter(None, [node.caption, folded]))
    if node.repeats > 1:
        title += f'<tspan class="count" dx="6">×{node.repeats:,}</tspan>'
        width += 6 + _TITLE_LETTER * len(f"×{node.repeats:,}")
    if node.kind == "argument":
        title += f'<tspan class="caption" dx="6">{_text(caption)}</tspan>'
        width, caption = width + 6 + _CAPTION_LETTER * len(caption), ""
    lines = [f'<text x="{_PADDING}" y="16">{title}</text>']
    for role, text in [
        ("caption", caption),
        ("note", node.note),
        *(("note", str(each)) for each in node.changes),
    ]:
        if text:
            y = 16 + _LINE_HEIGHT * len(lines)
            lines.append(f'<text class="{role}" x="{_PADDING}" y="{y}">{_text(text)}</text>')
            width = max(width, _CAPTION_LETTER * len(text))
    return _Drawing(width + 2 * _PADDING, _LINE_HEIGHT * len(lines) + 9, "".join(lines))


def _path(route: list[Point]) -> str:
    """Straight through a layer, and from one layer to the next in a curve that starts upright."""
    parts = [f"M{route[0][0]:.0f} {route[0][1]:.0f}"]
    for (x, y), (to_x, to_y) in pairwise(route):
        bend = "L" if round(x) == round(to_x) else f"Q{x:.0f} {(y + to_y) / 2:.0f} "
        parts.append(f"{bend}{to_x:.0f} {to_y:.0f}")
    return "".join(parts)


def _moved(markup: str, to: Point) -> str:
    return f'<g transform="translate({to[0]:.0f} {to[1]:.0f})">{markup}</g>'


def _text(text: str) -> str:
    return escape(_NOT_XML.sub("\ufffd", text))

"""A small layered layout, for the picture that a saved notebook keeps.

The explorer proper uses Graphviz, but that runs in the browser, and a notebook may be run without one.
This is the outline of the same method (Sugiyama's): put each box in a layer below its sources, give a long
link a waypoint in each layer that it crosses, then move everything towards the middle of its neighbours.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from statistics import fmean
from typing import Final, NamedTuple

Point = tuple[float, float]
Size = tuple[float, float]

_GAP: Final = 16
_LAYER_GAP: Final = 26
_SWEEPS: Final = 3


class Layout(NamedTuple):
    size: Size
    corners: list[Point]
    routes: list[list[Point]]
    """For each link, the points that it passes, from its source to its target."""


@dataclass(eq=False)
class _Item:
    """A box, or a waypoint, which has no size. `x` is its middle and `y` its top."""

    layer: int = 0
    width: float = 0
    height: float = 0
    x: float = 0
    y: float = 0
    above: list[_Item] = field(default_factory=list)
    below: list[_Item] = field(default_factory=list)


def lay_out(sizes: Sequence[Size], links: Sequence[tuple[int, int]]) -> Layout:
    """Boxes are given in the order of the program, so a link to an earlier one points up."""
    boxes = [_Item(0, *size) for size in sizes]
    downward = [(min(link), max(link)) for link in links]
    _assign_layers(boxes, downward)
    chains = [_chain(boxes[source], boxes[target]) for source, target in downward]
    items = [*boxes, *(waypoint for chain in chains for waypoint in chain[1:-1])]
    layers: list[list[_Item]] = [[] for _ in range(max((box.layer + 1 for box in boxes), default=0))]
    for item in items:
        layers[item.layer].append(item)
    size = _place_across(layers), _place_down(layers)
    routes = [_route(chain)[:: 1 if a < b else -1] for chain, (a, b) in zip(chains, links, strict=True)]
    return Layout(size, [(box.x - box.width / 2, box.y) for box in boxes], routes)


def _assign_layers(boxes: Sequence[_Item], links: Sequence[tuple[int, int]]) -> None:
    if not links:
        for layer, box in enumerate(boxes):
            box.layer = layer
    for source, target in sorted(links):
        boxes[target].layer = max(boxes[target].layer, boxes[source].layer + 1)
    # Each box sinks to just above its first user, or all weights would stand in one wide row.
    for source in sorted({source for source, _ in links}, reverse=True):
        boxes[source].layer = min(boxes[target].layer for start, target in links if start == source) - 1


def _chain(source: _Item, target: _Item) -> list[_Item]:
    chain = [source, *map(_Item, range(source.layer + 1, target.layer)), target]
    for upper, lower in pairwise(chain):
        upper.below.append(lower)
        lower.above.append(upper)
    return chain


def _place_across(layers: Sequence[list[_Item]]) -> float:
    for _ in range(_SWEEPS):
        for layer in layers:
            _pack(layer, {item: fmean(each.x for each in item.above or [item]) for item in layer})
        for layer in reversed(layers):
            _pack(layer, {item: fmean(each.x for each in item.below or [item]) for item in layer})
    items = [item for layer in layers for item in layer]
    left = min((item.x - item.width / 2 for item in items), default=0)
    for item in items:
        item.x -= left
    return max((item.x + item.width / 2 for item in items), default=0)


def _pack(layer: list[_Item], wanted: dict[_Item, float]) -> None:
    """Put each item where it wants to be, push overlapping ones apart, and share out the error."""
    layer.sort(key=wanted.__getitem__)
    edge = float("-inf")
    for item in layer:
        item.x = max(wanted[item], edge + _GAP + item.width / 2)
        edge = item.x + item.width / 2
    error = sum(item.x - wanted[item] for item in layer)
    for item in layer:
        item.x -= error / len(layer)


def _place_down(layers: Sequence[list[_Item]]) -> float:
    top = 0.0
    for layer in filter(None, layers):
        height = max(item.height for item in layer)
        for item in layer:
            item.height = item.height or height
            item.y = top + (height - item.height) / 2
        top += height + _LAYER_GAP
    return max(0, top - _LAYER_GAP)


def _route(chain: Sequence[_Item]) -> list[Point]:
    return [
        point
        for upper, lower in pairwise(chain)
        for point in ((_port(upper, lower), upper.y + upper.height), (_port(lower, upper), lower.y))
    ]


def _port(item: _Item, other: _Item) -> float:
    """Where on its side a link to `other` meets `item`."""
    reach = item.width * 0.35
    return item.x + max(-reach, min(reach, (other.x - item.x) / 2))

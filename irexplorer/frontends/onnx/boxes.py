"""The ops with which detectors choose boxes, and look inside them."""

from __future__ import annotations

import itertools
import math
from functools import reduce

from irexplorer import ir
from irexplorer.dialects import stablehlo
from irexplorer.frontends.compound import indexing, sorting
from irexplorer.frontends.onnx.control import repeat
from irexplorer.frontends.onnx.gathers import true_places
from irexplorer.frontends.onnx.node import Node, one_of
from irexplorer.frontends.onnx.slices import cut
from irexplorer.frontends.onnx.table import translates
from irexplorer.frontends.onnx.terms import Term
from irexplorer.frontends.sizes import Size, maximum, minimum
from irexplorer.ir import Value

Extent = tuple[Term, Term]
"""Where boxes begin and end along one axis."""


@translates("NonMaxSuppression")
def non_max_suppression(
    node: Node,
    boxes: Value,
    scores: Value,
    most: Value | None = None,
    overlap_limit: Value | None = None,
    score_limit: Value | None = None,
    *,
    center_point_box: int = 0,
) -> Value:
    """Each trip takes the best box that is left of every class, and drops those that overlap it."""
    build, shape = node.build, node.shape(scores, 3)
    count = 0 if most is None else minimum(maximum(node.size(most), 0), shape[2])
    extents = _extents(node, build.broadcast(boxes, (*shape, 4), [0, 2, 3]), center_point_box)

    def pick(trip: Value, is_left: Value) -> list[Value]:
        best = sorting.argmax(
            build, node.term(scores).where(node.term(is_left), -math.inf).value, 2, keepdims=True
        )

        def of_best(x: Term) -> Term:
            return x.like(indexing.take_along_axis(build, x.value, best, 2, check=False))

        overlap = _overlap(extents, [(of_best(low), of_best(high)) for low, high in extents])
        goes = (overlap > (0 if overlap_limit is None else node.scalar(overlap_limit))) | node.term(
            build.iota(shape, 2)
        ).equals(best)
        picked = node.term(best).where(of_best(node.term(is_left)), -1)
        return [node.term(is_left).replaced(goes, False).value, build.squeeze(picked.value, [2])]

    is_left = node.term(scores) > (-math.inf if score_limit is None else node.scalar(score_limit))
    picks = build.transpose(repeat(node, count, [is_left.value], pick)[1], (1, 2, 0))
    columns = [build.iota(node.shape(picks), 0), build.iota(node.shape(picks), 1), picks]
    length = math.prod(node.shape(picks))
    rows = build.concatenate([build.reshape(each, (length, 1)) for each in columns], 1)
    is_picked = node.term(build.reshape(picks, (length,))) >= 0
    return indexing.take(build, rows, true_places(node, is_picked.value), 0, check=False)


def _columns(node: Node, boxes: Value) -> list[Term]:
    last = boxes.type.rank - 1
    return [node.term(node.build.squeeze(each, [last])) for each in cut(node, boxes, [1] * 4, last)]


def _extents(node: Node, boxes: Value, has_centres: int) -> list[Extent]:
    numbers = _columns(node, boxes)
    pairs = list(zip(numbers[:2], numbers[2:], strict=True))
    if has_centres:
        return [(centre - size / 2, centre + size / 2) for centre, size in pairs]
    return [(a.apply(stablehlo.Minimum, b), a.apply(stablehlo.Maximum, b)) for a, b in pairs]


def _overlap(first: list[Extent], second: list[Extent]) -> Term:
    """The area of the intersection, over that of the union."""
    shared = [
        (high.apply(stablehlo.Minimum, end) - low.apply(stablehlo.Maximum, start)).apply(stablehlo.Maximum, 0)
        for (low, high), (start, end) in zip(first, second, strict=True)
    ]
    areas = [(bottom - top) * (right - left) for (top, bottom), (left, right) in (first, second)]
    both = shared[0] * shared[1]
    return both / (areas[0] + areas[1] - both)


@translates("RoiAlign")
def roi_align(
    node: Node,
    x: Value,
    boxes: Value,
    images: Value,
    *,
    coordinate_transformation_mode: str | None = None,
    mode: str = "avg",
    output_height: int = 1,
    output_width: int = 1,
    sampling_ratio: int = 0,
    spatial_scale: float = 1.0,
) -> Value:
    """The samples have the axes (box, row, sample in the row, column, sample in the column, channel)."""
    build, (batch, _, height, width) = node.build, node.shape(x, 4)
    kind = one_of("mode", mode, {"avg": stablehlo.Add, "max": stablehlo.Maximum})
    coordinates = coordinate_transformation_mode or (
        "half_pixel" if node.version >= 16 else "output_half_pixel"
    )
    shift = one_of("coordinate_transformation_mode", coordinates, {"half_pixel": 0.5, "output_half_pixel": 0})
    node.shape(boxes, 2)
    left, top, right, bottom = (
        node.term(build.expand_dims(each.value, range(1, 5))) * spatial_scale - shift
        for each in _columns(node, boxes)
    )
    tall, wide = (
        each if shift else each.apply(stablehlo.Maximum, 1) for each in (bottom - top, right - left)
    )
    rows = _Samples(node, top, tall, height, output_height, 1, sampling_ratio)
    columns = _Samples(node, left, wide, width, output_width, 3, sampling_ratio)
    image = build.expand_dims(indexing.checked(build, images, batch, negative=False), range(1, 5))
    corners = [
        node.term(build.gather(x, {0: image, 2: row, 3: column}, 0))
        * build.expand_dims((down * across).value, [5])
        for (row, down), (column, across) in itertools.product(rows.neighbours, columns.neighbours)
    ]
    samples = reduce(lambda a, b: a.apply(kind, b), corners)
    is_taken = node.term(build.expand_dims((rows.is_taken & columns.is_taken).value, [5]))
    pooled = node.term(
        build.reduce(kind, samples.where(is_taken, 0 if mode == "avg" else -math.inf).value, [2, 4])
    )
    counts = node.term(build.squeeze((rows.count * columns.count).value, [4]))
    pooled = (pooled / counts if mode == "avg" else pooled).where(counts > 0, 0)
    return build.transpose(pooled.value, (0, 3, 1, 2))


class _Samples:
    """Where boxes are sampled along one axis. Each has room for as many samples as the largest needs."""

    def __init__(
        self, node: Node, start: Term, length: Term, size: Size, bins: int, axis: int, ratio: int
    ) -> None:
        build, element, step = node.build, start.value.type.element, length / bins
        self.count = step * 0 + ratio if ratio > 0 else step.apply(stablehlo.Ceil).apply(stablehlo.Maximum, 0)
        most = (
            ratio
            if ratio > 0
            else maximum(node.size(build.reduce(stablehlo.Maximum, self.count.value, range(5))), 1)
        )
        shape = [bins if each == axis else most if each == axis + 1 else 1 for each in range(5)]
        bin_, sample = (node.term(build.iota(shape, each, element)) for each in (axis, axis + 1))
        self.is_taken = sample < self.count
        place = start + bin_ * step + (sample + 0.5) * step / self.count.apply(stablehlo.Maximum, 1)
        weight = ((place >= -1) & (place <= size)).cast(element)
        place = place.clip(0, size - 1)
        low = place.cast(ir.i64)
        beyond = place - low.cast(element)
        high = (low + 1).apply(stablehlo.Minimum, size - 1)
        self.neighbours = [(low.value, (1 - beyond) * weight), (high.value, beyond * weight)]

"""SPIR-V for `vector`.

A transfer is planned from the places of its elements. Neighbours in memory are moved together if they are
aligned, along whichever axis of the vector they lie: a GPU's lanes are separate registers, so regrouping
them costs nothing.
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial
from typing import Any

from irexplorer.backends.spirv import indices
from irexplorer.backends.spirv.arithmetic import apply
from irexplorer.backends.spirv.elementwise import from_lanes, splat
from irexplorer.backends.spirv.emitter import emit, pieces
from irexplorer.backends.spirv.memory import View, checked
from irexplorer.backends.spirv.module import Id
from irexplorer.backends.spirv.shader import Shader
from irexplorer.dialects import vector
from irexplorer.ir import VectorType

Place = tuple[Id, int]
"""An offset, as a value and a number to add to it."""


def _elements(out: Shader, held: Id | list[Id]) -> list[Id]:
    return [lane for piece in pieces(held) for lane in out.lanes(piece)]


@emit.register
def broadcast(op: vector.Broadcast, out: Shader) -> list[Id]:
    return splat(out, op.result.type, out[op.source])


def _transfer(
    op: vector.TransferRead | vector.TransferWrite,
    out: Shader,
    view: View,
    type_: VectorType,
    move: Callable[[list[Place]], Sequence[Id] | None],
) -> list[Id]:
    """`move` is given the place of each element of the vector, row by row."""
    axes = [each.as_dim for each in op.permutation_map.results]
    extents = [type_.shape[axes.index(axis)] if axis in axes else 1 for axis in range(len(op.indices))]

    def access(offset: Id) -> Sequence[Id] | None:
        places = [indices.split(out, offset)]
        for axis, size in zip(axes, type_.shape, strict=True):
            stride = out[0] if axis is None else view.strides[axis]
            steps = [indices.split(out, indices.scale(out, stride, step)) for step in range(size)]
            places = [
                (base if step.value == 0 else indices.add(out, base, step), first + second)
                for base, first in places
                for step, second in steps
            ]
        return move(places)

    return list(checked(out, view, out.all(op.indices), access, extents))


def _groups(places: Collection[Place], widths: Sequence[int]) -> Iterator[list[Place]]:
    """Each place once, in the widest aligned group of neighbours that it belongs to."""
    left = set(places)
    for base, displacement in places:
        for width in widths if (base, displacement) in left else ():
            first = displacement - displacement % width
            group = [(base, first + lane) for lane in range(width)]
            if base.multiple % width == 0 and left.issuperset(group):
                left.difference_update(group)
                yield group
                break


@emit.register
def read(op: vector.TransferRead, out: Shader) -> list[Id]:
    view = out[op.source]

    def load(places: list[Place]) -> list[Id]:
        loaded: dict[Place, Id] = {}
        for group in _groups(places, view.storage.widths):
            piece = view.storage.load(out, indices.displace(out, *group[0]), len(group))
            loaded.update(zip(group, out.lanes(piece), strict=True))
        return from_lanes(out, op.result.type, [loaded[place] for place in places])

    return _transfer(op, out, view, op.result.type, load)


@emit.register
def write(op: vector.TransferWrite, out: Shader) -> None:
    view = out[op.dest]

    def store(places: list[Place]) -> None:
        wanted = dict(zip(places, _elements(out, out[op.value]), strict=True))
        for group in _groups(places, view.storage.widths):
            piece = out.vector([wanted[place] for place in group])
            view.storage.store(out, indices.displace(out, *group[0]), piece)

    _transfer(op, out, view, op.value.type, store)


@emit.register
def multi_reduction(op: vector.MultiReduction, out: Shader) -> Any:
    assert op.combiner is not None
    combine, length = partial(apply, out, op.combiner.name), op.source.type.shape[-1]
    elements = _elements(out, out[op.source])

    def total(row: Sequence[Id]) -> Id:
        half = len(row) // 2
        return combine(total(row[:half]), total(row[half:])) if half else row[0]

    totals = [
        combine(start, total(elements[row * length : (row + 1) * length]))
        for row, start in enumerate(_elements(out, out[op.accumulator]))
    ]
    return from_lanes(out, op.result.type, totals) if isinstance(op.result.type, VectorType) else totals[0]

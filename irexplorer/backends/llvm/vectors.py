"""LLVM for `vector`.

Each row becomes one or two LLVM vectors, which LLVM cuts up into the processor's registers.
"""

import itertools
from collections.abc import Iterable, Sequence
from functools import partial, reduce
from typing import Any

from irexplorer.backends.llvm.arithmetic import apply
from irexplorer.backends.llvm.emitter import Emitter, Span, emits, llvm_type, piece_types, spans
from irexplorer.backends.llvm.memory import View, advance, checked_address, load, store
from irexplorer.dialects import vector
from irexplorer.ir import ScalarType, Value, VectorType

# Every SIMD instruction set can transpose a square of this side cheaply, within 128 bits of a register.
_SQUARE = 4


def _shuffle(out: Emitter, type_: VectorType, first: str, second: str, picks: Iterable[int]) -> str:
    text, mask = llvm_type(type_), [f"i32 {pick}" for pick in picks]
    return out.let(f"shufflevector {text} {first}, {text} {second}, <{len(mask)} x i32> <{', '.join(mask)}>")


def _resize(out: Emitter, element: ScalarType, piece: str, width: int, new_width: int) -> str:
    """Drop the last lanes, or add zeros."""
    picks = (min(lane, width) for lane in range(new_width))
    return (
        piece
        if width == new_width
        else _shuffle(out, VectorType((width,), element), piece, "zeroinitializer", picks)
    )


def _from_lanes(out: Emitter, type_: VectorType, scalars: Iterable[str]) -> str:
    piece, element = "zeroinitializer", llvm_type(type_.element)
    for lane, scalar in enumerate(scalars):
        piece = out.let(f"insertelement {llvm_type(type_)} {piece}, {element} {scalar}, i32 {lane}")
    return piece


def _splat(out: Emitter, type_: VectorType, scalar: str) -> str:
    first, text = _from_lanes(out, type_, [scalar]), llvm_type(type_)
    return out.let(f"shufflevector {text} {first}, {text} poison, <{type_.size} x i32> zeroinitializer")


def _lane(out: Emitter, type_: VectorType, piece: str, lane: int) -> str:
    return out.let(f"extractelement {llvm_type(type_)} {piece}, i32 {lane}")


@emits
def broadcast(op: vector.Broadcast, out: Emitter) -> list[str]:
    types = piece_types(op.result.type)
    made = {type_: _splat(out, type_, out[op.source]) for type_ in dict.fromkeys(types)}
    return [made[type_] for type_ in types]


def _footprint(
    op: vector.Transfer, out: Emitter, base: Value, indices: Sequence[Value], type_: VectorType
) -> View:
    """The memory that a transfer touches, as a view with the vector's shape. A repeated axis has stride 0."""
    whole, axes = out[base], [each.as_dim for each in op.permutation_map.results]
    extents = [type_.shape[axes.index(axis)] if axis in axes else 1 for axis in range(len(indices))]
    strides = ["0" if axis is None else whole.strides[axis] for axis in axes]
    return View(
        checked_address(out, base, indices, extents),
        whole.element,
        out.all(type_.shape or [1]),
        strides or ["1"],
    )


def _pieces_of(view: View, type_: VectorType) -> list[tuple[tuple[str, ...], Span]]:
    """The row and the span of each piece. Rows that repeat get the same indices."""
    axes = zip(type_.shape[:-1], view.strides, strict=False)
    rows = itertools.product(
        *(["0" if stride == "0" else str(i) for i in range(size)] for size, stride in axes)
    )
    return list(itertools.product(rows, spans(type_)))


def _lane_addresses(out: Emitter, view: View, row: Sequence[str], span: Span) -> Iterable[str]:
    return (view.address(out, [*row, str(span.first + lane)]) for lane in range(span.used))


@emits
def read(op: vector.TransferRead, out: Emitter) -> list[str]:
    type_ = op.result.type
    view = _footprint(op, out, op.source, op.indices, type_)
    in_squares = (
        type_.rank == 2
        and type_.shape[0] == _SQUARE
        and all(s.used == s.width >= _SQUARE for s in spans(type_))
    )
    if in_squares and view.strides[0] == "1" and view.strides[1] != "0":
        columns = [_read_transposed(out, view, span) for span in spans(type_)]
        return [piece for row in zip(*columns, strict=True) for piece in row]
    wanted = _pieces_of(view, type_)
    made = {each: _read_piece(out, view, *each) for each in dict.fromkeys(wanted)}
    return [made[each] for each in wanted]


def _read_piece(out: Emitter, view: View, row: Sequence[str], span: Span) -> str:
    type_, addresses = VectorType((span.width,), view.element), iter(_lane_addresses(out, view, row, span))
    if view.strides[-1] == "1":
        return _resize(
            out,
            view.element,
            load(out, type_.with_shape([span.used]), next(addresses)),
            span.used,
            span.width,
        )
    if view.strides[-1] == "0":
        return _splat(out, type_, load(out, view.element, next(addresses)))
    if view.strides[-1] == "2" and span.used == span.width > 1:
        return _read_every_other(out, type_, next(addresses))
    return _from_lanes(out, type_, (load(out, view.element, address) for address in addresses))


def _read_every_other(out: Emitter, type_: VectorType, first: str) -> str:
    """Two loads and a shuffle. They overlap by an element, so as not to read past the last one."""
    width = type_.size
    halves = load(out, type_, first), load(out, type_, advance(out, first, type_.element, str(width - 1)))
    return _shuffle(out, type_, *halves, (2 * lane + (2 * lane >= width) for lane in range(width)))


def _read_transposed(out: Emitter, view: View, span: Span) -> list[str]:
    """Four rows whose columns, not they, are contiguous: load the columns, and transpose each 4x4 square."""
    lanes = span.width
    type_, column = VectorType((lanes,), view.element), VectorType((_SQUARE,), view.element)
    gathered = ["poison"] * _SQUARE
    for lane, address in enumerate(_lane_addresses(out, view, ["0"], span)):
        repeated = _shuffle(
            out, column, load(out, column, address), "poison", (i % _SQUARE for i in range(lanes))
        )
        picks = (i + lanes * (i // _SQUARE == lane // _SQUARE) for i in range(lanes))
        gathered[lane % _SQUARE] = _shuffle(out, type_, gathered[lane % _SQUARE], repeated, picks)

    def interleave(first: str, second: str) -> list[str]:
        patterns = [0, lanes, 1, lanes + 1], [2, lanes + 2, 3, lanes + 3]
        squares = range(0, lanes, _SQUARE)
        return [
            _shuffle(out, type_, first, second, (at + i for at in squares for i in each)) for each in patterns
        ]

    evens, odds = interleave(gathered[0], gathered[2]), interleave(gathered[1], gathered[3])
    return [*interleave(evens[0], odds[0]), *interleave(evens[1], odds[1])]


@emits
def write(op: vector.TransferWrite, out: Emitter) -> None:
    view = _footprint(op, out, op.dest, op.indices, op.value.type)
    for (row, span), piece in zip(_pieces_of(view, op.value.type), out[op.value], strict=True):
        type_, addresses = (
            VectorType((span.width,), view.element),
            iter(_lane_addresses(out, view, row, span)),
        )
        if view.strides[-1] == "1":
            used = _resize(out, view.element, piece, span.width, span.used)
            store(out, type_.with_shape([span.used]), used, next(addresses))
        else:
            for lane, address in enumerate(addresses):
                store(out, view.element, _lane(out, type_, piece, lane), address)


@emits
def multi_reduction(op: vector.MultiReduction, out: Emitter) -> Any:
    assert op.combiner is not None
    combiner, element, type_ = op.combiner.name, op.source.type.element, op.result.type
    row_spans, pieces = spans(op.source.type), iter(out[op.source])
    totals = [
        reduce(
            partial(apply, out, combiner, element),
            (
                _reduce_lanes(out, combiner, VectorType((s.width,), element), next(pieces), s.used)
                for s in row_spans
            ),
        )
        for _ in range(op.source.type.size // op.source.type.shape[-1])
    ]
    if not isinstance(type_, VectorType):
        return apply(out, combiner, element, out[op.accumulator], totals[0])
    remaining, made = iter(totals), []
    for accumulator, span in zip(out[op.accumulator], itertools.cycle(spans(type_))):
        piece_type = type_.with_shape([span.width])
        gathered = _from_lanes(out, piece_type, itertools.islice(remaining, span.used))
        made.append(apply(out, combiner, piece_type, accumulator, gathered))
    return made


def _reduce_lanes(out: Emitter, combiner: str, type_: VectorType, piece: str, used: int) -> str:
    """Combine the two halves of the lanes in use, again and again; an odd lane out joins at the end."""
    if used == 1:
        return _lane(out, type_, piece, 0)
    count = used // 2
    half = type_.with_shape([count])
    halves = (_shuffle(out, type_, piece, "poison", range(first, first + count)) for first in (0, count))
    total = _reduce_lanes(out, combiner, half, apply(out, combiner, half, *halves), count)
    return (
        apply(out, combiner, type_.element, total, _lane(out, type_, piece, used - 1)) if used % 2 else total
    )

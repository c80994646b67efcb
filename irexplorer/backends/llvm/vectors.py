"""LLVM for `vector`. Each row becomes one LLVM vector, which LLVM cuts up into the processor's registers."""

import itertools
from collections.abc import Iterable, Sequence
from typing import Any

from irexplorer.backends.llvm.arithmetic import apply, multiply
from irexplorer.backends.llvm.emitter import Emitter, as_rows, emits, lane_count, llvm_type, row_count
from irexplorer.backends.llvm.memory import View, advance, load, store
from irexplorer.dialects import vector
from irexplorer.ir import Value, VectorType

# Every SIMD instruction set can transpose a square of this side cheaply, within 128 bits of a register.
_SQUARE = 4


def _shuffle(out: Emitter, type_: VectorType, first: str, second: str, picks: Iterable[int]) -> str:
    text, mask = llvm_type(type_), [f"i32 {pick}" for pick in picks]
    return out.let(f"shufflevector {text} {first}, {text} {second}, <{len(mask)} x i32> <{', '.join(mask)}>")


def _from_lanes(out: Emitter, type_: VectorType, scalars: Iterable[str]) -> str:
    row = "poison"
    for lane, scalar in enumerate(scalars):
        row = out.let(
            f"insertelement {llvm_type(type_)} {row}, {llvm_type(type_.element)} {scalar}, i32 {lane}"
        )
    return row


def _splat(out: Emitter, type_: VectorType, scalar: str) -> str:
    first = _from_lanes(out, type_, [scalar])
    text = llvm_type(type_)
    return out.let(
        f"shufflevector {text} {first}, {text} poison, <{lane_count(type_)} x i32> zeroinitializer"
    )


def _lane(out: Emitter, type_: VectorType, row: str, lane: int) -> str:
    return out.let(f"extractelement {llvm_type(type_)} {row}, i32 {lane}")


@emits
def broadcast(op: vector.Broadcast, out: Emitter) -> list[str]:
    return [_splat(out, op.result.type, out[op.source])] * row_count(op.result.type)


def _footprint(
    op: vector.Transfer, out: Emitter, base: Value, indices: Sequence[Value], type_: VectorType
) -> View:
    """The memory that a transfer touches, as a view with the vector's shape. A repeated axis has stride 0."""
    whole = out[base]
    strides = [
        "0" if each.as_dim is None else whole.strides[each.as_dim] for each in op.permutation_map.results
    ]
    return View(
        whole.address(out, out.all(indices)), whole.element, out.all(type_.shape or [1]), strides or ["1"]
    )


def _row_starts(view: View) -> list[tuple[str, ...]]:
    """The indices at which each row starts. Rows that repeat get the same ones."""
    axes = zip(view.sizes[:-1], view.strides, strict=False)
    return list(
        itertools.product(
            *(["0" if stride == "0" else str(i) for i in range(int(size))] for size, stride in axes)
        )
    )


def _lane_addresses(out: Emitter, view: View, start: str) -> Iterable[str]:
    for lane in range(int(view.sizes[-1])):
        yield advance(out, start, view.element, multiply(out, str(lane), view.strides[-1]))


@emits
def read(op: vector.TransferRead, out: Emitter) -> list[str]:
    type_ = op.result.type
    view = _footprint(op, out, op.source, op.indices, type_)
    in_squares = type_.rank == 2 and not any(size % _SQUARE for size in type_.shape)
    if in_squares and view.strides[0] == "1" and view.strides[1] != "0":
        return [
            row
            for top in range(0, type_.shape[0], _SQUARE)
            for row in _read_transposed(out, view, type_, top)
        ]
    starts = _row_starts(view)
    rows = {start: _read_row(out, view, type_, view.address(out, start)) for start in dict.fromkeys(starts)}
    return [rows[start] for start in starts]


def _read_row(out: Emitter, view: View, type_: VectorType, start: str) -> str:
    if view.strides[-1] == "1":
        return load(out, type_, start)
    if view.strides[-1] == "0":
        return _splat(out, type_, load(out, view.element, start))
    return _from_lanes(out, type_, (load(out, view.element, at) for at in _lane_addresses(out, view, start)))


def _read_transposed(out: Emitter, view: View, type_: VectorType, top: int) -> list[str]:
    """Four rows whose columns, not they, are contiguous: load the columns, and transpose each 4x4 square."""
    lanes, column = lane_count(type_), type_.with_shape([_SQUARE])
    gathered = []
    for first in range(_SQUARE):
        row = "poison"
        for lane in range(first, lanes, _SQUARE):
            loaded = load(out, column, view.address(out, [str(top), str(lane)]))
            repeated = _shuffle(out, column, loaded, "poison", (each % _SQUARE for each in range(lanes)))
            picks = (each + lanes * (each // _SQUARE == lane // _SQUARE) for each in range(lanes))
            row = _shuffle(out, type_, row, repeated, picks)
        gathered.append(row)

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
    type_ = op.value.type
    view = _footprint(op, out, op.dest, op.indices, type_)
    for start, row in zip(_row_starts(view), out[op.value], strict=True):
        if view.strides[-1] == "1":
            store(out, type_, row, view.address(out, start))
        else:
            for lane, address in enumerate(_lane_addresses(out, view, view.address(out, start))):
                store(out, view.element, _lane(out, type_, row, lane), address)


@emits
def multi_reduction(op: vector.MultiReduction, out: Emitter) -> Any:
    assert op.combiner is not None
    name, type_ = op.combiner.name, op.result.type
    totals = [_reduce_row(out, name, op.source.type, row) for row in out[op.source]]
    if not isinstance(type_, VectorType):
        return apply(out, name, type_, out[op.accumulator], totals[0])
    lanes = lane_count(type_)
    rows = [_from_lanes(out, type_, totals[first : first + lanes]) for first in range(0, len(totals), lanes)]
    return [apply(out, name, type_, *pair) for pair in zip(as_rows(out[op.accumulator]), rows, strict=True)]


def _reduce_row(out: Emitter, combiner: str, type_: VectorType, row: str) -> str:
    """Combine the two halves of the row, again and again; an odd lane out joins at the end."""
    lanes = lane_count(type_)
    if lanes == 1:
        return _lane(out, type_, row, 0)
    half = type_.with_shape([lanes // 2])
    parts = (
        _shuffle(out, type_, row, "poison", range(first, first + lanes // 2)) for first in (0, lanes // 2)
    )
    total = _reduce_row(out, combiner, half, apply(out, combiner, half, *parts))
    return (
        apply(out, combiner, type_.element, total, _lane(out, type_, row, lanes - 1)) if lanes % 2 else total
    )

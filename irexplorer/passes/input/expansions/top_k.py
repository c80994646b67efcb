"""Find the few largest elements of long rows without sorting them.

Each element and its position are packed into one i64, so no two are equal and a plain maximum finds both.
The k largest lie in the k blocks whose maxima are largest, so one pass over the row rules out most of it.
"""

import math

from irexplorer.dialects import chlo, stablehlo
from irexplorer.dialects.stablehlo import Direction, Kind
from irexplorer.ir import Block, Builder, IntegerType, ScalarType, i32, i64
from irexplorer.passes.input.expansions.tensors import Tensor, expansion, repeat, where
from irexplorer.rewrite import Declined

_LEAST, _LOW_WORD = -(2**63), 2**32 - 1
_SHORTEST_ROW, _SHORTEST_BLOCK = 32, 16
_MOST_PICKED = 256
"""Up to here, k vectorised passes over a row cost less than sorting it."""


@expansion
def expand_top_k(op: chlo.TopK, build: Builder) -> list[Tensor] | Declined:
    """Keep the blocks with the k largest maxima, and pick the largest element k times from those."""
    x, length, element = Tensor(op.operand, build), op.operand.type.shape[-1], op.operand.type.element
    if element.bytes > 4 or not x.type.is_static or not x.type.size:
        return Declined("only static rows of elements of up to 32 bits are packed")
    if not (_SHORTEST_ROW <= length < 2**31 and 0 < 2 * op.k <= length):
        return Declined("so much of the row is wanted that sorting it is as quick")
    keys = (_ordered(x).convert(i64) << 32) | (x.iota(-1).convert(i64) ^ _LOW_WORD)
    block = 2 ** math.ceil(math.log2(length / op.k) / 2)
    best = _largest(_candidates(keys, op.k, block) if block >= _SHORTEST_BLOCK else keys, op.k)
    return [_from_ordered((best >> 32).convert(i32), element), _positions(best)]


def _ordered(x: Tensor) -> Tensor:
    """An i32 that is ordered as the elements are, NaNs and zeros included."""
    element = x.type.element
    if Kind.of(element) is Kind.FLOAT:
        return _flip_negatives(x.bitcast(IntegerType(8 * element.bytes))).convert(i32)
    return x.convert(i32) ^ -(2**31) if Kind.of(element) is Kind.UNSIGNED else x.convert(i32)


def _from_ordered(key: Tensor, element: ScalarType) -> Tensor:
    if Kind.of(element) is Kind.FLOAT:
        return _flip_negatives(key.convert(IntegerType(8 * element.bytes))).bitcast(element)
    return key ^ -(2**31) if Kind.of(element) is Kind.UNSIGNED else key


def _flip_negatives(bits: Tensor) -> Tensor:
    return where(bits < 0, bits ^ 2 ** (8 * bits.type.element.bytes - 1) - 1, bits)


def _positions(keys: Tensor) -> Tensor:
    return keys.convert(i32) ^ -1


def _candidates(keys: Tensor, k: int, block: int) -> Tensor:
    *rows, length = keys.type.shape
    axis, none = len(rows), (0,) * keys.rank
    padded = keys.new(
        stablehlo.Pad(keys.value, keys.constant(_LEAST).value, none, (*none[1:], -length % block), none)
    )
    blocks = padded.reshape([*rows, -(-length // block), block])
    chosen = _positions(_largest(blocks.reduce(stablehlo.Maximum, _LEAST, [axis + 1]), k)) / block
    batch = tuple(range(axis))
    axes = stablehlo.GatherAxes((axis + 1,), (axis,), batch, batch, (axis,), index_vector_dim=axis + 1)
    gather = stablehlo.Gather(blocks.value, chosen.value, axes, slice_sizes=(1,) * keys.rank + (block,))
    return keys.new(gather).reshape([*rows, k * block])


def _largest(keys: Tensor, k: int) -> Tensor:
    """The k largest of some distinct keys, largest first."""
    if k > _MOST_PICKED:
        return _descending(keys).take(-1, 0, k)
    rows, axis = keys.sizes[:-1], keys.rank - 1

    def pick(trip: Tensor, best: Tensor, last: Tensor) -> list[Tensor]:
        rest = where(keys < last.broadcast(keys.sizes, range(axis)), keys, _LEAST)
        found = rest.reduce(stablehlo.Maximum, _LEAST, [axis])
        return [best.put(axis, trip + 1, found.reshape([*rows, 1])), found]

    first = keys.reduce(stablehlo.Maximum, _LEAST, [axis])
    return repeat(k - 1, [first.broadcast([*rows, k], range(axis)), first], pick)[0]


def _descending(keys: Tensor) -> Tensor:
    inside = keys.build.inside(Block([stablehlo.scalar_tensor(i64)] * 2))
    first, second = (Tensor(each, inside) for each in inside.block.arguments)
    inside.add(stablehlo.Return([first.compare(Direction.GT, second).value]))
    return keys.new(stablehlo.Sort([keys.value], inside.block))

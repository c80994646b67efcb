"""Random numbers, with the same bits as XLA's.

Both generators encrypt a counter with a key.
Each element has its own count, so all of it is element-wise and fuses into one kernel.
"""

import math
from collections.abc import Sequence

import numpy as np

from irexplorer.dialects import chlo, stablehlo, util
from irexplorer.dialects.stablehlo import Algorithm, Distribution, Kind
from irexplorer.ir import (
    DYNAMIC,
    Builder,
    DenseElements,
    IntegerType,
    Module,
    Op,
    ScalarType,
    SymbolRef,
    TensorType,
    symbols_in,
)
from irexplorer.passes.input.expansions.tensors import (
    Size,
    Tensor,
    concatenate,
    expansion,
    product,
    tensors,
    where,
)

_U32, _U64 = IntegerType(32, "u"), IntegerType(64, "u")
_STATE_NAME, _STATE = "__rng_state", TensorType((2,), _U64)


@expansion
def expand_rng_bit_generator(op: stablehlo.RngBitGenerator, build: Builder) -> list[Tensor]:
    """Number the blocks of the result on from the state's counter, and encrypt each number with its key."""
    (state,), type_ = tensors(op, build), op.output.type
    return random_bits(op.algorithm, state, type_.shape, type_.element)


def random_bits(
    algorithm: Algorithm, given: Tensor, shape: Sequence[Size], element: ScalarType
) -> list[Tensor]:
    """The next state, and the bits."""
    count, pieces = given.type.size * given.type.element.bytes // 8, 8 // given.type.element.bytes
    grouped = [count] if pieces == 1 else [count, pieces]
    words = _in_word_order(given).reshape(grouped).bitcast(_U64, [count])
    state = [words.take(0, position).reshape([]) for position in range(count)]
    generate = _three_fry if algorithm is Algorithm.THREE_FRY else _philox
    counter, bits = generate(state, shape, element.bytes == 8)
    after = concatenate([word.reshape([1]) for word in [state[0], *counter][:count]], 0)
    return [
        _in_word_order(after.bitcast(given.type.element, grouped).reshape(given.type.shape)),
        bits.convert(IntegerType(8 * element.bytes, "u")).bitcast(element),
    ]


def _in_word_order(state: Tensor) -> Tensor:
    """Only IREE takes a state of four 32-bit words, and it puts the counter's upper half first."""
    if state.type.shape != (4,):
        return state
    return concatenate([state.take(0, 0, 2), state.take(0, 3), state.take(0, 2)], 0)


def _three_fry(state: Sequence[Tensor], shape: Sequence[Size], is_wide: bool) -> tuple[list[Tensor], Tensor]:
    """A block is two words. They are neighbours along the first even axis, or else the longest."""
    key, start = state
    sizes = [size for size in shape or [1] if isinstance(size, int)]
    if len(sizes) < len(shape):
        return _three_fry_at_run_time(key, start, [key.index(size) for size in shape], is_wide)
    axis = next((axis for axis, size in enumerate(sizes) if size % 2 == 0), sizes.index(max(sizes)))
    blocks = sizes if is_wide else [*sizes[:axis], -(-sizes[axis] // 2), *sizes[axis + 1 :]]
    count = math.prod(blocks)
    words = _three_fry_rounds(_halves(_counting(start, count)), _halves(key))
    bits = (
        _joined(*words) if is_wide else _in_turn([word.reshape(blocks) for word in words], axis, sizes[axis])
    )
    return [start + count], bits.reshape(shape)


def _three_fry_at_run_time(
    key: Tensor, start: Tensor, sizes: Sequence[Tensor], is_wide: bool
) -> tuple[list[Tensor], Tensor]:
    """The axis of the pairs depends on the sizes, so each element works out its own block and word."""
    total = product(sizes)
    place = _counting(start.constant(0), total)
    if is_wide:
        words = _three_fry_rounds(_halves(place + start), _halves(key))
        return [_advanced(start, total)], _joined(*words).reshape(sizes)
    length = inner = behind = start.constant(1)
    for size in (each.convert(_U64) for each in reversed(sizes)):
        is_better = (size & 1).equals(0) | ((size >= length) & (length & 1).equals(1))
        length, inner = where(is_better, size, length), where(is_better, behind, inner)
        behind = behind * size
    pairs, line = (length + 1) >> 1, place / inner
    along = line.apply(stablehlo.Remainder, length)
    block = (line / length * pairs + (along >> 1)) * inner + place.apply(stablehlo.Remainder, inner)
    low, high = _three_fry_rounds(_halves(block + start), _halves(key))
    return [start + behind / length * pairs], where((along & 1).equals(0), low, high).reshape(sizes)


def _three_fry_rounds(block: Sequence[Tensor], key: Sequence[Tensor]) -> list[Tensor]:
    keys = [*key, key[0] ^ key[1] ^ 0x1BD11BDA]
    x, y = block[0] + keys[0], block[1] + keys[1]
    for group in range(1, 6):
        for turn in (13, 15, 26, 6) if group % 2 else (17, 29, 16, 24):
            x = x + y
            y = ((y << turn) | (y >> 32 - turn)) ^ x
        x, y = x + keys[group % 3], y + keys[(group + 1) % 3] + group
    return [x, y]


def _philox(state: Sequence[Tensor], shape: Sequence[Size], is_wide: bool) -> tuple[list[Tensor], Tensor]:
    """A block is four words in a row. In a state without room for it, the key is the counter's upper half."""
    key, low, high = [*state, state[0]][:3]
    size, shift = product(shape), 1 if is_wide else 2
    count = (size + (2**shift - 1)) >> shift

    def carried(total: Tensor) -> Tensor:
        return high + (total < low).convert(_U64)

    counts, end = _counting(low, count), _advanced(low, count)
    words = _philox_rounds([*_halves(counts), *_halves(carried(counts))], _halves(key))
    parts = [_joined(*words[:2]), _joined(*words[2:])] if is_wide else words
    return [end, carried(end)], _in_turn(parts, 0, size).reshape(shape)


def _philox_rounds(block: Sequence[Tensor], key: Sequence[Tensor]) -> Sequence[Tensor]:
    for _ in range(10):
        first_low, first_high = _halves(block[0].convert(_U64) * 0xD2511F53)
        second_low, second_high = _halves(block[2].convert(_U64) * 0xCD9E8D57)
        block = [second_high ^ block[1] ^ key[0], second_low, first_high ^ block[3] ^ key[1], first_low]
        key = [key[0] + 0x9E3779B9, key[1] + 0xBB67AE85]
    return block


def _advanced(counter: Tensor, count: Size) -> Tensor:
    return counter + (count if isinstance(count, int) else count.convert(_U64))


def _counting(start: Tensor, count: Size) -> Tensor:
    if isinstance(count, int):
        return start.new(stablehlo.Iota(0, TensorType((count,), _U64))) + start
    return start.new(stablehlo.DynamicIota(0, TensorType((DYNAMIC,), _U64), start.vector([count]))) + start


def _halves(word: Tensor) -> list[Tensor]:
    return [word.convert(_U32), (word >> 32).convert(_U32)]


def _joined(low: Tensor, high: Tensor) -> Tensor:
    return low.convert(_U64) | (high.convert(_U64) << 32)


def _in_turn(parts: Sequence[Tensor], axis: int, length: Size) -> Tensor:
    """The first `length` elements along an axis, taking one from each part in turn."""
    before, (size, *after) = parts[0].sizes[:axis], parts[0].sizes[axis:]
    stacked = concatenate([part.reshape([*before, size, 1, *after]) for part in parts], axis + 1)
    return stacked.reshape([*before, size * len(parts), *after]).take(axis, 0, length)


@expansion
def expand_rng(op: stablehlo.Rng, build: Builder) -> Tensor:
    """Draw bits with a state that a global keeps, so that each draw differs, and shape them."""
    (a, b, _), type_, name = tensors(op, build), op.result.type, _state_global(op)
    state = build(util.GlobalLoad(name, result=_STATE))
    draw = build.add(stablehlo.RngBitGenerator(state, Algorithm.THREE_FRY, _STATE, type_.with_element(_U64)))
    build.add(util.GlobalStore(variable=name, value=draw.output_state))
    bits = Tensor(draw.output, build)
    if Kind.of(type_.element) is not Kind.FLOAT:
        return a.convert(_U64) + bits.apply(stablehlo.Remainder, b.convert(_U64) - a.convert(_U64))
    low, high = a.widened(), b.widened()
    digits = np.finfo(low.type.element.dtype).nmant
    fraction = ((bits >> 64 - digits).convert(low.type.element) + 0.5) * 2.0**-digits
    if op.distribution is Distribution.NORMAL:
        return low + high * math.sqrt(2) * (fraction * 2 - 1).apply(chlo.ErfInv)
    drawn = (low + (high - low) * fraction).convert(type_.element)
    return where(drawn < b, drawn, a)  # Rounding may have reached the end, which is excluded.


def _state_global(op: Op) -> SymbolRef:
    module = op.enclosing(Module)
    assert module is not None
    if _STATE_NAME not in symbols_in(module):
        state = util.Global(
            _STATE_NAME, "private", mutable=True, type=_STATE, initial_value=DenseElements(_STATE, 0)
        )
        Builder.at_start(module.body.entry, op).add(state)
    return SymbolRef.to(_STATE_NAME)

"""Random numbers."""

import math
from statistics import NormalDist

import numpy as np

from irexplorer.dialects import stablehlo
from irexplorer.dialects.stablehlo import Algorithm, Distribution, Kind
from irexplorer.interpreter import Frame, meaning
from irexplorer.interpreter.stablehlo.operands import Array, accumulator, operands_of

_ROTATIONS = (13, 15, 26, 6, 17, 29, 16, 24)


@meaning
def rng_bit_generator(op: stablehlo.RngBitGenerator, frame: Frame) -> list[Array]:
    (given,), type_ = operands_of(op, frame), op.output.type
    # Only IREE takes a state of four 32-bit words, and it puts the counter's upper half first.
    order = [0, 1, 3, 2] if len(given) == 4 else list(range(len(given)))
    state, size = given[order].view(np.uint64), type_.element.bytes
    generate = _three_fry if op.algorithm is Algorithm.THREE_FRY else _philox
    bits = generate(state, type_.shape, np.uint64 if size == 8 else np.uint32)
    return [state.view(given.dtype)[order], bits.astype(f"u{size}").view(type_.element.dtype)]


def _three_fry(state: Array, shape: tuple[int, ...], dtype: Array) -> Array:
    """Advances `state`. Words of 32 bits come in pairs along the first even axis, or else the longest."""
    if dtype is np.uint64:
        return _three_fry_blocks(state, math.prod(shape)).view(dtype).reshape(shape)
    sizes = list(shape) or [1]
    axis = min(range(len(sizes)), key=lambda axis: -sizes[axis] if sizes[axis] % 2 else -math.inf)
    before, pairs, after = sizes[:axis], (sizes[axis] + 1) // 2, sizes[axis + 1 :]
    blocks = _three_fry_blocks(state, math.prod([*before, pairs, *after])).reshape(*before, pairs, *after, 2)
    words = np.moveaxis(blocks, -1, axis + 1).reshape(*before, 2 * pairs, *after)
    return words.take(np.arange(sizes[axis]), axis).reshape(shape)


def _three_fry_blocks(state: Array, count: int) -> Array:
    first, second = state[:1].view(np.uint32)
    keys = [first, second, first ^ second ^ np.uint32(0x1BD11BDA)]
    x, y = (state[1] + np.arange(count, dtype=np.uint64)).view(np.uint32).reshape(count, 2).T
    state[1] += count
    for step in range(21):
        if step:
            x, turn = x + y, _ROTATIONS[(step - 1) % 8]
            y = x ^ (y << turn | y >> (32 - turn))
        if step % 4 == 0:
            x, y = x + keys[step // 4 % 3], y + keys[(step // 4 + 1) % 3] + step // 4
    return np.stack([x, y], -1)


def _philox(state: Array, shape: tuple[int, ...], dtype: Array) -> Array:
    """Advances `state`. If that has only two words, the key is also the upper half of the counter."""
    size, keys = math.prod(shape), state[:1].view(np.uint32).astype(np.uint64)
    count = (size * np.dtype(dtype).itemsize + 15) // 16
    low = state[1] + np.arange(count + 1, dtype=np.uint64)
    counters = np.stack([low, state[2 % len(state)] + (low < state[1])], -1)
    state[1:] = counters[-1, : len(state) - 1]
    a, b, c, d = counters[:-1].view(np.uint32).T.astype(np.uint64)
    for _ in range(10):
        first, second = a * 0xD2511F53, c * 0xCD9E8D57
        words = (second >> 32 ^ b ^ keys[0], second, first >> 32 ^ d ^ keys[1], first)
        a, b, c, d = (word & 0xFFFFFFFF for word in words)
        keys += np.array([0x9E3779B9, 0xBB67AE85], np.uint64)
    return np.stack([a, b, c, d], -1).astype(np.uint32).ravel().view(dtype)[:size].reshape(shape)


@meaning
def rng(op: stablehlo.Rng, frame: Frame) -> Array:
    """The specification leaves the numbers open. These are the ones that the compiled program draws."""
    (a, b, _), type_ = operands_of(op, frame), op.result.type
    state = frame.interpreter.globals.setdefault(stablehlo.Rng, np.zeros(2, np.uint64))
    bits = _three_fry(state, type_.shape, np.uint64)
    if Kind.of(type_.element) is not Kind.FLOAT:
        low, high = a.astype(np.uint64), b.astype(np.uint64)
        return np.asarray(low + (bits % (high - low) if high != low else bits)).astype(a.dtype)
    wide = accumulator(type_.element)
    low, high, digits = a.astype(wide), b.astype(wide), np.finfo(wide).nmant
    fraction = (((bits >> 64 - digits) + 0.5) * 2.0**-digits).astype(wide)
    if op.distribution is Distribution.NORMAL:
        return np.asarray(low + high * np.vectorize(NormalDist().inv_cdf, [float])(fraction)).astype(a.dtype)
    drawn = (low + (high - low) * fraction).astype(a.dtype)
    return np.where(drawn < b, drawn, a)

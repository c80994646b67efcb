"""The fast Fourier transform, as a few matrix products.

A transform of length `n = r * m` is m transforms of length r, a rotation of each element (its "twiddle"), and
r transforms of length m (Cooley and Tukey). With r at most 32, the short transforms together are one product
with a constant matrix. That takes more arithmetic than butterflies of 2 would, but in few passes over memory,
and on the kernel that every target runs best. Between stages the data is real, with an axis of 2 for the
parts, so that a complex product is one real one.

A length with a large prime factor becomes a convolution of a convenient length (Bluestein).
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from itertools import count
from typing import Any

import numpy as np

from irexplorer.dialects import arith, linalg, stablehlo, tensor
from irexplorer.dialects import complex as complex_ops
from irexplorer.dialects.slices import Slice
from irexplorer.dialects.stablehlo import FftKind
from irexplorer.ir import AffineMap, Builder, ComplexType, TensorType, Value
from irexplorer.ir.affine import dim
from irexplorer.ir.types import part_type
from irexplorer.passes.complex_numbers.elements import convert_complex
from irexplorer.passes.complex_numbers.parts import parts_of
from irexplorer.passes.input.lowering.elements import ADD, MULTIPLY
from irexplorer.passes.input.lowering.indices import IndexMath
from irexplorer.passes.input.lowering.nests import Read, accumulate, tabulate

_USUAL_RADIX = 32
# Up to here, one matrix product is quicker than the three transforms of a convolution.
_LARGEST_RADIX = 127
# The twiddles are constants as long as the axis.
_LONGEST = 2**24

_FORWARD, _BACKWARD = -1, 1


def lower(op: stablehlo.Fft, build: Builder) -> Value:
    """Transform one axis at a time. The half axis of a real transform is handled next to the real data."""
    if max(op.lengths) > _LONGEST:
        raise op.error(
            f"{op.name} of length {max(op.lengths)} is not supported",
            cause=f"its table of rotations would be too large; the longest is {_LONGEST}",
        )
    index_math, source, axes = IndexMath(build), op.operand, len(op.lengths)
    sizes = index_math.sizes(source)
    for size, wanted in zip(sizes[-axes:], op.operand_sizes, strict=True):
        index_math.agree([size, wanted], "the operand does not have the transform's length")
    if 0 in op.lengths:
        return tensor.empty(build, [*sizes[:-axes], *op.result_sizes], op.result.type.element)
    source = tensor.cast(build, source, source.type.with_shape(source.type.shape[:-axes] + op.operand_sizes))
    sign, last, length = _BACKWARD if op.is_inverse else _FORWARD, len(sizes) - 1, op.lengths[-1]
    others = range(len(sizes) - axes, last)
    if op.kind is FftKind.RFFT:
        source = _first(build, _along(build, _converted(build, source), last, sign), op.result_sizes[-1])
    elif op.kind is not FftKind.IRFFT:
        source = _along(build, source, last, sign)
    for axis in others:
        source = _along(build, source, axis, sign)
    if op.kind is FftKind.IRFFT:
        source = _converted(build, _along(build, _whole_spectrum(build, source, length), last, sign))
    return _divided(build, source, math.prod(op.lengths)) if op.is_inverse else source


def _whole_spectrum(build: Builder, half: Value, length: int) -> Value:
    """The missing half would add the conjugate of what this half adds, which only doubles the real part."""
    frequencies = np.arange(half.type.shape[-1])
    is_own_mirror = 2 * frequencies % length == 0
    return _padded(build, _rotated(build, half, np.where(is_own_mirror, 1, 2)), length)


def _along(build: Builder, source: Value, axis: int, sign: int) -> Value:
    """The sums of `source[j] * exp(sign * 2πi * j * k / n)` along one axis."""
    if (length := source.type.shape[axis]) == 1:
        return source
    order = [*stablehlo.other_axes(source.type.rank, [axis]), axis]
    source = _transposed(build, source, order)
    sizes = IndexMath(build).sizes(source)
    rows = tensor.reshape(build, source, [IndexMath(build).multiply(*sizes[:-1]), length])
    rows = (_in_stages if _radices(length) else _by_convolution)(build, rows, sign)
    return _transposed(build, tensor.reshape(build, rows, sizes), list(map(order.index, sorted(order))))


def _radices(length: int) -> list[int] | None:
    """Few factors of about one size; none if a prime factor is too large."""
    primes = []
    for factor in range(2, _LARGEST_RADIX + 1):
        while length % factor == 0:
            primes.append(factor)
            length //= factor
    if length > 1:
        return None
    for stages in count(1):
        radices = [1] * stages
        for prime in reversed(primes):
            radices = sorted([radices[0] * prime, *radices[1:]])
        if all(radix <= _USUAL_RADIX or radix in primes for radix in radices):
            break
    return radices


def _in_stages(build: Builder, rows: Value, sign: int) -> Value:
    """Transform each row. A stage puts its digit of the frequency ahead of those that are done."""
    index_math, part = IndexMath(build), rows.type.element.part
    (batch, length), left = index_math.sizes(rows), rows.type.shape[1]
    data = _in_planes(build, [batch, 2, left], [(rows, AffineMap.selecting(3, [0, 2]))], lambda _, z: z)
    done = 1
    for radix in _radices(left) or ():
        left //= radix
        data = tensor.reshape(build, data, [index_math.multiply(batch, done), 2 * radix, left])
        data = _product(build, _constant(build, _real_matrix(radix, sign), part), data)
        data = tensor.reshape(build, data, [batch, done, 2, radix, left])
        if left > 1:
            data = _twiddled(build, data, _roots(np.outer(range(radix), range(left)), radix * left, sign))
        done *= radix
    sizes = [batch, radix, done // radix]
    reads = [(data, AffineMap.of(3, [dim(0), dim(2), plane, dim(1), 0])) for plane in range(2)]
    (spectrum,) = tabulate(
        build, sizes, [rows.type.element], reads, lambda at, *z: at(complex_ops.Create(*z))
    )
    return tensor.reshape(build, spectrum, [batch, length])


def _roots(powers: Any, order: int, sign: int) -> Any:
    """Powers of a root of unity. Whole quarter turns are taken out first, so that they are exact."""
    quarters, rest = np.divmod(4 * (sign * powers % order), order)
    return np.array([1, 1j, -1, -1j])[quarters] * np.exp(0.5j * np.pi * rest / order)


def _real_matrix(radix: int, sign: int) -> Any:
    """The transform of `radix` real parts followed by as many imaginary ones."""
    matrix = _roots(np.outer(range(radix), range(radix)), radix, sign)
    return np.block([[matrix.real, -matrix.imag], [matrix.imag, matrix.real]])


def _product(build: Builder, matrix: Value, data: Value) -> Value:
    """`matrix` times each matrix of the batch `data`."""
    part = data.type.element
    reads = [(matrix, AffineMap.selecting(4, [1, 3])), (data, AffineMap.selecting(4, [0, 3, 2]))]

    def multiply_add(at: Builder, x: Value, y: Value, total: Value) -> Value:
        return ADD(at, part, total, MULTIPLY(at, part, x, y))

    zero = arith.constant(build, 0, part)
    return accumulate(build, IndexMath(build).sizes(data), [zero], reads, multiply_add)[0]


def _twiddled(build: Builder, data: Value, twiddles: Any) -> Value:
    """From `[batch, done, 2, radix, left]` to `[batch, radix, done, 2, left]`, rotating each element."""
    batch, done, _, radix, left = IndexMath(build).sizes(data)
    part = data.type.element
    reads = [(data, AffineMap.of(5, [dim(0), dim(2), plane, dim(1), dim(4)])) for plane in range(2)]
    tables = (_constant(build, table, part) for table in (twiddles.real, twiddles.imag))
    reads += [(table, AffineMap.selecting(5, [1, 4])) for table in tables]

    def rotate(at: Builder, *parts: Value) -> Value:
        return at(complex_ops.Mul(at(complex_ops.Create(*parts[:2])), at(complex_ops.Create(*parts[2:]))))

    return _in_planes(build, [batch, radix, done, 2, left], reads, rotate)


def _in_planes(
    build: Builder, sizes: Sequence[Any], reads: Sequence[Read], body: Callable[..., Value]
) -> Value:
    """A real tensor whose last axis but one picks a part of the complex number that `body` computes."""

    def one_part(at: Builder, *elements: Value) -> Value:
        z, plane = body(at, *elements), at(linalg.LoopIndex(len(sizes) - 2))
        is_real = IndexMath(at).compare(plane, arith.IntegerPredicate.EQ, 0)
        return at(arith.Select(is_real, at(complex_ops.Re(z)), at(complex_ops.Im(z))))

    return tabulate(build, sizes, [part_type(reads[0][0].type).element], reads, one_part)[0]


def _by_convolution(build: Builder, rows: Value, sign: int) -> Value:
    """As `2jk = j² + k² - (k - j)²`, the transform is a convolution with a chirp, between two rotations."""
    length = rows.type.shape[1]
    size = min(factor << ((2 * length - 2) // factor).bit_length() for factor in (1, 3, 5))
    chirp = _roots(np.arange(length) ** 2, 2 * length, sign)
    around = np.concatenate([chirp, np.zeros(size - 2 * length + 1), chirp[:0:-1]]).conj() / size
    # This one depends on no argument, so it is hoisted and runs once, when the program is loaded.
    response = _in_stages(build, _constant(build, around[None], rows.type.element), _FORWARD)
    spectrum = _in_stages(build, _padded(build, _rotated(build, rows, chirp), size), _FORWARD)
    filtered = _times_along_last_axis(build, spectrum, tensor.reshape(build, response, [size]))
    return _rotated(build, _first(build, _in_stages(build, filtered, _BACKWARD), length), chirp)


def _constant(build: Builder, values: Any, element: Any) -> Value:
    return arith.constant(build, values, TensorType(values.shape, element))


def _mapped(build: Builder, source: Value, element: Any, body: Callable[..., Value], *more: Read) -> Value:
    each = source, AffineMap.identity(source.type.rank)
    return tabulate(build, IndexMath(build).sizes(source), [element], [each, *more], body)[0]


def _converted(build: Builder, source: Value) -> Value:
    """Floats as complex numbers, or the other way around."""
    element = source.type.element
    target = element.part if isinstance(element, ComplexType) else ComplexType(element)
    return _mapped(build, source, target, lambda at, x: convert_complex(at, x, element, target))


def _divided(build: Builder, source: Value, divisor: int) -> Value:
    element = source.type.element

    def divide(at: Builder, x: Value) -> Value:
        if isinstance(x.type, ComplexType):
            return at(complex_ops.Create(*(divide(at, part) for part in parts_of(at, x))))
        return at(arith.MulF(x, arith.constant(at, 1 / divisor, x.type)))

    return _mapped(build, source, element, divide)


def _rotated(build: Builder, source: Value, factors: Any) -> Value:
    return _times_along_last_axis(build, source, _constant(build, factors, source.type.element))


def _times_along_last_axis(build: Builder, source: Value, factors: Value) -> Value:
    along = factors, AffineMap.selecting(source.type.rank, [source.type.rank - 1])
    return _mapped(build, source, source.type.element, lambda at, *z: at(complex_ops.Mul(*z)), along)


def _transposed(build: Builder, source: Value, order: Sequence[int]) -> Value:
    if list(order) == sorted(order):
        return source
    sizes = IndexMath(build).sizes(source)
    result = tensor.empty(build, [sizes[axis] for axis in order], source.type.element)
    return linalg.copy(build, source, result, AffineMap.selecting(len(sizes), order).inverse())


def _first(build: Builder, source: Value, length: int) -> Value:
    return tensor.extract_slice(build, source, Slice.whole([*IndexMath(build).sizes(source)[:-1], length]))


def _padded(build: Builder, source: Value, length: int) -> Value:
    none, zero = [0] * source.type.rank, arith.constant(build, 0, source.type.element)
    return tensor.pad(build, source, none, [*none[1:], length - source.type.shape[-1]], zero)

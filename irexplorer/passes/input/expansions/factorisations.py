"""LU and QR, packed as LAPACK packs them. Each trip of a loop finishes one column of every matrix."""

from math import inf

from irexplorer.dialects import stablehlo
from irexplorer.ir import ComplexType, i32
from irexplorer.passes.input.expansions.linear_algebra import (
    COLUMNS,
    ROWS,
    adjoint,
    conjugate,
    real,
    stretched,
)
from irexplorer.passes.input.expansions.tensors import Size, Tensor, repeat, where


def lu(a: Tensor) -> list[Tensor]:
    """Elimination with partial pivoting.

    Gives L and U in one matrix, the row that each step swapped in, the order of the rows in the end, and
    the first step (from 1) whose pivot was zero, or else 0.
    """
    batch, steps, zero = a.sizes[:ROWS], _steps(a), a.index(0)

    def eliminate(j: Tensor, a: Tensor, pivots: Tensor, order: Tensor, status: Tensor) -> list[Tensor]:
        chosen = _largest_from(a.take(COLUMNS, j), j)
        a, order = _swapped(a, j, chosen), _swapped(order, j, chosen)
        row, column = a.take(ROWS, j), a.take(COLUMNS, j)
        pivot = row.take(COLUMNS, j)
        factors = stretched(column / stretched(where(pivot.equals(0), pivot.constant(1), pivot), column), a)
        rest = where(a.iota(COLUMNS) > j, a - factors * stretched(row, a), a)
        a = where(a.iota(ROWS) > j, where(a.iota(COLUMNS).equals(j), factors, rest), a)
        return [
            a,
            pivots.put(ROWS, j, chosen),
            order,
            where(pivot.equals(0) & status.equals(0), j + 1, status),
        ]

    pivots, order, status = (zero.broadcast([*batch, rows, 1]) for rows in (steps, a.size(ROWS), 1))
    a, pivots, order, status = repeat(steps, [a, pivots, order.iota(ROWS), status], eliminate)
    return [a, _as_vector(pivots), _as_vector(order), status.reshape(batch)]


def _largest_from(column: Tensor, first: Tensor) -> Tensor:
    """The row of the largest element, from row `first` on."""
    rows, sizes = column.iota(ROWS), _size(column)
    sizes = where(rows >= first, where(sizes.equals(sizes), sizes, inf), -1)
    is_largest = sizes.equals(stretched(_down(sizes, stablehlo.Maximum, -1), sizes))
    beyond = 2 ** (i32.width - 1) - 1
    return _down(where(is_largest, rows, beyond), stablehlo.Minimum, beyond)


def _swapped(a: Tensor, j: Tensor, other: Tensor) -> Tensor:
    is_other = a.iota(ROWS).equals(stretched(other, a))
    rising = _down(where(is_other, a, 0), stablehlo.Add, 0)
    return where(is_other, stretched(a.take(ROWS, j), a), a).put(ROWS, j, rising)


def qr(a: Tensor) -> list[Tensor]:
    """Householder's reflections `1 - scale v vᴴ`. Gives R, with each v below its diagonal, and the scales."""
    steps, element = _steps(a), a.type.element

    def reflect(j: Tensor, a: Tensor, scales: Tensor) -> list[Tensor]:
        column = a.take(COLUMNS, j)
        rows, head = column.iota(ROWS), column.take(ROWS, j)
        length = _length(where(rows >= j, column, 0))
        tail = _down(_size(where(rows > j, column, 0)), stablehlo.Maximum, 0)
        is_done = tail.equals(0) & head.equals(conjugate(head))
        image = where(is_done, head, where(real(head) < 0, length, -length).convert(element))
        scale = where(is_done, head.constant(0), (image - head) / image)
        packed = column / stretched(where(is_done, head.constant(1), head - image), column)
        a = where(a.iota(COLUMNS) > j, _reflected(a, _normal(packed, j), conjugate(scale)), a)
        finished = where(rows > j, packed, column).put(ROWS, j, image)
        return [a.put(COLUMNS, j, finished), scales.put(ROWS, j, scale)]

    a, scales = repeat(steps, [a, a.constant(0).broadcast([*a.sizes[:ROWS], steps, 1])], reflect)
    return [a, _as_vector(scales)]


def product_of_reflections(packed: Tensor, scales: Tensor) -> Tensor:
    """The first columns of Q, from what `qr` gives."""
    count, column = scales.size(-1), scales.reshape([*scales.sizes, 1])

    def reflect(trip: Tensor, product: Tensor) -> list[Tensor]:
        j = trip.index(count) - 1 - trip
        return [_reflected(product, _normal(packed.take(COLUMNS, j), j), column.take(ROWS, j))]

    identity = packed.iota(ROWS).equals(packed.iota(COLUMNS)).convert(packed.type.element)
    return repeat(count, [identity], reflect)[0]


def _normal(packed: Tensor, j: Tensor) -> Tensor:
    """A reflection's v: zeros, then a 1 in row j, then what is stored."""
    rows = packed.iota(ROWS)
    return where(rows > j, packed, rows.equals(j).convert(packed.type.element))


def _reflected(a: Tensor, normal: Tensor, scale: Tensor) -> Tensor:
    return a - stretched(normal * stretched(scale, normal), a) * stretched(adjoint(normal) @ a, a)


def _length(column: Tensor) -> Tensor:
    """Measured in its largest element, so that no square overflows."""
    sizes = column.apply(stablehlo.Abs)
    unit = _down(sizes, stablehlo.Maximum, 0)
    shares = sizes / stretched(where(unit > 0, unit, 1), sizes)
    return unit * _down(shares * shares, stablehlo.Add, 0).apply(stablehlo.Sqrt)


def _size(x: Tensor) -> Tensor:
    """For complex numbers, LAPACK's cheap measure."""
    size = real(x).apply(stablehlo.Abs)
    return (
        size + x.apply(stablehlo.Imag).apply(stablehlo.Abs)
        if isinstance(x.type.element, ComplexType)
        else size
    )


def _down(x: Tensor, kind: type, start: float) -> Tensor:
    """One row, which combines all of them."""
    return x.reduce(kind, start, [x.rank + ROWS]).reshape([*x.sizes[:ROWS], 1, x.size(COLUMNS)])


def _as_vector(column: Tensor) -> Tensor:
    return column.reshape(column.sizes[:COLUMNS])


def _steps(a: Tensor) -> Size:
    rows, columns = a.sizes[ROWS:]
    if isinstance(rows, int) and isinstance(columns, int):
        return min(rows, columns)
    return a.index(rows).apply(stablehlo.Minimum, columns)

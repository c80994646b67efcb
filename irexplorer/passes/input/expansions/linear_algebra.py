"""Factorisations and triangular systems, as loops that finish one row or column in each trip.

A trip works on whole matrices, in which what is not known yet is zero. That wastes some products, but
every tensor keeps one shape, so the trip is a few ordinary kernels, for the whole batch at once.
"""

from math import nan

from irexplorer.dialects import chlo, stablehlo
from irexplorer.dialects.stablehlo import Transposition
from irexplorer.ir import Builder, ComplexType
from irexplorer.passes.input.expansions.tensors import Tensor, expansion, repeat, tensors, where

ROWS, COLUMNS = -2, -1


@expansion
def expand_cholesky(op: stablehlo.Cholesky, build: Builder) -> Tensor:
    """Row j of U is row j of `a`, less what the rows above explain, over the root of its diagonal element."""
    a = Tensor(op.a, build).widened()
    return adjoint(_upper_factor(adjoint(a))) if op.lower else _upper_factor(a)


def _upper_factor(a: Tensor) -> Tensor:
    def add_row(j: Tensor, factor: Tensor, is_definite: Tensor) -> list[Tensor]:
        row = a.take(ROWS, j) - adjoint(factor.take(COLUMNS, j)) @ factor
        square = real(row.take(COLUMNS, j))
        root = stretched(square.apply(stablehlo.Sqrt).convert(a.type.element), row)
        place = row.iota(COLUMNS)
        row = where(place.equals(j), root, where(place > j, row / root, 0))
        return [factor.put(ROWS, j, row), is_definite & (square > 0)]

    so_far = a.constant(1).equals(1).broadcast([*a.sizes[:ROWS], 1, 1])
    factor, is_definite = repeat(a.size(ROWS), [a.full(0), so_far], add_row)
    return where(stretched(is_definite, factor), factor, nan)


@expansion
def expand_triangular_solve(op: stablehlo.TriangularSolve, build: Builder) -> Tensor:
    """Substitute, one row of the solution at a time. `x a = b` is `aᵀ xᵀ = bᵀ`, so one side is enough."""
    a, b = map(Tensor.widened, tensors(op, build))
    a = conjugate(a) if op.transpose_a is Transposition.ADJOINT else a
    turns = (op.transpose_a is not Transposition.NO_TRANSPOSE) == op.left_side
    a, b = transposed(a) if turns else a, b if op.left_side else transposed(b)
    x = _substitute(a, b, is_lower=op.lower != turns, has_unit_diagonal=op.unit_diagonal)
    return x if op.left_side else transposed(x)


def _substitute(a: Tensor, b: Tensor, *, is_lower: bool, has_unit_diagonal: bool) -> Tensor:
    count = a.size(ROWS)

    def add_row(trip: Tensor, x: Tensor) -> list[Tensor]:
        i = trip if is_lower else a.index(count) - 1 - trip
        equation = a.take(ROWS, i)
        is_solved = equation.iota(COLUMNS) < i if is_lower else equation.iota(COLUMNS) > i
        row = b.take(ROWS, i) - where(is_solved, equation, 0) @ x
        return [x.put(ROWS, i, row if has_unit_diagonal else row / stretched(equation.take(COLUMNS, i), row))]

    return repeat(count, [b.full(0)], add_row)[0]


def stretched(x: Tensor, like: Tensor) -> Tensor:
    """With its axes of size 1 repeated, to give the shape of another tensor."""
    return x.broadcast(like.sizes, range(x.rank))


def transposed(x: Tensor) -> Tensor:
    return x.transpose([*range(x.rank - 2), x.rank - 1, x.rank - 2])


def adjoint(x: Tensor) -> Tensor:
    return conjugate(transposed(x))


def real(x: Tensor) -> Tensor:
    return x.convert(x.type.element.part) if isinstance(x.type.element, ComplexType) else x


def conjugate(x: Tensor) -> Tensor:
    return x.apply(chlo.Conj) if isinstance(x.type.element, ComplexType) else x

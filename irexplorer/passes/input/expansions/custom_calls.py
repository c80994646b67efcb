"""The custom calls that we compute ourselves, and notes on sharding, which say nothing about one process."""

from collections.abc import Sequence

from irexplorer.dialects import chlo, sdy, stablehlo
from irexplorer.dialects.stablehlo import Routine
from irexplorer.ir import Block, Builder, i32
from irexplorer.passes.input.expansions import dynamic_shapes, factorisations, random
from irexplorer.passes.input.expansions.tensors import Size, Tensor, constant, expansion, tensors
from irexplorer.rewrite import Declined


@expansion
def drop_sharding(op: sdy.Annotation | sdy.ShardingGroup | sdy.Mesh, build: Builder) -> Sequence[Tensor]:
    """One process holds all of every tensor."""
    return tensors(op, build)[: len(op.results)]


@expansion
def expand_custom_call(op: stablehlo.CustomCall, build: Builder) -> Sequence[Tensor] | Declined:
    """Write what the library's routine computes with StableHLO's own ops."""
    routine, operands = op.routine(), [Tensor(each, build) for each in op.arguments]
    match routine:
        case Routine.ASSERTION:
            return Declined("an assertion is checked on the host")
        case Routine.ANNOTATION:
            return operands
        case Routine.ALLOCATION:
            return [constant(build, 0, op.result.type.element).broadcast(op.result.type.shape)]
        case Routine.FUNCTION:
            return [operands[0].apply(op.function)]
        case Routine.TOP_K:
            return [
                Tensor(each, build) for each in build.add(chlo.TopK(op.inputs[0], op.option("k"))).results
            ]
        case Routine.APPROXIMATE_TOP_K:
            return _exact_top_k(op, build, op.result_types[0].shape[op.option("reduction_dim")])
        case Routine.DYNAMIC_APPROXIMATE_TOP_K:
            return _exact_top_k(op, build, operands[-1].convert(i32))
        case Routine.DYNAMIC_TOP_K:
            return dynamic_shapes.top_k(*operands)
        case Routine.DYNAMIC_WINDOW:
            return dynamic_shapes.Windows(op, build).reduce()
        case Routine.DYNAMIC_BITS:
            sizes = dynamic_shapes.entries(operands[1])
            return random.random_bits(op.algorithm, operands[0], sizes, op.output_types[1].element)
    return _linear_algebra(op, routine, *map(Tensor.widened, operands))


def _exact_top_k(op: stablehlo.CustomCall, build: Builder, count: Size) -> list[Tensor]:
    axis, comparator = op.option("reduction_dim"), op.comparator
    inside = build.inside(Block(comparator.function_type.inputs))
    inside.add(stablehlo.Return(inside.clone_body(comparator.body.entry, inside.block.arguments)))
    ordered = build.add(stablehlo.Sort(op.inputs[: len(op.results)], inside.block, axis, is_stable=True))
    return [Tensor(each, build).take(axis, 0, count) for each in ordered.results]


def _linear_algebra(op: stablehlo.CustomCall, routine: Routine, a: Tensor, *rest: Tensor) -> Sequence[Tensor]:
    """LAPACK counts from 1, and adds a status that is 0 if all went well."""
    match routine:
        case Routine.CHOLESKY:
            factor = a.new(stablehlo.Cholesky(a.value, op.is_lower))
            failures = factor.compare(stablehlo.Direction.NE, factor).convert(i32)
            return [factor, failures.sum([a.rank - 2, a.rank - 1]) > 0]
        case Routine.TRIANGULAR_SOLVE:
            return [a.new(stablehlo.TriangularSolve(a.value, rest[0].value, *op.solve_options))]
        case Routine.LU:
            factors, pivots, order, status = factorisations.lu(a)
            return (
                [factors, pivots, order] if op.target == "LuDecomposition" else [factors, pivots + 1, status]
            )
        case Routine.QR:
            return factorisations.qr(a)
    return [factorisations.product_of_reflections(a, *rest)]

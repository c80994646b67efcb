"""SPIR-V for `arith`, `math` and `affine`. Pieces that repeat, as a broadcast's do, are computed once."""

from collections.abc import Sequence
from functools import partial, reduce
from typing import Any, Final

from irexplorer.backends.spirv import indices
from irexplorer.backends.spirv.arithmetic import apply, check_computable, compare, select
from irexplorer.backends.spirv.casts import cast
from irexplorer.backends.spirv.emitter import Emitter, emit, lane_count, piece_types, pieces
from irexplorer.backends.spirv.module import Id
from irexplorer.dialects import affine, arith
from irexplorer.dialects.scalar_ops import ScalarOp, splat_value
from irexplorer.ir import AffineExpr, VectorType, element_type, i32, index
from irexplorer.ir.affine import Variable

_ON_WORDS: Final = {"arith.minsi": indices.minimum, "arith.maxsi": indices.maximum}
_ON_INDICES: Final = {"arith.addi": indices.add, "arith.muli": indices.multiply}
_AFFINE_OPERATORS: Final = {
    "*": indices.multiply,
    "floordiv": indices.floor_divide,
    "ceildiv": indices.ceiling_divide,
    "mod": indices.modulo,
}


def from_lanes(out: Emitter, type_: VectorType, lanes: Sequence[Id]) -> list[Id]:
    """The pieces of the vector that has these elements, row by row."""
    made, first = [], 0
    for count in map(lane_count, piece_types(type_)):
        made.append(out.vector(lanes[first : first + count]))
        first += count
    return made


def splat(out: Emitter, type_: VectorType, scalar: Id) -> list[Id]:
    made = {each: out.vector([scalar] * lane_count(each)) for each in dict.fromkeys(piece_types(type_))}
    return [made[each] for each in piece_types(type_)]


@emit.register
def constant(op: arith.ConstantOp, out: Emitter) -> Any:
    type_, value = op.result.type, splat_value(op.result)
    out.type(piece_types(type_)[0])  # which refuses a tensor, or anything else that a shader cannot hold
    if not isinstance(type_, VectorType):
        return out.constant(value, type_)
    if value is not None:
        return splat(out, type_, out.constant(value, type_.element))
    return from_lanes(out, type_, [out.constant(each, type_.element) for each in op.value.array.flat])


@emit.register
def scalar_op(op: ScalarOp, out: Emitter) -> Any:
    if not isinstance(op.result.type, VectorType):
        return _on_piece(op, out, *out.all(op.operands))
    count = len(piece_types(op.result.type))
    # A select may have one condition for the whole vector.
    columns = (column * (count // len(column)) for column in map(pieces, out.all(op.operands)))
    jobs = list(zip(*columns, strict=True))
    made = {job: _on_piece(op, out, *job) for job in dict.fromkeys(jobs)}
    return [made[job] for job in jobs]


def _on_piece(op: ScalarOp, out: Emitter, *operands: Id) -> Id:
    if isinstance(op, arith.Cast):
        source, target = element_type(op.operands[0].type), element_type(op.result.type)
        return cast(out, op.name, operands[0], source, target)
    if isinstance(op, arith.CmpI | arith.CmpF):
        check_computable(out, operands[0])
        return compare(out, str(op.predicate), *operands)
    if isinstance(op, arith.Select):
        return select(out, *operands)
    if op.name in _ON_WORDS and operands[0].type is i32:
        return _ON_WORDS[op.name](out, *operands)
    if op.name in _ON_INDICES and op.result.type is index:
        return _ON_INDICES[op.name](out, *operands)
    return apply(out, op.name, *operands)


@emit.register
def affine_map(op: affine.MapOp, out: Emitter) -> Id:
    operands = out.all(op.arguments)

    def evaluate(expression: AffineExpr) -> Id:
        total = indices.number(out, expression.constant)
        for atom, coefficient in expression.terms:
            if isinstance(atom, Variable):
                value = operands[atom.position + (op.map.dim_count if atom.kind == "s" else 0)]
            else:
                value = _AFFINE_OPERATORS[atom.operator](out, evaluate(atom.lhs), evaluate(atom.rhs))
            total = indices.add(out, total, indices.scale(out, value, coefficient))
        return total

    extreme = indices.maximum if isinstance(op, affine.Max) else indices.minimum
    return reduce(partial(extreme, out), map(evaluate, op.map.results))

"""The rules that replace each op on complex values by ops on their parts.

A rule takes its operands apart and puts its results together again, so the IR is valid after each. Where
`complex.re` or `complex.im` then meets a `complex.create`, both go, and in the end none is left.
"""

from collections.abc import Iterable, Sequence
from typing import Any

from irexplorer.dialects import arith, cf, hal, linalg, scf, tensor, util
from irexplorer.dialects import complex as complex_ops
from irexplorer.dialects.interfaces import CallLike, FunctionLike, Yielding
from irexplorer.dialects.scalar_ops import typed_attr
from irexplorer.dialects.slices import Slice, mix
from irexplorer.ir import (
    AffineMap,
    Builder,
    FunctionType,
    Module,
    Op,
    SymbolRef,
    TensorType,
    Type,
    TypedAttr,
    Value,
    clone,
    symbols_in,
    unique_name,
)
from irexplorer.ir.types import is_complex, part_type
from irexplorer.passes.complex_numbers import functions, pairs
from irexplorer.passes.complex_numbers.parts import Formula, evaluate, parts_of
from irexplorer.rewrite import Declined, Outcome, rule

_ALL_REAL = Declined("it has no complex value")

_FORMULAS: dict[type[Op], Formula] = {
    complex_ops.Abs: pairs.length,
    complex_ops.Angle: pairs.angle,
    complex_ops.Equal: pairs.equal,
    complex_ops.NotEqual: lambda x, y: ~pairs.equal(x, y),
    complex_ops.Add: pairs.add,
    complex_ops.Sub: pairs.subtract,
    complex_ops.Mul: pairs.multiply,
    complex_ops.Div: pairs.divide,
    complex_ops.Neg: pairs.negate,
    complex_ops.Conj: pairs.conjugate,
    complex_ops.Sign: pairs.sign,
    complex_ops.Sqrt: pairs.sqrt,
    complex_ops.Rsqrt: pairs.rsqrt,
    complex_ops.Pow: functions.power,
    complex_ops.Atan2: functions.atan2,
    complex_ops.Exp: functions.exp,
    complex_ops.ExpM1: functions.expm1,
    complex_ops.Log: functions.log,
    complex_ops.Log1p: functions.log1p,
    complex_ops.Sin: functions.sin,
    complex_ops.Cos: functions.cos,
    complex_ops.Tan: functions.tan,
    complex_ops.Tanh: functions.tanh,
}


@rule
def take_part(op: complex_ops.Part, build: Builder) -> Outcome:
    """A part of a number that was just put together is what it was made from."""
    maker = op.operand.owner
    if not isinstance(maker, complex_ops.Create):
        return Declined("its operand has not been split yet")
    return maker.operands[op.position]


@rule
def expand_arithmetic(op: complex_ops.Unary | complex_ops.Binary, build: Builder) -> Outcome:
    """Spell out a function of complex numbers on their real and imaginary parts."""
    if isinstance(op, complex_ops.Part):
        return Declined("it computes nothing")
    return evaluate(build, _FORMULAS[type(op)], *op.operands)


@rule
def split_constant(op: arith.ConstantOp | complex_ops.ConstantOp, build: Builder) -> Outcome:
    """A complex constant is two real ones."""
    if not is_complex(op.result.type):
        return _ALL_REAL
    value = op.value if isinstance(op, arith.ConstantOp) else op.fold()
    return build(complex_ops.Create(*(build(arith.ConstantOp(part)) for part in _constant_parts(value))))


def _constant_parts(value: TypedAttr) -> list[TypedAttr]:
    splat = getattr(value, "splat", None)
    numbers = value.array if splat is None else splat
    return [typed_attr(part, part_type(value.type)) for part in (numbers.real, numbers.imag)]


@rule
def repeat_for_each_part(op: Op, build: Builder) -> Outcome:
    """An op that only moves or picks elements does so once for the real parts, and once for the others."""
    only_moves = op.dialect == "tensor" or op.name.startswith("flow.tensor.")
    if op.regions or not (only_moves or isinstance(op, arith.Select | linalg.Fill)):
        return Declined("it may compute")
    if not _touches_complex(op):
        return _ALL_REAL
    parts = {value: parts_of(build, value) for value in op.operands if is_complex(value.type)}
    types = list(map(part_type, op.result_types))
    real, imaginary = (
        build(clone(op, {value: both[position] for value, both in parts.items()}, types))
        for position in (0, 1)
    )
    return build(complex_ops.Create(real, imaginary)) if is_complex(op.result.type) else real


@rule
def split_loop_nest(op: linalg.Generic, build: Builder) -> Outcome:
    """Each complex operand becomes two with the same indexing map."""
    if not _touches_complex(op):
        return _ALL_REAL
    maps = tuple(map_ for value, map_ in zip(op.operands, op.maps, strict=True) for _ in _types([value.type]))
    return _with_both_parts(op, build, {"indexing_maps": maps})


@rule
def pass_both_parts(
    op: scf.For
    | scf.While
    | scf.Choice
    | scf.ExecuteRegion
    | scf.Condition
    | cf.Branch
    | cf.CondBranch
    | Yielding
    | CallLike
    | util.OptimizationBarrier,
    build: Builder,
) -> Outcome:
    """An op that passes values on takes two in the place of each complex one."""
    return _with_both_parts(op, build, {}) if _touches_complex(op) else _ALL_REAL


def _with_both_parts(op: Op, build: Builder, attributes: dict[str, Any]) -> list[Value]:
    _split_arguments(op, build)
    operands = [parts_of(build, each) if is_complex(each.type) else [each] for each in op.operands]
    counts = iter(map(len, operands))
    split = op.assemble(
        [part for parts in operands for part in parts],
        _types(op.result_types),
        op.attributes | attributes,
        [list(region.blocks) for region in op.regions],
        op.successors,
        op.segments and tuple(sum(next(counts) for _ in range(length)) for length in op.segments),
    )
    parts = iter(build.add(split).results)
    return [
        build(complex_ops.Create(next(parts), next(parts))) if is_complex(type_) else next(parts)
        for type_ in op.result_types
    ]


@rule
def split_signature(op: FunctionLike | util.Initializer, build: Builder) -> Outcome:
    """A function inside the program takes and gives the parts one by one."""
    arguments = [each for block in op.body.blocks for each in block.arguments]
    signature = op.function_type if isinstance(op, FunctionLike) else FunctionType((), ())
    declared = signature.inputs + signature.results
    if not any(map(is_complex, [*declared, *(each.type for each in arguments)])):
        return _ALL_REAL
    if isinstance(op, FunctionLike) and any(map(is_complex, declared)):
        if op.is_public:
            scalar = next(filter(is_complex, declared))
            raise op.error(
                f"the public function {op.reference} takes or returns a bare {scalar}",
                cause="a scalar passes to and from a program in one machine word",
                remedy=f"use tensor<{scalar}>",
            )
        op.function_type = FunctionType(_types(signature.inputs), _types(signature.results))
        op.arg_attrs = op.res_attrs = None
    _split_arguments(op, build)
    return op


def _split_arguments(op: Op, build: Builder) -> None:
    for block in (block for region in op.regions for block in region.blocks):
        for whole in [each for each in block.arguments if is_complex(each.type)]:
            parts = [block.add_argument(part_type(whole.type), whole.index) for _ in range(2)]
            whole.replace_uses(Builder.at_start(block, build.origin)(complex_ops.Create(*parts)))
            block.erase_argument(whole)


@rule
def split_global(op: util.Global, build: Builder) -> Outcome:
    """A complex global is two real ones, which are loaded and stored together."""
    if not is_complex(op.type):
        return _ALL_REAL
    module, halves = op.parent, []
    assert isinstance(module, Module)
    values = _constant_parts(op.initial_value) if isinstance(op.initial_value, TypedAttr) else [None, None]
    for suffix, value in zip(("re", "im"), values, strict=True):
        half = build.clone(op)
        half.sym_name = unique_name(f"{op.sym_name}.{suffix}", symbols_in(module))
        half.type, half.initial_value = part_type(op.type), value
        halves.append(half.reference)
    for user in module.walk():
        if isinstance(user, util.GlobalLoad | util.GlobalStore) and user.variable == op.reference:
            _access_both(user, halves)
    return ()


def _access_both(op: util.GlobalLoad | util.GlobalStore, halves: Sequence[SymbolRef]) -> None:
    build = Builder.before(op)
    if isinstance(op, util.GlobalLoad):
        loads = (util.GlobalLoad(half, part_type(op.result.type), op.immutable) for half in halves)
        op.replace_with([build(complex_ops.Create(*map(build, loads)))])
        return
    for part, half in zip(parts_of(build, op.value), halves, strict=True):
        build.add(util.GlobalStore(part, half))
    op.erase()


@rule
def import_pairs(op: hal.TensorImport, build: Builder) -> Outcome:
    """The caller's array has each real part next to its imaginary one: a last axis of 2."""
    if not is_complex(op.result.type):
        return _ALL_REAL
    type_: TensorType = part_type(op.result.type)
    both = build(clone(op, types=[type_.with_shape([*type_.shape, 2])]))
    sizes = mix(type_.shape, op.dims)
    planes = (Slice.of([*[0] * type_.rank, position], [*sizes, 1]) for position in range(2))
    parts = [tensor.extract_slice(build, both, plane, range(type_.rank)) for plane in planes]
    return build(complex_ops.Create(*parts))


@rule
def export_pairs(op: hal.TensorExport, build: Builder) -> Outcome:
    """Put each real part next to its imaginary one, as the caller's array has them."""
    if not is_complex(op.source.type):
        return _ALL_REAL
    type_: TensorType = part_type(op.source.type)

    def pick(at: Builder, real: Value, imaginary: Value, _: Value) -> Value:
        position = at(linalg.LoopIndex(type_.rank))
        is_real = at(arith.CmpI(arith.IntegerPredicate.EQ, position, arith.constant(at, 0)))
        return at(arith.Select(is_real, real, imaginary))

    empty = tensor.empty(build, [*mix(type_.shape, op.dims), 2], type_.element)
    each = AffineMap.selecting(type_.rank + 1, range(type_.rank))
    maps = [each, each, AffineMap.identity(type_.rank + 1)]
    op.source = linalg.generic(build, parts_of(build, op.source), [empty], maps, pick).result
    return op


def _touches_complex(op: Op) -> bool:
    return any(is_complex(value.type) for value in op.operands + op.results)


def _types(types: Iterable[Type]) -> tuple[Type, ...]:
    return tuple(part_type(type_) for type_ in types for _ in range(1 + is_complex(type_)))


RULES = [
    take_part,
    expand_arithmetic,
    split_constant,
    split_loop_nest,
    pass_both_parts,
    split_signature,
    split_global,
    import_pairs,
    export_pairs,
    repeat_for_each_part,
]

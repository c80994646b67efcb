"""Make every index fit in 32 bits, which is all that it has in a shader.

    %i = index_cast %start : i64 to index    ==>    %near = minsi %start, 9 : i64
    %j = minsi %i, 9 : index                        %j = index_cast(trunci(%near))

Cutting off the high bits could turn 2^32 + 3 into 3, and a read far out of bounds into a wrong answer. So
arithmetic on an index that came from a wider number moves to i64, and where it is used as a position at last,
it stops at the ends of the range of i32. No tensor on a GPU is that long, so it is still out of bounds.
Leaves alone: arithmetic on loop counters and sizes, which is most of it.
"""

import numpy as np

from irexplorer.analysis.index_ranges import bounds
from irexplorer.dialects import arith, func, memref, vector
from irexplorer.dialects.scalar_ops import ScalarOp
from irexplorer.ir import Builder, MemRefType, Op, Value, clone, element_type, i32, i64, index, like
from irexplorer.passes.codegen.functions.terms import Term, where
from irexplorer.rewrite import Declined, Outcome, apply_rules, op_pass, rewriting, rule

_LOWEST, _HIGHEST = -(2**31), 2**31 - 1


@op_pass("irexplorer-gpu-narrow-indices", func.Func)
def narrow_indices(function: func.Func) -> None:
    if buffers := _buffers_of_indices(function):
        with rewriting(store_indices_as_i64, function):
            store_indices_as_i64(function, buffers)
    casts = [make_index_cast_signed, skip_index, widen_before_overflow]
    apply_rules(function, [*casts, widen_arithmetic_on_data])
    apply_rules(function, [join_halves_in_32_bits])
    apply_rules(function, [*casts, compute_index_in_i64])
    apply_rules(function, [saturate_index, saturate_constant_index])


def _is_index(value: Value) -> bool:
    return element_type(value.type) is index


def _wide_source(value: Value) -> Value | None:
    """The i64 that an index was cast from."""
    cast = value.owner
    return (
        cast.operand if isinstance(cast, arith.IndexCast) and element_type(cast.operand.type) is i64 else None
    )


def _is_large_constant(value: Value) -> bool:
    held = value.constant
    return held is not None and bool(np.any((held.array < _LOWEST) | (held.array > _HIGHEST)))


def _widened(build: Builder, value: Value) -> Value:
    if (held := value.constant) is not None:
        return arith.constant(build, held.array, like(value.type, i64))
    return _wide_source(value) or Term(value, build).cast(arith.IndexCast, i64).value


def _in_i64(op: Op, build: Builder) -> Value:
    wide = {value: _widened(build, value) for value in filter(_is_index, op.operands)}
    return build(clone(op, wide, [like(op.result.type, i64)] if _is_index(op.result) else None))


def _buffers_of_indices(function: func.Func) -> list[Value]:
    values = dict.fromkeys(value for op in function.walk() for value in (*op.operands, *op.results))
    return [value for value in values if isinstance(value.type, MemRefType) and _is_index(value)]


def store_indices_as_i64(function: func.Func, buffers: list[Value]) -> None:
    """In memory an index has 64 bits on every target, so load and store it as an i64."""
    users = dict.fromkeys(user for buffer in buffers for user in buffer.users)
    for buffer in buffers:
        buffer.set_type(buffer.type.with_element(i64))
    for op in users:
        if isinstance(op, memref.Store | vector.TransferWrite):
            op.set_operands([_widened(Builder.before(op), op.operands[0]), *op.operands[1:]])
        elif isinstance(op, memref.Load | vector.TransferRead):
            build = Builder.before(op)
            load = build.add(clone(op, {}, [like(op.result.type, i64)]))
            if isinstance(load, vector.TransferRead):
                load.padding = _widened(Builder.before(load), load.padding)
            op.replace_with([Term(load.result, build).cast(arith.IndexCast, index).value])


@rule
def make_index_cast_signed(op: arith.IndexCastUI, build: Builder) -> Outcome:
    """An unsigned i32 may be too large for an index, so it goes by way of i64, where signs do not matter."""
    x = Term(op.operand, build)
    if x.width < 32:
        return Declined("every {} fits in an index", x.element)
    wide = x.cast(arith.ExtUI, i64) if x.width == 32 else x
    return wide.cast(arith.IndexCast, element_type(op.result.type)).value


@rule
def skip_index(op: arith.IndexCast, build: Builder) -> Outcome:
    """An i64 that becomes an index and then an integer again need not pass through 32 bits."""
    if not _is_index(op.operand) or (wide := _wide_source(op.operand)) is None:
        return Declined("its operand is not an index that was an i64")
    return wide if wide.type is op.result.type else build(arith.TruncI(wide, op.result.type))


@rule
def widen_before_overflow(op: arith.IndexCast, build: Builder) -> Outcome:
    """A sum or product of indices that is wanted as an i64 may need its 64 bits, so compute it there."""
    source = op.operand.owner
    can_grow = isinstance(source, arith.AddI | arith.SubI | arith.MulI | arith.ShLI)
    if not can_grow or element_type(op.result.type) is not i64:
        return Declined("it does not turn a sum or product of indices into an i64")
    assert isinstance(source, Op)
    return _in_i64(source, build)


@rule
def widen_arithmetic_on_data(
    op: arith.AddI | arith.SubI | arith.MulI | arith.ShLI, build: Builder
) -> Outcome:
    """An index made from an i32 can be anything, so a multiple of it, or a sum of two, could wrap around."""
    is_sum = isinstance(op, arith.AddI | arith.SubI)
    if not _is_index(op.result) or not (all if is_sum else any)(map(_is_data, op.operands)):
        # Adding a position to it can only wrap to the far end, which is out of bounds too.
        return Declined("it cannot wrap around into a tensor")
    return build(arith.IndexCast(_in_i64(op, build), op.result.type))


def _is_data(value: Value) -> bool:
    """Whether an i32 reaches it unclamped."""
    sources = [value]
    for each in sources:
        match each.owner:
            case arith.IndexCast(operand=integer) if element_type(integer.type) is i32:
                return True
            case arith.AddI() | arith.SubI() | arith.Select() | vector.Broadcast() as op:
                sources += [operand for operand in filter(_is_index, op.operands) if operand not in sources]
    return False


@rule
def join_halves_in_32_bits(op: arith.IndexCast, build: Builder) -> Outcome:
    """An index that the host passed as two words is the low one, if the high one only repeats its sign."""
    match op.operand.owner:
        case arith.OrI(
            lhs=Value(owner=arith.ExtUI(operand=low_word)),
            rhs=Value(owner=arith.ShLI(lhs=Value(owner=arith.ExtUI(operand=high_word)), rhs=shift)),
        ) if low_word.type is high_word.type is i32 and arith.constant_int(shift) == 32:
            low, high = Term(low_word, build), Term(high_word, build)
            nearest = high.apply(arith.ShRSI, 31) ^ _HIGHEST
            fits = high.equals(low.apply(arith.ShRSI, 31))
            return where(fits, low, nearest).cast(arith.IndexCast, index).value
    return Declined("its operand is not made of two words")


@rule
def compute_index_in_i64(op: ScalarOp | vector.Broadcast, build: Builder) -> Outcome:
    """An operand may need more than 32 bits, so do the arithmetic in i64 and make an index of the result."""
    indices = filter(_is_index, op.operands)
    if isinstance(op, arith.Cast) or not any(_wide_source(x) or _is_large_constant(x) for x in indices):
        return Declined("it computes with no index that may be large")
    result = _in_i64(op, build)
    return build(arith.IndexCast(result, op.result.type)) if _is_index(op.result) else result


@rule
def saturate_index(op: arith.IndexCast, build: Builder) -> Outcome:
    """Stop at the ends of the range of i32, so that a huge index cannot wrap around into a tensor."""
    if _wide_source(op.result) is None:
        return Declined("its operand is not an i64")
    x, (lowest, highest) = Term(op.operand, build), bounds(op.operand)
    if lowest < _LOWEST or highest > _HIGHEST:
        x = x.clamp(_LOWEST, _HIGHEST)
    return x.cast(arith.TruncI, i32).cast(arith.IndexCast, index).value


@rule
def saturate_constant_index(op: arith.ConstantOp, build: Builder) -> Outcome:
    """A position beyond the range of i32 is as far out of bounds as the end of that range."""
    if not _is_index(op.result) or not _is_large_constant(op.result):
        return Declined("it is not a large index")
    return arith.constant(build, np.clip(op.value.array, _LOWEST, _HIGHEST), op.result.type)

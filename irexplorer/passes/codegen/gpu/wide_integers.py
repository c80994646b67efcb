"""Hold each i64 as two i32, on a GPU that lacks it.

    %s = addi %a, %b : i64    ==>    %s_low  = addi %a_low, %b_low : i32
                                     %s_high = %a_high + %b_high + carry

    memref<8xi64>             ==>    memref<8x2xi32>

NumPy's integers are 64 bits wide unless told otherwise, so many programs have them without needing them.
Why it is correct: every op gives the same 64 bits, and the low word comes first in memory, as on the host.
Runs after: `irexplorer-gpu-narrow-indices`, which leaves no cast from i64 to index.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from irexplorer.dialects import arith, func, memref, scf, vector
from irexplorer.dialects.scalar_ops import ScalarOp
from irexplorer.dialects.slices import Groups
from irexplorer.ir import (
    AffineMap,
    Builder,
    MemRefType,
    Op,
    Terminator,
    Type,
    Value,
    element_type,
    i32,
    i64,
    like,
)
from irexplorer.ir.types import static_product
from irexplorer.passes.codegen.functions.terms import Term
from irexplorer.passes.codegen.gpu import word_pairs
from irexplorer.passes.codegen.gpu.shared_memory import target_of
from irexplorer.passes.codegen.gpu.word_pairs import Pair
from irexplorer.rewrite import Declined, Outcome, apply_rules, op_pass, rewriting, rule

_Words = dict[Value, tuple[Value, ...]]
"""The low and the high word of each i64 that has been split so far."""


@op_pass("arith-emulate-wide-int", func.Func)
def emulate_wide_integers(function: func.Func) -> None:
    if not target_of(function).int64 and any(map(_touches_i64, function.walk())):
        apply_rules(function, [reduce_lane_by_lane])
        with rewriting(split_into_words, function):
            split_into_words(function)


def _touches_i64(op: Op) -> bool:
    return any(element_type(value.type) is i64 for value in (*op.operands, *op.results))


def _is_wide(value: Value) -> bool:
    return element_type(value.type) is i64 and not isinstance(value.type, MemRefType)


@rule
def reduce_lane_by_lane(op: vector.MultiReduction, build: Builder) -> Outcome:
    """The two words cannot be reduced apart, so put the vector in memory and combine one lane at a time."""
    if not _is_wide(op.source) or (combine := op.combiner) is None:
        return Declined("it does not reduce i64")
    *rows, lanes = shape = op.source.type.shape
    function = op.enclosing(func.Func)
    assert function is not None
    buffer = Builder.at_start(function.body.entry, op)(memref.Alloca([], MemRefType(shape, i64)))
    zero, whole = arith.constant(build, 0), AffineMap.identity(len(shape))
    vector.write(build, op.source, buffer, [zero] * len(shape), whole)

    def combine_lane(inside: Builder, lane: Value, total: Value) -> list[Value]:
        at, column = [*(zero for _ in rows), lane], replace(whole, results=whole.results[:-1])
        read = vector.read(inside, buffer, at, column, rows) if rows else inside(memref.Load(buffer, at))
        return [inside(combine(total, read))]

    return scf.for_loop(build, 0, lanes, 1, [op.accumulator], combine_lane).results


def split_into_words(function: func.Func) -> None:
    """Do each op on i64 again on the low and high words, and then erase the old ones."""
    words: _Words = {}
    ops, obsolete = list(filter(_touches_i64, function.walk())), []
    for op in ops:
        if not any(map(_is_wide, (*op.operands, *op.results))):
            _reshape_view(op)
        elif Terminator in op.traits:
            op.set_operands(_flattened(op.operands, words))
        else:
            _split(op, Builder.before(op), words)
            obsolete.append(op)
        for value in filter(_holds_i64, _values_made_by(op)):
            value.set_type(_with_words(value.type))
    for op in reversed(obsolete):
        op.erase()
    for value in words:
        if not isinstance(value.owner, Op):
            value.owner.erase_argument(value)


def _split(op: Op, build: Builder, words: _Words) -> None:
    if isinstance(op, scf.For | scf.While | scf.Choice):
        _carry_words(op, build, words)
    elif isinstance(op, memref.Load | memref.Store | vector.Transfer):
        accesses = [_access_word(op, build, words, word) for word in range(2)]
        words.update((result, tuple(each.result for each in accesses)) for result in op.results)
    elif isinstance(made := _compute(op, build, words), Pair):
        words[op.result] = made.low.value, made.high.value
    else:
        op.result.replace_uses(made.value)


def _flattened(values: tuple[Value, ...], words: _Words) -> list[Value]:
    return [word for value in values for word in words.get(value, (value,))]


def _arguments(op: Op) -> list[Value]:
    return [argument for region in op.regions for block in region.blocks for argument in block.arguments]


def _values_made_by(op: Op) -> list[Value]:
    return [*op.results, *_arguments(op)]


def _carry_words(op: Op, build: Builder, words: _Words) -> None:
    """Make a loop or a choice again, with two values for each i64 that it passes on."""
    if isinstance(op, scf.For) and _is_wide(op.induction):
        raise _refusal(op, "count a loop in i64")
    for argument in filter(_is_wide, _arguments(op)):
        block, type_ = argument.block, like(argument.type, i32)
        words[argument] = tuple(block.add_argument(type_, argument.index) for _ in range(2))
    types = [[like(each.type, i32)] * 2 if _is_wide(each) else [each.type] for each in op.results]
    regions = [list(region.blocks) for region in op.regions]
    operands = _flattened(op.operands, words)
    made = build.add(op.assemble(operands, [t for each in types for t in each], op.attributes, regions))
    results = iter(made.results)
    for result in op.results:
        if _is_wide(result):
            words[result] = next(results), next(results)
        else:
            result.replace_uses(next(results))
    for value in filter(_holds_i64, _values_made_by(made)):
        value.set_type(_with_words(value.type))


def _compute(op: Op, build: Builder, words: _Words) -> Pair | Term:
    operands: list[Any] = [
        Pair(*(Term(word, build) for word in words[value])) if value in words else Term(value, build)
        for value in op.operands
    ]
    if type(op) in word_pairs.ARITHMETIC:
        return word_pairs.ARITHMETIC[type(op)](*operands)
    match op:
        case arith.ConstantOp():
            halves = (np.asarray(op.value.array >> shift).astype(np.int32) for shift in (0, 32))
            return Pair(*(Term(arith.constant(build, half, _word_type(op)), build) for half in halves))
        case vector.Broadcast():
            spread = (build(vector.Broadcast(word, _word_type(op))) for word in words[op.source])
            return Pair(*(Term(word, build) for word in spread))
        case arith.CmpI():
            return word_pairs.compare(op.predicate, *operands)
        case arith.Cast():
            return _convert(op, operands[0])
    raise _refusal(op, f"do {op.name} on i64")


def _word_type(op: Op) -> Type:
    type_: Type = like(op.result.type, i32)
    return type_


def _convert(op: ScalarOp, x: Any) -> Pair | Term:
    element = element_type(op.result.type)
    match op:
        case arith.ExtUI() | arith.ExtSI() | arith.IndexCast() if isinstance(x, Term):
            word = x if x.element is i32 else x.cast(type(op), i32)
            return Pair.unsigned(word) if isinstance(op, arith.ExtUI) else Pair.signed(word)
        case arith.TruncI():
            low: Term = x.low
            return low if element is i32 else low.cast(arith.TruncI, element)
        case arith.UIToFP():
            return word_pairs.unsigned_to_float(x, element)
        case arith.SIToFP():
            return word_pairs.signed_to_float(x, element)
        case arith.FPToUI():
            return word_pairs.float_to_unsigned(x)
        case arith.FPToSI():
            return word_pairs.float_to_signed(x)
    raise _refusal(
        op, "work on the bits of an f64" if isinstance(op, arith.Bitcast) else f"do {op.name} on i64"
    )


def _refusal(op: Op, deed: str) -> Exception:
    return op.error(
        f"this GPU cannot {deed}",
        cause="its driver lacks the Vulkan feature shaderInt64, and pairs of i32 cannot stand in here",
        remedy='use 32-bit types, or compile with target="cpu"',
    )


def _holds_i64(value: Value) -> bool:
    return isinstance(value.type, MemRefType) and value.type.element is i64


def _with_words(type_: MemRefType) -> MemRefType:
    """The same memory, with a last axis for the two words."""
    strides = tuple(static_product([stride, 2]) for stride in type_.strides)
    layout = type_.layout and ((*strides, 1), static_product([type_.offset, 2]))
    return MemRefType((*type_.shape, 2), i32, layout, type_.space)


def _reshape_view(op: Op) -> None:
    """Make a view pass the new axis through."""
    match op:
        case memref.SubView():
            for key, entry in (("static_offsets", 0), ("static_sizes", 2), ("static_strides", 1)):
                op.set_attribute(key, (*op.attributes[key], entry))
        case memref.ExpandShape():
            op.reassociation = _with_last_axis(op.reassociation, op.result.type.rank)
            op.static_output_shape = (*op.static_output_shape, 2)
        case memref.CollapseShape():
            op.reassociation = _with_last_axis(op.reassociation, op.source.type.rank - 1)


def _with_last_axis(groups: Groups, last: int) -> Groups:
    return (*groups, (last,)) if groups else (tuple(range(last + 1)),)


def _access_word(op: Op, build: Builder, words: _Words, word: int) -> Op:
    """The load or store of one of the two words."""
    position = arith.constant(build, word)
    if isinstance(op, memref.Load):
        return build.add(memref.Load(op.source, [*op.indices, position]))
    if isinstance(op, memref.Store):
        return build.add(memref.Store(words[op.scalar][word], op.dest, [*op.indices, position]))
    assert isinstance(op, vector.TransferRead | vector.TransferWrite)
    at = [*op.indices, position]
    map_ = replace(op.permutation_map, dim_count=len(at))
    if isinstance(op, vector.TransferWrite):
        return vector.write(build, words[op.value][word], op.dest, at, map_)
    read = vector.read(build, op.source, at, map_, op.result.type.shape).producer
    assert read is not None
    return read

"""Checks that IR is well formed, so that passes and back ends can rely on it.

First comes the structure, which the declarations describe; then each op's own rules, which may
assume that structure everywhere; last the uses of symbols, which may assume both.
"""

import re
from collections.abc import Sequence
from types import UnionType
from typing import Any, get_args

from irexplorer.ir.core import Block, Op, Region, Value
from irexplorer.ir.diagnostic import Diagnostic
from irexplorer.ir.dialect import UnregisteredOp
from irexplorer.ir.dominance import dominator_walk
from irexplorer.ir.fields import Field, OperandField, OptionalOperand, ResultField
from irexplorer.ir.strings import plural
from irexplorer.ir.symbols import Symbols, SymbolUser
from irexplorer.ir.traits import IsolatedFromAbove, NoTerminator, SymbolTable, Terminator
from irexplorer.ir.types import ShapedType, Type, format_result_types, format_types, shapes_may_agree


def verify(root: Op) -> None:
    """Raise a `Diagnostic` for the first fault."""
    ops = root.walk()
    for op in ops:
        _check_fields(op)
        for region in op.regions:
            _check_blocks(op, region)
        if SymbolTable in op.traits:
            _check_unique_symbols(op)
    _check_dominance(root, set())
    for op in ops:
        op.verify()
        _check_result_types(op)
    symbols = Symbols()
    for op in ops:
        if isinstance(op, SymbolUser):
            op.verify_symbols(symbols)


def check_types(op: Op, actual: Sequence[Value | Type], expected: Sequence[Value | Type], what: str) -> None:
    """Raise at `op` unless two lists have the same types.

    `what` names the first, such as "the yielded values".
    """
    found, wanted = (
        [each.type if isinstance(each, Value) else each for each in s] for s in (actual, expected)
    )
    if found != wanted:
        raise op.error(f"{what} must have the types ({format_types(wanted)}), not ({format_types(found)})")


def single_block(op: Op, region: Region, terminator: type[Op]) -> Block:
    """The only block of a region, which must end in a certain op."""
    if len(region.blocks) != 1 or not isinstance(region.entry.last, terminator):
        raise op.error(f"a region of {op.name} must be one block that ends in {terminator.name}")
    return region.entry


def _check_fields(op: Op) -> None:
    schema = op.schema
    if schema.has_segments:
        _check_segments(op)
    else:
        _check_count(op, schema.operands, len(op.operands), "operand")
    _check_count(op, schema.results, len(op.results), "result")
    _check_count(op, schema.regions, len(op.regions), "region")
    if not isinstance(op, UnregisteredOp):
        _check_count(op, schema.successors, len(op.successors), "successor")
    fields: list[OperandField | ResultField] = [*schema.operands, *schema.results]
    for field in fields:
        for value in () if field.constraint is Any else field.values(op):
            if not isinstance(value.type, field.constraint):
                message = (
                    f"the {field.name} of {op.name} must be {_describe(field.constraint)}, not {value.type}"
                )
                raise Diagnostic(op.span(field.name), message)
    for key, declared in schema.attributes.items():
        if key not in op.attributes:
            if not declared.optional:
                raise op.error(f"{op.name} needs the attribute '{key}'")
        elif not declared.accepts(op.attributes[key]):
            wanted = " or ".join(map(_describe, declared.kinds))
            raise Diagnostic(op.span(declared.name), f"the attribute '{key}' of {op.name} must be {wanted}")


def _check_count(op: Op, fields: Sequence[Field], count: int, noun: str) -> None:
    if count == len(fields):
        return
    least = sum(not field.variadic for field in fields)
    unbounded = any(field.variadic and not isinstance(field, OptionalOperand) for field in fields)
    if count < least or (count > len(fields) and not unbounded):
        bound = "at least " if unbounded else ""
        raise op.error(f"{op.name} has {bound}{plural(least, noun)}, not {count}")


def _check_segments(op: Op) -> None:
    fields, segments = op.schema.operands, op.segments or ()
    if len(segments) != len(fields) or sum(segments) != len(op.operands) or min(segments) < 0:
        raise op.error(
            f"{op.name} needs operandSegmentSizes that share its operands among {len(fields)} groups"
        )
    for field, count in zip(fields, segments, strict=True):
        _check_count(op, [field], count, f"{field.name} operand")


def _describe(kind: Any) -> str:
    if isinstance(kind, UnionType):
        return " or ".join(map(_describe, get_args(kind)))
    name = {"int": "integer", "str": "string", "tuple": "list"}.get(kind.__name__, kind.__name__)
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", re.sub(r"(?<=.)(Type|Attr)$", "", name)).lower()
    return ("an " if words[0] in "aeiou" else "a ") + words.replace("mem ref", "memref")


def _check_blocks(op: Op, region: Region) -> None:
    if SymbolTable in op.traits and len(region.blocks) != 1:
        raise op.error(f"{op.name} must hold exactly one block")
    for block in region.blocks:
        ops = block.ops
        for inner in ops[:-1]:
            if Terminator in inner.traits:
                raise inner.error(f"{inner.name} ends a block, so nothing can come after it")
        ended = ops and (Terminator in ops[-1].traits or isinstance(ops[-1], UnregisteredOp))
        if not (ended or NoTerminator in op.traits or isinstance(op, UnregisteredOp)):
            raise (ops[-1] if ops else op).error(
                f"a block of {op.name} ends here without a terminator",
                remedy="end it with a return, a yield or a branch",
            )
        if ops and any(
            target.region is not region or target is region.entry for target in ops[-1].successors
        ):
            raise ops[-1].error("a branch must go to a block of its own region other than the first")


def _check_unique_symbols(table: Op) -> None:
    seen = set()
    for op in table.children():
        if (name := op.attributes.get("sym_name")) is not None:
            if name in seen:
                raise op.error(f"@{name} is already defined", remedy="give one of the two another name")
            seen.add(name)


def _check_dominance(op: Op, defined: set[Value]) -> None:
    for value in op.operands:
        if value not in defined:
            raise op.error(
                f"{op.name} uses {f'%{value.name}' if value.name else 'a value'} before it is defined",
                cause="a definition must come first on every path that leads to its use",
                remedy="move the definition up, or pass the value as a block argument",
            )
    for region in op.regions:
        inside = set() if IsolatedFromAbove in op.traits else defined
        for block, entering in dominator_walk(region):
            if entering:
                inside.update(block.arguments)
                for inner in block.ops:
                    _check_dominance(inner, inside)
                    inside.update(inner.results)
            else:
                inside.difference_update(block.arguments, *(inner.results for inner in block.ops))


def _check_result_types(op: Op) -> None:
    inferred, stated = op.inferred_types(), op.result_types
    if inferred is not None and (len(inferred) != len(stated) or not all(map(_may_agree, inferred, stated))):
        raise op.error(
            f"{op.name} gives {format_result_types(inferred)} here, not {format_result_types(stated)}",
            cause="the result's type follows from the operands and attributes",
            remedy="correct the result's type, or the operands",
        )


def _may_agree(first: Type, second: Type) -> bool:
    if isinstance(first, ShapedType) and isinstance(second, ShapedType):
        return shapes_may_agree(first.shape, second.shape) and first.with_shape(second.shape) is second
    return first is second
